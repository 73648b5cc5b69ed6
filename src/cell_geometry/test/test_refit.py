"""A part that was taught for one gripper, in a cell with another."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from manifold3d import Manifold, OpType

from cell_core.bundle import load_bundle, write_parts
from cell_core.config import PartConfig, PinnedGrasp, ToolConfig
from cell_core.errors import UserError
from cell_geometry.cad.refit import fit_to_tool

ROOT = Path(__file__).parents[3]
BAR = Manifold.cube((70, 30, 12))
OTHER = ToolConfig(stroke=0.06, finger=(0.02, 0.012, 0.04))
PIN = PinnedGrasp(resting_pose=0, x=0.004, y=0, z=0.003, yaw=np.pi / 2)


@pytest.fixture
def teach(examine_solid, cell_config, tmp_path):
    def run(solid, **changes):
        config = cell_config.model_copy(update=changes)
        write_parts(tmp_path, [examine_solid(solid, config, True).part], config.tool, {})
        return load_bundle(tmp_path)

    return run


@pytest.fixture
def fit(cell_config):
    def run(bundle, tool, **changes):
        fitted = fit_to_tool(bundle, cell_config.model_copy(update={"tool": tool, **changes}))
        return fitted.parts["part"].resting_poses

    return run


def test_the_grasps_are_as_good_as_if_taught_for_that_gripper(teach, fit):
    bundle, direct = teach(BAR), teach(BAR, tool=OTHER).parts["part"].resting_poses
    assert max(g.opening for g in bundle.parts["part"].resting_poses[0].grasps) > OTHER.stroke
    for pose, expected in zip(fit(bundle, OTHER), direct, strict=True):
        best = [(g.width, g.opening, g.z, g.quality) for g in (pose.grasps[0], expected.grasps[0])]
        assert best[0] == pytest.approx(best[1], abs=1e-4)
        assert max(grasp.opening for grasp in pose.grasps) <= OTHER.stroke


def test_pins_are_kept_from_the_bundle_and_from_the_cell_file(teach, fit):
    pins = {"part": PartConfig(grasps=(PIN,))}
    for poses in (fit(teach(BAR, parts=pins), OTHER), fit(teach(BAR), OTHER, parts=pins)):
        [kept] = poses[0].grasps
        assert (kept.x, kept.y, kept.z, kept.yaw) == pytest.approx(
            (0.004, 0, 0.003, np.pi / 2), abs=1e-6
        )
        assert len(poses[1].grasps) > 1


def test_no_found_grasp_replaces_a_pin_that_does_not_fit(teach, fit):
    lengthwise = PIN.model_copy(update={"x": 0.0, "yaw": 0.0})
    poses = fit(teach(BAR, parts={"part": PartConfig(grasps=(lengthwise,))}), OTHER)
    assert not poses[0].grasps
    assert "pinned" in poses[0].no_grasp_reason
    assert poses[1].grasps


@pytest.mark.parametrize(
    ("tool", "why"), [(ToolConfig(stroke=0.015), "too wide"), (ToolConfig(force=0.1), "too heavy")]
)
def test_a_part_that_cannot_be_held_is_refused(teach, fit, tool, why):
    with pytest.raises(UserError, match=f"cannot hold 'part'.*{why}"):
        fit(teach(BAR), tool)


def test_a_gripper_that_only_opens_fully_comes_down_clear_of_the_part(teach, fit):
    fork = Manifold.cube((90, 90, 12)) - Manifold.cube((80, 50, 12)).translate((10, 10, 0))
    bundle, tool = (
        teach(fork),
        ToolConfig(stroke=0.11, driver="digital", wiring={"close_output": 0}),
    )
    part, pose = bundle.parts["part"], fit(bundle, tool)[0]
    solid = Manifold.batch_boolean([Manifold.hull_points(p) for p in part.pieces], OpType.Add)
    solid = solid.transform(pose.rest_from_mesh[:3])
    assert pose.grasps
    for grasp in pose.grasps:
        assert grasp.opening == tool.stroke
        for side in (1, -1):
            place = (side * (tool.stroke + tool.finger[0]) / 2, 0, -tool.finger[2] / 2)
            finger = Manifold.cube(tool.finger, True).translate(place)
            assert (finger.transform(grasp.rest_from_tool[:3]) ^ solid).is_empty()


def test_a_linkage_holds_only_what_its_shortened_fingers_reach(teach, fit):
    robotiq = ToolConfig(driver="robotiq_2f85")
    rigid = robotiq.model_copy(update={"driver": "parallel"})
    bundle = teach(Manifold.cube((70, 30, 7)), tool=rigid)
    widths = [
        {round(grasp.width, 3) for grasp in fit(bundle, tool)[0].grasps}
        for tool in (rigid, robotiq)
    ]
    assert widths == [{0.03, 0.07}, {0.03}]
    assert teach(BAR, tool=robotiq).tool.linkage is robotiq.linkage


def test_the_taught_gripper_costs_nothing():
    script = """
import pathlib, sys
from cell_core.bundle import load_bundle
from cell_core.config import load_config
from cell_geometry.cad.refit import fit_to_tool
bundle = load_bundle(pathlib.Path("src/cell/cell/demo/bundle"))
assert fit_to_tool(bundle, load_config(pathlib.Path("config/fixed_camera.yaml"))) is bundle
assert not {"trimesh", "scipy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True, timeout=60)


def test_short_fingers_also_get_grasps_that_keep_the_body_above_a_stranger(teach, fit, cell_config):
    tool = ToolConfig(finger=(0.008, 0.016, 0.047))
    tallest = cell_config.perception.stranger_height + cell_config.grasping.margin
    grasps = fit(teach(BAR), tool)[0].grasps
    assert grasps[0].z + tool.finger[2] < tallest < grasps[-1].z + tool.finger[2]
