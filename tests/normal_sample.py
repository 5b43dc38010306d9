"""The mean and s.d. of a normal sample: a posterior known in closed form, to test the samplers on."""

import numpy as np
from scipy import stats

from gwforecast.inference.likelihood import Likelihood
from gwforecast.inference.priors import Priors, Uniform
from gwforecast.runtime import jnp

PRIORS = Priors({"mean": Uniform(-5, 5), "sd": Uniform(0.2, 5)})
START = {"mean": 0.0, "sd": 1.0}
DATA = np.random.default_rng(1).normal(1, 2, 700)


def normal_terms(parameters, events, _):
    return -0.5 * ((events - parameters["mean"]) / parameters["sd"]) ** 2 - jnp.log(parameters["sd"])


LIKELIHOOD = Likelihood(normal_terms, DATA, None, subset_size=16)


def assert_within(distance, chains):
    """The draws are within this Kolmogorov-Smirnov distance of the true posterior."""
    n, squares = len(DATA), np.sum((DATA - DATA.mean()) ** 2)
    mean = stats.t(n - 2, DATA.mean(), np.sqrt(squares / n / (n - 2)))
    assert stats.kstest(chains["mean"].ravel(), mean.cdf).statistic < distance
    assert stats.kstest(squares / chains["sd"].ravel() ** 2, stats.chi2(n - 2).cdf).statistic < distance
