"""Random draws that NumPy lacks."""

import math

from numpy.random import Generator


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def happens(rng: Generator, probability: float) -> bool:
    """What is certain takes no draw, so a setting that is off leaves every later draw as it was."""
    return probability >= 1 or (probability > 0 and rng.random() < probability)


def whole_between(rng: Generator, low: int, high: int) -> int:
    return int(rng.integers(low, high, endpoint=True))
