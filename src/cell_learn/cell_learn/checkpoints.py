"""A checkpoint is one safetensors file, with all but its arrays in the header as JSON."""

import json
import os
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from cell_core.documents import check_format
from cell_core.errors import UserError
from cell_core.files import replacing
from cell_learn.experience import Arrays, State

FORMAT = 1
_ARRAY = "$array"


def save_checkpoint(path: Path, state: State) -> None:
    arrays: Arrays = {}

    def set_aside(array: Any) -> dict[str, str]:
        arrays[name := str(len(arrays))] = np.require(array, requirements="C")
        return {_ARRAY: name}

    text = json.dumps(state, default=set_aside)
    header = {"format": str(FORMAT), "state": text, "checksum": _checksum(text, arrays)}
    with replacing(path) as draft:
        try:
            save_file(arrays, draft, header)
        except SafetensorError as error:
            raise OSError(str(error)) from error
        with draft.open("rb") as file:
            os.fsync(file.fileno())


def load_checkpoint(path: Path) -> State:
    try:
        with safe_open(path, "numpy") as file:
            header = file.metadata()
            check_format(int(header["format"]), FORMAT, "checkpoint", path)
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if header["checksum"] != _checksum(header["state"], arrays):
            raise ValueError("the checksum differs")

        def fetch(values: dict[str, Any]) -> Any:
            return arrays[values[_ARRAY]] if _ARRAY in values else values

        state: State = json.loads(header["state"], object_hook=fetch)
        return state
    except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
        raise UserError(
            f"{path} is damaged. Restore it from a copy, or add --overwrite to start afresh."
        ) from error


def _checksum(text: str, arrays: Arrays) -> str:
    total = zlib.crc32(text.encode())
    for name in sorted(arrays):
        total = zlib.crc32(arrays[name].data, total)
    return f"{total:08x}"
