"""The wire-loop environment, as an agent meets it."""

import importlib

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from cell_core.errors import UserError
from cell_core.policies import Policy
from cell_core.poses import planar, transform
from cell_geometry.wires import Wire, random_wire
from cell_learn.collection.pool import Pool
from cell_learn.environments.catalogue import make
from cell_learn.environments.wire_loop.camera import ToolCamera
from cell_learn.environments.wire_loop.contact import neck_places
from cell_learn.environments.wire_loop.game import WireLoop, centre_line_time
from cell_learn.environments.wire_loop.rules import Referee, Turn
from cell_learn.environments.wire_loop.settings import Appearance, WireLoopSettings
from cell_learn.environments.wire_loop.timeline import ToolLimits
from cell_learn.export import export_policy
from cell_learn.training import Trainer

AGENTS = ["synchronous", "cartesian_2", "cartesian_3", "polar_2", "polar_3"]
PLAIN = dict.fromkeys(Appearance.model_fields.keys() - {"palette"}, 0)
AHEAD = np.array([-2 / 7] * 3 + [0, 0])
"""24.75 mm straight on, in the default action space."""


@pytest.fixture
def play():
    return importlib.import_module("follower").play


@pytest.fixture
def straight_wire(monkeypatch):
    target = "cell_learn.environments.wire_loop.game.random_wire"
    monkeypatch.setattr(target, lambda rng: Wire([(1.5, 1e-6)]))


@pytest.mark.parametrize("agent", AGENTS)
def test_each_recipes_game_can_be_won(agent, recipe, play):
    game = make(recipe(name=f"wire_loop_{agent}").environment).unwrapped
    kind, _, degree = agent.partition("_")
    assert type(game.actions).__name__.lower() == (kind if degree else "straight")
    assert game.action_space.shape == (5 if degree == "3" else 3,)
    first = 4 * AGENTS.index(agent)
    for seed in range(first, first + 4):
        steps = play(game, seed)
        info = steps[-1][4]
        assert (info["is_success"], info["ending"]) == (True, "goal")
        assert info["progress"] == pytest.approx(1.5)
        assert sum(reward == 1 for _, reward, *_ in steps) == 30
        if degree:
            assert 0.005 < info["least_speed"] < 0.05
            assert 27 < info["traversal_time"] < 42
            assert 0.75 < info["speed_ratio"] < 1.1
        else:
            assert info["least_speed"] == pytest.approx(0, abs=1e-9)
            assert info["speed_ratio"] < 0.75


def test_an_agent_trains_on_it_and_is_exported(recipe, tmp_path):
    changes = "updates_after=0", "updates_per_step=2", "replay.capacity=400", "replay.batch=4"
    chosen = recipe(*changes, "network.perception=null", name="wire_loop_polar_3")
    trainer = Trainer(chosen, 0, Pool(chosen))
    trainer.advance()
    assert trainer.agent.updates > 0
    export_policy(trainer, {}, tmp_path)
    game = WireLoop()
    seen, _ = game.reset(seed=0)
    assert {name: each.shape for name, each in seen.items()} == {
        "image": (40, 40, 3),
        "motion": (4,),
    }
    assert game.action_space.contains(Policy(tmp_path / "policy")(seen).astype(np.float32))


@pytest.mark.filterwarnings("ignore:.*(infinity|spec)")
def test_it_is_a_gymnasium_environment():
    check_env(WireLoop(), skip_render_check=True)


def turn(place, *, seconds=1.0, slowest=0.05, gap=0.01, touched=False):
    return Turn(place, 0.024, seconds, slowest, gap, touched)


def test_the_reward_of_equation_4_1():
    settings = WireLoopSettings(beta=0.25, patience=3)
    referee = Referee(settings)
    rewards = [referee.judge(turn(place)) for place in (0.03, 0.06, 0.04, 0.06, 0.09)]
    assert rewards == pytest.approx([0.2 - 0.25, 1, 0.2 - 0.25, 0.2 - 0.5, 0.2 - 0.75])
    assert referee.ending is None
    assert (referee.judge(turn(0.11)), referee.ending) == (-1, "timeout")
    for touched, verdict in ((True, (-1, "contact")), (False, (1, "goal"))):
        referee = Referee(settings)
        assert (referee.judge(turn(1.51, touched=touched)), referee.ending) == verdict


def test_the_reward_for_pace_never_makes_a_contact_the_better_choice():
    def reward(place=0.03, **changes):
        return Referee(WireLoopSettings(reward="pace")).judge(
            turn(place, **{"seconds": 0.6} | changes)
        )

    assert reward() == pytest.approx(1)
    assert reward(seconds=1.2) == pytest.approx(0.75)
    assert reward(gap=0.0035) == reward(slowest=0.00625) == pytest.approx(0.5)
    assert reward(slowest=0) == 0 < reward(place=-0.03)
    assert reward(touched=True) == -1


