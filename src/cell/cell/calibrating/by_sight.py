"""The camera step: hand-eye and intrinsics, and the table where the board lay on it."""

from collections.abc import Sequence

import numpy as np

from cell.calibrating.findings import (
    Findings,
    check_error,
    compare_with_guess,
    left_out,
    level_table,
    middle_of_region,
    millimetres,
    provenance,
)
from cell.calibrating.recording import Recording
from cell_core.arrays import Floats
from cell_core.calibration import CameraMeasurement
from cell_core.camera import Intrinsics
from cell_core.config import CellConfig, Lens
from cell_core.errors import UserError
from cell_localization.calibration.accuracy import Belief, error_at_distance, error_at_table
from cell_localization.calibration.adjustment import Estimate
from cell_localization.calibration.board import Board, Corners
from cell_localization.calibration.hand_eye import HandEye, fit_hand_eye, rms_of
from cell_localization.calibration.picture import Bars, Overlay
from cell_localization.calibration.rigid import to_setting
from cell_localization.calibration.rough import Mount
from cell_localization.calibration.touches import Plane

MAX_RELATIVE_ERROR = 0.02
"""Of the board's distance, where no cell file sets a limit."""
MORE_VIEWS = "Add views that tilt the board further and bring it into the image's corners."


def measure_camera(recording: Recording, config: CellConfig | None, with_table: bool) -> Findings:
    """`with_table`: take the table's height from the board too, if that lay on it."""
    found, (height, width) = _find_boards(recording, Board(recording.board(config)))
    views, given = list(found.values()), recording.lens(width, height)
    guess = Intrinsics(width, height, width, width, (width - 1) / 2, (height - 1) / 2)
    flanges = recording.flanges(config)[list(found)]
    fit = fit_hand_eye(flanges, views, given or guess, _stated_mount(recording, config))
    best, samples = fit.estimate, fit.samples()

    names = [recording.names[number] for number in found]
    errors = np.array([rms_of(each) for each in fit.residuals])
    bars = Bars("Each view's error, px", names, errors, fit.used)
    lines = [*_describe(fit, len(recording.names), bool(given)), *left_out("view", bars)]
    table = None
    if config is None:
        distance = float(np.median([v.camera_from_board(best.lens)[2, 3] for v in views]))
        first, *others = (_belief(each, -distance) for each in (best, *samples))
        error = error_at_distance(first, others)
        check_error(error, MAX_RELATIVE_ERROR * distance, MORE_VIEWS)
        where = f"on a table that faces the camera {distance:.2f} m away (no cell file is given)"
    else:
        lines.append(compare_with_guess(config, best.mount_from_camera))
        heights = [config.table.height] * (1 + len(samples))
        if with_table and recording.board_on_table and best.mount == "wrist":
            planes = np.array([_plane_under(each, config) for each in (best, *samples)])
            plane = Plane(planes[0], np.cov(planes[1:].T))
            table, about_table = level_table(config, plane, "board", recording)
            heights = (planes @ np.append(1, middle_of_region(config))).tolist()
            lines += about_table
        first, *others = map(_belief, (best, *samples), heights)
        error, where = error_at_table(config, first, others), "at the table"
        check_error(error, config.calibration.max_error, MORE_VIEWS)
    lines.append(f"Expected error {where}: {millimetres(error)}.")

    camera = CameraMeasurement(
        method="hand-eye",
        mount=best.mount,
        pose=to_setting(best.mount_from_camera),
        lens=Lens(**vars(best.lens)),
        rms_px=round(fit.rms, 3),
        **provenance(recording, error),
    )
    return Findings(lines, bars, _overlay(recording, found, fit), camera, table)


def _find_boards(recording: Recording, board: Board) -> tuple[dict[int, Corners], Sequence[int]]:
    """By the number of the view; and the images' height and width."""
    if not recording.names:
        raise UserError(f"{recording.folder} lists no images under data.")
    found, shape = {}, recording.image(0).shape[:2]
    for number, name in enumerate(recording.names):
        image = recording.image(number)
        if image.shape[:2] != shape:
            raise UserError(
                f"Image {name} is {image.shape[1]} x {image.shape[0]}, and the first is "
                f"{shape[1]} x {shape[0]}. Take all views at one size."
            )
        if corners := board.find(image):
            found[number] = corners
    return found, shape


def _stated_mount(recording: Recording, config: CellConfig | None) -> Mount | None:
    if config:
        return config.camera.mount
    if recording.static_camera is None:
        return None
    return "fixed" if recording.static_camera else "wrist"


def _describe(fit: HandEye, images: int, lens_given: bool) -> list[str]:
    best, lens = fit.estimate, fit.estimate.lens
    x, y, z = best.mount_from_camera[:3, 3]
    origin = "base" if best.mount == "fixed" else "flange"
    verdict = "kept as given" if fit.lens_kept and lens_given else "measured"
    return [
        f"The {best.mount} camera is at ({x:.4f}, {y:.4f}, {z:.4f}) m in the {origin}'s frame.",
        f"{len(fit.used)} of {images} images show the board, at {best.scale.mean():.2%} of its "
        f"stated size; {fit.used.sum()} fit to {fit.rms:.2f} px RMS.",
        f"The lens is {verdict}: fx {lens.fx:.1f}, fy {lens.fy:.1f}, cx {lens.cx:.1f}, "
        f"cy {lens.cy:.1f}, k1 {lens.distortion[0]:.3f}.",
    ]


def _belief(estimate: Estimate, height: float) -> Belief:
    return Belief(estimate.mount_from_camera, estimate.lens, height)


def _plane_under(estimate: Estimate, config: CellConfig) -> Floats:
    """As `Plane.terms`."""
    _, _, down, middle = estimate.carrier_from_board[:3].T
    reach = down @ middle + config.calibration.board.thickness
    return np.asarray(np.append(reach, -down[:2]) / down[2])


def _overlay(recording: Recording, found: dict[int, Corners], fit: HandEye) -> Overlay:
    return Overlay(
        recording.image(next(iter(found))),
        np.vstack([view.pixels for view in found.values()]),
        np.vstack(fit.residuals),
        np.repeat(fit.used, [len(each) for each in fit.residuals]),
    )
