"""Both transitions, following a subset, against a posterior that is known in closed form."""

from functools import partial

import numpy as np
import pytest
from normal_sample import DATA, LIKELIHOOD, PRIORS, START, assert_within, normal_terms
from scipy import stats

from gwforecast.errors import ConvergenceError
from gwforecast.inference import chains as markov
from gwforecast.inference import surrogate
from gwforecast.inference.likelihood import Likelihood
from gwforecast.inference.priors import Mirror, Priors, Uniform
from gwforecast.inference.surrogate import learn_surrogate
from gwforecast.inference.transport import Transport
from gwforecast.runtime import jax, jnp

assert_exact = partial(assert_within, 0.07)


def test_blocks_cover_each_event_once():
    assert LIKELIHOOD.per_event(START) == pytest.approx(-0.5 * DATA**2)


@pytest.mark.parametrize(("plan", "name"), [(markov.NUTS, "nuts"), (markov.CRANK_NICOLSON, "crank_nicolson")])
def test_the_posterior_is_exact(plan, name):
    chains, diagnostics = markov.sample(LIKELIHOOD, PRIORS, START, seed=0, plan=plan)
    assert diagnostics["sampler"] == name
    assert diagnostics["r_hat_max"] <= 1.01 and diagnostics["ess_bulk_min"] >= 400
    assert_exact(chains)
    expected = stats.norm.logpdf(DATA, chains["mean"][..., None], chains["sd"][..., None]).sum(axis=-1)
    assert chains["log_likelihood"] == pytest.approx(expected + len(DATA) * np.log(2 * np.pi) / 2)


def test_it_stays_exact_under_a_wrong_surrogate(monkeypatch):
    subset = surrogate.weighted_subset

    def too_light(*arguments):
        indices, weights = subset(*arguments)
        return indices, 0.4 * weights

    monkeypatch.setattr(surrogate, "weighted_subset", too_light)
    chains, diagnostics = markov.sample(LIKELIHOOD, PRIORS, START, seed=0)
    assert diagnostics["refused_fraction"] > 0.1
    assert_exact(chains)


def test_a_killed_fit_resumes_and_gives_the_same_draws(tmp_path, monkeypatch):
    expected, _ = markov.sample(LIKELIHOOD, PRIORS, START, seed=3)
    run, lengths = markov.Stage.run, []

    def killed_once(stage, *arguments):
        lengths.append(stage.n_draws)
        if len(lengths) == 5 * markov.N_CHAINS + 1:
            raise KeyboardInterrupt
        return run(stage, *arguments)

    monkeypatch.setattr(markov.Stage, "run", killed_once)
    with pytest.raises(KeyboardInterrupt):
        markov.sample(LIKELIHOOD, PRIORS, START, 3, tmp_path / "state.npz")
    resumed, _ = markov.sample(LIKELIHOOD, PRIORS, START, 3, tmp_path / "state.npz")
    assert lengths.count(markov.CRANK_NICOLSON.warm_up[0].n_draws) == markov.N_CHAINS
    assert np.array_equal(resumed["mean"], expected["mean"])


def test_chains_that_do_not_converge_are_refused(monkeypatch):
    plan = markov.CRANK_NICOLSON._replace(attempts=(markov.Run(500, 0.3, 16),))
    monkeypatch.setattr("gwforecast.inference.diagnostics.MIN_ESS_BULK", 1e6)
    with pytest.raises(ConvergenceError, match="R-hat"):
        markov.sample(LIKELIHOOD, PRIORS, START, seed=0, plan=plan)


def test_nuts_takes_over_from_steps_that_do_not_converge(monkeypatch):
    monkeypatch.setattr(markov, "converged", lambda diagnostics: diagnostics["sampler"] == "nuts")
    plan = markov.CRANK_NICOLSON._replace(attempts=(markov.Run(500, 0.3, 16), *markov.NUTS.attempts))
    chains, diagnostics = markov.sample(LIKELIHOOD, PRIORS, START, seed=0, plan=plan)
    assert diagnostics["gradients"] > diagnostics["draws"]
    assert_exact(chains)


