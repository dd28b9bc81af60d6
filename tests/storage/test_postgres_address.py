"""Reading a server's URL, which connects to nothing, and what a store with no server pays."""

import os
import subprocess
import sys

import pytest

from hippocampus.records.errors import BadInputError, RefusedError
from hippocampus.storage.postgres import address


@pytest.mark.parametrize("host", ["db.example", "192.0.2.7", "localhost.example", "[2001:db8::1]"])
def test_off_the_loopback_address_tls_is_verified(host):
    parameters = address.for_libpq(address.parse(f"postgresql://ann@{host}/memory"))

    assert parameters["sslmode"] == "verify-full" and os.path.exists(parameters["sslrootcert"])
    for weaker in ("disable", "prefer", "require", "verify-ca"):
        with pytest.raises(RefusedError):
            address.parse(f"postgresql://ann@{host}/memory?sslmode={weaker}")


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1:6543", "[::1]", "%2Frun%2Fpostgresql"])
def test_on_this_machine_it_need_not_be(host):
    assert "sslmode" not in address.parse(f"postgres://ann@{host}/memory").parameters


@pytest.mark.parametrize(
    "url",
    [
        "",
        "mysql://ann:sesame@localhost/memory",
        "host=localhost password=sesame",
        "postgresql://ann:sesame@localhost",
        "postgresql://:sesame@localhost/memory",
        "postgresql://ann:sesame%zz@localhost/memory",
        "postgresql://ann:open@sesame@localhost/memory",
        "postgresql://ann:sesame/x@localhost/memory",
        "postgresql://ann:sesame@localhost,db.example/memory",
        "postgresql://ann:sesame@localhost/memory?hostaddr=192.0.2.7",
        "postgresql://ann:sesame@localhost/memory?service=other",
    ],
)
def test_a_url_that_cannot_be_used_is_refused_without_being_quoted(url):
    with pytest.raises(BadInputError) as refusal:
        address.parse(url)

    assert "sesame" not in str(refusal.value)


@pytest.mark.parametrize("name", ["public", "pg_catalog", 'a"; drop', "Ann", "a" * 64])
def test_a_schema_must_have_a_plain_name_of_its_own(name):
    with pytest.raises(BadInputError):
        address.parse("postgresql://ann@localhost/memory", name)


def test_an_address_is_shown_without_its_password():
    where = address.parse("postgresql://Ann.B:sesame@localhost/memory")

    assert str(where) == "Ann.B@localhost:5432/memory, schema hippocampus_ann_b"


def test_a_store_with_no_server_imports_none_of_this(ws):
    script = """
import sys
from hippocampus.cli.running import run
for args in ["recall", "bees"], ["status"], ["forget", "--match", "bees", "--yes"]:
    try:
        run(args)
    except SystemExit as stop:
        assert not stop.code
assert not [name for name in sys.modules if "psycopg" in name or "postgres" in name]
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
