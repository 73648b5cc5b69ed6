"""`cell retarget`: convert a recorded joint trajectory. docs/retargeting.md is the guide."""

import argparse
import math
from pathlib import Path

from cell.commands import Result, progress
from cell.commands._options import add_arms, add_table_units, between
from cell.resources import cell_or_model
from cell.retargeting.mapper import Mapper
from cell.retargeting.recording import Recording
from cell.retargeting.table import read_table, write_table
from cell.retargeting.task import LIBERTIES, Reason, Task, Unmappable, misses
from cell_core.config import ArmConfig, CellConfig
from cell_core.errors import UserError
from cell_core.files import destination, expanded
from cell_core.photos import list_files
from cell_core.poses import planar
from cell_geometry.kinematics import Kinematics
from cell_motion.scene import Layout

BAGS = (".mcap", ".db3", ".bag", ".zstd")
SLOW = 1.5
"""A result that takes this many times as long as its recording earns a hint."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", type=Path, help="a CSV file, an MCAP file or a bag's folder")
    add_arms(parser, "and tool that were recorded", "to convert it for")
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: retargeted.csv")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing file")
    parser.add_argument(
        "--keep",
        choices=tuple(LIBERTIES),
        default="pose",
        help="what the task needs of the tool: its pose (the default); its position and axis, so "
        "that it may turn about that; or its position alone",
    )
    parser.add_argument(
        "--shift",
        nargs=3,
        type=between(float, -10, 10),
        default=(0.0, 0.0, 0.0),
        metavar=("X", "Y", "Z"),
        help="move the whole path, in metres",
    )
    reading = parser.add_argument_group("reading")
    add_table_units(reading)
    reading.add_argument(
        "--smooth",
        type=between(float, 0.001, 10),
        metavar="SECONDS",
        help="filter out a sensor's noise over this long, such as 0.2",
    )
    reading.add_argument("--topic", help="of a bag that has the arm on several")


def run(arguments: argparse.Namespace) -> Result:
    path = expanded(arguments.recording)
    given = arguments.out and expanded(arguments.out)
    if given and given.suffix.lower() != ".csv":
        raise UserError("The result is a CSV file, so give --out a name that ends in .csv.")
    out = destination(given, "retargeted.csv", overwrite=arguments.overwrite)
    if out == path.resolve():
        raise UserError(f"{out} is the recording itself. Choose another --out.")
    source = cell_or_model(arguments.source)
    recording = _read(path, source.arm, arguments)
    arm = Kinematics(source)
    if arguments.smooth:
        raw, recording = recording, recording.smoothed(arguments.smooth)
        shifts, _ = misses(arm.tool_pose(recording.joints), arm.tool_pose(raw.joints), "position")
        progress(f"Smoothing has moved the tool by up to {shifts.max() * 1000:.3f} mm.")
    x, y, z = arguments.shift
    task = Task(arm, recording.times, recording.joints, planar(x, y, z, 0))
    try:
        return _convert(task, cell_or_model(arguments.to), out, arguments)
    except Unmappable as failure:
        freer = failure.reason is not Reason.WORKSPACE and arguments.keep != "position"
        advice = "Try --shift" + (", or a freer --keep if the task allows it." if freer else ".")
        data = {"success": False, "code": failure.code, "message": failure.message}
        data |= {"reason": failure.reason.value, "source_time": float(failure.time)}
        return Result(f"{failure.message} {advice}", data, status=1)


def _read(path: Path, arm: ArmConfig, arguments: argparse.Namespace) -> Recording:
    if not path.exists():
        raise UserError(f"There is no recording {path}. Give a CSV file or an MCAP bag.")
    if not (path.is_dir() or path.suffix.lower() in BAGS):
        return read_table(path, arm, degrees=arguments.degrees, rate=arguments.rate)
    from cell.retargeting.bags import read_bag

    files = list_files(path, (".mcap",)) if path.is_dir() else [path]
    if not files or files[0].suffix.lower() != ".mcap":
        raise UserError(f"{path} is no MCAP bag. Make it one with `ros2 bag convert`.")
    if arguments.degrees or arguments.rate:
        raise UserError("A bag has its own times, and radians. Leave --degrees and --rate out.")
    return read_bag(path, files, arm, arguments.topic)


def _convert(task: Task, target: CellConfig, out: Path, arguments: argparse.Namespace) -> Result:
    layout = Layout(target)
    mapped = Mapper(task.arm, layout).map(task, arguments.keep).filled(layout.kinematics.limits)
    write_table(out, target.arm, mapped)

    tools = layout.kinematics.tool_pose(mapped.postures)
    shifts, turns = misses(tools, task.poses(mapped.moments), "pose")
    data = {
        "success": True,
        "file": str(out),
        "samples": len(mapped.times),
        "kept": mapped.kept,
        "error_mm": round(float(shifts.max()) * 1000, 4),
        "turn_deg": round(math.degrees(turns.max()), 3),
        "source_duration_s": round(float(task.times[-1]), 3),
        "duration_s": round(float(mapped.times[-1]), 3),
    }
    lines = [
        f"Wrote {data['samples']} samples for a {target.arm.model} to {out}",
        f"The tool stays within {data['error_mm']:.3f} mm and {data['turn_deg']:.2f} degrees.",
        f"It takes {mapped.times[-1]:.2f} s; the recording took {task.times[-1]:.2f} s.",
    ]
    if mapped.times[-1] > SLOW * task.times[-1] and not arguments.smooth:
        lines.append("If the recording is noisy, --smooth 0.2 will make the result quicker.")
    return Result("\n".join(lines), data)
