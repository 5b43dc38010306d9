"""The neutron-star study: from settings to a population, a catalogue, a Fisher forecast and a posterior.

The paper's own case (its two components out to z = 3, its errors, a known cosmology) has a likelihood of its
own, which is several times faster. Every other goes through the one that black holes use.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from gwforecast.catalogues import export, mock
from gwforecast.catalogues import mock_samples as detector_frame
from gwforecast.catalogues.frames import Samples, to_detector
from gwforecast.catalogues.measured_mass import CHIRP_MASS, MeasuredMass
from gwforecast.catalogues.measurement import detection_probability
from gwforecast.catalogues.mock import MergerStream, Survey
from gwforecast.catalogues.neutron_stars import (
    VARIABLES,
    Observatory,
    draw_catalogue,
    mock_injections,
    mock_samples,
)
from gwforecast.catalogues.rows import Catalogue, MockCatalogue
from gwforecast.catalogues.samples import Events, Injections
from gwforecast.catalogues.sources import NEUTRON_STAR, reach_of_sources, read_sources
from gwforecast.cosmology import Cosmology
from gwforecast.detectors.calibration import error_calibration
from gwforecast.detectors.networks import Network, load_network
from gwforecast.detectors.projection import projection
from gwforecast.detectors.snr import amplitude_table
from gwforecast.errors import InputError
from gwforecast.inference.event_nodes import Grid
from gwforecast.inference.forecast import Forecast
from gwforecast.inference.likelihood import Likelihood
from gwforecast.inference.model_priors import (
    CALIBRATION_MASS_PRIORS,
    MASS_PRIORS,
    NEUTRON_STAR_PRIORS,
    cosmology_priors,
    holding_truth,
    population_priors,
)
from gwforecast.inference.neutron_star_average import neutron_star_average
from gwforecast.inference.neutron_stars import fast_likelihood
from gwforecast.inference.population_average import exact_scores, population_average
from gwforecast.inference.priors import Priors, Uniform
from gwforecast.inference.quadrature import Quadrature
from gwforecast.inference.rare_events import favouring_extremes
from gwforecast.inference.sample_average import VarianceCut
from gwforecast.inference.spectral_sirens import grid_quadrature
from gwforecast.populations.custom import CustomDelays, load_model
from gwforecast.populations.delays import STAR_FORMATION, star_formation_rate
from gwforecast.populations.mixture import (
    FARTHEST_REDSHIFT,
    DrawSources,
    Population,
    PopulationDraws,
    require_in_range,
)
from gwforecast.populations.neutron_stars import (
    MAX_REDSHIFT,
    TOTAL_MASS_RANGE,
    NeutronStarComponent,
    NeutronStars,
    normal,
    paired_mass_parameters,
)
from gwforecast.populations.parameters import evaluate, with_true_values
from gwforecast.runtime import jax
from gwforecast.settings.bns import Fit
from gwforecast.store import Draws, Result
from gwforecast.studies import fitting
from gwforecast.studies.bns_statistics import bimodality, redshift_distances
from gwforecast.studies.problem import Problem

__all__ = ["Fit", "build", "export_mock", "fit", "fit_all", "instant_forecast", "mock_catalogue"]

N_SIMULATED = 20_000
#: `priors` for realistic errors, which cannot rule out components narrower than any affordable grid shows.
RESOLVED_WIDTHS: dict[str, float | str] = {
    f"{name}_{component}": prior
    for name, prior in {"sigma_m": "Uniform(0.04, 0.5)", "sigma_q": "Uniform(0.05, 0.4)"}.items()
    for component in ("light", "heavy")
}
# Msun. A binary's total mass then lies where the selection is tabulated.
_STAR_MASS_RANGE = (0.5, 3.5)
_BROAD = {"mu_m": 3.1, "sigma_m": 0.8, "mu_q": 0.0, "sigma_q": 0.45, "alpha": -0.9}
# Star formation rises and then falls.
_FORMATION_PRIORS = {"gamma": Uniform(0, 12), "kappa": Uniform(0, 6), "z_p": Uniform(0, 5)}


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


def instant_forecast(
    settings: Fit, n_simulated: int = N_SIMULATED, local_rate: float | None = None, n_drawn: int = 0
) -> Forecast:
    """What such a catalogue would measure, from the population Fisher matrix and with no sampling.

    Parameters
    ----------
    settings : Fit
        The fitted model must be the true one, and the priors must allow the truth.
    n_simulated : int
        Detections simulated to estimate the information in one. More give a smaller `simulation_error`.
    local_rate : float, optional
        The merger rate today, per Gpc³ a year, which `years_to_target` needs.
    n_drawn : int, optional
        Draw so many detections, and pick those that are scored in favour of the extremes. The nearest few
        tell much of H0, and a plain sample usually lacks them.

    Returns
    -------
    gwforecast.inference.forecast.Forecast
    """
    for is_refused, what in (
        (settings.sources, "a table of sources"),
        ((settings.scenario, settings.fitted_scenario) == ("two", "single"), "one delay law fitted to two"),
        (_as_fitted(settings) is not settings, "a component that is not fitted"),
    ):
        if is_refused:
            raise InputError(f"an instant forecast cannot show the bias of {what}; fit a catalogue instead")
    if settings.truth_from_prior:
        raise InputError("an instant forecast needs one true population, so truth_from_prior must be false")
    allowed = priors(settings)
    simulated = _true_of(settings, allowed)
    truth = _meaningful(simulated) | {name: simulated[name] for name in allowed.fixed if "span" in name}
    rate = None if local_rate is None else detections_per_year(settings, local_rate)
    large = settings.replace(n_events=max(n_simulated, n_drawn))
    events: Catalogue = mock_catalogue(large)
    if n_drawn > n_simulated:
        events = favouring_extremes(_with_both_masses(events), n_simulated, _rng(large, "scored"))
    run = {
        "stands_for": events.get("stands_for"),
        "n_events": settings.n_events,
        "events_per_year": rate,
        "is_typical": not _is_papers_case(settings),
    }
    return Forecast.of(quadrature(large, events), allowed, simulated, truth, **run)


def without_errors(settings: Fit, forecast: Forecast, n_simulated: int = N_SIMULATED) -> Forecast:
    """The instant forecast of these settings, if every detection's masses and distance were known exactly."""
    events = _with_both_masses(mock_catalogue(settings.replace(n_events=n_simulated)))
    sources = [events[name] for name in ("mass_1_source", "mass_2_source", "redshift")]
    known = {
        name: value for name, value in cosmology(settings)._asdict().items() if name not in forecast.priors
    }
    allowed = Priors({**forecast.priors, **known})
    exact = exact_scores(mixture(settings), allowed, forecast.centre, *sources)
    return replace(forecast, scores=np.asarray(exact).T, score_errors=None, stands_for=None, is_typical=False)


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
    draw, selection = mergers(settings), survey(settings)
    if settings.measurement == "paper":
        recipe = _rng(settings, "catalogue"), population(settings), draw, selection
        return MockCatalogue(draw_catalogue(*recipe, settings.n_events)[0])
    seed = settings.entropy("scenario", "alpha", "n_events", "seed")
    observe = partial(
        mock.observe, _selection(settings), error_calibration(network(settings), "bns", settings.duty_cycle)
    )
    stream = MergerStream(lambda rng, n: _with_both_masses(draw(rng, n)), cosmology(settings), 1.0, seed)
    (events,) = stream.first(observe, {settings.snr_threshold: settings.n_events})
    del events["arrival_time"]  # this study has no rate
    return MockCatalogue(events)


