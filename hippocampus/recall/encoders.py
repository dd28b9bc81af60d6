"""The local embedding model and cross-encoder."""

import os
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from hippocampus.core.errors import HippocampusError
from hippocampus.core.prototypes import Vectors
from hippocampus.recall.model_files import PREPARED

_MAX_TOKENS = 192
_MAX_CHARS = 2_000


class _Transformer:
    """Runs one text at a time: in a batch, quantisation makes a vector depend on its neighbours."""

    def __init__(self, weights: Path, tokenizer: Path) -> None:
        self._weights = weights
        self._tokenizer_path = tokenizer

    @cached_property
    def _parts(self) -> tuple[Any, Any, set[str]]:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        from tokenizers import Tokenizer

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        if self._weights.name == PREPARED:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        try:
            tokenizer = Tokenizer.from_file(str(self._tokenizer_path))
            session = onnxruntime.InferenceSession(
                str(self._weights), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # Both libraries raise bare exceptions.
            raise HippocampusError(
                f"The model in {self._weights.parent} cannot be loaded. Delete that folder and "
                "run `hippocampus install` to fetch it again."
            ) from error
        tokenizer.no_padding()
        tokenizer.enable_truncation(_MAX_TOKENS)
        return tokenizer, session, {given.name for given in session.get_inputs()}

    def _run(self, text: str, pair: str | None = None) -> Vectors:
        tokenizer, session, wanted = self._parts
        encoded = tokenizer.encode(text[:_MAX_CHARS], pair and pair[:_MAX_CHARS])
        inputs = {
            "input_ids": encoded.ids,
            "token_type_ids": encoded.type_ids,
            "attention_mask": encoded.attention_mask,
        }
        feed = {name: np.array([inputs[name]], np.int64) for name in wanted}
        output: Vectors = session.run(None, feed)[0][0]
        return output

    def _each(self, work: Any, texts: Sequence[str]) -> list[Any]:
        if len(texts) < 8:
            return [work(text) for text in texts]
        from concurrent.futures import ThreadPoolExecutor

        first = work(texts[0])  # Loads the model before the threads share it.
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
            return [first, *pool.map(work, texts[1:])]


class Embedder(_Transformer):
    def __init__(self, weights: Path, tokenizer: Path) -> None:
        super().__init__(weights, tokenizer)
        self._vector = lru_cache(maxsize=4096)(self._embed)

    @property
    def identity(self) -> str:
        """Changes with the model, so that vectors of two models are never compared."""
        stat = self._weights.stat()
        return f"{self._weights}:{stat.st_size}:{stat.st_mtime_ns}"

    def __call__(self, texts: Sequence[str]) -> Vectors:
        return np.stack(self._each(self._vector, texts))

    def _embed(self, text: str) -> Vectors:
        mean: Vectors = self._run(text).mean(axis=0)
        return mean / np.float32(np.linalg.norm(mean))


class CrossEncoder(_Transformer):
    def __call__(self, query: str, passages: Sequence[str]) -> list[float]:
        return self._each(lambda passage: float(self._run(query, passage)[0]), passages)
