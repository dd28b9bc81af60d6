"""Classifies a text by the labelled example that is closest to it in meaning."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Vectors: TypeAlias = NDArray[np.float32]
else:  # Every writer passes the guards, and few need numpy.
    Vectors = Any
# Texts in, unit vectors out.
Embed = Callable[[Sequence[str]], Vectors]


class Prototypes:
    """A nearest-example classifier. Each label's examples are separated by semicolons."""

    def __init__(self, embed: Embed | None, examples: Mapping[str, str], *, floor: float) -> None:
        self._embed = embed
        self._floor = floor
        self._examples = [
            (label, example.strip())
            for label, listed in examples.items()
            for example in listed.split(";")
        ]

    @cached_property
    def _vectors(self) -> Vectors:
        assert self._embed
        # A local model keeps these between runs.
        embed: Embed = getattr(self._embed, "of_examples", self._embed)
        return embed([example for _, example in self._examples])

    def label(self, text: str) -> str | None:
        """Return the closest example's label, or None if none is close or there is no model."""
        if not self._embed:
            return None
        closeness = self._vectors @ self._embed([text])[0]
        best = int(closeness.argmax())
        return self._examples[best][0] if closeness[best] >= self._floor else None
