"""Checks of the arm and the camera as they are now: frames, controller, posture and lens."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from cell.doctor.files import posture_fault
from cell.doctor.findings import Finding, error, ok, warning
from cell.doctor.signals import arm_states
from cell.doctor.survey import CONTROLLER_SETTINGS, Survey
from cell_core.arrays import Floats
from cell_core.config import CellConfig
from cell_core.errors import Code, Failure
from cell_core.poses import invert
from cell_motion.scene import Layout
from cell_ros.conversions import from_transform
from cell_ros.images import OPTICAL_FRAME, decode_camera_info
from cell_ros.static_frames import StaticFrames

SAME_FLANGE = 0.0005
"""Metres."""
SAME_FOCAL_LENGTH = 0.1
"""As a share. Teaching and the check of a bundle's scale go by the cell file's value."""


def check_frames(config: CellConfig, found: Survey) -> Iterator[Finding]:
    parents: defaultdict[str, set[str]] = defaultdict(set)
    tree = StaticFrames()
    for link in found.frames:
        parents[link.child_frame_id].add(link.header.frame_id)
        tree.add(link.header.frame_id, link.child_frame_id, from_transform(link.transform))
    for child, names in parents.items():
        if len(names) > 1:
            yield error(
                "frames",
                f"{child} has the parents {' and '.join(sorted(names))}.",
                "Stop the other publisher. The cell attaches the camera to the arm's base itself.",
            )
    if found.image.messages and (own := found.image.messages[-1].header.frame_id) != OPTICAL_FRAME:
        yield warning(
            "frames",
            f"The images are in the frame '{own}', so other tools will not find the camera.",
            f"Have the driver call it {OPTICAL_FRAME}. Picks do not depend on the name.",
        )

    family, joints = config.arm.family, _posture(config, found)
    (root, base), (flange_root, flange) = map(tree.root_of, (family.base_frame, family.flange))
    if joints is None or root != flange_root:
        if all(len(names) == 1 for names in parents.values()):
            yield ok("frames", "No frame has two parents.")
        return
    ours = Layout(config).kinematics.flange_pose(joints)
    apart = float(np.linalg.norm((invert(base) @ flange - ours)[:3, 3]))
    summary = f"The driver and the cell put {family.flange} {apart * 1000:.1f} mm apart."
    yield (
        ok("frames", summary)
        if apart <= SAME_FLANGE
        else error(
            "frames",
            summary,
            "With the arm at rest, give both the same model and arm.factory_calibration.",
        )
    )


def check_controller(found: Survey) -> Iterator[Finding]:
    def blocked(message: str, fix: str) -> Finding:
        return error("controller", message, fix)

    if found.program_running is False:
        yield blocked(
            "The driver's program is not running on the robot, so commands have no effect.",
            "Put the pendant in remote control, then call `cell reset`.",
        )
    elif found.controller_state not in (None, "active"):
        yield blocked(
            f"The arm's controller is {found.controller_state}.",
            "Read the arm driver's log. After a stop of the robot, call `cell reset`.",
        )
    elif not found.controller_served:
        yield blocked(f"Nothing serves {found.controller}.", "Read the arm driver's log.")
    else:
        yield ok("controller", f"{found.controller} takes goals.")
    for name, value in found.controller_settings.items():
        if value != CONTROLLER_SETTINGS[name]:
            yield blocked(
                f"The arm's controller has {name} = {value}, so a stop would jerk the arm.",
                "Upgrade ros2_controllers, and let bringup.launch.py start the driver.",
            )
    if found.program_running and found.speed_scaling == 0:
        yield blocked("The robot's speed is scaled to 0%.", "Raise the slider on the pendant.")
    if found.fault:
        yield blocked(found.fault, "Remove the cause, then call `cell reset`.")
    if found.waiting:
        yield blocked(
            f"These nodes still wait for a driver: {', '.join(found.waiting)}.",
            "Mend the findings above. If there are none, check that the gripper's driver runs "
            "and is the one in tool.driver.",
        )


def check_posture(config: CellConfig, found: Survey) -> Iterator[Finding]:
    joints = _posture(config, found)
    if joints is not None and (fault := posture_fault(Layout(config), joints)):
        yield warning(
            "reach",
            f"Where the arm stands now, {fault}.",
            "Unless it is in the middle of a pick, jog it to near arm.home by hand.",
        )


def check_camera(config: CellConfig, found: Survey) -> Iterator[Finding]:
    camera = config.camera
    if not found.image.messages:
        return
    image = found.image.messages[-1]
    if (image.width, image.height) != (camera.width, camera.height):
        yield error(
            "topics",
            f"The images are {image.width} x {image.height}, but the cell file has "
            f"{camera.width} x {camera.height}.",
            "Set camera.width and camera.height to a size that the camera offers.",
        )
    elif (
        not config.wire_loop
        and (focal := _focal_length(config, found))
        and (abs(focal / camera.focal_length - 1) > SAME_FOCAL_LENGTH)
    ):
        yield warning(
            "bundle",
            f"The lens has a focal length of {focal:.0f} px, but the cell file has "
            f"{camera.focal_length:g}, so parts look another size than they were taught at.",
            f"Set camera.focal_length to {focal:.0f}, and teach again with --config.",
        )
    if config.wire_loop:
        return
    refusal = found.refusal
    if refusal and refusal.code is Code.NOT_CALIBRATED and not camera.lens:
        yield warning(
            "perception",
            "Depth does not show the table where the cell file's rough camera pose puts it.",
            "That is to be expected until `cell calibrate` has measured the pose.",
        )
    elif refusal:
        yield error("perception", refusal.message, "Correct that, then run `cell doctor` again.")
    else:
        yield ok("perception", f"It sees {', '.join(found.seen) or 'no taught part'}.")


def _focal_length(config: CellConfig, found: Survey) -> float | None:
    if config.camera.lens:
        return config.camera.lens.fx
    try:
        return decode_camera_info(found.info.messages[-1]).fx if found.info.messages else None
    except Failure:
        return None  # Perception's refusal says why.


def _posture(config: CellConfig, found: Survey) -> Floats | None:
    states = arm_states(config, found.joints).messages
    if not states:
        return None
    by_name = dict(zip(states[-1].name, states[-1].position, strict=True))
    return np.array([by_name[name] for name in config.arm.joints])
