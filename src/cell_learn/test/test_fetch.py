"""Each variation defeats the straight way, and yields to a scripted way round."""

import numpy as np
import pytest

from cell_core.subgoals import ACHIEVED, DESIRED
from cell_learn.environments.adapter import Environment
from cell_learn.environments.fetch.variations import MIDDLE, SURFACE

OPEN, SHUT = np.float32([1, -1])


class Hand:
    def __init__(self, recipe, name, seed):
        self.environment = Environment(recipe(name=name).environment)
        self.seen, _ = self.environment.reset(seed)
        self.goal = self.seen[DESIRED]
        self.side = np.sign(self.block[1] - MIDDLE)

    @property
    def block(self):
        return self.seen[ACHIEVED]

    @property
    def has_arrived(self):
        return np.linalg.norm(self.block - self.goal) < 0.05

    def go(self, point, fingers=SHUT, steps=10, pace=1):
        for _ in range(steps):
            way = (point - self.seen["observation"][:3]) / 0.05
            action = np.append(way / max(abs(way).max() / pace, 1), fingers)
            self.seen = self.environment.step(action).observation

    def push(self, x, y):
        way = np.array([x, y, self.block[2]]) - self.block
        behind, up = 0.06 * way / np.linalg.norm(way), np.array([0, 0, 0.1])
        start = self.block - behind
        self.go(self.seen["observation"][:3] + up, steps=4)
        self.go(start + up)
        self.go(start, steps=5)
        self.go(start + way + 0.3 * behind, steps=40, pace=0.25)


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("lift", [0, 0.14])
@pytest.mark.parametrize("name", ["hac_wall", "hac_table"])
def test_the_block_has_to_be_lifted(recipe, name, lift, seed):
    hand = Hand(recipe, name, seed)
    start, up = hand.block, np.array([0, 0, 1])
    hand.go(start + 0.1 * up, OPEN, 7)
    hand.go(start, OPEN, 5)
    hand.go(start, SHUT, 3)
    hand.go(start + lift * up, steps=6)
    hand.go(np.append(hand.goal[:2], start[2] + lift), steps=14)
    hand.go(hand.goal, steps=6)
    assert hand.has_arrived == bool(lift)


@pytest.mark.parametrize("name", ["hac_gap", "hac_gate"])
def test_a_straight_push_fails(recipe, name):
    hand = Hand(recipe, name, 1)
    hand.push(hand.block[0], hand.goal[1])
    assert abs(hand.block[1] - MIDDLE) < 0.07
    assert np.sign(hand.block[1] - MIDDLE) == hand.side


def test_the_gap_can_be_passed_at_its_end(recipe):
    hand = Hand(recipe, "hac_gap", 1)
    hand.push(1.41, hand.block[1])
    hand.push(hand.block[0], hand.goal[1])
    hand.push(*hand.goal[:2])
    assert hand.has_arrived


@pytest.mark.parametrize("seed", [1, 2])
def test_the_switch_opens_the_gate_for_one_episode(recipe, seed):
    hand = Hand(recipe, "hac_gate", seed)
    hand.push(1.42, hand.block[1])
    assert hand.seen["gate"] == 1
    hand.push(hand.block[0], hand.goal[1])
    assert np.sign(hand.block[1] - MIDDLE) == -hand.side
    assert hand.environment.reset(seed)[0]["gate"] == 0


def test_the_cell_s_mapping_has_no_velocities_and_two_states(recipe):
    fetch, mapped = (
        Environment(recipe(name=name).environment)
        for name in ("fetch_pick_and_place", "cell_pick_and_place")
    )
    whole, seen = fetch.reset(4)[0], mapped.reset(4)[0]
    assert seen["observation"][6:] == pytest.approx([*whole["observation"][6:9], 1], abs=1e-6)
    assert seen[ACHIEVED][2] == pytest.approx(whole[ACHIEVED][2] - SURFACE, abs=1e-6)
    way = whole[DESIRED] - whole[ACHIEVED]
    assert seen[DESIRED] - seen[ACHIEVED] == pytest.approx(way, abs=1e-6)
    assert mapped.step(np.array([0, 0, 0, 0.01])).observation["observation"][-1] == 0
    fingers = mapped._env.unwrapped.data.joint("robot0:l_gripper_finger_joint")
    assert fingers.qpos > 0.045
