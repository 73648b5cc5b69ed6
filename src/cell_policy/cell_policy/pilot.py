"""A wire-loop policy on the cell's own camera: from a frame to the next action."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from cell_core.arrays import Floats, Image
from cell_core.camera import Intrinsics, Shot, View
from cell_core.config import CellConfig
from cell_core.errors import Code, Failure, UserError
from cell_core.exposure import check_exposure
from cell_core.policies import Policy
from cell_core.poses import invert
from cell_geometry.kinematics import Kinematics
from cell_geometry.rig import Rig
from cell_geometry.steering import IMAGE, MOTION, MOUNT, OPENING, Steering, seen_points

SUPERSAMPLING = 4
MAX_CAMERA_SHIFT = 0.005
"""From where training has it, on each axis. Another direction or lens is made up for."""
OPENING_TOLERANCE = 0.002
MAX_PRONG = 0.005
MIN_SPREAD = 3.0
"""Levels of 255. A picture that varies less shows no wire."""


class Pilot:
    """Making one checks that the policy suits the cell."""

    def __init__(self, config: CellConfig) -> None:
        self.rig = Rig(config, Kinematics(config))
        folder = self.rig.settings.policy
        self._policy = Policy(folder)
        try:
            self.steering = Steering.of(self._policy.record["recipe"]["environment"]["options"])
        except (KeyError, TypeError, ValueError) as error:
            raise UserError(f"{folder} was not trained on the wire loop. Name another.") from error
        self._policy.check_reads(self.steering.observations)
        if self.steering.actions == "straight":
            raise UserError(f"{folder} stops after each step. Name a policy that steers by curves.")
        tool = config.tool
        if abs(tool.stroke - OPENING) > OPENING_TOLERANCE or max(tool.finger[:2]) > MAX_PRONG:
            raise UserError(
                f"The policy steers a loop whose fingers are {OPENING * 1000:g} mm apart and at "
                f"most {MAX_PRONG * 1000:g} mm thick. Check tool.stroke and tool.finger."
            )
        offset = self.rig.loop_from_camera[:3, 3] - MOUNT[:3, 3]
        if np.abs(offset).max() > MAX_CAMERA_SHIFT:
            raise UserError(
                f"The camera is {(offset * 1000).round().tolist()} mm (ahead, left, up) from where "
                f"the policy expects it. Mount it within {MAX_CAMERA_SHIFT * 1000:g} mm."
            )
        self._camera_from_loop = invert(self.rig.loop_from_camera)
        self._sources: dict[Intrinsics, NDArray[np.float32]] = {}

    def loop_pose(self, shot: Shot) -> Floats:
        return np.asarray(shot.view.world_from_camera @ self._camera_from_loop)

    def observe(self, shot: Shot, motion: Floats) -> dict[str, NDArray[Any]]:
        return {IMAGE: self._picture(shot), MOTION: motion}

    def decide(self, observation: dict[str, NDArray[Any]]) -> Floats:
        picture = observation[IMAGE]
        check_exposure(picture)
        if picture.std(axis=(0, 1)).max() < MIN_SPREAD:
            raise Failure(Code.BAD_CAMERA, "The image is blank. Check the light and the lens.")
        return self._policy(observation)

    def _picture(self, shot: Shot) -> Image:
        """As the camera of the training would have taken it."""
        lens, pixels = shot.view.intrinsics, self.steering.pixels
        if lens not in self._sources:
            points = seen_points(pixels * SUPERSAMPLING)
            sources = View(lens, self.rig.loop_from_camera).project(points)
            if not ((sources >= 0) & (sources < (lens.width, lens.height))).all():
                raise Failure(
                    Code.BAD_CAMERA,
                    "The camera sees less than the policy needs: 50° by 50°, looking 20° ahead. "
                    "Turn it, or fit a wider lens.",
                )
            self._sources = {lens: np.ascontiguousarray(sources, np.float32)}
        picture = cv2.remap(shot.image, self._sources[lens], None, cv2.INTER_LINEAR)
        return np.asarray(cv2.resize(picture, (pixels, pixels), interpolation=cv2.INTER_AREA))
