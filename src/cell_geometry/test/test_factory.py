"""A UR's factory calibration, against the plain product of the matrices in its file."""

import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation

from cell_core.config import ArmConfig
from cell_core.errors import UserError
from cell_core.poses import from_rpy, invert, planar
from cell_geometry.kinematics import Kinematics

NOMINAL = {
    "shoulder": from_rpy((0, 0, 0.1625), (0, 0, 0)),
    "upper_arm": from_rpy((0, 0, 0), (np.pi / 2, 0, 0)),
    "forearm": from_rpy((-0.425, 0, 0), (0, 0, 0)),
    "wrist_1": from_rpy((-0.3922, 0, 0.1333), (0, 0, 0)),
    "wrist_2": from_rpy((0, -0.0997, 0), (np.pi / 2, 0, 0)),
    "wrist_3": from_rpy((0, 0.0996, 0), (-np.pi / 2, 0, 0)),
}
POSTURES = np.random.default_rng(0).uniform(-3, 3, (40, 6))


def measured(slide):
    """An arm a little off the nominal, with the frames of two parallel axes slid far along them."""
    rng = np.random.default_rng(3)
    origins = [
        origin @ from_rpy(rng.normal(0, 3e-4, 3), rng.normal(0, 2e-3, 3))
        for origin in NOMINAL.values()
    ]
    for joint, shift in ((1, planar(0, 0, slide, slide)), (2, planar(0, 0, -slide, 2 * slide))):
        origins[joint : joint + 2] = origins[joint] @ shift, invert(shift) @ origins[joint + 1]
    return origins


def flange_of(origins, joints):
    pose = planar(0, 0, 0, np.pi)  # The controller's base is base_link turned by half a turn.
    for origin, angle in zip(origins, joints, strict=True):
        pose = pose @ origin @ planar(0, 0, 0, angle)
    return pose


def as_saved(origins):
    chain = {}
    for name, origin in zip(NOMINAL, origins, strict=True):
        values = [*origin[:3, 3], *Rotation.from_matrix(origin[:3, :3]).as_euler("xyz")]
        keys = ("x", "y", "z", "roll", "pitch", "yaw")
        chain[name] = dict(zip(keys, map(float, values), strict=True))
    return yaml.safe_dump({"kinematics": {**chain, "hash": "calib_1234"}})


@pytest.fixture
def calibrated(tmp_path, cell_config):
    def load(text, model="ur5e"):
        path = tmp_path / "kinematics.yaml"
        path.write_text(text)
        arm = ArmConfig(model=model, home=cell_config.arm.home, factory_calibration=str(path))
        return Kinematics(cell_config.model_copy(update={"arm": arm}))

    return load


@pytest.mark.parametrize("slide", [0.0, 440.0])
def test_both_directions_follow_the_file(calibrated, cell_config, slide):
    origins, nominal = measured(slide), Kinematics(cell_config)
    kinematics = calibrated(as_saved(origins))
    for joints in POSTURES:
        flange = flange_of(origins, joints)
        assert kinematics.flange_pose(joints) == pytest.approx(flange, abs=1e-8)
        assert np.abs(nominal.flange_pose(joints) - flange)[:3, 3].max() > 2e-4
        if min(np.abs(kinematics.branch(joints))) > 0.05:
            found = kinematics.solutions(kinematics.tool_pose(joints), joints + 0.05)
            assert found[0] == pytest.approx(joints, abs=1e-6)
            for posture in found:
                assert flange_of(origins, posture) == pytest.approx(flange, abs=1e-6)
    for link in kinematics.links:
        assert kinematics.at_zero[link] == pytest.approx(nominal.at_zero[link], abs=0.015)


def test_another_models_file_is_refused(calibrated):
    with pytest.raises(UserError, match="does not describe a ur3e"):
        calibrated(as_saved(measured(0.0)), "ur3e")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("forearm", "fore_arm", "did you mean 'forearm'"), ("z: 0.16", "z: 16", "does not describe")],
)
def test_a_spoilt_file_is_refused(calibrated, old, new, message):
    with pytest.raises(UserError, match=message):
        calibrated(as_saved(measured(0.0)).replace(old, new))


def test_only_a_ur_takes_one():
    with pytest.raises(ValueError, match="for UR arms"):
        ArmConfig(model="fr3", home=(0,) * 7, factory_calibration="kinematics.yaml")
