"""Plain BM25: bm25s with its English stop words and the Snowball stemmer."""

import json
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

from benchmarks.peers.adapters.protocol import TOP, Adapter, Message, main, spoken

_INDEX, _TEXTS = "index", Path("texts.json")


class Bm25(Adapter):
    def __init__(self) -> None:
        self._bm25s = import_module("bm25s")
        self._stemmer = import_module("Stemmer").Stemmer("english")

    def create(self) -> None:
        _TEXTS.write_text("{}")

    def ingest(self, messages: list[Message]) -> None:
        self._build(_texts() | {message["id"]: spoken(message) for message in messages})

    def search(self, question: str) -> list[str]:
        index, ids = self._loaded
        found = index.retrieve(self._tokens([question]), k=min(TOP, len(ids)), show_progress=False)
        return [ids[row] for row in found.documents[0]]

    def delete(self, ids: list[str]) -> None:
        """The library cannot delete, so the index is built again."""
        self._build({id: text for id, text in _texts().items() if id not in ids})

    @cached_property
    def _loaded(self) -> tuple[Any, list[str]]:
        return self._bm25s.BM25.load(_INDEX), list(_texts())

    def _build(self, texts: dict[str, str]) -> None:
        index = self._bm25s.BM25()
        index.index(self._tokens(list(texts.values())), show_progress=False)
        index.save(_INDEX)
        _TEXTS.write_text(json.dumps(texts))

    def _tokens(self, texts: list[str]) -> Any:
        return self._bm25s.tokenize(
            texts, stopwords="en_plus", stemmer=self._stemmer, show_progress=False
        )


def _texts() -> dict[str, str]:
    return dict(json.loads(_TEXTS.read_bytes()))


if __name__ == "__main__":
    main(Bm25)
