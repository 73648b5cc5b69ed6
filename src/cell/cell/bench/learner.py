"""The learner against Stable-Baselines3 and sbx on PandaPush, on the same cores."""

import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from cell.commands import progress
from cell.resources import RECIPES
from cell_learn.processes import end_with_parent
from cell_learn.recipe_files import load_recipe

PEERS = ("sb3", "sbx")
RACE_SUCCESS = 0.9
RACE_ALLOWANCE = 2.0
"""A peer stops after this many times our training time."""


def measure(seed: int = 0, steps: int = 1000, threads: int = 1) -> dict[str, Any]:
    """Steps a second with the thesis's SAC and HER: equal network, batch and updates."""
    from cell_learn import contest
    from cell_learn.agents.networks import has_bf16

    recipe = load_recipe("thesis_her", RECIPES, ["replay.her.strategy=future"])
    figures: dict[str, Any] = {"bf16": has_bf16(), "threads": threads, "steps": steps}
    for name, prefix in (("cell", ""), *((peer, f"{peer}_") for peer in PEERS)):
        progress(f"Timing {name}")
        wall, cpu = _alone(threads, contest.speed, name, recipe, seed, steps)
        figures[f"{prefix}steps_per_s"] = round(wall, 1)
        figures[f"{prefix}steps_per_cpu_s"] = round(cpu, 1)
    return figures


def race(seed: int = 0, threads: int = 1) -> dict[str, Any]:
    """Training time to 90% success, each with its own settings. None means not reached."""
    from cell_learn import contest

    recipe = load_recipe("panda_push", RECIPES)
    figures: dict[str, Any] = {"threads": threads}
    allowed = float("inf")
    for name in ("cell", *PEERS):
        progress(f"Training {name}")
        lap = _alone(threads, contest.race, name, recipe, seed, RACE_SUCCESS, allowed)
        reached = lap["success_rate"] >= RACE_SUCCESS
        figures[name] = {"seconds_to_90": lap["seconds"] if reached else None, **lap}
        allowed = min(allowed, RACE_ALLOWANCE * figures["cell"]["seconds"])
    return figures


def _alone(threads: int, function: Callable[..., Any], *arguments: Any) -> Any:
    """In a new process on `threads` cores. JAX sizes its thread pools by the cores it may use."""
    cores = sorted(os.sched_getaffinity(0))[-threads:]
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, _confine, (cores,)) as executor:
        return executor.submit(function, *arguments).result()


def _confine(cores: list[int]) -> None:
    os.sched_setaffinity(0, cores)
    end_with_parent()
