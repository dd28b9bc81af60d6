"""Discrete Laplace noise, drawn exactly.

Only whole numbers are used, since the low bits of a floating-point draw give away the count
that it was added to. The method is that of Canonne, Kamath and Steinke (2020).
"""

from fractions import Fraction
from random import Random, SystemRandom

_SYSTEM = SystemRandom()


def laplace(scale: Fraction, generator: Random = _SYSTEM) -> int:
    """Draw a whole number k, with a probability proportional to exp(-

    k
     / scale).
    """
    while True:
        size = _geometric(scale.numerator, generator) // scale.denominator
        is_negative = generator.randrange(2) == 1
        if size or not is_negative:  # Zero must not be drawn under both signs.
            return -size if is_negative else size


def _geometric(scale: int, generator: Random) -> int:
    """Draw k from 0 up, with a probability proportional to exp(-k / scale)."""
    remainder = generator.randrange(scale)
    while not _survives(remainder, scale, generator):
        remainder = generator.randrange(scale)
    wholes = 0
    while _survives(1, 1, generator):
        wholes += 1
    return wholes * scale + remainder


def _survives(numerator: int, denominator: int, generator: Random) -> bool:
    """Return True with probability exp(-x), for x from 0 to 1, by its alternating series."""
    term = 1
    while generator.randrange(denominator * term) < numerator:
        term += 1
    return term % 2 == 1
