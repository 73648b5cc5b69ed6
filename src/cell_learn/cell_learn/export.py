"""Writes an actor in the form that `cell_core.policies.Policy` runs."""

import copy
import shutil
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from cell_core.policies import Layout, actor_file, write_manifest
from cell_learn.runs import POLICY, POLICY_DRAFT
from cell_learn.training import Trainer


class _InEnvironmentUnits(nn.Module):
    def __init__(self, actor: nn.Module, layout: Layout) -> None:
        super().__init__()
        self.actor = actor
        self._names = list(layout.observations)
        self._low, self._high = torch.tensor(layout.action_low), torch.tensor(layout.action_high)

    def forward(self, *observations: Tensor) -> Tensor:
        action: Tensor = self.actor(dict(zip(self._names, observations, strict=True)))
        scaled = self._low + (action + 1) / 2 * (self._high - self._low)
        return scaled.maximum(self._low).minimum(self._high)


def export_policy(trainer: Trainer, record: Mapping[str, Any], run: Path) -> None:
    draft = run / POLICY_DRAFT
    draft.mkdir(exist_ok=True)
    write_trained(trainer, record, draft)
    # One is there already only if this run was killed between its export and its record.
    shutil.rmtree(run / POLICY, ignore_errors=True)
    draft.rename(run / POLICY)


def write_trained(trainer: Trainer, record: Mapping[str, Any], folder: Path) -> None:
    for number, level in enumerate(trainer.levels):
        _write_actor(level.agent.actor, level.layout, folder / actor_file(number))
    write_manifest(folder, trainer.layout, record)


def write_policy(actor: nn.Module, layout: Layout, record: Mapping[str, Any], folder: Path) -> None:
    """For a flat actor, which maps named batches to actions in [-1, 1]."""
    _write_actor(actor, layout, folder / actor_file(0))
    write_manifest(folder, layout, record)


def _write_actor(actor: nn.Module, layout: Layout, path: Path) -> None:
    examples = tuple(
        torch.zeros(1, *entry.shape, dtype=getattr(torch, entry.dtype))
        for entry in layout.observations.values()
    )
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but needs no further library and is much quicker.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _InEnvironmentUnits(copy.deepcopy(actor).cpu(), layout).eval(),
            examples,
            path,
            input_names=list(layout.observations),
            output_names=["policy_action"],
            dynamo=False,
        )
