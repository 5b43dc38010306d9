"""Forecasts with no sampling, from the population Fisher matrix of a large simulated catalogue."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from jax import Array

from gwforecast.cosmology import Cosmology
from gwforecast.inference.information import Information
from gwforecast.inference.priors import Priors
from gwforecast.inference.typical_information import TypicalInformation
from gwforecast.populations.black_holes import BlackHolePopulation
from gwforecast.runtime import jax, jnp
from gwforecast.settings.bbh import Fit
from gwforecast.studies import bbh, bbh_model
from gwforecast.studies.problem import Problem

N_SIMULATED = 10_000
# Apart from every seed that a fitted catalogue is likely to have.
_SEED = 2**32 - 1


@dataclass(frozen=True)
class InstantForecast:
    """The information in one detection, and how many a run gives."""

    information: Information
    events_per_year: float
    n_events: float

    def widths(self, n_events: float | None = None) -> dict[str, float]:
        """Each parameter's standard deviation, prior included, for this run or for `n_events`."""
        draws = self.information.draws(n_events or self.n_events, 4096)
        return {name: float(values.std()) for name, values in draws.items()}


def instant_forecast(settings: Fit, n_simulated: int = N_SIMULATED) -> InstantForecast:
    """The forecast under the consistent measurement model, whose likelihood is that of its data."""
    return forecast_from(settings, bbh.build(_large(settings, n_simulated)))


def with_and_without_errors(
    settings: Fit, n_simulated: int = N_SIMULATED
) -> tuple[InstantForecast, InstantForecast]:
    """`instant_forecast`, and the same if every detection's masses and distance were known exactly.

    A score has no term for a step, so the second leaves out what the few events at `mmax` tell.
    """
    problem = bbh.build(_large(settings, n_simulated))
    measured = forecast_from(settings, problem)
    priors, centre = problem.priors, measured.information.centre
    sources = [problem.catalogue[name] for name in ("mass_1_source", "mass_2_source", "redshift")]
    exact = _exact_scores(bbh_model.fitted(settings), priors, centre, *sources)
    return measured, replace(
        measured, information=Information.from_scores(priors, centre, np.asarray(exact).T)
    )


def forecast_from(settings: Fit, problem: Problem) -> InstantForecast:
    """The forecast of the run in `settings`, from the `problem` of a catalogue of any size."""
    information = TypicalInformation.of(problem.likelihood, problem.priors, problem.start)
    rate = float(problem.likelihood.n_events / problem.catalogue["arrival_time"][-1])
    return InstantForecast(information, rate, settings.n_events or rate * settings.observing_time)


def _large(settings: Fit, n_events: int) -> Fit:
    drawn = {"n_events": n_events, "observing_time": 1, "n_louder": {}, "seed": _SEED}
    return settings.replace(**drawn, measurement="consistent", likelihood="fast")


@partial(jax.jit, static_argnames=("model", "priors"))
def _exact_scores(
    model: BlackHolePopulation, priors: Priors, centre: Array, mass_1: Array, mass_2: Array, redshift: Array
) -> Array:
    """Scores at fixed detector-frame masses and distance, but for a constant that their covariance drops."""
    true_cosmology = Cosmology.from_parameters(priors.from_normal(centre))
    distance = true_cosmology.luminosity_distance_mpc(redshift)
    slope = true_cosmology.luminosity_distance_slope_mpc(redshift)

    def ln_density(normal: Array) -> Array:
        values = priors.from_normal(normal)
        cosmology = Cosmology.from_parameters(values)
        # One step of Newton's method has the right derivative.
        moved = redshift + (distance - cosmology.luminosity_distance_mpc(redshift)) / slope
        scale = (1 + redshift) / (1 + moved)
        density = model.mass_density(values, mass_1 * scale, mass_2 * scale, moved)
        jacobian = (1 + moved) ** 2 * cosmology.luminosity_distance_slope_mpc(moved)
        return jnp.log(density * model.volume_rate_gpc3(values, moved) / jacobian + 1e-300)

    return jax.jacfwd(ln_density)(centre)
