"""Summaries that the benchmarks share."""

import math
from collections.abc import Sequence

import numpy as np

Z_95 = 1.959964


def wilson_interval(successes: int, attempts: int) -> tuple[float, float]:
    """The 95% interval of a rate."""
    centre = successes + Z_95**2 / 2
    spread = Z_95 * math.sqrt(successes * (attempts - successes) / attempts + Z_95**2 / 4)
    total = attempts + Z_95**2
    return round((centre - spread) / total, 4), round((centre + spread) / total, 4)


def percentile(values: Sequence[float], rank: float) -> float | None:
    """None where it falls on an attempt that gave no value, which is counted as endless."""
    value = float(np.percentile(values, rank, method="higher"))
    return round(value, 3) if math.isfinite(value) else None
