"""The independence sampler against posteriors that are known in closed form, and its hand-over to NUTS."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from normal_sample import DATA, LIKELIHOOD, PRIORS, START, assert_within, normal_terms
from scipy import special, stats

from gwforecast.errors import InputError
from gwforecast.inference import independence, surrogate
from gwforecast.inference.adaptation import PoorProposalError
from gwforecast.inference.flow import Flow
from gwforecast.inference.likelihood import Likelihood
from gwforecast.inference.priors import Priors, Uniform
from gwforecast.runtime import jnp
from gwforecast.settings.bbh import Fit
from gwforecast.studies import fitting
from gwforecast.studies.problem import Problem

assert_exact = partial(assert_within, 0.05)


def test_the_posterior_and_its_ln_likelihood_are_exact():
    chains, diagnostics = independence.sample(LIKELIHOOD, PRIORS, START, seed=0)
    assert diagnostics["r_hat_max"] <= 1.01 and diagnostics["ess_bulk_min"] >= 400
    assert_exact(chains)
    expected = stats.norm.logpdf(DATA, chains["mean"][..., None], chains["sd"][..., None]).sum(axis=-1)
    assert chains["log_likelihood"] == pytest.approx(expected + len(DATA) * np.log(2 * np.pi) / 2)


def scale_the_subset(monkeypatch, factor):
    subset = surrogate.weighted_subset

    def scaled(*arguments):
        indices, weights = subset(*arguments)
        return indices, factor * weights

    monkeypatch.setattr(surrogate, "weighted_subset", scaled)


def test_it_stays_exact_under_a_wrong_subset(monkeypatch):
    scale_the_subset(monkeypatch, 0.5)
    chains, diagnostics = independence.sample(LIKELIHOOD, PRIORS, START, seed=0)
    assert diagnostics["refused_fraction"] > 0.2
    assert_exact(chains)


def test_a_useless_subset_is_given_up(monkeypatch):
    scale_the_subset(monkeypatch, 0.05)
    with pytest.raises(PoorProposalError, match="refuses most"):
        independence.sample(LIKELIHOOD, PRIORS, START, seed=0)


def ridge_terms(parameters, events, _):
    """Only the sum of `Om0` squared and `H0` is measured."""
    return -0.5 * ((events[:, 0] - parameters["Om0"] ** 2 - parameters["H0"]) / events[:, 1]) ** 2


def sample_a_ridge(sd):
    # The names put both on the flow's logarithmic scale, whose Jacobian is thus tested too.
    priors = Priors({"Om0": Uniform(0, 1), "H0": Uniform(0.5, 3)})
    likelihood = Likelihood(
        ridge_terms, np.array([[2 - 4 * sd, 4 * sd], [2 + 4 * sd, 4 * sd]] * 8), None, subset_size=16
    )
    return independence.sample(likelihood, priors, {"Om0": 0.5, "H0": 1.75 - sd}, seed=0)[0]


def test_a_curved_ridge_is_followed_to_the_ends_of_its_prior():
    chains = sample_a_ridge(0.1)
    assert stats.kstest(chains["Om0"].ravel(), "uniform").statistic < 0.05
    assert stats.kstest(np.ravel(chains["Om0"] ** 2 + chains["H0"] - 2) / 0.1, "norm").statistic < 0.05


def test_a_ridge_that_cannot_be_followed_is_given_up_and_not_cut_short():
    with pytest.raises(PoorProposalError, match="ridge"):
        sample_a_ridge(1e-4)


def test_the_flow_knows_its_density():
    rng, priors = np.random.default_rng(0), Priors({name: Uniform(1, 3) for name in ("H0", *"abcde")})
    flow = Flow.gaussian(priors, np.zeros(6), 1e-3 * (np.eye(6) + 0.5))
    points = 0.05 * rng.standard_normal((600, 6))
    flow = flow.fitted(points, -500 * np.sum((points + 3 * np.roll(points, 1, axis=1) ** 2) ** 2, axis=1))

    def ln_volume(y):
        steps = 1e-5 * np.eye(6)
        up, down = (special.ndtr(flow.forward(y + sign * steps)[0]) for sign in (1, -1))
        return np.linalg.slogdet(up - down)[1]

    y = rng.standard_normal((5, 6))
    expected = [stats.t(8).logpdf(point).sum() - ln_volume(point) for point in y]
    assert np.ptp(flow.forward(y)[1] - expected) < 1e-4


def test_a_killed_fit_resumes_and_gives_the_same_draws(tmp_path, monkeypatch):
    expected, _ = independence.sample(LIKELIHOOD, PRIORS, START, seed=3)
    run, calls = independence._continue, []

    def killed_once(*arguments):
        calls.append(None)
        if len(calls) == 2 * independence.N_CHAINS + 1:
            raise KeyboardInterrupt
        return run(*arguments)

    monkeypatch.setattr(independence, "_continue", killed_once)
    with pytest.raises(KeyboardInterrupt):
        independence.sample(LIKELIHOOD, PRIORS, START, 3, tmp_path / "state.npz")
    monkeypatch.delattr(independence, "adapt")
    resumed, _ = independence.sample(LIKELIHOOD, PRIORS, START, 3, tmp_path / "state.npz")
    assert np.array_equal(resumed["mean"], expected["mean"])


def test_nan_is_an_error():
    def nan_far_out(parameters, events, _):
        return normal_terms(parameters, events, _) + 0 * jnp.log(DATA.mean() + 0.3 - parameters["mean"])

    with pytest.raises(InputError, match="NaN at"):
        independence.sample(replace(LIKELIHOOD, terms=nan_far_out), PRIORS, START, seed=0)


@pytest.mark.parametrize(
    ("sampler", "n_unmeasured", "expected"),
    [("auto", 0, "independence"), ("nuts", 0, "nuts"), ("auto", 5, "nuts")],
)
def test_a_fit_records_the_sampler_that_ran_and_why(sampler, n_unmeasured, expected, monkeypatch):
    def without_compiling_nuts(likelihood, priors, *_):
        return priors.free_values(np.ones((4, 10, len(priors.free)))), {"sampler": "nuts"}

    monkeypatch.setattr("gwforecast.inference.chains.sample", without_compiling_nuts)
    unmeasured = [f"unmeasured_{i}" for i in range(n_unmeasured)]
    priors = Priors({**PRIORS, **dict.fromkeys(unmeasured, Uniform(0, 1))})
    problem = Problem(LIKELIHOOD, priors, START | dict.fromkeys(unmeasured, 0.5), {"data": DATA})
    result = fitting.sample(Fit(sampler=sampler), problem)
    assert result.diagnostics["sampler"] == expected
    assert ("handed_over" in result.diagnostics) == bool(n_unmeasured)
