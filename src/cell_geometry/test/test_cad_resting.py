import math

import numpy as np
import pytest
from manifold3d import Manifold

from cell_core.poses import transform
from cell_geometry.cad.analysis import analyse

DISC = Manifold.cylinder(10, 20, 20, 48, center=True)


def block(*size):
    return Manifold.cube(size, center=True)


def drill(diameter):
    return Manifold.cylinder(100, diameter / 2, diameter / 2, 16, center=True)


def symmetries(analysis):
    return [pose.symmetry for pose in analysis.part.resting_poses]


def test_a_box_rests_on_each_face_by_its_solid_angle(examine_solid):
    poses = examine_solid(block(50, 30, 20).rotate((20, 35, 50))).part.resting_poses
    diagonal = math.hypot(50, 30, 20)
    expected = [
        2 / math.pi * math.atan(a * b / (height * diagonal))
        for a, b, height in [(50, 30, 20), (50, 20, 30), (30, 20, 50)]
    ]
    assert [pose.probability for pose in poses] == pytest.approx(expected, abs=1e-4)
    assert [pose.symmetry for pose in poses] == [2, 2, 2]
    assert poses[0].footprint.max(axis=0) == pytest.approx([0.025, 0.015], abs=1e-5)


def test_frames_stand_on_the_table_below_the_centre_of_mass(examine_solid):
    part = examine_solid(block(60, 40, 15) - block(40, 30, 20).translate((20, 15, 0))).part
    assert sum(pose.probability for pose in part.resting_poses) == pytest.approx(1)
    for pose in part.resting_poses:
        heights = transform(pose.rest_from_mesh, part.mesh.vertices)[:, 2]
        assert (heights.min(), heights.max()) == pytest.approx((0, pose.height), abs=1e-9)
        assert pose.rest_from_mesh[:2, 3] == pytest.approx([0, 0], abs=1e-9)
        assert np.linalg.det(pose.rest_from_mesh) == pytest.approx(1)
        ahead = np.roll(pose.footprint, -1, axis=0)
        assert (pose.footprint[:, 0] * ahead[:, 1] > pose.footprint[:, 1] * ahead[:, 0]).all()


def test_a_thin_plate_does_not_stay_on_its_edge(examine_solid):
    assert symmetries(examine_solid(block(60, 60, 3))) == [4]


@pytest.mark.parametrize("sides", [24, 37, 200])
def test_a_rod_has_one_pose_on_its_side_and_one_on_end(examine_solid, sides):
    rod = examine_solid(Manifold.cylinder(40, 10, 10, sides))
    assert symmetries(rod) == [2, 0]
    assert rod.part.resting_poses[0].probability == pytest.approx(40 / math.hypot(40, 20), abs=0.01)


@pytest.mark.parametrize("sides", [3, 5, 6, 8])
def test_prisms_are_n_fold(examine_solid, sides):
    assert symmetries(examine_solid(Manifold.cylinder(8, 25, 25, sides)))[0] == sides


def test_a_bolt_circle_makes_a_disc_n_fold(examine_solid):
    disc = DISC
    for angle in (17, 137, 257):
        disc -= drill(4).translate((13, 0, 0)).rotate((0, 0, angle))
    assert symmetries(examine_solid(disc))[0] == 3


def test_one_small_hole_in_sight_breaks_symmetry_but_leaves_the_faces_alike(examine_solid):
    analysis = examine_solid(DISC - drill(3).translate((9, 7, 0)))
    flat = [pose for pose in analysis.part.resting_poses if pose.height < 0.011]
    assert [pose.symmetry for pose in flat] == [1]


def test_a_hidden_set_screw_hole_is_ignored_and_reported(examine_solid):
    analysis = examine_solid(DISC - drill(3).translate((0, 0, 55)).rotate((0, 90, 0)))
    assert symmetries(analysis) == [0, 2]
    assert "hidden from above" in analysis.notes[-1]
    outline = analysis.part.resting_poses[0].footprint
    assert np.linalg.norm(outline, axis=1) == pytest.approx(0.02, abs=5e-5)


def test_a_large_hidden_slot_breaks_symmetry(examine_solid):
    assert symmetries(examine_solid(DISC - block(20, 50, 4).translate((18, 0, 0))))[0] == 1


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("o2ac-ur/02-PANEL.step", [1, 1, 1, 1, 1]),
        ("SO-ARM100/Moving_Jaw_SO101.stl", [1, 1, 1, 1]),
        ("o2ac-ur/05_MBRFA30-2-P6.ply", [0, 2]),
        ("parak/Metal_Blank.stp", [4, 4, 1]),
    ],
)
def test_real_parts_have_their_symmetries_and_a_grasp_in_every_pose(
    real_cad, cell_config, name, expected
):
    poses = analyse(real_cad / name, cell_config, decompose=False).resting_poses
    assert [pose.symmetry for pose in poses] == expected
    assert all(pose.grasps for pose in poses)
