"""The embedding model and nothing else, run as quickly as we know how: the limit for everyone."""

import os

from benchmarks.peers.adapters.protocol import Adapter, Message, main, spoken
from benchmarks.peers.model import NAME
from hippocampus.models import model_files

_AT_ONCE = 512


class ModelAlone(Adapter):
    def __init__(self) -> None:
        os.environ["OPENBLAS_NUM_THREADS"] = "1"  # As our own entry point does.
        from hippocampus.models.encoders import Embedder

        found = model_files.locate(NAME, model_files.models_dir())
        assert found
        self._embedder = Embedder(*found, NAME)
        self._embedder.start_loading()

    def create(self) -> None:
        """It stores nothing."""

    def ingest(self, messages: list[Message]) -> None:
        for start in range(0, len(messages), _AT_ONCE):
            self._embedder.start(list(map(spoken, messages[start : start + _AT_ONCE]))).vectors()

    def search(self, question: str) -> list[str]:
        self._embedder([question])
        return []

    def delete(self, ids: list[str]) -> None:
        """It stores nothing."""


if __name__ == "__main__":
    main(ModelAlone)
