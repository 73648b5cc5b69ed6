from pathlib import Path

import numpy as np
import pytest
import torch

from cell_core.policies import Entry, Layout
from cell_learn.experience import OWN_GOAL, Episode, Outcome, transitions
from cell_learn.recipe_files import load_recipe
from cell_learn.replay.buffer import Buffer

HERE = Path(__file__).parent


@pytest.fixture(autouse=True)
def _one_thread_and_the_samples(monkeypatch):
    monkeypatch.syspath_prepend(HERE / "samples")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="session")
def shipped():
    return HERE.parents[2] / "config" / "recipes"


@pytest.fixture(scope="session")
def recipe(shipped):
    return lambda *changes, name="reach": load_recipe(name, shipped, changes)


@pytest.fixture
def layout():
    names = ("observation", "achieved_goal", "desired_goal")
    observations = dict.fromkeys(names, Entry(shape=(2,)))
    return Layout(observations=observations, action_low=(-1, -1), action_high=(1, 1))


@pytest.fixture
def random_episode(layout):
    """With as many virtual transitions as asked for. No two rewards are alike."""
    rng = np.random.default_rng(0)

    def make(length, virtual=0, total_reward=0.0):
        observations = {name: rng.random((length + 1, 2), "f") for name in layout.observations}
        frames = np.r_[np.arange(length), rng.integers(length, size=virtual)]
        goals = np.r_[np.full(length, OWN_GOAL), rng.integers(length + 1, size=virtual)]
        rows = transitions(frames, goals, -rng.random(len(frames)), rng.random(len(frames)) < 0.3)
        outcome = Outcome(length, total_reward, False)
        return Episode(observations, rng.random((length, 2), "f"), rows, outcome)

    return make


@pytest.fixture
def batch(layout, random_episode):
    buffer = Buffer(layout, 99)
    buffer.add(random_episode(64))
    return buffer.batch(np.arange(64), np.random.default_rng(0).random(64, "f"))
