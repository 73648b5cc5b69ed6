"""The ground truth as a file, for judges of a cell that runs over ROS. No node reads it."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from cell_core.arrays import Floats
from cell_core.files import replacing
from cell_sim.plant import Plant
from cell_sim.state import Collision, PartTruth
from cell_sim.umpire import Tally

FORMAT = 1


@dataclass(frozen=True)
class Truth:
    time: float
    seed: int
    at_rest: bool
    """If not, the poses are those at which the motion began, and a newer file will follow."""
    arm_speed: float
    """Of the fastest joint, rad/s."""
    parts: list[PartTruth]
    distractors: list[Floats]
    collisions: list[Collision]
    game: Tally | None = None


def write_truth(world: Plant, path: Path, game: Tally | None = None) -> None:
    document = {
        "format": FORMAT,
        "time": world.time,
        "seed": world.scene.seed,
        "at_rest": world.at_rest,
        "arm_speed": float(np.abs(world.joint_sample().velocities).max()),
        "parts": [
            part._asdict() | {"world_from_mesh": _rows(part.world_from_mesh)}
            for part in world.truth()
        ],
        "distractors": [_rows(pose) for pose in world.distractor_poses()],
        "collisions": [asdict(collision) for collision in world.collisions],
        "game": game and asdict(game),
    }
    with replacing(path) as partial:
        partial.write_text(json.dumps(document))


def read_truth(path: Path) -> Truth:
    document = json.loads(path.read_bytes())
    return Truth(
        **{key: document[key] for key in ("time", "seed", "at_rest", "arm_speed")},
        parts=[
            PartTruth(part["name"], part["resting_pose"], np.array(part["world_from_mesh"], float))
            for part in document["parts"]
        ],
        distractors=[np.array(pose, float) for pose in document["distractors"]],
        collisions=[Collision(**collision) for collision in document["collisions"]],
        game=document["game"] and Tally(**document["game"]),
    )


def _rows(pose: Floats) -> list[list[float | None]]:
    """JSON has no NaN, so the pose of what has left the cell is all nulls."""
    return [[None if np.isnan(value) else value for value in row] for row in pose.tolist()]
