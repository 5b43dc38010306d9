"""What every page that shows one fit shows of it."""

from collections.abc import Mapping

import pandas as pd

from gwforecast.figures.corner import corner_plot
from gwforecast.figures.page import Page
from gwforecast.inference.diagnostics import MAX_R_HAT, MIN_ESS_BULK
from gwforecast.store import Result

_COLUMNS = {"truth": "truth", "median": "median", "sd": "s.d.", "q05": "5%", "q95": "95%"}


def show_diagnostics(page: Page, result: Result) -> None:
    """Say how well the chains converged, report the fit's numbers and save it for bilby."""
    page.report(**result.numbers())
    page.save_result(result)
    found = result.diagnostics
    text = (
        f"The chains converged. Their worst $\\hat R$ is **{found['r_hat_max']:.4f}** "
        f"(at most {MAX_R_HAT} is accepted), and their smallest bulk effective sample size is "
        f"**{found['ess_bulk_min']:,.0f}** (at least {MIN_ESS_BULK})."
    )
    if "draws" in found:
        text += f" Of {found['draws']:,} trajectories, {found['divergences']:,} diverged."
    page.say(text)


def show_intervals(page: Page, result: Result, labels: Mapping[str, str]) -> None:
    """A table of each parameter's truth, median and 90% interval, saved as intervals.csv."""
    table = pd.DataFrame(result.posterior).T[list(_COLUMNS)].astype(float).rename(columns=_COLUMNS)
    table.insert(0, "symbol", [labels.get(name, "") for name in table.index])
    table.index.name = "parameter"
    page.table(
        table.dropna(axis="columns", how="all"), "intervals", digits=dict.fromkeys(table, 4) | {"s.d.": 2}
    )


def show_corner(
    page: Page,
    result: Result,
    labels: Mapping[str, str],
    names: list[str] | None = None,
    name: str = "corner",
) -> None:
    """The corner plot of `names`, by default all the parameters that were sampled."""
    names = [each for each in names or result.priors if each in result.samples]
    samples = {each: result.samples[each] for each in names}
    figure = corner_plot({"Posterior": samples}, labels=labels, truths=result.truth)
    alt = f"Corner plot of the posterior of {len(names)} parameters, with 68% and 95% contours for each pair."
    page.figure(figure, name, alt=alt, data=samples)
