"""Reading users' YAML into validated models, with errors that name the key and the fix."""

import difflib
from collections.abc import Hashable
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from cell_core.errors import UserError
from cell_core.files import expanded


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                close = difflib.get_close_matches(str(key).lower(), cls.model_fields, 1)
                hint = (
                    f"did you mean '{close[0]}'?" if close else f"use {', '.join(cls.model_fields)}"
                )
                raise ValueError(f"unknown key '{key}'; {hint}")
        return values


SectionT = TypeVar("SectionT", bound=Section)


def _beside_document(name: str, info: ValidationInfo) -> str:
    source = info.context
    folder = source.parent if isinstance(source, Path) else Path()
    return name and str((folder / expanded(name)).resolve())


FileName = Annotated[str, AfterValidator(_beside_document)]
"""Relative to the document that names it; absolute once read."""


class _Loader(yaml.SafeLoader):
    """Refuses a key that is given twice, where PyYAML would keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"'{key.value}' is given twice", problem_mark=key.start_mark
                    )
                seen.add(key.value)
        return super().construct_mapping(node, deep)


# Every scalar but null stays text until its field gives it a type. YAML 1.1 would otherwise read
# 010 as eight and a target called 1 as a number.
_Loader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}


def explain(error: ValidationError) -> str:
    """The first fault in a document, as one line."""
    first = error.errors()[0]
    where = ".".join(map(str, first["loc"]))
    message = first["msg"].removeprefix("Value error, ")
    if isinstance(first["input"], str | int | float):
        message += f" (found {first['input']!r:.60})"
    return f"{where}: {message}" if where else message


def check_format(found: object, known: int, kind: str, source: Path) -> None:
    """Raises `ValueError` where what is found is no format number at all."""
    if not isinstance(found, int):
        raise ValueError(f"the format is {found!r}")
    if found != known:
        raise UserError(
            f"{source} has {kind} format {found}, and this version reads {known}. "
            "Update the cell software."
        )


def parse_yaml(text: bytes | str, source: object) -> Any:
    """`source` names the text in a message."""
    try:
        return yaml.load(text, _Loader)
    except yaml.YAMLError as error:
        raise UserError(f"{source} is not valid YAML: {' '.join(str(error).split())}") from error


def load_yaml(path: Path) -> Any:
    try:
        document = parse_yaml(path.read_bytes(), path)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    if document is None:
        raise UserError(f"{path} is empty.")
    return document


def validate(values: Any, model: type[SectionT], source: object) -> SectionT:
    try:
        return model.model_validate(values, context=source)
    except ValidationError as error:
        raise UserError(f"{source}: {explain(error)}") from error


def read_yaml(path: Path, model: type[SectionT]) -> SectionT:
    return validate(load_yaml(path), model, path)
