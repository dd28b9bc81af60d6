"""mem0 on pgvector, with that store's default settings. `benchmarks.shared_store` loads it."""

import os
from importlib import import_module
from typing import Any

from benchmarks.peers.adapters import minilm
from benchmarks.peers.adapters.mem0 import CONFIG, Mem0
from benchmarks.peers.adapters.protocol import main


class Mem0OnPostgres(Mem0):
    def __init__(self) -> None:
        embeddings: Any = import_module("mem0.embeddings.fastembed")
        embeddings.TextEmbedding = minilm.load
        store = {
            "connection_string": os.environ["PEERS_URL"],
            "embedding_model_dims": minilm.DIMENSIONS,
        }
        config = CONFIG | {"vector_store": {"provider": "pgvector", "config": store}}
        self._memory = import_module("mem0").Memory.from_config(config)

    def create(self) -> None:
        self._memory.vector_store.create_col()

    def close(self) -> None:
        self._memory.close()


if __name__ == "__main__":
    main(Mem0OnPostgres)
