"""What `cell inspect` says of a part."""

from typing import Any

from cell_core.parts import RestingPose
from cell_geometry.cad.analysis import Analysis
from cell_geometry.cad.units import format_size


def as_json(analysis: Analysis) -> dict[str, Any]:
    return {
        "name": analysis.part.name,
        "extents_mm": [round(float(side) * 1000, 3) for side in analysis.extents],
        "mass_kg": analysis.mass,
        "resting_poses": [
            {
                "probability": pose.probability,
                "symmetry": pose.symmetry,
                "grasps": len(pose.grasps),
                "no_grasp_reason": pose.no_grasp_reason,
            }
            for pose in analysis.part.resting_poses
        ],
        "notes": list(analysis.notes),
    }


def as_text(analysis: Analysis) -> str:
    part = analysis.part
    lines = [f"{part.name}: {format_size(analysis.extents)}, {analysis.mass * 1000:.1f} g"]
    lines += [*analysis.notes, ""]
    for index, pose in enumerate(part.resting_poses):
        lines.append(f"Resting pose {caption(index, pose)}")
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
    return "\n".join(lines)


def caption(index: int, pose: RestingPose) -> str:
    symmetry = {0: "round", 1: "no symmetry"}.get(pose.symmetry, f"{pose.symmetry}-fold")
    grasps = {0: "no grasp", 1: "1 grasp"}.get(len(pose.grasps), f"{len(pose.grasps)} grasps")
    return f"{index}: {pose.probability:.1%}, {symmetry}, {grasps}"
