"""Forecasts with no sampling, from the population Fisher matrix of a large simulated catalogue."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from jax import Array

from gwforecast.catalogues.black_holes import Catalogue
from gwforecast.cosmology import Cosmology
from gwforecast.inference.information import Information
from gwforecast.inference.priors import Priors
from gwforecast.populations.black_holes import BlackHolePopulation
from gwforecast.runtime import jax, jnp
from gwforecast.settings.bbh import Fit
from gwforecast.studies import bbh, bbh_model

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
    large = _large(settings, n_simulated)
    problem = bbh.build(large)
    information = Information.of(problem.likelihood, problem.priors, problem.start)
    return _for_run(settings, information, dict(problem.catalogue))


def error_free_forecast(settings: Fit, n_simulated: int = N_SIMULATED) -> InstantForecast:
    """The forecast if every detection's masses and distance were known exactly.

    A score has no term for a step, so this leaves out what the few events at `mmax` tell.
    """
    model, priors = bbh_model.fitted(settings), bbh_model.priors(settings)
    catalogue = bbh.mock_catalogue(_large(settings, n_simulated))
    centre = np.clip(priors.to_normal(model.defaults | bbh.truth(settings)), -3, 3)
    sources = [catalogue[name] for name in ("mass_1_source", "mass_2_source", "redshift")]
    matrix = np.atleast_2d(np.cov(_exact_scores(model, priors, centre, *sources), rowvar=False))
    return _for_run(settings, Information(priors, centre, matrix), catalogue)


def _large(settings: Fit, n_events: int) -> Fit:
    drawn = {"n_events": n_events, "observing_time": 1, "n_louder": {}, "seed": _SEED}
    return settings.replace(**drawn, measurement="consistent", likelihood="fast")


def _for_run(settings: Fit, information: Information, catalogue: Catalogue) -> InstantForecast:
    rate = float(len(catalogue["arrival_time"]) / catalogue["arrival_time"][-1])
    return InstantForecast(information, rate, settings.n_events or rate * settings.observing_time)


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
