import pytest

from tests.support.plugin import Plugin


@pytest.fixture
def plugin(bare):
    return Plugin(bare.folder / "plugin", bare.root, bare.host)
