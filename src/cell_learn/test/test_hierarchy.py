from contextlib import closing

import numpy as np
import pytest

from cell_core.errors import UserError
from cell_core.policies import Policy
from cell_core.subgoals import ACHIEVED, DESIRED
from cell_learn import runs
from cell_learn.checkpoints import load_checkpoint, save_checkpoint
from cell_learn.collection.collector import Collector, Job, roll_out
from cell_learn.collection.pool import Pool
from cell_learn.environments.adapter import Environment
from cell_learn.experience import OWN_GOAL, Episode, Outcome, transitions
from cell_learn.hierarchy.lessons import Decision, Lessons, SubgoalRules
from cell_learn.hierarchy.levels import levels_of
from cell_learn.hierarchy.pictures import CELLS, Choice, subgoal_sheet, value_map
from cell_learn.replay.buffer import Buffer
from cell_learn.runner import Order, train
from cell_learn.trained import TrainedRun
from cell_learn.training import Purpose, Trainer, episode_seed

TWO = "hierarchy.subgoals=[{horizon: 3, reach: 0.3}]"
THREE = "hierarchy.subgoals=[{horizon: 2, reach: 0.2}, {horizon: 2, reach: 0.4}]"
SHORT = ("steps=300", "evaluation={episodes: 1, final_episodes: 1}")


@pytest.fixture(scope="module")
def source(recipe, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hierarchy") / "run"
    train(Order(recipe(TWO, "steps=1500", "evaluation.final_episodes=50"), "test", 0, folder))
    return folder


def agents_in(folder):
    levels = load_checkpoint(folder / runs.CHECKPOINT)["trainer"]["levels"]
    return [level["agent"]["networks"] for level in levels]


def test_two_levels_learn_and_their_export_plays_the_same_episodes(source, recipe):
    score, policy = runs.read_record(source).score, Policy(source / runs.POLICY)
    assert score.success_rate >= 0.9
    environment, returns = Environment(recipe().environment), []
    for number in range(score.episodes):
        policy.reset()
        seed = episode_seed(0, Purpose.SCORE, number)
        episode, _ = roll_out(environment, lambda seen, *_: policy(seen) / 0.1, seed)
        returns.append(episode.outcome.total_reward)
    assert np.mean(returns) == pytest.approx(score.mean_return)


def test_three_levels_learn_from_several_workers(recipe):
    chosen = recipe(THREE, "collection.workers=2")
    with closing(Pool(chosen)) as pool:
        trainer = Trainer(chosen, 0, pool)
        while not trainer.finished:
            trainer.advance()
        assert trainer.evaluate(Purpose.SCORE, 50).success_rate >= 0.7


def test_a_restored_hierarchy_goes_on_exactly(recipe, tmp_path):
    chosen = recipe(THREE, "steps=400", "replay={per: {}, hier: {}}")
    first, second = (Trainer(chosen, 7, Pool(chosen)) for _ in range(2))
    while first.counts.steps < 300:
        first.advance()
    save_checkpoint(tmp_path / "saved", first.state())
    second.restore(load_checkpoint(tmp_path / "saved"))
    while not first.finished:
        first.advance()
        second.advance()
    assert all(level.agent.updates for level in second.levels)
    np.testing.assert_equal(second.state(), first.state())


@pytest.fixture
def lessons(recipe, layout):
    """Along x. The first subgoal is met, the next two are missed, and the last is cut short."""
    chosen = recipe(TWO, "replay.her=null")
    xs = np.array([0, 0.1, 0.19, 0.2, 0.25, 0.3, 0.3, 0.3, 0.36, 0.4], "f")
    points = np.column_stack([xs, 0 * xs])
    seen = {"observation": points, ACHIEVED: points, DESIRED: np.ones_like(points)}
    steps = transitions(np.arange(9), OWN_GOAL, -np.arange(9), 0)
    played = Episode(seen, np.zeros((9, 2), "f"), steps, Outcome(9, -36, False))
    asked = {0: (0.2, True), 2: (0.3, True), 5: (-0.15, False), 8: (0.3, True)}
    upper = [Decision(k, None, np.array([x / 0.3, 0]), tested) for k, (x, tested) in asked.items()]
    starts = [max(k for k in asked if k <= frame) for frame in range(9)]
    lower = [
        Decision(frame, np.array([xs[k] + asked[k][0], 0]), np.zeros(2), False)
        for frame, k in enumerate(starts)
    ]
    rules = [SubgoalRules(chosen.subgoals[0]), None]
    episode = Lessons(chosen, rules, played, [{}] * 10, [lower, upper]).drawn(None)

    def batch(own):
        (buffer := Buffer(layout, 99)).add(own)
        return buffer.batch(np.arange(len(own.transitions)))

    return [batch(each) for each in (episode, *episode.above)]


def test_a_missed_subgoal_becomes_what_was_achieved_and_a_failed_test_is_fined(lessons):
    _, upper = lessons
    assert upper.observations[ACHIEVED][:, 0] == pytest.approx([0.19, 0, 0.19, 0.3, 0.36])
    assert upper.actions[:, 0] * 0.3 == pytest.approx([0.3, 0.2, 0.11, 0.06, 0.04], abs=1e-6)
    assert upper.rewards.tolist() == [-5, -1, -4, -7, -8]
    assert upper.terminated.tolist() == [True, False, False, False, False]
    assert upper.next_observations[ACHIEVED][1:, 0] == pytest.approx([0.19, 0.3, 0.36, 0.4])


def test_the_lower_level_is_judged_by_its_subgoal_even_as_that_is_replaced(lessons):
    lower, _ = lessons
    subgoals = np.repeat([0.2, 0.49, 0.15, 0.66], [2, 3, 3, 1])
    assert lower.observations[DESIRED][:, 0] == pytest.approx(subgoals)
    assert lower.next_observations[DESIRED][:, 0] == pytest.approx(subgoals)
    assert lower.rewards.tolist() == [-1, 0, *[-1] * 7]


def test_hindsight_goals_are_ones_that_the_level_went_on_to_achieve(recipe, layout):
    collector = Collector(recipe(TWO, "hierarchy.testing=1"))
    episode = collector.explore(Job(3, [actor.weights() for actor in collector._actors]))
    (upper,), buffer = episode.above, Buffer(layout, 99, 9)
    buffer.add(upper)
    virtual = np.flatnonzero(upper.transitions["goal"] >= 0)
    batch = buffer.batch(virtual)
    assert (upper.transitions["reward"] == -5).any()
    assert (upper.transitions["goal"] > upper.transitions["frame"])[virtual].all()
    gaps = np.linalg.norm(batch.next_observations[ACHIEVED] - batch.observations[DESIRED], axis=1)
    assert set(batch.rewards) == {-1, 0}
    assert ((gaps < 0.06) == (batch.rewards == 0)).all()


@pytest.mark.parametrize(("testing", "noisy"), [(0, True), (1, False)])
def test_a_tested_subgoal_is_followed_without_noise(recipe, testing, noisy):
    collector = Collector(recipe(TWO, f"hierarchy.testing={testing}"))
    episode = collector.explore(Job(0, [actor.weights() for actor in collector._actors]))
    frames = [{k: each[n] for k, each in episode.observations.items()} for n in range(5)]
    best = [collector._actors[0].act(frame) for frame in frames]
    assert np.allclose(best, episode.actions[:5], atol=1e-6) != noisy


@pytest.mark.parametrize(("frozen_steps", "unchanged"), [(300, True), (250, False)])
def test_a_transferred_level_stays_as_it_was_while_frozen(
    source, recipe, tmp_path, frozen_steps, unchanged
):
    transfer = (f"transfer.folder={source}", f"transfer.frozen_steps={frozen_steps}")
    train(Order(recipe(TWO, *SHORT, *transfer), "test", 1, tmp_path / "run"))
    (lower, upper), (new_lower, new_upper) = agents_in(source), agents_in(tmp_path / "run")
    assert all(np.array_equal(lower[name], new_lower[name]) for name in lower) == unchanged
    assert abs(upper["critics.weight0"] - new_upper["critics.weight0"]).mean() > 0.1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ([TWO, "network.hidden=[8]"], "other networks"),
        ([THREE, "transfer.levels=3"], "has 2 levels"),
        (["transfer.levels=2"], "more than the agent has"),
        ([TWO, "transfer.folder=nowhere"], "has no checkpoint"),
        ([TWO, "hierarchy.top_only=[desired_goal]"], "Choose from observation"),
        ([TWO, "environment={id: 'oddities:Treadmill-v0', max_steps: 1}"], "no goals"),
    ],
)
def test_what_does_not_fit_is_refused_and_leaves_no_run(source, recipe, tmp_path, changes, message):
    with pytest.raises(UserError, match=message):
        train(Order(recipe(f"transfer.folder={source}", *changes), "test", 0, tmp_path))
    assert not (tmp_path / runs.RECORD).exists()


