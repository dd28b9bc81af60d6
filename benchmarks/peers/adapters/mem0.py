"""mem0 on its default store, an embedded Qdrant, with hybrid search and no language model."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from benchmarks.peers.adapters import minilm
from benchmarks.peers.adapters.protocol import TOP, Adapter, Message, main, spoken

_OWNER = {"user_id": "owner"}
CONFIG = {
    "embedder": {"provider": "fastembed", "config": {"model": minilm.NAME}},
    "vector_store": {
        "provider": "qdrant",
        "config": {"path": "qdrant", "embedding_model_dims": minilm.DIMENSIONS},
    },
    # mem0 always builds a client. With infer=False it is never called.
    "llm": {"provider": "openai", "config": {"api_key": "unused"}},
    "history_db_path": "history.db",
}
_KEYWORD_MODEL = Path("bm25")


class Mem0(Adapter):
    def __init__(self) -> None:
        # mem0 has no setting for the folder of either model.
        embeddings: Any = import_module("mem0.embeddings.fastembed")
        embeddings.TextEmbedding = minilm.load
        self._memory = import_module("mem0").Memory.from_config(CONFIG)
        keywords = import_module("fastembed").SparseTextEmbedding
        self._memory.vector_store._bm25_encoder = keywords(
            "Qdrant/bm25", specific_model_path=str(_KEYWORD_MODEL)
        )

    def create(self) -> None:
        # All that the keyword model holds is a list of stop words.
        words = import_module("bm25s.stopwords").STOPWORDS_EN_PLUS
        _KEYWORD_MODEL.mkdir()
        (_KEYWORD_MODEL / "english.txt").write_text("\n".join(words))
        if find_spec("spacy") and not import_module("mem0.utils.spacy_models").get_nlp_lemma():
            raise SystemExit("spaCy's model did not load, and mem0 would go on without it.")

    def ingest(self, messages: list[Message]) -> None:
        for message in messages:
            turn = {"role": message["role"], "content": spoken(message)}
            self._memory.add([turn], **_OWNER, metadata={"message": message["id"]}, infer=False)

    def search(self, question: str) -> list[str]:
        found = self._memory.search(question, top_k=TOP, filters=_OWNER)
        return [result["metadata"]["message"] for result in found["results"]]

    def delete(self, ids: list[str]) -> None:
        for id in ids:
            (memory,) = self._memory.get_all(filters=_OWNER | {"message": id})["results"]
            self._memory.delete(memory["id"])

    def close(self) -> None:
        self._memory.vector_store.client.close()
        self._memory.close()


if __name__ == "__main__":
    main(Mem0)
