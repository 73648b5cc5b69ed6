"""`cell grasp`: have the running cell pick and place one part."""

import argparse

from cell.commands import Result, _operating


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("part", nargs="?", default="", help="any part, if not given")
    parser.add_argument("--target", default="", help="the part's default, if not given")
    _operating.add_request_id(parser)
    _operating.add_arguments(parser)


def run(arguments: argparse.Namespace) -> Result:
    with _operating.connect(arguments) as cell:
        placed = cell.grasp(arguments.part, arguments.target, arguments.request_id)
    message = f"Placed '{placed.part}' on target '{placed.slot}' in {placed.seconds:.1f} s."
    details = {
        key: getattr(placed, key)
        for key in ("part", "target", "slot", "tries", "regrasps", "seconds")
    }
    return Result(message, {"success": True, "code": 0, "message": message, **details})
