"""The mapping, against Pinocchio's kinematics, brute force and closed forms."""

import itertools
from dataclasses import replace

import numpy as np
import pinocchio
import pytest

from cell.bench import cross_robot
from cell.resources import config_for
from cell.retargeting.contacts import Contacts
from cell.retargeting.curve import Curve, subdivided
from cell.retargeting.graph import Layer
from cell.retargeting.mapper import Mapper
from cell.retargeting.reaches import bare_table, reaches
from cell.retargeting.retiming import retime
from cell.retargeting.task import Reason, Task, Unmappable
from cell_core.config import load_config
from cell_core.config.space import Obstacle
from cell_core.parts import POINTING_DOWN
from cell_core.poses import planar
from cell_geometry.robot import TCP, urdf
from cell_motion.scene import CLEARANCE, Layout

SEED = 7


@pytest.fixture(scope="module")
def arms():
    return {name: bare_table(load_config(config_for(name))) for name in ("fr3", "ur5e", "ur3e")}


def tool_poses(layout, postures):
    model = pinocchio.buildModelFromXML(urdf(layout.config))
    data, poses = model.createData(), []
    for posture in postures:
        pinocchio.framesForwardKinematics(model, data, np.append(posture, [0, 0]))
        poses.append(data.oMf[model.getFrameId(TCP)].homogeneous)
    return np.array(poses)


def sweep(layout, change, start=None, seconds=2.0, shift=(0, 0, 0)):
    times = np.linspace(0, seconds, 41)
    shares = (1 - np.cos(np.pi * times / seconds)) / 2
    joints = np.array(layout.config.arm.home if start is None else start) + np.outer(shares, change)
    return Task(layout.kinematics, times, joints, planar(*shift, 0))


def assert_follows(source, target, task, mapped, columns=slice(3)):
    """`columns` are the tool's axes that must be kept."""
    moments = subdivided(mapped.moments, 3)
    wanted = task.base @ tool_poses(source, task.joints(moments))
    errors = tool_poses(target, mapped.path(moments)) - wanted
    assert np.linalg.norm(errors[:, :3, 3], axis=1).max() < 1e-4
    assert np.abs(errors[:, :3, columns]).max(initial=0) < 1e-3
    limits, spans = target.kinematics.limits, np.diff(mapped.times)[:, None]
    speeds = np.diff(mapped.postures, axis=0) / spans
    assert (np.abs(speeds) <= limits.speed).all()
    assert (
        np.abs(np.diff(speeds, axis=0)) <= limits.acceleration * (spans[1:] + spans[:-1]) / 2
    ).all()
    assert ((limits.lower < mapped.postures) & (mapped.postures < limits.upper)).all()
    assert Contacts(target).collision(mapped.path(moments), CLEARANCE) is None


@pytest.mark.parametrize(("source", "target"), [("fr3", "ur5e"), ("ur5e", "fr3"), ("ur3e", "ur5e")])
def test_reaches_keep_the_tool_and_the_limits(arms, source, target):
    source, target = arms[source], arms[target]
    mapper, mapped = Mapper(source.kinematics, target), 0
    for times, joints in itertools.islice(reaches(source, SEED), 6):
        task = Task(source.kinematics, times, joints)
        try:
            result = mapper.map(task)
        except Unmappable:
            continue
        assert_follows(source, target, task, result)
        mapped += 1
    assert mapped >= 3


@pytest.mark.parametrize("name", ["ur5e", "fr3"])
def test_all_solutions_hold_the_posture_that_made_each_pose(arms, name):
    arm = arms[name].kinematics
    bounds = np.maximum(arm.lower, -3) + 0.3, np.minimum(arm.upper, 3) - 0.3
    postures = np.random.default_rng(SEED).uniform(*bounds, (20, len(arm.lower)))
    postures[:, 4] = 0.5 * np.sign(postures[:, 4])
    poses = tool_poses(arms[name], postures)
    found, owners = arm.all_solutions(poses, 0.5)
    assert np.abs(tool_poses(arms[name], found) - poses[owners]).max() < 1e-5
    assert set(owners[np.abs(found - postures[owners]).max(axis=1) < 1e-4]) == set(range(20))


