"""Files that appear whole or not at all, and checkpoints that hold no code."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from cell_core.errors import UserError
from cell_learn.experience import Arrays, State

CHECKPOINT_FORMAT = 1
_ARRAY = "$array"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a place to write a file, which then takes the place of `path`."""
    draft = path.with_name(path.name + ".partial")
    try:
        yield draft
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    except (OSError, SafetensorError) as error:
        raise UserError(f"Cannot write {path}: {error}. Mend that, then repeat.") from error
    finally:
        draft.unlink(missing_ok=True)


def save_checkpoint(path: Path, state: State) -> None:
    """One safetensors file. All but the arrays goes into its header, as JSON."""
    arrays: Arrays = {}

    def set_aside(array: Any) -> dict[str, str]:
        arrays[name := str(len(arrays))] = np.require(array, requirements="C")
        return {_ARRAY: name}

    header = {"format": str(CHECKPOINT_FORMAT), "state": json.dumps(state, default=set_aside)}
    with replacing(path) as draft:
        save_file(arrays, draft, header)


def load_checkpoint(path: Path) -> State:
    try:
        with safe_open(path, "numpy") as file:
            header = file.metadata()
            if int(header["format"]) != CHECKPOINT_FORMAT:
                raise UserError(
                    f"{path} has checkpoint format {header['format']}, and this version reads "
                    f"{CHECKPOINT_FORMAT}. Update the cell software."
                )

            def fetch(values: dict[str, Any]) -> Any:
                return file.get_tensor(values[_ARRAY]) if _ARRAY in values else values

            state: State = json.loads(header["state"], object_hook=fetch)
            return state
    except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
        raise UserError(
            f"{path} is damaged. Restore it from a copy, or add --overwrite to start afresh."
        ) from error
