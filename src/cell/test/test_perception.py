"""The perception stages on the simulated camera's images."""

import math
from dataclasses import replace

import numpy as np
import pytest
import shapely

from cell.bench.judge import pose_error
from cell_core.parts import Grasp
from cell_core.poses import planar, transform, yaw_of
from cell_core.sightings import Placement
from cell_core.slots import slots_of
from cell_grasping.choice import GraspChooser
from cell_matching.matcher import least_fit
from cell_sim.scenes import make_scene


@pytest.mark.parametrize(
    ("mode", "millimetres", "degrees"), [("high-precision", 1, 1), ("real-time", 4, 6)]
)
def test_an_l_shaped_part_has_four_different_yaws(bundle, lay_out, mode, millimetres, degrees):
    spots = [(0.36, -0.29, 66), (0.54, -0.29, 156), (0.36, -0.01, 246), (0.54, -0.01, 336)]
    cell = lay_out(*[("bracket", x, y, math.radians(yaw)) for x, y, yaw in spots], mode=mode)
    found = cell.locate(cell.clock.now()).parts
    pose = bundle.parts["bracket"].resting_poses[0]
    assert [(each.part, each.resting_pose) for each in found] == [("bracket", 0)] * 4
    for truth in cell.world.truth():
        errors = [pose_error(pose, truth.world_from_mesh, each.world_from_rest) for each in found]
        nearest = min(errors, key=lambda error: error.distance)
        assert nearest.distance < millimetres / 1000
        assert nearest.angle < math.radians(degrees)


def test_twins_and_faces_are_told_apart(config, bundle, lay_out):
    cell = lay_out()
    for seed in range(1_000_000, 1_000_003):
        cell.world.load(make_scene(config, list(bundle.parts.values()) * 2, seed))
        found = sorted(
            (each.part, each.resting_pose) for each in cell.locate(cell.clock.now()).parts
        )
        assert found == sorted((each.name, each.resting_pose) for each in cell.world.truth())


def test_a_look_alike_of_another_size_is_refused(bundle, lay_out):
    cell = lay_out(("bracket", 0.45, -0.15, 1))
    stamp, image, view = cell.capture(cell.clock.now())
    assert len(cell.pipeline.see(stamp, image, view).parts) == 1
    # Believing the camera to be further off makes the same picture that of a larger object.
    further = replace(view, world_from_camera=planar(0, 0, 0.13, 0) @ view.world_from_camera)
    sighting = cell.pipeline.see(stamp, image, further)
    assert sighting.parts == ()
    assert [stranger.resembles for stranger in sighting.strangers] == ["bracket"]


def test_a_two_fold_part_is_one_steady_grasp_with_the_smaller_wrist_turn(config, bundle, lay_out):
    cell = lay_out()
    kinematics = cell.world.kinematics
    grasp = Grasp(0, 0, 0.003, 0.3, 0.03, 0.04, 1)
    pose = replace(bundle.parts["cleat"].resting_poses[0], symmetry=2, grasps=(grasp,))
    parts = {"cleat": replace(bundle.parts["cleat"], resting_poses=(pose,))}
    chooser, slot = GraspChooser(config, parts, {}, cell.motion), slots_of(config)["a"]
    moves = [
        chooser.to_slot(Placement("cleat", 0, planar(0.45, -0.15, 0, yaw), 1), slot, []).reach
        for yaw in np.radians([1, 181, 359, 179])
    ]
    assert np.ptp(np.unwrap([yaw_of(move.goal) for move in moves])) < math.radians(2.1)
    start = cell.motion.joints()
    assert abs(kinematics.solutions(moves[0].goal, start)[0][5] - start[5]) <= math.pi / 2


def test_unknown_objects_are_never_parts_and_are_kept_clear_of(config, lay_out):
    cell = lay_out()
    crowded = config.simulation.model_copy(update={"distractors": 8})
    overhangs = []
    for seed in range(1_000_000, 1_000_010):
        scene = make_scene(config.model_copy(update={"simulation": crowded}), [], seed)
        cell.world.load(scene)
        sighting = cell.locate(cell.clock.now())
        assert sighting.parts == ()
        kept_clear = shapely.union_all([shapely.Polygon(s.footprint) for s in sighting.strangers])
        for other, pose in zip(scene.distractors, cell.world.distractor_poses(), strict=True):
            corners = shapely.points(transform(pose, other.shape.mesh.vertices)[:, :2])
            overhangs.append(shapely.distance(corners, kept_clear).max())
    assert np.percentile(overhangs, 95) < config.grasping.margin


def test_a_part_that_could_lie_either_way_is_turned_for_a_second_look(bundle, lay_out):
    cell = lay_out(("flange", 0.45, -0.1, 1))
    (truth,), looks, locate = cell.world.truth(), [], cell.locate

    def unsure_at_first(after):
        sighting = locate(after)
        (found,) = sighting.parts
        looks.append(found.world_from_rest)
        return replace(sighting, parts=(replace(found, ambiguous=len(looks) == 1),))

    cell.locate = unsure_at_first
    placed = cell.picker.grasp("flange")
    assert (placed.target, placed.tries) == ("a", 2)
    assert list(cell.picker.targets.occupants) == ["a"]
    assert math.dist(looks[0][:2, 3], looks[1][:2, 3]) > 0.1
    pose = bundle.parts["flange"].resting_poses[0]
    assert pose_error(pose, truth.world_from_mesh, placed.found.world_from_rest).is_seated(pose, 0)


def test_slight_doubt_rules_out_a_part_that_shares_only_some_edges():
    assert least_fit(1.0, 0.55) == 0.55
    assert 0.62 < least_fit(0.96, 0.55) < 0.68
    assert least_fit(0.0, 0.55) == 0.97
    assert least_fit(0.96, 0.9) > 0.9
