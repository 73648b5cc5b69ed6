"""An insertion as a policy meets it: where it starts, what it sees, how it moves, when it is in."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from cell_core.arrays import Floats
from cell_core.documents import check_format
from cell_core.errors import UserError
from cell_core.files import reading, write_atomically
from cell_core.parts import Mesh
from cell_core.policies import Entry
from cell_geometry.assembly.pair import Pair

FORMAT = 1
TASK = "task.safetensors"

STEP = 0.003
"""What an action of 1 adds to each number of the offset, m."""
MAX_STEPS = 120
SEATED_SHIFT, SEATED_TURN = 0.001, math.radians(1)
START_SHIFT, START_TURN = 0.01, math.radians(5)
"""Starts lie up to this far from the nominal one, along and about each axis."""
ROOM = 0.025
"""By which the part may be further from its seat than the nominal start is, m."""
SCALES = np.array([0.03, 0.005, 0.001])
"""The offset is seen at each of these, m, since one network must find both the way and the fit."""
OBSERVATIONS = {"observation": Entry(shape=(6 * len(SCALES),))}


@dataclass(frozen=True, eq=False)
class Task:
    pair: Pair
    centre: Floats
    """The origin of the task's frame, in the part's CAD file."""
    start: Floats
    seat: Floats
    """The offset, well within the tolerance, that keeps furthest from the fixture."""

    def random_start(self, rng: np.random.Generator) -> Floats:
        spread = np.repeat([START_SHIFT, START_TURN * self.pair.radius], 3)
        while not self.pair.is_clear(start := self.start + rng.uniform(-spread, spread)):
            pass
        return np.asarray(start)

    def is_seated(self, offset: Floats) -> bool:
        shift, turn = np.linalg.norm(offset.reshape(2, 3), axis=1)
        return bool(shift < SEATED_SHIFT and turn < SEATED_TURN * self.pair.radius)

    def is_near(self, offset: Floats) -> bool:
        """Further out, the part could meet what was clipped off the fixture."""
        return bool(np.linalg.norm(offset[:3]) <= np.linalg.norm(self.start[:3]) + ROOM)

    def write(self, folder: Path) -> None:
        pair = self.pair
        arrays = {
            "format": np.array(FORMAT),
            "fit": np.array(pair.fit),
            **{name: getattr(self, name) for name in ("centre", "start", "seat")},
            **{f"part.{name}": getattr(pair.part, name) for name in ("vertices", "faces")},
            **{f"fixture.{name}": getattr(pair.fixture, name) for name in ("vertices", "faces")},
        }
        write_atomically(folder / TASK, save({k: v.copy() for k, v in arrays.items()}))


def read_task(folder: Path) -> Task:
    path = folder / TASK
    if not path.is_file():
        raise UserError(f"{folder} holds no insertion. `cell assemble` makes one.")
    try:
        with reading(path):
            arrays = load(path.read_bytes())
        check_format(arrays["format"].item(), FORMAT, "insertion", folder)
        meshes = [Mesh(arrays[f"{n}.vertices"], arrays[f"{n}.faces"]) for n in ("part", "fixture")]
        # A wrong index would end the whole process inside the collision library.
        if not all(np.isfinite(mesh.vertices[mesh.faces]).all() for mesh in meshes):
            raise ValueError("not finite")
        pair = Pair(meshes[0], meshes[1], arrays["fit"].item())
        return Task(pair, arrays["centre"], arrays["start"], arrays["seat"])
    except (SafetensorError, KeyError, ValueError, IndexError) as error:
        raise UserError(f"{path} is damaged. Copy it again, or repeat `cell assemble`.") from error


def observed(offsets: Floats) -> Floats:
    """(..., 6) to what a policy reads."""
    return np.concatenate([np.tanh(offsets / scale) for scale in SCALES], -1).astype(np.float32)
