"""The steps for which a person jogs the tool: its tip, the table, and the camera."""

import numpy as np

from cell.calibrating.findings import (
    Findings,
    check_error,
    compare_with_guess,
    left_out,
    level_table,
    millimetres,
    provenance,
)
from cell.calibrating.recording import INDEX, Recording
from cell_core.arrays import Floats
from cell_core.calibration import CameraMeasurement, ToolMeasurement
from cell_core.camera import View
from cell_core.config import CellConfig, Lens, Pose
from cell_core.errors import UserError
from cell_core.poses import invert, transform
from cell_geometry.kinematics import Kinematics
from cell_localization.calibration.accuracy import Belief, error_at_table
from cell_localization.calibration.board import Board
from cell_localization.calibration.hand_eye import rms_of
from cell_localization.calibration.picture import Bars, Overlay
from cell_localization.calibration.rigid import DIGITS, to_setting
from cell_localization.calibration.touches import Agreement, fit_plane, fit_tip, fit_touched_camera

MAX_CORRECTION = 0.02
"""A tip further than this from its place means that the cell file describes another tool."""


def measure_tool(recording: Recording, nominal: CellConfig) -> Findings:
    tip = fit_tip(np.array([touch.flange for touch in recording.touches(nominal)]))
    shift = tip.position - _tip_in_flange(nominal)
    found = "The tip is ({:.2f}, {:.2f}, {:.2f}) mm from its nominal place.".format(*shift * 1000)
    if np.linalg.norm(shift) > MAX_CORRECTION:
        raise UserError(f"{found} Check tool.mount, body and finger, and calibration.pointer.")
    check_error(tip.error, nominal.calibration.max_error, "Tilt the tool further between touches.")
    before = nominal.tool.mount
    mount = Pose(xyz=tuple((before.xyz + shift).round(DIGITS)), rpy=before.rpy)
    bars = _bars(tip.agreement)
    lines = [found, *left_out("touch", bars), f"Expected error: {millimetres(tip.error)}."]
    tool = ToolMeasurement(mount=mount, nominal=before, **provenance(recording, tip.error))
    return Findings(lines, bars, tool=tool)


def measure_table(recording: Recording, config: CellConfig) -> Findings:
    plane, agreement = fit_plane(
        tips([touch.flange for touch in recording.touches(config)], config)
    )
    table, lines = level_table(config, plane, "touch", recording)
    bars = _bars(agreement)
    lines += [*left_out("touch", bars), f"Expected error: {millimetres(table.expected_error)}."]
    return Findings(lines, bars, table=table)


def measure_camera_by_touch(recording: Recording, config: CellConfig, with_table: bool) -> Findings:
    board, touches = Board(recording.board(config)), recording.touches(config)
    points = [touch.point - 1 for touch in touches if touch.point]
    if len(recording.names) != 1 or len(points) != len(touches):
        raise UserError(
            f"For this step, {recording.folder / INDEX} needs one image under data, "
            "and for each touch the number of its point."
        )
    image = recording.image(0)
    corners, lens = board.find(image), recording.lens(image.shape[1], image.shape[0])
    if corners is None:
        raise UserError("The image does not show the board. Take it with the arm out of the way.")
    if lens is None:
        raise UserError("One image cannot measure the lens. Use `cell calibrate camera`.")
    marks, found = board.marks[points], tips([touch.flange for touch in touches], config)
    fit = fit_touched_camera(corners, lens, marks, found)
    on_wrist, used = config.camera.mount == "wrist", fit.agreement.used
    mount_from_world = invert(recording.flanges(config)[0]) if on_wrist else np.eye(4)
    pose = mount_from_world @ fit.world_from_camera

    bars = _bars(fit.agreement)
    lines = [compare_with_guess(config, pose), *left_out("touch", bars)]
    table, height = None, config.table.height
    if with_table and recording.board_on_table:
        plane, _ = fit_plane(found[used] - (0, 0, config.calibration.board.thickness))
        table, about_table = level_table(config, plane, "board", recording)
        lines, height = lines + about_table, table.height
    others = [Belief(mount_from_world @ each, lens, height) for each in fit.samples]
    error = error_at_table(config, Belief(pose, lens, height), others)
    check_error(error, config.calibration.max_error, "Touch more exactly, or use a larger board.")

    pixels = lens.project(transform(corners.camera_from_board(lens), marks))
    misses = pixels - View(lens, fit.world_from_camera).project(found)
    camera = CameraMeasurement(
        method="touch",
        mount=config.camera.mount,
        pose=to_setting(pose),
        lens=Lens(**vars(lens)),
        rms_px=round(rms_of(misses[used]), 3),
        **provenance(recording, error),
    )
    lines += [
        f"{used.sum()} touches fit the image to {camera.rms_px:.2f} px RMS.",
        f"Expected error at the table, if the tool and the lens are right: {millimetres(error)}.",
    ]
    return Findings(lines, bars, Overlay(image, pixels, misses, used), camera, table)


def _tip_in_flange(config: CellConfig) -> Floats:
    arm, joints = Kinematics(config), np.array(config.arm.home)
    flange_from_tool = invert(arm.flange_pose(joints)) @ arm.tool_pose(joints)
    return transform(flange_from_tool, np.array([0, 0, config.calibration.pointer]))


def tips(flanges: list[Floats], config: CellConfig) -> Floats:
    """The points touched from these poses of the flange."""
    tip = _tip_in_flange(config)
    return np.array([transform(flange, tip) for flange in flanges])


def _bars(agreement: Agreement) -> Bars:
    names = [str(number + 1) for number in range(len(agreement.used))]
    return Bars("Each touch's miss, mm", names, agreement.misses * 1000, agreement.used)
