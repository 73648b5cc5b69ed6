"""What `cell inspect` says of a part."""

from collections.abc import Sequence
from typing import Any

from cell_core.arrays import Floats
from cell_core.parts import RestingPose
from cell_core.slots import format_direction
from cell_geometry.cad.analysis import Analysis
from cell_geometry.cad.facing import Facing
from cell_geometry.cad.units import format_size


def as_json(analysis: Analysis, facings: Sequence[Facing] = ()) -> dict[str, Any]:
    poses = analysis.part.resting_poses
    return {
        "name": analysis.part.name,
        "extents_mm": [round(float(side) * 1000, 3) for side in analysis.extents],
        "mass_kg": analysis.mass,
        "resting_poses": [
            {
                "probability": pose.probability,
                "symmetry": pose.symmetry,
                "up": _rounded(pose.rest_from_mesh[2, :3]),
                "grasps": len(pose.grasps),
                "no_grasp_reason": pose.no_grasp_reason,
            }
            for pose in poses
        ],
        "face_up": [
            {
                "target": facing.target,
                "up": _rounded(facing.up),
                "resting_pose": facing.resting_pose,
                "regrasps": [facing.regrasps.get(index) for index in range(len(poses))],
                "problem": facing.problem,
            }
            for facing in facings
        ],
        "notes": list(analysis.notes),
    }


def as_text(analysis: Analysis, facings: Sequence[Facing] = ()) -> str:
    part = analysis.part
    lines = [f"{part.name}: {format_size(analysis.extents)}, {analysis.mass * 1000:.1f} g"]
    lines += [*analysis.notes, ""]
    for index, pose in enumerate(part.resting_poses):
        lines.append(f"Resting pose {caption(index, pose)}")
        lines.append(f"  up in the CAD file: {format_direction(pose.rest_from_mesh[2, :3])}")
        if pose.grasps:
            best = pose.grasps[0]
            place = ", ".join(
                f"{key}: {round(getattr(best, key), 4) + 0.0}" for key in ("x", "y", "z", "yaw")
            )
            lines.append(
                f"  best, {best.width * 1000:.1f} mm wide: {{resting_pose: {index}, {place}}}"
            )
        else:
            lines.append(f"  {pose.no_grasp_reason}")
    if not any(pose.grasps for pose in part.resting_poses):
        lines += ["", "The gripper cannot hold this part. It can still be taught for detection."]
    for facing in facings:
        lines += ["", f"{facing.target}, with {format_direction(facing.up)} up"]
        lines += [f"  {line}" for line in _ways(facing, len(part.resting_poses))]
    return "\n".join(lines)


def caption(index: int, pose: RestingPose) -> str:
    symmetry = {0: "round", 1: "no symmetry"}.get(pose.symmetry, f"{pose.symmetry}-fold")
    grasps = {0: "no grasp", 1: "1 grasp"}.get(len(pose.grasps), f"{len(pose.grasps)} grasps")
    return f"{index}: {pose.probability:.1%}, {symmetry}, {grasps}"


def _ways(facing: Facing, poses: int) -> list[str]:
    if facing.problem:
        return [f"refused from every resting pose. {facing.problem}"]
    ways: dict[str, list[str]] = {}
    for index in sorted(range(poses), key=lambda index: facing.regrasps.get(index, poses)):
        count = facing.regrasps.get(index)
        way = {None: "refused", 0: "in one grasp", 1: "1 regrasp"}.get(count, f"{count} regrasps")
        ways.setdefault(way, []).append(str(index))
    return [f"{way}: from resting pose {', '.join(indices)}" for way, indices in ways.items()]


def _rounded(direction: Floats) -> list[float]:
    return [round(float(value), 4) + 0.0 for value in direction]
