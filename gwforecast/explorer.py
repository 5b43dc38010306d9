"""Sliders over a precomputed table, as one piece of HTML that needs no server and no other file."""

import html
import json
import shlex
from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from gwforecast.plots import COLOURS


def explorer_html(
    data: pd.DataFrame,
    name: str,
    *,
    sliders: Sequence[str],
    x: str,
    panels: Sequence[str],
    series: str | None = None,
    linear: Sequence[str] = (),
    headers: Mapping[str, str] | None = None,
    cautions: Mapping[str, str] | None = None,
    rerun: str | None = None,
    fixed: Mapping[str, Any] | None = None,
    brings: Mapping[str, str] | None = None,
    alt: str,
) -> str:
    """Plot each column in `panels` against `x`, for the rows that the `sliders` select.

    The labels are plain text: the columns' names, or their `headers`. `series` names a column that gives one
    curve for each of its values. Axes are logarithmic unless their column is in `linear`, and stay fixed as
    sliders move. If `x` is a slider too, it moves a marker along the curves and their values are written out.

    `cautions` gives, for a panel, the column that says why each value is only rough, and is otherwise empty.
    `rerun` names the notebook that computes a view. Its command takes the `fixed` values, and those of the
    sliders, by their columns' names. A slider that is no parameter of it has None in `fixed`. `brings` gives,
    for a slider, another column whose value follows from it and belongs in the command.
    """
    cautions, fixed = cautions or {}, fixed or {}
    used = list(dict.fromkeys([*sliders, x, *panels, *([series] if series else []), *cautions.values()]))
    shown = {column: column for column in data} | dict(headers or {})
    data = data.replace([np.inf, -np.inf], np.nan)
    options = "".join(_option(*item) for item in fixed.items())
    specification = {
        # A slider's values stay whole, since they tell the rows apart.
        "columns": {shown[column]: _compact(data[column], 17 if column in sliders else 4) for column in used},
        "sliders": [shown[column] for column in sliders],
        "keys": [f"{name}.{column}" for column in sliders],
        "cautions": {shown[panel]: shown[column] for panel, column in cautions.items()},
        "command": rerun and shlex.join(["gwforecast", "run", rerun]) + options,
        "options": [_options(data, column, fixed, (brings or {}).get(column)) for column in sliders],
        "x": shown[x],
        "panels": [shown[column] for column in panels],
        "series": series and shown[series],
        "linear": [shown.get(column, column) for column in linear],
        "colours": COLOURS,
        "alt": alt,
    }
    text = json.dumps(specification, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    script = (files("gwforecast") / "explorer.js").read_text(encoding="utf-8")
    return (
        f'<div class="explorer" id="explorer-{html.escape(name)}">'
        f'<script type="application/json">{text}</script></div>\n<script>\n{script}</script>'
    )


def _options(data: pd.DataFrame, slider: str, fixed: Mapping[str, Any], brought: str | None) -> list[str]:
    """What each of a slider's values adds to the command."""
    names = [name for name in (slider, brought) if name and name not in fixed]
    rows = data.drop_duplicates(slider).to_dict("records")
    return ["".join(_option(name, row[name]) for name in names) for row in rows]


def _option(name: str, value: Any) -> str:
    if value is None:
        return ""
    return " " + shlex.join(["-p", name, value if isinstance(value, str) else json.dumps(value)])


def _compact(column: pd.Series, digits: int) -> list[object]:
    if column.dtype.kind != "f":
        return column.tolist()
    return [None if np.isnan(value) else float(f"{value:.{digits}g}") for value in column]
