"""Checks of the cell file, the calibration and the bundle."""

import itertools
import math
from collections.abc import Iterator

import numpy as np
import trimesh

from cell.doctor.findings import Finding, error, ok, warning
from cell_core.arrays import Floats
from cell_core.bundle import Bundle
from cell_core.calibration import Calibration
from cell_core.config import CellConfig
from cell_core.errors import Failure, UserError
from cell_core.moves import TABLE, Move
from cell_core.parts import POINTING_DOWN
from cell_core.poses import planar
from cell_core.slots import slots_of
from cell_geometry.cad.refit import fit_to_tool
from cell_geometry.fixtures import target_blocks
from cell_geometry.suitability import check_bundle
from cell_motion.route import PLANNING_CLEARANCE, find_route, goal_posture
from cell_motion.scene import Layout, Scene

RATED_PAYLOADS = {
    "fr3": 3,
    "ur3": 3,
    "ur3e": 3,
    "ur5": 5,
    "ur5e": 5,
    "ur7e": 7.5,
    "ur8long": 10,
    "ur10": 10,
    "ur10e": 12.5,
    "ur12e": 12.5,
    "ur15": 15,
    "ur16e": 16,
    "ur18": 18,
    "ur20": 20,
    "ur30": 30,
}
"""Kilograms, from the makers' data sheets."""
FRANKA_PART = 0.25
"""Kilograms that its torque controller, which is not told of a part, bears within its accuracy."""
GOOD_CALIBRATION = 0.001
"""Half the distance by which a placed part may be off, m."""
GOOD_REHEARSAL = 0.9
# Where the finger tips are tried, above the table or a target, and how they get there. Metres.
GRASP_HEIGHT = 0.005
APPROACH = 0.05
HEADINGS = 4


def check_payload(config: CellConfig, bundle: Bundle, real: bool) -> Iterator[Finding]:
    meshes = (part.mesh for part in bundle.parts.values())
    volume = max(trimesh.Trimesh(mesh.vertices, mesh.faces).volume for mesh in meshes)
    part = volume * config.simulation.density
    mass = config.tool.mass + part
    rated = RATED_PAYLOADS[config.arm.model]
    summary = f"The tool and the heaviest part weigh {mass:.2f} kg, of a rated {rated:g} kg."
    if mass > rated:
        yield error("payload", summary, "Lighten the tool, or correct tool.mass, which is in kg.")
    elif real and config.arm.family.vendor == "franka" and part > FRANKA_PART:
        yield warning(
            "payload",
            f"The heaviest part weighs {part:.2f} kg, and will make the arm sag by millimetres.",
            "Use lighter parts, or raise the gains in config/drivers/franka_controllers.yaml.",
        )
    elif real and config.tool.payload is None:
        yield warning(
            "payload",
            "The cell file does not state the tool's mass, so the robot keeps its own setting.",
            "Weigh all that the flange carries, and set tool.mass and tool.centre_of_mass.",
        )
    else:
        yield ok("payload", summary)


def check_calibration(
    config: CellConfig, calibration: Calibration | None, real: bool
) -> Iterator[Finding]:
    if real and config.arm.family.vendor == "ur" and not config.arm.factory_calibration:
        yield warning(
            "calibration",
            "The arm's kinematics are nominal, which on a UR is off by millimetres.",
            "Extract its factory calibration with ur_calibration, set arm.factory_calibration, "
            "and only then calibrate the camera.",
        )
    if calibration is None:
        fix = "Run `cell calibrate --out FILE`, then start the cell with calibration:=FILE."
        yield (
            error("calibration", "The camera's pose has not been measured.", fix)
            if real
            else ok("calibration", "None is needed without a real arm.")
        )
        return
    for name in ("camera", "table", "tool"):
        if measured := getattr(calibration, name):
            summary = (
                f"The {name} was measured on {measured.date:%Y-%m-%d}, "
                f"to {measured.expected_error * 1000:.2f} mm."
            )
            yield (
                ok("calibration", summary)
                if measured.expected_error <= GOOD_CALIBRATION
                else warning("calibration", summary, "Measure it again: see docs/calibration.md.")
            )


def check_reach(config: CellConfig) -> Iterator[Finding]:
    layout, view = Layout(config), np.array(config.arm.viewing_joints)
    if obstruction := posture_fault(layout, view):
        yield error(
            "reach",
            f"At the viewing joints {obstruction}.",
            "Change arm.view or arm.home, or correct the workspace and the obstacles.",
        )
        return
    region, table = config.pick_region, config.table.height
    spots = {
        f"pick_region's corner ({x:g}, {y:g})": (planar(x, y, table, 0), TABLE)
        for x, y in itertools.product(region.x, region.y)
    }
    for block in target_blocks(config):
        top = block.pose[2, 3] + block.size[2] / 2
        for slot in slots_of(config).values():
            if slot.target == block.name:
                x, y = slot.frame[:2, 3]
                spots[f"target '{slot.name}'"] = planar(x, y, top, 0), block.name
    faults = {name: _reach_fault(layout, view, *spot) for name, spot in spots.items()}
    for name, fault in faults.items():
        if fault:
            yield error("reach", f"At {name}: {fault}", "Move it, or clear the way to it.")
    if not any(faults.values()):
        yield ok("reach", "The tool reaches every target, and each corner of the pick region.")


def posture_fault(layout: Layout, joints: Floats) -> str:
    """Why no move can start from this posture, if none can."""
    if not layout.in_workspace(layout.kinematics.tool_pose(joints)[:3, 3]):
        return "the tool is outside the workspace"
    scene = Scene(layout, Move(joints, gap=layout.config.tool.stroke))
    return str(scene.collision(joints[None], PLANNING_CLEARANCE) or "")


def _reach_fault(layout: Layout, view: Floats, spot: Floats, surface: str) -> str:
    """Empty if the tool can come down there with the fingers in some direction."""
    fault = ""
    for yaw in np.linspace(0, math.tau, HEADINGS, endpoint=False):
        pose = spot @ planar(0, 0, GRASP_HEIGHT, yaw) @ POINTING_DOWN
        move = Move(pose, approach=APPROACH, contacts=(surface,))
        try:
            find_route(Scene(layout, move), move, view, goal_posture(layout, pose, view))
        except Failure as failure:
            fault = failure.message
        else:
            return ""
    return fault


def check_parts(config: CellConfig, bundle: Bundle) -> Iterator[Finding]:
    try:
        check_bundle(config, bundle)
        bundle = fit_to_tool(bundle, config)
    except UserError as refusal:
        yield error("bundle", str(refusal), "Correct that, then start the cell again.")
        return
    yield ok("bundle", f"It suits this camera and gripper: {', '.join(bundle.parts)}.")
    for name, score in bundle.record.get("rehearsal", {}).items():
        if score["successes"] < GOOD_REHEARSAL * score["attempts"]:
            yield warning(
                "bundle",
                f"In its rehearsal '{name}' was placed {score['successes']} times "
                f"of {score['attempts']}.",
                "Read the bundle's report, and look at the part with `cell inspect`.",
            )
