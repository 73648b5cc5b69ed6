"""Assembly by disassembly, on a block that goes down a shaft and then under a roof."""

import math

import gymnasium
import numpy as np
import pytest
import torch
import trimesh
from manifold3d import Manifold
from scipy.optimize import minimize

from cell_core.config.space import Pose
from cell_core.errors import UserError
from cell_geometry.assembly.insertion import attempt
from cell_geometry.assembly.task import STEP, observed
from cell_learn.assembly import preparation
from cell_learn.assembly.demonstrations import Guide, reverse
from cell_learn.assembly.environments import reward
from cell_learn.assembly.planner import Unfit, way_out
from cell_learn.assembly.preparation import Job, prepare
from cell_learn.assembly.reinforcement import new_actor, practise, take_apart
from cell_learn.assembly.sliding import FIRMNESS, nearest_change
from cell_learn.environments import catalogue  # noqa: F401


def box(low, high):
    return Manifold.cube(np.subtract(high, low)).translate(low)


# Each fixture is these hollows, cut from one solid.
CAVE = (((-6, -6, 0), (16, 6, 12)),)
ELBOW = (*CAVE, ((4, -6, 0), (16, 6, 15)))
WELL = (((-6, -6, 0), (6, 6, 15)),)


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    def make(hollows, change=lambda fixture: fixture, **options):
        fixture = box((-20, -20, -10), (30, 20, 14))
        for hollow in hollows:
            fixture -= box(*hollow)
        folder = tmp_path_factory.mktemp("cad")
        for name, solid in (("part", box((-5, -5, 0), (5, 5, 10))), ("fixture", change(fixture))):
            mesh = solid.to_mesh()
            trimesh.Trimesh(mesh.vert_properties, mesh.tri_verts).export(folder / f"{name}.stl")
        return Job(folder / "part.stl", folder / "fixture.stl", units="mm", **options)

    return make


@pytest.fixture(scope="module")
def elbow(job, tmp_path_factory):
    task, folder = prepare(job(ELBOW)), tmp_path_factory.mktemp("task")
    task.write(folder)
    return task, folder


@pytest.mark.parametrize("seed", range(10))
def test_the_nearest_change_is_that_of_a_general_solver(seed):
    rng = np.random.default_rng(seed)
    wish, rates, needed = rng.normal(size=6), rng.normal(size=(15, 6)), rng.normal(-0.7, 1, 15)
    found = minimize(
        lambda x: np.square(x - [*wish, 0]).sum(),
        np.zeros(7),
        method="SLSQP",
        constraints={"type": "ineq", "fun": lambda x: rates @ x[:6] + x[6] / FIRMNESS - needed},
        options={"ftol": 1e-10, "maxiter": 500},
    )
    assert nearest_change(wish, rates, needed) == pytest.approx(found.x[:6], abs=2e-3)


def test_the_reward_is_equation_4_3():
    assert reward(0.05, failed=True, arrived=False) == -1
    assert reward(0.0005, failed=False, arrived=True) == 1
    assert reward(0.05, failed=False, arrived=False) == pytest.approx(-0.0393469, abs=1e-6)


def test_the_planner_finds_the_bend_and_keeps_to_its_middle(elbow):
    task, _ = elbow
    way = way_out(task, np.random.default_rng(0))
    assert not task.pair.passes(task.seat, task.start)
    assert way[[0, -1]] == pytest.approx(np.array([task.seat, task.start]))
    # The seat is 0.6 mm above the floor, and the walls are 1 mm away.
    assert min(map(task.pair.clearance, way)) > 0.00045
    guide, rng = Guide(task, way), np.random.default_rng(1)
    assert {attempt(task, guide, task.random_start(rng)).ending for _ in range(10)} == {"seated"}


def test_a_reversed_disassembly_replays_to_the_seat(elbow):
    task, _ = elbow
    way = way_out(task, np.random.default_rng(0))
    shown = reverse(way, task.start + 0.004, 1)
    actions = iter(shown.actions)
    assert np.abs(shown.actions).max() <= 1
    assert attempt(task, lambda _: next(actions), shown.offsets[0]).ending == "seated"


def test_disassembly_slides_along_a_wall_where_assembly_would_fail(elbow):
    task, folder = elbow
    up_and_along = np.array([0.3, 0, 0.6, 0, 0, 0], np.float32)
    inserting = gymnasium.make("cell/Assembly-v0", task=str(folder))
    inserting.reset(seed=0)
    inserting.unwrapped.offset = task.seat
    assert inserting.step(up_and_along)[1:3] == (-1, True)

    freeing = gymnasium.make("cell/Disassembly-v0", task=str(folder))
    freeing.reset(seed=0)
    for _ in range(100):
        seen, earned, ended, _, info = freeing.step(up_and_along)
        assert seen == pytest.approx(observed(info["offset"]))
        if ended:
            break
    assert (earned, info["is_success"]) == (1, True)