def test_caution_makes_a_near_miss_cost():
    plain, cautious = (
        [
            Referee(WireLoopSettings(reward="pace", caution=caution)).judge(turn(0.03, gap=gap))
            for gap in (0.001, 0.006)
        ]
        for caution in (0, 0.005)
    )
    assert np.subtract(plain, cautious) == pytest.approx([0.8, 0])


def test_a_drill_covers_the_bottleneck_alone(play):
    game = WireLoop(drills=1)
    for seed in range(3):
        infos = [step[4] for step in play(game, seed)]
        necks = neck_places(game.wire)
        assert infos[-1]["is_success"]
        assert necks[0] - 0.11 < infos[0]["progress"] < necks[0]
        assert necks[-1] < infos[-1]["progress"] < necks[-1] + 0.041
        assert "speed_ratio" not in infos[-1]


@pytest.mark.usefixtures("straight_wire")
def test_the_goal_is_a_time_limit_to_the_learner():
    game = WireLoop()
    game.reset(seed=0)
    while not (step := game.step(AHEAD))[4]["ending"]:
        pass
    assert step[2:4] == (False, True)


@pytest.mark.usefixtures("straight_wire")
@pytest.mark.parametrize("reward", ["checkpoints", "pace"])
def test_a_recorded_game_earns_what_the_same_game_did(reward):
    game = WireLoop(reward=reward, latency=(0, 0))
    game.reset(seed=0)
    actions = np.array([AHEAD] * 5 + [[1, 1, 1, 0.6, 0.6]])
    earned = [game.step(action)[1] for action in actions]
    assert game.recorded_rewards(actions, touched=True) == pytest.approx(earned, abs=1e-3)


@pytest.mark.usefixtures("straight_wire")
def test_standing_still_times_out_and_going_forward_pays():
    game = WireLoop(actions="straight", asynchronous=False, beta=0.5)
    game.reset(seed=0)
    assert game.step(np.array([0.2, 0, 0]))[1] == pytest.approx(0.5 * 0.6 - 0.5 * 0.1)
    steps = [game.step(np.array([-1.0, 0, 0])) for _ in range(10)]
    assert [step[4]["ending"] for step in steps] == [None] * 9 + ["timeout"]
    with pytest.raises(gymnasium.error.ResetNeeded):
        game.step(np.zeros(3))


@pytest.mark.usefixtures("straight_wire")
@pytest.mark.parametrize("latency", [0.0, 0.1, 0.3])
def test_the_next_action_is_chosen_on_the_move(latency):
    game = WireLoop(latency=(latency, latency), appearance=PLAIN)
    game.reset(seed=0)
    for number in range(1, 4):
        seen, *_ = game.step(AHEAD)
        lead = 0.05 * latency + 0.05**2 / (2 * 0.5)
        assert seen["motion"] == pytest.approx([lead, 0, 0, 0], abs=1e-7)
        assert game.timeline.pose[0] == pytest.approx(number * 0.02475 - lead)
    while not (step := game.step(AHEAD))[4]["ending"]:
        pass
    assert step[4]["least_speed"] == pytest.approx(0.05)
    assert step[4]["traversal_time"] == pytest.approx(latency + 30 + 0.05)
    assert step[4]["speed_ratio"] == pytest.approx(30.05 / (30.05 + latency))


@pytest.mark.usefixtures("straight_wire")
@pytest.mark.parametrize("options", [{"latency": (0.7, 0.7)}, {"asynchronous": False}])
def test_a_decision_that_comes_too_late_means_a_stop(options):
    game = WireLoop(**options)
    game.reset(seed=0)
    while not (step := game.step(AHEAD))[4]["ending"]:
        pass
    assert step[4]["is_success"]
    assert step[4]["least_speed"] == pytest.approx(0, abs=1e-9)


@pytest.mark.usefixtures("straight_wire")
def test_braking_beyond_the_goal_is_no_stop():
    game = WireLoop()
    game.reset(seed=0)
    just_over_25_mm = (0.0250001 / 0.045 - 0.65) / 0.35
    while not (step := game.step(np.array([just_over_25_mm] * 3 + [0, 0])))[4]["ending"]:
        pass
    assert game.timeline.speeds[0] < 0.005
    assert step[4]["least_speed"] == pytest.approx(0.05)


