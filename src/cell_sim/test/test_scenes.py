import itertools

import numpy as np
import pytest
import shapely
import trimesh

from cell_core.errors import UserError
from cell_core.poses import transform
from cell_sim.distractors import draw_shape
from cell_sim.scenes import MIN_CONTRAST, make_scene

SEEDS = range(1_000_000, 1_000_120)


@pytest.fixture(scope="module")
def scenes(config, parts):
    return [make_scene(config, [*parts.values(), parts["block"]], seed) for seed in SEEDS]


def test_a_seed_gives_one_scene(config, parts):
    first, again, other = (make_scene(config, [parts["bar"]], SEEDS[i]) for i in (0, 0, 1))
    assert first == again
    assert first.parts != other.parts


def test_objects_lie_in_the_region_a_finger_apart(config, parts, scenes):
    (left, right), (near, far) = config.pick_region.x, config.pick_region.y
    assert config.finger_room == pytest.approx(0.02)
    for scene in scenes:
        assert [part.name for part in scene.parts] == [*parts, "block"]
        assert len(scene.distractors) == config.simulation.distractors
        solids = [transform(d.spot.pose(0), d.shape.mesh.vertices) for d in scene.distractors]
        for item in scene.parts:
            part = parts[item.name]
            pose = item.spot.pose(0) @ part.resting_poses[item.resting_pose].rest_from_mesh
            solids.append(transform(pose, part.mesh.vertices))
        outlines = [shapely.MultiPoint(solid[:, :2]).convex_hull for solid in solids]
        assert all(shapely.box(left, near, right, far).contains(outlines))
        assert min(a.distance(b) for a, b in itertools.combinations(outlines, 2)) >= 0.02


def test_resting_poses_follow_their_probability(scenes):
    drawn = [p.resting_pose for scene in scenes for p in scene.parts if p.name == "block"]
    assert np.mean(drawn) == pytest.approx(0.2, abs=0.07)


def test_no_object_has_the_colour_of_the_table(scenes):
    for scene in scenes:
        colours = [item.colour for item in (*scene.parts, *scene.distractors)]
        assert np.abs(np.subtract(colours, scene.surface.colour)).max(1).min() >= MIN_CONTRAST


def test_every_family_of_table_has_a_pattern_in_its_colour(scenes):
    surfaces = {scene.surface.family: scene.surface for scene in scenes}
    assert len(surfaces) == 6
    for surface in surfaces.values():
        texture = surface.texture()
        assert texture.mean((0, 1)) == pytest.approx(surface.colour, abs=MIN_CONTRAST)
        assert texture[..., 1].std() > 0.003


def test_distractors_are_solids_no_taller_than_perception_assumes():
    random = np.random.default_rng(0)
    for _ in range(60):
        mesh = draw_shape(random, max_height=0.03).mesh
        assert mesh.vertices[:, 2].min() == 0
        assert mesh.vertices[:, 2].max() <= 0.03
        solid = trimesh.Trimesh(mesh.vertices, mesh.faces)
        assert 0.25 < solid.volume / np.prod(solid.extents) < 1.001


def test_too_many_objects_are_refused(config, parts):
    with pytest.raises(UserError, match="do not fit in pick_region"):
        make_scene(config, [parts["bar"]] * 45, SEEDS[0])
