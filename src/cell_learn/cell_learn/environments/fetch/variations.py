"""Fetch tasks with something in the way (Bitter, 7.1.2).

The thesis gives no sizes. Here each scene is alike on both sides of the tool's start, and the
block starts on either. Lengths are in metres, in Fetch's world.
"""

from typing import Any, ClassVar

import mujoco
import numpy as np
from gymnasium import spaces
from gymnasium_robotics.envs.fetch.pick_and_place import MujocoFetchPickAndPlaceEnv
from numpy.typing import ArrayLike

from cell_core.arrays import Floats
from cell_core.subgoals import Observation

MIDDLE, SURFACE = 0.749, 0.4
"""The y of the mirror plane, and the z of the table's top."""
NEAR, FAR, HALF_WIDTH = 1.05, 1.55, 0.35
"""The table's edges."""
HALF_BLOCK = 0.025

Range = tuple[float, float]


def _add_box(scene: Any, name: str, x: Range, y: Range, z: Range) -> None:
    """`y` counts from the mirror plane, and `z` from the table's top."""
    low, high = np.transpose([x, y, z]) + np.array([0, MIDDLE, SURFACE])
    box = mujoco.mjtGeom.mjGEOM_BOX
    scene.worldbody.add_geom(name=name, type=box, pos=(low + high) / 2, size=(high - low) / 2)


class Variation(MujocoFetchPickAndPlaceEnv):
    """Pushing differs from pick-and-place only in that the fingers stay shut."""

    pushes = False
    starts: ClassVar[tuple[Range, Range]]
    goals: ClassVar[tuple[Range, Range]]
    """Ranges of x and y, before the scene is mirrored at random."""
    goal_height = 0.0

    def __init__(self, **options: Any) -> None:
        self._side = 1.0
        super().__init__(**options)
        self.block_gripper = self.pushes

    def build(self, scene: Any) -> None:
        raise NotImplementedError

    def _env_setup(self, initial_qpos: Any) -> None:
        scene = mujoco.MjSpec.from_file(self.fullpath)
        self.build(scene)
        self.model = scene.compile()
        self.data = mujoco.MjData(self.model)
        self._model_names = self._utils.MujocoModelNames(self.model)
        # The arm swings in from afar, and must not catch on the scenery on its way.
        self.model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
        super()._env_setup(initial_qpos)
        self.model.opt.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
        self.data.joint("object0:joint").qvel[:] = 0

    def _reset_sim(self) -> bool:
        super()._reset_sim()
        self._side = self.np_random.choice((-1.0, 1.0))
        self.data.joint("object0:joint").qpos[:3] = self._somewhere(self.starts, 0.0)
        mujoco.mj_forward(self.model, self.data)
        return True

    def _sample_goal(self) -> Floats:
        return self._somewhere(self.goals, self.goal_height)

    def _somewhere(self, ranges: ArrayLike, height: float) -> Floats:
        x, y = self.np_random.uniform(*np.transpose(ranges))
        return np.array([x, MIDDLE + self._side * y, SURFACE + HALF_BLOCK + height])


class Wall(Variation):
    """The goal lies on the table, beyond a wall of 8 cm."""

    starts = (1.24, 1.44), (0.1, 0.16)
    goals = (1.24, 1.44), (-0.16, -0.1)

    def build(self, scene: Any) -> None:
        _add_box(scene, "wall", (NEAR, FAR), (-0.01, 0.01), (0, 0.08))


class Table(Variation):
    """The goal lies on a second table of 10 cm, which the block fits under."""

    starts = (1.19, 1.28), (0, 0.15)
    goals = (1.42, 1.49), (-0.12, 0.12)
    goal_height = 0.1

    def build(self, scene: Any) -> None:
        _add_box(scene, "top", (1.38, 1.53), (-0.17, 0.17), (0.09, 0.1))
        for x in (1.38, 1.52):
            for y in (-0.17, 0.16):
                _add_box(scene, f"leg {x} {y}", (x, x + 0.01), (y, y + 0.01), (0, 0.09))


class Gap(Variation):
    """A slot of 8 cm, with a fence along it, parts the table but for its far end."""

    pushes = True
    starts = (1.22, 1.3), (0.1, 0.16)
    goals = (1.22, 1.3), (-0.16, -0.1)

    def build(self, scene: Any) -> None:
        scene.delete(scene.body("table0"))
        below, end = (-SURFACE, 0), 1.33
        _add_box(scene, "left", (NEAR, end), (0.04, HALF_WIDTH), below)
        _add_box(scene, "right", (NEAR, end), (-HALF_WIDTH, -0.04), below)
        _add_box(scene, "bridge", (end, FAR), (-HALF_WIDTH, HALF_WIDTH), below)
        _add_box(scene, "fence", (NEAR, end), (-0.01, 0.01), (-0.05, 0.08))


class Gate(Variation):
    """A barrier parts the table until the block has been on a switch. `gate` is then 1."""

    pushes = True
    starts = (1.22, 1.3), (0.1, 0.16)
    goals = (1.24, 1.44), (-0.16, -0.1)
    SWITCH, SWITCH_RADIUS = (1.42, 0.13), 0.05
    observation_space: spaces.Dict

    def __init__(self, **options: Any) -> None:
        self._open = False
        super().__init__(**options)
        self.observation_space = spaces.Dict({**self.observation_space, "gate": spaces.Box(0, 1)})

    def build(self, scene: Any) -> None:
        _add_box(scene, "barrier", (NEAR, FAR), (-0.01, 0.01), (0, 0.08))

    def _reset_sim(self) -> bool:
        self._set_open(False)
        return super()._reset_sim()

    def _step_callback(self) -> None:
        x, y, _ = self.data.joint("object0:joint").qpos[:3]
        if np.hypot(x - self.SWITCH[0], abs(y - MIDDLE) - self.SWITCH[1]) < self.SWITCH_RADIUS:
            self._set_open(True)
        super()._step_callback()

    def _get_obs(self) -> Observation:
        return {**super()._get_obs(), "gate": np.array([self._open], np.float32)}

    def _set_open(self, is_open: bool) -> None:
        self._open, barrier = is_open, self.model.geom("barrier")
        barrier.contype = barrier.conaffinity = int(not is_open)
        barrier.rgba[3] = not is_open
