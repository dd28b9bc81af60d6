"""The local embedding, reranking and entailment models."""

import os
import threading
import zlib
from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from hippocampus.language.prototypes import Vectors
from hippocampus.models import batches, runtime
from hippocampus.models.model_files import PREPARED, identity_of, outline_of
from hippocampus.records.errors import HippocampusError
from hippocampus.storage import files

if TYPE_CHECKING:
    from tokenizers import Encoding

    from hippocampus.models.tokenizing import Tokens

T = TypeVar("T")

_MIN_TEXTS_FOR_THREADS = 8
_MAX_CHARS = 2_000
_INPUTS = {"input_ids": "ids", "token_type_ids": "type_ids", "attention_mask": "attention_mask"}
# Vectors kept in memory, at 1.5 kB each.
_CACHED_VECTORS = 8_192
_CASUAL = """that is it; never mind; what was it called again; make me a list; can you remind me
please; no, wait, I got it wrong; we will see tomorrow; write to him and say so; I have a lot of
work; my friend told me about it; how much does it cost; we went there last year; she is at home
now; I do not like it much; the shop is closed; it is on Tuesday at ten; I bought a new one; what
do you think; I have two of them; they are coming later"""


class _Transformer:
    """An ONNX model and its tokenizer, each loaded when it is first needed."""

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
    def _input_shapes(self) -> dict[str, list[int | str]]:
        if self._loader:
            self._loader.join()
        return {given.name: given.shape for given in self._session.get_inputs()}

    @contextmanager
    def _loading(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Both libraries raise bare exceptions.
            raise HippocampusError(
                f"The model in {self._weights.parent} cannot be loaded. Delete that folder and "
                "run `hippocampus install` to fetch it again."
            ) from error

    def _encode(self, text: str, pair: str | None = None) -> "Encoding":
        with self._loading():
            return self._tokens(text[:_MAX_CHARS], pair and pair[:_MAX_CHARS])

    def _feed(self, texts: Sequence["Encoding"]) -> dict[str, Any]:
        """Return the model's inputs for texts of one length."""
        return {
            name: np.array([getattr(text, _INPUTS[name]) for text in texts], np.int64)
            for name in self._input_shapes
        }

    def _outputs(self, feed: dict[str, Any]) -> Vectors:
        outputs: Vectors = self._session.run(None, feed)[0]
        return outputs

    def _run(self, text: str, pair: str | None = None) -> Vectors:
        output: Vectors = self._outputs(self._feed([self._encode(text, pair)]))[0]
        return output

    def _each(self, work: Callable[[str], T], texts: Sequence[str]) -> list[T]:
        if len(texts) < _MIN_TEXTS_FOR_THREADS:
            return [work(text) for text in texts]
        first = [work(text) for text in texts[:2]]  # Loads the model before the threads share it.
        return [*first, *batches.Runs(work, texts[2:]).outputs()]


class Embeddings(NamedTuple):
    """Vectors that are being made."""

    is_done: Callable[[], bool]
    # Waits for them.
    vectors: Callable[[], Vectors]


class Embedder(_Transformer):
    def __init__(self, weights: Path, tokenizer: Path, name: str = "") -> None:
        super().__init__(weights, tokenizer)
        self._name = name
        self._exact: dict[str, Vectors] = {}
        self._batched: dict[str, Vectors] = {}
        self._prefetching: dict[str, threading.Thread] = {}

    @cached_property
    def identity(self) -> str:
        """Names the model alike on every machine, so that two models' vectors never meet."""
        return identity_of(self._name, self._weights)

    def __call__(self, texts: Sequence[str]) -> Vectors:
        """Embed each text by itself, so that its vector is always the same."""
        return np.stack(self._each(self._vector, texts))

    def prefetch(self, text: str) -> None:
        """Begin to embed a text on another core, for a call that will soon ask for it."""
        if text in self._exact or text in self._prefetching:
            return
        encoded = self._encode(text)

        def embed() -> None:
            with suppress(HippocampusError):  # Raised again by that call.
                self._embed(text, encoded)
            del self._prefetching[text]

        thread = self._prefetching[text] = threading.Thread(target=embed)
        thread.start()

    def start(self, texts: Sequence[str]) -> Embeddings:
        """Begin to embed texts in batches, which takes half the time, and return at once.

        An 8-bit model rounds a batch as a whole, so a vector depends a little on the other texts.
        That suits an index, but not a comparison with a threshold.
        """
        kept = ChainMap(self._exact, self._batched)
        known = {text: kept[text] for text in texts if text in kept}
        encoded = {text: self._encode(text) for text in dict.fromkeys(texts) if text not in known}
        groups = list(batches.by_length(encoded))
        if groups and self._input_shapes["input_ids"][0] == 1:  # The graph takes no batches.
            groups = [[text] for text in encoded]
        feeds = [self._feed([encoded[text] for text in group]) for group in groups]
        runs = batches.Runs(self._outputs, feeds)

        def vectors() -> Vectors:
            for group, outputs in zip(groups, runs.outputs(), strict=True):
                known.update(zip(group, self._pooled(outputs), strict=True))
            _keep(self._batched, known)
            return np.stack([known[text] for text in texts])

        return Embeddings(runs.is_done, vectors)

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

    def _vector(self, text: str) -> Vectors:
        if thread := self._prefetching.get(text):
            thread.join()
        known = self._exact.get(text)
        return self._embed(text, self._encode(text)) if known is None else known

    def _embed(self, text: str, encoded: "Encoding") -> Vectors:
        vector: Vectors = self._pooled(self._outputs(self._feed([encoded])))[0]
        _keep(self._exact, {text: vector})
        return vector

    def _pooled(self, tokens: Vectors) -> Vectors:
        """Return a unit vector for each text, from the vectors of its tokens."""
        return _units(tokens.mean(axis=1))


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

    def _pooled(self, tokens: Vectors) -> Vectors:
        return _units(super()._pooled(tokens) - self._centre)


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


def _units(matrix: Vectors) -> Vectors:
    units: Vectors = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    return units


def _keep(cache: dict[str, Vectors], vectors: dict[str, Vectors]) -> None:
    if len(cache) >= _CACHED_VECTORS:
        cache.clear()
    cache.update(vectors)


def _checksum(asked: bytes, vectors: bytes) -> bytes:
    return zlib.crc32(vectors, zlib.crc32(asked)).to_bytes(4)
