"""The Fisher forecast against closed forms, and the control of the quadrature's error."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

from gwforecast import store
from gwforecast.errors import ConvergenceError, InputError
from gwforecast.inference.forecast import Forecast, imitation
from gwforecast.inference.information import around, differences
from gwforecast.inference.likelihood import Likelihood
from gwforecast.inference.priors import Priors, Uniform, UnitNormal
from gwforecast.inference.quadrature import Quadrature
from gwforecast.inference.rare_events import favouring_extremes
from gwforecast.populations.parameters import evaluate
from gwforecast.runtime import jnp
from gwforecast.studies import bbh, bns, fitting

PRIORS = Priors({"mean": Uniform(-10, 10), "sd": Uniform(0.1, 10)})
TRUTH = {"mean": 1, "sd": 2}
EVENTS = stats.norm.ppf((np.arange(5000) + 0.5) / 5000, 1, 2)


def noisy_terms(parameters, events, noise):
    """A normal's ln L, with an error that differs from event to event."""
    deviate = (events - parameters["mean"]) / parameters["sd"]
    return -0.5 * deviate**2 - jnp.log(parameters["sd"]) + noise * parameters["mean"] * jnp.sin(1e4 * events)


def quadrature(noise):
    return Quadrature(lambda grid, rows: Likelihood(noisy_terms, EVENTS[rows], noise(grid)), 5000, 1, 16)


def test_the_forecast_is_the_textbook_one_however_rough_the_first_grid():
    forecast = Forecast.of(quadrature(lambda grid: 2 / grid**2), PRIORS, TRUTH, TRUTH, n_events=10_000)
    assert forecast.refinement == 8
    assert forecast.sd() == pytest.approx({"mean": 2 / 100, "sd": 2 / 100 / np.sqrt(2)}, rel=0.03)
    assert not any(forecast.prior_dominated().values())
    assert all(forecast.with_events(0.1).prior_dominated().values())


def test_a_quadrature_that_never_settles_is_refused():
    rough = quadrature(lambda grid: 100 / grid)
    with pytest.raises(ConvergenceError, match="refinement 16"):
        Forecast.of(rough, PRIORS, TRUTH, TRUTH, n_events=10_000)
    with pytest.raises(ConvergenceError, match="refinement 16"):
        rough.settle(PRIORS, np.random.default_rng(0).standard_normal((8, 2)))


def test_one_rare_event_sets_the_plain_forecast_but_not_that_of_a_typical_catalogue():
    rng = np.random.default_rng(0)
    scores = rng.standard_normal((2, 20_000))
    scores[0, :2] = 1000, -1000
    plain = Forecast(PRIORS, TRUTH, np.zeros(2), scores, 100)
    typical = replace(plain, is_typical=True)
    catalogues = scores.T[rng.integers(20_000, size=(2000, 100))]
    direct = np.linalg.inv(catalogues.transpose(0, 2, 1) @ catalogues + np.eye(2)).mean(axis=0)
    np.testing.assert_allclose(np.diag(typical.covariance()), np.diag(direct), rtol=0.03)
    assert plain.covariance()[0, 0] < direct[0, 0] / 50
    large = [each.with_events(1e7).covariance()[0, 0] for each in (typical, plain)]
    assert large[0] == pytest.approx(large[1], rel=0.01)


def test_holding_a_parameter_gives_the_conditional_sd():
    scores = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 20_000).T
    forecast = Forecast(PRIORS, TRUTH, np.zeros(2), scores, 1e6)
    held = forecast.holding(["sd", "absent"])
    assert held.priors.fixed == pytest.approx({"sd": 5.05})
    assert held.sd()["mean"] / forecast.sd()["mean"] == pytest.approx(np.sqrt(1 - 0.8**2), rel=0.03)


def test_an_sd_has_no_noise_of_its_own():
    """A uniform prior with no data has an s.d. of its length over √12."""
    forecast = Forecast(PRIORS, TRUTH, np.zeros(2), np.zeros((2, 10)), 100)
    assert forecast.sd() == pytest.approx({"mean": 20 / 12**0.5, "sd": 9.9 / 12**0.5}, rel=2e-4)


