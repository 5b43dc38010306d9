"""One look for every figure, and the few forms that pages share.

The proportions are a journal's, and the colours are the colour-blind-safe palette of Okabe and Ito.
"""

from collections.abc import Mapping, Sequence
from itertools import combinations, combinations_with_replacement, cycle
from typing import Any, cast

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from cycler import cycler
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb, to_rgba
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, NullLocator
from matplotlib.transforms import Affine2D
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
#: To go with the colours where a figure must also read in grey.
LINE_STYLES = ("-", "--", "-.", ":")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
TRUTH: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 1.1}
PUBLISHED: dict[str, Any] = {"color": "black", "marker": "*", "markersize": 8, "linestyle": "none"}
#: The `gid` of an artist that only repeats another, as the edges of a band do.
REPEAT = "repeat"

#: Each parameter's symbol and unit. `parameter_label` also knows those of a named component.
LABELS = {
    "Om0": r"$\Omega_\mathrm{m}$",
    "H0": "$H_0$ [km/s/Mpc]",
    "alpha": r"$\alpha$",
    "beta": r"$\beta$",
    "mmin": r"$m_\mathrm{min}$ [$M_\odot$]",
    "mmax": r"$m_\mathrm{max}$ [$M_\odot$]",
    "mu_g": r"$\mu_g$ [$M_\odot$]",
    "sigma_g": r"$\sigma_g$ [$M_\odot$]",
    "lambda_peak": r"$\lambda_g$",
    "delta_m": r"$\delta_m$ [$M_\odot$]",
    "gamma": r"$\gamma$",
    "kappa": r"$\kappa$",
    "z_p": "$z_p$",
    "alpha_high": r"$\alpha_\mathrm{high}$",
    "m_break": r"$m_\mathrm{break}$ [$M_\odot$]",
    "mu_low": r"$\mu_\mathrm{low}$ [$M_\odot$]",
    "sigma_low": r"$\sigma_\mathrm{low}$ [$M_\odot$]",
    "lambda_low": r"$\lambda_\mathrm{low}$",
    "mmin_2": r"$m_{\mathrm{min},2}$ [$M_\odot$]",
    "delta_m_2": r"$\delta_{m,2}$ [$M_\odot$]",
    "drift": r"drift [$M_\odot$]",
    "m_median": r"$m_\mathrm{median}$ [$M_\odot$]",
    "sigma_ln": r"$\sigma_{\ln m}$",
    "z_mean": r"$z_\mathrm{mean}$",
    "sigma_z": r"$\sigma_z$",
    "local_rate": r"$R_0$ [Gpc$^{-3}$ yr$^{-1}$]",
    "w0": "$w_0$",
    "wa": "$w_a$",
    "Xi0": r"$\Xi_0$",
    "n": "$n$",
    "fraction": r"$\lambda$",
    "fraction_light": r"$\lambda$",
    "mu_m": r"$\mu_\mathrm{t}$ [$M_\odot$]",
    "sigma_m": r"$\sigma_\mathrm{t}$ [$M_\odot$]",
    "mu_q": r"$\mu_q$",
    "sigma_q": r"$\sigma_q$",
    "delay_min": r"$\Delta t_\mathrm{min}$ [Myr]",
    "delay_span": r"$\Delta t_\mathrm{span}$ [Myr]",
    "delay_max": r"$\Delta t_\mathrm{max}$ [Myr]",
}
_INITIALS = {"light": "L", "heavy": "H"}

_BINS = 30
_MAX_DRAWS = 10_000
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


def parameter_label(name: str, default: str | None = None) -> str:
    """A parameter's symbol and unit, with its component as a superscript, as for `m_median_pop3`.

    One that has no symbol, as in a user's model, gets `default` or else its name.
    """
    plain, _, component = name.rpartition("_")
    if name in LABELS or plain not in LABELS or not component.isalnum():
        return LABELS.get(name, name if default is None else default)
    stem = symbol(LABELS[plain])
    superscript = rf"^\mathrm{{{_INITIALS.get(component, component)}}}$"
    return LABELS[plain].replace(stem, (stem[:-1] if stem.endswith("$") else stem + "$") + superscript, 1)


