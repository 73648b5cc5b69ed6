"""The file that says which slots hold a part."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import shapely
from pydantic import Field

from cell_core.documents import Section, load_json, validate
from cell_core.errors import Code, Failure, UserError
from cell_core.files import write_atomically, writing
from cell_grasping.solids import Solid

FORMAT = 1


class _Occupant(Section):
    """In the world, m."""

    outline: list[tuple[float, float]] = Field(min_length=4)
    bottom: float
    top: float


class _Occupancy(Section):
    format: int = Field(ge=FORMAT, le=FORMAT)
    slots: dict[str, _Occupant]


def read_occupancy(file: Path) -> dict[str, Solid]:
    """No file means that nothing was ever placed."""
    try:
        slots = validate(load_json(file), _Occupancy, file).slots
    except UserError as error:
        if isinstance(error.__cause__, FileNotFoundError):
            return {}
        raise UserError(
            f"Cannot tell which targets are occupied. {str(error).rstrip('.')}. "
            "Empty them all, then delete it."
        ) from error
    return {
        name: Solid(f"the part on {name}", shapely.Polygon(each.outline), each.bottom, each.top)
        for name, each in slots.items()
    }


def as_document(occupants: Mapping[str, Solid]) -> dict[str, Any]:
    """What the file holds."""
    slots = {
        name: _Occupant(
            outline=shapely.get_coordinates(solid.footprint).round(5).tolist(),
            bottom=solid.bottom,
            top=solid.top,
        )
        for name, solid in occupants.items()
    }
    return _Occupancy(format=FORMAT, slots=slots).model_dump(mode="json")


def write_occupancy(file: Path, occupants: Mapping[str, Solid]) -> None:
    try:
        with writing(file):
            file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(file, json.dumps(as_document(occupants)).encode())
    except UserError as error:
        raise Failure(Code.NOT_RECORDED, f"{error} A restart would forget a part.") from error
