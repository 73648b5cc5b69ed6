"""The top level's subgoals in one episode, over its critic's value of every other subgoal."""

from contextlib import closing
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cell_core.arrays import Floats
from cell_core.errors import UserError
from cell_core.subgoals import ACHIEVED, DESIRED, Hierarchy
from cell_learn.agents.actor_critic import ActorCritic
from cell_learn.agents.encoders import as_tensors
from cell_learn.collection.collector import greedy, roll_out
from cell_learn.environments.adapter import Environment
from cell_learn.experience import Arrays
from cell_learn.trained import TrainedRun
from cell_learn.training import Purpose, episode_seed

SHOWN, CELLS = 4, 41
"""The most decisions that are drawn, and the points along each side of a map."""
AXES = "xyz"


@dataclass(frozen=True)
class Choice:
    seen: Arrays
    offset: Floats
    """From the achieved goal to the subgoal."""


@torch.inference_mode()
def value_map(agent: ActorCritic, choice: Choice, reach: float, axes: tuple[int, int]) -> Floats:
    """In the plane of two axes through the subgoal. The first axis runs along each row."""
    actions = np.tile(choice.offset / reach, (CELLS**2, 1)).astype(np.float32)
    actions[:, axes] = np.reshape(np.meshgrid(*[np.linspace(-1, 1, CELLS)] * 2), (2, -1)).T
    features = agent.actor.encoder(as_tensors({k: each[None] for k, each in choice.seen.items()}))
    values = agent.value(agent.critics, features.expand(CELLS**2, -1), torch.from_numpy(actions))
    return values.numpy().reshape(CELLS, CELLS)


def subgoal_sheet(run: Path, episode: int) -> Figure:
    trained = TrainedRun(run)
    if not (subgoals := trained.recipe.subgoals):
        raise UserError(f"{run} is flat, and sets no subgoals. Train with hierarchy in its recipe.")
    with closing(Environment(trained.recipe.environment)) as environment:
        agents, choices = trained.agents(environment.layout), list[Choice]()
        best, hierarchy = greedy([each.actor for each in agents], subgoals), Hierarchy(subgoals)

        def decide(level: int, seen: Arrays) -> Floats:
            action = best(level, seen)
            if level == len(subgoals):
                choices.append(Choice(seen, action))
            return action

        seed = episode_seed(trained.seed, Purpose.CURVE, episode)
        played, _ = roll_out(environment, lambda seen, *_: hierarchy.act(seen, decide), seed)

    path, reach = played.observations[ACHIEVED], subgoals[-1].reach
    if not (views := list(combinations(range(min(path.shape[1], len(AXES))), 2))):
        raise UserError("This goal is a single number, and a map needs two.")
    choices = choices[:SHOWN]
    figure = Figure((3.6 * len(choices) + 1, 3 * len(views) + 0.8), layout="constrained")
    for row, axes in zip(
        figure.subplots(len(views), len(choices), squeeze=False), views, strict=True
    ):
        for number, (panel, choice) in enumerate(zip(row, choices, strict=True), 1):
            _draw(panel, value_map(agents[-1], choice, reach, axes), choice, reach, path, axes)
            panel.set(title=f"Subgoal {number}", xlabel=AXES[axes[0]], ylabel=AXES[axes[1]])
    figure.legend(*panel.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def _draw(
    panel: Axes, values: Floats, choice: Choice, reach: float, path: Floats, axes: tuple[int, int]
) -> None:
    pair = list(axes)
    x, y = here = choice.seen[ACHIEVED][pair]
    extent = (x - reach, x + reach, y - reach, y + reach)
    panel.figure.colorbar(panel.imshow(values, origin="lower", extent=extent), label="value")
    panel.plot(*path[:, pair].T, color="tab:red", linewidth=1, label="achieved in the episode")
    for point, marker, colour, label in (
        (here, "s", "black", "achieved now"),
        (here + choice.offset[pair], "o", "white", "subgoal"),
        (choice.seen[DESIRED][pair], "*", "tab:red", "goal"),
    ):
        panel.plot(*point, marker, color=colour, markeredgecolor="black", ms=9, label=label)
