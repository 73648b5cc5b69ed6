"""Our arms against their makers' own descriptions, where those are installed."""

import sys
from pathlib import Path

import numpy as np
import pinocchio
import pytest
import yaml

from cell_core.config import ArmConfig, load_config
from cell_core.config.arm import FAMILIES, UR
from cell_core.errors import UserError
from cell_core.poses import invert, planar
from cell_geometry.kinematics import Kinematics

FR3 = load_config(Path(__file__).parents[3] / "config" / "fr3.yaml")


def share(package):
    pytest.importorskip("xacro")
    index = pytest.importorskip("ament_index_python")
    try:
        return index.get_package_share_path(package)
    except LookupError:
        pytest.skip(f"{package} is not installed")


class Maker:
    def __init__(self, path, **mappings):
        text = sys.modules["xacro"].process_file(str(path), mappings=mappings).toxml()
        self.model = pinocchio.buildModelFromXML(text)

    def pose(self, link, joints):
        model, data, values = self.model, self.model.createData(), np.zeros(self.model.nv)
        values[: len(joints)] = joints
        positions = pinocchio.integrate(model, pinocchio.neutral(model), values)
        pinocchio.framesForwardKinematics(model, data, positions)
        return data.oMf[model.getFrameId(link, pinocchio.FrameType.BODY)].homogeneous


def postures(kinematics):
    bounds = kinematics.lower, kinematics.upper
    return np.random.default_rng(0).uniform(*bounds, (20, len(kinematics.links)))


@pytest.mark.parametrize("model", [name for name, family in FAMILIES.items() if family is UR])
def test_a_ur_is_as_ur_description_has_it(cell_config, model):
    folder = share("ur_description")
    if not (folder / "config" / model).is_dir():
        pytest.skip(f"this ur_description has no {model}")
    maker = Maker(folder / "urdf" / "ur.urdf.xacro", name=model, ur_type=model)
    assert tuple(maker.model.names)[1:] == UR.joints
    for calibration in (None, str(folder / "config" / model / "default_kinematics.yaml")):
        arm = ArmConfig(model=model, home=(0,) * 6, factory_calibration=calibration)
        kinematics = Kinematics(cell_config.model_copy(update={"arm": arm}))
        assert kinematics.limits.top_speed == pytest.approx(maker.model.velocityLimit, abs=0.002)
        assert (kinematics.limits.top_speed <= maker.model.velocityLimit + 1e-9).all()
        assert kinematics.at_zero["base"] == pytest.approx(planar(0, 0, 0, np.pi))
        for joints in postures(kinematics):
            assert maker.pose("base", joints) == pytest.approx(kinematics.at_zero["base"])
            flange = invert(maker.pose("base_link", joints)) @ maker.pose("tool0", joints)
            assert kinematics.flange_pose(joints) == pytest.approx(flange, abs=1e-8)
            found = kinematics.solutions(kinematics.tool_pose(joints), joints)
            assert found[0] == pytest.approx(joints, abs=1e-4)


def test_the_fr3_and_its_hand_are_as_franka_description_has_them():
    maker = Maker(share("franka_description") / "robots" / "fr3" / "fr3.urdf.xacro")
    kinematics = Kinematics(FR3)
    assert tuple(maker.model.names)[1:8] == FR3.arm.joints
    assert (kinematics.lower >= maker.model.lowerPositionLimit[:7]).all()
    assert (kinematics.upper <= maker.model.upperPositionLimit[:7]).all()
    assert kinematics.limits.top_speed == pytest.approx(maker.model.velocityLimit[:7])
    assert 2 * maker.model.upperPositionLimit[7] == pytest.approx(FR3.tool.stroke)
    for joints in postures(kinematics):
        assert kinematics.flange_pose(joints) == pytest.approx(maker.pose("fr3_link8", joints))
        tool = invert(kinematics.tool_pose(joints))
        closed, opened = (
            (tool @ maker.pose("fr3_leftfinger", [*joints, half]))[:3, 3] for half in (0, 0.04)
        )
        assert opened - closed == pytest.approx([0.04, 0, 0], abs=1e-8)
        # Franka's point is the middle of the pads, and ours is at their tips.
        pads = (tool @ maker.pose("fr3_hand_tcp", joints))[:3, 3]
        assert pads == pytest.approx([0, 0, -0.0093], abs=0.0005)


def test_the_fr3_slows_towards_its_limits_as_franka_description_demands():
    path = share("franka_description") / "robots" / "fr3" / "joint_limits.yaml"
    stated = yaml.safe_load(path.read_text()).values()
    tapers = [joint.get("position_based_velocity_limits") for joint in stated]
    if None in tapers:
        pytest.skip("this franka_description states no speed limits by position")
    expected = [(each["deceleration_limit"], each["velocity_offset"]) for each in tapers]
    assert list(FR3.arm.family.taper) == expected


def test_a_model_without_its_description_names_the_package(cell_config, monkeypatch):
    monkeypatch.setitem(sys.modules, "xacro", None)
    monkeypatch.setitem(FAMILIES, "ur99", UR)
    arm = ArmConfig(model="ur99", home=(0,) * 6)
    with pytest.raises(UserError, match="ur_description"):
        Kinematics(cell_config.model_copy(update={"arm": arm}))
