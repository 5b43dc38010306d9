"""A corner plot drawn on a single pair of axes.

Matplotlib spends its time making axes and ticks, and 15 parameters would need 120 of them. Here each
panel is a unit square of one large plot, and samples are mapped into their square.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from contourpy import contour_generator
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from gwforecast.figures.style import COLOURS, TRUTH, panels

_PITCH = 1.06  # from one panel to the next
_BINS = 40
_NODES = np.linspace(0, 1, _BINS + 1)
_FRAME = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)])


def corner_plot(
    posteriors: Mapping[str, Mapping[str, Any]],
    names: Sequence[str] | None = None,
    *,
    labels: Mapping[str, str] | None = None,
    truths: Mapping[str, float | None] | None = None,
    levels: Sequence[float] = (0.68, 0.95),
) -> Figure:
    """Overlay posteriors, given as {legend entry: {parameter: samples}}; a DataFrame also serves.

    `names` are the parameters to show, by default those of the first posterior. Contours enclose the
    shares `levels` of the samples.
    """
    names = list(names or next(iter(posteriors.values())))
    known = {name: value for name, value in (truths or {}).items() if value is not None and name in names}
    ranges = {name: _range(name, posteriors, known.get(name)) for name in names}
    count = len(names)
    side = float(np.clip(2.2 + count, 5.4, 11))
    figure, axes = panels(size=(side, side))
    figure.set_layout_engine("none")
    margin = 0.85 / side
    axes.set_position((margin, margin, 0.99 - margin, 0.99 - margin))
    extent = (-0.02, (count - 1) * _PITCH + 1.02)
    axes.set(xlim=extent, ylim=extent)
    axes.set_axis_off()

    def origin(column: str, row: str) -> np.ndarray:
        return _PITCH * np.array([names.index(column), count - 1 - names.index(row)])

    def scaled(name: str, values: Any) -> np.ndarray:
        low, high = ranges[name]
        return (np.ravel(values) - low) / (high - low)

    outline = 0.5 if count > 5 else 0.9
    for colour, samples in zip(COLOURS, posteriors.values(), strict=False):
        unit = {name: scaled(name, samples[name]) for name in names if name in samples}
        curves = [origin(name, name) + _marginal(values) for name, values in unit.items()]
        axes.add_collection(LineCollection(curves, colors=colour, linewidths=1.1))
        regions = [
            Path(region.vertices + origin(x, y), region.codes)
            for x, y in combinations(unit, 2)
            for region in _credible_regions(unit[x], unit[y], levels)
        ]
        fill = to_rgba(colour, 0.3 if len(posteriors) < 3 else 0.08)
        axes.add_collection(PathCollection(regions, facecolors=[fill], edgecolors=colour, linewidths=outline))

    squares = [(name, name) for name in names] + list(combinations(names, 2))
    lines = [origin(x, y) + _FRAME for x, y in squares]
    marks = []
    font_size = 10 if count <= 8 else 8
    ticks = {name: _ticks(*ranges[name]) for name in names}
    for x, y in squares:
        corner = origin(x, y)
        lines += [corner + np.array([(at, 0), (at, 0.05)]) for at in scaled(x, ticks[x])]
        if x != y:
            lines += [corner + np.array([(0, at), (0.05, at)]) for at in scaled(y, ticks[y])]
        if x in known:
            marks += [corner + np.array([(at, 0), (at, 1)]) for at in scaled(x, known[x])]
        if y in known and x != y:
            marks += [corner + np.array([(0, at), (1, at)]) for at in scaled(y, known[y])]
    axes.add_collection(LineCollection(lines, colors="black", linewidths=0.5))
    axes.add_collection(LineCollection(marks, colors="black", linewidths=0.5, linestyles="--"))

    for index, name in enumerate(names):
        label = (labels or {}).get(name, name)
        places = dict(zip(scaled(name, ticks[name]), ticks[name], strict=True))
        _label_below(axes, origin(name, names[-1])[0], places, label, font_size)
        if index:
            _label_left(axes, origin(names[0], name)[1], places, label, font_size)
    _legend(axes, list(posteriors), bool(known), levels)
    return figure


def _range(name: str, posteriors: Mapping[str, Any], truth: float | None) -> tuple[float, float]:
    ends = [np.quantile(samples[name], [0.001, 0.999]) for samples in posteriors.values() if name in samples]
    low, high = float(np.min(ends)), float(np.max(ends))
    pad = 0.03 * (high - low or abs(high) or 1)
    if truth is not None:
        low, high = min(low, truth - pad), max(high, truth + pad)
    return (low, high) if high > low else (low - pad, high + pad)


def _ticks(low: float, high: float) -> np.ndarray:
    values = np.asarray(MaxNLocator(4, steps=[1, 2, 2.5, 4, 5, 10]).tick_values(low, high))
    inset = 0.06 * (high - low)  # keeps the labels of neighbouring panels apart
    return values[(values > low + inset) & (values < high - inset)]


def _kernels(values: np.ndarray) -> np.ndarray:
    """Each sample's Gaussian weight at each node, scaled up where part of a kernel lies off the panel."""
    width = max(0.7 * values.std() * len(values) ** (-1 / 6), 0.5 / _BINS)
    kernel = np.exp(-0.5 * ((_NODES[:, None] - _NODES) / width) ** 2)
    return kernel / kernel.sum(axis=1, keepdims=True)


