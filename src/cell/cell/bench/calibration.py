"""Calibrates the simulated cell in one process, and measures the error that is left."""

import math
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from cell.calibrating.session import Session
from cell_core.arrays import Floats
from cell_core.camera import Intrinsics, View
from cell_core.config import CellConfig, Lens
from cell_core.files import expanded
from cell_geometry.kinematics import Kinematics
from cell_localization.calibration.accuracy import pixels_of_pick_region
from cell_localization.calibration.board import Board, camera_matrix
from cell_localization.calibration.collecting import Collector, Shot
from cell_localization.calibration.hand_eye import fit_hand_eye
from cell_localization.calibration.rigid import angle_between, from_vector, to_setting
from cell_localization.calibration.rough import links
from cell_motion.arm import Motion
from cell_sim.drivers import Drivers
from cell_sim.engines import make_plant
from cell_sim.scenes import make_scene

JOINT_NOISE = 0.0003
"""Standard deviation of each reported joint in each view, rad: about 0.3 mm at a UR5e's flange."""
GUESS_SHIFT, GUESS_TURN = 0.03, math.radians(4)
LENS_ERROR = 0.01
"""Of the driver's focal length and principal point. It also reports no distortion."""
PEERS = ("tsai", "park", "horaud", "andreff", "daniilidis")


def measure(actual: CellConfig, seed: int, out: Path | None = None) -> dict[str, Any]:
    """`actual` is the cell that the simulator builds. With `out`, the calibration is saved."""
    random = np.random.default_rng(seed)
    guess = _misjudged(actual, random)
    with ExitStack() as stack:
        out = out or Path(stack.enter_context(tempfile.TemporaryDirectory())) / "calibration.yaml"
        session = Session("camera", expanded(out).resolve(), guess)
        shots, lens, seconds = collect(actual, guess, seed, random)
        calibration = session.finish(session.record(shots)).calibration

    measured, camera = calibration.apply(guess), calibration.camera
    if camera is None:
        raise ValueError("the camera step measures the camera")
    errors = errors_at_table(actual, lens, measured) * 1000
    true, found = actual.camera.pose.matrix, camera.pose.matrix
    figures: dict[str, Any] = {
        "error_mm_max": errors.max(),
        "error_mm_rms": np.sqrt(np.square(errors).mean()),
        "expected_error_mm": camera.expected_error * 1000,
        "uncalibrated_error_mm_max": errors_at_table(actual, lens, guess).max() * 1000,
        "camera_error_mm": math.dist(true[:3, 3], found[:3, 3]) * 1000,
        "camera_error_deg": math.degrees(angle_between(true, found)),
        "rms_px": camera.rms_px,
        "collecting_s": seconds,
        **_beside_opencv(actual, lens, shots),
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


def _beside_opencv(actual: CellConfig, lens: Intrinsics, shots: list[Shot]) -> dict[str, float]:
    """Both fits from the same corners. OpenCV's is judged at the table's true height."""
    board = Board(actual.calibration.board)
    views = [corners for shot in shots if (corners := board.find(shot.image))]
    flanges, given = np.array([shot.flange for shot in shots]), shots[0].lens or lens
    began = time.process_time()
    fit_hand_eye(flanges, views, given)
    figures = {"fit_cpu_s": time.process_time() - began}

    began = time.process_time()
    _, matrix, distortion, turns, shifts = cv2.calibrateCamera(
        [view.points.astype(np.float32) for view in views],
        [view.pixels.astype(np.float32) for view in views],
        (lens.width, lens.height),
        camera_matrix(given),
        np.zeros(5),
        flags=cv2.CALIB_USE_INTRINSIC_GUESS,
    )
    link = links(actual.camera.mount, flanges)
    arms = list(link[:, :3, :3]), list(link[:, :3, 3:])
    poses = {
        name: cv2.calibrateHandEye(
            *arms, turns, shifts, method=getattr(cv2, f"CALIB_HAND_EYE_{name.upper()}")
        )
        for name in PEERS
    }
    figures["peer_fit_cpu_s"] = time.process_time() - began

    (fx, _, cx), (_, fy, cy), _ = matrix.tolist()
    found = Intrinsics(lens.width, lens.height, fx, fy, cx, cy, tuple(np.ravel(distortion)))
    for name, parts in poses.items():
        pose = to_setting(np.column_stack(parts))
        camera = actual.camera.model_copy(update={"pose": pose, "lens": Lens(**vars(found))})
        errors = errors_at_table(actual, lens, actual.model_copy(update={"camera": camera}))
        figures[f"peer_{name}_error_mm_max"] = float(errors.max()) * 1000
    return figures


def _misjudged(config: CellConfig, random: np.random.Generator) -> CellConfig:
    directions = random.standard_normal((2, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    error = from_vector((directions * [[GUESS_SHIFT], [GUESS_TURN]]).ravel())
    pose = to_setting(config.camera.pose.matrix @ error)
    return config.model_copy(update={"camera": config.camera.model_copy(update={"pose": pose})})