def symbol(label: str) -> str:
    """An axis label without its unit."""
    return label.partition(" [")[0]


def as_plain_text(legend: Legend) -> None:
    """Show a legend's entries as they are: a file's name is not a formula."""
    for text in legend.get_texts():
        text.set_parse_math(False)


def band(
    axes: Axes,
    x: ArrayLike,
    lower: ArrayLike,
    upper: ArrayLike,
    *,
    label: str | None,
    colour: str = COLOURS[0],
) -> None:
    """Fill between two curves. `label` names the band in the figure's CSV, and not in its legend.

    Clear fills of different colours would mix to grey. So a band is an opaque tint, the narrower lies on top,
    and the edges of every band show through.
    """
    x, lower, upper = (np.array(values, float) for values in np.broadcast_arrays(x, lower, upper))
    tint, depth = 0.78 + 0.22 * np.array(to_rgb(colour)), 1 / (1 + np.nanmean(np.abs(upper - lower)))
    axes.fill_between(x, lower, upper, color=tint, linewidth=0, zorder=depth, label=label and f"_{label}")
    edges = [np.column_stack([x, edge]) for edge in (lower, upper)]
    axes.add_collection(LineCollection(edges, colors=colour, linewidths=0.4, gid=REPEAT), autolim=False)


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
    name = label or "Posterior"
    band(axes, x, lower, upper, label=f"{name}, {level:.0%} interval", colour=colour)
    axes.plot(drawn["x"], median, color=colour, label=label or f"_{name}")
    if truth is not None:
        drawn["truth"] = np.asarray(truth)
        gid = f"{label}, truth" if label else None
        axes.plot(drawn["x"], drawn["truth"], label=_last(axes, "Truth"), gid=gid, zorder=3, **TRUTH)
    return drawn


