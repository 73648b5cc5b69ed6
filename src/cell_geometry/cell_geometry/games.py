"""A game of the wire loop as the policy node played it, in one safetensors file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from cell_core.arrays import Floats
from cell_core.documents import check_format
from cell_core.errors import UserError
from cell_core.files import write_atomically
from cell_geometry.steering import Steering

FORMAT = 1
SUFFIX = ".safetensors"
_ACTIONS = "actions"


@dataclass(frozen=True, eq=False)
class RecordedGame:
    steering: Steering
    observations: dict[str, NDArray[Any]]
    """One more of each than there are actions."""
    actions: Floats
    touched: bool
    """Whether the last action ended in a contact."""


def write_game(game: RecordedGame, path: Path) -> None:
    header = {
        "format": str(FORMAT),
        "steering": game.steering.model_dump_json(),
        "touched": str(int(game.touched)),
    }
    write_atomically(path, save({**game.observations, _ACTIONS: game.actions}, header))


def read_game(path: Path) -> RecordedGame:
    try:
        with safe_open(path, "numpy") as file:
            header = file.metadata()
            check_format(int(header["format"]), FORMAT, "recorded game", path)
            steering = Steering.model_validate_json(header["steering"])
            observations = {name: file.get_tensor(name) for name in steering.observations}
            actions = file.get_tensor(_ACTIONS)
        shapes = [(len(actions) + 1, *entry.shape) for entry in steering.observations.values()]
        shapes.append((max(len(actions), 1), steering.action_space().size))
        arrays = [*observations.values(), actions]
        if shapes != [each.shape for each in arrays]:
            raise ValueError("the arrays do not belong together")
        if not all(np.isfinite(each).all() for each in arrays):
            raise ValueError("a value is not finite")
        return RecordedGame(steering, observations, actions, bool(int(header["touched"])))
    except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
        raise UserError(f"{path} is damaged, or is no recorded game. Move it away.") from error
