"""The trained weights in a bundle, from which training goes on."""

from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError
from safetensors import SafetensorError
from safetensors.numpy import load_file

from cell_core.bundle import (
    DETECTOR_WEIGHTS,
    ORIENTATION,
    SECOND_OPINION_WEIGHTS,
    Bundle,
    damaged,
)
from cell_teach.course import NetworkName

SOURCES: dict[NetworkName, str] = {
    "detector": DETECTOR_WEIGHTS,
    "second_opinion": SECOND_OPINION_WEIGHTS,
    "orientation": ORIENTATION,
}
# What the exporter puts before the name of each weight that it leaves as it was.
PREFIX = "model.0."


def check_weights(bundle: Bundle) -> None:
    """So that a damaged file is found before any time has gone on pictures."""
    for network in SOURCES:
        if network != "second_opinion" or bundle.has_large_detector:
            stored_weights(bundle, network)


def stored_weights(bundle: Bundle, network: NetworkName) -> dict[str, Any]:
    """Arrays, under their names in PyTorch."""
    path = bundle.folder / SOURCES[network]
    try:
        return _exported_weights(path) if network == "orientation" else load_file(path)
    except (OSError, ValueError, TypeError, IndexError, SafetensorError, DecodeError) as error:
        raise damaged(bundle.folder, f"{path.name}: {error}") from error


def _exported_weights(path: Path) -> dict[str, Any]:
    graph = onnx.load_model_from_string(path.read_bytes()).graph
    tensors = {each.name: each for each in graph.initializer}
    # A tensor may name another file as its source, and no such file is to be read.
    if not tensors or any(
        t.external_data or not t.name.startswith(PREFIX) for t in tensors.values()
    ):
        raise ValueError("it does not hold its weights as they were trained")
    # Of equal tensors the exporter stores one, and makes the others from it.
    for node in graph.node:
        if node.op_type == "Identity" and node.input[0] in tensors:
            tensors[node.output[0]] = tensors[node.input[0]]
    return {
        name.removeprefix(PREFIX): onnx.numpy_helper.to_array(each).copy()
        for name, each in tensors.items()
    }