def export_mock(settings: Fit, folder: str | Path) -> None:
    """Write the catalogue, its posterior samples and found injections, for gwpopulation and icarogw.

    Parameters
    ----------
    settings : Fit
    folder : str or pathlib.Path
        Gets `mock_catalogue.csv`, `gwpopulation/` and `icarogw/`.
    """
    catalogue = mock_catalogue(settings)
    export.export(Path(folder), catalogue, *_as_real_data(settings, catalogue), cosmology(settings))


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
    allowed, fitted_scenario = priors(settings), settings.fitted_scenario or settings.scenario
    values, catalogue = _true_of(settings, allowed), mock_catalogue(settings)
    start = _defaults(settings, fitted_scenario) | values
    if start.get("delay_span_heavy") == 0:
        start["delay_span_heavy"] = start["delay_min_heavy"]
    return Problem(
        likelihood(settings, catalogue),
        allowed,
        start,
        catalogue,
        _meaningful(values | _longest_delays(values)) if not settings.sources else _cosmology_in(values),
        _longest_delays,
        partial(_statistics, _as_fitted(settings)),
        quadrature=quadrature(settings, catalogue) if settings.likelihood == "fast" else None,
    )


def cosmology(settings: Fit) -> Cosmology:
    """The true one."""
    return Cosmology(settings.H0, settings.Om0)


