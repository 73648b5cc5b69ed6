"""A running cell's camera and joint states, read from outside it. Every wait blocks."""

import time
from typing import Any, NamedTuple, cast

import numpy as np
from sensor_msgs.msg import CameraInfo, Image, JointState

from cell_core.arrays import Floats
from cell_core.camera import Intrinsics
from cell_core.config import CellConfig
from cell_core.errors import Code, Failure, UserError
from cell_geometry.kinematics import Kinematics
from cell_localization.calibration.collecting import Shot
from cell_ros import qos, topics
from cell_ros.calls import wait_until
from cell_ros.conversions import to_seconds
from cell_ros.demand import Demand
from cell_ros.images import decode_camera_info, decode_colour
from cell_ros.latest import Latest
from cell_ros.runtime import driver_name

SETTLE = 0.3
"""Seconds for which the arm must have stood still, so that its swaying has died down."""
STILL = 3e-4
"""Radians."""
TIMEOUT = 15.0
"""Wall seconds."""


class _Reading(NamedTuple):
    stamp: float
    joints: Floats


class Sensors:
    """Goes by the joint states' stamps, so it follows a simulated clock as well as a real one."""

    def __init__(self, node: Any, config: CellConfig, drivers: str) -> None:
        self._config, self._kinematics = config, Kinematics(config)
        self._latest: _Reading | None = None
        self._colour, self._info = Latest(), Latest()
        self._topic = driver_name(topics.ARM_STATES[config.arm.family.vendor], drivers)
        node.create_subscription(JointState, self._topic, self._on_joints, qos.SAMPLES)
        self._camera = Demand(node, on_idle=self._colour.forget)
        self._camera.subscribe(Image, topics.COLOUR_IMAGE, self._colour.keep, qos.IMAGES)
        self._camera.subscribe(CameraInfo, topics.CAMERA_INFO, self._info.keep, qos.SAMPLES)

    def flange(self) -> Floats:
        """Once the arm stands still."""
        return self._kinematics.flange_pose(self._settled().joints)

    def shoot(self) -> Shot:
        (since, joints), colour = self._settled(), self._colour
        with self._camera.held():
            wait_until(
                lambda: colour.message and to_seconds(colour.message.header.stamp) >= since,
                TIMEOUT,
                f"{topics.COLOUR_IMAGE} sent no new frame within {TIMEOUT:g} s. `cell doctor` "
                "checks the camera and its clock.",
            )
            message = colour.message
            wait_until(lambda: self._info.message, TIMEOUT, f"{topics.CAMERA_INFO} sent nothing.")
        if np.abs(self._read(to_seconds(message.header.stamp)).joints - joints).max() > STILL:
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

    def _settled(self) -> _Reading:
        deadline, before = time.monotonic() + TIMEOUT, self._read(0.0)
        while time.monotonic() < deadline:
            after = self._read(before.stamp + SETTLE)
            if np.abs(after.joints - before.joints).max() <= STILL:
                return after
            before = after
        raise Failure(Code.ARM_FAULT, f"The arm did not stand still within {TIMEOUT:g} s.")

    def _read(self, earliest: float) -> _Reading:
        """One that arrives after this call."""
        stale = self._latest
        wait_until(
            lambda: self._latest is not stale and self._latest and self._latest.stamp >= earliest,
            TIMEOUT,
            f"{self._topic} is silent, or on another clock than the camera. Run `cell doctor`.",
        )
        return cast(_Reading, self._latest)

    def _on_joints(self, message: JointState) -> None:
        by_name = dict(zip(message.name, message.position, strict=False))
        names = self._config.arm.joints
        if by_name.keys() >= set(names):
            joints = np.array([by_name[name] for name in names])
            self._latest = _Reading(to_seconds(message.header.stamp), joints)
