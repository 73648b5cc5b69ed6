"""Whether a set of the arm's poses turns enough to tell where something on the flange is."""

import math

import numpy as np

from cell_core.arrays import Floats
from cell_core.errors import UserError

MIN_SPREAD = math.radians(3)
"""Root mean square, of the direction in the flange that varies least."""


def check_turns(flanges: Floats) -> None:
    """An offset along an axis that never tilts has no effect that the data could show."""
    # A direction in the flange that keeps its place in the world keeps its length in the mean.
    in_world, lengths, _ = np.linalg.svd(flanges[:, :3, :3].mean(0))
    least, *_, most = np.arccos(np.clip(lengths, 0, 1))
    if most < MIN_SPREAD:
        raise UserError(
            f"The {len(flanges)} poses have no rotation (under {math.degrees(MIN_SPREAD):.0f}°), "
            "and translation alone cannot be solved. Add poses that rotate the tool by 20° or "
            "more, about at least two different axes."
        )
    if least < MIN_SPREAD:
        raise UserError(
            f"The {len(flanges)} poses rotate about one axis only, {_named(in_world[:, 0])}, so "
            "the offset along it cannot be solved. Add poses that rotate the tool by 20° or more "
            "about a second axis, square to that one."
        )


def _named(axis: Floats) -> str:
    nearest = int(np.abs(axis).argmax())
    if abs(axis[nearest]) > math.cos(math.radians(10)):
        return f"the base's {'xyz'[nearest]}"
    return "({:.2f}, {:.2f}, {:.2f}) in the base's frame".format(*axis)
