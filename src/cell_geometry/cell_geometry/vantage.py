"""How a cell's camera sees its table while the arm is at its viewing joints."""

import math
from dataclasses import dataclass

import numpy as np

from cell_core.camera import View
from cell_core.config import CellConfig
from cell_core.errors import Failure, UserError
from cell_geometry.kinematics import Kinematics


@dataclass(frozen=True)
class Vantage:
    width: int
    height: int
    focal_length: float
    distance: float
    """To the table, along the optical axis."""
    tilt: float
    """Of that axis from the vertical."""

    @property
    def metres_per_pixel(self) -> float:
        return self.distance / self.focal_length

    @property
    def view_width(self) -> float:
        """Of the table, across the image."""
        return self.width * self.metres_per_pixel

    def at_most(self, width: int) -> "Vantage":
        """The same view with fewer pixels."""
        scale = min(1.0, width / self.width)
        size = round(self.width * scale), round(self.height * scale)
        return Vantage(*size, self.focal_length * scale, self.distance, self.tilt)


def nominal_view(config: CellConfig) -> View:
    camera = config.camera
    view = View(camera.nominal, Kinematics(config).camera_pose(np.array(config.arm.viewing_joints)))
    try:
        corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * [camera.width, camera.height]
        view.on_plane(corners.astype(float), config.table.height)
    except Failure as failure:
        raise UserError(failure.message) from failure
    return view


def vantage_of(config: CellConfig) -> Vantage:
    camera, pose = config.camera, nominal_view(config).world_from_camera
    return Vantage(
        camera.width,
        camera.height,
        camera.focal_length,
        distance=float((config.table.height - pose[2, 3]) / pose[2, 2]),
        tilt=math.acos(min(1.0, -pose[2, 2])),
    )
