"""A test double of the drivers, in which time passes only while someone sleeps."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.interpolate import CubicHermiteSpline

from cell_core.config import Obstacle, load_config
from cell_core.moves import JointSample
from cell_core.parts import POINTING_DOWN
from cell_core.poses import planar
from cell_core.protocols import Progress
from cell_motion.adapters.plain import PlainArm
from cell_motion.arm import Motion
from cell_motion.scene import Layout

TICK = 0.0025


class Clock:
    def __init__(self, *devices):
        self.time = 100.0
        self.devices = devices
        self.alarms = []

    def now(self):
        return self.time

    def after(self, seconds, action):
        self.alarms.append((self.time + seconds, action))

    def sleep(self, seconds):
        for _ in range(round(seconds / TICK)):
            self.time += TICK
            for device in self.devices:
                device.tick(self.time)
            for alarm in [alarm for alarm in self.alarms if alarm[0] <= self.time]:
                self.alarms.remove(alarm)
                alarm[1]()


class Controller:
    """Follows with a first-order lag, and claims success as soon as the time is up."""

    def __init__(self, positions):
        self.positions = self.command = np.array(positions)
        self.state = JointSample(100.0, self.positions, 0 * self.positions)
        self.lag, self.slider, self.droop = 0.02, 1.0, 0.0
        self.silent = self.failed = False
        self.stuck = np.zeros(len(positions), bool)
        self.curve, self.phase, self.now = None, 0.0, 100.0
        self.sent, self.commands, self.visited, self.cancels = [], [], [], 0

    def tick(self, now):
        self.now = now
        if self.curve is not None:
            self.phase += TICK * self.slider
            self.command = self.curve(min(self.phase, self.curve.x[-1]))
        error = self.command - self.droop - self.positions
        step = np.where(self.stuck, 0, error * -np.expm1(-TICK / self.lag))
        self.positions = self.positions + step
        self.commands.append(self.command)
        self.visited.append(self.positions)
        if not self.silent:
            self.state = JointSample(now, self.positions, step / TICK)

    def sample(self):
        return self.state

    def follow(self, trajectory, start=0.0):
        self.sent.append(trajectory)
        knots = [trajectory.times, trajectory.positions, trajectory.velocities]
        phase = self.now - start if start else 0.0
        if trajectory.times[0] > phase:
            speed = 0 * self.command if self.curve is None else self.curve(self.phase, 1)
            last = (phase, self.command, speed)
            knots = [np.concatenate([[a], b]) for a, b in zip(last, knots, strict=True)]
        self.curve, self.phase = CubicHermiteSpline(*knots), phase

    def report(self):
        return self.now, self.phase

    def progress(self):
        if self.failed:
            return Progress.FAILED
        return Progress.RUNNING if self.phase < self.curve.x[-1] else Progress.SUCCEEDED

    def cancel(self):
        self.cancels += 1
        self.place(self.positions)

    def place(self, positions):
        self.curve = None
        self.positions = self.command = np.array(positions)
        self.state = replace(self.state, positions=self.positions)


class Fingers:
    def __init__(self):
        self.gap = self.goal = self.reading = 0.04
        self.part, self.delay, self.jitter, self.period = 0.0, 0.0, 0.0, 0.0
        self.silent = False
        self.stamp = self.read_at = self.starts_at = 100.0
        self.commands = []

    def tick(self, now):
        if now >= self.starts_at:
            self.gap += np.clip(max(self.goal, self.part) - self.gap, -0.15 * TICK, 0.15 * TICK)
        if not self.silent:
            self.stamp = now
            if now - self.read_at >= self.period:
                self.reading, self.read_at = self.gap + self.jitter * np.sin(200 * now), now

    def sample(self):
        return self.stamp, self.reading

    def command(self, gap, width, force):
        self.commands.append((gap, width, force))
        self.goal, self.starts_at = gap, self.stamp + self.delay

    def busy(self):
        return False


class Rig:
    def __init__(self, config, **options):
        self.controller, self.fingers = Controller(config.arm.home), Fingers()
        self.clock = Clock(self.controller, self.fingers)
        robot = PlainArm(lambda: self.controller.slider)
        self.motion = Motion(
            config, self.controller, self.fingers, self.clock, robot=robot, **options
        )


@pytest.fixture(scope="session")
def config_path():
    return Path(__file__).parents[3] / "config" / "fixed_camera.yaml"


@pytest.fixture(scope="session")
def config(config_path):
    return load_config(config_path)


@pytest.fixture(scope="session")
def walled(config):
    """With a thin wall between the targets and the pick region."""
    wall = Obstacle(xyz=(0.5, -0.06, 0.1), size=(0.3, 0.002, 0.2))
    return config.model_copy(update={"obstacles": {**config.obstacles, "wall": wall}})


@pytest.fixture(scope="session")
def layout(config):
    return Layout(config)


@pytest.fixture(scope="session")
def down():
    """Makes a tool pose that points down."""
    return lambda x, y, z, yaw=0.0: planar(x, y, z, yaw) @ POINTING_DOWN


@pytest.fixture(scope="session")
def make_rig():
    return Rig


@pytest.fixture
def rig(config):
    return Rig(config)
