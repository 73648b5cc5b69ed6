"""Deciding what the numbers in a CAD file measure."""

import math
from dataclasses import dataclass

from cell_core.arrays import Floats
from cell_core.errors import UserError

METRES_PER_UNIT = {"mm": 0.001, "cm": 0.01, "m": 1.0, "inch": 0.0254}

# Bounds on a part's longest side, in metres. Outside the first a size is absurd whoever states it.
POSSIBLE = (0.001, 1.0)
PLAUSIBLE = (0.005, 0.3)

# Centimetres and inches are too alike to tell apart. Where one seems to be the only fit, the file
# could as well hold a part a little too large to be plausible, in metres.
INFERABLE = ("mm", "m")


@dataclass(frozen=True)
class Scale:
    metres_per_unit: float
    reason: str
    """A sentence that tells the user how the unit was chosen."""


def choose_scale(
    name: str,
    extents: Floats,
    declared: float | None,
    stated: str | None,
    option: str = "--units",
    possible: tuple[float, float] = POSSIBLE,
) -> Scale:
    """The file's own unit, else the user's, else the only plausible one.

    ``extents`` are in the file's numbers and ``declared`` is in metres per unit. The file comes
    first so that one ``--units`` can serve a mixture of STEP and STL files.
    """
    if stated is not None and stated not in METRES_PER_UNIT:
        raise UserError(f"Unknown unit '{stated}'. Choose from {', '.join(METRES_PER_UNIT)}.")
    preamble = "The file declares no unit"
    if declared is not None:
        preamble = f"The file declares {_unit_name(declared)}"
        if _within(possible, extents * declared):
            overruled = stated is not None and stated != _unit_name(declared)
            unused = f", so {option} {stated} does not apply to it" if overruled else ""
            return Scale(declared, f"{preamble}{unused}.")
        preamble += f", which gives an absurd {format_size(extents * declared)}"

    if stated is not None:
        size = extents * METRES_PER_UNIT[stated]
        if _within(possible, size):
            return Scale(METRES_PER_UNIT[stated], f"{preamble}; read as {stated}, as asked.")
        problem = (
            f"With {option} {stated} it measures {format_size(size)}, but a part's longest side "
            f"must be {possible[0] * 1000:g} to {possible[1] * 1000:g} mm"
        )
    else:
        fits = [
            unit for unit, to_m in METRES_PER_UNIT.items() if _within(PLAUSIBLE, extents * to_m)
        ]
        if len(fits) == 1 and fits[0] in INFERABLE:
            reason = f"{preamble}; only {fits[0]} gives a plausible part."
            return Scale(METRES_PER_UNIT[fits[0]], reason)
        problem = f"{preamble}, and its size does not settle the unit"
    choices = "; ".join(
        f"{option} {unit} for {format_size(extents * to_m)}"
        for unit, to_m in METRES_PER_UNIT.items()
    )
    raise UserError(f"{name}: {problem}. Give {choices}.")


def format_size(extents: Floats) -> str:
    """Extents in metres, as millimetres."""
    sides = (side * 1000 for side in extents)
    return " x ".join(f"{round(mm, 1):g}" if mm >= 1 else f"{mm:.2g}" for mm in sides) + " mm"


def _within(bounds: tuple[float, float], extents: Floats) -> bool:
    return bool(bounds[0] <= extents.max() <= bounds[1])


def _unit_name(metres: float) -> str:
    names = (unit for unit, to_m in METRES_PER_UNIT.items() if math.isclose(to_m, metres))
    return next(names, f"a unit of {metres:g} m")
