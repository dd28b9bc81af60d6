"""Where a shared store is, and how this machine signs in to it.

All of it is kept beside the keys. The workspace only names the server, so nothing written there
can send memories elsewhere.
"""

import ipaddress
import os
import re
import socket
from pathlib import Path

import certifi
import msgspec
import psycopg
from msgspec import Struct
from psycopg.conninfo import conninfo_to_dict

from hippocampus.records.errors import BadInputError, RefusedError
from hippocampus.records.lineage import mark
from hippocampus.storage import files, keys
from hippocampus.storage.layout import Layout

_KEY, _VERIFIED = "server.json", "verify-full"
_FORM = "postgresql://USER@HOST:PORT/DATABASE"
_FILES = ("sslrootcert", "sslcert", "sslkey")
_ACCEPTED = ("user", "password", "host", "port", "dbname", "sslmode", "channel_binding", *_FILES)
_SCHEMA = re.compile(r"(?!pg_|public$|information_schema$)[a-z_][a-z0-9_]{0,62}")


class Address(Struct, frozen=True):
    # As libpq names them.
    parameters: dict[str, str]
    schema: str
    # Tells this workspace from the others that share the store.
    machine: str = ""

    def __repr__(self) -> str:
        """Name the server, without the password."""
        user, host, port, database = map(self.parameters.get, ("user", "host", "port", "dbname"))
        return f"{user}@{host}:{port}/{database}, schema {self.schema}"

    @property
    def is_local(self) -> bool:
        return _is_loopback(self.parameters["host"])

    def with_password(self, password: str) -> "Address":
        return msgspec.structs.replace(self, parameters=self.parameters | {"password": password})


def parse(url: str, schema: str = "") -> Address:
    """Read a URL. No error quotes it, since it may hold a password."""
    try:
        is_url = url.startswith(("postgresql://", "postgres://"))
        given = {k: str(v) for k, v in conninfo_to_dict(url).items()} if is_url else {}
    except (psycopg.ProgrammingError, UnicodeError):
        given = {}
    given.setdefault("port", "5432")
    is_plain = re.fullmatch(r"[^,@]+", given.get("host", "")) and given["port"].isdecimal()
    if not (is_plain and given.get("user") and given.get("dbname")):
        raise BadInputError(f"That is not the URL of one server. Write it as {_FORM}.")
    if unknown := sorted(given.keys() - _ACCEPTED):
        raise BadInputError(f"The URL cannot set `{unknown[0]}`. It takes {', '.join(_ACCEPTED)}.")
    schema = schema or re.sub(r"[^a-z0-9]", "_", f"hippocampus_{given['user'].lower()}")[:63]
    if not _SCHEMA.fullmatch(schema):
        raise BadInputError(
            "--schema takes a name of its own: up to 63 small letters, digits and underscores."
        )
    for name in given.keys() & _FILES:
        if given[name] != "system":  # The jobs run in another folder.
            given[name] = str(Path(given[name]).expanduser().absolute())
    if not _is_loopback(given["host"]) and given.setdefault("sslmode", _VERIFIED) != _VERIFIED:
        raise RefusedError(
            f"A server on another machine must prove who it is, so sslmode must be {_VERIFIED}. "
            "If it has a certificate authority of its own, add ?sslrootcert=FILE."
        )
    return Address(given, schema)


def for_libpq(address: Address) -> dict[str, str]:
    """Return the parameters to connect with, leaving no variable a way to redirect them."""
    fixed = {"hostaddr": "", "options": "", "gssencmode": "disable", "client_encoding": "utf8"}
    if address.parameters.get("sslmode") == _VERIFIED:
        fixed["sslrootcert"] = certifi.where()
    return fixed | address.parameters


def of_this_machine(address: Address, layout: Layout) -> Address:
    """Add an id that a copy of the workspace does not inherit. The caller holds the lock."""
    place = mark(keys.path_for(layout, _KEY).parent.name, socket.gethostname())
    earlier = read(layout)
    return msgspec.structs.replace(address, machine=earlier.machine if earlier else place)


def read(layout: Layout) -> Address | None:
    try:
        return msgspec.json.decode(keys.read(layout, _KEY) or b"", type=Address)
    except msgspec.DecodeError:  # The caller says how to sign in again.
        return None


def save(layout: Layout, address: Address) -> None:
    """Connect the workspace. The caller holds the lock."""
    keys.save(layout, _KEY, msgspec.json.encode(address))
    layout.server.unlink(missing_ok=True)  # A new file tells running processes to look again.
    files.save(layout.server, os.fsencode(f"{address}\n"))


def delete(layout: Layout) -> None:
    """Disconnect the workspace, and forget the password. The caller holds the lock."""
    layout.server.unlink(missing_ok=True)
    keys.save(layout, _KEY, None)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.startswith("/")
