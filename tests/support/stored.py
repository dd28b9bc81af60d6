"""Looks into a workspace's database, changes it, and damages it."""

import json
import re
import sqlite3
from contextlib import closing

import msgspec

from hippocampus.records.filters import TurnFilter
from hippocampus.storage import day_files
from hippocampus.storage import state as states
from hippocampus.storage.layout import Layout
from hippocampus.storage.store import WorkspaceStore
from hippocampus.wiring import open_workspace
from hippocampus.writer import changing

_REVISIONS = re.compile(rb'\s*"(hippocampusRevisions": \[[^]]*\]|lastUpdated": "[^"]*"),')


def turns(root):
    """Every stored turn, as JSON has it."""
    return msgspec.to_builtins(list(WorkspaceStore(root).journal.turns(TurnFilter())))


def change_turns(ws, change):
    with changing(open_workspace(ws.root)) as transaction:
        transaction.journal.add(map(change, list(transaction.journal.turns(TurnFilter()))))


def state(ws):
    return json.loads(states.as_json(WorkspaceStore(ws.root).records()))


def set_state(ws, **fields):
    changed = msgspec.convert(state(ws) | fields, states.State)
    with changing(open_workspace(ws.root)) as transaction:
        transaction.state = changed


def execute(ws, statement, *parameters):
    with closing(sqlite3.connect(Layout(ws.root).database)) as db, db:
        db.execute("pragma secure_delete = on")
        return db.execute(statement, parameters).fetchall()


def damage_state(ws):
    execute(ws, "insert or replace into local values ('state/jobs', ?)", b"{")


def damage_first(ws, table):
    """Leave a table's first record readable to a person, but not to a program."""
    execute(
        ws,
        f"update {table} set body = cast(substr(body, 2) as blob) "
        f"where number = (select min(number) from {table})",
    )


def records_in(database):
    """The records in a database's bytes, without what differs from one copy to another."""
    found = {}
    with closing(sqlite3.connect(":memory:")) as db:
        if database:
            db.deserialize(database)
        tables = {name for (name,) in db.execute("select name from sqlite_master")}
        for table in sorted(tables & {"memories", "turns", "episodes"}):
            bodies = [body for (body,) in db.execute(f"select body from {table} order by number")]
            found |= {table: b"\n".join(bodies)} if bodies else {}
        for table in tables & {"documents", "local"}:
            found |= dict(db.execute(f"select id, body from {table}"))
    return found


def without_revisions(index):
    """An index's bytes, less when and from what it was written."""
    return _REVISIONS.sub(b"", index)


def sources(ws):
    """Every source by its name, with the records as files in place of the database."""
    store = WorkspaceStore(ws.root)
    layout, records = store.layout, store.records()
    paths = (path for path in layout.files("source") if path.parent != layout.database.parent)
    found = {path: path.read_bytes() for path in paths} | dict(day_files.dump(layout, records))
    return {path.relative_to(ws.root).as_posix(): data for path, data in found.items()}


def as_format_1(ws):
    """Turn the workspace into one that release 4.1 might have left."""
    store = WorkspaceStore(ws.root)
    layout = store.layout
    written = dict(day_files.dump(layout, store.records()))
    index = json.loads(ws.index.read_bytes()) | {"hippocampusFormat": 1}
    del index["hippocampusRevisions"]
    written[layout.index] = written[layout.last_good] = json.dumps(index, indent=2).encode()
    consent = json.loads(layout.consent.read_bytes())
    del consent["revision"]
    written[layout.consent] = json.dumps(consent).encode()
    for path in [*layout.database.parent.iterdir(), layout.caught_up]:
        path.unlink(missing_ok=True)
    layout.database.parent.rmdir()
    for path, data in written.items():
        path.parent.mkdir(mode=0o700, exist_ok=True)
        path.touch(mode=0o600)
        path.write_bytes(data)
