"""The black-hole study: from settings to a population, a catalogue, a Fisher forecast and a posterior."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from gwforecast.catalogues import export, mock
from gwforecast.catalogues.mock import MergerStream, Survey
from gwforecast.catalogues.mock_samples import mock_events, mock_injections
from gwforecast.catalogues.rows import Catalogue, MockCatalogue, joined
from gwforecast.catalogues.samples import Events, Injections
from gwforecast.catalogues.sources import reach_of_sources, read_sources
from gwforecast.cosmology import Cosmology
from gwforecast.detectors.calibration import error_calibration
from gwforecast.detectors.networks import Network, load_network
from gwforecast.detectors.projection import projection
from gwforecast.detectors.snr import amplitude_table
from gwforecast.errors import InputError
from gwforecast.inference.event_nodes import Grid
from gwforecast.inference.forecast import Forecast, imitation
from gwforecast.inference.likelihood import Likelihood
from gwforecast.inference.model_priors import PRIORS, cosmology_priors, holding_truth, population_priors
from gwforecast.inference.population_average import exact_scores, population_average
from gwforecast.inference.priors import Prior, Priors
from gwforecast.inference.quadrature import Quadrature
from gwforecast.inference.rare_events import favouring_extremes
from gwforecast.inference.sample_average import VarianceCut
from gwforecast.inference.spectral_sirens import grid_quadrature
from gwforecast.populations.black_holes import HEAVIEST, LIGHTEST, BlackHoles
from gwforecast.populations.custom import load_model
from gwforecast.populations.mixture import FARTHEST_REDSHIFT, Population, PopulationDraws
from gwforecast.populations.parameters import model_defaults, with_true_values
from gwforecast.runtime import jnp
from gwforecast.settings.bbh import MIN_EVENTS, Fit
from gwforecast.settings.common import MAX_EVENTS
from gwforecast.store import Result
from gwforecast.studies import fitting
from gwforecast.studies.problem import Problem

__all__ = ["Fit", "build", "export_mock", "fit", "fit_all", "instant_forecast", "mock_catalogue"]

N_SIMULATED = 6000
# Mergers drawn for each one that a forecast scores. The two then cost about the same.
_DRAWN_PER_SCORED = 150
# LAL's round-off noise, which differs between processors, reaches the third digit of a Fisher error.
_FISHER_TOLERANCE = 1e-3
_BROAD = {
    "alpha": 2.3,
    "beta": 0.0,
    "mmin": LIGHTEST,
    "delta_m": 0.0,
    "lambda_peak": 0.0,
    "gamma": 1.5,
    "kappa": 1.0,
}


def fit(settings: Fit) -> Result:
    """The posterior of the catalogue that these settings describe.

    It comes from the store if today's code still gives it, and is otherwise sampled and stored.

    Parameters
    ----------
    settings : Fit

    Returns
    -------
    gwforecast.store.Result
    """
    return fitting.fit(settings, build)


def fit_all(runs: Iterable[Fit]) -> list[Result]:
    """`fit` for each of many settings, whose stored results are checked side by side."""
    return fitting.fit_all(runs, build)


def instant_forecast(settings: Fit, n_simulated: int = N_SIMULATED) -> Forecast:
    """What such a catalogue would measure, from the population Fisher matrix and with no sampling.

    Parameters
    ----------
    settings : Fit
        The fitted model must be the true one or `spline`, and the priors must allow the truth.
    n_simulated : int
        Detections scored to estimate the information in one. More give a smaller `simulation_error`.

    Returns
    -------
    gwforecast.inference.forecast.Forecast
    """
    return forecast_from(settings, _simulation(settings, n_simulated))


def forecasts_with_and_without_errors(
    settings: Fit, n_simulated: int = N_SIMULATED
) -> tuple[Forecast, Forecast]:
    """The instant forecast, and the same if every detection's masses and distance were known exactly.

    A score has no term for a step, so the second leaves out what the few events at `mmax` tell.
    """
    events = _simulation(settings, n_simulated)
    measured = forecast_from(settings, events)
    sources = [events[name] for name in ("mass_1_source", "mass_2_source", "redshift")]
    exact = exact_scores(fitted_population(settings), measured.priors, measured.centre, *sources)
    return measured, replace(measured, scores=np.asarray(exact).T, is_typical=False)


def forecast_from(settings: Fit, events: Catalogue) -> Forecast:
    """The forecast of the run in `settings`, from its first detections or its `simulated_detections`."""
    allowed, values = priors(settings), true_parameters(settings)
    if _is_imitated(settings):
        spline, true = fitted_population(settings).components[0], population(settings).components[0]
        allowed, values = imitation(spline, allowed, true, values, _truth(settings))
    stands_for = events.get("stands_for", np.ones(len(events["redshift"])))
    rate = float(stands_for.sum() / events["arrival_time"][-1])
    grids = quadrature(settings, events)
    if any(part.evolves for part in _components(settings, fitted=True)):
        # With a table at each of a dozen redshifts, the next grid would take minutes for a few events.
        grids = replace(grids, finest=min(8 * grids.coarsest, grids.finest))
    return Forecast.of(
        grids,
        allowed,
        values,
        _truth(settings),
        n_events=settings.n_events or rate * settings.observing_time,
        events_per_year=rate,
        is_typical=True,
        stands_for=stands_for,
    )


def simulated_detections(settings: Fit, n_simulated: int) -> Catalogue:
    """Weighted detections for a forecast to average over, apart from those of any fit with a likely seed."""
    run = settings.replace(
        n_events=n_simulated, observing_time=1, n_louder={}, seed=2**32 - 1 - settings.seed
    )
    events = mock_catalogue(run)
    detected_share = n_simulated / (mergers(run).mergers_per_year * events["arrival_time"][-1])
    if (n_drawn := min(int(_DRAWN_PER_SCORED * n_simulated * detected_share), MAX_EVENTS)) > n_simulated:
        events = mock_catalogue(run.replace(n_events=n_drawn))
    return favouring_extremes(events, n_simulated, np.random.default_rng([settings.seed, *b"scored"]))


def mock_catalogue(settings: Fit) -> MockCatalogue:
    """The detected mergers.

    Parameters
    ----------
    settings : Fit
        The same settings always give the same events.

    Returns
    -------
    gwforecast.catalogues.rows.MockCatalogue
    """
    selection, detectors = survey(settings), network(settings)
    stream = mergers(settings, selection.projection.live_fraction)
    if settings.measurement == "paper":
        observe = partial(mock.observe_without_noise, selection, detectors)
    else:
        observe = partial(mock.observe, selection, error_calibration(detectors, "bbh", settings.duty_cycle))
    if settings.n_events:
        parts = stream.first(observe, {settings.snr_threshold: settings.n_events} | settings.n_louder)
    else:
        parts = [stream.during(observe, settings.observing_time, MAX_EVENTS)]
        if (n_events := len(parts[0]["redshift"])) < MIN_EVENTS:
            raise InputError(
                f"this run detects {n_events} mergers, and a fit needs {MIN_EVENTS}: "
                "raise observing_time or lower snr_threshold"
            )
    if settings.measurement == "paper":
        parts = [mock.with_fisher_covariance(part, detectors) for part in parts]
    return MockCatalogue(joined(parts))


def export_mock(settings: Fit, folder: str | Path) -> None:
    """Write the catalogue, its posterior samples and found injections, for gwpopulation and icarogw.

    Parameters
    ----------
    settings : Fit
    folder : str or pathlib.Path
        Gets `mock_catalogue.csv`, `gwpopulation/` and `icarogw/`.
    """
    catalogue = mock_catalogue(settings)
    events, found = samples_and_injections(settings, catalogue)
    found = replace(found, years=_years_observed(settings, catalogue))
    export.export(Path(folder), catalogue, events, found, cosmology(settings))


def build(settings: Fit) -> Problem:
    """All that a fit needs.

    Parameters
    ----------
    settings : Fit

    Returns
    -------
    gwforecast.studies.problem.Problem
        Its `likelihood` is ln L as a function of a dictionary of parameters.
    """
    allowed, truth, catalogue = priors(settings), _truth(settings), mock_catalogue(settings)
    defaults = true_parameters(settings) | fitted_population(settings).defaults
    # Fisher covariances are left to ln L to vouch for, since an ill-conditioned one is mostly round-off.
    steady = {name: values for name, values in catalogue.items() if name != "covariance"}
    size = {"n_events": len(catalogue["redshift"]), "max_redshift": float(catalogue["redshift"].max())}
    return Problem(
        likelihood(settings, catalogue),
        allowed,
        {name: (defaults | truth)[name] for name in allowed.free},
        steady,
        {name: value for name, value in truth.items() if name in allowed},
        statistics=lambda _: size,
        tolerance=_FISHER_TOLERANCE if settings.measurement == "paper" else 1e-6,
        quadrature=quadrature(settings, catalogue) if settings.likelihood == "fast" else None,
        mirrored=("gamma", "kappa")
        if (settings.fitted_rate_model or settings.rate_model) == "madau_dickinson"
        else None,
    )


def cosmology(settings: Fit) -> Cosmology:
    """The true one."""
    return Cosmology.from_parameters(dict(settings))


def population(settings: Fit) -> Population:
    """The model that the mergers are drawn from, over ranges of mass and redshift that hold them."""
    widest = _with_ranges(_components(settings), HEAVIEST, FARTHEST_REDSHIFT)
    if settings.sources:
        mass, redshift = reach_of_sources(settings.sources, cosmology(settings), settings.columns)
    else:
        mass, redshift = _reach(widest, tuple(true_parameters(settings).items()))
    return _with_ranges(widest.components, mass, redshift)


def fitted_population(settings: Fit) -> Population:
    """The model that is fitted, over those ranges and as far as its priors let `mmax` go."""
    true, parts, allowed = population(settings), _components(settings, fitted=True), priors(settings)
    steps = [allowed[part.key("mmax")] for part in parts if "mmax" in part.defaults]
    ends = [float(step.quantile(jnp.array(1.0)) if isinstance(step, Prior) else step) for step in steps]
    if max(ends, default=0) > HEAVIEST:
        raise InputError(f"the prior of mmax must end by {HEAVIEST:,g} Msun")
    for name in (part.key(start) for part in parts for start, _ in part.tapers):
        if low.cdf(LIGHTEST) > 0.01 if isinstance(low := allowed[name], Prior) else low < LIGHTEST:
            raise InputError(f"the prior of {name} must start at {LIGHTEST:g} Msun or above")
    return _with_ranges(
        parts, max([true.components[0].mass_range(true.defaults)[1], *ends]), true.max_redshift
    )


def true_parameters(settings: Fit) -> dict[str, float]:
    """Every parameter of the true cosmology and population."""
    parts = _components(settings)
    defaults = Population(parts, FARTHEST_REDSHIFT).defaults
    fractions = {f"fraction_{name}": added.fraction for name, added in settings.components.items()}
    values = cosmology(settings)._asdict() | with_true_values(defaults | fractions, settings.true_values)
    for part in parts:
        mmin, delta_m = part.values(values, ("mmin", "delta_m")).values()
        if not (LIGHTEST <= mmin < (part.step(values) or HEAVIEST) <= HEAVIEST and delta_m >= 0):
            raise InputError(
                f"true_values need {LIGHTEST:g} ≤ mmin < mmax ≤ {HEAVIEST:,g} Msun, and delta_m ≥ 0"
            )
        start, length = part.values(values, part.tapers[1]).values()
        if not (LIGHTEST <= start <= mmin and length >= 0):
            raise InputError(f"true_values need {LIGHTEST:g} ≤ mmin_2 ≤ mmin, and delta_m_2 ≥ 0")
        if start * part.mass_scale(values, FARTHEST_REDSHIFT) < LIGHTEST:
            raise InputError(f"the true drift_all takes the lightest black holes below {LIGHTEST:g} Msun")
    return values


def priors(settings: Fit) -> Priors:
    """The paper's priors, then a model's own, then the user's. All the cosmology is there, free or fixed."""
    entries = population_priors(Population(_components(settings, fitted=True), FARTHEST_REDSHIFT), PRIORS)
    entries |= cosmology_priors(cosmology(settings), {"H0", "Om0", *settings.free_cosmology})
    in_order = {name: entries[name] for name in PRIORS if name in entries} | entries
    allowed, truth = Priors(in_order).overridden(settings.priors, settings.prior_file), _truth(settings)
    return holding_truth(allowed, entries, truth)