def heavy_tailed(seed, n_drawn, n_scored):
    """Scores of unit variance, the first of which is largest for the nearest events."""
    rng = np.random.default_rng(seed)
    events = {
        name: rng.random(n_drawn) for name in ("mass_1_source", "mass_2_source", "observed_snr", "redshift")
    }
    events = favouring_extremes(events, n_scored, rng)
    scores = rng.standard_normal((2, n_scored))
    scores[0] *= np.sqrt(0.4 * events["redshift"] ** -0.6)
    return Forecast(PRIORS, TRUTH, np.zeros(2), scores, 1e4, is_typical=True, stands_for=events["stands_for"])


def test_picked_events_give_the_true_information_and_an_error_that_is_the_scatter_between_seeds():
    scatter = {}
    for n_drawn in 500, 20_000:
        forecasts = [heavy_tailed(seed, n_drawn, 500) for seed in range(100)]
        sds = np.sqrt([1e4 * np.diag(each.covariance()) for each in forecasts])
        errors = np.array([list(each.simulation_error().values()) for each in forecasts])
        np.testing.assert_allclose(np.sqrt(np.mean(errors**2, axis=0)), sds.std(axis=0), rtol=0.3)
        scatter[n_drawn] = sds.std(axis=0)[0]
    np.testing.assert_allclose(sds.mean(axis=0), 1, atol=0.02)
    assert scatter[20_000] < scatter[500]


def test_the_years_to_a_target_are_the_textbook_ones():
    forecast = Forecast.of(quadrature(lambda _: 0), PRIORS, TRUTH, TRUTH, n_events=10, events_per_year=1000)
    years = forecast.years_to_target({"mean": 0.01, "sd": 0.01})
    assert years == pytest.approx({"mean": 200**2 / 1000, "sd": 100**2 / 2 / 1000}, rel=0.01)
    assert forecast.years_to_target({"mean": 100}) == {"mean": 0}
    with pytest.raises(InputError, match="local_rate"):
        replace(forecast, events_per_year=None).years_to_target({"mean": 0.01})


def test_a_degeneracy_that_only_noise_breaks_is_never_measured():
    signal, fine, coarse = np.random.default_rng(0).standard_normal((3, 2, 2000))
    exact = Forecast(PRIORS, TRUTH, np.zeros(2), signal[[0, 0]], 100, events_per_year=100)
    noisy = replace(exact, scores=exact.scores + 1e-3 * fine, score_errors=1e-3 * (fine - coarse))
    assert noisy.with_events(1e12).sd()["mean"] < 0.05
    for forecast in exact, noisy:
        assert forecast.years_to_target({"mean": 0.05}) == {"mean": "never"}
        assert forecast.holding(["sd"]).years_to_target({"mean": 0.05})["mean"] > 0


@pytest.fixture(scope="module")
def year():
    return bbh.instant_forecast(
        bbh.Fit(snr_threshold=12, free_cosmology=["wa", "n"], priors={"beta": 1.1}), 1000
    )


def test_a_run_of_the_years_that_a_target_needs_reaches_it(year):
    years = year.years_to_target({"H0": 0.01, "H(1.5)": 0.005, "n": 0.1})
    assert years["n"] == "never"  # it changes nothing while Xi0 is 1
    first, second = (year.with_events(year.events_per_year * years[name]) for name in ("H0", "H(1.5)"))
    assert first.sd()["H0"] == pytest.approx(0.677, rel=1e-3)
    assert second.hubble([1.5])["fractional_sd"].item() == pytest.approx(0.005, rel=1e-3)
    assert year.scores.shape[1] == 1000


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ({"H00": 0.1}, "nearest is 'H0'"),
        ({"beta": 0.1}, "held fixed"),
        ({"wa": 0.1}, "other than 0"),
        ({"H0": 0}, "above 0"),
        ({"H(-1)": 0.1}, "unknown"),
    ],
)
def test_a_target_with_no_fractional_sd_is_refused(year, target, cause):
    with pytest.raises(InputError, match=cause):
        year.years_to_target(target)


def test_the_fractional_sd_of_the_expansion_rate_is_that_of_its_draws(year):
    narrow = year.holding(["wa", "n"]).with_events(1e8)
    draws = narrow.draws(2000)
    rates = draws["H0"] * np.sqrt(draws["Om0"] * 2.5**3 + 1 - draws["Om0"])
    row = narrow.hubble([1.5]).iloc[0]
    assert row["truth"] == pytest.approx(np.mean(rates), rel=1e-3)
    assert row["sd"] == pytest.approx(np.std(rates), rel=0.05)


