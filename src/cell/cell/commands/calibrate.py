"""`cell calibrate`: measure the camera, the table or the tool. docs/calibration.md is the guide."""

import argparse
from pathlib import Path

from cell.arguments import read_namespace
from cell.calibrating.recording import CELL_FILE, STEPS, Recording, Step
from cell.calibrating.session import Outcome, Session
from cell.commands import Result, progress
from cell.commands._options import add_graph_options
from cell.resources import config_path
from cell_core.config import load_config
from cell_core.config.calibration import BoardConfig
from cell_core.errors import UserError
from cell_core.files import check_place, expanded, write_atomically
from cell_core.poses import quaternion_of
from cell_localization.calibration.board import Board
from cell_localization.calibration.sheet import draw_sheet


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "step",
        nargs="?",
        choices=(*STEPS, "board"),
        help="camera (the default): its pose and lens, from views that the arm collects; "
        "touch: its pose, from points that you touch; table; tool: its centre point; "
        "board: a PDF to print",
    )
    parser.add_argument(
        "--out", required=True, type=Path, metavar="FILE", help="earlier steps' results stay in it"
    )
    parser.add_argument(
        "--from", dest="folder", type=Path, metavar="DIR", help="recorded data; no cell need run"
    )
    parser.add_argument("--config", help="the cell file, for --from and board")
    parser.add_argument("--overwrite", action="store_true", help="replace this step's old result")
    parser.add_argument("--yes", action="store_true", help="move a real arm without asking")
    add_graph_options(parser, "namespace")


def run(arguments: argparse.Namespace) -> Result:
    out: Path = expanded(arguments.out).resolve()
    if arguments.step == "board":
        return _board(arguments, out)
    outcome = _recorded(arguments, out) if arguments.folder else _live(arguments, out)
    calibration = outcome.calibration
    camera = calibration.camera
    data = {
        "translation_m": camera and camera.pose.xyz,
        "quaternion_xyzw": camera and quaternion_of(camera.pose.matrix).tolist(),
        "rms_px": camera and camera.rms_px,
        "expected_error_mm": camera and round(camera.expected_error * 1000, 3),
        "picture": str(outcome.picture),
        "calibration": calibration.model_dump(mode="json", exclude_none=True),
    }
    then = (
        f"Start the cell with calibration:={out}" if camera else "The camera is still to measure."
    )
    return Result("\n".join([*outcome.lines, f"Picture: {outcome.picture}", then]), data)


def _recorded(arguments: argparse.Namespace, out: Path) -> Outcome:
    recording = Recording(expanded(arguments.folder).resolve())
    if arguments.step and recording.step not in (None, arguments.step):
        raise UserError(f"{recording.folder} holds data for the {recording.step} step. Name that.")
    own = recording.folder / CELL_FILE
    given = arguments.config or (own if own.is_file() else None)
    config = load_config(config_path(given)) if given else None
    step = arguments.step or recording.step or "camera"
    return Session(step, out, config, arguments.overwrite).finish(recording)


def _live(arguments: argparse.Namespace, out: Path) -> Outcome:
    from cell.calibrating.live import Live
    from cell.running import running_setup
    from cell_ros.client import client_node

    if arguments.config:
        raise UserError("A running cell has its own cell file. Leave --config out, or add --from.")
    step: Step = arguments.step or "camera"
    with client_node(read_namespace(arguments.namespace)) as node:
        setup = running_setup(node)
        config = load_config(setup.config)
        session = Session(step, out, config, arguments.overwrite, setup.calibration)
        recording = Live(node, setup, session, arguments.yes).record(step)
    progress(f"The data are kept. To fit them again, give --from {recording.folder}")
    return session.finish(recording)


def _board(arguments: argparse.Namespace, out: Path) -> Result:
    check_place(out)
    if out.suffix.lower() != ".pdf":
        raise UserError(f"The board is a PDF file, so give --out a name like {out.stem}.pdf.")
    if out.exists() and not arguments.overwrite:
        raise UserError(f"{out} exists. Choose another --out, or replace it with --overwrite.")
    given = arguments.config
    board = load_config(config_path(given)).calibration.board if given else BoardConfig()
    write_atomically(out, draw_sheet(Board(board)))
    width = board.columns * board.square * 1000
    text = f"Print {out} at 100%. The pattern must be {width:g} mm wide."
    return Result(text, {"file": str(out), "width_mm": width})
