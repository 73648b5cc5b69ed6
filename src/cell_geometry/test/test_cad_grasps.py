import math

import numpy as np
import pytest
from manifold3d import Manifold, Mesh

from cell_core.config import PartConfig, PinnedGrasp
from cell_core.errors import UserError
from cell_core.poses import invert, transform, wrap_yaw
from cell_geometry.cad.pieces import MAX_PIECES

BLOCK = Manifold.cube((60, 30, 12))
ANGLE = Manifold.cube((60, 50, 5)) + Manifold.cube((60, 4, 35))
MUSHROOM = Manifold.cylinder(20, 12, 12, 32) + Manifold.cylinder(6, 20, 20, 32)
RING = Manifold.cylinder(15, 55, 55, 64) - Manifold.cylinder(15, 47, 47, 64)


def seen_from_tool(part, pose, grasp):
    tool_from_mesh = invert(grasp.rest_from_tool) @ pose.rest_from_mesh
    vertices = transform(tool_from_mesh, part.mesh.vertices) * 1000
    return Manifold(Mesh(vertices.astype(np.float32), part.mesh.faces.astype(np.uint32)))


def finger(tool, side, gap):
    """The volume that a finger sweeps on its way down, in millimetres in the tool frame."""
    thickness, breadth, _ = np.array(tool.finger) * 1000
    box = Manifold.cube((thickness, breadth, 400), center=True)
    return box.translate((side * (gap * 1000 + thickness) / 2, 0, -200))


def pin(config, **values):
    grasp = PinnedGrasp(**{"resting_pose": 0, "x": 0, "y": 0, "z": 0.003, "yaw": 0, **values})
    return config.model_copy(update={"parts": {"part": PartConfig(grasps=(grasp,))}})


@pytest.mark.parametrize("solid", [ANGLE, MUSHROOM, RING, Manifold.cube((25, 20, 110))])
def test_fingers_come_down_freely_and_both_stop_at_the_width(examine_solid, cell_config, solid):
    part, tool = examine_solid(solid).part, cell_config.tool
    assert part.resting_poses[0].grasps
    for pose in part.resting_poses:
        for grasp in pose.grasps:
            body = seen_from_tool(part, pose, grasp)
            assert grasp.z >= 0.0015
            assert grasp.z + tool.finger[2] > pose.height
            assert grasp.width + 2 * tool.clearance - 1e-6 <= grasp.opening <= tool.stroke
            for side in (-1, 1):
                for gap in (grasp.opening, grasp.width + 1e-5):
                    assert (body ^ finger(tool, side, gap)).is_empty()
                assert not (body ^ finger(tool, side, grasp.width - 1e-4)).is_empty()


def test_a_block_is_best_held_at_its_middle_and_offers_both_directions(examine_solid):
    grasps = examine_solid(BLOCK).part.resting_poses[0].grasps
    assert (grasps[0].x, grasps[0].y) == pytest.approx((0, 0), abs=1e-6)
    assert {round(grasp.width, 4) for grasp in grasps} == {0.03, 0.06}
    assert [g.quality for g in grasps] == pytest.approx(sorted(g.quality for g in grasps)[::-1])


def test_copies_under_symmetry_are_left_out(examine_solid):
    grasps = examine_solid(Manifold.cube((40, 40, 10))).part.resting_poses[0].grasps
    assert sum(math.hypot(grasp.x, grasp.y) < 0.001 for grasp in grasps) == 1
    assert all(abs(wrap_yaw(grasp.yaw, 4)) < 1e-3 for grasp in grasps)


def test_a_ring_wider_than_the_stroke_is_held_by_its_wall(examine_solid):
    assert examine_solid(RING).part.resting_poses[0].grasps[0].width == pytest.approx(
        0.009, abs=1e-3
    )


@pytest.mark.parametrize(
    ("solid", "reason"),
    [
        (Manifold.cube((120, 100, 8)), "too wide: 120.0 mm by 100.0 mm"),
        (Manifold.cube((40, 30, 1)), "too flat: 1.0 mm"),
        (Manifold.cylinder(20, 30, 0, 48), "no opposed faces"),
        (Manifold.cube((70, 290, 70)), "too heavy: 3.84 kg"),
    ],
)
def test_a_pose_without_a_grasp_says_why(examine_solid, solid, reason):
    poses = examine_solid(solid).part.resting_poses
    lowest = min(poses, key=lambda pose: pose.height)
    assert not lowest.grasps
    assert reason in lowest.no_grasp_reason


def test_a_pinned_grasp_replaces_the_list_of_its_pose(examine_solid, cell_config):
    poses = examine_solid(BLOCK, pin(cell_config, x=0.01, yaw=math.pi / 2)).part.resting_poses
    (grasp,) = poses[0].grasps
    assert (grasp.x, grasp.z, grasp.width) == pytest.approx((0.01, 0.003, 0.03))
    assert len(poses[1].grasps) > 1


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ({"resting_pose": 7}, "numbered 0 to 2"),
        ({"z": 0.02}, "z is 0.02 m"),
        ({"y": 0.2}, "nothing between"),
        ({"x": 0.005}, "would touch first"),
        ({"yaw": 0.8}, "no opposed faces"),
    ],
)
def test_a_bad_pin_is_refused_with_the_reason(examine_solid, cell_config, values, reason):
    with pytest.raises(UserError, match=f"parts.part.grasps.0 .*{reason}"):
        examine_solid(BLOCK, pin(cell_config, **values))


@pytest.mark.parametrize(
    ("solid", "most"), [(BLOCK, 1), (ANGLE, 2), (MUSHROOM, 2), (RING, MAX_PIECES)]
)
def test_pieces_are_few_and_cover_the_part_closely(examine_solid, solid, most):
    part = examine_solid(solid, decompose=True).part
    assert len(part.pieces) <= most
    volume = sum(Manifold.hull_points(piece * 1000).volume() for piece in part.pieces)
    assert 0.999 < volume / solid.volume() < 1.25
    assert np.ptp(np.vstack(part.pieces), axis=0) == pytest.approx(
        np.ptp(part.mesh.vertices, axis=0)
    )
