"""Posterior samples and found injections for a mock neutron-star catalogue, in the source frame."""

import numpy as np

from gwforecast.catalogues.frames import Variables
from gwforecast.catalogues.measurement import truncated_normal
from gwforecast.catalogues.neutron_stars import Observatory, draw_catalogue
from gwforecast.catalogues.rows import Catalogue, blocks, select
from gwforecast.catalogues.samples import check_sample_count
from gwforecast.populations.neutron_stars import MAX_REDSHIFT, REDSHIFTS, NeutronStars
from gwforecast.populations.parameters import Parameters
from gwforecast.runtime import jax

VARIABLES: Variables = ("total_mass_source", "mass_ratio", "redshift")
_EVENTS_AT_ONCE = 256
_ln_density = jax.jit(NeutronStars.ln_density, static_argnums=0)


def mock_samples(
    rng: np.random.Generator,
    model: NeutronStars,
    observatory: Observatory,
    catalogue: Catalogue,
    n_samples: int,
) -> dict[str, np.ndarray]:
    """Posterior samples of a mock catalogue, with shape (events, samples)."""
    n_events = len(catalogue["observed_snr"])
    check_sample_count(n_events, n_samples)
    samples = {name: np.empty((n_events, n_samples)) for name in (*VARIABLES, "prior")}
    for rows, events in blocks(catalogue, _EVENTS_AT_ONCE):
        for name, values in posterior_samples(rng, model, observatory, events, n_samples).items():
            samples[name][rows] = values
    samples["ln_prior"] = np.log(samples.pop("prior"))
    return samples


def mock_injections(
    rng: np.random.Generator,
    model: NeutronStars,
    observatory: Observatory,
    population: Parameters,
    n_found: int,
) -> tuple[dict[str, np.ndarray], int]:
    """Found injections, and the number drawn. The paper draws them from the true `population`."""
    found, n_drawn = draw_catalogue(
        rng, model, lambda rng, n: model.draw(rng, population, n), observatory, n_found
    )
    injections = {name: found[name] for name in VARIABLES}
    return injections | {"ln_prior": np.asarray(_ln_density(model, population, injections))}, n_drawn


def posterior_samples(
    rng: np.random.Generator, model: NeutronStars, observatory: Observatory, events: Catalogue, n_samples: int
) -> Catalogue:
    """Mock posterior samples, shape (events, samples), flat in the four measured quantities.

    `prior` is their density in (total_mass_source, mass_ratio, redshift, Θ) over the true density of
    Θ, so that a population density divided by it is each sample's weight. It is infinite for a
    sample beyond `MAX_REDSHIFT`.
    """
    shape = (len(events["observed_snr"]), n_samples)
    column = select(events, np.s_[:, None])
    mass_detector = observatory.scatter_mass(
        column["observed_total_mass_detector"], column["sigma_mass"] * rng.standard_normal(shape)
    )
    mass_ratio = truncated_normal(
        rng, column["observed_mass_ratio"], column["sigma_mass_ratio"], 0.01, 1, n_samples
    )
    theta = truncated_normal(
        rng, column["observed_theta"], column["sigma_theta"], 1e-6, observatory.projection.maximum, n_samples
    )
    snr = truncated_normal(rng, column["observed_snr"], 1.0, 1e-6, np.inf, n_samples)
    distance_gpc = np.exp(observatory.amplitude.ln_snr(mass_detector, mass_ratio)) * theta / snr
    distances = model.geometry[0]
    redshift = np.interp(distance_gpc, distances, REDSHIFTS)
    distance_slope = np.interp(redshift, REDSHIFTS, np.gradient(distances, REDSHIFTS, edge_order=2))
    prior = (1 + redshift) * snr * distance_slope / distance_gpc
    if observatory.log_mass_error:
        prior /= mass_detector
    with np.errstate(divide="ignore"):
        prior /= observatory.projection.density(theta) * (redshift < MAX_REDSHIFT)
    return {
        "total_mass_source": mass_detector / (1 + redshift),
        "mass_ratio": mass_ratio,
        "redshift": redshift,
        "prior": prior,
    }
