"""The nearest simpler model, against Gaussians whose divergence is known."""

import numpy as np
import pytest
from scipy.stats import norm

from gwforecast.inference.nearest_model import nearest_model
from gwforecast.inference.priors import Priors, Uniform

EVENTS = np.random.default_rng(0).standard_normal(4000)
PRIORS = Priors({"sd": Uniform(0.1, 5)})


@pytest.mark.parametrize("offset", [0.01, 0.3])
def test_a_gaussian_with_the_wrong_mean_widens_to_cover_the_truth(offset):
    """At the smaller offset the mean of ln r alone would be mostly noise."""
    nearest = nearest_model(
        lambda values: norm.logpdf(EVENTS, offset, values["sd"]), norm.logpdf(EVENTS), PRIORS, {"sd": 1.5}
    )
    assert nearest.values["sd"] == pytest.approx(np.hypot(1, offset), abs=0.01)
    assert nearest.chi_squared == pytest.approx(np.log1p(offset**2), rel=0.06)


def test_a_model_that_holds_the_truth_has_nothing_against_it():
    nearest = nearest_model(
        lambda values: norm.logpdf(EVENTS, 0, values["sd"]), norm.logpdf(EVENTS), PRIORS, {"sd": 0.7}
    )
    assert nearest.values["sd"] == pytest.approx(1, abs=1e-3)
    assert nearest.chi_squared < 1e-8
