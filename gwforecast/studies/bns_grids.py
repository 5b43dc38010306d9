"""What the neutron-star pages share: a grid of fits, and each component's band."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from gwforecast.markdown import literal
from gwforecast.plots import COLOURS, credible_band, intervals_against_size
from gwforecast.populations.neutron_stars import COMPONENTS
from gwforecast.settings.bns import Fit
from gwforecast.store import Result

#: For `Page.table`, the columns of a `spread`.
SPREAD_HEADERS = {"lower": "5%", "upper": "95%", "sd": "s.d."}
_BAND_POINTS = 128


def tabulate(results: Iterable[Result]) -> pd.DataFrame:
    """A row for each distinct fit: `alpha`, `n_events`, `seed`, its statistics and its diagnostics.

    Each parameter's 90% interval runs from NAME_q05 to NAME_q95.
    """
    rows = {}
    for result in results:
        row = {name: result.settings[name] for name in ("alpha", "n_events", "seed")}
        row["sampler"] = result.settings.get("sampler", "nuts")  # unless its diagnostics name it
        for name, summary in result.posterior.items():
            row |= {f"{name}_q05": summary["q05"], f"{name}_q95": summary["q95"]}
        rows[result.key] = row | result.statistics | result.diagnostics
    return pd.DataFrame(rows.values())


def spread(fits: pd.DataFrame, column: str) -> pd.DataFrame:
    """A column's median, 90% range and standard deviation over the seeds, indexed by slope and size."""
    values = fits.groupby(["alpha", "n_events"], sort=False)[column]
    levels = {"lower": 0.05, "median": 0.5, "upper": 0.95}
    return pd.DataFrame(
        {name: values.quantile(level) for name, level in levels.items()} | {"sd": values.std()}
    )


def catalogues(fits: pd.DataFrame, alpha: float, n_events: int) -> pd.DataFrame:
    """The rows of one slope and size, if the grid has any."""
    return fits[(fits["alpha"] == alpha) & (fits["n_events"] == n_events)]


def plot_spread(axes: Axes, fits: pd.DataFrame, column: str) -> None:
    """Draw a column against catalogue size: a dot for each fit, and a bar for their `spread`."""
    slopes = spread(fits, column).reset_index().groupby("alpha", sort=False)
    for series, (alpha, table) in enumerate(slopes):
        bars = (table[name] for name in ("n_events", "lower", "median", "upper"))
        label = rf"$\alpha = {alpha:g}$"
        intervals_against_size(axes, *bars, label=label, series=series, n_series=len(slopes))
        own, aside = fits[fits["alpha"] == alpha], axes.containers[-1][0].get_transform()
        style = {"alpha": 0.5, "linewidths": 0, "transform": aside, "label": f"_{label}, each catalogue"}
        axes.scatter(own["n_events"], own[column], 12, COLOURS[series], **style)


def spread_caption(fits: pd.DataFrame) -> str:
    """The sentence that says what `plot_spread` draws."""
    return (
        f"Each dot is one of {fits['seed'].nunique()} mock catalogues for its size and true slope $\\alpha$, "
        "and each bar their median and 90% range."
    )


def delay_caption(settings: Fit) -> str:
    """For a caption: where the delays come from."""
    if settings.delay_model:
        return f"from {literal(getattr(settings.delay_model, '__name__', settings.delay_model))}"
    return f"from {settings.delay_min:,g} to {settings.delay_max:,g} Myr"


def show_convergence(page: Any, fits: pd.DataFrame) -> None:
    """Say on a `Page` how the worst of the fits converged, and how often NUTS diverged."""
    r_hat, ess = fits["r_hat_max"].max(), fits["ess_bulk_min"].min()
    by_nuts = fits[fits["sampler"] == "nuts"]
    diverged = by_nuts["divergences"] / by_nuts["draws"]
    page.report(n_fits=len(fits), r_hat_max=r_hat, ess_bulk_min=ess, divergent_share=diverged.mean())
    subject = f"All {len(fits)} fits" if len(fits) > 1 else "The fit"
    text = (
        rf"{subject} converged: the worst $\hat R$ is {r_hat:.4f}, and the smallest bulk "
        f"effective sample size is {ess:,.0f}."
    )
    if len(by_nuts) == len(fits) == 1:
        text += f" Of its trajectories, {diverged.max():.1%} diverged."
    elif len(by_nuts):
        text += (
            f" NUTS sampled {len(by_nuts)} of them. On average {diverged.mean():.2%} of its trajectories "
            f"diverged, and {diverged.max():.1%} in the worst fit."
        )
    page.say(text)


def plot_components(axes: Axes, x: np.ndarray, curves: np.ndarray, truth: np.ndarray) -> None:
    """Draw the median, 90% band and truth of each component.

    `curves` has shape (draws, components, points), and `truth` has shape (components, points).
    """
    shown = slice(None, None, max(len(x) // _BAND_POINTS, 1))
    for index, name in enumerate(COMPONENTS):
        style: dict[str, Any] = {"label": name.capitalize(), "colour": COLOURS[index]}
        credible_band(axes, x[shown], curves[:, index, shown], truth=truth[index, shown], **style)
