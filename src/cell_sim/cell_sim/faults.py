"""What can be made to go wrong with the simulated hardware. docs/simulator.md lists the kinds."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from cell_core.arrays import Floats
from cell_core.errors import Code, Failure
from cell_core.poses import planar
from cell_sim.cabinets import UrCabinet
from cell_sim.camera import Frame
from cell_sim.plant import Plant
from cell_sim.world import World

LASTING = ("frozen_images", "late_images", "wrong_size_images", "lost_joints", "protective_stop")
KINDS = (*LASTING, "slider", "drop_part", "take_part", "move_part", "clock_jump")
MAX_DELAY = 10.0
"""Seconds. Late frames are held in memory."""
FREE_SPOTS = 50

Arrival = tuple[float, Frame | None]


class Faults:
    def __init__(self, plant: Plant) -> None:
        self._plant = plant
        self._ends: dict[str, float] = {}
        self._random = np.random.default_rng(0)
        self._last: Arrival = 0.0, None
        """The last picture that was passed on."""
        self._delay = self._delayed_since = 0.0
        self._delayed: deque[Arrival] = deque()

    def inject(self, kind: str, seconds: float, size: float) -> None:
        if kind not in KINDS:
            raise _refusal(f"There is no fault '{kind}'. Choose from {', '.join(KINDS)}.")
        if not math.isfinite(size + seconds) or (kind in LASTING and seconds <= 0):
            raise _refusal(f"{kind} needs a finite size, and seconds above zero if it lasts.")
        if kind == "late_images":
            if not 0 < size <= MAX_DELAY:
                raise _refusal(f"The delay is {size:g} s; use up to {MAX_DELAY:g} s.")
            self._delay, self._delayed_since = size, self._plant.time
        elif kind == "protective_stop":
            self._ur().trip()
        elif kind == "slider":
            if not 0 <= size <= 1:
                raise _refusal(f"The slider's share is {size:g}; use 0 to 1.")
            self._ur().slide(size)
        elif kind == "drop_part":
            self._drop()
        elif kind == "take_part":
            self._world().remove_part(self._held())
        elif kind == "move_part":
            self._shift(size)
        elif kind == "clock_jump":
            if self._plant.stamped(self._plant.time) + size < 0:
                raise _refusal("The clock cannot go back beyond its start.")
            self._plant.clock_offset += size
        if kind in LASTING:
            self._ends[kind] = self._plant.time + seconds

    def lasts(self, kind: str) -> bool:
        return kind in self._ends

    def update(self) -> None:
        """Ends those whose time is up."""
        for kind in [kind for kind, end in self._ends.items() if self._plant.time >= end]:
            del self._ends[kind]
            if kind == "protective_stop":
                self._ur().play()
            elif kind == "late_images":
                self._delay = 0.0

    def spoil(self, arrivals: Iterable[Arrival]) -> Iterator[Arrival]:
        """The camera's frames, as its failing driver would pass them on."""
        for arrival in arrivals:
            self._delayed.append(arrival)
            if arrival[1] and self._delay and self._last[0] < self._delayed_since:
                yield self._last  # The driver's buffer still has that.
        while self._delayed and self._delayed[0][0] <= self._plant.time - self._delay:
            stamp, frame = self._delayed.popleft()
            if frame and self.lasts("frozen_images"):
                frame = self._last[1] or frame
            if frame:
                self._last = stamp, frame
            if frame and self.lasts("wrong_size_images"):
                frame = replace(frame, image=np.ascontiguousarray(frame.image[::2, ::2]))
            yield stamp, frame

    def _drop(self) -> None:
        """It slides out from between the fingers, and falls."""
        plant, index = self._plant, self._held()
        tips = self._tool(plant.joint_sample().positions)[2]
        heights = plant.vertices(index)[:, 2]
        slide = heights.max() - tips + plant.config.tool.pad_size[1]
        if heights.min() - slide < plant.config.table.height:
            raise _refusal("The part is too low to fall out of the fingers.")
        pose = plant.truth()[index].world_from_mesh
        self._world().move_part(index, planar(0, 0, -slide, 0) @ pose)

    def _shift(self, distance: float) -> None:
        """The part that the arm is heading for, in any direction in which there is room."""
        plant = self._plant
        index = self._nearest(self._tool(plant.controller.destination))
        count = len(plant.scene.parts) + len(plant.scene.distractors)
        others = [plant.vertices(other) for other in range(count) if other != index]
        own, pose = plant.vertices(index), plant.truth()[index].world_from_mesh
        for heading in self._random.uniform(0, math.tau, FREE_SPOTS):
            step = np.array([distance * math.cos(heading), distance * math.sin(heading), 0])
            if not any(_boxes_meet(own + step, other) for other in others):
                return self._world().move_part(index, planar(step[0], step[1], 0, 0) @ pose)
        raise _refusal(f"The part has no room to move by {distance * 1000:.0f} mm.")

    def _held(self) -> int:
        tool = self._tool(self._plant.joint_sample().positions)
        index = self._nearest(tool)
        pads = tool + np.outer([-1, 1], np.full(3, self._plant.config.tool.pad_size[1]))
        if not _boxes_meet(self._plant.vertices(index), pads):
            raise _refusal("No part is between the fingers.")
        return index

    def _nearest(self, point: Floats) -> int:
        centres = [self._plant.vertices(i).mean(0) for i in range(len(self._plant.scene.parts))]
        distances = np.linalg.norm(np.reshape(centres, (-1, 3)) - point, axis=1)
        if np.isnan(distances).all():
            raise _refusal("There is no part in the cell.")
        return int(np.nanargmin(distances))

    def _tool(self, joints: Floats) -> Floats:
        return self._plant.kinematics.tool_pose(joints)[:3, 3]

    def _ur(self) -> UrCabinet:
        if not isinstance(self._plant.cabinet, UrCabinet):
            raise _refusal("Only a UR has a protective stop.")
        return self._plant.cabinet

    def _world(self) -> World:
        if not isinstance(self._plant, World):
            raise _refusal("Only PyBullet can move a part by hand.")
        return self._plant


def _boxes_meet(points: Floats, others: Floats) -> bool:
    return bool((points.min(0) <= others.max(0)).all() and (others.min(0) <= points.max(0)).all())


def _refusal(reason: str) -> Failure:
    return Failure(Code.BAD_REQUEST, reason)
