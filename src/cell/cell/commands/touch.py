"""`cell touch`: measure where a tray is, by touching its three marks with the tool."""

import argparse
import math

from cell.arguments import read_namespace
from cell.calibrating.by_touch import tips
from cell.calibrating.live import Toucher
from cell.commands import Result, _operating
from cell.running import running_setup
from cell_core.calibration import load_calibrated
from cell_core.config import Tray
from cell_core.documents import validate
from cell_core.errors import UserError
from cell_ros.client import client_node


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tray", help="a target of the cell file that has marks")
    _operating.add_arguments(parser)


def run(arguments: argparse.Namespace) -> Result:
    name = arguments.tray
    with client_node(read_namespace(arguments.namespace)) as node:
        setup = running_setup(node)
        config = load_calibrated(setup.config, setup.calibration)
        tray = config.targets.get(name)
        if not (isinstance(tray, Tray) and tray.marks):
            raise UserError(f"{setup.config} has no tray '{name}' with marks. Give it three.")
        toucher = Toucher(node, setup, config)
        toucher.prepare()
        places = [f"the mark at {list(mark)} m in the tray's mesh" for mark in tray.marks]
        touched = tips(toucher.touch(places), config).round(5).tolist()
    found = validate({**tray.model_dump(), "touched": touched}, Tray, f"Touched {touched}")
    shift = max(map(math.dist, found.places, tray.places))
    text = (
        f"Its slots are up to {shift * 1000:.1f} mm from where the cell has them. Put this under "
        f"targets.{name} in {setup.config}, and start the cell again:\n    touched: {touched}"
    )
    return Result(text, {"touched": touched, "shift_mm": round(shift * 1000, 2)})
