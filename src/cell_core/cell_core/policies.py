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

    @property
    def action_size(self) -> int:
        return len(self.action_low)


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

        entries = self.layout.observations
        threads = 4 if any(math.prod(each.shape) > SMALL for each in entries.values()) else 1
        self._session = open_session(folder / ACTOR, _REMEDY, threads)
        # An entry that the actor ignores is not among its inputs.
        self._inputs = {each.name: tuple(each.shape[1:]) for each in self._session.get_inputs()}
        offered = {(name, entry.shape) for name, entry in entries.items()}
        action_size = self._session.get_outputs()[0].shape[-1]
        if not self._inputs.items() <= offered or action_size != self.layout.action_size:
            raise UserError(f"{folder / ACTOR} does not belong to its {MANIFEST}. {_REMEDY}")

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
        inputs = {
            name: arrays[name].astype(entries[name].dtype).reshape(1, *shape)
            for name, shape in self._inputs.items()
        }
        action: Floats = self._session.run(None, inputs)[0][0]
        if not np.isfinite(action).all():
            raise UserError(f"The policy {self._folder} gave no finite action. Check its inputs.")
        return action

    def _mismatch(self, given: Mapping[str, object]) -> UserError:
        trained, found = (
            ", ".join(f"{name}: {entry}" for name, entry in sorted(each.items()))
            for each in (self.layout.observations, given)
        )
        return UserError(
            f"The policy {self._folder} reads ({trained}), but is given ({found}). "
            "Supply what it was trained on, or train it again."
        )
