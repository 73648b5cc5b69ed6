"""`cell status`: what the running cell is doing."""

import argparse

from cell.commands import Result, _operating

add_arguments = _operating.add_arguments


def run(arguments: argparse.Namespace) -> Result:
    with _operating.connect(arguments) as cell:
        state = cell.state()
    lines = [
        f"Phase: {state.phase}" + (", once `cell step` is called" if state.waiting else ""),
        f"Fault: {state.fault or 'none'}",
        f"Last request: {state.message or 'none'}",
        f"Parts: {', '.join(state.parts)}",
        f"Occupied targets: {', '.join(state.occupied_targets) or 'none'}",
    ]
    fields = state.get_fields_and_field_types()
    return Result("\n".join(lines), {name: getattr(state, name) for name in fields})
