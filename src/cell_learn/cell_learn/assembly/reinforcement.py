"""The parts of the method that learn by trial: disassembly, and fine-tuning or direct learning."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import torch

from cell_core.arrays import Floats
from cell_core.policies import Layout
from cell_geometry.assembly.task import MAX_STEPS, OBSERVATIONS, read_task
from cell_learn.agents.encoders import as_tensors
from cell_learn.agents.networks import Actor
from cell_learn.assembly.demonstrations import Demonstration, reverse
from cell_learn.collection.collector import roll_out
from cell_learn.collection.pool import Pool
from cell_learn.environments.adapter import Environment
from cell_learn.experience import Arrays
from cell_learn.recipe import AgentSettings, NetworkSettings, Recipe
from cell_learn.training import Purpose, Trainer, episode_seed

LAYOUT = Layout(observations=OBSERVATIONS, action_low=(-1,) * 6, action_high=(1,) * 6)
NETWORK = NetworkSettings(normalise=False, precision="fp32")
FINE_TUNING = AgentSettings(
    algorithm="ddpg",
    learning_rate=3e-4,
    action_noise=0.03,
    saturation_penalty=0,
    actor_after=1500,
)
REVIEWS, REVIEW_EPISODES = 5, 30
"""Fine-tuning can undo a clone, so the best of so many stages is kept, the first included."""
DEMONSTRATION_NOISE = 0.5
"""Of what the agent explored with."""


def new_actor(seed: int) -> Actor:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return Actor(LAYOUT, NETWORK, FINE_TUNING)


def take_apart(folder: Path, steps: int, count: int, seed: int) -> list[Demonstration]:
    """An agent's disassemblies, each carried on to a random start and reversed."""
    network = NETWORK.model_copy(update={"hidden": (64, 64, 64)})
    recipe = _recipe("Disassembly", folder, steps, network=network, agent={"temperature": 0.01})
    with closing(Pool(recipe)) as pool:
        trainer = Trainer(recipe, seed, pool)
        while not trainer.finished:
            trainer.advance()
    actor, generator = trainer.agent.actor, torch.Generator().manual_seed(seed)

    @torch.inference_mode()
    def act(seen: Arrays, *_: Any) -> Floats:
        noise = DEMONSTRATION_NOISE * torch.randn(1, 6, generator=generator)
        action: Floats = actor(as_tensors({k: v[None] for k, v in seen.items()}), noise).numpy()[0]
        return action

    environment, task = Environment(recipe.environment), read_task(folder)
    rng, tries = np.random.default_rng(seed), 0
    shown: list[Demonstration] = []
    # It gives up on an agent that fails two times in three.
    while len(shown) < count and tries < 3 * (len(shown) + 10):
        episode, infos = roll_out(environment, act, episode_seed(seed, Purpose.CURVE, tries))
        tries += 1
        if episode.outcome.success:
            way = np.array([info["offset"] for info in infos])
            shown.append(reverse(way, task.random_start(rng), trainer.counts.jobs + tries))
    return shown


def practise(actor: Actor, folder: Path, steps: int, seed: int, *, cloned: bool) -> int:
    """Improves the actor on the assembly itself. Returns the episodes spent."""
    agent = FINE_TUNING if cloned else AgentSettings(algorithm="ddpg")
    more = {"collection": {"random_steps": 0}} if cloned else {}
    recipe = _recipe("Assembly", folder, steps, network=NETWORK, agent=agent, **more)
    with closing(Pool(recipe)) as pool:
        trainer = Trainer(recipe, seed, pool)
        trainer.agent.adopt(actor)
        reviews = list(_reviews(trainer))
    actor.load_state_dict(as_tensors(max(reviews, key=lambda each: each[0])[1]))
    return trainer.counts.jobs + len(reviews) * REVIEW_EPISODES


def _reviews(trainer: Trainer) -> Iterator[tuple[float, Arrays]]:
    for stage in np.linspace(0, 1, REVIEWS):
        while trainer.progress < stage and not trainer.finished:
            trainer.advance()
        score = trainer.evaluate(Purpose.CURVE, REVIEW_EPISODES)
        yield score.success_rate or 0.0, trainer.agent.actor.weights()


def _recipe(name: str, folder: Path, steps: int, **sections: Any) -> Recipe:
    environment = {"id": f"cell/{name}-v0", "options": {"task": str(folder.resolve())}}
    replay = {"capacity": steps + steps + MAX_STEPS, "batch": 128, "her": None}
    return Recipe.model_validate(
        {"environment": environment, "steps": steps, "replay": replay, **sections}
    )
