"""Parameter values as users type them, on the command line or in a grid, and as commands show them."""

import json
import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from gwforecast.errors import InputError
from gwforecast.formats.yaml_text import read_yaml
from gwforecast.workflow.notebooks import Notebook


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
