"""Calibrates the simulated cell in one process, and measures the error that is left."""

import math
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cell.calibrating.session import Session
from cell_core.arrays import Floats
from cell_core.camera import Intrinsics, View
from cell_core.config import CellConfig
from cell_geometry.kinematics import Kinematics
from cell_localization.calibration.accuracy import pixels_of_pick_region
from cell_localization.calibration.collecting import Collector, Shot
from cell_localization.calibration.rigid import angle_between, from_vector, to_setting
from cell_motion.arm import Motion
from cell_sim.drivers import Drivers
from cell_sim.engines import make_plant
from cell_sim.scenes import make_scene

JOINT_NOISE = 0.0003
"""Standard deviation of each reported joint in each view, rad: about 0.3 mm at a UR5e's flange."""
GUESS_SHIFT, GUESS_TURN = 0.03, math.radians(4)
LENS_ERROR = 0.01
"""Of the driver's focal length and principal point. It also reports no distortion."""


def measure(actual: CellConfig, seed: int, out: Path | None = None) -> dict[str, Any]:
    """`actual` is the cell that the simulator builds. The calibration is saved if `out` is given."""
    random = np.random.default_rng(seed)
    guess = _misjudged(actual, random)
    with ExitStack() as stack:
        out = out or Path(stack.enter_context(tempfile.TemporaryDirectory())) / "calibration.yaml"
        session = Session("camera", out.expanduser().resolve(), guess)
        shots, lens, seconds = collect(actual, guess, seed, random)
        recording = session.record(shots)
        began = time.perf_counter()
        calibration = session.finish(recording).calibration
        fitting = time.perf_counter() - began

    measured, camera = calibration.apply(guess), calibration.camera
    if camera is None:
        raise ValueError("the camera step measures the camera")
    errors = errors_at_table(actual, lens, measured) * 1000
    true, found = actual.camera.pose.matrix, camera.pose.matrix
    figures = {
        "error_mm_max": errors.max(),
        "error_mm_rms": np.sqrt(np.square(errors).mean()),
        "expected_error_mm": camera.expected_error * 1000,
        "uncalibrated_error_mm_max": errors_at_table(actual, lens, guess).max() * 1000,
        "camera_error_mm": math.dist(true[:3, 3], found[:3, 3]) * 1000,
        "camera_error_deg": math.degrees(angle_between(true, found)),
        "rms_px": camera.rms_px,
        "collecting_s": seconds,
        "fitting_s": fitting,
    }
    rounded = {name: round(float(value), 3) for name, value in figures.items()}
    return {"mount": camera.mount, "views": len(shots), **rounded}


def collect(
    actual: CellConfig, guess: CellConfig, seed: int, random: np.random.Generator
) -> tuple[list[Shot], Intrinsics, float]:
    """The views as a faulty arm and driver report them, the true lens, and the seconds taken."""
    shown = actual.simulation.model_copy(update={"board": True, "distractors": 0})
    actual = actual.model_copy(update={"simulation": shown})
    kinematics, lenses = Kinematics(guess), []
    zoom, right, down = random.choice([-LENS_ERROR, LENS_ERROR], 3).tolist()
    with ExitStack() as stack:
        world = make_plant("pybullet", actual, {})
        stack.callback(world.close)
        world.load(make_scene(actual, (), seed))
        drivers = Drivers(world, charge=False)
        stack.callback(drivers.camera.close)

        def shoot() -> Shot:
            frame = drivers.camera.capture(drivers.clock.now())
            lens = frame.intrinsics
            lenses.append(lens)
            reported = replace(
                guess.camera.nominal,
                fx=lens.fx * (1 + zoom),
                fy=lens.fy * (1 + zoom),
                cx=lens.cx + right * lens.width,
                cy=lens.cy + down * lens.height,
            )
            flange = kinematics.flange_pose(random.normal(frame.joints, JOINT_NOISE))
            return Shot(frame.image, flange, reported)

        arm = Motion(guess, drivers.controller, drivers.fingers, drivers.clock)
        shots = Collector(guess, arm, shoot, lambda _: None).collect()
        if world.collisions:
            raise RuntimeError(f"The arm collided: {world.collisions[0]}")
        return shots, lenses[0], world.time


def errors_at_table(actual: CellConfig, lens: Intrinsics, believed: CellConfig) -> Floats:
    """How far from its place the cell takes each point of the pick region to be, m."""
    joints, camera = np.array(actual.arm.viewing_joints), believed.camera
    true = View(lens, Kinematics(actual).camera_pose(joints))
    own = camera.lens.intrinsics if camera.lens else lens
    view = View(own, Kinematics(believed).camera_pose(joints))
    pixels = pixels_of_pick_region(actual, true)
    found = view.on_plane(pixels, believed.table.height)
    return np.asarray(np.linalg.norm(found - true.on_plane(pixels, actual.table.height), axis=1))


def _misjudged(config: CellConfig, random: np.random.Generator) -> CellConfig:
    directions = random.standard_normal((2, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    error = from_vector((directions * [[GUESS_SHIFT], [GUESS_TURN]]).ravel())
    pose = to_setting(config.camera.pose.matrix @ error)
    return config.model_copy(update={"camera": config.camera.model_copy(update={"pose": pose})})