def visible_range(band: pd.DataFrame, floor: float) -> tuple[float, float]:
    """The range of x in which some bands of `credible_band`, or their truths, rise above `floor`."""
    x = band["x"][band.filter(["upper", "truth"]).gt(floor).any(axis="columns")]
    return x.min(), x.max()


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
    ticks = np.unique(drawn["size"])
    axes.set_xscale("log")
    if len(ticks) == 1:
        axes.set_xlim(ticks[0] / 2, ticks[0] * 2)
    step = (ticks[-1] / ticks[0] if len(ticks) > 1 else 4) ** 0.022
    style = series_style(series)
    style["linestyle"] = "none"
    axes.errorbar(
        drawn["size"],
        drawn["median"],
        yerr=[drawn["median"] - drawn["lower"], drawn["upper"] - drawn["median"]],
        elinewidth=1.1,
        label=label,
        transform=Affine2D().scale(step ** (series - (n_series - 1) / 2), 1) + axes.transData,
        **style,
    )
    if truth is not None:
        drawn["truth"] = truth
        axes.axhline(truth, label=_last(axes, "Truth"), zorder=1, **TRUTH)
    axes.set_xticks(ticks, [f"{size:,.0f}" for size in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel("Number of events")
    return drawn


def _last(axes: Axes, label: str) -> str:
    """Take a label from the lines that have it, so that the legend shows it once and at its end."""
    for line in axes.lines:
        if line.get_label() == label:
            line.set_label(f"_{label}")
    return label


class Corner(Figure):
    """A corner plot, which keeps the posteriors whose regions it draws."""

    posteriors: Mapping[str, Mapping[str, Any]]

    def draws(self) -> pd.DataFrame:
        """Every parameter of each posterior, at evenly spaced draws if there are many."""
        tables = {}
        for entry, posterior in self.posteriors.items():
            table = pd.DataFrame({name: np.ravel(posterior[name]) for name in posterior})
            tables[entry] = table.iloc[:: -(-len(table) // _MAX_DRAWS)]
        return pd.concat(tables, names=["posterior", "draw"])


def corner_plot(
    posteriors: Mapping[str, Mapping[str, Any]],
    names: Sequence[str] | None = None,
    *,
    labels: Mapping[str, str] | None = None,
    truths: Mapping[str, float | None] | None = None,
) -> Figure:
    """Overlay the 68% and 95% regions of some posteriors, with the corner package.

    Parameters
    ----------
    posteriors : dict
        For each entry of the legend, the draws of each parameter; a DataFrame also serves.
    names : list of str, optional
        The parameters to show, by default those of the first posterior.
    labels : dict, optional
        Axis labels, in place of those of `parameter_label`.
    """
    from corner import hist2d

    names = list(names or next(iter(posteriors.values())))
    known = {name: value for name, value in (truths or {}).items() if value is not None}
    limits = {
        name: _range([each[name] for each in posteriors.values() if name in each], known.get(name))
        for name in names
    }
    figure, grid = _triangle(names, limits, labels or {})
    figure.posteriors = posteriors
    for colour, (entry, posterior) in zip(cycle(COLOURS), posteriors.items()):
        draws = {name: np.ravel(posterior[name]) for name in names if name in posterior}
        # Each posterior has bins of its own, or a narrow one would be blurred to the width of a bin.
        ranges = {name: _range([values]) for name, values in draws.items()}
        for name, values in draws.items():
            counts, edges = np.histogram(values, _BINS, ranges[name])
            density = gaussian_filter1d(counts.astype(float), 1.0)
            grid[name, name].plot(
                edges,
                np.interp(edges, edges[1:] - np.diff(edges) / 2, density / density.max()),
                color=colour,
                linewidth=1.1,
                label=f"_{entry}",
            )
        for x, y in combinations(draws, 2):
            # Coarser bins keep the contours of a few draws from breaking up.
            n_bins = int(np.clip(2.4 * len(draws[x]) ** 0.3, 12, 60))
            fills = [to_rgba(colour, alpha) for alpha in (0, 0.2, 0.5)] if len(posteriors) == 1 else None
            earlier = len(grid[x, y].collections)
            hist2d(
                draws[x],
                draws[y],
                n_bins,
                [ranges[x], ranges[y]],
                ax=grid[x, y],
                color=colour,
                levels=(0.68, 0.95),
                smooth=0.8,
                quiet=True,
                plot_datapoints=False,
                plot_density=False,
                no_fill_contours=True,
                fill_contours=bool(fills),
                contourf_kwargs={"colors": fills, "antialiased": True},
                contour_kwargs={"linewidths": (0.6, 1.1)},
            )
            for regions in grid[x, y].collections[earlier:]:
                # The fill lies within the same two contours.
                vars(regions)["level_names"] = () if getattr(regions, "filled", False) else ("95%", "68%")
                regions.set_label(f"_{entry}")
    thin: dict[str, Any] = TRUTH | {"linewidth": 0.6, "label": "_Truth"}
    for (x, y), axes in grid.items():
        axes.set(xlim=limits[x], ylim=(0, 1.08) if x == y else limits[y])
        if x in known:
            axes.axvline(known[x], **thin)
        if y in known and x != y:
            axes.axhline(known[y], **thin)
    handles = [Line2D([], [], color=colour, label=entry) for colour, entry in zip(cycle(COLOURS), posteriors)]
    handles += [Line2D([], [], label="Truth", **TRUTH)] * bool(known.keys() & names)
    size = 6 + 0.7 * figure.get_figwidth()
    as_plain_text(
        figure.legend(
            handles=handles,
            title="68% and 95% regions" if len(names) > 1 else None,
            fontsize=size,
            title_fontsize=size,
        )
    )
    return figure


def _triangle(
    names: list[str], limits: Mapping[str, tuple[float, float]], labels: Mapping[str, str]
) -> tuple[Corner, dict[tuple[str, str], Axes]]:
    """The panels of a corner plot. Only the outer ones have ticks, which cost most of its time."""
    plt.rcParams.update(_STYLE)
    side, size = float(np.clip(2.2 + len(names), 5.4, 11)), 10 if len(names) <= 8 else 8
    figure, margin = cast(Corner, plt.figure(figsize=(side, side), FigureClass=Corner)), 0.85 / side
    cells = figure.add_gridspec(
        len(names), len(names), left=margin, bottom=margin, right=0.99, top=0.99, wspace=0.06, hspace=0.06
    )
    grid = {}
    for (column, x), (row, y) in combinations_with_replacement(enumerate(names), 2):
        axes = grid[x, y] = figure.add_subplot(cells[row, column])
        axes.set_title("", y=1)  # or matplotlib measures every tick to place it
        for axis, name, is_outer in ((axes.xaxis, x, y == names[-1]), (axes.yaxis, y, column == 0 < row)):
            axis.set_visible(is_outer)
            if is_outer:
                low, high = limits[name]
                ticks = np.round(MaxNLocator(4, steps=[1, 2, 2.5, 4, 5, 10]).tick_values(low, high), 12) + 0
                ticks = ticks[np.abs(ticks - (low + high) / 2) < 0.44 * (high - low)]
                axis.set_ticks(ticks, [f"{tick:g}".replace("-", "−") for tick in ticks])
                axis.set_tick_params(
                    labelsize=size - 1, rotation=60 * (axis is axes.xaxis), top=False, right=False
                )
                axis.set_label_text(labels.get(name, parameter_label(name)), size=size + 1)
    figure.align_labels()
    for (x, y), axes in grid.items():  # for the CSV, where the axis is hidden
        axes.set_xlabel(labels.get(x, parameter_label(x)))
        axes.set_ylabel("Density over its peak" if x == y else labels.get(y, parameter_label(y)))
    return figure, grid


def _range(draws: Sequence[Any], truth: float | None = None) -> tuple[float, float]:
    ends = [np.quantile(values, [0.001, 0.999]) for values in draws]
    low, high = float(np.min(ends)), float(np.max(ends))
    pad = 0.03 * (high - low or abs(high) or 1)
    if truth is not None:
        low, high = min(low, truth - pad), max(high, truth + pad)
    return (low, high) if high > low else (low - pad, high + pad)


def hubble_figure(tables: Mapping[str, pd.DataFrame]) -> tuple[Figure, pd.DataFrame]:
    """H(z) with its 90% interval, and its fractional s.d.; and the tables as one.

    Parameters
    ----------
    tables : dict
        For each entry of the legend, the `hubble()` of a fit or a forecast.
    """
    figure, (left, right) = panels(1, 2, size=(8.2, 3.4))
    for index, (label, table) in enumerate(tables.items()):
        z, style = table.index.to_numpy(), series_style(index) | {"marker": "none"}
        # Over 1 + z, the curve is flat enough for its band to show.
        scaled = table.div(1 + z, axis="index")
        band(left, z, scaled["q05"], scaled["q95"], label=f"{label}, 90% interval", colour=style["color"])
        left.plot(z, scaled["median"], label=label, **style)
        if table["truth"].notna().all():
            left.plot(z, scaled["truth"], label=_last(left, "Truth"), zorder=3, **TRUTH)
        right.plot(z, 100 * table["fractional_sd"], label=f"_{label}", **style)
    left.set(xlabel="Redshift $z$", ylabel="$H(z) / (1 + z)$ [km/s/Mpc]", xmargin=0)
    right.set(xlabel="Redshift $z$", ylabel="Fractional s.d. of $H(z)$ [%]", xmargin=0)
    right.set_ylim(0, 110 * max(table["fractional_sd"].max() for table in tables.values()))
    as_plain_text(figure.legend(*left.get_legend_handles_labels(), loc="outside upper center", ncols=3))
    return figure, pd.concat(tables, names=["fit"])


def noise_figure(curves: Sequence[Any]) -> Figure:
    """Each noise curve's amplitude over the band in which it is used."""
    figure, axes = panels(size=(5.4, 3.2))
    for curve, style in zip(curves, cycle(LINE_STYLES)):
        frequency = np.geomspace(curve.band[0], curve.band[1], 1500)
        axes.loglog(frequency, curve.inverse_psd(frequency) ** -0.5, linestyle=style, label=f"_{curve.name}")
    as_plain_text(axes.legend(axes.lines, [curve.name for curve in curves]))
    axes.set(xlabel="Frequency [Hz]", ylabel=r"Strain noise $\sqrt{S(f)}$ [Hz$^{-1/2}$]")
    return figure
