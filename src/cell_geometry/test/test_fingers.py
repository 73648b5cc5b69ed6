"""Fingers and brackets from meshes, and faces not to touch, checked against the true solids."""

import numpy as np
import pytest
import trimesh
from manifold3d import Manifold, Mesh, OpType

from cell_core.bundle import load_bundle, write_parts
from cell_core.config import PartConfig, ToolConfig
from cell_core.errors import UserError
from cell_core.poses import from_rpy, invert, planar, transform
from cell_geometry.cad.refit import fit_to_tool
from cell_geometry.cad.regrasp import grasps_above, regrasped
from cell_geometry.cad.turning import find_turns
from cell_geometry.robot import FINGERS, GRIPPER_BODY
from cell_geometry.tool_shape import tool_blocks


def cube(size, at=(0, 0, 0)):
    return Manifold.cube(size).translate(at)


ROOT = cube((12, 20, 50), (0, -10, 0))
BROAD = ROOT + cube((5, 16, 75), (0, -6, 0))
NARROW = ROOT + cube((4, 6, 75), (0, -3, 0))
BLOCK = cube((50, 30, 20))
SIZES = {"finger": (0.012, 0.02, 0.075), "pad": (0.006, 0.02)}


@pytest.fixture
def save(tmp_path):
    def run(solid, name):
        mesh = solid.to_mesh()
        trimesh.Trimesh(mesh.vert_properties, mesh.tri_verts).export(tmp_path / f"{name}.stl")
        return str(tmp_path / f"{name}.stl")

    return run


@pytest.fixture
def fingers(save):
    def run(left=BROAD, right=NARROW, name="", **changes):
        files = {"left": save(left, f"left{name}"), "right": save(right, f"right{name}")}
        return ToolConfig(**{**SIZES, "finger_meshes": {**files, "units": "mm"}, **changes})

    return run


def with_(config, tool=None, **wishes):
    parts = {"part": PartConfig(**wishes)}
    return config.model_copy(update={"tool": tool or config.tool, "parts": parts})


def mounted(left, right, gap):
    """In the tool's frame, in metres."""
    pair = left.scale([0.001] * 3), right.scale([0.001] * 3).rotate((0, 0, 180))
    return [
        each.translate((x, 0, -0.075)) for each, x in zip(pair, (gap / 2, -gap / 2), strict=True)
    ]


def boxes_of(tool, gap, link):
    blocks = [block for block in tool_blocks(tool, gap) if block.name == link]
    solids = [Manifold.cube(block.size + 1e-6, True).transform(block.pose[:3]) for block in blocks]
    return Manifold.batch_boolean(solids, OpType.Add)


def held(part, index, rest_from_tool):
    pose = invert(rest_from_tool) @ part.resting_poses[index].rest_from_mesh
    vertices = transform(pose, part.mesh.vertices).astype(np.float32)
    return Manifold(Mesh(vertices, part.mesh.faces.astype(np.uint32)))


def closing_axes(part):
    """Those of the CAD file along which some grasp closes."""
    return {
        int(np.abs((invert(pose.rest_from_mesh) @ grasp.rest_from_tool)[:3, 0]).argmax())
        for pose in part.resting_poses
        for grasp in pose.grasps
    }


def test_a_few_boxes_contain_each_finger_closely(fingers):
    tapered = (ROOT + cube((3, 8, 1), (0, -4, 74))).hull()
    tool = fingers(BROAD, tapered)
    for link, true, spare in zip(FINGERS, mounted(BROAD, tapered, 0.03), (1.001, 1.1), strict=True):
        boxes = boxes_of(tool, 0.03, link)
        assert (true - boxes).is_empty()
        assert boxes.volume() < spare * true.volume()
    assert len(tool_blocks(tool, 0.03)) == 2 + 4 + 1


def test_boxes_contain_a_bracket_where_it_is_mounted(save):
    angle = cube((40, 60, 4)) + cube((40, 4, 50))
    place = {"xyz": (-0.02, 0.03, 0.01), "rpy": (0.3, 0.0, 0.5)}
    tool = ToolConfig(bracket={"mesh": save(angle, "angle"), **place})
    pose = planar(0, 0, -0.165, 0) @ from_rpy(*place.values())
    true, boxes = angle.scale([0.001] * 3).transform(pose[:3]), boxes_of(tool, 0, GRIPPER_BODY)
    assert (true - boxes).is_empty()
    assert boxes.volume() < np.prod(tool.body) + 1.05 * true.volume()


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"left": BROAD.translate((-2, 0, 0))}, "starts at x = -2.0 mm"),
        ({"left": BROAD.translate((0, 0, 3))}, "same z"),
        ({"finger": (0.008, 0.02, 0.075)}, r"Write finger: \[0.012, 0.02, 0.075\]"),
        ({"finger": (0.012, 0.02, 0.08)}, "exactly as long"),
        ({"pad": (0.01, 0.02)}, "right.stl is 0.0060 m wide"),
        ({"left": BROAD - cube((1, 30, 5), (0, -15, 60))}, "left.stl falls back"),
    ],
)
def test_meshes_that_belie_the_cell_file_are_refused(fingers, changes, reason):
    with pytest.raises(UserError, match=reason):
        tool_blocks(fingers(**changes), 0.0)


