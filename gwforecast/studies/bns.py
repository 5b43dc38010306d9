"""One neutron-star forecast: from its settings to a mock catalogue and its posterior."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gwforecast.catalogues.neutron_stars import Catalogue, draw_catalogue
from gwforecast.catalogues.sources import read_sources
from gwforecast.inference.likelihood import Likelihood
from gwforecast.inference.neutron_star_average import average_likelihood, export_mock
from gwforecast.inference.neutron_stars import fast_likelihood
from gwforecast.inference.priors import Priors
from gwforecast.populations.neutron_stars import MAX_REDSHIFT, NeutronStars
from gwforecast.settings.bns import Fit
from gwforecast.store import Draws, Result
from gwforecast.studies import bns_model, fitting
from gwforecast.studies.bns_statistics import bimodality, redshift_distances
from gwforecast.studies.problem import Problem

SETTINGS = Fit
# Msun. A binary's total mass then lies where the selection is tabulated.
_STAR_MASS_RANGE = (0.5, 3.5)


def fit(settings: Fit) -> Result:
    """The posterior of the catalogue that these settings describe."""
    return fitting.fit(settings, build)


def fit_all(runs: Iterable[Fit]) -> list[Result]:
    """The same for many settings."""
    return fitting.fit_all(runs, build)


def simulated_parameters(settings: Fit) -> dict[str, float]:
    """The population that the catalogue is drawn from."""
    if not settings.truth_from_prior:
        return bns_model.true_parameters(settings, settings.scenario, settings.alpha)
    priors = _priors(settings, settings.scenario)
    drawn = priors.free_values(_rng(settings, "truth").standard_normal(len(priors.free)))
    return {name: float(value) for name, value in drawn.items()} | priors.fixed


def mock_catalogue(settings: Fit) -> Catalogue:
    """The detected events: their true values, observed values and errors."""
    model, observatory = bns_model.population(settings), bns_model.observatory(settings)
    if settings.sources:
        draw = read_sources(settings.sources, *_STAR_MASS_RANGE, MAX_REDSHIFT).draw_neutron_stars
    else:
        draw = partial(_draw, model, simulated_parameters(settings))
    return draw_catalogue(_rng(settings, "catalogue"), model, draw, observatory, settings.n_events)[0]


def export(settings: Fit, folder: Path) -> None:
    """Write the catalogue, its posterior samples and injections, for other codes to read."""
    mock = bns_model.population(settings), bns_model.observatory(settings), mock_catalogue(settings)
    sizes = settings.n_samples, settings.n_injections
    export_mock(folder, *mock, simulated_parameters(settings), _rng(settings, "samples"), *sizes)


def build(settings: Fit) -> Problem:
    model, fitted_scenario = bns_model.population(settings), settings.fitted_scenario or settings.scenario
    priors = _priors(settings, fitted_scenario)
    simulated, catalogue = simulated_parameters(settings), mock_catalogue(settings)
    likelihood = _likelihood(settings, catalogue, simulated)
    # A law that is shared in truth is true of each component; two true laws are not true of a shared one.
    values = {name: simulated.get(name, simulated.get(name.rpartition("_")[0])) for name in priors}
    guess = bns_model.true_parameters(settings, fitted_scenario, settings.alpha)
    start = {name: guess[name] if value is None else value for name, value in values.items()}
    truth = {name: value for name, value in values.items() if value is not None}
    truth |= _longest_delays(truth)
    if truth.get("delay_span_heavy") == 0:
        del truth["alpha_heavy"], truth["delay_span_heavy"]
        start["delay_span_heavy"] = start["delay_min_heavy"]
    if settings.sources:
        truth = {}
    statistics = partial(_statistics, model, fitted_scenario, settings.n_events)
    return Problem(likelihood, priors, start, catalogue, truth, _longest_delays, statistics)


def _likelihood(settings: Fit, catalogue: Catalogue, simulated: dict[str, float]) -> Likelihood:
    mock = bns_model.population(settings), bns_model.observatory(settings), catalogue
    if settings.likelihood == "fast":
        return fast_likelihood(*mock, settings.refinement)
    sizes = settings.n_samples, settings.n_injections
    return average_likelihood(*mock, simulated, _rng(settings, "samples"), *sizes, settings.max_variance)


def _draw(model: NeutronStars, parameters: dict[str, float], rng: np.random.Generator, n: int) -> Catalogue:
    return model.draw(rng, parameters, n)


def _priors(settings: Fit, scenario: str) -> Priors:
    masses = bns_model.CALIBRATION_MASS_PRIORS if settings.truth_from_prior else bns_model.MASS_PRIORS
    return bns_model.priors(settings, scenario, masses).overridden(settings.priors, settings.prior_file)


def _rng(settings: Fit, purpose: str) -> np.random.Generator:
    """Every size, slope and seed has its own catalogue; how it is fitted makes no difference."""
    return np.random.default_rng(
        [settings.entropy("scenario", "alpha", "n_events", "seed"), *purpose.encode()]
    )


def _longest_delays(values: Any) -> dict[str, Any]:
    spans = [
        name for name in values if name.startswith("delay_span") and name.replace("span", "min") in values
    ]
    return {name.replace("span", "max"): values[name] + values[name.replace("span", "min")] for name in spans}


def _statistics(model: NeutronStars, scenario: str, n_events: int, draws: Draws) -> dict[str, Any]:
    statistics = {"n_events": n_events, **bimodality(draws), "p_dist": None}
    if scenario == "two":
        distances = redshift_distances(model, draws)
        statistics |= {"p_dist": distances.p_dist, "ks_between": float(np.median(distances.between))}
    return statistics
