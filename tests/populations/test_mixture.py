"""Sums of components: their densities, draws and ranges, and what is refused."""

import numpy as np
import population_cases as cases
import pytest
from scipy import integrate, stats

from gwforecast.errors import InputError
from gwforecast.inference.information import terms_at
from gwforecast.populations.custom import priors
from gwforecast.populations.mixture import PopulationDraws
from gwforecast.populations.parameters import evaluate
from gwforecast.runtime import jnp
from gwforecast.studies import bbh, bns

CASES = [
    "THREE_DRIFTING_BLACK_HOLES",
    "THREE_NEUTRON_STARS",
    pytest.param("DRIFTING_NEUTRON_STARS", marks=pytest.mark.slow),
]
POP3 = {"pop3": {"fraction": 0.05}}
MIDDLE = {"middle": {"fraction": 0.2}}


def model_and_truth(settings):
    model = bbh.population(settings) if settings.study == "bbh" else bns.mixture(settings)
    return model, cases.study_of(settings).true_parameters(settings)


def drawn_from(settings, n=40_000):
    return PopulationDraws(*model_and_truth(settings))(np.random.default_rng(0), n)


@pytest.mark.parametrize("case", CASES)
def test_the_density_is_that_of_an_independent_code(case):
    settings = getattr(cases, case)
    (model, truth), drawn = model_and_truth(settings), drawn_from(settings, 2000)
    points = [drawn[name] for name in ("mass_1_source", "mass_2_source", "redshift")]
    ours = evaluate(model.merger_density, truth, *points)
    error = np.log(ours / cases.independent(settings)(truth).density(*points))
    assert np.quantile(np.abs(error - np.median(error)), 0.99) < 0.005
    assert evaluate(model.rate_shape, truth, 0.0) == pytest.approx(1)


@pytest.mark.parametrize("case", CASES)
def test_each_component_integrates_to_one_at_any_redshift(case):
    model, truth = model_and_truth(getattr(cases, case))
    low, high = model.components[0].mass_range(truth)
    mass_1, ratio = np.geomspace(low / 2, high, 1500)[:, None], np.linspace(0.01, 1, 301)
    for part in model.components:
        for redshift in 0.0, 2.5:
            density = evaluate(part.mass_density, truth, mass_1, ratio * mass_1, redshift) * mass_1
            assert np.trapezoid(integrate.simpson(density, x=ratio), mass_1[:, 0]) == pytest.approx(
                1, abs=2e-3
            )


@pytest.mark.parametrize("case", CASES)
def test_draws_follow_an_independent_density(case):
    settings = getattr(cases, case)
    drawn, exact = drawn_from(settings), cases.independent(settings)(model_and_truth(settings)[1])
    u, v, w = stats.qmc.Sobol(3, seed=0).random_base2(18).T
    (mass_1, mass_2, area), z = exact.box(u, v), (1 + exact.z[-1]) ** w - 1
    weight = exact.density(mass_1, mass_2, z) * area * (1 + z)

    def p_value(statistic, redshift):
        nodes = statistic(mass_1, mass_2, z)
        order, values = np.argsort(nodes), statistic(drawn["mass_1_source"], drawn["mass_2_source"], redshift)
        return stats.kstest(
            np.interp(values, nodes[order], np.cumsum(weight[order]) / weight.sum()), "uniform"
        )[1]

    for statistic in (
        lambda a, b, z: a + b,
        lambda a, b, z: b / a,
        lambda a, b, z: z,
        lambda a, b, z: a * (1 + z),
    ):
        assert p_value(statistic, drawn["redshift"]) > 1e-3
    assert p_value(lambda a, b, z: z, 1.05 * drawn["redshift"]) < 1e-6


def test_a_drift_of_every_mass_scales_both_drawn_masses():
    steady = bbh.Fit(mass_model="drifting_gwtc4")
    before, after = (drawn_from(steady.replace(true_values={"drift_all": d}), 1000) for d in (0, -0.1))
    for name in "mass_1_source", "mass_2_source":
        np.testing.assert_allclose(after[name] / before[name], 0.8 + 0.2 / (1 + after["redshift"]))
    with pytest.raises(InputError, match="drift_all takes the lightest black holes below 2"):
        bbh.true_parameters(steady.replace(true_values={"drift_all": -0.3}))


@pytest.mark.slow
def test_the_mean_score_is_zero_only_at_the_true_drift_of_every_mass():
    drifts = {"true_values": {"drift_all": 0.04}, "priors": {"drift_all": "Uniform(-0.2, 0.2)"}}
    settings = bbh.Fit(mass_model="drifting_gwtc4", snr_threshold=36, n_events=5000, **drifts)
    right, mistaken = cases.mean_scores(settings, [{}, {"drift_all": 0.0}])
    assert np.abs([*right.values()]).max() < 3.5
    assert mistaken["drift_all"] > 10


