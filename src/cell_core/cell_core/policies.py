"""An exported policy: a folder with an ONNX actor and the layout of what it reads and gives."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import PositiveInt

from cell_core.arrays import Floats
from cell_core.documents import Section, check_format
from cell_core.errors import UserError
from cell_core.networks import open_session
from cell_core.subgoals import ACHIEVED, Hierarchy, Observation, Subgoals

FORMAT = 1
MANIFEST = "policy.json"
ACTOR = "policy.onnx"
SMALL = 20_000
"""Values. On an input no larger, further threads cost more to wake than they save."""
_REMEDY = "Copy the policy again from the run that trained it."


class Entry(Section):
    """One named part of an observation: a vector, or an image of height x width x channels."""

    shape: tuple[PositiveInt, ...]
    dtype: Literal["float32", "uint8"] = "float32"

    @property
    def is_image(self) -> bool:
        return self.dtype == "uint8"

    def takes(self, values: NDArray[Any]) -> bool:
        """As in training, a vector may come in any shape, and a grey image with no channel axis."""
        if self.is_image:
            return values.dtype == np.uint8 and np.atleast_3d(values).shape == self.shape
        return values.size == math.prod(self.shape)

    def __str__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


class Layout(Section):
    observations: dict[str, Entry]
    action_low: tuple[float, ...]
    action_high: tuple[float, ...]
    hold: PositiveInt = 1
    """For how many steps of the environment each action is applied."""
    subgoals: tuple[Subgoals, ...] = ()
    """One for each level below the top, from the lowest."""

    @property
    def action_size(self) -> int:
        return len(self.action_low)


def actor_file(level: int) -> str:
    return f"level-{level}.onnx" if level else ACTOR


def write_manifest(folder: Path, layout: Layout, record: Mapping[str, Any]) -> None:
    manifest = {"format": FORMAT, "layout": layout.model_dump(), "record": record}
    (folder / MANIFEST).write_text(json.dumps(manifest, indent=1))


class Policy:
    """Maps one observation to one action, in the units of the environment that trained it."""

    def __init__(self, folder: Path | str, observations: Mapping[str, Entry] | None = None) -> None:
        """Give the `observations` that you will supply, to be refused now if they do not fit."""
        self._folder = folder = Path(folder)
        if not (folder / MANIFEST).is_file():
            raise UserError(f"{folder} is not a policy. `cell train` leaves one in RUN/policy.")
        try:
            manifest = json.loads((folder / MANIFEST).read_bytes())
            check_format(manifest["format"], FORMAT, "policy", folder)
            self.layout = Layout.model_validate(manifest["layout"])
            self.record: dict[str, Any] = manifest["record"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise UserError(f"{folder / MANIFEST} is damaged. {_REMEDY}") from error
        if observations is not None:
            self.check_reads(observations)

        self._actors = [self._open(level) for level in range(len(self.layout.subgoals) + 1)]
        self.reset()

    def reset(self) -> None:
        """Before each episode. A hierarchy drops its subgoals; a flat policy has no memory."""
        self._hierarchy = Hierarchy(self.layout.subgoals)

    def check_reads(self, observations: Mapping[str, Entry]) -> None:
        if dict(observations) != self.layout.observations:
            raise self._mismatch(observations)

    def __call__(self, observation: Mapping[str, ArrayLike]) -> Floats:
        entries = self.layout.observations
        arrays = {name: np.asarray(value) for name, value in observation.items()}
        if arrays.keys() != entries.keys() or any(
            not entry.takes(arrays[name]) for name, entry in entries.items()
        ):
            raise self._mismatch({k: f"{v.dtype}{list(v.shape)}" for k, v in arrays.items()})
        for name, array in arrays.items():
            if not entries[name].is_image and not np.isfinite(array).all():
                raise UserError(f"The observation '{name}' is not finite. Check its source.")
        typed = {k: arrays[k].astype(each.dtype).reshape(each.shape) for k, each in entries.items()}
        return self._hierarchy.act(typed, self._decide)

    def _decide(self, level: int, seen: Observation) -> Floats:
        session, names = self._actors[level]
        action: Floats = session.run(None, {name: seen[name][None] for name in names})[0][0]
        if not np.isfinite(action).all():
            raise UserError(f"The policy {self._folder} gave no finite action. Check its inputs.")
        return action

    def _open(self, level: int) -> tuple[Any, list[str]]:
        """A level's session, and its inputs: an entry that the actor ignores is not among them."""
        path, entries = self._folder / actor_file(level), self.layout.observations
        threads = 4 if any(math.prod(each.shape) > SMALL for each in entries.values()) else 1
        session = open_session(path, _REMEDY, threads)
        inputs = {each.name: tuple(each.shape[1:]) for each in session.get_inputs()}
        offered = {name: entry.shape for name, entry in entries.items()}
        gives = offered.get(ACHIEVED) if level else (self.layout.action_size,)
        given = tuple(session.get_outputs()[0].shape[-1:])
        if not inputs.items() <= offered.items() or given != gives:
            raise UserError(f"{path} does not belong to its {MANIFEST}. {_REMEDY}")
        return session, list(inputs)

    def _mismatch(self, given: Mapping[str, object]) -> UserError:
        trained, found = (
            ", ".join(f"{name}: {entry}" for name, entry in sorted(each.items()))
            for each in (self.layout.observations, given)
        )
        return UserError(
            f"The policy {self._folder} reads ({trained}), but is given ({found}). "
            "Supply what it was trained on, or train it again."
        )
