"""Overlays and markers, against positions that are worked out by hand."""

import math
import re
from dataclasses import replace

import numpy as np
import pytest
import trimesh
import yaml
from visualization_msgs.msg import Marker

from cell.resources import DEFAULT_CONFIG
from cell_console.web.markers import markers
from cell_console.web.overlay import Painter, describe
from cell_core.bundle import Bundle
from cell_core.camera import Intrinsics, View
from cell_core.config import load_config
from cell_core.evidence import Choice, Look
from cell_core.parts import POINTING_DOWN, Mesh, Part, RestingPose
from cell_core.poses import planar
from cell_core.sightings import Placement, Sighting, Stranger
from cell_ros import topics

CONFIG = load_config(DEFAULT_CONFIG)
X, Y = 0.45, -0.15
CORNERS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
BOX = trimesh.creation.box((0.08, 0.04, 0.02))
REST = RestingPose(planar(0, 0, 0.01, 0), 1.0, 2, CORNERS * [0.04, 0.02], 0.02)
PART = Part("block", Mesh(BOX.vertices, BOX.faces), (), (REST,))
BUNDLE = Bundle(DEFAULT_CONFIG.parent, {"block": PART}, CONFIG.tool, {})

FOUND = Placement("block", 0, planar(X, Y, 0, math.pi / 2), 0.9)
SIGHTING = Sighting(0.0, (FOUND,), (Stranger(CORNERS * 0.01 + [X + 0.1, Y]),))
# The block's top is 1 m below the camera, so a millimetre there is a pixel.
VIEW = View(Intrinsics(640, 480, 1000, 1000, 319.5, 239.5), planar(X, Y, 1.02, 0) @ POINTING_DOWN)
LOOK = Look(np.zeros((480, 640, 3), np.uint8), None, VIEW, (), SIGHTING)
TOOL = planar(X, Y, 0.02, 0) @ POINTING_DOWN
CHOICE = Choice(FOUND, TOOL, planar(0, 0.4, 0, 0) @ TOOL, 0.05, 0.04, "a")


def paths(look, bundle=BUNDLE):
    return {shape["kind"]: shape["path"] for shape in Painter(CONFIG, bundle).shapes(look, CHOICE)}


def bounds(path):
    points = np.array(re.findall(r"-?[\d.]+", path), float).reshape(-1, 2)
    return [*points.min(0), *points.max(0)]


def test_the_outline_and_the_fingers_lie_where_the_camera_sees_them():
    drawn, (thickness, width, _) = paths(LOOK), CONFIG.tool.finger
    assert bounds(drawn["outline"]) == pytest.approx([300, 200, 340, 280], abs=0.6)
    reach, side = 25 + 1000 * thickness, 500 * width
    expected = [320 - reach, 240 - side, 320 + reach, 240 + side]
    assert bounds(drawn["grasp"]) == pytest.approx(expected, abs=0.1)


def test_nothing_is_drawn_of_what_lies_behind_the_camera():
    upwards = replace(LOOK, view=View(VIEW.intrinsics, planar(X, Y, 1, 0)))
    assert not any(paths(upwards).values())


def test_a_part_of_another_bundle_gets_no_outline():
    assert paths(LOOK, replace(BUNDLE, parts={})).keys() == {"region", "stranger", "grasp"}


def test_the_list_says_why_a_part_will_be_left():
    outside = replace(FOUND, world_from_rest=planar(X, 0.5, 0, 0))
    lines = describe(replace(SIGHTING, parts=(FOUND, outside)), CONFIG)
    assert [line["note"] for line in lines] == ["", "outside the pick region", "is never picked"]


def test_markers_replace_the_last_scene_and_stand_where_things_are():
    wipe, *scene = markers(CONFIG, BUNDLE, ["b"], SIGHTING, CHOICE).markers
    assert wipe.action == Marker.DELETEALL
    assert len({marker.id for marker in (wipe, *scene)}) == len(scene) + 1
    last = {marker.ns: marker for marker in scene}
    assert (last["parts"].pose.position.x, last["parts"].pose.position.y) == (X, Y)
    assert max(point.z for point in last["parts"].points) == 0.02
    assert max(point.x for point in last["strangers"].points) == pytest.approx(X + 0.11)
    assert [(dot.x, dot.y) for dot in last["occupied"].points] == CONFIG.targets["b"].places
    fingers = [marker.pose.position for marker in scene if marker.ns == "grasp"]
    assert fingers[1].x - fingers[0].x == pytest.approx(0.05 + CONFIG.tool.finger[0])
    assert fingers[0].z == pytest.approx(0.02 + CONFIG.tool.finger[2] / 2)


def test_the_rviz_file_names_the_cells_topics_and_frame():
    shown = yaml.safe_load(DEFAULT_CONFIG.with_name("cell.rviz").read_text())
    manager = shown["Visualization Manager"]
    named = {each["Topic"]["Value"] for each in manager["Displays"] if "Topic" in each}
    assert named == {f"/cell/{topics.MARKERS}", f"/cell/{topics.COLOUR_IMAGE}"}
    frames = {each.header.frame_id for each in markers(CONFIG, None, [], None, None).markers}
    assert frames == {manager["Global Options"]["Fixed Frame"]}
