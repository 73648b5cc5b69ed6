"""The cell's camera: the shared optics in front of Gazebo's colour and depth sensors."""

import math
from xml.etree.ElementTree import Element

import numpy as np

from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_sim.gazebo import sdf
from cell_sim.gazebo.process import Gazebo
from cell_sim.gazebo.protocol import COLOUR, DEPTH, Shoot, trigger_of
from cell_sim.optics import Frame, Optics
from cell_sim.stage import FAR, NEAR
from cell_sim.state import State

OPTICAL_FROM_SENSOR = np.array([[0, -1, 0, 0], [0, 0, -1, 0], [1, 0, 0, 0], [0, 0, 0, 1.0]])
"""A Gazebo camera looks along its x, with z up."""


class GazeboCamera:
    def __init__(self, config: CellConfig, gazebo: Gazebo) -> None:
        self._gazebo = gazebo
        self._optics = Optics(config, centred=True)
        self.intrinsics = self._optics.intrinsics

    def add_to(self, link: Element, link_from_optical: Floats) -> None:
        canvas = self._optics.canvas
        for topic, kind in ((COLOUR, "camera"), (DEPTH, "depth_camera")):
            sensor = sdf.add(link, "sensor", name=kind, type=kind)
            sdf.add_pose(sensor, link_from_optical @ OPTICAL_FROM_SENSOR)
            sdf.add(sensor, "topic", topic)
            settings = {
                "triggered": True,
                "trigger_topic": trigger_of(topic),
                "horizontal_fov": 2 * math.atan(canvas.width / 2 / canvas.fx),
                "image/width": canvas.width,
                "image/height": canvas.height,
                "clip/near": NEAR,
                "clip/far": FAR,
            }
            for key, value in settings.items():
                sdf.add(sensor, f"camera/{key}", value)

    def shoot(self, state: State, number: int, depth: bool = False) -> Frame:
        """Gazebo draws what is there now, so the state must be the world's present one."""
        shape = self._optics.canvas.height, self._optics.canvas.width
        pictures = self._gazebo.ask(Shoot((COLOUR, DEPTH) if depth else (COLOUR,)))
        colour = np.frombuffer(pictures[0], np.uint8).reshape(*shape, 3) * np.float32(1 / 255)
        distances = np.frombuffer(pictures[1], np.float32).reshape(shape) if depth else None
        return self._optics.develop(state, number, colour, distances)

    def close(self) -> None:
        """The sensors end with their world."""
