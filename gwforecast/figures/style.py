"""One look for every figure: journal proportions and the colour-blind-safe palette of Okabe and Ito."""

from typing import Any

import matplotlib.pyplot as plt
from cycler import cycler
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.ticker import LogLocator, NullFormatter

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
#: To go with the colours where a figure must also read in grey.
LINE_STYLES = ("-", "--", "-.", ":")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
TRUTH: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 1.1}
PUBLISHED: dict[str, Any] = {"color": "black", "marker": "*", "markersize": 8, "linestyle": "none"}

_STYLE: dict[Any, Any] = {
    "axes.formatter.use_mathtext": True,
    "axes.labelsize": 11,
    "axes.linewidth": 0.7,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.titlesize": 11,
    "errorbar.capsize": 2,
    "figure.facecolor": "white",
    "font.family": "STIXGeneral",  # ships with matplotlib, so figures are the same on every machine
    "font.size": 10,
    "image.cmap": "cividis",
    "legend.frameon": False,
    "lines.linewidth": 1.5,
    "lines.markersize": 4.5,
    "mathtext.fontset": "stix",
    "pdf.fonttype": 42,
    "xtick.direction": "in",
    "xtick.top": True,
    "ytick.direction": "in",
    "ytick.right": True,
}


def panels(
    rows: int = 1, columns: int = 1, *, size: tuple[float, float] | None = None, **options: Any
) -> tuple[Figure, Any]:
    """`plt.subplots` in the book's style. `size` is in inches; by default it follows the grid."""
    plt.rcParams.update(_STYLE)
    width = min(3.0 + 2.4 * columns, 9.0)
    height = 3.6 if rows == columns == 1 else 0.6 + 2.6 * rows
    return plt.subplots(rows, columns, figsize=size or (width, height), layout="constrained", **options)


def plain_ticks(axis: Axis) -> None:
    """Label a logarithmic axis of a decade or two as 1, 2, 5, 10."""
    axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())


def series_style(index: int) -> dict[str, Any]:
    """The colour, marker and line of one of several curves."""
    cycles = {"color": COLOURS, "marker": MARKERS, "linestyle": LINE_STYLES}
    return {key: values[index % len(values)] for key, values in cycles.items()}


def symbol(label: str) -> str:
    """An axis label without its unit."""
    return label.partition(" [")[0]


def as_plain_text(legend: Legend) -> None:
    """Show a legend's entries as they are: a file's name is not a formula."""
    for text in legend.get_texts():
        text.set_parse_math(False)