def test_unlike_fingers_grasp_and_turn_only_where_their_true_shapes_fit(
    examine_solid, cell_config, fingers
):
    config = with_(cell_config, fingers())
    notched = cube((60, 40, 30)) - cube((12, 8, 30), (24, 0, 0))
    for solid in (notched, cube((50, 30, 12)) + cube((20, 30, 45))):
        part = examine_solid(solid, config).part
        grips = [
            (index, grasp.rest_from_tool, grasp)
            for index, pose in enumerate(part.resting_poses)
            for grasp in pose.grasps
        ]
        turns = find_turns(part, config)
        assert turns
        for index, pose, grip in grips + [(t.source, t.source_from_tool, t) for t in turns]:
            body = held(part, index, pose)
            for gap in (grip.opening, grip.width + 2e-4):
                for finger in mounted(BROAD, NARROW, gap):
                    assert (finger ^ body).is_empty()
                    assert finger.transform(pose[:3]).bounding_box()[2] > 0.00149
            assert not any((f ^ body).is_empty() for f in mounted(BROAD, NARROW, grip.width - 2e-4))


def test_each_usable_way_round_is_a_grasp_of_its_own(examine_solid, cell_config, fingers):
    """Only the narrow finger fits the slot of this plate, which is too large to be spanned."""
    tool = fingers()
    assert not tool.is_symmetric
    plate = cube((90, 90, 6)) - cube((12, 50, 6), (39, 15, 0))
    part = examine_solid(plate, with_(cell_config, tool)).part
    pose = part.resting_poses[0]
    assert pose.grasps
    for grasp in pose.grasps:
        right = invert(pose.rest_from_mesh) @ grasp.rest_from_tool @ (-grasp.width / 2, 0, 0, 1)
        assert 0.014 < right[1] + part.centre[1] < 0.066

    lopsided = examine_solid(BLOCK + cube((10, 10, 25)), with_(cell_config, tool)).part
    assert len({round(g.yaw / np.pi * 2) % 4 for g in lopsided.resting_poses[0].grasps}) == 4


def test_a_low_bracket_stays_above_the_part(examine_solid, cell_config):
    tool = ToolConfig(bracket={"xyz": (0, 0.04, 0.14), "size": (0.02, 0.03, 0.02)})
    part = examine_solid(BLOCK, with_(cell_config, tool)).part
    for index, pose in enumerate(part.resting_poses):
        assert pose.grasps
        for grasp in pose.grasps:
            body = held(part, index, grasp.rest_from_tool)
            assert body.bounding_box()[2] > boxes_of(tool, 0, GRIPPER_BODY).bounding_box()[5]


@pytest.mark.parametrize(
    ("solid", "faces", "axes"),
    [
        (BLOCK, {"facing": (0, -1, 0)}, {0, 2}),
        (BLOCK, {"z": (0.02, 0.02)}, {0, 1}),
        # Nothing tells which of a square's sides is the one.
        (cube((30, 30, 12)), {"facing": (1, 0, 0)}, {2}),
    ],
)
def test_no_pad_presses_on_a_no_touch_face(examine_solid, cell_config, solid, faces, axes):
    config = with_(cell_config, no_touch=[faces])
    part = examine_solid(solid, config).part
    assert closing_axes(part) == axes
    for turn in find_turns(part, config):
        closing = invert(part.resting_poses[turn.source].rest_from_mesh) @ turn.source_from_tool
        assert np.abs(closing[:3, 0]).argmax() in axes


def test_a_region_leaves_the_rest_of_its_face_free(examine_solid, cell_config):
    part = examine_solid(cube((90, 30, 10)) + cube((8, 8, 14))).part
    pose = regrasped(part, with_(cell_config, no_touch=[{"x": (0.04, 0.09)}])).resting_poses[0]
    places = [transform(invert(pose.rest_from_mesh), g.rest_from_tool[:3, 3]) for g in pose.grasps]
    assert max(place[0] for place in places) + part.centre[0] + 0.008 < 0.04
    with pytest.raises(UserError, match=r"no_touch.0 matches no face.*to \[0.09, 0.03, 0.014\]"):
        regrasped(part, with_(cell_config, no_touch=[{"x": (40, 90)}]))


def test_grasps_above_a_height(examine_solid, cell_config):
    part = examine_solid(BLOCK).part
    assert min(grasp.z for grasp in grasps_above(part, 0, cell_config, 0.012)) == 0.012
    assert not grasps_above(part, 0, cell_config, 0.02)


def test_every_change_in_the_cell_file_reaches_the_grasps(
    examine_solid, cell_config, fingers, tmp_path
):
    pin = {"resting_pose": 0, "x": 0.004, "y": 0, "z": 0.003, "yaw": np.pi / 2}
    taught = with_(cell_config, fingers(), grasps=[pin], no_touch=[{"facing": (1, 0, 0)}])
    write_parts(tmp_path, [examine_solid(BLOCK, taught).part], taught.tool, {})
    bundle = load_bundle(tmp_path)
    assert fit_to_tool(bundle, taught) is bundle

    def fitted(tool=taught.tool, **wishes):
        return fit_to_tool(bundle, with_(cell_config, tool, **wishes)).parts["part"]

    [moved] = fitted(grasps=[{**pin, "x": -0.006}]).resting_poses[0].grasps
    assert moved.x == pytest.approx(-0.006)
    assert closing_axes(bundle.parts["part"]) == {1, 2}
    freed = fitted(grasps=[])
    assert (closing_axes(freed), freed.resting_poses[0].pinned) == ({0, 1, 2}, False)
    assert (
        fitted(fingers(NARROW, BROAD, "2")).resting_poses[0].basis
        != fitted().resting_poses[0].basis
    )
    with pytest.raises(UserError, match="too heavy"):
        fitted(force=0.1)
    with pytest.raises(UserError, match=r"parts\.part\.grasps\.0 .*no_touch"):
        fitted(grasps=[pin], no_touch=[{"facing": (0, 1, 0)}])
