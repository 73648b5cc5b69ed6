"""This learner and its peers behind one interface, for `cell bench learner`."""

import os
import time
from typing import Any, Protocol

import torch

from cell_learn.collection.collector import roll_out
from cell_learn.collection.pool import Pool
from cell_learn.environments.adapter import Environment
from cell_learn.environments.catalogue import make
from cell_learn.recipe import Recipe
from cell_learn.training import Purpose, Trainer, episode_seed, summarise

WARM_UP_STEPS = 200
"""After the first update, so that no learner is timed while it compiles."""
LAP_STEPS = 5000
RACE_EPISODES = 100


class Learner(Protocol):
    def advance(self) -> int:
        """Train for a short while. Returns the steps so far."""

    def success_rate(self, episodes: int) -> float: ...


class _Ours:
    def __init__(self, recipe: Recipe, seed: int) -> None:
        self._trainer = Trainer(recipe, seed, Pool(recipe))

    def advance(self) -> int:
        self._trainer.advance()
        return self._trainer.counts.steps

    def success_rate(self, episodes: int) -> float:
        return self._trainer.evaluate(Purpose.CURVE, episodes).success_rate or 0.0


class _Peer:
    """With `equal`, the recipe's SAC. Otherwise TQC, as RL Baselines3 Zoo trains PandaPush."""

    STEPS = 50

    def __init__(self, name: str, recipe: Recipe, seed: int, *, equal: bool) -> None:
        from stable_baselines3 import SAC, HerReplayBuffer
        from stable_baselines3.common.logger import Logger

        if name == "sbx":
            os.environ["JAX_PLATFORMS"] = "cpu"
            import sbx

            kind = sbx.SAC if equal else sbx.TQC
        else:
            from sb3_contrib import TQC

            kind = SAC if equal else TQC
        self._seed = seed
        self._environment = Environment(recipe.environment)
        settings = _equal_settings(recipe, self.STEPS) if equal else _ZOO_SETTINGS
        self._model = kind(
            "MultiInputPolicy",
            make(recipe.environment),
            replay_buffer_class=HerReplayBuffer,
            replay_buffer_kwargs={"goal_selection_strategy": "future", "n_sampled_goal": 4},
            seed=seed,
            device="cpu",
            **settings,
        )
        self._model.set_logger(Logger(None, []))  # or each call leaves a temporary folder

    def advance(self) -> int:
        self._model.learn(self.STEPS, reset_num_timesteps=False)
        return int(self._model.num_timesteps)

    def success_rate(self, episodes: int) -> float:
        def act(observation: Any, *_: Any) -> Any:
            return self._model.predict(observation, deterministic=True)[0]

        seeds = [episode_seed(self._seed, Purpose.CURVE, number) for number in range(episodes)]
        outcomes = [roll_out(self._environment, act, seed)[0].outcome for seed in seeds]
        return summarise(outcomes).success_rate or 0.0


_ZOO_SETTINGS = {
    "batch_size": 2048,
    "gamma": 0.95,
    "learning_rate": 1e-3,
    "tau": 0.05,
    "policy_kwargs": {"net_arch": [512, 512, 512], "n_critics": 2},
}


def _equal_settings(recipe: Recipe, every: int) -> dict[str, Any]:
    agent = recipe.agent
    return {
        "batch_size": recipe.replay.batch,
        "gamma": agent.discount,
        "learning_rate": agent.learning_rate,
        "tau": agent.target_rate,
        "ent_coef": agent.temperature,
        "learning_starts": recipe.updates_after,
        "train_freq": every,
        "gradient_steps": round(every * recipe.updates_per_step),
        "policy_kwargs": {"net_arch": list(recipe.network.hidden), "n_critics": agent.critics},
    }


def _learner(name: str, recipe: Recipe, seed: int, *, equal: bool) -> Learner:
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    return _Ours(recipe, seed) if name == "cell" else _Peer(name, recipe, seed, equal=equal)


def speed(name: str, recipe: Recipe, seed: int, steps: int) -> tuple[float, float]:
    """Steps for each second of wall time, and for each second of CPU time."""
    collection = recipe.collection.model_copy(update={"random_steps": recipe.updates_after})
    learner = _learner(name, recipe.model_copy(update={"collection": collection}), seed, equal=True)
    while (first := learner.advance()) < recipe.updates_after + WARM_UP_STEPS:
        pass
    wall, cpu = time.monotonic(), time.process_time()
    while (done := learner.advance() - first) < steps:
        pass
    return done / (time.monotonic() - wall), done / (time.process_time() - cpu)


def race(name: str, recipe: Recipe, seed: int, goal: float, allowed: float) -> dict[str, float]:
    """Train to the success rate `goal`, or for `allowed` seconds. Evaluations are not timed."""
    learner = _learner(name, recipe, seed, equal=False)
    steps, seconds, cpu_seconds, rate = 0, 0.0, 0.0, 0.0
    while rate < goal and seconds < allowed and steps < recipe.steps:
        wall, cpu, lap_end = time.monotonic(), time.process_time(), steps + LAP_STEPS
        while steps < lap_end and seconds + time.monotonic() - wall < allowed:
            steps = learner.advance()
        seconds += time.monotonic() - wall
        cpu_seconds += time.process_time() - cpu
        rate = learner.success_rate(RACE_EPISODES)
    return {"success_rate": rate, "steps": steps, "seconds": seconds, "cpu_seconds": cpu_seconds}
