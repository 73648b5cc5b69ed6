import itertools
import json

import numpy as np
import pytest

from cell import imitating
from cell.cli import main
from cell.resources import cell_or_model
from cell.retargeting.demonstrations import demonstrations
from cell.retargeting.reaches import bare_table
from cell_core.policies import Policy
from cell_learn.imitation.pupil import ROUND
from cell_learn.imitation.reach import CRASH, arm_reach
from cell_learn.imitation.rules import MAX_ACTION
from cell_learn.runs import Record

FR3, UR5E = (bare_table(cell_or_model(model)) for model in ("fr3", "ur5e"))


def test_a_demonstration_played_on_the_target_earns_what_it_says():
    environment = arm_reach(UR5E).unwrapped
    for shown in filter(None, itertools.islice(demonstrations(FR3, UR5E, 1), 5)):
        environment.reset(seed=0)
        environment.robot._joints = shown.observations["observation"][0]
        environment.task._goal = shown.observations["desired_goal"][0]
        steps = [environment.step(action) for action in shown.actions]
        assert [step[1] for step in steps] == pytest.approx(shown.rewards, abs=1e-5)
        assert steps[-1][4]["is_success"]


def test_driving_into_the_table_ends_the_episode_at_a_cost():
    environment = arm_reach(UR5E)
    environment.reset(seed=0)
    steps = (environment.step(np.eye(6)[1]) for _ in itertools.count())
    seen, reward, ended, _, info = next(step for step in steps if step[2] or step[3])
    assert (ended, info["is_success"]) == (True, False)
    assert reward < CRASH
    assert seen["achieved_goal"][2] < 0.1


def test_ppo_learns_from_every_whole_round_and_from_few_demonstrations(tmp_path, monkeypatch):
    for name in ("TRIED", "SCORED"):
        monkeypatch.setattr(imitating, name, 1)
    course = imitating.Imitation(FR3.config, UR5E.config, 5, 30)
    record = Record(method="test", seed=0, recipe={})
    pupil = course._learn(course._mapped(0), record)
    assert (pupil.episodes, len(record.curve)) == (30, 6)
    assert pupil._ppo._n_updates == 10 * ((pupil.steps - 1) // ROUND) > 0


def test_pretraining_helps_and_leaves_a_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, value in {"TRIED": 1, "SCORED": 10, "UPDATES_EACH": 5}.items():
        monkeypatch.setattr(imitating, name, value)
    command = ["imitate", "--from", "panda", "--to", "ur5e", "--episodes", "12", "--json"]

    def score(count):
        assert main([*command, "--demonstrations", count]) == 0
        return json.loads(capsys.readouterr().out.splitlines()[-1])["runs"][0]["score"]

    taught, untaught = score("150"), score("0")
    assert taught["mean_return"] > 0.6 * untaught["mean_return"]
    assert 0 < untaught["steps"] <= 12 * 50
    assert score("150") == taught
    assert main([*command, "--demonstrations", "151"]) == 2
    assert "demonstrations = 150" in capsys.readouterr().err
    assert main([*command, "--demonstrations", "150", "--to", "tray_job"]) == 2
    assert "target.tool" in capsys.readouterr().err
    assert main(["report", "runs"]) == 0

    policy, environment = Policy("runs/marwil_ppo/seed-0/policy"), arm_reach(UR5E)
    seen, _ = environment.reset(seed=0)
    distances = []
    for _ in range(6):
        seen, reward, *_ = environment.step(policy(seen) / MAX_ACTION)
        distances.append(-reward)
    assert distances[-1] < 0.8 * distances[0]
