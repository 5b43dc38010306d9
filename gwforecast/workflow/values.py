"""Parameter values as users type them, on the command line or in a grid, and as commands show them."""

import json
import re
import shlex
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import yaml

from gwforecast.errors import InputError
from gwforecast.workflow.notebooks import Notebook


class _Loader(yaml.SafeLoader):
    """YAML 1.2's plain values, where 1e4 is a number, 010 is ten, and dates and "no" stay text."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        keys = [str(key.value) for key, _ in node.value]
        if repeated := [key for key in keys if keys.count(key) > 1]:
            raise yaml.MarkedYAMLError(problem=f"{repeated[0]!r} is given twice")
        return super().construct_mapping(node, deep)


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|None|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?\d+",
    "float": r"[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?|[-+]?\.(?i:inf)|\.(?i:nan)",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"(?:{_pattern})$"), None)
_Loader.add_constructor("tag:yaml.org,2002:int", lambda _, node: int(node.value))


def read_yaml(text: str, source: str) -> Any:
    """Parse YAML, or raise an `InputError` that names `source`."""
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}," if mark and "\n" in text else ""
        raise InputError(f"{source}{line} is not valid YAML: {getattr(error, 'problem', error)}") from None


def parse_options(notebook: Notebook, options: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """The values of `-p NAME VALUE` options. A parameter that takes only text gets it as typed."""
    values: dict[str, Any] = {}
    for name, text in options:
        if name in values:
            raise InputError(f"{name} is given twice")
        if _takes_only_text(notebook, name):
            values[name] = None if text in ("null", "None") else text
        else:
            values[name] = read_yaml(text, f"{name} = {text!r:.80}")
    return values


def as_typed(value: Any) -> str:
    """A value as it would be written after `-p NAME`, before any quoting for the shell."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def rerun_command(notebook: Notebook, values: Mapping[str, Any]) -> str:
    """The shell command that runs `notebook` with `values`."""
    options = [word for name, value in values.items() for word in ("-p", name, as_typed(value))]
    return shlex.join(["gwforecast", "run", notebook.name, *options])


def _takes_only_text(notebook: Notebook, name: str) -> bool:
    field = notebook.settings_class.model_fields.get(name)
    return field is not None and field.annotation in (str, str | None)