@pytest.mark.parametrize(("shift", "is_followed"), [(0.02, True), (0.2, False)])
def test_a_rough_likelihood_is_followed_if_it_is_close_and_never_biases(shift, is_followed):
    """The posterior's s.d. of the mean is 0.076, so the rough one is off by a quarter of that, or by 2.6."""

    def rough(rows):
        return Likelihood(normal_terms, DATA[rows] + shift, None, subset_size=16)

    chains, diagnostics = markov.sample(LIKELIHOOD, PRIORS, START, seed=0, rough=[rough])
    assert (diagnostics["refused_fraction"] > 0.05) == is_followed
    assert_exact(chains)


def test_a_likelihood_that_is_zero_everywhere_is_not_replaced_by_its_surrogate():
    nowhere = Likelihood(lambda *_: jnp.full(1, -jnp.inf), DATA, None, separable=False, surrogate=LIKELIHOOD)
    with pytest.raises(ConvergenceError, match="above zero"):
        markov.sample(nowhere, PRIORS, START, seed=0)


def test_the_transport_straightens_a_banana_and_knows_its_jacobian():
    x, y = np.random.default_rng(0).standard_normal((2, 1500))
    flat = stats.norm.cdf(x) - 0.5  # a parameter with a flat prior, about which the other curves
    points = np.column_stack([4 * flat**2 + 0.02 * y * np.exp(flat), x])
    transport = Transport.fit(points)
    latent = np.array([transport.inverse(point) for point in points])
    assert abs(np.corrcoef(latent[:, 1], y)[0, 1]) > 0.95
    normal, ln_jacobian = jax.jit(transport.forward)(latent[0])
    assert normal == pytest.approx(points[0])
    jacobian = jax.jit(jax.jacobian(lambda at: transport.forward(at)[0]))(latent[0])
    assert ln_jacobian == pytest.approx(np.linalg.slogdet(jacobian)[1])


def test_a_gaussian_transport_has_that_covariance_near_its_centre():
    centre, covariance = np.array([0.3, -1, 2]), np.array([[2, 1, 0.3], [1, 1, -0.2], [0.3, -0.2, 0.5]])
    transport = Transport.gaussian(centre, covariance)
    normal, slopes = jax.jit(jax.jacobian(lambda at: 2 * transport.forward(at)[:1], has_aux=True))(
        np.zeros(3)
    )[::-1]
    assert normal == pytest.approx(centre)
    assert slopes @ slopes.T == pytest.approx(covariance)


@pytest.mark.parametrize("length", [1000, None])
def test_a_cut_off_checkpoint_or_another_versions_is_started_again(tmp_path, length):
    checkpoint = tmp_path / "checkpoint.npz"
    np.savez(checkpoint, unknown=DATA)
    checkpoint.write_bytes(checkpoint.read_bytes()[:length])
    assert_exact(markov.sample(LIKELIHOOD, PRIORS, START, 0, checkpoint)[0])


def mirrored_terms(parameters, events, _):
    """Two narrow modes, at (3, 3) and (-3, -3), which no trajectory crosses between."""
    a, b = parameters["a"], parameters["b"]
    return events + jnp.logaddexp(-2 * ((a - 3) ** 2 + (b - 3) ** 2), -2 * ((a + 3) ** 2 + (b + 3) ** 2))


def test_jumps_across_a_mirror_give_each_side_the_share_that_the_priors_leave_it():
    priors = Priors({"a": Uniform(-3, 12), "b": Uniform(-6, 6)})  # half of the second mode is cut off
    likelihood, mirror = (
        Likelihood(mirrored_terms, np.zeros(1), None, subset_size=1),
        Mirror.of(priors, ("a", "b")),
    )
    rng = np.random.default_rng(0)
    both = rng.normal([[[3]], [[-2.5]]], 0.2, (2, 200, 2)).reshape(-1, 2)
    normal = priors.to_normal({"a": both[:, 0], "b": both[:, 1]})
    assert mirror.divides(normal) and not mirror.divides(normal[:200])
    stage = markov.Stage(
        learn_surrogate(likelihood, priors, normal, True), priors, None, 3000, 0.03, mirror=mirror
    )
    draws = priors.free_values(stage.run(normal[0], rng).draws)
    assert np.mean(draws["a"] < 0) == pytest.approx(1 / 3, abs=0.05)
