"""A GPU must do what the CPU does, which test_agents.py checks against the papers."""

import numpy as np
import pytest
import torch

from cell_core.errors import UserError
from cell_core.policies import Policy
from cell_learn import runs, training
from cell_learn.agents.algorithms import make_agent
from cell_learn.agents.devices import CPU, REHEARSALS, open_device, repeated
from cell_learn.checkpoints import load_checkpoint, save_checkpoint
from cell_learn.recipe import AgentSettings, NetworkSettings
from cell_learn.replay.buffer import Buffer
from cell_learn.runner import Order, train

SHORT = ("steps=600", "checkpoint_seconds=0", "evaluation.every=200")
GPU = torch.device("cuda")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def failing(error):
    def fail(*_, **__):
        raise error

    return fail


def interrupt(recipe, folder, device, monkeypatch):
    advance = training.Trainer.advance

    def until_halfway(trainer):
        if trainer.progress > 0.5:
            raise KeyboardInterrupt
        return advance(trainer)

    with monkeypatch.context() as patch:
        patch.setattr(training.Trainer, "advance", until_halfway)
        with pytest.raises(KeyboardInterrupt):
            train(Order(recipe(*SHORT, f"device={device}"), "test", 0, folder))


@pytest.mark.parametrize(
    ("built", "message"), [(False, "built without CUDA"), (True, "works: no kernel image. Mend")]
)
def test_a_gpu_that_cannot_be_used_is_refused(monkeypatch, built, message):
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: built)
    monkeypatch.setattr(torch, "ones", failing(RuntimeError("no kernel image\nmore")))
    with pytest.raises(UserError, match=message):
        open_device("cuda")
    assert open_device("cpu") == CPU


def test_a_run_begun_for_a_gpu_resumes_on_the_cpu(recipe, tmp_path, monkeypatch):
    monkeypatch.setattr(training, "open_device", lambda _: CPU)
    interrupt(recipe, tmp_path, "cuda", monkeypatch)
    assert train(Order(recipe(*SHORT), "test", 0, tmp_path)).status == "finished"


def test_a_full_gpu_leaves_the_run_open(recipe, tmp_path, monkeypatch):
    monkeypatch.setattr(training.Trainer, "advance", failing(torch.OutOfMemoryError()))
    with pytest.raises(UserError, match="--set device=cpu"):
        train(Order(recipe(), "test", 0, tmp_path))
    assert runs.read_record(tmp_path).status == "unfinished"


@needs_gpu
def test_a_recording_sees_every_input_once_and_in_order():
    total, calls = torch.zeros(3, dtype=torch.float64, device=GPU), []

    def step(inputs):
        calls.append(None)
        torch.cuda._sleep(10**6)  # so that the CPU runs ahead
        return {"total": total.mul_(2).add_(inputs["values"][1] * inputs["counts"])}

    run, expected = repeated(step, GPU, recordable=True), np.zeros(3)
    for values in np.random.default_rng(0).integers(9, size=(30, 3, 2)).astype("f"):
        counts = values[:, 0] > 4
        found = run({"counts": counts, "values": values.T})
        expected = 2 * expected + values[:, 1] * counts
    assert found["total"].tolist() == expected.tolist()
    assert len(calls) == REHEARSALS + 1


@needs_gpu
@pytest.mark.parametrize(
    ("settings", "encoder"),
    [
        ({}, None),
        ({"critics": 2, "bound_targets": False, "entropy_in_target": True}, None),
        ({"algorithm": "td3"}, None),
        ({"algorithm": "ddpg"}, None),
        ({}, "oddities:GoalOnly"),
    ],
)
def test_a_gpu_follows_the_cpu_and_each_resumes_from_the_other(
    layout, random_episode, tmp_path, settings, encoder
):
    network = NetworkSettings(hidden=(16, 16), encoder=encoder)
    chosen = AgentSettings(discount=0.5, **settings)
    agents = [make_agent(layout, network, chosen, 0, device) for device in (CPU, GPU)]
    for number in range(40):
        # The scales, the bounds and the learning rate all change after the recording.
        episode, buffer = random_episode(32), Buffer(layout, 99)
        episode.transitions["reward"] *= number / 400
        buffer.add(episode)
        for agent in agents:
            agent.observe(episode)
            agent.anneal(number / 40)
            agent.update(buffer.batch(np.arange(32)))
        np.testing.assert_allclose(*(agent.errors() for agent in agents), atol=1e-4)
        if number == 15:
            for agent in agents:
                save_checkpoint(tmp_path / agent.device.type, agent.state())
            for agent, other in zip(agents, ("cuda", "cpu"), strict=True):
                agent.restore(load_checkpoint(tmp_path / other))
    on_cpu, on_gpu = agents
    assert on_gpu.figures() == pytest.approx(on_cpu.figures(), abs=1e-4)
    torch.testing.assert_close(
        on_gpu.state_dict(), on_cpu.state_dict(), atol=1e-4, rtol=1e-4, check_device=False
    )


@needs_gpu
@pytest.mark.parametrize("devices", [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_run_moves_between_devices_and_records_each(recipe, tmp_path, monkeypatch, devices):
    interrupt(recipe, tmp_path, devices[0], monkeypatch)
    record = train(Order(recipe(*SHORT, f"device={devices[1]}"), "test", 0, tmp_path))
    names = {"cpu": "cpu", "cuda": torch.cuda.get_device_name()}
    assert [record.curve[0].device, record.score.device] == [names[each] for each in devices]


@needs_gpu
def test_a_seed_repeats_on_a_gpu_interrupted_or_not(recipe, tmp_path, monkeypatch, layout):
    interrupt(recipe, tmp_path / "resumed", "cuda", monkeypatch)
    actions = []
    for folder in (tmp_path / "resumed", tmp_path / "whole"):
        train(Order(recipe(*SHORT, "device=cuda"), "test", 0, folder))
        seen = {name: np.full(2, 0.1 * len(name), "f") for name in layout.observations}
        actions.append(Policy(folder / runs.POLICY)(seen))
    np.testing.assert_array_equal(*actions)
