import itertools

import numpy as np
import pytest
from scipy.stats import chisquare

from cell_core.errors import UserError
from cell_learn.experience import OWN_GOAL
from cell_learn.recipe import HighlightSettings, PrioritySettings, ReplaySettings
from cell_learn.replay.buffer import Buffer
from cell_learn.replay.highlights import HighlightRules
from cell_learn.replay.memory import Memory
from cell_learn.replay.priorities import FLOOR, Priorities


def spelt_out(episode):
    """Each transition as a tuple of numbers, worked out one at a time."""
    seen = episode.observations
    for frame, goal, reward, terminated in episode.transitions.tolist():
        goals = seen["desired_goal"][frame : frame + 2]
        if goal != OWN_GOAL:
            goals = [seen["achieved_goal"][goal]] * 2
        states = seen["observation"][frame : frame + 2]
        yield (*np.ravel(states), *np.ravel(goals), *episode.actions[frame], reward, terminated)


def rows(batch):
    both = (batch.observations, batch.next_observations)
    columns = [each[name] for name in ("observation", "desired_goal") for each in both]
    table = np.column_stack([*columns, batch.actions, batch.rewards, batch.terminated])
    return [tuple(row) for row in table]


def test_a_buffer_holds_exactly_the_latest_episodes_that_fit(layout, random_episode):
    rng = np.random.default_rng(1)
    buffer, held = Buffer(layout, 23, 3), []
    for length in rng.integers(1, 10, 60):
        held.append(random_episode(length, rng.integers(2 * length + 1)))
        while sum(len(each.actions) + 1 for each in held) > 23:
            held.pop(0)
        buffer.add(held[-1])
        expected = {row for episode in held for row in spelt_out(episode)}
        assert set(rows(buffer.batch(buffer.draw(1500, rng)))) == expected


def test_priorities_give_the_probabilities_and_weights_of_the_paper():
    rng = np.random.default_rng(2)
    priorities = Priorities(PrioritySettings(alpha=0.6, beta=0.4, saturation=0.8), 13)
    errors = rng.exponential(size=13)
    priorities.update(np.arange(13), errors)
    priorities.replace(left=np.array([3, 12]), came=np.array([12]))
    expected = (errors + FLOOR) ** 0.6
    expected[12] = max(1, expected.max())
    expected[3] = 0
    expected /= expected.sum()

    draws = [priorities.draw(8, 0.4, rng) for _ in range(1000)]
    counts = np.bincount(np.concatenate([slots for slots, _ in draws]), minlength=13)
    assert counts[3] == 0
    assert chisquare(np.delete(counts, 3), 8000 * np.delete(expected, 3)).pvalue > 0.01
    slots, weights = draws[0]
    unscaled = (12 * expected[slots]) ** -0.7  # β is half way from 0.4 to 1
    np.testing.assert_allclose(weights, unscaled / unscaled.max(), rtol=1e-6)


@pytest.mark.parametrize("mode", ["fix", "predefined", "ama"])
def test_the_threshold_follows_its_equation(mode):
    settings = {"mode": mode, "start": -40, "end": -18, "saturation": 0.8, "window": 4, "shift": 5}
    rules = HighlightRules(HighlightSettings(threshold=settings))
    returns = np.random.default_rng(3).integers(-50, 0, 100)
    returns[0] = -40  # equal is not enough
    for j, total in enumerate(returns):
        expected = {
            "fix": -40,
            "predefined": np.interp(j, [0, 80], [-40, -18]),
            "ama": min(-18, 5 + returns[j - 4 : j].mean()) if j >= 4 else -40,
        }[mode]
        assert rules.admit(total, j / 100) == (total > expected)
        assert rules.threshold == pytest.approx(expected)


@pytest.mark.parametrize(
    ("share", "count"),
    [
        ({"mode": "fix", "start": 0.25}, 25),
        ({"mode": "prioritized", "alpha": 1}, 90),
        ({"mode": "prioritized", "alpha": 0.5}, 75),
        ({"mode": "prioritized", "alpha": 0}, 50),
    ],
)
def test_the_share_follows_its_equation(layout, random_episode, share, count):
    memory = Memory(ReplaySettings(capacity=99, batch=100, hier={"share": share}), layout, 0)
    memory.add(random_episode(5), 0)
    first = round(100 * memory.rules.share)
    memory.sample(0)
    memory.note_errors(np.r_[np.full(100 - first, 1.0), np.full(first, 9.0)])
    assert memory.rules.count(100) == count


def test_a_prioritized_share_can_always_recover():
    rules = HighlightRules(HighlightSettings(share={"mode": "prioritized"}))
    rules.note_errors(standard=1, highlight=0)
    assert rules.count(64) == 1
    rules.note_errors(standard=0, highlight=1)
    assert rules.count(64) == 63


@pytest.mark.parametrize(("per", "share"), list(itertools.product([None, {}], [0.75, 1])))
def test_highlights_are_the_real_transitions_of_good_episodes(layout, random_episode, per, share):
    hier = {"threshold": {"mode": "fix", "start": -10}, "share": {"start": share}}
    memory = Memory(ReplaySettings(capacity=99, batch=400, per=per, hier=hier), layout, 0)
    poor, good = random_episode(4, 4, total_reward=-20), random_episode(3, 4, total_reward=-5)
    memory.add(poor, 0)
    assert set(rows(memory.sample(0))) == set(spelt_out(poor))
    memory.add(good, 0)
    batch, standard = rows(memory.sample(0)), round(400 * (1 - share))
    assert len(batch) == 400
    assert set(batch[standard:]) == set(list(spelt_out(good))[:3])
    assert set(batch[:standard]) == ({*spelt_out(poor), *spelt_out(good)} if standard else set())
    memory.note_errors(np.ones(400))


def test_errors_steer_the_next_sample(layout, random_episode):
    memory = Memory(ReplaySettings(capacity=99, batch=50, per={"alpha": 1}), layout, 0)
    memory.add(random_episode(10), 0)
    rewards = memory.sample(0).rewards
    memory.note_errors((rewards == rewards[0]).astype(float))
    assert np.all(memory.sample(0).rewards == rewards[0])


@pytest.mark.parametrize("mirror", [{"action": [2]}, {"goal": [0]}])
def test_a_mirror_must_fit_the_layout(layout, mirror):
    with pytest.raises(UserError, match=r"replay.mirror.*action \(0 to 1\)"):
        Memory(ReplaySettings(mirror=mirror), layout, 0)
