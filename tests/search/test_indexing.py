"""The search index follows the store at the cost of what changed."""

import shutil
from contextlib import closing

import pytest

from hippocampus.search import indexing
from hippocampus.storage.search_index.protocol import Window
from hippocampus.storage.search_index.sqlite.index import SqliteIndex
from hippocampus.wiring import open_workspace


@pytest.fixture
def offered(monkeypatch):
    """The texts of the documents that were handed to the index."""
    texts, add = [], SqliteIndex.add

    def recorded(self, documents):
        found = list(documents)
        texts.extend(document.content for document in found)
        add(self, found)

    monkeypatch.setattr(SqliteIndex, "add", recorded)
    return texts


def indexed():
    indexing.update(context := open_workspace())
    with closing(context.search_index()) as index:
        return sorted(entry.document.content for entry in index.entries(index.by_date(Window())))


def test_a_change_reads_only_its_own_records(ws, offered):
    ws.chat("I own a kayak.", "I live in Bath.", "The ferry was late.", days_ago=3)
    offered.clear()

    ws.chat("I play the violin.")
    assert sorted(offered) == ["I play the violin.", "User plays the violin"]

    offered.clear()
    ws.run("forget", "--match", "kayak", "--yes")
    ws.run("recall", "ferry", "--peek")
    assert offered == []
    assert not any("kayak" in text for text in indexed())


def test_an_index_from_another_state_of_the_store_is_compared_whole(ws, tmp_path):
    ws.chat("I own a kayak.")
    before, database = indexed(), open_workspace().layout.search
    shutil.copytree(ws.root, tmp_path / "earlier")
    ws.chat("I play the violin.")
    assert len(indexed()) > len(before)
    later = database.read_bytes()

    shutil.rmtree(ws.root)
    shutil.copytree(tmp_path / "earlier", ws.root)
    database.write_bytes(later)

    assert indexed() == before
