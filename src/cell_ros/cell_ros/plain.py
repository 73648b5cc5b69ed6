"""Messages of text, numbers and other such messages, to and from what JSON holds."""

import importlib
from typing import Any

from rosidl_parser.definition import AbstractNestedType


def to_plain(value: Any) -> Any:
    if hasattr(value, "get_fields_and_field_types"):
        return {name: to_plain(getattr(value, name)) for name in value.get_fields_and_field_types()}
    return [to_plain(each) for each in value] if isinstance(value, list) else value


def fill(message: Any, values: dict[str, Any]) -> Any:
    """Fields that `values` lacks keep their defaults, and values with no field are left out."""
    for name, kind in zip(message.get_fields_and_field_types(), message.SLOT_TYPES, strict=True):
        value = values.get(name)
        if isinstance(value, dict):
            fill(getattr(message, name), value)
        elif isinstance(kind, AbstractNestedType) and value:
            item = kind.value_type
            item_type = getattr(importlib.import_module(".".join(item.namespaces)), item.name)
            setattr(message, name, [fill(item_type(), each) for each in value])
        elif value is not None:
            setattr(message, name, value)
    return message
