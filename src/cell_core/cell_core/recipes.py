"""Reads settings from YAML files that may extend each other, with changes laid over them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cell_core.documents import MISSPELT, Section, load_yaml, suggestion, validate
from cell_core.errors import UserError
from cell_core.files import expanded
from cell_core.yaml_text import parse_yaml

FOLDER_KEY = "folder"
"""Its value is a path: from the file that holds it, or in a change from the caller's directory."""


def shipped_recipes(shipped: Path) -> dict[str, Path]:
    return {file.stem: file for file in sorted(shipped.glob("*.yaml"))}


def read_recipe[SectionT: Section](
    name: str,
    shipped: Path,
    model: type[SectionT],
    changes: Sequence[str] = (),
    *,
    with_folders: Sequence[str] = (),
) -> SectionT:
    """By its path, or by the name of a file in the folder `shipped`.

    Each change reads like ``agent.discount=0.98``. `with_folders` names the sections that have a
    `FOLDER_KEY`, in the same notation.
    """
    path = _find(name, shipped, Path())
    values = _read(path, shipped, with_folders, ())
    for change in changes:
        keys, equals, text = change.partition("=")
        if not equals:
            raise UserError(f"'{change}' has no value. Write it as section.key=value.")
        *sections, last = keys.strip().split(".")
        # A path is no YAML, which would cut "cell #2" short.
        is_path = last == FOLDER_KEY and ".".join(sections) in with_folders
        value: Any = text if is_path else parse_yaml(text, f"'{change}'")
        for key in reversed([*sections, last]):
            value = {key: value}
        _anchor(value, with_folders, Path.cwd())
        values = _merge(values, value)
    return validate(values, model, f"{path} with its changes" if changes else path)


def _find(name: str, shipped: Path, beside: Path) -> Path:
    path, known = beside / expanded(name), shipped_recipes(shipped)
    if not path.is_file() and name not in known:
        raise UserError(
            f"There is no recipe {path.absolute()}. Give a YAML file, or one of {', '.join(known)}."
        )
    return (path if path.is_file() else known[name]).resolve()


def _read(path: Path, shipped: Path, with_folders: Sequence[str], chain: tuple[Path, ...]) -> Any:
    if path in chain:
        raise UserError(f"{path} extends itself. Remove one `extends` from the circle.")
    values = load_yaml(path)
    if not isinstance(values, dict):
        raise UserError(f"{path} holds no settings. Write them as `key: value`, one on each line.")
    _anchor(values, with_folders, path.parent)
    if (base := values.pop("extends", None)) is None:
        for key in values:
            if hint := suggestion(key, ["extends"], MISSPELT):
                raise UserError(f"{path}: unknown key {key!r}; {hint}")
        return values
    base_path = _find(str(base), shipped, path.parent)
    return _merge(_read(base_path, shipped, with_folders, (*chain, path)), values)


def _anchor(values: Any, sections: Sequence[str], beside: Path) -> None:
    for keys in sections:
        section = values
        for key in keys.split("."):
            section = section.get(key) if isinstance(section, dict) else None
        if isinstance(section, dict) and isinstance(section.get(FOLDER_KEY), str):
            section[FOLDER_KEY] = str(beside / expanded(section[FOLDER_KEY]))


def _merge(base: Any, over: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    return base | {key: _merge(base.get(key), value) for key, value in over.items()}