def test_drawn_masses_drift_as_their_model_says():
    drawn = drawn_from(cases.DRIFTING_NEUTRON_STARS)
    z, total = drawn["redshift"], drawn["mass_1_source"] + drawn["mass_2_source"]
    np.testing.assert_allclose(np.polyfit(z / (1 + z), total, 1), [0.3, 2.8], atol=0.02)


@pytest.mark.parametrize(
    ("case", "within", "shares"),
    [("THREE_DRIFTING_BLACK_HOLES", 30, [0.75, 0.1, 0.15]), ("THREE_NEUTRON_STARS", 3, [0.4, 0.4, 0.2])],
)
def test_each_component_has_its_fraction_of_the_mergers(case, within, shares):
    drawn = drawn_from(getattr(cases, case))
    counts = np.bincount(drawn["component"][drawn["redshift"] < within])
    assert stats.chisquare(counts, counts.sum() * np.array(shares)).pvalue > 1e-3


def test_first_stars_reach_redshift_30():
    assert bbh.population(bbh.Fit()).max_redshift == 15
    settings = bbh.Fit(components=POP3, true_values={"z_mean_pop3": 22})
    assert bbh.fitted_population(settings).max_redshift == 30
    assert drawn_from(settings)["redshift"].max() > 28


def test_heavy_black_holes_reach_1000_solar_masses():
    settings = bbh.Fit(components=POP3, true_values={"m_median_pop3": 450}, priors={"m_median_pop3": 450})
    drawn = drawn_from(settings)
    assert (
        stats.kstest(drawn["mass_1_source"][drawn["component"] == 1], stats.lognorm(0.25, 0, 450).cdf)[1]
        > 1e-3
    )
    assert bbh.fitted_population(settings).components[1].heaviest == 1000


def test_the_fitted_range_holds_the_prior_of_mmax():
    settings = bbh.Fit(priors={"mmax": "Uniform(60, 400)"})
    assert [model(settings).components[0].heaviest for model in (bbh.population, bbh.fitted_population)] == [
        200,
        500,
    ]
    with pytest.raises(InputError, match="prior of mmax must end by 1,000"):
        bbh.fitted_population(bbh.Fit(priors={"mmax": "Uniform(60, 2000)"}))


def test_a_table_of_sources_sets_its_own_ranges(tmp_path):
    path = tmp_path / "sources.csv"
    path.write_text("m1_source,m2_source,z\n30,20,0.3\n420,300,1\n20,20,23\n")
    settings = bbh.Fit(sources=path)
    model, drawn = (
        bbh.fitted_population(settings),
        bbh.mergers(settings).mergers(np.random.default_rng(0), 99),
    )
    assert (model.components[0].heaviest, model.max_redshift) == (500, 25)
    assert (drawn["mass_1_source"].max(), drawn["redshift"].max()) == (420, 23)
    path.write_text("m1_source,m2_source,z\n30,20,0.3\n420,5,1\n")
    with pytest.raises(InputError, match=r"50% of its mergers have a mass ratio below 0\.02"):
        bbh.mergers(settings)


def test_neutron_stars_reach_as_far_as_the_network_sees():
    assert bns.mixture(bns.Fit()).max_redshift == 3
    settings = bns.Fit(network="ET+CE", n_events=5000)
    redshift, end = bns.mock_catalogue(settings)["redshift"], bns.mixture(settings).max_redshift
    assert np.mean(redshift > 3) > 0.02
    assert np.mean(redshift > 0.9 * end) < 0.005


@pytest.mark.parametrize("case", ["THREE_DRIFTING_BLACK_HOLES", "THREE_NEUTRON_STARS"])
def test_the_likelihood_reaches_the_smallest_mass_ratio(case):
    settings = getattr(cases, case).replace(n_events=30)
    terms = cases.study_of(settings).build(settings).likelihood.terms
    assert terms.grid.mass_ratio[-1] < 1.02 * terms.population.components[0].smallest_mass_ratio


@pytest.mark.slow
def test_a_burst_that_is_over_by_today_has_a_finite_likelihood():
    problem = bbh.build(bbh.Fit(rate_model="burst", snr_threshold=12, n_events=30))
    normal = problem.priors.to_normal(problem.truth | {"z_mean": 24, "sigma_z": 0.55})
    assert np.isfinite(terms_at(problem.likelihood, problem.priors, normal)).all()


def test_a_components_file_enters_the_key_by_its_content(tmp_path):
    def key(name, slope):
        (tmp_path / name).write_text(f"def model(mass, alpha={slope}): return mass**-alpha")
        return bbh.Fit(components={"x": {"fraction": 0.1, "mass_model": f"{tmp_path / name}:model"}}).key()

    assert key("a.py", 3.0) == key("b.py", 3.0) != key("a.py", 4.0)


