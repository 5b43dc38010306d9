"""The priors of the black-hole fits."""

from collections.abc import Mapping

from gwforecast.inference.model_priors import model_priors
from gwforecast.inference.priors import Prior, Uniform
from gwforecast.populations.black_holes import PAIRING, BlackHolePopulation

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
    "drift": Uniform(-8, 8),
    "w0": Uniform(-3, -0.3),
    "wa": Uniform(-3, 1),
    "Xi0": Uniform(0.4, 5),
    "n": Uniform(0.1, 3),
}


def population_priors(model: BlackHolePopulation, usual: Mapping[str, Prior]) -> dict[str, Prior | float]:
    """For all but the cosmology: the priors that its models declare, or else the `usual` ones."""
    pairing = {name: usual[name] for name in PAIRING}
    return pairing | model_priors(model.mass_model, usual) | model_priors(model.rate_model, usual)
