import numpy as np
import pytest

from gwforecast.inference.information import Information
from gwforecast.inference.priors import Priors, Uniform
from gwforecast.inference.typical_information import TypicalInformation

PRIORS = Priors({"a": Uniform(0, 1), "b": Uniform(0, 1)})


def test_one_rare_event_sets_the_plain_forecast_but_not_that_of_a_typical_catalogue():
    rng = np.random.default_rng(0)
    scores = rng.standard_normal((2, 20_000))
    scores[0, :2] = 1000, -1000
    typical = TypicalInformation.from_scores(PRIORS, np.zeros(2), scores)
    plain = Information.from_scores(PRIORS, np.zeros(2), scores)
    catalogues = scores.T[rng.integers(20_000, size=(2000, 100))]
    direct = np.linalg.inv(catalogues.transpose(0, 2, 1) @ catalogues + np.eye(2)).mean(axis=0)
    np.testing.assert_allclose(np.diag(typical.covariance(100)), np.diag(direct), rtol=0.03)
    assert plain.covariance(100)[0, 0] < direct[0, 0] / 50
    assert typical.covariance(1e7)[0, 0] == pytest.approx(plain.covariance(1e7)[0, 0], rel=0.01)