def test_a_function_is_a_components_model_and_brings_its_priors():
    @priors(fraction_wide=(0, 1), centre=(20, 90))
    def model(mass, centre=50.0, fraction_wide=0.0):
        return jnp.exp(-0.5 * ((mass - centre) / (2 + fraction_wide)) ** 2)

    components = {"mine": {"fraction": 0.5, "mass_model": model}}
    settings = bbh.Fit(components=components, true_values={"centre_mine": 70, "fraction_wide_mine": 1})
    drawn = drawn_from(settings.replace(seed=1))
    assert stats.kstest(drawn["mass_1_source"][drawn["component"] == 1], stats.norm(70, 3).cdf).pvalue > 1e-3
    assert bbh.priors(settings)["centre_mine"].maximum == 90


def shallow(mass, alpha=1.3):
    return mass**-alpha


def none_today(redshift, gamma=1.0):
    return redshift * jnp.exp(-gamma * redshift)


def heavy(mass, mu_m=5.0):
    return jnp.exp(-50 * (mass - mu_m) ** 2)


def own(**values):
    """True values, with priors that allow them."""
    return {"true_values": values, "priors": values}


@pytest.mark.parametrize(
    ("study", "values", "cause"),
    [
        (bbh, {"components": {"pop3": {}}}, "give fraction"),
        (bbh, {"components": {"pop3": {"fraction": 0.1, "delay_model": "x"}}}, "there is no delay_model"),
        (bbh, {"components": {"pop_3": {"fraction": 0.1}}}, "components"),
        (bbh, {"components": {"a": {"fraction": 0.6}, "b": {"fraction": 0.4}}}, "add up to less than 1"),
        (bbh, {"components": {"pop3": {"fraction": 0.1, "rate_model": "flat"}}}, "rate model 'flat'"),
        (bbh, {"components": POP3, "true_values": {"m_median": 80}}, "nearest is 'm_median_pop3'"),
        (bbh, {"components": POP3, "true_values": {"fraction_pop3": 0.2}}, "fraction_pop3 is set by"),
        (bbh, {"components": POP3, "true_values": {"z_mean_pop3": 28}}, "z_mean_pop3, 28, is outside"),
        (bbh, {"components": POP3, **own(m_median_pop3=900)}, "34% of the mass model of the component pop3"),
        (bbh, {"components": POP3, **own(m_median_pop3=450, beta_pop3=-2)}, "pop3 has a mass ratio below"),
        (bbh, {"priors": {"mmin": "Uniform(1, 10)"}}, "mmin"),
        (bbh, {"mass_model": shallow}, r"would be cut off: it must lie between 5\.1 and 1,000"),
        (bbh, {"rate_model": none_today}, "zero at redshift 0"),
        (bns, {"components": {"middle": {"fraction": 0.5}}}, "add up to less than 1"),
        (bns, {"components": {"heavy": {"fraction": 0.1}}}, "heavy is one of the paper's"),
        (bns, {"components": MIDDLE | {"other": {"fraction": 0.1}}}, "mu_m_middle must be below mu_m_other"),
        (
            bns,
            {"components": MIDDLE, **own(mu_m_middle=7)},
            "mass model of the component middle would be cut",
        ),
        (bns, {"components": MIDDLE, **own(mu_q_middle=-2)}, "middle has a mass ratio below 0.18"),
        (bns, own(mu_m_heavy=7), "mass model of the component heavy would be cut"),
        (bns, {"mass_model": heavy}, "mu_m, 5, is outside its prior"),
        (bns, {"true_values": {"fraction_light": 0.3}}, "fraction_light is set by"),
        (bns, {"true_values": {"mu_m_heavy": 5}}, "outside its prior"),
        (bns, {"true_values": {"mu_m_heavy": 2.5}}, "mu_m_light must be below mu_m_heavy"),
        (bns, own(sigma_m_heavy=0), "must be positive"),
        (bns, {"true_values": {"alpha_heavy": -2}}, "give delay_span_heavy"),
        (bns, {"alpha": -2, "true_values": {"alpha_light": -1}}, "alpha does not apply with alpha_light"),
        (bns, {"measurement": "consistent", "mass_error": 0.05}, "mass_error does not apply"),
        (bns, {"mass_model": cases.drifting_normal, "fraction_light": 0.3}, "fraction_light does not apply"),
        (bns, {"mass_model": cases.drifting_normal, "fitted_scenario": "single"}, "with one component"),
        (bns, {"truth_from_prior": True, "components": MIDDLE}, "components does not apply"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(study, values, cause):
    with pytest.raises(InputError, match=cause):
        study.build(study.Fit(**values))
