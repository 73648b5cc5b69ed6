"""Turns are checked with solid booleans, which share nothing with the search."""

import math

import numpy as np
import pytest
from manifold3d import CrossSection, Manifold, Mesh

from cell_core.config import PartConfig
from cell_core.poses import invert, transform
from cell_geometry.cad.turning import find_turns
from cell_geometry.tool_shape import tool_blocks
from cell_geometry.turns import Turn, regrasps_needed

BLOCK = Manifold.cube((50, 30, 20))
ANGLE = Manifold.cube((50, 40, 8)) + Manifold.cube((8, 40, 30))
BUSH = Manifold.cylinder(22, 12, 12, 48) + Manifold.cylinder(6, 14, 14, 48)
CROSS_DRILLED = BLOCK - Manifold.cylinder(12, 7, 7, 24).translate((14, 15, 8))


def solid_of(part, pose):
    vertices = transform(pose, part.mesh.vertices).astype(np.float32)
    return Manifold(Mesh(vertices, part.mesh.faces.astype(np.uint32)))


def boxes(tool, gap):
    return [Manifold.cube(b.size, True).transform(b.pose[:3]) for b in tool_blocks(tool, gap)]


def steps(turns):
    return {(turn.source, turn.destination) for turn in turns}


@pytest.mark.parametrize("solid", [BLOCK, ANGLE, BUSH])
def test_a_turn_holds_the_part_alike_at_both_ends_and_clears_the_table(
    examine_solid, cell_config, solid
):
    part, tool = examine_solid(solid).part, cell_config.tool
    turns = find_turns(part, cell_config)
    assert len(regrasps_needed(turns, [0])) >= 3
    assert [t.quality for t in turns] == pytest.approx(sorted(t.quality for t in turns)[::-1])
    for turn in turns:
        held = []
        ends = (turn.source, turn.source_from_tool), (turn.destination, turn.destination_from_tool)
        for index, pose in ends:
            assert pose[2, 0] == pytest.approx(0, abs=1e-6)
            assert -pose[2, 2] >= math.cos(math.radians(50))
            held.append(solid_of(part, invert(pose) @ part.resting_poses[index].rest_from_mesh))
            for box in boxes(tool, turn.opening):
                assert box.transform(pose[:3]).bounding_box()[2] > 0.00149
                way_in = (box + box.translate((0, 0, -0.2))).hull()
                assert (way_in ^ held[-1]).is_empty()
        assert (held[0] - held[1]).volume() < 0.01 * held[0].volume()
        assert all((box ^ held[0]).is_empty() for box in boxes(tool, turn.width + 1e-5))
        assert sum(not (box ^ held[0]).is_empty() for box in boxes(tool, turn.width - 1e-4)) == 2


def test_every_copy_of_the_destination_is_a_way_to_it(examine_solid, cell_config):
    """This house's two gables are one pose, and from its roof it can be tipped on to either."""
    outline = CrossSection([[(-25, 0), (25, 0), (25, 20), (0, 27), (-25, 20)]])
    part = examine_solid(outline.extrude(30)).part
    ups = np.array([pose.rest_from_mesh[2, :3] for pose in part.resting_poses])
    roof, end = np.argmin(ups[:, 1]), np.argmax(np.abs(ups[:, 2]))
    assert part.resting_poses[roof].symmetry == 1
    turns = [t for t in find_turns(part, cell_config) if (t.source, t.destination) == (roof, end)]
    mesh_from_rest = invert(part.resting_poses[roof].rest_from_mesh)
    leans = {np.sign((mesh_from_rest @ turn.source_from_tool)[2, 2]) for turn in turns}
    assert leans == {-1, 1}


def test_a_round_part_may_be_laid_down_at_any_roll(examine_solid, cell_config):
    hole = Manifold.cylinder(14, 1.5, 1.5, 12).translate((8, 0, 0))
    part = examine_solid(Manifold.cylinder(14, 15, 15, 48) - hole).part
    standing = next(i for i, p in enumerate(part.resting_poses) if p.height < 0.015)
    assert part.resting_poses[standing].symmetry == 1
    turns = [turn for turn in find_turns(part, cell_config) if turn.source == standing]
    assert len({tuple(turn.source_from_tool[:2, 2].round(2)) for turn in turns}) >= 6


def test_upside_down_takes_two_turns(examine_solid, cell_config):
    part = examine_solid(CROSS_DRILLED).part
    ups = [pose.rest_from_mesh[2, 2] for pose in part.resting_poses]
    needed = regrasps_needed(find_turns(part, cell_config), [int(np.argmax(ups))])
    assert needed == {index: round(1 - up) for index, up in enumerate(ups)}


def test_a_weak_grip_turns_only_where_it_holds_near_the_centre_of_mass(examine_solid, cell_config):
    """On a plate the fingers reach only a corner of the edge, which lies above the centre."""
    part = examine_solid(Manifold.cube((60, 40, 9))).part
    weak = cell_config.model_copy(update={"parts": {"part": PartConfig(force=0.8)}})
    assert (0, 1) in steps(find_turns(part, cell_config))
    assert 2 * 0.8 * 0.8 > 2 * 9.81 * 2700 * 60 * 40 * 9e-9, "it bears the weight alone"
    assert (0, 1) not in steps(find_turns(part, weak))


def test_regrasps_are_counted_along_the_direction_of_the_turns():
    pairs = [(1, 0), (2, 1), (3, 2), (3, 0), (0, 4), (5, 6), (6, 5)]
    turns = [Turn(*pair, np.eye(4), np.eye(4), 0.01, 0.02, 1.0) for pair in pairs]
    assert regrasps_needed(turns, [0]) == {0: 0, 1: 1, 2: 2, 3: 1}
    assert regrasps_needed(turns, []) == {}
