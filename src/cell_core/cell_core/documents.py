"""Reading users' YAML and JSON into validated models, with errors that name the key and the fix."""

import difflib
import json
import re
from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from cell_core.errors import UserError
from cell_core.files import expanded, reading
from cell_core.yaml_text import DECIMAL_POINT, parse_yaml

# Of difflib's ratio. Above it, a key is more likely ours, misspelt, than another program's.
MISSPELT = 0.8


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)
    takes_other_keys: ClassVar[bool] = False

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        cls.check_keys(values)
        return values

    @classmethod
    def check_keys(cls, values: Any) -> None:
        if not isinstance(values, dict):
            return
        for key in (key for key in values if key not in cls.model_fields):
            if cls.takes_other_keys:
                absent = cls.model_fields.keys() - values.keys()
                hint = suggestion(key, absent, MISSPELT)
            elif ":" in str(key):
                hint = "put a space after the colon"
            else:
                hint = suggestion(key, cls.model_fields) or f"use {', '.join(cls.model_fields)}"
            if hint:
                raise ValueError(f"unknown key {key!r}; {hint}")


class ForeignSection(Section):
    """Of a file in which other programs keep settings of their own."""

    takes_other_keys = True


def suggestion(key: object, known: Collection[str], likeness: float = 0.6) -> str | None:
    close = difflib.get_close_matches(str(key).lower(), known, 1, likeness)
    return f"did you mean '{close[0]}'?" if close else None


def _beside_document(name: str, info: ValidationInfo) -> str:
    source = info.context
    folder = source.parent if isinstance(source, Path) else Path()
    return name and str((folder / expanded(name)).resolve())


FileName = Annotated[str, AfterValidator(_beside_document)]
"""Relative to the document that names it; absolute once read."""


def explain(error: ValidationError) -> str:
    """The first fault in a document, as one line."""
    first = error.errors()[0]
    where = ".".join(map(str, first["loc"]))
    message = first["msg"].removeprefix("Value error, ")
    found = first["input"]
    if first["type"] in ("model_type", "dict_type"):
        message = "give its settings as `key: value`, indented below it or in braces"
    if first["type"] == "too_long" and any(str(each).isdigit() for each in found):
        message += f"; {DECIMAL_POINT}"
    if isinstance(found, str) and first["type"].endswith(("_parsing", "_type")):
        if ";" in found:
            message += "; separate values with commas, as in [1, 2]"
        if re.search(r"\d,\d", found):
            message += f"; {DECIMAL_POINT}"
    if isinstance(found, str | int | float):
        message += f" (found {found!r:.60})"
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


def load_json(path: Path) -> Any:
    try:
        with reading(path):
            return json.loads(path.read_bytes())
    except json.JSONDecodeError as error:
        raise UserError(
            f"{path}, line {error.lineno}, column {error.colno}: this is not valid JSON "
            f"({error.msg})."
        ) from error


def load_yaml(path: Path) -> Any:
    with reading(path):
        document = parse_yaml(path.read_bytes(), path)
    if document is None:
        raise UserError(f"{path} is empty.")
    return document


def validate[SectionT: Section](values: Any, model: type[SectionT], source: object) -> SectionT:
    try:
        return model.model_validate(values, context=source)
    except ValidationError as error:
        raise UserError(f"{source}: {explain(error)}") from error


def read_yaml[SectionT: Section](path: Path, model: type[SectionT]) -> SectionT:
    return validate(load_yaml(path), model, path)
