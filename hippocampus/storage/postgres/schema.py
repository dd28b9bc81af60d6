"""An owner's schema: making it, checking whose it is, and migrating it."""

from functools import cache
from pathlib import Path
from typing import Any

import psycopg
from psycopg import sql

from hippocampus.records.errors import ServerError
from hippocampus.storage.postgres.address import Address

# The advisory locks. Each is taken together with the schema's object id.
MIGRATING, WRITING, INDEXING, DECIDING = range(4)
# A machine that is cut off keeps its locks for this long.
QUIET = "120s"
_OLDEST_SERVER, _OLDEST_PGVECTOR = 15, [0, 8]
_SETTINGS = {
    # What is acknowledged must be on disk, whatever the server's default.
    "synchronous_commit": "on",
    "idle_in_transaction_session_timeout": QUIET,
    "tcp_keepalives_idle": "60",
    # Every query has an index, and a table that has just grown has no statistics to say so.
    "enable_seqscan": "off",
    "jit": "off",
    "hnsw.ef_search": "250",
    "hnsw.iterative_scan": "relaxed_order",
}
_SURVEY = """
    select s.oid, pg_has_role(s.nspowner, 'usage'), e.extversion,
        to_regclass(format('%%I.migrations', %(schema)s::text)) is not null,
        exists (select from pg_class where relnamespace = s.oid),
        set_config('search_path', concat_ws(',', %(schema)s::text, e.extnamespace::regnamespace),
            false),
        (select count(set_config(name, value, false))
            from unnest(%(names)s::text[], %(values)s::text[]) setting (name, value))
    from (select) one
    left join pg_namespace s on s.nspname = %(schema)s
    left join pg_extension e on e.extname = 'vector'
"""


class NoStoreError(ServerError):
    """The server has no store in that schema."""


@cache
def migrations() -> list[Path]:
    """List the migrations in order. A released one never changes."""
    return sorted(Path(__file__).with_name("migrations").glob("*.sql"))


def enter(db: psycopg.Connection[Any], where: Address, *, may_create: bool) -> int:
    """Set a session up to use the owner's schema, and return the schema's object id."""
    if db.info.server_version // 10_000 < _OLDEST_SERVER:
        raise ServerError(f"The server ({where}) needs PostgreSQL {_OLDEST_SERVER} or later.")
    asked = {"schema": where.schema, "names": [*_SETTINGS], "values": [*_SETTINGS.values()]}
    try:
        [(space, is_ours, pgvector, is_store, is_used, *_)] = db.execute(_SURVEY, asked)
    except psycopg.errors.InsufficientPrivilege:
        space, is_ours, pgvector, is_store, is_used = 1, False, None, False, True
    if space and not is_ours:
        raise ServerError(f"That schema ({where}) belongs to another role. Name your own.")
    if is_used and not is_store:
        raise ServerError(f"That schema ({where}) holds another program's tables. Name a new one.")
    if not (is_store or may_create):
        raise NoStoreError(f"The server ({where}) holds no store.")
    if not (space and pgvector):
        _create(db, where, has_schema=bool(space), has_pgvector=bool(pgvector))
        return enter(db, where, may_create=may_create)
    if [int(part) for part in pgvector.split(".")[:2]] < _OLDEST_PGVECTOR:
        raise ServerError(
            f"The server ({where}) needs pgvector 0.8 or later. Install that, and have its "
            "administrator run `alter extension vector update`."
        )
    if not is_store or _version(db) < len(migrations()):
        _migrate(db, where, space)
    require_known(_version(db), where)
    return int(space)


def require_known(version: int, where: Address) -> None:
    if version > len(migrations()):
        raise ServerError(
            f"A later hippocampus has upgraded the store ({where}), so this machine leaves it "
            "alone. Run `hippocampus update` here."
        )


def _create(
    db: psycopg.Connection[Any], where: Address, *, has_schema: bool, has_pgvector: bool
) -> None:
    name, role = sql.Identifier(where.schema), sql.Identifier(where.parameters["user"])
    steps = [] if has_pgvector else [sql.SQL("create extension vector schema public").format()]
    if not has_schema:
        steps.append(sql.SQL("create schema {} authorization {}").format(name, role))
    for step in steps:
        try:
            db.execute(step)
        except (psycopg.errors.UniqueViolation, psycopg.errors.DuplicateSchema):
            continue  # Another machine has just done it.
        except (psycopg.errors.InsufficientPrivilege, psycopg.NotSupportedError) as error:
            raise ServerError(
                f"The server ({where}) is not ready: {error.diag.message_primary}. Have its "
                f"administrator run `{step.as_string(db)}` in that database."
            ) from error


def _version(db: psycopg.Connection[Any]) -> int:
    [(version,)] = db.execute("select count(*) from migrations")
    return int(version)


def _migrate(db: psycopg.Connection[Any], where: Address, space: int) -> None:
    """Apply what is missing in one transaction, while no machine writes."""
    db.execute("begin isolation level read committed")
    for lock in (MIGRATING, WRITING, INDEXING):
        db.execute("select pg_advisory_xact_lock(%s::oid::int, %s)", (space, lock))
    db.execute(sql.SQL("revoke all on schema {} from public").format(sql.Identifier(where.schema)))
    db.execute("create table if not exists migrations (name text primary key)")
    for migration in migrations()[_version(db) :]:
        db.execute(migration.read_bytes())
        db.execute("insert into migrations values (%s)", (migration.stem,))
    db.execute("commit")
