"""Where the camera stands for a picture: near where the cell's does, or anywhere in set ranges."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from cell_core.arrays import Floats
from cell_core.camera import Intrinsics, View
from cell_core.poses import from_rpy, planar, transform
from cell_geometry.vantage import Vantage
from cell_teach.synthetic.chance import log_uniform
from cell_teach.synthetic.recipe import CameraSettings

# A free camera may see the horizon. Objects lie no deeper than this many times its aim.
FREE_DEPTH = 2.0
# A centre that is kept in view stays within this share of the image's size from its middle.
KEPT_WITHIN = 0.45
_CORNERS = 0.5 + 0.55 * np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])


@dataclass(frozen=True, eq=False)
class Viewpoint:
    view: View
    span: float
    """The width of table in view, m."""
    max_depth: float = math.inf
    """Along the optical axis, m."""

    def spots(self, places: Floats) -> Floats:
        """The table at these places in the image, from 0 to 1, less those that are too far off."""
        points, depths = self._on_table(places, self.max_depth)
        return points[depths < self.max_depth]

    def corners(self) -> Floats:
        """Of a patch of table a little larger than that on which objects are seen."""
        return self._on_table(_CORNERS, 1.2 * self.max_depth)[0]

    def backed_off(self, points: Floats) -> "Viewpoint":
        """Moved back along its axis, if need be, until it sees all of these world points."""
        lens = self.view.intrinsics
        seen = transform(self.view.camera_from_world, points)
        slopes = KEPT_WITHIN * np.array([lens.width / lens.fx, lens.height / lens.fy])
        back = float(((np.abs(seen[:, :2]) / slopes).max(1) - seen[:, 2]).max(initial=0))
        view = replace(
            self.view, world_from_camera=self.view.world_from_camera @ planar(0, 0, -back, 0)
        )
        span = self.span + back * lens.width / lens.fx
        return Viewpoint(view, span, self.max_depth + FREE_DEPTH * back)

    def _on_table(self, places: Floats, max_depth: float) -> tuple[Floats, Floats]:
        """A ray that has not met the table by `max_depth` gives the point below where it is."""
        view, lens = self.view, self.view.intrinsics
        rays = lens.rays(places * [lens.width, lens.height]) @ view.world_from_camera[:3, :3].T
        depths = np.minimum(view.position[2] / np.maximum(-rays[:, 2], 1e-9), max_depth)
        return (view.position + rays * depths[:, None]) * [1, 1, 0], depths


def near_cell(rng: Generator, vantage: Vantage, width: int, height: int) -> Viewpoint:
    """Mostly the cell's own; otherwise nearer or further, with a lens that makes up for it."""
    far_off = rng.random() < 0.3
    distance = vantage.distance * (log_uniform(rng, 0.5, 1.3) if far_off else 1.0)
    focal = distance * width / vantage.view_width * log_uniform(rng, 0.8, 1.2)
    # Short of where the image's corners would rise to the horizon.
    limit = math.radians(80) - math.atan(0.55 * math.hypot(width, height) / focal)
    tilt = min(abs(rng.normal(vantage.tilt, 0.12 if far_off else 0.05)), max(limit, 0.0))
    pose = looking_down(tilt, distance, rng.uniform(0, math.tau))
    return Viewpoint(View(_lens(width, height, focal), pose), vantage.view_width)


def anywhere(
    rng: Generator, camera: CameraSettings, metres_per_unit: float, width: int, height: int
) -> Viewpoint:
    ranges = (camera.target.x, camera.target.y, camera.target.z)
    x, y, z = (metres_per_unit * rng.uniform(*ends) for ends in ranges)
    distance = metres_per_unit * log_uniform(rng, *camera.distance)
    focal = _focal_length(height, rng.uniform(*camera.field_of_view))
    tilt = rng.uniform(*camera.tilt)
    pose = planar(x, y, z, rng.uniform(*camera.azimuth))
    pose = pose @ looking_down(tilt, distance, rng.uniform(*camera.roll))
    to_table = distance + z / math.cos(tilt)
    view = View(_lens(width, height, focal), pose)
    return Viewpoint(view, to_table * width / focal, FREE_DEPTH * to_table)


def free_vantage(
    camera: CameraSettings, metres_per_unit: float, width: int, height: int, along: float
) -> Vantage:
    """From the closest view that `anywhere` gives, at 0, to the widest, at 1."""
    (near, far), (narrow, wide) = camera.distance, camera.field_of_view
    focal = _focal_length(height, narrow + along * (wide - narrow))
    distance = metres_per_unit * near * (far / near) ** along
    return Vantage(width, height, focal, distance, abs(sum(camera.tilt)) / 2)


def _focal_length(height: int, field_of_view: float) -> float:
    return height / 2 / math.tan(field_of_view / 2)


def _lens(width: int, height: int, focal: float) -> Intrinsics:
    return Intrinsics(width, height, focal, focal, width / 2, height / 2)


def looking_down(tilt: float, distance: float, roll: float) -> Floats:
    """At the origin. With no roll and a positive tilt, the far side of the table is at the top."""
    return np.asarray(from_rpy((0, 0, 0), (math.pi + tilt, 0, 0)) @ planar(0, 0, -distance, roll))
