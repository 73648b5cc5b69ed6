"""The colours of a real rig, from one annotated photo (Bitter, 6.2.4)."""

import functools
from pathlib import Path

import numpy as np

from cell_core.arrays import Image
from cell_core.errors import UserError
from cell_core.photos import SUFFIXES, list_files, read_photo

KINDS = ("board", "wire", "loop")


@functools.cache
def read_palettes(folder: str) -> list[Image]:
    """The pixels (n, 3) of each kind that the mask marks, in the order of `KINDS`.

    The mask has one grey for each kind, from dark to light. The loop may be absent.
    """
    photo, mask = (read_photo(_only(Path(folder), stem)) for stem in ("photo", "mask"))
    if photo.shape != mask.shape:
        raise UserError(f"The photo and the mask in {folder} differ in size. Save them alike.")
    greys = mask.sum(axis=2, dtype=np.uint16)
    if not 2 <= len(levels := np.unique(greys)) <= len(KINDS):
        raise UserError(
            f"The mask in {folder} has {len(levels)} shades. Paint the board dark, the wire "
            "lighter and any loop lightest, with hard edges, and save it as PNG."
        )
    return [photo[greys == level] for level in levels]


def _only(folder: Path, stem: str) -> Path:
    found = [path for path in list_files(folder, SUFFIXES) if path.stem.lower() == stem]
    if len(found) != 1:
        raise UserError(f"{folder} must hold one image named {stem}, and holds {len(found)}.")
    return found[0]
