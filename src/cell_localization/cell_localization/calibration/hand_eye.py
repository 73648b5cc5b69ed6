"""Hand-eye calibration from views of the board, with every check on them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.stats import chi2

from cell_core.arrays import Floats, Mask
from cell_core.camera import Intrinsics
from cell_core.errors import UserError
from cell_core.poses import transform
from cell_localization.calibration.adjustment import LENS, UNKNOWNS, Adjusted, Estimate, adjust
from cell_localization.calibration.board import Corners, camera_matrix
from cell_localization.calibration.rough import Mount, Rough, solve_roughly
from cell_localization.calibration.variety import check_turns

MIN_VIEWS = 5
MIN_SHARE = 0.6
"""Of the views with a board, that must agree."""
MAX_MISFIT = 0.03
MAX_RMS = 0.01
"""In focal lengths."""
ROUGH_SCALE, MAX_SCALE = 0.15, 0.02
"""How far the board's measured size may be from the stated one, at first and in the end."""
MAX_ON_FLANGE, MIN_FROM_BASE = 0.8, 0.15
"""Plausible distances of what the flange carries, and of a fixed camera, m."""
STRAY_VIEW, STRAY_CORNER = 3.5, 5.0
"""Times the median error."""
CLOSE = 0.5
"""Pixels. Nothing that fits this well is an outlier."""
SAME_LENS = chi2.ppf(0.999, LENS.stop - LENS.start)
NO_DIFFERENCE = 0.05
"""Pixels. Very clean data can prove a difference between two lenses that changes nothing."""
SAMPLES = 400


@dataclass(frozen=True, eq=False)
class HandEye:
    estimate: Estimate
    covariance: Floats
    lens_kept: bool
    """Whether the given lens fits as well as any."""
    used: Mask
    """Of the views."""
    residuals: list[Floats]
    """Of every view, through the poses as the arm reported them."""

    @property
    def rms(self) -> float:
        """Over all corners of the used views, px."""
        return rms_of(np.vstack([r for r, u in zip(self.residuals, self.used, strict=True) if u]))

    def samples(self) -> list[Estimate]:
        """Estimates that the data would allow as well."""
        draws = np.random.default_rng(0).standard_normal((SAMPLES, UNKNOWNS))
        return [self.estimate.moved(d) for d in draws @ np.linalg.cholesky(self.covariance).T]


def rms_of(vectors: Floats) -> float:
    return float(np.sqrt(np.square(vectors).sum(-1).mean()))


def fit_hand_eye(
    flanges: Floats, views: Sequence[Corners], lens: Intrinsics, mount: Mount | None = None
) -> HandEye:
    """`lens` is the driver's, or a guess. The data must agree with `mount`, if that is given."""
    if len(views) < MIN_VIEWS:
        raise UserError(
            f"The board was found in {len(views)} views, and at least {MIN_VIEWS} are needed. "
            "Check its rows, columns and dictionary, the focus and the light, or add views."
        )
    check_turns(flanges)
    first_lens = _first_lens(views, lens)
    boards = np.array([view.camera_from_board(first_lens) for view in views])
    rough = _choose_mount(flanges, boards, mount)
    start = Estimate(
        rough.mount, rough.mount_from_camera, rough.carrier_from_board, np.ones(2), first_lens
    )

    kept = {n: views[n] for n in np.flatnonzero(rough.agreeing).tolist()}
    while True:
        if len(kept) < max(MIN_VIEWS, MIN_SHARE * len(views)):
            raise _disagreement(f"only {len(kept)} of {len(views)} views agree")
        data = flanges[list(kept)], list(kept.values())
        check_turns(data[0])
        free = adjust(start, *data, free_lens=True)
        if not _drop_outliers(kept, free, free.estimate.residuals(*data)):
            break
    check_scale(float(free.estimate.scale.mean()), MAX_SCALE)

    with_given = _with_lens(lens, start, free, *data) if first_lens is lens else None
    estimate, keep = with_given or free.estimate, with_given is not None
    used = np.isin(np.arange(len(views)), list(kept))
    # A lens that fits is not thereby exact, so the uncertainty is always that of a free one.
    fit = HandEye(estimate, free.covariance, keep, used, estimate.residuals(flanges, views))
    if not fit.rms < MAX_RMS * estimate.lens.fx:
        raise _disagreement(f"the best fit leaves {fit.rms:.1f} px")
    return fit


