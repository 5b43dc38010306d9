"""The priors of both studies, and how a model's own and the cosmology's are joined to them."""

from collections.abc import Collection, Mapping
from typing import Any

from gwforecast.cosmology import Cosmology
from gwforecast.errors import InputError
from gwforecast.inference.priors import LogUniform, Prior, Priors, Uniform, UnitNormal
from gwforecast.populations.mixture import Population
from gwforecast.populations.parameters import model_defaults

#: Table 3 of Califano, De Martino & Vernieri (arXiv:2503.19061), in the order of their Table 4.
PAPER_PRIORS = {
    "Om0": Uniform(0.01, 0.9),
    "H0": Uniform(20, 120),
    "alpha": Uniform(-3, 10),
    "beta": Uniform(-4, 10),
    "mmin": Uniform(2, 10),
    "mmax": Uniform(60, 120),
    "mu_g": Uniform(20, 50),
    "sigma_g": Uniform(0.4, 10),
    "lambda_peak": Uniform(0, 0.7),
    "delta_m": Uniform(0, 10),
    "gamma": Uniform(-4, 12),
    "kappa": Uniform(-6, 6),
    "z_p": Uniform(0, 5),
}

#: The paper's priors, and ours for the parameters of the other models.
PRIORS = PAPER_PRIORS | {
    "alpha_high": Uniform(-3, 10),
    "m_break": Uniform(15, 60),
    "mu_low": Uniform(6, 18),
    "sigma_low": Uniform(0.4, 4),
    "lambda_low": Uniform(0, 0.7),
    "mmin_2": Uniform(2, 5),
    "delta_m_2": Uniform(0, 10),
    "drift": Uniform(-8, 8),
    "m_median": Uniform(5, 150),
    "sigma_ln": Uniform(0.05, 0.8),
    "z_mean": Uniform(3, 25),
    "sigma_z": Uniform(0.5, 8),
    "w0": Uniform(-3, -0.3),
    "wa": Uniform(-3, 1),
    "Xi0": Uniform(0.4, 5),
    "n": Uniform(0.1, 3),
}

#: The neutron-star paper's priors on the delays, in Myr.
DELAY_PRIORS: dict[str, Prior] = {
    "alpha": Uniform(-3.0, 0.0),
    "delay_min": LogUniform(1.0, 1000.0),
    "delay_span": LogUniform(1e-3, 13_500.0),
}


def of_component(component: str, values: Mapping[str, Any]) -> dict[str, Any]:
    """The same values, named as one component's."""
    return {f"{name}_{component}": value for name, value in values.items()}


def _mass_priors(mu_m: Prior, sigma_m: Prior, mu_q: Prior, sigma_q: Prior) -> dict[str, Prior]:
    return {"mu_m": mu_m, "sigma_m": sigma_m, "mu_q": mu_q, "sigma_q": sigma_q}


_WIDE = _mass_priors(Uniform(2.0, 4.5), Uniform(0.01, 0.5), Uniform(-0.6, 0.3), Uniform(0.02, 0.4))
MASS_PRIORS = {
    "fraction_light": Uniform(0.0, 1.0),
    **of_component("light", _WIDE),
    **of_component("heavy", _WIDE),
}

#: Narrow enough that every truth drawn from them has two components to find.
CALIBRATION_MASS_PRIORS = {
    "fraction_light": Uniform(0.3, 0.7),
    **of_component(
        "light", _mass_priors(Uniform(2.5, 2.8), Uniform(0.05, 0.15), Uniform(-0.1, 0.1), Uniform(0.05, 0.15))
    ),
    **of_component(
        "heavy", _mass_priors(Uniform(3.1, 3.5), Uniform(0.1, 0.3), Uniform(-0.3, 0.0), Uniform(0.08, 0.2))
    ),
}


#: For any component of neutron stars.
NEUTRON_STAR_PRIORS = _WIDE | DELAY_PRIORS


def population_priors(population: Population, usual: Mapping[str, Prior]) -> dict[str, Prior | float]:
    """For all but the cosmology: the priors that a component's models declare, or else the `usual` ones.

    `usual` is searched for a parameter's whole name, and then for its plain one.
    """
    entries: dict[str, Prior | float] = dict.fromkeys(population.fractions, Uniform(0.0, 1.0))
    for part in population.components:
        models = [model for model in vars(part).values() if callable(model)]
        declared = {name: prior for model in models for name, prior in getattr(model, "priors", {}).items()}
        for name in part.defaults:
            prior = declared.get(name, usual.get(part.key(name), usual.get(name)))
            if prior is None:
                (model,) = (model.__name__ for model in models if name in model_defaults(model))
                raise InputError(
                    f"{name} of the model {model} has no prior; put @priors({name}=(low, high)) above it"
                )
            entries.setdefault(part.key(name), _as_prior(name, prior))
    return entries | {name: usual[name] for name in population.fractions if name in usual}


def cosmology_priors(cosmology: Cosmology, free: Collection[str]) -> dict[str, Prior | float]:
    """A prior for each parameter in `free`; the others are held at their values in `cosmology`."""
    return {name: PRIORS[name] if name in free else float(x) for name, x in cosmology._asdict().items()}


def holding_truth(
    priors: Priors, defaults: Mapping[str, Prior | float], truth: Mapping[str, float]
) -> Priors:
    """The same priors, unless a default one excludes the truth: the posterior would pile against its edge."""
    for name, prior in priors.free.items():
        if prior is defaults[name] and name in truth and not prior.allows(truth[name]):
            raise InputError(
                f"the true {name}, {truth[name]:g}, is outside its prior, {prior}: change `priors`"
            )
    return priors


def _as_prior(name: str, declared: Any) -> Prior | float:
    if declared == repr(UnitNormal()):
        return UnitNormal()
    if isinstance(declared, str):
        # A second, free parameter lets the text be one that fixes the first.
        return Priors({name: 0.0, "": Uniform(0, 1)}).overridden({name: declared})[name]
    return Uniform(*map(float, declared)) if isinstance(declared, tuple | list) else declared
