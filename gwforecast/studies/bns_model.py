"""The neutron-star study's population, detectors and priors, from its settings."""

from collections.abc import Mapping
from typing import TypeVar

from gwforecast.catalogues.neutron_stars import Observatory
from gwforecast.cosmology import Cosmology
from gwforecast.detectors.networks import load_network
from gwforecast.detectors.projection import projection
from gwforecast.detectors.snr import amplitude_table
from gwforecast.inference.model_priors import model_priors
from gwforecast.inference.priors import LogUniform, Prior, Priors, Uniform
from gwforecast.populations.custom import CustomDelays, load_model
from gwforecast.populations.neutron_stars import NeutronStars, paired_mass_parameters
from gwforecast.populations.parameters import model_defaults
from gwforecast.settings.bns import Measured, Sources

T = TypeVar("T")

#: The paper's priors on the delays, in Myr.
DELAY_PRIORS: dict[str, Prior] = {
    "alpha": Uniform(-3.0, 0.0),
    "delay_min": LogUniform(1.0, 1000.0),
    "delay_span": LogUniform(1e-3, 13_500.0),
}


def of(component: str, values: Mapping[str, T]) -> dict[str, T]:
    """The same values, named as one component's."""
    return {f"{name}_{component}": value for name, value in values.items()}


def _mass_priors(mu_m: Prior, sigma_m: Prior, mu_q: Prior, sigma_q: Prior) -> dict[str, Prior]:
    return {"mu_m": mu_m, "sigma_m": sigma_m, "mu_q": mu_q, "sigma_q": sigma_q}


_WIDE = _mass_priors(Uniform(2.0, 4.5), Uniform(0.01, 0.5), Uniform(-0.6, 0.3), Uniform(0.02, 0.4))
MASS_PRIORS = {"fraction_light": Uniform(0.0, 1.0), **of("light", _WIDE), **of("heavy", _WIDE)}

#: Narrow enough that every truth drawn from them has two components to find.
CALIBRATION_MASS_PRIORS = {
    "fraction_light": Uniform(0.3, 0.7),
    **of(
        "light", _mass_priors(Uniform(2.5, 2.8), Uniform(0.05, 0.15), Uniform(-0.1, 0.1), Uniform(0.05, 0.15))
    ),
    **of("heavy", _mass_priors(Uniform(3.1, 3.5), Uniform(0.1, 0.3), Uniform(-0.3, 0.0), Uniform(0.08, 0.2))),
}


def population(settings: Sources) -> NeutronStars:
    cosmology = Cosmology(settings.H0, settings.Om0)
    if settings.delay_model:
        return NeutronStars(cosmology, CustomDelays(load_model(settings.delay_model, "delay")))
    return NeutronStars(cosmology)


def true_parameters(settings: Sources, scenario: str, alpha: float) -> dict[str, float]:
    """The simulated population. A single delay is a power law with no span."""
    law = {
        "alpha": alpha,
        "delay_min": settings.delay_min,
        "delay_span": settings.delay_max - settings.delay_min,
    }
    heavy = law | {"delay_min": settings.delay_heavy, "delay_span": 0.0}
    if settings.delay_model:
        law = dict(model_defaults(load_model(settings.delay_model, "delay")))
    if scenario == "two":
        law = of("light", law) | of("heavy", heavy)
    return {"fraction_light": settings.fraction_light, **paired_mass_parameters(), **law}


def priors(settings: Sources, scenario: str, mass_priors: Mapping[str, Prior] = MASS_PRIORS) -> Priors:
    """One delay law for scenario single, and one for each component for scenario two."""
    delays: Mapping[str, Prior | float] = DELAY_PRIORS
    if settings.delay_model:
        delays = model_priors(load_model(settings.delay_model, "delay"), DELAY_PRIORS)
    if scenario == "two":
        delays = {**of("light", delays), **of("heavy", DELAY_PRIORS)}
    return Priors({**mass_priors, **delays})


def observatory(settings: Measured) -> Observatory:
    network = load_network(settings.network, settings.noise_curve)
    return Observatory(
        amplitude_table(network, "bns"),
        projection(network, "bns", settings.duty_cycle),
        settings.snr_threshold,
        settings.mass_error,
        settings.mass_ratio_error,
        settings.theta_error,
        settings.log_mass_error,
    )