def _counts(*coordinates: np.ndarray) -> np.ndarray:
    nodes = np.rint(np.array(coordinates) * _BINS).astype(int)
    nodes = nodes[:, ((nodes >= 0) & (nodes <= _BINS)).all(axis=0)]
    shape = (_BINS + 1,) * len(coordinates)
    return np.bincount(np.ravel_multi_index(tuple(nodes), shape), minlength=np.prod(shape)).reshape(shape)


def _marginal(values: np.ndarray) -> np.ndarray:
    counts = _counts(values).astype(float)
    counts[[0, -1]] *= 2  # the end nodes collect from half a bin
    density = _kernels(values) @ counts
    return np.column_stack([_NODES, 0.92 * density / density.max()])


def _credible_regions(x: np.ndarray, y: np.ndarray, levels: Sequence[float]) -> list[Path]:
    counts = _counts(x, y)
    density = _kernels(x) @ counts @ _kernels(y).T
    # Thresholds come from the samples, not the smoothed density, so smoothing does not widen a region.
    order = np.argsort(density, axis=None)[::-1]
    enclosed = np.cumsum(counts.ravel()[order]) / counts.sum()
    contours = contour_generator(_NODES, _NODES, density.T, fill_type="OuterCode")
    outlines = []
    for threshold in density.ravel()[order[np.searchsorted(enclosed, levels)]]:
        filled: Any = contours.filled(threshold * (1 - 1e-9), np.inf)
        outlines += [Path(points, codes) for points, codes in zip(*filled, strict=True)]
    return outlines


def _tick_text(value: float) -> str:
    return f"{round(value, 12) + 0:g}".replace("-", "−")


def _label_below(axes: Axes, left: float, ticks: Mapping[float, float], label: str, size: float) -> None:
    style: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "va": "top"}
    for at, value in ticks.items():
        axes.annotate(_tick_text(value), (left + at, 0), (0, -2), size=size - 1, rotation=60, **style)
    axes.annotate(label, (left + 0.5, 0), (0, -32), size=size + 1, **style)


def _label_left(axes: Axes, bottom: float, ticks: Mapping[float, float], label: str, size: float) -> None:
    style: dict[str, Any] = {"textcoords": "offset points", "ha": "right", "va": "center"}
    for at, value in ticks.items():
        axes.annotate(_tick_text(value), (0, bottom + at), (-2, 0), size=size - 1, **style)
    axes.annotate(label, (0, bottom + 0.5), (-32, 0), size=size + 1, rotation=90, **style)


def _legend(axes: Axes, entries: list[str], has_truth: bool, levels: Sequence[float]) -> None:
    handles: list[Any] = [
        Patch(facecolor=to_rgba(colour, 0.4), edgecolor=colour, label=entry)
        for colour, entry in zip(COLOURS, entries, strict=False)
    ]
    if has_truth:
        handles.append(Line2D([], [], label="Truth", **TRUTH))
    size = 6 + 0.7 * axes.figure.bbox.width / axes.figure.dpi
    title = " and ".join(f"{level:.0%}" for level in levels) + " regions"
    axes.legend(handles=handles, title=title, loc="upper right", fontsize=size, title_fontsize=size)
