"""The sample average against plain NumPy sums."""

import numpy as np
import pytest
from scipy import stats

from gwforecast.errors import InputError
from gwforecast.inference.sample_average import (
    VarianceCut,
    estimate,
    estimates,
    require_within_cut,
    sample_average,
)
from gwforecast.runtime import jax, jnp

N_DRAWN = 100_000
POINT = {"mu": 0.3, "sigma": 1.2}


def normal(parameters, samples):
    return -0.5 * ((samples["x"] - parameters["mu"]) / parameters["sigma"]) ** 2 - jnp.log(
        parameters["sigma"]
    )


def below_mu(parameters, samples):
    return jnp.where(samples["x"] < parameters["mu"], 0.0, -jnp.inf)


def catalogue(counts, n_found=40_000):
    rng = np.random.default_rng(len(counts))
    x = np.concatenate([rng.normal(rng.normal(), 0.3, count) for count in counts])
    found = rng.normal(0, 2, n_found)
    return {"x": x, "ln_prior": 0.1 * x}, {"x": found, "ln_prior": stats.norm.logpdf(found, 0, 2)}


def build(counts, density=normal, **options):
    return sample_average(density, *catalogue(counts), N_DRAWN, counts=counts, **options)


@pytest.mark.parametrize("counts", [[500], [1, 127, 128, 129, 3000], [700] * 60, [2, 5, 4]])
def test_value_variance_and_sample_sizes_match_plain_sums(counts):
    weights, found = (np.exp(np.asarray(normal(POINT, s)) - s["ln_prior"]) for s in catalogue(counts))
    events = np.split(weights, np.cumsum(counts)[:-1])
    drawn = np.append(found, np.zeros(N_DRAWN - len(found)))
    ln_l = sum(np.log(w.mean() / drawn.mean()) for w in events)
    variance = sum(w.var() / w.mean() ** 2 / len(w) for w in events)
    variance += len(counts) ** 2 * drawn.var() / drawn.mean() ** 2 / N_DRAWN

    likelihood = build(counts)
    ours = estimate(likelihood, POINT)
    assert likelihood(POINT) == pytest.approx(ln_l, abs=1e-4)
    assert ours.variance == pytest.approx(variance, rel=1e-3)
    np.testing.assert_allclose(ours.event_ess, [w.sum() ** 2 / (w @ w) for w in events], rtol=1e-4)
    assert ours.selection_ess == pytest.approx(found.sum() ** 2 / (found @ found), rel=1e-4)


def test_gradient_matches_differences():
    likelihood = build([200, 300], dtype=np.float64).surrogate
    rise = likelihood(POINT | {"mu": 0.3 + 1e-5}) - likelihood(POINT | {"mu": 0.3 - 1e-5})
    assert jax.grad(likelihood)(POINT)["mu"] == pytest.approx(float(rise) / 2e-5, rel=1e-6)


def test_each_limit_zeroes_the_likelihood_but_not_the_estimate():
    counts = [200, 300]
    free = estimate(build(counts, variance_cut=None), POINT)
    variance, ess = float(free.variance), float(free.event_ess.min())
    kept = build(counts, variance_cut=VarianceCut(1.01 * variance, 0.99 * ess))
    assert kept(POINT) == pytest.approx(float(free.log_likelihood))
    assert kept.surrogate(POINT) == pytest.approx(float(free.log_likelihood), abs=0.01)
    for limits in (VarianceCut(max_variance=0.99 * variance), VarianceCut(min_event_ess=1.01 * ess)):
        zeroed = build(counts, variance_cut=limits)
        assert zeroed(POINT) == -np.inf
        assert estimate(zeroed, POINT).log_likelihood == pytest.approx(float(free.log_likelihood))
    assert -np.inf < build(counts, variance_cut=VarianceCut(variance / 2)).surrogate(POINT) < kept(POINT) - 1


def test_too_few_injections_are_cut_even_for_one_event():
    likelihood = sample_average(normal, *catalogue([500], n_found=3), N_DRAWN, counts=[500])
    assert estimate(likelihood, POINT).variance < 1
    assert likelihood(POINT) == -np.inf
    with pytest.raises(InputError, match="give more injections"):
        require_within_cut(likelihood, POINT)


def test_an_event_outside_the_population_gives_zero_and_not_nan():
    likelihood = build([200, 300], below_mu, variance_cut=None)
    assert likelihood({"mu": -5.0}) == likelihood({"mu": -50.0}) == -np.inf
    # With no injection left either, 0 / 0 must not become a plateau that NUTS can settle on.
    assert likelihood.surrogate({"mu": -50.0}) == -np.inf


def test_nan_passes_the_variance_cut_and_is_an_error():
    likelihood = build([200, 300])
    assert np.isnan(likelihood(POINT | {"sigma": -1.0}))
    with pytest.raises(InputError, match=r"NaN at mu.*sigma.*-1"):
        estimates(likelihood, {"mu": 0.0, "sigma": [1.0, -1.0]})


def test_bad_samples_are_refused():
    samples, injections = catalogue([10])
    with pytest.raises(InputError, match="more than the 10 drawn"):
        sample_average(normal, samples, injections, 10, counts=[10])
    with pytest.raises(InputError, match="not finite"):
        sample_average(normal, samples | {"x": np.full(10, np.nan)}, injections, N_DRAWN, counts=[10])
