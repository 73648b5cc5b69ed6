"""`cell inspect`: what teaching will make of a CAD file."""

import argparse
import io
import itertools
import math
from pathlib import Path

import numpy as np
import PIL.Image

from cell.commands import Result
from cell.resources import DEFAULT_CONFIG, config_path
from cell_core.config import load_config
from cell_core.errors import UserError
from cell_core.files import expanded
from cell_core.slots import Slot, slots_of
from cell_geometry.cad.analysis import examine
from cell_geometry.cad.facing import facings
from cell_geometry.cad.picture import draw
from cell_geometry.cad.summary import as_json, as_text
from cell_geometry.cad.units import METRES_PER_UNIT


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "cad", type=Path, metavar="CAD", help="STL, OBJ, PLY, STEP, 3MF, DAE or GLB"
    )
    parser.add_argument("--units", choices=METRES_PER_UNIT, help="of a file that declares none")
    parser.add_argument(
        "--config", default=DEFAULT_CONFIG, help="the cell file, for its gripper and targets"
    )
    parser.add_argument(
        "--face-up",
        type=float,
        nargs=3,
        metavar=("X", "Y", "Z"),
        help="a direction in the CAD file: say from which resting poses it can be brought up",
    )
    parser.add_argument(
        "--picture",
        type=Path,
        metavar="FILE",
        help="a PNG file to write or replace. Default: NAME-poses.png, numbered if that is taken.",
    )


def run(arguments: argparse.Namespace) -> Result:
    asked: Path | None = arguments.picture
    if asked and asked.suffix.lower() != ".png":
        raise UserError(
            f"The picture is a PNG file, so give --picture a name like {asked.stem}.png."
        )
    config = load_config(config_path(arguments.config))
    slots = [*slots_of(config).values(), *_asked_face(arguments.face_up)]
    analysis = examine(expanded(arguments.cad), config, arguments.units)
    demands = facings(analysis.part, config, slots)

    png = io.BytesIO()
    PIL.Image.fromarray(draw(analysis.part, config.tool)).save(png, "PNG")
    try:
        picture = expanded(asked) if asked else _free_name(analysis.part.name, png.getvalue())
        picture.write_bytes(png.getvalue())
    except OSError as error:
        raise UserError(
            f"Cannot write {error.filename}: {error.strerror}. Choose another place with --picture."
        ) from error
    return Result(
        f"{as_text(analysis, demands)}\n\nPicture: {picture}",
        {**as_json(analysis, demands), "picture": str(picture.absolute())},
    )


def _asked_face(direction: list[float] | None) -> list[Slot]:
    if direction is None:
        return []
    length = math.hypot(*direction)
    if not 0 < length < math.inf:
        raise UserError("--face-up must be a direction, such as --face-up 0 0 1.")
    return [Slot("--face-up", "--face-up", np.eye(4), np.divide(direction, length))]


def _free_name(part: str, png: bytes) -> Path:
    """The first name that is unused or already holds this very picture."""
    numbered = (Path(f"{part}-poses-{number}.png") for number in itertools.count(2))
    names = itertools.chain([Path(f"{part}-poses.png")], numbered)
    return next(name for name in names if not name.exists() or name.read_bytes() == png)
