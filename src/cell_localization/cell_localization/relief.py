"""How high things stand above the table, from one depth image.

A stereo camera's bias and warp are as large as a small part. So heights are taken from the table
as the same image shows it, and judged by the noise that the image shows there.
"""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from cell_core.arrays import Floats
from cell_core.camera import Intrinsics, View
from cell_core.config import Area, CellConfig
from cell_core.errors import Code, Failure

Mask = NDArray[np.bool_]

SPACING = 0.005
"""Between the readings that are used, as an angle: about two pixels of a stereo pair."""
NOISE_REACH = 5
"""Readings this many steps apart have independent errors."""
SURROUND = 0.04
"""Metres around the pick region, into which parts and fingers reach."""
MIN_READINGS = 100
FITTED_READINGS = 2000
MIN_VALID_SHARE = 0.2
TABLE_SLACK = 0.002
"""Metres, on top of `camera.depth_tolerance`."""
# The fit starts low, since things lie on the table and not under it.
START_QUANTILE = 0.2
TERMS = (1, 3, 3, 3, 3, 6, 6)
"""Fitted in each round: a level, then planes, then bowls."""
BAND = 2.5
"""Readings within this many standard deviations of the fit are the table's."""
MIN_NOISE = 0.0005
KEPT_SHARE, KEPT_MEAN = 0.8, 0.5586
"""The smallest four fifths of a standard normal variable's absolute values have this mean."""


@dataclass(frozen=True, eq=False)
class Relief:
    """A grid over the image. Metres."""

    view: View
    step: int
    """Pixels between its cells."""
    points: Floats
    """What each cell sees, in the world, (3, rows, columns)."""
    readings: Floats
    """Heights above the table; NaN where there is none, or away from the pick region."""
    heights: Floats
    """The same without stray readings, and with 0 for NaN."""
    noise: float
    """The standard deviation of a reading."""
    spacing: float
    """Between cells, on the table."""

    def readings_at(self, points: Floats) -> Floats:
        """The readings in the directions of these world points."""
        column, row = np.rint(self.view.project(points) / self.step).astype(int).T
        rows, columns = self.readings.shape
        seen = (row >= 0) & (row < rows) & (column >= 0) & (column < columns)
        return np.asarray(np.where(seen, self.readings[row * seen, column * seen], np.nan))


def measure_relief(config: CellConfig, view: View, depth: Floats, near: float) -> Relief | None:
    """None if the pick region is out of view. Fails if the table is not where the cell believes.

    Depths up to `near` are no readings of the table or of what lies on it.
    """
    step, rays = _grid(view.intrinsics)
    # Single precision, with the coordinate as the first axis, takes a third of the time.
    pose = view.world_from_camera[:3].astype(np.float32)
    directions, origin = np.tensordot(pose[:, :3], rays, 1), pose[:, 3, None, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        expected = (config.table.height - origin[2]) / directions[2]
        spots = origin[:2] + directions[:2] * expected
    on_table = _within(config.table, spots, 0) & (expected > 0)
    region = on_table & _within(config.pick_region, spots, 0)
    if not region.any():
        return None
    distance = float(np.median(expected[region]))

    sampled = depth[::step, ::step]
    valid = np.isfinite(sampled) & (sampled > near)
    usable = valid & on_table & _within(config.pick_region, spots, SURROUND)
    if usable.sum() < MIN_READINGS or valid[region].mean() < MIN_VALID_SHARE:
        raise Failure(
            Code.NO_DEPTH,
            f"There is too little depth to find the table: {valid[region].mean():.0%} of the pick "
            f"region in view has any, at {distance:.2f} m. Move the camera into its range, cover "
            "a shiny table, or set camera.use_depth to false.",
        )
    points = origin + directions * np.where(valid, sampled, np.nan)
    rise = np.where(usable, points[2] - config.table.height, np.nan)
    noise = _noise(rise)

    x, y = (axis[usable] - axis[region].mean() for axis in spots)
    terms = np.stack([np.ones_like(x), x, y, x * x, x * y, y * y])
    start = float(np.quantile(rise[usable & region], START_QUANTILE, method="lower"))
    some = np.s_[:: max(1, len(x) // FITTED_READINGS)]
    plane, bowl = _fit(terms[:, some].T.astype(float), rise[usable][some], start, noise)
    _check_table(config, (plane @ terms[:3])[region[usable]], distance)
    rise[usable] -= bowl @ terms
    heights = cv2.medianBlur(np.nan_to_num(rise).astype(np.float32), 3)
    spacing = distance * step / view.intrinsics.fx
    return Relief(view, step, points, rise, np.where(usable, heights, 0), noise, spacing)


@lru_cache(maxsize=2)
def _grid(intrinsics: Intrinsics) -> tuple[int, Floats]:
    step = max(1, round(SPACING * intrinsics.fx))
    pixels = np.mgrid[: intrinsics.width : step, : intrinsics.height : step].T
    return step, np.ascontiguousarray(
        intrinsics.rays(pixels.astype(float)).transpose(2, 0, 1), np.float32
    )


def _within(area: Area, spots: Floats, margin: float) -> Mask:
    x, y = spots
    along = (x >= area.x[0] - margin) & (x <= area.x[1] + margin)
    return np.asarray(along & (y >= area.y[0] - margin) & (y <= area.y[1] + margin))


def _noise(rise: Floats) -> float:
    """From differences between cells, which neither a slope nor a few steps can spoil."""
    differences = np.abs(rise[NOISE_REACH:] - rise[:-NOISE_REACH])
    differences = differences[np.isfinite(differences)]
    # A median would jump between whole millimetres.
    smallest = np.sort(differences)[: int(KEPT_SHARE * len(differences))]
    typical = float(smallest.mean()) if smallest.size else 0.0
    return max(MIN_NOISE, typical / KEPT_MEAN / 2**0.5)


def _fit(terms: Floats, rise: Floats, start: float, noise: float) -> tuple[Floats, Floats]:
    """The coefficients of the plane and of the bowl that the table's readings follow."""
    surface = np.full_like(rise, start)
    fits = {}
    for count in TERMS:
        on_table = np.abs(rise - surface) < BAND * noise
        chosen = terms[on_table, :count]
        fits[count] = np.linalg.lstsq(chosen.T @ chosen, chosen.T @ rise[on_table], rcond=None)[0]
        surface = terms[:, :count] @ fits[count]
    return fits[3], fits[6]


def _check_table(config: CellConfig, rise: Floats, distance: float) -> None:
    allowed = TABLE_SLACK + config.camera.depth_tolerance * distance
    if np.abs(rise).max() > allowed:
        table = config.table.height
        low, middle, high = table + rise.min(), table + rise.mean(), table + rise.max()
        slope = f", sloping from {low:.3f} to {high:.3f} m" if high - low > allowed else ""
        raise Failure(
            Code.NOT_CALIBRATED,
            f"Depth shows the table at z = {middle:.3f} m{slope}, but the cell takes it to be at "
            f"{table:.3f} m, give or take {allowed * 1000:.0f} mm. Remove whatever covers it. If "
            "the table or the camera has moved, run `cell calibrate` again. If the depth itself is "
            "out, raise camera.depth_tolerance.",
        )