def test_the_shortest_path_is_the_one_that_brute_force_finds(arms):
    random = np.random.default_rng(SEED)
    graph = Mapper(arms["ur5e"].kinematics, arms["fr3"]).graph
    layers = [Layer(time, random.normal(size=(4, 7)), random.random(4)) for time in range(5)]

    def total(choice):
        path = [layer.postures[n] for layer, n in zip(layers, choice, strict=True)]
        own = sum(9 * layer.unlikeness[n] for layer, n in zip(layers, choice, strict=True))
        return own + np.abs(np.diff(path, axis=0)).sum()

    best = min(itertools.product(range(4), repeat=5), key=total)
    costs = [9 * layer.unlikeness for layer in layers]
    path = graph.shortest_path(layers, costs, lambda steps, *_: np.abs(steps).sum(axis=-1))
    assert np.allclose(path, [layer.postures[n] for layer, n in zip(layers, best, strict=True)])


def test_an_arm_is_most_like_itself_and_keeps_its_own_recording(arms):
    ur5e = arms["ur5e"]
    start = [2.0, -1.6, -1.5, -1.0, 1.2, 4.0]
    task, mapper = sweep(ur5e, [0.3] * 6, start), Mapper(ur5e.kinematics, ur5e)
    (layer,) = mapper.graph.layers(task, task.times[:1], "pose", 0.2)
    assert np.abs(mapper.graph.steps(layer.postures[layer.unlikeness.argmin()], start)).max() < 1e-5
    assert np.allclose(mapper.map(task).postures, task.joints(task.times))


def test_retiming_gives_the_trapezoid_of_a_straight_line_and_never_hurries(arms):
    limits = arms["ur5e"].kinematics.limits
    speed, acceleration = 0.98 * limits.speed[0], 0.98 * limits.acceleration[0]
    shares = np.linspace(0, 1, 50)
    line = np.outer(shares, [4.0, 1, 0, 0, 0, 0])
    hasty = retime(Curve(shares / 10, line), limits, shares / 10)
    assert hasty[-1] == pytest.approx(4 / speed + speed / acceleration, rel=1e-3)
    assert hasty[5] == pytest.approx(np.sqrt(2 * line[5, 0] / acceleration), rel=1e-3)
    calm = retime(Curve(shares * 20, line), limits, shares * 20)
    assert np.diff(calm)[1:-1] == pytest.approx(np.diff(shares * 20)[1:-1])


def test_slowing_down_maps_what_is_too_quick_for_the_thesis(arms):
    fr3, ur5e = arms["fr3"], arms["ur5e"]
    task, trial = sweep(fr3, [-1, 0, 0, 0, 0, 0, 0], seconds=0.4), cross_robot.Trial(fr3, ur5e)
    assert trial.state_by_state(task) is None
    assert trial.state_by_state(sweep(fr3, [-1, 0, 0, 0, 0, 0, 0])) is not None
    mapped = Mapper(fr3.kinematics, ur5e).map(task)
    assert_follows(fr3, ur5e, task, mapped)
    assert trial.judge(task, mapped) < 1e-4
    assert trial.judge(task, replace(mapped, times=mapped.times / 2)) is None
    beside = Curve(mapped.path.knots, mapped.path.postures + 3e-4)
    assert trial.judge(task, replace(mapped, path=beside)) is None


