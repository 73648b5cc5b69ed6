"""The example's fingers, from their script to a pick in the simulator."""

import pytest
import trimesh

from cell.bench.judge import pose_error
from cell.demo.make_fingers import write_fingers
from cell.environment import CONFIG_FOLDER
from cell_core.config import ToolConfig
from cell_core.slots import slots_of
from cell_geometry.cad.refit import fit_to_tool

FOLDER = CONFIG_FOLDER / "tray_job"
TOOL = ToolConfig(
    finger=(0.012, 0.02, 0.075),
    pad=(0.01, 0.03),
    finger_meshes={side: str(FOLDER / f"{side}_finger.stl") for side in ("left", "right")},
    bracket={"xyz": (0, 0.045, 0.03), "size": (0.05, 0.04, 0.02)},
)


def test_the_shipped_fingers_are_what_their_script_draws(tmp_path):
    write_fingers(tmp_path)
    for name in ("left_finger.stl", "right_finger.stl"):
        drawn, shipped = (trimesh.load_mesh(folder / name) for folder in (tmp_path, FOLDER))
        assert drawn.volume == pytest.approx(shipped.volume, rel=1e-4)


def test_they_pick_a_part_that_was_taught_for_other_fingers(config, bundle, lay_out):
    config = config.model_copy(update={"tool": TOOL})
    fitted = fit_to_tool(bundle, config)
    assert fitted.parts["bracket"].resting_poses[0].basis
    cell = lay_out(("bracket", 0.45, -0.15, 0.4), config=config, bundle=fitted)
    placed = cell.picker.grasp()
    cell.world.advance(0.3)
    _, index, world_from_mesh = cell.world.truth()[0]
    pose = fitted.parts["bracket"].resting_poses[index]
    error = pose_error(pose, world_from_mesh, slots_of(config)["a"].frame)
    assert error.is_seated(pose, 0)
    assert (placed.verified, placed.tries, cell.world.collisions) == (True, 1, [])