def test_a_step_that_cannot_be_undone_fails(elbow, monkeypatch):
    """The slide is made to end round the bend, which no straight move back could follow."""
    task, folder = elbow
    beyond = np.array([0.01, 0, 0.012, 0, 0, 0])
    assert task.pair.is_clear(beyond)
    monkeypatch.setattr("cell_learn.assembly.environments.slide", lambda *_: beyond)
    freeing = gymnasium.make("cell/Disassembly-v0", task=str(folder))
    freeing.reset(seed=0)
    _, earned, ended, _, info = freeing.step(np.zeros(6, np.float32))
    assert (earned, ended, info["is_success"]) == (-1, True, False)


def test_an_agent_learns_to_empty_a_well(job, tmp_path):
    task = prepare(job(WELL))
    task.write(tmp_path)
    shown = take_apart(tmp_path, 2600, 5, seed=0)
    assert len(shown) == 5
    for each in shown:
        assert each.offsets[-1] + STEP * each.actions[-1] == pytest.approx(task.seat)
        assert all(map(task.pair.passes, each.offsets, each.offsets[1:]))


def test_practice_that_does_not_help_leaves_the_clone_as_it_was(elbow, monkeypatch):
    monkeypatch.setattr("cell_learn.assembly.reinforcement.REVIEW_EPISODES", 2)
    actor, untouched = new_actor(0), new_actor(0)
    assert practise(actor, elbow[1], 1200, 0, cloned=True) > 10
    assert all(map(torch.equal, actor.parameters(), untouched.parameters()))


def test_a_turned_and_shifted_pose_gives_the_same_task(job, elbow):
    def moved(fixture):
        return fixture.rotate((90, 0, 0)).translate((100, 200, 300))

    pose = Pose(xyz=(0.1, 0.2, 0.3), rpy=(math.pi / 2, 0, 0))
    task = prepare(job(ELBOW, moved, pose=pose, start=(0, -0.05, 0)))
    assert task.start == pytest.approx(elbow[0].start)
    for offset in np.random.default_rng(0).uniform(0, 0.0005, (10, 6)):
        expected = elbow[0].pair.clearance(offset)
        assert task.pair.clearance(offset) == pytest.approx(expected, abs=1e-7)


def test_only_the_vicinity_is_kept(job, elbow):
    task = prepare(job(ELBOW, lambda fixture: fixture + box((300, 0, 0), (310, 10, 10))))
    assert len(task.pair.fixture.faces) == len(elbow[0].pair.fixture.faces)


@pytest.mark.parametrize(
    ("fixture", "options", "words"),
    [
        (ELBOW, {"pose": Pose(xyz=(0, 0.003, 0))}, "overlaps its fixture, by over 0.5 mm"),
        (ELBOW, {"pose": Pose(xyz=(0, 0.00108, 0))}, "as in --fit 0.00010"),
        ((), {}, "wholly inside"),
        (ELBOW, {"pose": Pose(xyz=(0, 0, 0.03))}, "16.0 mm from its fixture"),
        ([((-5, -5, 0), (5, 5, 15))], {}, "no room in its fixture"),
        (ELBOW, {"start": (0.02, 0, 0)}, "At its start"),
    ],
)
def test_what_cannot_be_learned_is_refused_with_its_cause(job, fixture, options, words):
    with pytest.raises(Unfit, match=words):
        prepare(job(fixture, **options))


def test_a_part_that_cannot_come_out_is_refused(job, monkeypatch):
    monkeypatch.setattr("cell_learn.assembly.planner.BRANCHES", 30)
    with pytest.raises(Unfit, match=r"No way out was found: the part moves by \d+\.\d mm"):
        way_out(prepare(job(CAVE)), np.random.default_rng(0))


def test_too_many_faces_are_refused(job, monkeypatch):
    monkeypatch.setattr(preparation, "MAX_FACES", 20)
    with pytest.raises(UserError, match="faces near the part, and the limit is 20"):
        prepare(job(ELBOW))


def test_a_fixture_may_be_a_whole_shell(job, elbow):
    shell = job(
        ELBOW,
        lambda fixture: (fixture + box((90, 0, 0), (4000, 9, 9))).translate((2000, 0, 0)),
        pose=Pose(xyz=(2, 0, 0)),
    )
    assert prepare(shell).seat == pytest.approx(elbow[0].seat, abs=1e-5)


def test_a_fit_that_would_leave_no_wall_is_refused(job):
    with pytest.raises(UserError, match=r"has walls of 10\.00 mm"):
        prepare(job(ELBOW, fit=0.0051))