def network(settings: Fit) -> Network:
    """The detectors."""
    return load_network(settings.network, settings.noise_curve)


def survey(settings: Fit) -> Survey:
    """What decides whether a merger is detected."""
    detectors = network(settings)
    return Survey(
        amplitude_table(detectors, "bbh"),
        projection(detectors, "bbh", settings.duty_cycle),
        settings.snr_threshold,
    )


def mergers(settings: Fit, live_fraction: float = 1.0) -> MergerStream:
    """A table of sources says which mergers happen; the rate model, how many do up to its last redshift."""
    model, universe = population(settings), cosmology(settings)
    draws = PopulationDraws(model, true_parameters(settings))
    return MergerStream(
        read_sources(
            settings.sources,
            LIGHTEST,
            HEAVIEST,
            model.max_redshift,
            survey(settings),
            universe,
            settings.columns,
        )
        if settings.sources
        else draws,
        universe,
        settings.local_rate * draws.volume_gpc3 * live_fraction,
        settings.seed,
    )


def quadrature(settings: Fit, catalogue: Catalogue) -> Quadrature:
    """The fast likelihood of a catalogue, on any grid."""
    model, selection = fitted_population(settings), survey(settings)

    grid = Grid().over(0.82 * LIGHTEST, 0.92 * model.components[0].mass_range(model.defaults)[1])
    return grid_quadrature(model, selection, catalogue, grid, settings.refinement)


