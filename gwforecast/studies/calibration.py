"""The P-P test of both studies: are the truths' ranks in their posteriors uniform?"""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import binom, combine_pvalues, kstest

from gwforecast.plots import COLOURS, LINE_STYLES, panels, parameter_label, symbol
from gwforecast.store import Result

CAPTION = (
    "For each parameter, the share of fits in which the truth's rank is below a given value, with the "
    "$p$-value of uniform ranks in the legend. The grey bands hold a calibrated curve at 68%, 95% and 99.7% "
    "of its points."
)
ALT = "P-P plot with a curve for each parameter, over grey bands for the scatter that chance allows."


def ranks_of(results: Iterable[Result]) -> pd.DataFrame:
    """A row a fit: for each free parameter, the share of the posterior below the truth."""
    return pd.DataFrame(
        {name: np.mean(result.samples[name] < result.truth[name]) for name in result.free}
        for result in results
    )


def uniformity(ranks: pd.DataFrame) -> tuple[pd.Series, float]:
    """Each parameter's Kolmogorov-Smirnov p-value, and Fisher's combination as if they were independent."""
    p_values = ranks.apply(lambda column: kstest(column, "uniform").pvalue)
    return p_values, combine_pvalues(p_values).pvalue


def pp_plot(ranks: pd.DataFrame, p_values: pd.Series) -> Figure:
    """The figure that `CAPTION` describes."""
    figure, axes = panels(size=(7.0, 4.8))
    level = np.linspace(0.001, 0.999, 200)
    for coverage in (0.68, 0.95, 0.997):
        low, high = np.divide(binom.interval(coverage, len(ranks), level), len(ranks))
        axes.fill_between(
            level, low, high, color="black", alpha=0.09, linewidth=0, label=f"_Chance, {coverage:.1%}"
        )
    for index, name in enumerate(ranks):
        style, colour = divmod(index, len(COLOURS))
        label = f"{symbol(parameter_label(name))} ({p_values[name]:.2f})"
        axes.ecdf(
            ranks[name], color=COLOURS[colour], linestyle=LINE_STYLES[style % 4], linewidth=1, label=label
        )
    axes.set(xlabel="Posterior probability below the truth", ylabel="Cumulative share of fits")
    axes.set(xlim=(0, 1), ylim=(0, 1), aspect=1)
    figure.legend(loc="outside right center", title="Parameter ($p$-value)")
    return figure
