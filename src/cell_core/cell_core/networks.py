"""Running exported networks."""

import os
from pathlib import Path
from typing import Any

from cell_core.arrays import Floats, Image
from cell_core.errors import UserError

# ONNX Runtime reports usage to its maker unless this is set before it loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

# The networks are small: further threads cost more to wake than they save.
MAX_THREADS = 4


def open_session(path: Path, remedy: str, threads: int = MAX_THREADS) -> Any:
    """`remedy` tells the user what to do about a file that does not load."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = min(threads, len(os.sched_getaffinity(0)))
    # Threads left spinning after a run would take the core that the next stage needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    try:
        return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise UserError(f"Cannot load {path}. {remedy}") from error


class Network:
    """Takes RGB images of one size, stacked as (n, height, width, 3)."""

    def __init__(self, path: Path, threads: int = MAX_THREADS) -> None:
        remedy = "The bundle is damaged. Copy or teach it again."
        self._session = open_session(path, remedy, threads)
        self.height: int = self._session.get_inputs()[0].shape[1]
        self.width: int = self._session.get_inputs()[0].shape[2]

    def __call__(self, images: Image) -> Floats:
        output: Floats = self._session.run(None, {"images": images})[0]
        return output
