import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
import torch

from cell_core.errors import UserError
from cell_learn.checkpoints import load_checkpoint, save_checkpoint
from cell_learn.collection.collector import Job
from cell_learn.collection.exploration import correlated_noise
from cell_learn.collection.pool import Pool
from cell_learn.collection.workers import Host, LocalWorker
from cell_learn.training import Purpose, Trainer, episode_seed

EVERYTHING = ("replay.per={}", "replay.hier={share: {mode: prioritized}, threshold: {mode: ama}}")
TREADMILL = ("environment={id: 'oddities:Treadmill-v0', max_steps: 1}", "updates_after=0")


def trained(recipe, seed=0, make_worker=None):
    trainer = Trainer(recipe, seed, Pool(recipe, make_worker))
    while not trainer.finished:
        trainer.advance()
    return trainer


@pytest.mark.parametrize(
    "changes",
    [(), ("agent.algorithm=td3", *EVERYTHING), ("agent.algorithm=ddpg", "curriculum={window: 3}")],
    ids=["sac", "td3 with per and hier", "ddpg with a curriculum"],
)
def test_a_tiny_task_is_learnt(recipe, changes):
    trainer = trained(recipe("steps=1200", *changes))
    assert trainer.evaluate(Purpose.SCORE, 50).success_rate >= 0.9
    assert 1180 < trainer.counts.steps <= 1200


@pytest.mark.parametrize(("ends", "value"), [("false", 2), ("true", 1)])
def test_the_future_counts_after_a_time_limit_but_not_after_an_ending(recipe, ends, value):
    changes = ("steps=40", "updates_per_step=5", "agent={discount: 0.5, target_rate: 0.2}")
    trainer = trained(recipe(*TREADMILL, *changes, f"environment.options.ends={ends}"))
    assert trainer.figures()["agent/value"] == pytest.approx(value, abs=0.05)


def test_the_critics_train_an_image_encoder(recipe):
    camera = "environment={options: {camera: true}, wrappers: ['oddities:image_only']}"
    chosen = recipe(camera, "steps=40", "updates_after=0")
    before = Trainer(chosen, 0, Pool(chosen)).agent.actor.weights()
    after = trained(chosen).agent.actor.weights()
    assert any("image_encoders" in name for name in before)
    assert not any(np.array_equal(before[name], after[name]) for name in before)


def test_a_restored_trainer_goes_on_exactly_and_evaluation_leaves_no_trace(recipe, tmp_path):
    small = ("steps=300", "updates_after=50", "collection.random_steps=50", "replay.capacity=90")
    rules = ("curriculum={window: 2, start: 0.5}", "replay.hier.threshold.window=2")
    chosen = recipe(*small, *EVERYTHING, *rules, "updates_per_step=0.33")
    first, second = (Trainer(chosen, 7, Pool(chosen)) for _ in range(2))
    while first.counts.steps < 150:
        first.advance()
    first.evaluate(Purpose.SCORE, 3)
    save_checkpoint(tmp_path / "saved", first.state())
    second.restore(load_checkpoint(tmp_path / "saved"))
    while not second.finished:
        second.advance()
    np.testing.assert_equal(second.state(), trained(chosen, 7).state())
    other = trained(chosen, 8)
    assert not torch.equal(second.agent.critics.weight0, other.agent.critics.weight0)


def test_processes_in_step_give_what_one_process_gives(recipe):
    chosen = recipe("steps=300", "collection.workers=2")
    apart = trained(chosen, 1)
    with closing(apart._pool):
        together = trained(chosen, 1, LocalWorker)
        assert together.agent.updates > 50
        np.testing.assert_equal(apart.state(), together.state())
        assert apart.evaluate(Purpose.CURVE, 5) == together.evaluate(Purpose.CURVE, 5)


class GatedWorker:
    """Explores only while its gate is open."""

    def __init__(self, recipe, gate):
        self._host, self._gate, self._thread = Host(recipe), gate, ThreadPoolExecutor(1)

    def call(self, method, *arguments):
        return self._thread.submit(
            lambda: self._gate.wait(20) and self._host.call(method, *arguments)
        )


@pytest.mark.parametrize("in_step", [False, True])
def test_only_collection_in_step_waits_for_the_slowest(recipe, in_step):
    quick, slow = gates = [threading.Event(), threading.Event()]
    quick.set()
    timeout = 0.2 if in_step else 20
    chosen = recipe(f"collection={{workers: 2, in_step: {in_step}, timeout: {timeout}}}")
    pool, seeds = Pool(chosen, lambda each: GatedWorker(each, gates.pop())), iter(range(99))
    try:
        if in_step:
            with pytest.raises(UserError, match=r"no answer in 0\.2 s"):
                pool.collect(lambda: Job(next(seeds), [None]))
        else:
            for _ in range(5):
                assert len(pool.collect(lambda: Job(next(seeds), [None]))) == 1
    finally:
        slow.set()


def test_a_collector_that_dies_is_reported(recipe):
    chosen = recipe(*TREADMILL, "environment.options.fault=crash", "collection.in_step=false")
    with closing(Pool(chosen)) as pool, pytest.raises(UserError, match="process died"):
        pool.collect(lambda: Job(0, [None]))


def test_exploration_noise_is_standard_normal_and_correlated():
    noise = correlated_noise((10, 20000), 0.7, np.random.default_rng(0))
    expected = 0.7 ** abs(np.subtract.outer(np.arange(10), np.arange(10)))
    np.testing.assert_allclose(np.cov(noise), expected, atol=0.04)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (["steps=5", "updates_after=0"], "steps is 5.*20 or more"),
        (["replay.capacity=20"], "capacity is 20.*21 or more"),
        (["network.tool_position=1"], "tool_position is 1"),
        (["network.encoder=oddities:Treadmill"], "subclass of"),
        ([*TREADMILL, "curriculum={}"], "no set_spread"),
    ],
)
def test_a_recipe_must_fit_its_environment(recipe, changes, message):
    with pytest.raises(UserError, match=message):
        trained(recipe(*changes))


def test_scoring_shares_no_seed_with_training_or_the_curve():
    seeds = [
        {episode_seed(run, purpose, number) for run in (0, 1, 10**6) for number in range(500)}
        for purpose in Purpose
    ]
    every = set.union(*seeds)
    assert len(every) == 3 * 3 * 500
    assert max(every) < 2**31
