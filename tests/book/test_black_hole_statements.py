"""The black-hole paper's pages, against calculations of these tests' own."""

import numpy as np
import pandas as pd
import pytest
from outputs import recorded, reported
from pages import run_cells
from scipy.special import expit
from scipy.stats import kstest

from gwforecast import bbh, load
from gwforecast.errors import InputError
from gwforecast.paths import DATA
from gwforecast.studies.bbh_paper import intervals, table_4
from gwforecast.workflow.notebooks import find_notebook


@pytest.fixture(scope="module")
def fits():
    """The stored black-hole fits of the paper's model, by measurement model and size."""
    found = {}
    for result in map(load, sorted(DATA.glob("results/bbh/*.npz"))):
        if result.settings.get("mass_model", "power_law_peak") == "power_law_peak":
            key = result.settings.get("measurement"), result.statistics["n_events"]
            found.setdefault(key, []).append(result)
    return found


@pytest.fixture(scope="module")
def figure_5():
    return run_cells("bbh/fig05_redshifts", until="accuracy = ")


def accuracy(values):
    low, median, high = np.percentile(values, [16, 50, 84])
    return 50 * (high - low) / median


def rate(draws, z):
    """Eq. 8 over its value today."""
    slopes = draws.gamma + draws.kappa
    return (
        (1 + (1 + draws.z_p) ** -slopes)
        * (1 + z) ** draws.gamma
        / (1 + ((1 + z) / (1 + draws.z_p)) ** slopes)
    )


def test_kappa_is_flat_but_for_its_symmetry_with_gamma(figure_5):
    model, z = bbh.population(bbh.Fit()), np.linspace(0, 8, 9)
    for gamma, kappa, z_p in np.random.default_rng(0).uniform([-4, -6, 0], [6, 4, 5], (5, 3)):
        one, other = ({"gamma": a, "kappa": b, "z_p": z_p} for a, b in ((gamma, kappa), (-kappa, -gamma)))
        np.testing.assert_allclose(model.rate_shape(one, z), model.rate_shape(other, z))
    falling = pd.DataFrame(figure_5["results"][200].samples).query("gamma + kappa > 0")
    assert kstest((falling.kappa + falling.gamma) / (6 + falling.gamma), "uniform").statistic < 0.08
    assert figure_5["kappa"].loc[200, "falling"] == pytest.approx(1, abs=0.05)


def test_the_rates_accuracy_beyond_its_peak_follows_from_equation_8(figure_5):
    draws = pd.DataFrame(figure_5["results"][80].samples)
    assert figure_5["accuracy"][3] == pytest.approx(accuracy(rate(draws, 3)), rel=0.1)


def test_the_low_rate_of_figure_5_is_a_bias_that_small_errors_remove(figure_5):
    truth, biased, exact = figure_5["bias"].loc[2]
    draws = pd.DataFrame(figure_5["results"][80].samples)
    assert biased == pytest.approx(rate(draws, 2).median(), rel=0.1)
    assert biased < 0.75 * truth and exact == pytest.approx(truth, rel=0.2)


def test_the_accuracy_of_the_least_mass_is_over_catalogues(fits):
    results = fits["consistent", 1659]
    expected = [accuracy(result.samples["mmin"]) for result in results]
    found = intervals(dict(enumerate(results)), "fit").loc["mmin", "accuracy"]
    assert len(results) >= 20 and list(found) == pytest.approx(expected, rel=0.1)
    ((claims, _),) = recorded(find_notebook("bbh/weighing_table4"), "claims")
    *_, each = claims["bbh"]["accuracy_mmin_80"]
    assert sorted(each) == pytest.approx(sorted(found), rel=1e-4)


def test_the_papers_text_and_table_disagree_on_two_accuracies():
    page = find_notebook("bbh/table04_intervals")
    # Table 4 has Ωm = 0.31 +0.01 −0.03. Its other mismatch is z_p = 2.0 ± 1.2, for "50%".
    assert reported(page, "Om0_accuracy") == pytest.approx({"accuracy": 2 / 0.31, "text": 13.5}, rel=1e-4)
    assert (reported(page, "accuracies_quoted"), reported(page, "accuracies_matching")) == (29, 27)


def test_the_whole_years_percentages_are_over_the_median(fits):
    (year,) = fits["consistent", 77_574]
    found = intervals({12: year})["accuracy"]
    for name, percent in reported(find_notebook("bbh/whole_year"), "percent").items():
        assert found[name, 12] == pytest.approx(accuracy(year.samples[name]), rel=0.05)
        assert percent == pytest.approx(found[name, 12], rel=1e-3)


def test_table_4s_upper_and_lower_errors_are_read_the_right_way_round():
    # The paper prints 69 +10 −5.
    row = table_4().loc[("H0", 100), ["q16", "median", "q84", "half_interval"]]
    assert list(row) == [64, 69, 79, 7.5]


def test_the_printed_mass_equations_integrate_to_a_quarter_or_less():
    rng, size = np.random.default_rng(0), 200_000

    def power_law(slope, high):
        return (5.1 ** (slope + 1) + rng.random(size) * (high ** (slope + 1) - 5.1 ** (slope + 1))) ** (
            1 / (slope + 1)
        )

    def taper(mass):
        above = np.clip(mass - 5.1, 1e-9, 4.8 - 1e-9)
        return expit(-4.8 / above - 4.8 / (above - 4.8))

    heavier = np.where(rng.random(size) < 0.034, rng.normal(34, 3.6, size), power_law(-3.4, 87))
    expected = [np.mean(taper(heavier) * taper(power_law(slope, heavier))) for slope in (1.1, -1.1)]
    share = run_cells("bbh/table01_population", until="def share_left_by_tapers")["share_left_by_tapers"]
    assert [share(1.1), share(-1.1)] == pytest.approx(expected, rel=0.02)
    assert max(expected) < 0.26


def test_a_census_counts_each_year_and_halves_with_the_rate():
    page = run_cells("bbh/table02_detections", until="def census", n_years=2, snr_thresholds=[200, 80, 500])
    events = {
        "arrival_time": np.array([0.1, 0.2, 0.7, 1.2, 1.6, 1.9]),
        "snr": np.array([90, 300, 90, 90, 90, 300]),
        "redshift": np.array([3.0, 1, 2, 5, 4, 2]),
    }
    whole, half = page["census"](events, [0, 1, 2]), page["census"](events, [0, 0.5, 1, 1.5, 2])
    np.testing.assert_allclose(whole[["events", "max_redshift"]], [[1, 1.5], [3, 4], [0, np.nan]])
    np.testing.assert_allclose(whole["events_scatter"], np.sqrt([1, 3, 0]))
    np.testing.assert_allclose(half["events"], [0.5, 1.5, 0])


def test_the_scaled_rate_gives_the_papers_count_at_the_lowest_shared_threshold():
    page = run_cells("bbh/table02_detections", until="scaled = ", n_years=2, snr_thresholds=[200, 100, 90])
    assert page["rate_scale"] == pytest.approx(872 / page["ours"].loc[100, "events"])
    assert page["scaled"].loc[100, "events"] == pytest.approx(872, rel=0.05)


def test_a_census_refuses_far_sources_that_its_lowest_threshold_would_count(tmp_path):
    path = tmp_path / "mergers.csv"
    path.write_text("mass_1_source,mass_2_source,z,weight\n30,20,0.3,1\n10,8,31,3000\n")
    with pytest.raises(InputError, match="% of the detections"):
        run_cells("bbh/table02_detections", until="def census", sources=str(path), snr_thresholds=[8, 80])