@pytest.mark.parametrize(
    "true_values", [pytest.param({"sigma_g": 0.3}, marks=pytest.mark.slow), {"delta_m": 0.5}]
)
def test_every_sd_is_that_of_a_much_finer_grid(true_values):
    settings = bbh.Fit(snr_threshold=12, true_values=true_values, priors={"sigma_g": "Uniform(0.1, 10)"})
    events = bbh.simulated_detections(settings, 1000)
    forecast = bbh.forecast_from(settings, events)
    coarsest, finest = (
        replace(forecast, scores=differences(terms)).sd()
        for terms in (
            bbh.quadrature(settings, events).terms(forecast.priors, around(forecast.centre), grid)
            for grid in (1, 20)
        )
    )
    assert forecast.sd() == pytest.approx(finest, rel=0.05)
    assert coarsest != pytest.approx(finest, rel=0.1)


SIGMA_G = np.linspace(0.1, 1, 46)


def scan(likelihood, others):
    return np.array([likelihood(others | {"sigma_g": value}) for value in SIGMA_G.tolist()])


def sample_from_a_scan(likelihood, priors, *_):
    """With one free parameter this does NUTS's work, and compiles no gradient."""
    chances = special.softmax(scan(likelihood, priors.fixed))
    return {"sigma_g": np.random.default_rng(0).choice(SIGMA_G, (4, 50), p=chances)}, {"sampler": "nuts"}


def test_a_fit_refines_its_grid_and_an_old_one_that_needed_that_is_not_reused(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "user_results", lambda: tmp_path)
    monkeypatch.setattr("gwforecast.inference.chains.sample", sample_from_a_scan)
    values = {"sigma_g": 0.3, "lambda_peak": 0.6}
    truth = bbh.true_parameters(bbh.Fit(true_values=values))
    priors = truth | {"sigma_g": "Uniform(0.1, 1)"}
    settings = bbh.Fit(n_events=1000, true_values=values, priors=priors, sampler="nuts")
    problem = bbh.build(settings)
    coarse, fine = (scan(problem.quadrature.on(refinement), truth) for refinement in (1, 8))
    posterior = special.softmax(fine)
    mean, sd = posterior @ SIGMA_G, np.cov(SIGMA_G, aweights=posterior) ** 0.5
    assert abs(special.softmax(coarse) @ SIGMA_G - mean) > sd

    result = bbh.fit(settings)
    assert result.diagnostics["refinement"] > 1 and result.diagnostics["quadrature_error"] <= 0.3
    assert result.samples["sigma_g"].mean() == pytest.approx(mean, abs=0.3 * sd)
    assert np.std(result.log_likelihood - np.interp(result.samples["sigma_g"], SIGMA_G, fine)) < 0.3
    assert fitting.find(settings, bbh.build).diagnostics == result.diagnostics
    assert fitting.completed(replace(result, log_likelihood=None), problem) is None


@pytest.mark.parametrize(
    ("study", "values", "cause"),
    [
        (bbh, {"mass_model": "two_peaks", "fitted_mass_model": "power_law_peak"}, "other than the true one"),
        (bbh, {"fitted_rate_model": "power_law"}, "other than the true one"),
        (bbh, {"mass_model": "drifting_peak", "fitted_mass_model": "spline"}, "other than the true one"),
        (bbh, {"fitted_mass_model": "spline", "fitted_rate_model": "power_law"}, "other than the true one"),
        (bbh, {"measurement": "paper"}, "measurement = paper"),
        (bbh, {"priors": {"Om0": 0.5}}, "true Om0 is 0.308"),
        (bbh, {"priors": {"H0": "Gaussian(73, 1)"}}, "true H0 is 67.7"),
        (bns, {"fitted_scenario": "single"}, "one delay law"),
        (bns, {"priors": {"delay_span_heavy": 500}}, "true delay_span_heavy is 0"),
    ],
)
def test_a_forecast_that_would_hide_a_bias_is_refused(study, values, cause):
    with pytest.raises(InputError, match=cause):
        study.instant_forecast(study.Fit(**values), 200)


