import pytest

from tests.support.machines import machines


@pytest.fixture(autouse=True)
def password(monkeypatch):
    from tests.support.postgres import PASSWORD

    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    return PASSWORD


@pytest.fixture
def apart(ws):
    """Two machines that have not connected yet."""
    return machines(ws, 2)


@pytest.fixture
def relay(cluster):
    from tests.support.postgres import Relay

    opened = Relay(cluster.port)
    yield opened
    opened.close()


@pytest.fixture
def pair(apart, owner, relay):
    """A laptop whose network can be cut, and a desktop. They share a store."""
    laptop, desktop = apart
    laptop.run("store", "connect", owner.url(relay.port), "--yes")
    desktop.run("store", "connect", owner.url(), "--yes")
    return apart