def _first_lens(views: Sequence[Corners], given: Intrinsics) -> Intrinsics:
    """The given lens, unless the images alone show that it is far off."""
    flags = cv2.CALIB_FIX_ASPECT_RATIO | cv2.CALIB_FIX_PRINCIPAL_POINT
    flags |= cv2.CALIB_ZERO_TANGENT_DIST | cv2.CALIB_FIX_K2 | cv2.CALIB_FIX_K3
    error, matrix, distortion, _, _ = cv2.calibrateCamera(
        [view.points.astype(np.float32) for view in views],
        [view.pixels.astype(np.float32) for view in views],
        (given.width, given.height),
        camera_matrix(given),
        np.zeros(5),
        flags=flags | cv2.CALIB_USE_INTRINSIC_GUESS,
    )
    misses = [
        given.project(transform(view.camera_from_board(given), view.points)) - view.pixels
        for view in views
    ]
    fx, fy = float(matrix[0, 0]), float(matrix[1, 1])
    if error < rms_of(np.vstack(misses)) and abs(fx / given.fx - 1) > 0.05:
        return replace(given, fx=fx, fy=fy, distortion=tuple(np.ravel(distortion)[:5].tolist()))
    return given


def _with_lens(
    lens: Intrinsics, start: Estimate, free: Adjusted, flanges: Floats, views: Sequence[Corners]
) -> Estimate | None:
    """The fit that keeps the start's lens, if it is as good as the free one."""
    kept = replace(adjust(start, flanges, views, free_lens=False).estimate, lens=lens)
    one, other = (np.vstack(each.residuals(flanges, views)) for each in (kept, free.estimate))
    gap = free.change[LENS]
    plausible = gap @ np.linalg.solve(free.covariance[LENS, LENS], gap) < SAME_LENS
    return kept if plausible or rms_of(one - other) < NO_DIFFERENCE else None


def _choose_mount(flanges: Floats, boards: Floats, stated: Mount | None) -> Rough:
    found = [solve_roughly(mount, flanges, boards) for mount in ("fixed", "wrist")]
    rough = min(filter(None, found), key=lambda each: each.misfit, default=None)
    if rough is None or rough.misfit > MAX_MISFIT:
        raise _disagreement("neither a fixed nor a wrist camera explains them")
    check_scale(rough.scale, ROUGH_SCALE)

    # With inverted poses, the views of each mount are exactly those of the other.
    inverted = "the poses are inverted: each must be the flange's pose in the base's frame"
    camera, board = (
        float(np.linalg.norm(pose[:3, 3]))
        for pose in (rough.mount_from_camera, rough.carrier_from_board)
    )
    carried = camera if rough.mount == "wrist" else board
    if carried > MAX_ON_FLANGE or (rough.mount == "fixed" and camera < MIN_FROM_BASE):
        origin = "flange" if rough.mount == "wrist" else "base"
        raise UserError(
            f"The views fit only a {rough.mount} camera {camera:.2f} m from the {origin}, with "
            f"the board {board:.2f} m from the {'base' if origin == 'flange' else 'flange'}. "
            f"That is no real cell, so {inverted}."
        )
    if stated not in (None, rough.mount):
        raise UserError(
            f"The views are those of a {rough.mount} camera, but the mount is given as {stated}. "
            f"Correct camera.mount or static_camera; or else {inverted}."
        )
    return rough


def check_scale(scale: float, tolerance: float) -> None:
    if abs(scale - 1) > tolerance:
        raise UserError(
            f"By the arm's travel, the board's squares are {scale:.3g} times their stated size. "
            "Measure the print and correct the size of its squares and markers, and check that "
            "the poses' units are metres."
        )


def _drop_outliers(kept: dict[int, Corners], fit: Adjusted, residuals: list[Floats]) -> bool:
    """Take out stray corners, or else the worst view. Returns whether there were any."""
    errors = np.concatenate(fit.corner_errors)
    # A gross error raises its neighbours' too, so it goes first.
    limit = max(STRAY_CORNER * float(np.median(errors)), CLOSE, errors.max() / 3)
    if errors.max() > limit:
        for (number, view), error in zip(list(kept.items()), fit.corner_errors, strict=True):
            kept[number] = Corners(view.points[error <= limit], view.pixels[error <= limit])
            if not kept[number].fix_a_pose:
                del kept[number]
        return True
    worst = int(fit.pose_errors.argmax())
    stray = fit.pose_errors[worst] > STRAY_VIEW * np.median(fit.pose_errors)
    if stray and rms_of(residuals[worst]) > CLOSE:
        del kept[list(kept)[worst]]
        return True
    return False


def _disagreement(detail: str) -> UserError:
    return UserError(
        f"The poses do not match the images: {detail}. Check that each pose belongs to its image, "
        "that the quaternions' parts are in order, that the arm stood still, and that neither "
        "the board nor the camera slipped."
    )