def test_the_tool_is_kept_while_the_base_swings_past_its_singularity(arms):
    fr3, ur5e = arms["fr3"], arms["ur5e"]
    # A UR's wrist cannot come closer to its first axis than 0.1333 m, on any branch.
    line = [planar(x, 0.134, 0.55, 0) @ POINTING_DOWN for x in np.linspace(0.05, -0.05, 11)]
    shift = planar(-0.4, 0, 0.1, 0)
    poses = np.linalg.inv(shift) @ line
    start = fr3.kinematics.solutions(poses[0], np.array(fr3.config.arm.home))[0]
    joints = np.array(fr3.kinematics.follow(poses, start))
    task = Task(fr3.kinematics, np.arange(11) / 20, joints, shift)
    mapped = Mapper(fr3.kinematics, ur5e).map(task)
    assert_follows(fr3, ur5e, task, mapped)


def test_a_free_axis_spares_a_joint_that_would_run_out(arms):
    ur5e, fr3 = arms["ur5e"], arms["fr3"]
    task = sweep(ur5e, [0.2, 0, 0, 0, 0, 11], np.add(ur5e.config.arm.home, [0] * 5 + [-5.5]), 8)
    mapper = Mapper(ur5e.kinematics, fr3)
    with pytest.raises(Unmappable) as refusal:
        mapper.map(task)
    assert refusal.value.reason is Reason.JUMP
    mapped = mapper.map(task, "position")
    assert mapped.kept == "axis"
    assert_follows(ur5e, fr3, task, mapped, slice(2, 3))


def test_a_free_orientation_reaches_further(arms):
    fr3, ur3e = arms["fr3"], arms["ur3e"]
    task, mapper = sweep(fr3, [0.5, 0, 0, 0.3, 0, -0.3, 0]), Mapper(fr3.kinematics, ur3e)
    with pytest.raises(Unmappable) as refusal:
        mapper.map(task, "axis")
    assert refusal.value.reason is Reason.OUT_OF_REACH
    assert_follows(fr3, ur3e, task, mapper.map(task, "position"), slice(0))


def test_failures_say_why_and_when(arms, config):
    fr3, ur5e = arms["fr3"], arms["ur5e"]
    task = sweep(fr3, [-1.0, 0, 0, 0, 0, 0, 0])
    middle = task.poses(np.ones(1))[0, :3, 3] + [0, 0, 0.1]
    post = Obstacle(xyz=tuple(middle), size=(0.03, 0.03, 0.03))
    blocked = Layout(config.model_copy(update={"obstacles": {"post": post}}))
    with pytest.raises(Unmappable, match="would hit 'post'") as refusal:
        Mapper(fr3.kinematics, blocked).map(task)
    assert refusal.value.reason is Reason.COLLISION
    assert 0.5 < refusal.value.time < 1.2

    with pytest.raises(Unmappable, match="workspace"):
        Mapper(fr3.kinematics, Layout(config)).map(sweep(fr3, [2.0, 0, 0, 0, 0, 0, 0]))
    with pytest.raises(Unmappable, match="wrist_3_joint would have turned past its limit"):
        Mapper(ur5e.kinematics, ur5e).map(sweep(ur5e, [0] * 5 + [13], shift=(0, 0, 0.1)))


@pytest.mark.parametrize("name", ["ur5e", "fr3"])
def test_postures_are_blocked_where_the_gate_finds_a_collision(arms, name):
    arm, contacts = arms[name].kinematics, Contacts(arms[name])
    postures = np.random.default_rng(SEED).uniform(arm.lower, arm.upper, (150, len(arm.lower)))
    expected = [contacts.collision(each[None], CLEARANCE) is not None for each in postures]
    assert 10 < sum(expected) < 140
    assert contacts.blocked(postures).tolist() == expected


def test_the_benchmark_accounts_for_every_trajectory():
    forth = cross_robot.measure(SEED, 8)
    for figures in (forth, forth["ur5e_to_fr3"]):
        assert figures["mapped"] + sum(figures["failures"].values()) == figures["trajectories"]
        assert figures["mapped"] <= figures["reachable"] <= figures["in_range"]
    assert forth["mapped"] >= forth["thesis_mapped"] > 0
