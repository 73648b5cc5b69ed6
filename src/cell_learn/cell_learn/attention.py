"""Grad-CAM for continuous actions (Bitter, 6.2.2)."""

from contextlib import closing
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from cell_core.arrays import Floats, Image
from cell_core.errors import UserError
from cell_learn.agents.encoders import as_tensors
from cell_learn.agents.networks import Actor
from cell_learn.collection.collector import roll_out
from cell_learn.environments.adapter import Environment
from cell_learn.experience import Arrays
from cell_learn.trained import TrainedRun
from cell_learn.training import Purpose, episode_seed

COARSEST = 8
"""The last layer with at least so many cells across is the one that is shown."""
EPISODES, SIDE = 8, 160


def grad_cam(actor: Actor, observations: Arrays) -> Floats:
    """A map (n, height, width) for each of a batch, of the last image that the encoder reads.

    What lowers an action matters as much as what raises it. So each action's map keeps its size
    and loses its sign, and the maps are summed.
    """
    layers: list[Tensor] = []

    def keep(_: nn.Module, __: Any, output: Tensor) -> None:
        if output.ndim == 4 and output.shape[-1] >= COARSEST:
            layers.append(output if output.requires_grad else output.requires_grad_())

    rectifiers = [each for each in actor.encoder.modules() if isinstance(each, nn.ReLU)]
    hooks = [each.register_forward_hook(keep) for each in rectifiers]
    try:
        actions = actor(as_tensors(observations))
    finally:
        for hook in hooks:
            hook.remove()
    if not layers:
        raise UserError("This policy reads no image through convolutions, so it has no such map.")
    heat = torch.zeros_like(layers[-1][:, 0])
    for action in actions.unbind(1):
        (gradient,) = torch.autograd.grad(action.sum(), layers[-1], retain_graph=True)
        heat += (gradient.mean((2, 3), keepdim=True) * layers[-1]).sum(1).abs()
    maps: Floats = heat.detach().numpy()
    return maps


def attention_sheet(run: Path) -> Image:
    """The middle frame of several episodes, each above itself with its map laid over it."""
    trained = TrainedRun(run)
    if trained.recipe.hierarchy:
        raise UserError("This policy is a hierarchy. `cell subgoals` shows what it attends to.")
    with closing(Environment(trained.recipe.environment)) as environment:
        actor = trained.agents(environment.layout)[0].actor.eval()
        seeds = (episode_seed(trained.seed, Purpose.CURVE, number) for number in range(EPISODES))
        played = [
            roll_out(environment, lambda seen, *_: actor.act(seen), seed)[0].observations
            for seed in seeds
        ]
    middles = {name: np.stack([e[name][len(e[name]) // 2] for e in played]) for name in played[0]}
    maps = grad_cam(actor, middles)
    name = max(name for name, entry in environment.layout.observations.items() if entry.is_image)
    return np.hstack([_column(*pair) for pair in zip(middles[name], maps, strict=True)])


def _column(image: Image, heat: Floats) -> Image:
    colour = image[..., :3] if image.shape[2] >= 3 else image[..., :1].repeat(3, 2)
    picture = cv2.resize(colour, (SIDE, SIDE), interpolation=cv2.INTER_NEAREST)
    levels = cv2.resize(255 * heat / max(float(heat.max()), 1e-12), (SIDE, SIDE)).astype(np.uint8)
    painted = cv2.applyColorMap(levels, cv2.COLORMAP_JET)[..., ::-1]
    greys = picture.mean(axis=2, keepdims=True)
    return np.vstack([picture, ((greys + painted) / 2).astype(np.uint8)])