def likelihood(settings: Fit, catalogue: Catalogue) -> Likelihood:
    """The likelihood of the fitted model, given a catalogue that was measured as `settings` say."""
    if settings.likelihood == "fast":
        return quadrature(settings, catalogue).on(settings.refinement)
    events, found = samples_and_injections(settings, catalogue)
    data = events.samples, found.samples, found.n_drawn
    cut = VarianceCut(settings.max_variance)
    return population_average(fitted_population(settings), *data, counts=events.counts, cut=cut)


def samples_and_injections(settings: Fit, catalogue: Catalogue) -> tuple[Events, Injections]:
    """The catalogue as real data would come."""
    rng, selection = np.random.default_rng([settings.seed, *b"samples"]), survey(settings)
    events = mock_events(rng, selection, catalogue, settings.n_samples)
    true, values = population(settings), true_parameters(settings)
    # Half of the injections cover every mass and redshift that a fit may propose.
    heaviest = true.components[0].mass_range(values)[1]
    broad = _with_ranges((BlackHoles(),), heaviest, true.max_redshift)
    halves = [
        (true, values),
        (broad, broad.defaults | _BROAD | {"mmax": heaviest} | cosmology(settings)._asdict()),
    ]
    is_noisy = settings.measurement == "consistent"
    return events, mock_injections(rng, selection, halves, settings.n_injections, noisy=is_noisy)


