"""Credible bands of a curve, and credible intervals against the size of a catalogue."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator
from numpy.typing import ArrayLike

from gwforecast.figures.style import COLOURS, TRUTH, series_style


def credible_band(
    axes: Axes,
    x: ArrayLike,
    curves: ArrayLike,
    *,
    truth: ArrayLike | None = None,
    label: str | None = None,
    colour: str = COLOURS[0],
    level: float = 0.9,
) -> pd.DataFrame:
    """Draw the median and central interval of `curves` (draws × points), and return what was drawn.

    The truth is dashed and black, and enters the legend once however many bands share the axes.
    """
    lower, median, upper = np.quantile(np.asarray(curves), [(1 - level) / 2, 0.5, (1 + level) / 2], axis=0)
    drawn = pd.DataFrame({"x": np.asarray(x), "lower": lower, "median": median, "upper": upper})
    axes.fill_between(drawn["x"], lower, upper, color=colour, alpha=0.25, linewidth=0)
    axes.plot(drawn["x"], median, color=colour, label=label)
    if truth is not None:
        drawn["truth"] = np.asarray(truth)
        axes.plot(drawn["x"], drawn["truth"], label=_last(axes, "Truth"), zorder=3, **TRUTH)
    return drawn


def intervals_against_size(
    axes: Axes,
    sizes: ArrayLike,
    lower: ArrayLike,
    median: ArrayLike,
    upper: ArrayLike,
    *,
    truth: float | None = None,
    label: str | None = None,
    series: int = 0,
    n_series: int = 1,
) -> pd.DataFrame:
    """Draw one error bar for each size on a logarithmic axis, and return what was drawn.

    `series` picks the colour and marker, and a sideways step that keeps `n_series` of them apart.
    """
    drawn = pd.DataFrame(
        {"size": np.asarray(sizes), "lower": np.asarray(lower)}
        | {"median": np.asarray(median), "upper": np.asarray(upper)}
    )
    step = (drawn["size"].max() / drawn["size"].min()) ** 0.022
    style = series_style(series)
    style["linestyle"] = "none"
    axes.errorbar(
        drawn["size"] * step ** (series - (n_series - 1) / 2),
        drawn["median"],
        yerr=[drawn["median"] - drawn["lower"], drawn["upper"] - drawn["median"]],
        elinewidth=1.1,
        label=label,
        **style,
    )
    if truth is not None:
        drawn["truth"] = truth
        axes.axhline(truth, label=_last(axes, "Truth"), zorder=1, **TRUTH)
    ticks = np.unique(drawn["size"])
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{size:,.0f}" for size in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel("Number of events")
    return drawn


def _last(axes: Axes, label: str) -> str:
    """Take a label from the lines that have it, so that the legend shows it once and at its end."""
    for line in axes.lines:
        if line.get_label() == label:
            line.set_label("_nolegend_")
    return label
