"""Reads a recipe from YAML files that may extend each other, with changes laid over it."""

import importlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cell_core.documents import load_yaml, parse_yaml, validate
from cell_core.errors import UserError
from cell_learn.recipe import Recipe


def find_recipe(name: str, shipped: Path, beside: Path = Path()) -> Path:
    """By its path from `beside`, or by the name of a file in the folder `shipped`."""
    path = beside / Path(name).expanduser()
    known = {file.stem: file for file in sorted(shipped.glob("*.yaml"))}
    if not path.is_file() and name not in known:
        raise UserError(
            f"There is no recipe {path.absolute()}. Give a YAML file, or one of {', '.join(known)}."
        )
    return (path if path.is_file() else known[name]).resolve()


def load_recipe(name: str, shipped: Path, changes: Sequence[str] = ()) -> Recipe:
    """Each change reads like ``agent.discount=0.98``."""
    path = find_recipe(name, shipped)
    values = _read(path, shipped, ())
    for change in changes:
        keys, equals, text = change.partition("=")
        if not equals:
            raise UserError(f"'{change}' has no value. Write it as in agent.discount=0.98.")
        value = parse_yaml(text, f"'{change}'")
        for key in reversed(keys.strip().split(".")):
            value = {key: value}
        values = _merge(values, value)
    return validate(values, Recipe, f"{path} with its changes" if changes else path)


def import_named(name: str) -> Any:
    """What a recipe names as ``package.module:attribute``."""
    module, _, attribute = name.partition(":")
    try:
        return getattr(importlib.import_module(module), attribute)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(
            f"Cannot import '{name}': {error}. Write module:name, with the module on PYTHONPATH."
        ) from error


def _read(path: Path, shipped: Path, chain: tuple[Path, ...]) -> Any:
    if path in chain:
        raise UserError(f"{path} extends itself. Remove one `extends` from the circle.")
    values = load_yaml(path)
    if not isinstance(values, dict):
        raise UserError(f"{path} holds no settings. A recipe needs at least environment.id.")
    if (base := values.pop("extends", None)) is None:
        return values
    base_path = find_recipe(str(base), shipped, path.parent)
    return _merge(_read(base_path, shipped, (*chain, path)), values)


def _merge(base: Any, over: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    return base | {key: _merge(base.get(key), value) for key, value in over.items()}
