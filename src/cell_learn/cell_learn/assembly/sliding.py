"""Moving a part as a compliant hand would: along what is in its way."""

import numpy as np
from scipy.optimize import nnls

from cell_core.arrays import Floats
from cell_geometry.assembly.pair import Pair, travel

STRIDE = 0.0015
"""The gaps are taken to change linearly over this much travel, m."""
KEPT = 0.7
"""The share of a margin that must be left after a move, since they do not quite."""
FIRMNESS = 300.0
"""A gap that falls short by one unit counts as much as missing the wish by this many."""


def slide(pair: Pair, offset: Floats, wish: Floats, margin: float) -> Floats:
    """The offset nearest to `offset + wish` that the fixture allows. The way there is unchecked."""
    length = travel(wish)
    if pair.is_clear(offset + wish / 2, margin + length / 2):
        return offset + wish
    wish = wish * min(1, STRIDE / max(length, 1e-12))
    gaps, rates = pair.contacts(offset, margin + travel(wish))
    change = nearest_change(wish, rates, margin - gaps)
    change *= min(1, STRIDE / max(travel(change), 1e-12))
    for share in (1, 0.5, 0.25):
        if pair.is_clear(offset + share * change, KEPT * margin):
            return offset + share * change
    return offset


def nearest_change(wish: Floats, rates: Floats, needed: Floats) -> Floats:
    """The change nearest to `wish` with `rates @ change >= needed`, or that falls least short.

    One slack variable, shared by all rows, makes it a least-distance problem that always has a
    solution. Lawson and Hanson (1974, chapter 23) reduce that to non-negative least squares.
    """
    lacking = needed - rates @ wish
    if not (lacking > 0).any():
        return wish.copy()
    unit = lacking.max()
    rows = np.column_stack([rates, np.full(len(rates), 1 / FIRMNESS), lacking / unit])
    last = np.eye(rows.shape[1])[-1]
    residual = rows.T @ nnls(rows.T, last)[0] - last
    return np.asarray(wish - unit * residual[: len(wish)] / residual[-1])
