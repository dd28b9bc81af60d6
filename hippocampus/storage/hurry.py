"""Limits how long a piece of work waits, in all, for a shared store's server to answer."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from math import inf
from time import monotonic

_left = ContextVar("seconds left", default=inf)


@contextmanager
def within(seconds: float) -> Iterator[None]:
    """Have the block turn to the local copy once it has waited so long."""
    token = _left.set(seconds)
    try:
        yield
    finally:
        _left.reset(token)


@contextmanager
def waiting(at_most: float) -> Iterator[float]:
    """Yield how long one wait may take, which leaves some time for another try."""
    began = monotonic()
    try:
        yield min(at_most, _left.get() / 2)
    finally:
        _left.set(_left.get() - (monotonic() - began))
