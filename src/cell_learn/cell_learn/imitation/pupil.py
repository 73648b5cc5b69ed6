"""The agent that learns on the new arm: Stable-Baselines3's PPO, perhaps pretrained by MARWIL."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import Tensor, nn

from cell_core.policies import Entry, Layout
from cell_core.subgoals import ACHIEVED, DESIRED
from cell_learn.agents.encoders import Tensors
from cell_learn.experience import Outcome
from cell_learn.export import write_policy
from cell_learn.imitation.marwil import Demonstration, pretrain
from cell_learn.imitation.reach import arm_reach
from cell_learn.imitation.rules import MAX_ACTION, MAX_STEPS
from cell_learn.training import Purpose, Score, episode_seed, summarise
from cell_motion import scene

DISCOUNT = 0.95
ROUND = 512
"""Steps between PPO's updates."""
FROM_SCRATCH, FINE_TUNING = 1e-3, 1e-4
"""PPO's learning rates."""
NEAR = 0.1
"""Metres. Further from the goal, mainly its direction matters."""


class Features(BaseFeaturesExtractor):
    def __init__(self, space: spaces.Dict) -> None:
        super().__init__(space, 2 * spaces.flatdim(space["observation"]) + 9)

    def forward(self, seen: Tensors) -> Tensor:
        joints, way = seen["observation"], seen[DESIRED] - seen[ACHIEVED]
        heading = way / (way.norm(dim=1, keepdim=True) + NEAR)
        return torch.cat([joints.sin(), joints.cos(), seen[ACHIEVED], way, heading], 1)


class _Greedy(nn.Module):
    def __init__(self, policy: Any) -> None:
        super().__init__()
        self.features = policy.pi_features_extractor
        self.layers = nn.Sequential(policy.mlp_extractor.policy_net, policy.action_net)

    def forward(self, seen: Tensors) -> Tensor:
        action: Tensor = self.layers(self.features(seen))
        return action


class Pupil:
    def __init__(self, layout: scene.Layout, seed: int) -> None:
        torch.set_num_threads(1)
        self._seed, self._examiner = seed, arm_reach(layout)
        self._practice: Monitor[Any, Any] = Monitor(arm_reach(layout))
        self._ppo = PPO(
            "MultiInputPolicy",
            self._practice,
            FROM_SCRATCH,
            n_steps=ROUND,
            batch_size=128,
            gamma=DISCOUNT,
            policy_kwargs={
                "features_extractor_class": Features,
                "net_arch": [128, 128],
                "log_std_init": -1.0,
            },
            seed=episode_seed(seed, Purpose.TRAINING, 0),
            device="cpu",
        )
        self._greedy = _Greedy(self._ppo.policy)

    @property
    def episodes(self) -> int:
        """That PPO has finished."""
        return len(self._practice.get_episode_lengths())

    @property
    def steps(self) -> int:
        return int(self._ppo.num_timesteps)

    def imitate(self, shown: Sequence[Demonstration], updates: int) -> None:
        pretrain(self._ppo.policy, shown, DISCOUNT, updates)
        self._ppo.lr_schedule = lambda _: FINE_TUNING

    def practise(self, episodes: int, after_episode: Callable[[], None]) -> None:
        """The last round, which the count cuts short, teaches nothing."""

        def goes_on(variables: dict[str, Any], _: Any) -> bool:
            if variables["dones"].any():
                after_episode()
            return self.episodes < episodes

        if episodes:
            self._ppo.learn(episodes * MAX_STEPS, goes_on)

    def evaluate(self, purpose: Purpose, episodes: int) -> Score:
        return summarise(
            [self._play(episode_seed(self._seed, purpose, n)) for n in range(episodes)]
        )

    def export(self, record: dict[str, Any], folder: Path) -> None:
        """Its actions are each joint's step, in radians."""
        entries = self._examiner.observation_space
        assert isinstance(entries, spaces.Dict)
        longest = (MAX_ACTION,) * spaces.flatdim(self._examiner.action_space)
        layout = Layout(
            observations={k: Entry(shape=(spaces.flatdim(each),)) for k, each in entries.items()},
            action_low=tuple(np.negative(longest).tolist()),
            action_high=longest,
        )
        write_policy(self._greedy, layout, record, folder)

    @torch.inference_mode()
    def _play(self, seed: int) -> Outcome:
        seen, _ = self._examiner.reset(seed=seed)
        rewards, over = [], False
        while not over:
            action = self._greedy({k: torch.from_numpy(each[None]) for k, each in seen.items()})
            seen, reward, ended, late, info = self._examiner.step(action[0].numpy())
            rewards.append(float(reward))
            over = ended or late
        return Outcome(len(rewards), sum(rewards), info["is_success"])