def population(settings: Fit) -> NeutronStars:
    """The paper's model of the light and the heavy binaries. `mixture` is the whole population."""
    if settings.delay_model:
        return NeutronStars(cosmology(settings), CustomDelays(load_model(settings.delay_model, "delay")))
    return NeutronStars(cosmology(settings))


def mixture(settings: Fit, scenario: str | None = None, max_redshift: float | None = None) -> Population:
    """Every component, by default in the true scenario and as far as the network sees."""
    own_delays = load_model(settings.delay_model, "delay") if settings.delay_model else None
    delay_names = tuple(NeutronStarComponent(delay_model=own_delays).delay_defaults)
    is_single = (scenario or settings.scenario) == "single"
    shared, delays = (delay_names, own_delays) if is_single else ((), None)
    if settings.mass_model:
        parts = [NeutronStarComponent(load_model(settings.mass_model, "total mass"), delay_model=own_delays)]
    else:
        parts = [
            NeutronStarComponent(normal, "heavy", shared, delays),
            NeutronStarComponent(normal, "light", shared, own_delays),
        ]
    for name, added in settings.components.items():
        law = ((), load_model(added.delay_model, "delay")) if added.delay_model else (shared, delays)
        parts.append(NeutronStarComponent(load_model(added.mass_model, "total mass"), name, *law))
    if "star_formation" in settings.free_cosmology:
        parts = [replace(x, shared=(*x.shared, *STAR_FORMATION), has_free_formation=True) for x in parts]
    # Gaussians are told apart by the order of their true means.
    means = {part.key("mu_m"): part.defaults["mu_m"] for part in parts if part.mass_model is normal}
    true_means = means | paired_mass_parameters() | settings.true_values
    ordered = tuple(sorted(means, key=true_means.__getitem__))
    return Population(tuple(parts), max_redshift or _max_redshift(settings), MAX_REDSHIFT, ordered)


def fitted_mixture(settings: Fit) -> Population:
    """The components that are fitted, in the scenario that is."""
    return mixture(_as_fitted(settings), settings.fitted_scenario)


def true_parameters(settings: Fit) -> dict[str, float]:
    """Every parameter of the true population. A single delay is a power law with no span."""
    if settings.truth_from_prior:
        allowed = priors(settings.replace(fitted_scenario=None))
        drawn = allowed.free_values(_rng(settings, "truth").standard_normal(len(allowed.free)))
        return {name: float(value) for name, value in drawn.items()} | allowed.fixed
    values = with_true_values(_defaults(settings, settings.scenario), settings.true_values)
    for name, value in settings.true_values.items():
        if (name.startswith(("sigma_", "delay_min")) and value <= 0) or (
            name.startswith("delay_span") and value < 0
        ):
            raise InputError(f"the true {name} is {value:g}, but it must be positive")
    if values.get("mu_m_light", -np.inf) >= values.get("mu_m_heavy", np.inf):
        raise InputError("the true mu_m_light must be below mu_m_heavy")
    return values if _is_papers_case(settings) else values | cosmology(settings)._asdict()


def priors(settings: Fit) -> Priors:
    """The paper's priors, then a model's own, then the user's."""
    settings = _as_fitted(settings)
    masses = CALIBRATION_MASS_PRIORS if settings.truth_from_prior else MASS_PRIORS
    fitted = mixture(settings, settings.fitted_scenario, MAX_REDSHIFT)
    entries = population_priors(fitted, NEUTRON_STAR_PRIORS | _FORMATION_PRIORS | masses)
    entries = {name: entries[name] for name in masses if name in entries} | _light_first(entries)
    if not _is_papers_case(settings):
        entries |= cosmology_priors(cosmology(settings), settings.free_cosmology)
    allowed = Priors(entries).overridden(settings.priors, settings.prior_file)
    is_own = (settings.mass_model or settings.components) and not settings.sources
    truth = true_parameters(settings) if is_own else settings.true_values
    return holding_truth(allowed, entries, _meaningful(truth))