def test_the_picture_is_that_of_the_intermediate_state():
    game = WireLoop(appearance=PLAIN)
    game.reset(seed=0)
    seen, *_ = game.step(np.array([0, 0, 0, 0.5, 0.5]))
    camera = ToolCamera(game.wire, 40, Appearance(), 0, np.random.default_rng(0))
    assert (seen["image"] == camera.picture(game.timeline.pose)).all()
    assert (seen["image"] != camera.picture(game.trail.end)).any()
    ahead, left, turn = seen["motion"][:3]
    x, y, heading = game.timeline.pose
    end = transform(planar(x, y, 0, heading), np.array([ahead, left, 0]))
    assert (*end[:2], heading + turn) == pytest.approx(game.trail.end, abs=1e-6)


@pytest.mark.usefixtures("straight_wire")
def test_a_contact_after_the_picture_is_charged_to_the_action_that_made_it():
    game = WireLoop(latency=(0.5, 0.5))
    game.reset(seed=0)
    assert game.step(AHEAD)[1] == pytest.approx(-0.1)
    _, reward, ended, _, info = game.step(np.array([1, 1, 1, 0.4, 0.4]))
    assert (reward, ended, info["ending"], info["is_success"]) == (-1, True, "contact", False)
    # The next picture was due 25 mm before the segment's end, and the contact came later.
    assert 0 < np.hypot(*(game.trail.end - game.timeline.pose)[:2]) < 0.02


@pytest.mark.usefixtures("straight_wire")
def test_latency_is_random_and_changes_no_reward():
    game, latencies, leads, rewards = WireLoop(), [], [], set()
    for seed in range(20):
        game.reset(seed=seed)
        steps = [game.step(AHEAD) for _ in range(5)]
        latencies.append([step[4]["latency"] for step in steps])
        leads.append(steps[-1][0]["motion"][0])
        rewards.add(tuple(step[1] for step in steps))
    assert 0.01 <= np.min(latencies) < 0.02 < 0.1 < np.max(latencies) <= 0.15
    assert len(np.unique(latencies)) == 100
    assert np.ptp(leads) > 0.004
    assert len(rewards) == 1


def test_bends_cost_time_only_through_the_wrist():
    wire = random_wire(np.random.default_rng(0))
    free = centre_line_time(wire, ToolLimits(0.05, 1e4, 1e4, 1e6), 0)
    assert free == pytest.approx(30, abs=0.02)
    assert centre_line_time(wire, ToolLimits(0.05, 1, 3.14, 5), 0) > free + 0.5


def test_the_picture_shows_the_wire_where_rays_meet_it():
    rng = np.random.default_rng(0)
    look = Appearance(colour=0, texture=0, noise=0, light=0)
    pixels = np.stack(np.meshgrid(range(40), range(40)), -1).reshape(-1, 2)
    for _ in range(12):
        wire = random_wire(rng)
        camera = ToolCamera(wire, 40, look, 1, rng)
        x, y, heading = pose = wire.poses(rng.uniform(0, 1.5, 1))[0] + rng.normal(0, 0.005, 3)
        on_plane = camera.view.on_plane(pixels, 0)
        distances, _ = wire.nearest(transform(planar(x, y, 0, heading), on_plane) @ [1, 1j, 0])
        red, _, blue = camera.picture(pose).reshape(-1, 3).T.astype(int)
        uncovered = on_plane[:, 0] > 0.015
        assert (red[uncovered & (distances < 0.003)] > 190).all()
        assert (red[uncovered & (distances > 0.009)] < 60).all()
        assert (uncovered & (distances < 0.003)).sum() > 20
        for side in (-0.022, 0.022):
            column, row = np.rint(camera.view.project(np.array([0, side, 0.01]))).astype(int)
            assert blue[40 * row + column] > 130


@pytest.mark.parametrize("kind", [None, *sorted(PLAIN)])
def test_each_kind_of_variation_changes_the_picture(kind):
    most = Appearance(faintness=1)
    game = WireLoop(wire=3, appearance=PLAIN | ({kind: getattr(most, kind)} if kind else {}))
    pictures = [game.reset(seed=seed)[0]["image"].tobytes() for seed in (0, 1, 2, 0)]
    assert len(set(pictures)) == (3 if kind else 1)
    game.set_spread(0)
    assert (game.reset(seed=0)[0]["image"] == game.reset(seed=1)[0]["image"]).all()


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("actions=spline", "'straight', 'cartesian' or 'polar'"),
        ("actions=straight", "set asynchronous to false"),
        ("degree=1", "degree.*2"),
        ("sped=0.1", "did you mean 'speed'"),
        ("speed=0", "speed.*greater than 0"),
        ("latency=[0.2, 0.1]", "swap them"),
        ("appearance.colour=2", "appearance.colour"),
    ],
)
def test_bad_options_are_named(recipe, option, message):
    settings = recipe(f"environment.options.{option}", name="wire_loop_polar_3").environment
    with pytest.raises(UserError, match=message):
        make(settings)
