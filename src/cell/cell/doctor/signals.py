"""Checks of what the drivers send: topics, quality of service, rates and clocks."""

from collections.abc import Iterator

import numpy as np

from cell.doctor.findings import Finding, error, ok, warning
from cell.doctor.survey import Survey
from cell_core.config import CellConfig
from cell_motion.waiting import MAX_AGE
from cell_ros.conversions import to_seconds
from cell_ros.probe import Heard

MIN_JOINT_RATE = 20.0
MIN_CAMERA_RATE = 4.0
MAX_IMAGE_AGE = 1.0
MAX_LEAD = 0.1
"""Of a stamp over the cell's clock, s. Clocks that are kept in step differ by far less."""

ARM_FIX = "Read the arm driver's log. Is the robot switched on, and is robot_ip its address?"
CAMERA_FIX = "Read the camera driver's log, and check its cable and the camera argument."


def check_signals(config: CellConfig, found: Survey) -> Iterator[Finding]:
    arm = arm_states(config, found.joints)
    if found.joints.messages and not arm.messages:
        names = sorted({name for state in found.joints.messages for name in state.name})
        yield error(
            "topics",
            f"{arm.topic} has the joints {', '.join(names)}, not those of a {config.arm.model}.",
            f"If those are a gripper's: {ARM_FIX} Otherwise correct arm.model, and start the "
            "driver with no joint prefix.",
        )
    else:
        yield from _check_stream(arm, ARM_FIX, MAX_AGE)
        yield from _check_rate(arm, MIN_JOINT_RATE, "Use the controller's own joint states.")
    if found.force:
        yield from _check_stream(found.force, ARM_FIX, MAX_AGE)

    cameras = [found.image, found.info]
    if config.camera.use_depth and found.depth.publishers:
        cameras.append(found.depth)
    for heard in cameras:
        yield from _check_stream(heard, CAMERA_FIX, MAX_IMAGE_AGE)
        if heard.publishers > 1:
            yield error(
                "topics",
                f"{heard.publishers} nodes publish {heard.topic}.",
                "Stop all but one camera driver.",
            )
    # Each frame has its camera info, which unlike the image is never dropped on the way.
    fix = "Use a USB 3 port and cable, more light, or a smaller image."
    yield from _check_rate(found.info, MIN_CAMERA_RATE, fix)


def arm_states(config: CellConfig, joints: Heard) -> Heard:
    """Without the messages of a gripper that shares the topic."""
    wanted = set(config.arm.joints)
    kept = [index for index, state in enumerate(joints.messages) if wanted <= set(state.name)]
    messages, arrivals = ([each[i] for i in kept] for each in (joints.messages, joints.arrivals))
    return Heard(joints.topic, joints.publishers, joints.mismatch, messages, arrivals)


def _check_stream(heard: Heard, fix: str, max_age: float) -> Iterator[Finding]:
    if heard.mismatch:
        yield error(
            "qos",
            f"{heard.topic} does not match the cell's subscription: {heard.mismatch}.",
            "Publish it as reliable; on a RealSense, set color_qos and depth_qos to DEFAULT.",
        )
    elif not heard.messages:
        cause = "is silent" if heard.publishers else "has no publisher"
        yield error("topics", f"{heard.topic} {cause}.", fix)
    else:
        yield ok("topics", f"{heard.topic} is published.")
        yield ok("qos", f"{heard.topic} matches the cell's subscription.")
        yield _check_age(heard, max_age)


def _check_age(heard: Heard, max_age: float) -> Finding:
    age = float(np.median(np.array(heard.arrivals) - _stamps(heard)))
    if -MAX_LEAD <= age <= max_age:
        return ok("clocks", f"{heard.topic} arrives {max(age, 0) * 1000:.0f} ms after its stamp.")
    return error(
        "clocks",
        f"{heard.topic} is stamped {abs(age):.2f} s {'behind' if age > 0 else 'ahead of'} "
        "the cell's clock.",
        "Keep the computers' clocks in step with chrony, and give its driver the cell's "
        "use_sim_time. If they agree, the computer or the link is overloaded.",
    )


def _check_rate(heard: Heard, least: float, fix: str) -> Iterator[Finding]:
    if not heard.messages:
        return
    stamps = np.unique(_stamps(heard))
    rate = (len(stamps) - 1) / np.ptp(stamps) if len(stamps) > 1 else 0.0
    summary = f"{heard.topic} comes at {rate:.0f} Hz"
    if rate >= least:
        yield ok("rates", f"{summary}.")
    else:
        yield warning("rates", f"{summary}, and the cell needs {least:g} Hz.", fix)


def _stamps(heard: Heard) -> list[float]:
    return [to_seconds(message.header.stamp) for message in heard.messages]
