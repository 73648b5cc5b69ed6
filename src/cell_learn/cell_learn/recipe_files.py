"""Reads a training recipe, and imports what it names."""

import importlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cell_core.errors import UserError
from cell_core.recipes import read_recipe
from cell_learn.recipe import Recipe

WITH_FOLDERS = (
    "experience",
    "transfer",
    "network.perception",
    "environment.options.appearance.palette",
)


def load_recipe(name: str, shipped: Path, changes: Sequence[str] = ()) -> Recipe:
    return read_recipe(name, shipped, Recipe, changes, with_folders=WITH_FOLDERS)


def import_named(name: str) -> Any:
    """What a recipe names as ``package.module:attribute``."""
    module, _, attribute = name.partition(":")
    try:
        return getattr(importlib.import_module(module), attribute)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(
            f"Cannot import '{name}': {error}. Write module:name, with the module on PYTHONPATH."
        ) from error
