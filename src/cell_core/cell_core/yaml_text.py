"""From YAML as people type it to dictionaries and lists of text."""

from collections.abc import Hashable
from typing import Any

import yaml

from cell_core.errors import UserError

DECIMAL_POINT = "write decimals with a point, as in 0.5"
NO_BREAK_SPACE = "\N{NO-BREAK SPACE}"


class _Loader(yaml.SafeLoader):
    """Refuses a key that is given twice, where PyYAML would keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                continue
            # To YAML, {x: 0,45} is x: 0 and a key 45 with no value.
            if node.flow_style and key.value.isdigit() and value.value == "":
                raise _fault(key, f"',{key.value}' follows a number; {DECIMAL_POINT}")
            if key.value in seen:
                raise _fault(key, f"'{key.value}' is given twice")
            seen.add(key.value)
        return super().construct_mapping(node, deep)


# Every scalar but null stays text until its field gives it a type. YAML 1.1 would otherwise read
# 010 as eight and a target called 1 as a number.
_Loader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}


def parse_yaml(text: bytes | str, source: object) -> Any:
    """`source` names the text in a message."""
    try:
        return yaml.load(text, _Loader)
    except yaml.reader.ReaderError as error:
        raise UserError(f"{source} is not UTF-8 text. Save it as YAML in UTF-8.") from error
    except yaml.MarkedYAMLError as error:
        raise UserError(f"{source} is not valid YAML: {_cause(error)}.") from error


def _fault(node: yaml.Node, problem: str) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)


def _cause(error: yaml.MarkedYAMLError) -> str:
    """PyYAML's own words, unless a character that nobody can see is to blame."""
    mark = error.problem_mark
    if mark is None or mark.buffer is None:
        return str(error)
    if mark.buffer.startswith("\t", mark.pointer):
        return f"line {mark.line + 1} has a tab; use spaces"
    lines = mark.buffer.rstrip("\0").splitlines()
    for number, line in enumerate(lines[: mark.line + 1], 1):
        if NO_BREAK_SPACE in line.partition("#")[0]:
            return f"line {number} has a no-break space, as pasted text may; type a plain one"
    places = [(error.context, error.context_mark), (error.problem, mark)]
    return ", ".join(
        f"{words} (line {at.line + 1}, column {at.column + 1})" for words, at in places if at
    )
