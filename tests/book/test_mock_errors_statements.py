"""What the page on the mock errors says in words, against its numbers and the stored posteriors."""

import json

import numpy as np
import pandas as pd
import pytest
from outputs import reported

from gwforecast import bbh
from gwforecast.catalogues.measurement import amplitude_likelihood
from gwforecast.detectors.calibration import error_calibration
from gwforecast.paths import DATA
from gwforecast.workflow.notebooks import find_notebook

PAGE = find_notebook("bbh/mock_errors")
MERGERS = pd.read_csv(DATA / "estimation" / "mergers.csv", index_col="event")


def ratios():
    return pd.DataFrame(reported(PAGE, "each_merger"), MERGERS.index)


@pytest.mark.parametrize("run", ["loud", "year"])
def test_less_information_widens_the_bracket_by_the_stated_factors(run):
    bracket = pd.DataFrame(reported(PAGE, f"bracket.{run}")).loc[["none", "calibrated", "no_orientation"]]
    assert (bracket.diff().dropna() > 0).all(axis=None)
    span = bracket.iloc[-1] / bracket.iloc[0]
    assert max(span["H0"], span["Om0"]) < 2 < span["hubble_percent"] < 2.5


def test_every_run_converged_and_is_shown():
    record = pd.DataFrame(json.loads((DATA / "checks" / "estimation.json").read_bytes())["rows"])
    assert list(record["Event"]) == list(MERGERS.index)
    assert len(record) == reported(PAGE, "n_mergers") == 16
    assert (record["Worst R-hat"].astype(float) <= 1.01).all() and (record["Least bulk ESS"] >= 400).all()


def test_where_the_mock_is_optimistic():
    found = ratios()
    assert found["chirp_mass"].median() == pytest.approx(1, abs=0.1)
    assert (found["chirp_mass"][MERGERS["snr"].nsmallest(4).index] < 0.9).all()
    assert found["chirp_mass"][MERGERS["redshift"].idxmax()] < 0.75
    assert found["mass_ratio"][MERGERS["snr"] > 100].between(0.9, 1.1).all()
    assert found["mass_ratio"].median() > 1.2
    assert (found["luminosity_distance"] < 1).sum() == 2
    assert found["ln_distance"].min() > 1 and 1.7 < found["ln_distance"].median() < 2


@pytest.mark.slow
def test_the_stored_mergers_are_those_that_the_rule_picks_today():
    from validation.validate_estimation import chosen_mergers

    pd.testing.assert_frame_equal(chosen_mergers(), MERGERS, rtol=1e-4)


@pytest.mark.slow
def test_the_mocks_distance_has_bilbys_prior():
    """By quadrature, for a loud merger, whose masses are as good as known."""
    import estimation

    event, settings = MERGERS["snr"].idxmax(), bbh.Fit()
    merger = MERGERS.loc[event]
    prior = estimation.priors(merger, settings.H0, settings.Om0)["luminosity_distance"]
    distance = merger["luminosity_distance"] * np.linspace(0.05, 4, 4000)
    sigma = error_calibration(bbh.network(settings)).sigma(
        "theta", merger["snr"], np.log(merger["chirp_mass"])
    )
    optimal_snr = merger["snr"] / merger["theta"] * merger["luminosity_distance"] / distance
    observed = merger["snr"], merger["theta"], sigma
    density = prior.prob(distance) * amplitude_likelihood(
        optimal_snr, *observed, bbh.survey(settings).projection
    )

    def length(values, weights):
        return np.ptp(np.quantile(np.log(values), [0.05, 0.95], weights=weights, method="inverted_cdf"))

    samples = pd.read_parquet(DATA / "estimation" / "samples.parquet").loc[event]
    expected = length(distance, density) / length(samples["luminosity_distance"], samples["weight"])
    assert ratios()["ln_distance"][event] == pytest.approx(expected, rel=0.02)