def test_a_spline_is_forecast_where_it_follows_the_true_masses():
    settings = bbh.Fit(mass_model="gwtc4", fitted_mass_model="spline")
    (spline,), (true,) = bbh.fitted_population(settings).components, bbh.population(settings).components
    truth, mass = bbh.true_parameters(settings), np.geomspace(7, 80, 200)
    priors, values = imitation(spline, bbh.priors(settings), true, truth, truth | {"mmin": 3.6})
    ours, expected = (
        evaluate(spline.marginal_density, values, mass),
        evaluate(true.marginal_density, truth, mass),
    )
    assert np.sqrt(np.average(np.log(ours / expected) ** 2, weights=expected * mass)) < 0.1
    assert "curve_shift" in priors.free


def test_a_unit_normal_prior_has_no_edge_and_is_bilbys():
    priors = Priors({"x": UnitNormal(), "y": Uniform(0, 1)})
    assert priors.from_normal(priors.to_normal({"x": 7.5, "y": 0.2})) == pytest.approx({"x": 7.5, "y": 0.2})
    assert priors.to_bilby()["x"].prob(1.0) == pytest.approx(stats.norm.pdf(1))


@pytest.mark.slow
def test_a_spline_knows_less_than_the_true_form():
    settings = bbh.Fit(mass_model="gwtc4", snr_threshold=36, n_events=3000)
    true, flexible = (
        bbh.instant_forecast(settings.replace(fitted_mass_model=model), 500).hubble()["fractional_sd"]
        for model in (None, "spline")
    )
    assert (flexible / true).between(0.98, 1.5).all()


def test_a_parameter_with_no_truth_or_one_on_its_edge_has_no_forecast():
    single_delay = bns.instant_forecast(bns.Fit(scenario="two"), 500).sd()
    no_peak = bbh.instant_forecast(bbh.Fit(true_values={"lambda_peak": 0}), 300).sd()
    assert [name for name, sd in (single_delay | no_peak).items() if np.isnan(sd)] == [
        *("alpha_heavy", "delay_span_heavy", "lambda_peak")
    ]


@pytest.mark.slow
def test_neutron_stars_are_forecast_with_a_third_component_and_a_free_cosmology():
    population = {"components": {"middle": {"fraction": 0.2}}, "true_values": {"mu_m_heavy": 3.4}}
    settings = bns.Fit(scenario="single", free_cosmology=["H0"], **population)
    forecast = bns.instant_forecast(settings, 1000, local_rate=129)
    truth = forecast.summary()["truth"]
    assert truth[["fraction_middle", "mu_m_heavy", "H0"]].tolist() == [0.2, 3.4, 67.66]
    # The scores average to zero only if the events are those of the population that is scored.
    assert (
        np.abs(
            stats.ttest_1samp(forecast.scores[forecast.summary()["sd"].notna()], 0, axis=1).statistic
        ).max()
        < 4
    )
    # With H0 alone free, H(z) has one fractional s.d.
    assert np.ptp(forecast.hubble()["fractional_sd"]) < 1e-6
    assert forecast.years_to_target({"mu_m_heavy": 1e-3})["mu_m_heavy"] > 0


@pytest.mark.parametrize("study", [bbh, bns])
def test_the_seed_and_the_refinement_are_heeded(study):
    usual, seeded, refined = (
        study.instant_forecast(study.Fit(**values), 300) for values in ({}, {"seed": 1}, {"refinement": 2})
    )
    assert np.abs(np.corrcoef(usual.scores[1], seeded.scores[1])[0, 1]) < 0.3
    assert np.corrcoef(usual.scores[1], refined.scores[1])[0, 1] > 0.99 and refined.refinement >= 4


@pytest.mark.slow
def test_the_last_redshift_is_no_sharper_a_ruler_on_a_finer_grid():
    settings = bbh.Fit(mass_model="gwtc4", snr_threshold=12, network="ET-2L+CE", free_cosmology=["w0"])
    default, fine = (bbh.instant_forecast(settings.replace(refinement=each), 4000) for each in (1, 4))
    assert default.sd() == pytest.approx(fine.sd(), rel=0.05)