def _components(settings: Fit, *, fitted: bool = False) -> tuple[BlackHoles, ...]:
    """An added component has its own β, and shares the taper unless its mass model has one."""
    mass_model = (fitted and settings.fitted_mass_model) or settings.mass_model
    rate_model = (fitted and settings.fitted_rate_model) or settings.rate_model
    parts = [BlackHoles(load_model(mass_model, "mass"), rate_model=load_model(rate_model, "rate"))]
    for name, added in settings.components.items():
        masses = load_model(added.mass_model, "mass")
        shared = tuple(each for each in ("mmin", "delta_m") if each not in model_defaults(masses))
        parts.append(BlackHoles(masses, name, shared, load_model(added.rate_model, "rate")))
    return tuple(parts)


def _with_ranges(parts: Iterable[Any], mass: float, redshift: float) -> Population:
    """A few ranges serve all models, so that those which differ only in their values share compiled code."""
    heaviest = next((end for end in (200.0, 300.0, 500.0) if end >= mass), HEAVIEST)
    max_redshift = next((end for end in (15.0, 20.0, 25.0) if end >= redshift), FARTHEST_REDSHIFT)
    return Population(tuple(replace(part, heaviest=heaviest) for part in parts), max_redshift)


@lru_cache(maxsize=64)
def _reach(widest: Population, values: tuple[tuple[str, float], ...]) -> tuple[float, float]:
    """The heaviest mergers are the easiest to detect and the farthest the hardest, so the shares differ."""
    draws, parts = PopulationDraws(widest, dict(values)), widest.components
    steps = [part.step(dict(values)) or 0 for part in parts if isinstance(part, BlackHoles)]
    return max(draws.mass_holding(1 - 1e-4), *steps), draws.redshift_holding(1 - 5e-3)


def _truth(settings: Fit) -> dict[str, float]:
    """A table of sources has no true population. A fitted taper of both masses is the lighter one's."""
    if settings.sources:
        return cosmology(settings)._asdict()
    values = true_parameters(settings)
    true, fitted = (_components(settings, fitted=each)[0] for each in (False, True))
    return values | {
        name: values[source] for name, source in zip(fitted.tapers[1], true.tapers[1], strict=True)
    }


def _is_imitated(settings: Fit) -> bool:
    """Whether all that is fitted in place of the truth is a spline, for masses that do not evolve."""
    true, fitted = (_components(settings, fitted=each)[0] for each in (False, True))
    is_spline = "curve_shift" in fitted.defaults and fitted != true
    return is_spline and fitted.rate_model is true.rate_model and not true.evolves


def _simulation(settings: Fit, n_events: int) -> Catalogue:
    """`simulated_detections`, unless a forecast from them would hide a bias."""
    for is_refused, what in (
        (settings.sources, "a table of sources"),
        (
            _components(settings, fitted=True) != _components(settings) and not _is_imitated(settings),
            "a fitted model other than the true one",
        ),
        (settings.measurement == "paper", "measurement = paper"),
    ):
        if is_refused:
            raise InputError(f"an instant forecast cannot show the bias of {what}; fit a catalogue instead")
    return simulated_detections(settings, n_events)


def _years_observed(settings: Fit, catalogue: Catalogue) -> float:
    """The calendar time, dead time included, that these detections took."""
    if not settings.n_events:
        return settings.observing_time
    # Each band of `n_louder` fills up at a time of its own, so their yearly counts are added.
    band = np.searchsorted(sorted(settings.n_louder), catalogue["observed_snr"])
    times = [catalogue["arrival_time"][band == index] for index in np.unique(band)]
    return settings.n_events / sum(len(each) / float(each.max()) for each in times)
