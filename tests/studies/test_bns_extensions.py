"""Neutron-star fits that overlook a component or free star formation, and the error-free bound."""

import numpy as np
import pytest
from astropy.cosmology import FlatLambdaCDM

from gwforecast.errors import InputError
from gwforecast.inference.forecast import Forecast
from gwforecast.inference.information import mean_score_significance
from gwforecast.populations.parameters import evaluate
from gwforecast.settings.bns import Fit
from gwforecast.studies import bns

SEEN = Fit(n_events=200, components={"mixed": {"fraction": 0.2}}, true_values={"mu_m_mixed": 3.1})
OVERLOOKED = SEEN.replace(components={"mixed": {"fraction": 0.2, "fitted": False}})
FREE = Fit(scenario="single", free_cosmology=["star_formation"])


def test_fitted_enters_a_key_only_where_it_is_false():
    assert SEEN.identity()["components"] == {
        "mixed": {"fraction": 0.2, "mass_model": "normal", "delay_model": None}
    }
    assert OVERLOOKED.key() != SEEN.key()
    assert Fit(**OVERLOOKED.model_dump(mode="json")) == OVERLOOKED


def test_an_overlooked_component_is_in_the_catalogue_and_not_in_the_fit():
    problem = bns.build(OVERLOOKED)
    assert np.array_equal(problem.catalogue["observed_snr"], bns.mock_catalogue(SEEN)["observed_snr"])
    assert 2 in problem.catalogue["component"]
    assert problem.priors == bns.priors(Fit())
    assert [part.name for part in bns.fitted_mixture(OVERLOOKED).components] == ["heavy", "light"]


def test_an_overlooked_component_has_no_instant_forecast_and_no_prior():
    with pytest.raises(InputError, match="a component that is not fitted"):
        bns.instant_forecast(OVERLOOKED)
    with pytest.raises(InputError, match="mu_m_mixed"):
        bns.priors(OVERLOOKED.replace(priors={"mu_m_mixed": 3.0}))


def test_free_star_formation_gives_the_rate_of_its_parameters():
    settings = FREE.replace(true_values={"gamma": 2.0, "kappa": 4.0, "z_p": 1.2})
    z, grid = np.array([0, 0.5, 1.5, 2.8]), np.expm1(np.linspace(0, np.log(200), 4000))
    lookback = FlatLambdaCDM(67.66, 0.3111).lookback_time(grid).to_value("Myr")
    formed = np.interp(z, grid, lookback)[:, None] + np.geomspace(10, 13_000, 4000)
    rate = np.interp(formed, lookback, (1 + grid) ** 2 / (1 + ((1 + grid) / 2.2) ** 6), right=0).mean(axis=1)
    ours = evaluate(bns.mixture(settings).rate_shape, bns.true_parameters(settings), z)
    assert ours == pytest.approx(rate / rate[0], rel=0.005)


def test_star_formation_cannot_share_a_name_with_a_users_model():
    def delays(delay, gamma=1.0):
        return delay**-gamma

    with pytest.raises(InputError, match="gamma is a parameter of star formation"):
        bns.mixture(FREE.replace(delay_model=delays))


@pytest.mark.slow
def test_free_star_formation_has_no_mean_score():
    settings = FREE.replace(
        n_events=20_000, free_cosmology=["H0", "star_formation"], true_values={"z_p": 1.4}
    )
    problem = bns.build(settings)
    significance = mean_score_significance(problem.likelihood, problem.priors, bns.true_parameters(settings))
    assert {"gamma", "kappa", "z_p"} <= significance.keys()
    assert max(map(abs, significance.values())) < 4


@pytest.mark.slow
def test_without_errors_a_gaussians_mean_is_known_as_the_textbook_says():
    truth = bns.true_parameters(Fit())
    settings = Fit(priors={name: value for name, value in truth.items() if name != "mu_m_light"})
    settings = settings.replace(true_values={"mu_m_heavy": 4.2}, priors=settings.priors | {"mu_m_heavy": 4.2})
    allowed = bns.priors(settings)
    blank = Forecast(allowed, truth, allowed.to_normal(truth), np.zeros((1, 2)), n_events=1000)
    n_light = 1000 * np.mean(~bns.mock_catalogue(settings.replace(n_events=20_000))["is_heavy"])
    sd = bns.without_errors(settings, blank).sd()["mu_m_light"]
    assert sd == pytest.approx(truth["sigma_m_light"] / n_light**0.5, rel=0.04)
