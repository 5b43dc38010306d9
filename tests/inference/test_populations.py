"""The general likelihood, for components and evolving masses, against every other way to the same number."""

from functools import cache

import numpy as np
import pandas as pd
import population_cases as cases
import pytest

from gwforecast.inference.information import terms_at
from gwforecast.inference.sample_average import estimates
from gwforecast.studies import bbh, bns

# Each case, and some changes to its truth that matter.
CASES = {
    "black holes": (
        cases.THREE_DRIFTING_BLACK_HOLES,
        [
            {"drift": -4.0},
            {"fraction_pop3": 0.4},
            {"m_median_cluster": 26.0},
            {"H0": 55.0},
            {"z_mean_pop3": 9.0},
        ],
    ),
    "gwtc4": (cases.GWTC4, [{"mmin_2": 4.9}, {"delta_m_2": 8.0}, {"mu_low": 11.0}, {"H0": 55.0}]),
    "three neutron stars": (
        cases.THREE_NEUTRON_STARS,
        [{"fraction_light": 0.15}, {"mu_m_middle": 3.1}, {"H0": 58.0}, {"sigma_q_light": 0.16}],
    ),
    "consistent": (
        cases.THREE_NEUTRON_STARS_CONSISTENT,
        [{"fraction_light": 0.15}, {"mu_m_middle": 3.1}, {"H0": 58.0}],
    ),
    "drifting neutron stars": (cases.DRIFTING_NEUTRON_STARS, [{"drift": 0.1}, {"alpha": -0.3}]),
}
EACH = [pytest.param(case, marks=[pytest.mark.slow] * (case != "black holes")) for case in CASES]


@cache
def small(case):
    settings, changes = CASES[case]
    # Narrow peaks need the second grid.
    settings = cases.with_true_start(settings.replace(n_events=30, refinement=1 + (case != "black holes")))
    study = cases.study_of(settings)
    return (
        settings,
        study.build(settings),
        [study.true_parameters(settings) | each for each in [{}, *changes]],
    )


@pytest.mark.parametrize("case", EACH)
def test_it_agrees_with_brute_force(case):
    settings, problem, points = small(case)
    normal = np.array([problem.priors.to_normal(point) for point in points])
    heights = problem.ln_likelihood(normal)
    assert np.ptp(heights) > 1
    sizes = {"effective_samples": 500, "ln2_injections": 17}
    assert np.std(heights - cases.by_brute_force(settings, problem, normal, **sizes)) < 0.05


@pytest.mark.parametrize("case", EACH)
def test_the_sample_average_gives_the_quadrature(case):
    settings, problem, points = small(case)
    sampled = settings.replace(likelihood="sample_average", n_samples=4000, n_injections=40_000)
    average = cases.study_of(settings).likelihood(sampled, problem.catalogue)
    exact = problem.ln_likelihood([problem.priors.to_normal(point) for point in points])
    estimated = estimates(average, dict(pd.DataFrame(points)))
    assert np.ptp(exact) > 3 * np.sqrt(estimated.variance.max())
    difference = estimated.log_likelihood - exact
    np.testing.assert_array_less(np.abs(difference - difference[0]), 3 * np.sqrt(estimated.variance))


@pytest.mark.slow
def test_the_sample_average_follows_a_drift_of_every_mass():
    settings = bbh.Fit(mass_model="drifting_gwtc4", n_events=30, refinement=2, priors={"drift_all": 0.0})
    events, truth = bbh.mock_catalogue(settings), bbh.true_parameters(settings)
    points = [truth | {"drift_all": drift} for drift in (0.0, 0.1, -0.1)]
    sampled = settings.replace(likelihood="sample_average", n_samples=4000, n_injections=40_000)
    estimated = estimates(bbh.likelihood(sampled, events), dict(pd.DataFrame(points)))
    exact = np.array([*map(bbh.likelihood(settings, events), points)])
    assert np.ptp(exact) > 3 * np.sqrt(estimated.variance.max())
    difference = estimated.log_likelihood - exact
    np.testing.assert_array_less(np.abs(difference - difference[0]), 3 * np.sqrt(estimated.variance))


def test_the_mean_score_is_zero_at_the_truth_alone():
    settings = cases.THREE_DRIFTING_BLACK_HOLES.replace(n_events=10_000)
    right, mistaken = cases.mean_scores(settings, [{}, {"drift": 0.0}])
    assert np.abs([*right.values()]).max() < 3.5
    assert np.abs([*mistaken.values()]).max() > 4


@pytest.mark.parametrize(
    "values",
    [
        {},
        pytest.param(
            {"scenario": "single", "log_mass_error": True, "mass_error": 0.03}, marks=pytest.mark.slow
        ),
    ],
)
def test_it_is_the_special_likelihood_in_the_papers_own_case(values):
    settings = cases.with_true_start(bns.Fit(n_events=1000, **values))
    special = bns.build(settings)
    general = bns.likelihood(settings.replace(free_cosmology=["H0"]), special.catalogue)
    assert type(general.terms) is not type(special.likelihood.terms)
    centre = special.priors.well_inside(special.start)
    normal = centre + np.random.default_rng(0).normal(0, 0.03, (6, len(centre)))
    points = pd.DataFrame(special.with_fixed(special.priors.free_values(normal))).to_dict("records")
    expected = np.array([special.likelihood(point) for point in points])
    found = np.array([general(point | bns.cosmology(settings)._asdict()) for point in points])
    assert np.std(found - expected) < 0.1 < 1 < np.std(expected)


def test_a_negative_share_or_exchanged_components_are_excluded():
    _, problem, (truth, *_) = small("three neutron stars")
    for change in {"fraction_light": 0.9}, {"mu_m_middle": 2.6}:
        normal = problem.priors.to_normal(truth | change)
        assert terms_at(problem.likelihood, problem.priors, normal).max() < problem.likelihood.floor