def network(settings: Fit) -> Network:
    """The detectors."""
    return load_network(settings.network, settings.noise_curve)


def survey(settings: Fit) -> Observatory:
    """What decides whether a merger is detected, and how well it is measured."""
    detectors = network(settings)
    return Observatory(
        amplitude_table(detectors, "bns"),
        projection(detectors, "bns", settings.duty_cycle),
        settings.snr_threshold,
        settings.mass_error,
        settings.mass_ratio_error,
        settings.theta_error,
        settings.log_mass_error,
    )


def mergers(settings: Fit) -> Callable[[np.random.Generator, int], Catalogue]:
    """Draws so many mergers, detected or not: each one's `total_mass_source`, `mass_ratio` and `redshift`."""
    truth, universe = true_parameters(settings), cosmology(settings)
    draw: DrawSources
    if settings.sources:
        draw = read_sources(
            settings.sources,
            *_STAR_MASS_RANGE,
            _max_redshift(settings),
            survey(settings),
            universe,
            settings.columns,
            NEUTRON_STAR,
        )
    elif _has_papers_population(settings):
        if settings.true_values:
            require_in_range(mixture(settings), truth)
        model = population(settings)
        return lambda rng, n: model.draw(rng, truth, n)
    else:
        draw = PopulationDraws(mixture(settings), truth)

    def in_total_mass(rng: np.random.Generator, n: int) -> Catalogue:
        drawn = draw(rng, n)
        mass_1, mass_2 = drawn.pop("mass_1_source"), drawn.pop("mass_2_source")
        return {"total_mass_source": mass_1 + mass_2, "mass_ratio": mass_2 / mass_1, **drawn}

    return in_total_mass


def detections_per_year(settings: Fit, local_rate: float) -> float:
    """The mergers detected in a year, if today's rate is `local_rate` per Gpc³ a year."""
    if not 0 < local_rate < np.inf:
        raise InputError(f"local_rate must be above 0, not {local_rate}")
    model, selection = mixture(settings), survey(settings)
    truth = true_parameters(settings) | cosmology(settings)._asdict()
    redshift = model.max_redshift * np.linspace(0, 1, 129)[None, None, 1:] ** 2
    mass, ratio = np.geomspace(*TOTAL_MASS_RANGE, 128)[:, None, None], np.linspace(0.21, 0.99, 40)[:, None]
    sources = _with_both_masses({"total_mass_source": mass, "mass_ratio": ratio, "redshift": redshift})
    mass_1, mass_2 = sources["mass_1_source"], sources["mass_2_source"]
    weights = evaluate(model.merger_density, truth, mass_1, mass_2, redshift) * mass_1**2 + 1e-300
    snr = selection.optimal_snr(population(settings), sources)
    chance = np.average(
        detection_probability(snr, settings.snr_threshold, selection.projection), (0, 1), weights
    )
    mergers = local_rate * evaluate(model.volume_rates_gpc3, truth, redshift.ravel()).sum(axis=0)
    return float(selection.projection.live_fraction * np.trapezoid(mergers * chance, redshift.ravel()))


def quadrature(settings: Fit, catalogue: Catalogue) -> Quadrature:
    """The fast likelihood of a catalogue, on any grid."""
    if _is_papers_case(_as_fitted(settings)):
        on = partial(fast_likelihood, population(settings), survey(settings), catalogue)
        return Quadrature(
            on, len(catalogue["redshift"]), settings.refinement, max(4, 2 * settings.refinement)
        )
    measured, (low, high) = _measured(settings), TOTAL_MASS_RANGE
    # From the lightest unequal binary to the heaviest equal one, with room at each end.
    ends = 0.97 * low, 1.03 * high
    if not measured.is_total:
        ends = 0.3 * low, 0.45 * high
    # Narrow peaks in mass need more nodes in distance than black holes do.
    grid = Grid(ratio_reach=0.45, measured=measured, last_shell=0.04, n_ratios=24, n_event_nodes=80).over(
        *ends
    )
    return grid_quadrature(
        fitted_mixture(settings), _selection(settings), catalogue, grid, settings.refinement
    )


