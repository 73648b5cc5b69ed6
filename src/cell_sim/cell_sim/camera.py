"""The cell's camera, fixed or on the wrist: the optics in front of PyBullet's renderer."""

from collections.abc import Mapping

from cell_core.arrays import Floats
from cell_core.camera import View
from cell_core.config import CellConfig
from cell_core.parts import Part
from cell_geometry.kinematics import Kinematics
from cell_sim.optics import Frame as Frame
from cell_sim.optics import Optics
from cell_sim.renderer import Renderer
from cell_sim.state import State

ARM_DETAIL = 0.01


class Camera:
    def __init__(self, config: CellConfig, parts: Mapping[str, Part]) -> None:
        self._optics = Optics(config)
        self.intrinsics = self._optics.intrinsics
        self._kinematics = Kinematics(config)
        self._renderer = Renderer(config, parts, ARM_DETAIL)

    def close(self) -> None:
        self._renderer.close()

    def view(self, joints: Floats) -> View:
        return View(self.intrinsics, self._kinematics.camera_pose(joints))

    def shoot(self, state: State, number: int, depth: bool = False) -> Frame:
        canvas = View(self._optics.canvas, self._kinematics.camera_pose(state.joints))
        colour, distances = self._renderer.render(state, canvas)
        return self._optics.develop(state, number, colour, distances if depth else None)