def test_a_run_is_not_replaced_by_its_own_heir(source, recipe):
    with pytest.raises(UserError, match="the run to transfer from"):
        train(Order(recipe(TWO, f"transfer.folder={source}"), "test", 0, source, overwrite=True))


def test_with_no_new_level_nothing_is_frozen(source, recipe, tmp_path):
    train(Order(recipe(*SHORT, f"transfer.folder={source}"), "test", 1, tmp_path))
    old, new = (agents_in(each)[0]["critics.weight0"] for each in (source, tmp_path))
    assert 0 < abs(old - new).mean() < 0.1


def test_each_level_mirrors_what_it_reads_and_does(recipe, layout):
    mirror = "replay.mirror={observation: [0], achieved_goal: [[1, 0.5]], action: [0]}"
    levels = levels_of(recipe(TWO, mirror, "hierarchy.top_only=[observation]"), layout)
    lower, upper = (own.replay.mirror for own, _ in levels)
    assert lower == {ACHIEVED: ((1, 0.5),), "action": (0,)}
    assert upper == {"observation": (0,), ACHIEVED: ((1, 0.5),), "action": (1,)}


def test_the_value_map_is_highest_towards_the_goal(source, recipe):
    top = TrainedRun(source).agents(Environment(recipe().environment).layout)[-1]
    seen = {"observation": (0, 0), ACHIEVED: (0, 0), DESIRED: (0.2, -0.1)}
    choice = Choice({k: np.array(each, "f") for k, each in seen.items()}, np.zeros(2))
    row, column = divmod(value_map(top, choice, 0.3, (0, 1)).argmax(), CELLS)
    assert np.linspace(-0.3, 0.3, CELLS)[[column, row]] == pytest.approx((0.2, -0.1), abs=0.1)
    assert subgoal_sheet(source, 0).axes[0].get_title() == "Subgoal 1"
