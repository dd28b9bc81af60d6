"""The local embedding, reranking and entailment models."""

import os
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hippocampus.language.prototypes import Vectors
from hippocampus.models import runtime
from hippocampus.models.model_files import PREPARED, identity_of, outline_of
from hippocampus.records.errors import HippocampusError
from hippocampus.storage import files

if TYPE_CHECKING:
    from hippocampus.models.tokenizing import Tokens

_MIN_TEXTS_FOR_THREADS = 8
_MAX_CHARS = 2_000
# Vectors kept in memory, at 1.5 kB each.
_CACHED_VECTORS = 16_384
_CASUAL = """that is it; never mind; what was it called again; make me a list; can you remind me
please; no, wait, I got it wrong; we will see tomorrow; write to him and say so; I have a lot of
work; my friend told me about it; how much does it cost; we went there last year; she is at home
now; I do not like it much; the shop is closed; it is on Tuesday at ten; I bought a new one; what
do you think; I have two of them; they are coming later"""


class _Transformer:
    """An ONNX model, run one text at a time: batching would make quantised vectors vary."""

    def __init__(self, weights: Path, tokenizer: Path) -> None:
        self._weights = weights
        self._tokenizer_path = tokenizer
        self._loader: threading.Thread | None = None

    def start_loading(self) -> None:
        """Load the model in a background thread, so that other work can go on."""

        def load() -> None:
            with suppress(HippocampusError):  # Raised again when the model is first used.
                _ = self._session

        if not self._loader and "_session" not in self.__dict__:
            runtime.load()
            self._loader = threading.Thread(target=load)
            self._loader.start()

    @cached_property
    def _tokens(self) -> "Tokens":
        from hippocampus.models.tokenizing import Tokens

        return Tokens(self._tokenizer_path)

    @cached_property
    def _session(self) -> Any:
        onnxruntime = runtime.load()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        graph = self._weights
        if graph.name == PREPARED:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
            graph = outline if os.access(outline := outline_of(graph), os.R_OK) else graph
        with self._loading():
            return onnxruntime.InferenceSession(
                str(graph), options, providers=["CPUExecutionProvider"]
            )

    @cached_property
    def _input_names(self) -> list[str]:
        return [given.name for given in self._session.get_inputs()]

    @contextmanager
    def _loading(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Both libraries raise bare exceptions.
            raise HippocampusError(
                f"The model in {self._weights.parent} cannot be loaded. Delete that folder and "
                "run `hippocampus install` to fetch it again."
            ) from error

    def _run(self, text: str, pair: str | None = None) -> Vectors:
        with self._loading():
            encoded = self._tokens(text[:_MAX_CHARS], pair and pair[:_MAX_CHARS])
        inputs = {
            "input_ids": encoded.ids,
            "token_type_ids": encoded.type_ids,
            "attention_mask": encoded.attention_mask,
        }
        if self._loader:
            self._loader.join()
        feed = {name: np.array([inputs[name]], np.int64) for name in self._input_names}
        output: Vectors = self._session.run(None, feed)[0][0]
        return output

    def _each(self, work: Any, texts: Sequence[str]) -> list[Any]:
        if len(texts) < _MIN_TEXTS_FOR_THREADS:
            return [work(text) for text in texts]
        from concurrent.futures import ThreadPoolExecutor

        first = [work(text) for text in texts[:2]]  # Loads the model before the threads share it.
        with ThreadPoolExecutor(_cores()) as pool:
            return [*first, *pool.map(work, texts[2:])]


class Embedder(_Transformer):
    def __init__(self, weights: Path, tokenizer: Path, name: str = "") -> None:
        super().__init__(weights, tokenizer)
        self._name = name
        self._vector = lru_cache(maxsize=_CACHED_VECTORS)(self._embed)

    @cached_property
    def identity(self) -> str:
        """Names the model alike on every machine, so that two models' vectors never meet."""
        return identity_of(self._name, self._weights)

    def __call__(self, texts: Sequence[str]) -> Vectors:
        return np.stack(self._each(self._vector, texts))

    def of_examples(self, texts: Sequence[str]) -> Vectors:
        """Embed built-in examples, caching them on disk. Never pass a user's text."""
        if self._weights.name != PREPARED:  # A folder of the user's.
            return self(texts)
        asked = ascii([self.identity, *texts]).encode()
        path = self._weights.with_name(f"examples-{zlib.crc32(asked):08x}.bin")
        kept = path.read_bytes() if os.access(path, os.R_OK) else b""
        if kept[:4] == _checksum(asked, kept[4:]):
            return np.frombuffer(kept[4:], np.float32).reshape(len(texts), -1)
        vectors = self(texts)
        with suppress(OSError):  # The models may be shared read-only, which only costs time.
            files.save(path, _checksum(asked, vectors.tobytes()) + vectors.tobytes())
        return vectors

    @contextmanager
    def ahead(self, texts: Sequence[str]) -> Iterator[None]:
        """Embed texts on spare cores while the block runs, so that later calls find them cached."""
        if len(texts) < _MIN_TEXTS_FOR_THREADS or _cores() == 1:
            yield
            return
        from concurrent.futures import ThreadPoolExecutor

        self(texts[:2])  # Loads the model before the threads share it.
        waiting, done = list(texts[2 : _CACHED_VECTORS // 2]), threading.Event()

        def work(share: list[str]) -> None:
            for text in share:
                if not done.is_set():
                    self._vector(text)

        # One more than the spare cores: each spends half its time waiting for the interpreter.
        with ThreadPoolExecutor(_cores()) as pool:
            shares = [pool.submit(work, waiting[n :: _cores()]) for n in range(_cores())]
            try:
                yield
            finally:
                done.set()
        for share in shares:
            share.result()

    def _embed(self, text: str) -> Vectors:
        mean: Vectors = self._run(text).mean(axis=0)
        return mean / np.float32(np.linalg.norm(mean))


class CentredEmbedder(Embedder):
    """An embedder that subtracts the mean vector of casual remarks.

    The multilingual model puts any two remarks at a cosine of about 0.3. Centred, unrelated ones
    are near 0, as the English model's are, so that the same thresholds serve.
    """

    @cached_property
    def identity(self) -> str:
        return f"{identity_of(self._name, self._weights)}:centred"

    @cached_property
    def _centre(self) -> Vectors:
        plain = Embedder(self._weights, self._tokenizer_path, self._name)
        plain.__dict__.update(_session=self._session, _tokens=self._tokens)
        centre: Vectors = plain.of_examples([one.strip() for one in _CASUAL.split(";")]).mean(
            axis=0
        )
        return centre

    def _embed(self, text: str) -> Vectors:
        centred = super()._embed(text) - self._centre
        return centred / np.float32(np.linalg.norm(centred))


class CrossEncoder(_Transformer):
    def __call__(self, query: str, passages: Sequence[str]) -> list[float]:
        return self._each(lambda passage: float(self._run(query, passage)[0]), passages)


class EntailmentModel(_Transformer):
    """Says whether one sentence follows from another."""

    def __call__(self, premise: str, hypothesis: str) -> float:
        """Return the probability of entailment."""
        return self.verdict(premise, hypothesis)[1]

    def verdict(self, premise: str, hypothesis: str) -> tuple[float, float]:
        """Return the probabilities of contradiction and of entailment. The rest is neither."""
        logits = self._run(premise, hypothesis)
        odds = np.exp(logits - logits.max())
        return float(odds[0] / odds.sum()), float(odds[1] / odds.sum())


def _cores() -> int:
    return min(os.cpu_count() or 1, 4)


def _checksum(asked: bytes, vectors: bytes) -> bytes:
    return zlib.crc32(vectors, zlib.crc32(asked)).to_bytes(4)
