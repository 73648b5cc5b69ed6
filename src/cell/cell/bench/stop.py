"""How soon a stop begins to slow the arm, while perception runs on every frame that it can."""

import tempfile
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from rosgraph_msgs.msg import Clock
from std_srvs.srv import Trigger
from vision_msgs.msg import Detection3DArray

from cell.bench.statistics import percentile
from cell.bringup import Bringup
from cell.claims import private_domain
from cell.supervisor import START_TIMEOUT, supervise
from cell_core.errors import Failure
from cell_core.moves import Move
from cell_interfaces.msg import Audit
from cell_ros import qos, topics
from cell_ros.calls import Service, wait_until
from cell_ros.conversions import to_seconds
from cell_ros.latest import Latest
from cell_ros.motion_client import MotionClient
from cell_sim.scenes import make_scene
from cell_sim.world import World

PARTS_IN_VIEW = 6
PICTURES = 10
SWING = 1.2
"""Of the first joint, rad."""
STOP_AFTER = (0.1, 0.3)
"""Seconds into a move, while the arm still gathers speed."""
TIMEOUT = 10.0


def measure(bringup: Bringup, stops: int, seed: int) -> dict[str, Any]:
    """In wall time, from the client's call until the controller's command falls behind."""
    random, view = np.random.default_rng(seed), np.array(bringup.cell.arm.viewing_joints)
    ends = [view + np.eye(len(view))[0] * side * SWING / 2 for side in (-1, 1)]
    with tempfile.TemporaryDirectory() as folder, private_domain(), ThreadPoolExecutor(1) as thread:
        # A simulator that drew the images would stop its clock meanwhile, and hide that time.
        _record(bringup, Path(folder), seed)
        with supervise(replace(bringup, camera=folder)) as cell:
            node, audit, frames = cell.client, Latest(), []
            ticks: deque[tuple[float, float]] = deque(maxlen=1000)

            def on_tick(tick: Clock) -> None:
                ticks.append((to_seconds(tick.clock), time.monotonic()))

            node.create_subscription(Clock, "/clock", on_tick, qos.RELIABLE)
            node.create_subscription(Audit, topics.AUDIT, audit.keep, qos.LATCHED)
            node.create_subscription(
                Detection3DArray, topics.PARTS, lambda seen: frames.append(len(seen.detections)), 1
            )
            arm = MotionClient(node)
            stop, reset = (Service(node, Trigger, name) for name in (topics.STOP, topics.RESET))
            wait_until(lambda: frames and audit.message, START_TIMEOUT, "Perception is silent.")

            def latency() -> float:
                joints, before = arm.joints(), audit.message
                far = max(ends, key=lambda end: abs(end[0] - joints[0]))
                moving = thread.submit(arm.move, Move(far))
                wait_until(lambda: audit.message is not before, TIMEOUT, "The arm did not move.")
                time.sleep(random.uniform(*STOP_AFTER))
                asked = time.monotonic()
                stop.call(Trigger.Request(), TIMEOUT)
                with suppress(Failure):
                    moving.result()
                reset.call(Trigger.Request(), TIMEOUT)
                if audit.message.slowed_at == before.slowed_at:
                    return np.inf
                # A tick is heard a little after its time, which errs towards a longer latency.
                simulated, wall = np.transpose(ticks.copy())
                return float(np.interp(audit.message.slowed_at, simulated, wall)) - asked

            start, frames[:] = time.monotonic(), []
            milliseconds = [1000 * latency() for _ in range(stops)]
            return {
                "stops": stops,
                "stop_ms_median": percentile(milliseconds, 50),
                "stop_ms_p95": percentile(milliseconds, 95),
                "stop_ms_max": percentile(milliseconds, 100),
                "perception_frames_per_s": round(len(frames) / (time.monotonic() - start), 1),
                "parts_per_frame": round(float(np.mean(frames)), 1),
                "unsafe_commands": audit.message.unsafe,
                "unsafe_reasons": list(audit.message.reasons),
            }


def _record(bringup: Bringup, folder: Path, seed: int) -> None:
    world = World(bringup.cell, bringup.bundle.parts)
    parts = list(bringup.bundle.parts.values())
    camera = world.make_camera()
    for number in range(PICTURES):
        in_view = [parts[index % len(parts)] for index in range(PARTS_IN_VIEW)]
        world.load(make_scene(bringup.cell, in_view, seed * PICTURES + number))
        PIL.Image.fromarray(camera.shoot(world.state(), number).image).save(
            folder / f"{number}.png"
        )
    camera.close()
    world.close()
