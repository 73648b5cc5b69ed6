from pathlib import Path

import numpy as np
import pytest

from cell_core.config import ToolConfig
from cell_core.poses import invert
from cell_geometry.kinematics import Kinematics
from cell_geometry.robot import TCP
from cell_geometry.tool_shape import tool_blocks
from cell_motion.body import Body

MESHES = Path(__file__).parents[3] / "config" / "tray_job"


def test_the_gate_has_the_boxes_that_grasps_were_chosen_with(config):
    tool = ToolConfig(
        tcp={"xyz": (0.01, 0, 0.18), "rpy": (0.1, 0, 0.7)},
        finger=(0.012, 0.02, 0.075),
        pad=(0.01, 0.03),
        finger_meshes={side: str(MESHES / f"{side}_finger.stl") for side in ("left", "right")},
        bracket={"xyz": (0, 0.05, 0.03), "rpy": (0.4, 0, 0), "size": (0.05, 0.04, 0.02)},
    )
    config = config.model_copy(update={"tool": tool})
    kinematics = Kinematics(config)
    pieces, blocks = Body(config, kinematics).pieces(0.03, None), tool_blocks(tool, 0.03)
    for name in {block.name for block in blocks}:
        ours, theirs = ([each for each in both if each.name == name] for both in (blocks, pieces))
        assert len(ours) > 1
        for block, piece in zip(ours, theirs, strict=True):
            pose = invert(kinematics.at_zero[TCP]) @ piece.pose
            assert np.append(pose, piece.size) == pytest.approx(np.append(block.pose, block.size))
