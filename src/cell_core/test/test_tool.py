import math
from pathlib import Path

import numpy as np
import pytest
from pydantic import ValidationError

from cell_core.config import CellConfig, Pose, ToolConfig
from cell_core.documents import load_yaml
from cell_core.linkage import LINKAGES
from cell_core.poses import from_rpy

# robotiq_description's joints from the base to the left pad, for a true knuckle angle q.
CHAINS = {
    "robotiq_2f85": lambda q: [
        ((0.03060114, 0, 0.05490452), (0, -q, 0)),
        ((0.03152616, 0, -0.00376347), (0, 0, 0)),
        ((0.00563134, 0, 0.04718515), (0, q, 0)),
    ],
    "robotiq_2f140": lambda q: [
        ((0, -0.030601, 0.054905), (math.pi / 2 + 0.725 - q, 0, 0)),
        ((0, 0.01821998610742, 0.0260018192872234), (0, 0, 0)),
        ((0, 0.0817554015893473, -0.0282203446692936), (q - 0.725, 0, 0)),
    ],
}


@pytest.mark.parametrize("driver", LINKAGES)
def test_the_linkage_agrees_with_the_makers_description(driver):
    linkage = LINKAGES[driver]
    turns = np.linspace(0, 0.81, 500)
    pads = np.array(
        [np.linalg.multi_dot([from_rpy(*j) for j in CHAINS[driver](q)])[:3, 3] for q in turns]
    )
    sideways = np.hypot(pads[:, 0], pads[:, 1])
    gaps = linkage.stroke - 2 * (sideways[0] - sideways)
    touching = np.interp(0, -gaps, turns)
    for turn, gap, reach in zip(turns[gaps > 0], gaps, pads[:, 2], strict=False):
        reported = turn / touching * linkage.closed_angle
        assert linkage.gap(reported) == pytest.approx(gap, abs=5e-5)
        assert linkage.angle(linkage.gap(reported)) == pytest.approx(reported)
        assert linkage.shortfall(gap) == pytest.approx(pads[:, 2].max() - reach, abs=5e-5)


def test_a_robotiq_has_its_own_shape_unless_one_is_given():
    stock = ToolConfig(driver="robotiq_2f140")
    tipped = ToolConfig(driver="robotiq_2f140", finger=(0.01, 0.02, 0.09))
    assert (stock.stroke, tipped.body, tipped.finger[2]) == (0.14, stock.body, 0.09)


def test_only_a_stated_mass_is_a_payload():
    assert ToolConfig().payload is None
    tool = ToolConfig(mass=1.0, mount=Pose(xyz=(0.01, 0, 0.02)))
    assert tool.payload[1] == pytest.approx((0.01, 0, 0.02 + tool.body[2] / 2))


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        ({"driver": "digital"}, "needs its wiring"),
        ({"wiring": {"close_output": 0}}, "driver: digital"),
        ({"driver": "digital", "wiring": {"gripped_input": 0}}, "close_output"),
        ({"driver": "digital", "wiring": {"close_output": 1, "open_output": 1}}, "different"),
        ({"driver": "digital", "wiring": {"close_output": 18}}, "less than 18"),
        ({"driver": "digital", "wiring": {"close_output": 0, "closed_input": 0}}, "opened_input"),
        ({"driver": "robotiq_2f85", "stroke": 0.1}, "at most 0.085"),
        ({"tcp": {"xyz": (0, 0, 0.2)}, "mount": {"xyz": (0, 0, 0)}}, "not both"),
        ({"tcp": {"xyz": (0, 0, 0.15)}}, "15.0 mm inside the flange"),
        ({"pad": (0.02, 0.02)}, "pad must fit"),
        ({"bracket": {"xyz": (0, 0.05, 0)}}, "a size or a mesh"),
    ],
)
def test_a_tool_that_cannot_work_is_refused(values, reason):
    with pytest.raises(ValidationError, match=reason):
        ToolConfig(**values)


def test_a_tool_centre_point_places_the_body():
    tcp = Pose(xyz=(0.1, 0.002, 0.15), rpy=(0, 0.6, 0.3))
    tool = ToolConfig(tcp=tcp, finger=(0.008, 0.016, 0.05))
    assert tool.mount.matrix @ from_rpy((0, 0, 0.14), (0, 0, 0)) == pytest.approx(tcp.matrix)
    assert ToolConfig.model_validate(tool.model_dump(exclude_defaults=True)).mount == tool.mount


@pytest.mark.parametrize(
    ("tool", "reason"),
    [
        ({"force": 19}, "above tool.force"),
        ({"driver": "digital", "wiring": {"close_output": 0}}, "only"),
    ],
)
def test_a_force_that_the_gripper_cannot_give_is_refused(tool, reason):
    cell = load_yaml(Path(__file__).parents[3] / "config" / "fixed_camera.yaml")
    with pytest.raises(ValidationError, match=f"parts.nut.force.*{reason}"):
        CellConfig.model_validate({**cell, "tool": tool, "parts": {"nut": {"force": 20}}})