def likelihood(settings: Fit, catalogue: Catalogue) -> Likelihood:
    """The likelihood of a catalogue that was measured as `settings` say."""
    if settings.likelihood == "fast":
        return quadrature(settings, catalogue).on(settings.refinement)
    cut, settings = VarianceCut(settings.max_variance), _as_fitted(settings)
    if _is_papers_case(settings):
        data = samples_and_injections(settings, catalogue, _rng(settings, "samples"))
        return neutron_star_average(population(settings), *data, cut=cut)
    (events, found), model = _as_real_data(settings, catalogue), fitted_mixture(settings)
    return population_average(
        model, events.samples, found.samples, found.n_drawn, counts=events.counts, cut=cut
    )


def samples_and_injections(
    settings: Fit, catalogue: Catalogue, rng: np.random.Generator
) -> tuple[Samples, Samples, int]:
    """The paper's case as it computes it: source-frame samples, found injections, and the number drawn."""
    recipe = rng, population(settings), survey(settings)
    samples = mock_samples(*recipe, catalogue, settings.n_samples)
    return samples, *mock_injections(*recipe, true_parameters(settings), settings.n_injections)


def _as_real_data(settings: Fit, catalogue: Catalogue) -> tuple[Events, Injections]:
    """Detector-frame samples and injections. Their count includes dead time; there is no observing time."""
    rng, universe, selection = _rng(settings, "samples"), cosmology(settings), _selection(settings)
    if _is_papers_case(settings):
        samples, found, n_drawn = samples_and_injections(settings, catalogue, rng)
        flat = {name: values.ravel() for name, values in samples.items()}
        events = Events.of_equal_size(to_detector(flat, VARIABLES, universe), settings.n_samples)
        return events, Injections(
            to_detector(found, VARIABLES, universe), n_drawn / selection.projection.live_fraction
        )
    # Half of the injections cover every mass and redshift that a fit may propose.
    true = mixture(settings)
    broad = Population((NeutronStarComponent(),), true.max_redshift)
    halves = [(true, true_parameters(settings)), (broad, broad.defaults | _BROAD | universe._asdict())]
    events = detector_frame.mock_events(rng, selection, catalogue, settings.n_samples, _measured(settings))
    return events, detector_frame.mock_injections(rng, selection, halves, settings.n_injections)


def _defaults(settings: Fit, scenario: str) -> dict[str, float]:
    """The population in a scenario, before `true_values`."""
    model = mixture(settings, scenario, MAX_REDSHIFT)
    law = {
        "alpha": settings.alpha,
        "delay_min": settings.delay_min,
        "delay_span": settings.delay_max - settings.delay_min,
    }
    values = {f"fraction_{name}": added.fraction for name, added in settings.components.items()}
    for part in model.components:
        if isinstance(part, NeutronStarComponent) and not part.delay_model:
            is_brief = part.name == "heavy" and scenario == "two"
            own = law | {"delay_min": settings.delay_heavy, "delay_span": 0.0} if is_brief else law
            values |= {part.key(name): value for name, value in own.items()}
    papers = (
        {} if settings.mass_model else {"fraction_light": settings.fraction_light, **paired_mass_parameters()}
    )
    return papers | _light_first(model.defaults | values | papers)


def _light_first(values: dict[str, Any]) -> dict[str, Any]:
    """The paper's order. The heavy component is the population's first, since it has no fraction."""
    return dict(sorted(values.items(), key=lambda item: not item[0].endswith("_light")))


def _max_redshift(settings: Fit) -> float:
    """As far as the network sees. With its own detector and errors, the paper's cut at z = 3 stays."""
    is_papers = not settings.model_dump(
        include={"network", "noise_curve", "measurement"}, exclude_defaults=True
    )
    has_far_sources = settings.sources and (
        reach_of_sources(settings.sources, cosmology(settings), settings.columns, NEUTRON_STAR)[1]
        > MAX_REDSHIFT
    )
    if is_papers and settings.snr_threshold >= Fit().snr_threshold and not has_far_sources:
        return MAX_REDSHIFT
    return _reach(survey(settings), cosmology(settings))


