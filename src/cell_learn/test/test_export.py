import json
import subprocess
import sys

import numpy as np
import pytest
import torch

from cell_core.errors import UserError
from cell_core.policies import Entry, Policy
from cell_learn.agents.encoders import as_tensors
from cell_learn.collection.pool import Pool
from cell_learn.export import export_policy
from cell_learn.training import Trainer


@pytest.fixture
def export(recipe, tmp_path):
    def make(*changes):
        chosen = recipe("updates_after=0", *changes)
        trainer = Trainer(chosen, 0, Pool(chosen))
        trainer.advance()
        export_policy(trainer, {}, tmp_path)
        return trainer, tmp_path / "policy"

    return make


@pytest.mark.parametrize(
    "changes",
    [
        ("network.tool_position=0", "environment.options.camera=true"),
        ("network.encoder=oddities:GoalOnly", "agent.algorithm=td3"),
        ("environment={id: 'oddities:Treadmill-v0', max_steps: 5}",),
    ],
)
def test_the_export_acts_as_the_trainer_does(export, changes):
    trainer, folder = export(*changes)
    policy, seen = (
        Policy(folder, trainer.layout.observations),
        trainer.levels[0].memory.sample(0).observations,
    )
    with torch.no_grad():
        actions = trainer.agent.actor.cpu()(as_tensors(seen)).numpy()
    low, high = np.array(trainer.layout.action_low), np.array(trainer.layout.action_high)
    for row, action in enumerate(actions):
        found = policy({name: values[row] for name, values in seen.items()})
        np.testing.assert_allclose(found, (low + high + action * (high - low)) / 2, atol=1e-5)


def test_a_policy_runs_without_the_training_libraries(export):
    _, folder = export()
    program = f"""
import pathlib, sys
sys.modules.update(dict.fromkeys(["torch", "gymnasium", "pybullet", "onnx", "cell_learn"]))
from cell_core.policies import Policy
policy = Policy(pathlib.Path({str(folder)!r}))
print(policy(dict.fromkeys(policy.layout.observations, [0.1, 0.2])).tolist())
"""
    printed = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, check=True
    ).stdout
    policy = Policy(folder)
    assert (
        json.loads(printed)
        == policy(dict.fromkeys(policy.layout.observations, (0.1, 0.2))).tolist()
    )


def test_another_layout_and_damaged_files_are_refused(export):
    trainer, folder = export()
    entries = trainer.layout.observations
    with pytest.raises(UserError, match=r"reads .*observation: float32\[2\].*given.*float32\[3\]"):
        Policy(folder, entries | {"observation": Entry(shape=(3,))})
    policy, good = Policy(folder), dict.fromkeys(entries, (0, 0))
    for bad in ({"observation": [0, 0, 0]}, {"force": [0]}):
        with pytest.raises(UserError, match="train it again"):
            policy(good | bad)
    with pytest.raises(UserError, match="'desired_goal' is not finite"):
        policy(good | {"desired_goal": [0, np.nan]})

    assert np.array_equal(Policy(str(folder))(good | {"observation": [[0], [0]]}), policy(good))
    with pytest.raises(UserError, match="no finite action"), np.errstate(over="ignore"):
        policy(good | dict.fromkeys(["desired_goal", "achieved_goal"], (0, 1e39)))

    text = (folder / "policy.json").read_text()
    for changed, message in (
        (text.replace('"format": 1', '"format": 2'), "policy format 2"),
        (text.replace('"observation"', '"joints"'), "does not belong"),
        (text.replace('"action_low": [', '"action_low": [0,'), "does not belong"),
        (text.replace('"format": 1', '"format": "1"'), "damaged"),
        (text[:40], "damaged"),
    ):
        (folder / "policy.json").write_text(changed)
        with pytest.raises(UserError, match=message):
            Policy(folder)
    with pytest.raises(UserError, match="not a policy"):
        Policy(folder.parent)
