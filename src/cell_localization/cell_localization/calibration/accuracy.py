"""What a calibration's uncertainty means where it matters: on the table."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from cell_core.arrays import Floats
from cell_core.camera import Intrinsics, View
from cell_core.config import CellConfig
from cell_core.errors import UserError
from cell_core.poses import invert
from cell_geometry.kinematics import Kinematics

STATIONS = np.linspace(0, 1, 7)
_GRID = np.stack(np.meshgrid(STATIONS, STATIONS), -1).reshape(-1, 2)
_LOOKING_DOWN = np.diag([1.0, -1.0, -1.0, 1.0])


@dataclass(frozen=True, eq=False)
class Belief:
    """All that turns a pixel into a point on the table."""

    mount_from_camera: Floats
    lens: Intrinsics
    height: float

    def view(self, world_from_mount: Floats) -> View:
        return View(self.lens, world_from_mount @ self.mount_from_camera)


def viewing_mount(config: CellConfig) -> Floats:
    """world_from_mount while the cell looks for parts."""
    if config.camera.mount == "fixed":
        return np.eye(4)
    return Kinematics(config).flange_pose(np.array(config.arm.viewing_joints))


def pixels_of_pick_region(config: CellConfig, view: View) -> Floats:
    """Of a grid over as much of it as the camera sees."""
    low, high = np.transpose([config.pick_region.x, config.pick_region.y])
    points = np.insert(low + _GRID * (high - low), 2, config.table.height, axis=1)
    pixels, lens = view.project(points), view.intrinsics
    ahead = (points - view.position) @ view.world_from_camera[:3, 2] > 0
    seen = ahead & ((pixels >= 0) & (pixels < (lens.width, lens.height))).all(axis=1)
    if not seen.any():
        raise UserError(
            "From where it was measured, the camera does not see pick_region. "
            "Aim it at the region, or correct pick_region and arm.view."
        )
    return np.asarray(pixels[seen])


def error_at_table(config: CellConfig, best: Belief, others: Iterable[Belief]) -> float:
    """The root mean square over beliefs that the data allow, at the worst point. Metres."""
    mount = viewing_mount(config)
    return _spread(mount, pixels_of_pick_region(config, best.view(mount)), best, others)


def error_at_distance(best: Belief, others: Iterable[Belief]) -> float:
    """The same with no cell: on a plane that faces the camera, `-height` away from it."""
    pixels = (0.1 + 0.8 * _GRID) * (best.lens.width, best.lens.height)
    return _spread(_LOOKING_DOWN @ invert(best.mount_from_camera), pixels, best, others)


def _spread(mount: Floats, pixels: Floats, best: Belief, others: Iterable[Belief]) -> float:
    first, *rest = (each.view(mount).on_plane(pixels, each.height) for each in (best, *others))
    return float(np.sqrt(np.square(rest - first).sum(-1).mean(0).max()))
