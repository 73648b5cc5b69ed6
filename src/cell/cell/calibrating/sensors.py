"""A running cell's camera and joint states, read from outside it. Every wait blocks."""

import time
from typing import Any

import numpy as np
from sensor_msgs.msg import CameraInfo, Image, JointState

from cell_core.arrays import Floats
from cell_core.camera import Intrinsics
from cell_core.config import CellConfig
from cell_core.errors import Code, Failure, UserError
from cell_geometry.kinematics import Kinematics
from cell_localization.calibration.collecting import Shot
from cell_localization.history import JointHistory
from cell_ros import qos, topics
from cell_ros.calls import wait_until
from cell_ros.conversions import to_seconds
from cell_ros.demand import Demand
from cell_ros.images import decode_camera_info, decode_colour
from cell_ros.latest import Latest

SETTLE = 0.3
"""Seconds for which the arm must have stood still, so that its swaying has died down."""
STILL = 3e-4
"""Radians."""
TIMEOUT = 15.0
"""Wall seconds."""


class Sensors:
    """Goes by the joint states' stamps, so it follows a simulated clock as well as a real one."""

    def __init__(self, node: Any, config: CellConfig, simulated: bool) -> None:
        self._config, self._kinematics = config, Kinematics(config)
        self._history, self._now = JointHistory(config.arm.joints), 0.0
        self._colour, self._info = Latest(), Latest()
        self._topic = ("" if simulated else "/") + topics.ARM_STATES[config.arm.family.vendor]
        node.create_subscription(JointState, self._topic, self._on_joints, qos.SAMPLES)
        self._camera = Demand(node, on_idle=self._colour.forget)
        self._camera.subscribe(Image, topics.COLOUR_IMAGE, self._colour.keep, qos.IMAGES)
        self._camera.subscribe(CameraInfo, topics.CAMERA_INFO, self._info.keep, qos.SAMPLES)

    def flange(self) -> Floats:
        """Once the arm stands still."""
        return self._kinematics.flange_pose(self._history.at(self._settled()))

    def shoot(self) -> Shot:
        since = self._settled()
        joints, colour = self._history.at(since), self._colour
        with self._camera.held():
            wait_until(
                lambda: colour.message and to_seconds(colour.message.header.stamp) >= since,
                TIMEOUT,
                f"{topics.COLOUR_IMAGE} sent no new frame within {TIMEOUT:g} s. `cell doctor` "
                "checks the camera and its clock.",
            )
            message = colour.message
            wait_until(lambda: self._info.message, TIMEOUT, f"{topics.CAMERA_INFO} sent nothing.")
        stamp = to_seconds(message.header.stamp)
        self._wait_for(stamp)
        if np.abs(self._history.at(stamp) - joints).max() > STILL:
            raise Failure(Code.ARM_FAULT, "The arm moved while the image was taken. Start again.")
        camera = self._config.camera
        if (message.width, message.height) != (camera.width, camera.height):
            raise UserError(
                f"The camera sends {message.width} x {message.height}, but camera.width and height "
                f"are {camera.width} x {camera.height}. Make them agree, and restart the cell."
            )
        return Shot(decode_colour(message), self._kinematics.flange_pose(joints), self._lens())

    def _lens(self) -> Intrinsics | None:
        camera = self._config.camera
        try:
            lens = camera.lens.intrinsics if camera.lens else decode_camera_info(self._info.message)
            lens.check_fits(camera.width, camera.height)
        except Failure:  # An uncalibrated camera, whose lens is about to be measured.
            return None
        return lens

    def _settled(self) -> float:
        """A stamp from after this call, by which the arm had stood still for a while."""
        deadline, stale = time.monotonic() + TIMEOUT, self._now
        wait_until(lambda: self._now != stale, TIMEOUT, self._silent)
        while time.monotonic() < deadline:
            start = self._now
            before = self._history.at(start)
            self._wait_for(start + SETTLE)
            end = self._now
            if np.abs(self._history.at(end) - before).max() <= STILL:
                return end
        raise Failure(Code.ARM_FAULT, f"The arm did not stand still within {TIMEOUT:g} s.")

    def _wait_for(self, stamp: float) -> None:
        wait_until(lambda: self._now >= stamp, TIMEOUT, self._silent)

    @property
    def _silent(self) -> str:
        return f"{self._topic} is silent, or on another clock than the camera. Run `cell doctor`."

    def _on_joints(self, message: JointState) -> None:
        if set(message.name) >= set(self._config.arm.joints):
            stamp = to_seconds(message.header.stamp)
            self._history.add(stamp, message.name, message.position)
            self._now = stamp