@lru_cache(maxsize=64)
def _reach(selection: Observatory, universe: Cosmology) -> float:
    """Where all but 0.5% of the detections lie, of heavy binaries that merge with no delay."""
    redshift = np.expm1(np.linspace(0, np.log1p(FARTHEST_REDSHIFT), 400)[1:])
    sources = {"total_mass_source": np.array(3.3), "mass_ratio": np.array(1.0), "redshift": redshift}
    snr = selection.optimal_snr(NeutronStars(universe), sources)
    mergers = star_formation_rate(redshift) * jax.jit(Cosmology.comoving_volume_slope_gpc3)(
        universe, redshift
    )
    detected = np.cumsum(mergers * detection_probability(snr, selection.snr_threshold, selection.projection))
    far = np.interp(0.995 * detected[-1], detected, redshift)
    return next((end for end in (MAX_REDSHIFT, 4.0, 6.0, 9.0, 14.0) if end >= far), FARTHEST_REDSHIFT)


def _as_fitted(settings: Fit) -> Fit:
    """The same settings, without the components that the fit leaves out."""
    ignored = [name for name, added in settings.components.items() if not added.fitted]
    if not ignored:
        return settings
    theirs = {
        part.key(x)
        for part in mixture(settings).components
        if part.name in ignored
        for x in part.defaults
        if x not in part.shared
    }
    kept = {
        "components": {name: added for name, added in settings.components.items() if added.fitted},
        "true_values": {name: value for name, value in settings.true_values.items() if name not in theirs},
    }
    return settings.model_copy(update=kept)


def _has_papers_population(settings: Fit) -> bool:
    is_own = settings.components or settings.mass_model or "star_formation" in settings.free_cosmology
    return not is_own and _max_redshift(settings) == MAX_REDSHIFT


def _is_papers_case(settings: Fit) -> bool:
    return (
        _has_papers_population(settings) and settings.measurement == "paper" and not settings.free_cosmology
    )


def _measured(settings: Fit) -> MeasuredMass:
    return MeasuredMass(True, settings.log_mass_error) if settings.measurement == "paper" else CHIRP_MASS


def _selection(settings: Fit) -> Survey:
    whole = survey(settings)
    return Survey(whole.amplitude, whole.projection, whole.snr_threshold)


def _with_both_masses(sources: Catalogue) -> Catalogue:
    mass_1 = sources["total_mass_source"] / (1 + sources["mass_ratio"])
    return sources | {"mass_1_source": mass_1, "mass_2_source": mass_1 * sources["mass_ratio"]}


def _cosmology_in(values: dict[str, float]) -> dict[str, float]:
    return {name: value for name, value in values.items() if name in Cosmology._fields}


def _true_of(settings: Fit, allowed: Priors) -> dict[str, float]:
    """A law that is shared in truth is true of each component; two true laws are not true of a shared one."""
    simulated = true_parameters(settings)
    values = {name: simulated.get(name, simulated.get(name.rpartition("_")[0])) for name in allowed}
    return {name: value for name, value in values.items() if value is not None}


def _meaningful(values: dict[str, float]) -> dict[str, float]:
    """A single delay has no slope, and no span that the prior allows."""
    void = ("alpha_heavy", "delay_span_heavy") if values.get("delay_span_heavy") == 0 else ()
    return {name: value for name, value in values.items() if name not in void}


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


def _statistics(settings: Fit, draws: Draws) -> dict[str, Any]:
    """The paper's tests: of the light and the heavy binaries alone, within z = 3 in the true cosmology."""
    statistics: dict[str, Any] = {"n_events": settings.n_events, "p_bimodal": None, "p_dist": None}
    if settings.mass_model:
        return statistics
    others = sum(draws[f"fraction_{name}"] for name in settings.components)
    statistics |= bimodality({**draws, "fraction_light": draws["fraction_light"] / (1 - others)})
    is_two = (settings.fitted_scenario or settings.scenario) == "two"
    if is_two and "star_formation" not in settings.free_cosmology:
        distances = redshift_distances(population(settings), draws)
        statistics |= {"p_dist": distances.p_dist, "ks_between": float(np.median(distances.between))}
    return statistics
