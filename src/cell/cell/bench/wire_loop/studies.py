"""How many episodes one wire takes, for each kind of action and of perception."""

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from cell.bench.wire_loop.games import steps
from cell.commands import progress
from cell.resources import RECIPES
from cell_core.policies import Policy
from cell_learn import runs
from cell_learn.environments.wire_loop.game import WireLoop
from cell_learn.recipe import Recipe
from cell_learn.recipe_files import load_recipe
from cell_learn.report.profiles import draw_profiles
from cell_learn.trials import episodes_to_learn

BASE = "wire_loop_one"
AGENTS = ("synchronous", "cartesian_2", "cartesian_3", "polar_2", "polar_3")
PERCEPTIONS = {
    "end to end": ["network.perception=null", "replay.batch=32"],
    "autoencoder": ["network.perception.target=picture"],
    "segmentation": ["network.perception.target=segmentation"],
    "outline": [],
}
LATE = ["environment.options.latency=[0.5, 0.5]", "network.perception.epochs=4"]
"""At 50 mm/s, the picture is then taken 26 mm before its segment's end."""
ROLLOUTS = {
    name: [*LATE, f"network.perception.rollout={name}"]
    for name in ("none", "warp", "model", "motion")
}
SCORING_GAMES = 20


def agents(seed: int, out: Path) -> dict[str, Any]:
    table, traces = {}, {}
    with tempfile.TemporaryDirectory() as shared:
        for name in AGENTS:
            recipe, folder = load_recipe(f"wire_loop_{name}", RECIPES), Path(shared, name)
            # The four Bézier agents see alike, so one perception serves them all.
            if (first := Path(shared, AGENTS[1], runs.PERCEPTION)).exists():
                folder.mkdir()
                shutil.copy(first, folder)
            row = table[name] = _learn(name, recipe, seed, folder)
            game = WireLoop(**recipe.environment.options)
            game.traces = True
            *_, (_, end) = steps(game, Policy(folder), seed)
            episodes = row["episodes"] or f"over {row['episodes_played']}"
            ending = f"{end['traversal_time']:.1f} s" if end["is_success"] else end["ending"]
            label = f"{name.replace('_', '-')}: {episodes} episodes, {ending}"
            traces[label] = np.array(game.timeline.trace)
    draw_profiles(traces, out)
    return table | {"plot": str(out)}


def compare(variants: Mapping[str, Sequence[str]], seed: int) -> dict[str, Any]:
    table = {}
    for name, changes in variants.items():
        with tempfile.TemporaryDirectory() as folder:
            table[name] = _learn(name, load_recipe(BASE, RECIPES, changes), seed, Path(folder))
    return table


def _learn(name: str, recipe: Recipe, seed: int, folder: Path) -> dict[str, Any]:
    folder.mkdir(exist_ok=True)
    row = episodes_to_learn(recipe, seed, folder)
    game, policy = WireLoop(**recipe.environment.options), Policy(folder)
    ends = [list(steps(game, policy, seed + number))[-1][1] for number in range(SCORING_GAMES)]
    times = [each["traversal_time"] for each in ends if each["is_success"]]
    row |= {
        f"wins_of_{SCORING_GAMES}": len(times),
        "mean_progress_m": round(fmean(each["progress"] for each in ends), 2),
        "traversal_s": round(fmean(times), 1) if times else None,
    }
    progress(f"{name}: {row}")
    return row
