"""`cell clear`: have the running cell clear its table."""

import argparse

from cell.commands import Result, _operating, progress
from cell.commands._options import between
from cell_core.errors import Code


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--job",
        type=between(int, 0, 2**16 - 1),
        default=0,
        help="of the cell file; by default each part goes to its own target",
    )
    _operating.add_request_id(parser)
    _operating.add_arguments(parser)


def run(arguments: argparse.Namespace) -> Result:
    with _operating.connect(arguments) as cell:
        result = cell.clear_table(
            lambda phase: progress(f"  {phase}"), arguments.job, arguments.request_id
        )
    lines, remaining = [f"Placed '{each.part}' on '{each.slot}'." for each in result.placed], []
    for each in result.remaining:
        x, y = each.position.x, each.position.y
        lines.append(f"Left at x {x:.3f}, y {y:.3f}: {Code(each.code).name}. {each.message}")
        remaining.append(
            {"part": each.part, "x": x, "y": y, "code": each.code, "message": each.message}
        )
    data = {
        **{key: getattr(result, key) for key in ("success", "code", "message")},
        "placed": [{"part": each.part, "slot": each.slot} for each in result.placed],
        "remaining": remaining,
    }
    return Result("\n".join([*lines, result.message]), data, status=int(not result.success))
