"""A grid file: a notebook, the `grid` of values to combine, and `parameters` that every run shares."""

import itertools
import math
from pathlib import Path
from typing import NamedTuple

from gwforecast.errors import InputError, unknown_name
from gwforecast.formats.yaml_text import read_yaml
from gwforecast.workflow.notebooks import find_notebook
from gwforecast.workflow.runs import Run

MAX_RUNS = 10_000
_MAX_BYTES = 1_000_000
_SECTIONS = ("notebook", "grid", "parameters")


class Grid(NamedTuple):
    axes: list[str]
    runs: list[Run]


def read_grid(path: Path) -> Grid:
    """Every distinct run of a grid file, each one checked before any starts."""
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise InputError(f"{path} is larger than the {_MAX_BYTES:,} bytes that a grid may have")
        content = read_yaml(path.read_text(encoding="utf-8-sig"), str(path))
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot read the grid {path}: {getattr(error, 'strerror', error)}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path} should have the sections 'notebook' and 'grid'")
    for section in content:
        if section not in _SECTIONS:
            raise unknown_name(f"section of {path}", str(section), _SECTIONS)
    name, axes, shared = (content.get(section) or {} for section in _SECTIONS)
    if not isinstance(name, str):
        raise InputError(f"{path} needs a line such as 'notebook: bns/forecast'")
    if not axes or not isinstance(axes, dict) or not isinstance(shared, dict):
        raise InputError(f"{path}: 'grid' needs lines of 'name: [values]', and 'parameters' of 'name: value'")
    for axis, values in axes.items():
        if not isinstance(values, list) or not values:
            raise InputError(f"{path}: {axis} needs a list of values; a single one goes under 'parameters'")
        if axis in shared:
            raise InputError(f"{path}: {axis} is under both 'grid' and 'parameters'")
    size = math.prod(len(values) for values in axes.values())
    if size > MAX_RUNS:
        raise InputError(f"{path} describes {size:,} runs, and the limit is {MAX_RUNS:,}")
    notebook = find_notebook(name)
    names = [str(key) for key in (*axes, *shared)]
    runs = (
        Run(notebook, dict(zip(names, (*point, *shared.values()), strict=True)))
        for point in itertools.product(*axes.values())
    )
    return Grid(list(axes), list({run.key: run for run in runs}.values()))
