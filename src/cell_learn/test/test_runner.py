import multiprocessing
import shutil
import time
from dataclasses import replace

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from cell_core.errors import UserError
from cell_learn import runs
from cell_learn.checkpoints import load_checkpoint
from cell_learn.runner import Order, train


@pytest.fixture
def order(recipe, tmp_path):
    def make(*changes):
        short = ("steps=250", "evaluation={every: 100, episodes: 2, final_episodes: 5}")
        return Order(recipe(*short, *changes), "test", 3, tmp_path / "run")

    return make


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_killed_run_resumes_to_the_same_policy(order, tmp_path):
    killed = order("steps=500", "checkpoint_seconds=0", "replay={per: {}, hier: {}}")
    child = multiprocessing.get_context("spawn").Process(target=train, args=(killed,))
    child.start()
    try:
        while not (
            (killed.folder / runs.RECORD).exists() and runs.read_record(killed.folder).curve[2:]
        ):
            assert child.is_alive()
            time.sleep(0.01)
    finally:
        child.kill()
        child.join()
    reached = load_checkpoint(killed.folder / runs.CHECKPOINT)["trainer"]["counts"]["steps"]
    assert 200 < reached < 480
    time.sleep(1)  # TensorBoard orders its files by the second in which each was begun.

    resumed, straight = train(killed), train(replace(killed, folder=tmp_path / "straight"))
    assert [each.mean_return for each in resumed.curve] == [e.mean_return for e in straight.curve]
    np.testing.assert_equal(
        *(
            load_checkpoint(tmp_path / name / runs.CHECKPOINT)["trainer"]
            for name in ("run", "straight")
        )
    )
    log = EventAccumulator(str(killed.folder / runs.LOGS)).Reload()
    assert [each.step for each in log.Scalars("curve/success_rate")] == [
        point.steps for point in resumed.curve
    ]


def test_a_finished_run_is_replaced_only_on_request(order):
    first = order()
    record = train(first)
    (first.folder / "notes.txt").write_text("mine")
    before = contents(first.folder)
    assert train(first) == record
    with pytest.raises(UserError, match=r"agent.discount = 0.9, not 0.5.*--overwrite"):
        train(order("agent.discount=0.5"))
    with pytest.raises(UserError, match="Cannot make the environment"):
        train(replace(order("environment.id=Absent-v0"), overwrite=True))
    assert contents(first.folder) == before

    assert train(replace(order("agent.discount=0.5"), overwrite=True)).status == "finished"
    after = contents(first.folder)
    assert after[first.folder / "notes.txt"] == b"mine"
    assert after[first.folder / "policy/policy.onnx"] != before[first.folder / "policy/policy.onnx"]


def test_folders_that_are_foreign_or_in_use_are_left_alone(order):
    chosen = order()
    with runs.claimed(chosen.folder), pytest.raises(UserError, match="Another `cell train`"):
        train(chosen)
    (chosen.folder / "policy").mkdir()
    with pytest.raises(UserError, match="not a run"):
        train(replace(chosen, overwrite=True))


def test_a_damaged_or_foreign_checkpoint_is_refused(order, tmp_path):
    chosen = order()
    train(chosen).model_copy(update={"status": "unfinished", "score": None}).write(chosen.folder)
    train(replace(chosen, seed=4, folder=tmp_path / "other"))
    path = chosen.folder / runs.CHECKPOINT
    good = path.read_bytes()
    flipped = bytearray(good)
    flipped[len(good) // 2] ^= 1
    for content, message in (
        (good[:-100], "safetensors is damaged"),
        (flipped, "safetensors is damaged"),
        ((tmp_path / "other" / runs.CHECKPOINT).read_bytes(), "belongs to another run"),
    ):
        path.write_bytes(content)
        with pytest.raises(UserError, match=message):
            train(chosen)


def test_a_finished_run_takes_a_new_name_and_exports_a_lost_policy_again(order):
    first = order()
    score, actor = train(first).score, first.folder / "policy/policy.onnx"
    exported = actor.read_bytes()
    train(replace(first, method="renamed"))
    assert runs.read_record(first.folder).method == "renamed"

    shutil.rmtree(actor.parent)
    (left_by_a_kill := first.folder / ".checkpoint.7.safetensors").touch()
    assert train(order("checkpoint_seconds=5", "collection.timeout=900")).score == score
    assert actor.read_bytes() == exported
    assert not left_by_a_kill.exists()


def test_a_diverging_run_stops_with_the_cause(order):
    chosen = order("agent.learning_rate=1e6")
    train(chosen)
    record = runs.read_record(chosen.folder)
    assert (record.status, record.score) == ("diverged", None)
    assert "agent.learning_rate" in record.cause
    assert not (chosen.folder / runs.POLICY).exists()


def test_a_fault_of_the_environment_leaves_the_run_open(order):
    chosen = order(
        "environment={id: 'oddities:Treadmill-v0', max_steps: 5, options: {reward: 1e999}}"
    )
    with pytest.raises(UserError, match="reward that is not finite"):
        train(chosen)
    assert runs.read_record(chosen.folder).status == "unfinished"
