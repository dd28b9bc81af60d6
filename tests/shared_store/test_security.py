"""The password, TLS, and owners who share a server."""

import datetime
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from msgspec.structs import replace

from hippocampus.storage.postgres import address, schema
from hippocampus.storage.postgres.connection import Connection

pytestmark = pytest.mark.postgres


def test_the_password_is_only_beside_the_keys(ws, owner, password, monkeypatch):
    monkeypatch.delenv("PGPASSWORD")
    ran = [ws.run("store", "connect", owner.url().replace("@", f":{password}@"), "--yes", "--json")]
    ran += [ws.run("remember", "I keep bees."), ws.run("status"), ws.run("doctor", "--json")]

    assert "process list" in ran[0].err
    assert not any(password in one.out + one.err for one in ran) and ws.holding(password) == []
    assert password not in owner.cluster.log.read_text() and password.encode() not in owner.rows()
    [key] = (ws.folder / "keys").rglob("server.json")
    assert stat.S_IMODE(key.stat().st_mode) == 0o600


def test_a_wrong_password_changes_nothing_and_is_not_shown(ws, owner, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "gooseberry")

    failed = ws.run("store", "connect", owner.url(), "--yes", code=1)

    assert "refused the sign-in" in failed.err and "gooseberry" not in failed.err
    assert ws.json("status")["shared"] is None


def test_an_edit_to_the_workspace_cannot_name_another_server(ws, owner):
    ws.run("store", "connect", owner.url(), "--yes")

    (ws.home / "database" / "server").write_text("somebody@127.0.0.1:1/elsewhere\n")
    ws.run("remember", "I keep bees.")

    assert b"bees" in owner.rows()


def test_two_owners_cannot_read_or_take_over_each_others_store(apart, owner, cluster):
    (first, second), neighbour = apart, cluster.new_owner()
    first.run("store", "connect", owner.url(), "--yes")
    first.run("remember", "I keep bees.")

    intruding = ["store", "connect", neighbour.url(), "--schema", owner.schema, "--yes"]
    assert "another role" in second.run(*intruding, code=1).err
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        neighbour.sql(f"table {owner.schema}.records")
    second.run("store", "connect", neighbour.url(), "--yes")

    assert second.contents() == [] and "mem_001" in second.run("remember", "I row.").out
    assert owner.sql("select rolsuper or rolcreatedb from pg_roles where rolname = user") == [(0,)]


def test_a_schema_that_a_neighbour_prepared_or_another_program_uses_is_refused(ws, owner, cluster):
    cluster.new_owner().sql(
        f"create schema {owner.schema}; grant all on schema {owner.schema} to public"
    )
    owner.sql("create schema shop; create table shop.orders ()")

    assert "another role" in ws.run("store", "connect", owner.url(), "--yes", code=1).err
    used = ws.run("store", "connect", owner.url(), "--schema", "shop", "--yes", code=1)
    assert "another program's tables" in used.err


def test_a_server_that_is_not_ready_is_told_what_to_run(ws, owner, cluster):
    cluster.as_admin(f"create database bare_{owner.role}")
    url = owner.url().replace("/memory", f"/bare_{owner.role}")

    for expected in ("create extension vector", "create schema"):
        said = ws.run("store", "connect", url, "--yes", code=1).err
        statement = said.split("`")[1]
        assert statement.startswith(expected)
        cluster.as_admin(statement, database=f"bare_{owner.role}")

    ws.run("store", "connect", url, "--yes")


def test_any_text_is_only_ever_text(pair):
    first, second = pair
    said = "I named my cat '); drop table records; -- %s %(x)b \\ $1 {0} Zoë\0 🛶"

    first.chat(said, speaker="O'Brien\0%s")

    assert first.json("list") == second.json("list")
    assert "drop table records" in second.run("recall", said.replace("\0", "")).out


def test_machines_that_start_together_migrate_once_and_in_order(
    owner, password, monkeypatch, tmp_path
):
    where = replace(address.parse(owner.url()).with_password(password), machine="here")
    later = tmp_path / "999_later.sql"
    later.write_text("alter table machines add colour text")

    for known in (schema.migrations(), [*schema.migrations(), later]):
        monkeypatch.setattr(schema, "migrations", lambda known=known: known)
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda _: Connection(where, may_create=True).open(wait=True), range(4)))

        assert owner.sql("table migrations order by 1") == [(path.stem,) for path in known]


def certificate(path, name):
    """Write a self-signed certificate and its key, in one file."""
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    subject, day = x509.Name.from_rfc4514_string(f"CN={name}"), datetime.timedelta(1)
    made = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    path.write_bytes(made.sign(key, hashes.SHA256()).public_bytes(pem) + secret)
    path.chmod(0o600)
    shutil.chown(path, path.parent.owner())
    return path


def test_verified_tls_needs_a_trusted_certificate_with_the_servers_name(ws, owner, cluster):
    def connect(url, code):
        return ws.run("store", "connect", url, "--yes", code=code).err

    verified = f"{owner.url()}?sslmode=verify-full"
    assert "does not support SSL" in connect(verified, 1)
    own = certificate(cluster.folder / "server.pem", "localhost")
    cluster.restart(ssl="on", ssl_cert_file=own, ssl_key_file=own)
    try:
        named = verified.replace("127.0.0.1", "localhost")
        assert "certificate verify failed" in connect(named, 1)
        assert "does not match host name" in connect(f"{verified}&sslrootcert={own}", 1)
        connect(f"{named}&sslrootcert={own}", 0)
    finally:
        cluster.restart(ssl="off")
