"""`cell status`: what the running cell is doing."""

import argparse
from dataclasses import asdict
from typing import Any

from cell.commands import Result, _operating
from cell_core.errors import Failure
from cell_ros.plain import to_plain
from cell_ros.roll_call import Condition

add_arguments = _operating.add_arguments


def run(arguments: argparse.Namespace) -> Result:
    with _operating.connect(arguments) as cell:
        try:
            state = cell.state()
        except Failure as failure:
            if not cell.picks():
                return _report([], {}, cell.health())
            message = "\n".join([failure.message, *_troubles(cell.health())])
            raise Failure(failure.code, message) from failure
        nodes = cell.health()
        state = cell.state()  # It may have changed while the nodes reported.
    lines = [
        f"Phase: {state.phase}" + (", once `cell step` is called" if state.waiting else ""),
        f"Fault: {state.fault or 'none'}",
        f"Holding: {state.holding or 'nothing'}",
        f"Last request: {state.message or 'none'}",
        f"Bundle: {state.bundle}",
        f"Parts: {', '.join(state.parts)}",
        f"Occupied targets: {', '.join(state.occupied_targets) or 'none'}",
    ]
    return _report(lines, to_plain(state), nodes)


def _report(lines: list[str], data: dict[str, Any], nodes: dict[str, Condition]) -> Result:
    text = "\n".join([*lines, *(_troubles(nodes) or [f"Nodes: all {len(nodes)} are well"])])
    return Result(text, data | {"nodes": {name: asdict(each) for name, each in nodes.items()}})


def _troubles(nodes: dict[str, Condition]) -> list[str]:
    return [
        f"Node {name} ({each.level}): {each.message}"
        for name, each in nodes.items()
        if each.level != "ok"
    ]
