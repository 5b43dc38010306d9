"""The neutron-star study: its counts, statistics and tables, and one fit from nothing."""

import numpy as np
import pandas as pd
import pytest
from pages import run_cells
from scipy.stats import binom

from gwforecast import store
from gwforecast.catalogues.neutron_stars import draw_catalogue
from gwforecast.errors import InputError
from gwforecast.settings.bns import Fit
from gwforecast.studies import bns, bns_grids, bns_statistics, fitting
from gwforecast.studies.calibration import uniformity

TRUTH = bns.true_parameters(Fit())


def scattered(**changes):
    """Stand-ins for posterior draws, close about the truth."""
    rng = np.random.default_rng(0)
    return {name: value * rng.normal(1, 0.02, 30) for name, value in (TRUTH | changes).items()}


def test_a_new_fit_converges_near_the_truth_and_is_stored(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "user_results", lambda: tmp_path)
    free = ("mu_m_heavy", "fraction_light")
    settings = Fit(n_events=300, priors={name: value for name, value in TRUTH.items() if name not in free})
    result = bns.fit(settings)
    for name in free:
        summary = result.posterior[name]
        assert abs(summary["median"] - summary["truth"]) < 3.5 * summary["sd"] < 0.15
    assert result.draws["mu_m_light"][0] == 2.63
    assert fitting.find(settings, bns.build).diagnostics == result.diagnostics


@pytest.mark.parametrize("scenario", ["single", "two"])
def test_the_detected_share_by_quadrature_is_the_simulations(scenario):
    settings = Fit(scenario=scenario, alpha=-0.5)
    model, truth = bns.population(settings), bns.true_parameters(settings)
    found, n_drawn = draw_catalogue(
        np.random.default_rng(0),
        model,
        lambda rng, n: model.draw(rng, truth, n),
        bns.survey(settings),
        40_000,
    )
    counts = run_cells("bns/fig02_detections", "counts = ", alphas=[-0.5], local_rate=50)["counts"]
    row = counts.query("scenario == @scenario").iloc[0]
    assert bns.detections_per_year(settings, 50) == pytest.approx(row["detections"], rel=1e-3)
    assert row["detections"] / row["mergers"] == pytest.approx(40_000 / n_drawn, rel=0.015)
    assert row["within_z_2"] == pytest.approx(np.mean(found["redshift"] < 2), abs=0.005)


def test_figure_2_counts_as_far_as_the_network_sees():
    settings = Fit(network="ET+CE", scenario="single", n_events=10_000)
    row = run_cells("bns/fig02_detections", "counts = ", alphas=[-1], network="ET+CE")["counts"].iloc[0]
    redshift = bns.mock_catalogue(settings)["redshift"]
    assert np.mean(redshift > 3) > 0.03
    assert row["within_z_2"] == pytest.approx(np.mean(redshift < 2), abs=0.015)
    assert row["detections"] == pytest.approx(bns.detections_per_year(settings, 129), rel=2e-3)


def test_errors_scale_with_the_observed_snr_and_not_with_the_threshold():
    events = bns.mock_catalogue(Fit(n_events=2000, snr_threshold=20))
    assert events["observed_snr"].min() > 20
    assert events["sigma_mass_ratio"] == pytest.approx(0.15 * 8 / events["observed_snr"])
    pulls = (events["observed_mass_ratio"] - events["mass_ratio"]) / events["sigma_mass_ratio"]
    assert pulls.std() == pytest.approx(1, abs=0.06)


def test_a_catalogue_too_rare_to_draw_is_refused():
    with pytest.raises(InputError, match="lower n_events or snr_threshold"):
        bns.mock_catalogue(Fit(n_events=100_000, snr_threshold=500))


def test_p_bimodal_tells_two_peaks_from_one():
    assert bns_statistics.bimodality(scattered(mu_m_heavy=3.8))["p_bimodal"] == 1
    assert bns_statistics.bimodality(scattered(mu_m_heavy=2.7, mu_q_heavy=-0.02))["p_bimodal"] < 0.1


def test_p_dist_tells_two_laws_from_one():
    model = bns.population(Fit())
    alike = scattered(alpha_heavy=-1, delay_min_heavy=10, delay_span_heavy=12_990)
    assert bns_statistics.redshift_distances(model, scattered()).p_dist == 1
    assert bns_statistics.redshift_distances(model, alike).p_dist < 0.25


def test_a_fit_that_is_listed_twice_counts_once():
    first, second = bns.fit_all(Fit(n_events=100, seed=seed) for seed in (0, 1))
    assert list(bns_grids.tabulate([first, second, first])["seed"]) == [0, 1]


def test_the_size_needed_is_the_first_from_which_most_fits_pass():
    page = run_cells(
        "bns/beyond_the_paper", "def smallest_enough", alphas=[-1], sizes=[100], n_realisations=1
    )
    table = pd.DataFrame({"passing": [3, 1, 2, 3], "of": 3}, index=[100, 200, 400, 800])
    assert page["smallest_enough"](table) == 400
    assert page["smallest_enough"](table.loc[:200]) is None


def test_the_limit_on_false_alarms_is_the_textbooks():
    page = run_cells("bns/false_alarms", "def rate_at_most", sizes=[5000], n_realisations=1, n_large=0)
    assert page["rate_at_most"](0, 20) == pytest.approx(1 - 0.1 ** (1 / 20))
    assert binom.cdf(3, 20, page["rate_at_most"](3, 20)) == pytest.approx(0.1)


def test_the_calibration_test_fails_for_intervals_that_are_too_narrow():
    ranks = pd.DataFrame(np.random.default_rng(0).random((100, 15)))
    assert uniformity(ranks)[1] > 0.01
    assert uniformity(((ranks - 0.5) * 1.3 + 0.5).clip(0, 1))[1] < 0.01
