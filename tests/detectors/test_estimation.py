"""The parameter estimation behind `bbh/mock_errors`, against bilby's likelihood and priors alone."""

from dataclasses import replace

import bilby
import estimation
import numpy as np
import pandas as pd
import pytest

from gwforecast.detectors.noise import load_noise_curve

NOISE = load_noise_curve("ET-D")
TRUTH = {
    **{"chirp_mass": 150.0, "mass_ratio": 0.6, "chi_1": 0.0, "chi_2": 0.0, "luminosity_distance": 15_000.0},
    **{"theta_jn": 0.9, "ra": 1.0, "dec": -0.6, "psi": 0.4, "phase": 2.0},
    "geocent_time": estimation.MERGER_TIME,
}


def noise_for(snr, truth):
    """Scaled so that the signal has this S/N."""
    return replace(NOISE, psd=NOISE.psd * (started_chain(truth, NOISE).posterior.snr / snr) ** 2)


def quartiles(values, weights):
    return np.quantile(values, [0.25, 0.5, 0.75], weights=weights, method="inverted_cdf")


def started_chain(truth, noise):
    posterior = estimation.QuickPosterior(truth, noise, estimation.priors(truth, 67.7, 0.308))
    return estimation.Chain(posterior, np.random.default_rng(1))


def prior_draws(allowed, size):
    bilby.core.utils.random.seed(2)
    return pd.DataFrame(allowed.sample(size))


def test_the_quick_likelihood_follows_bilbys_in_all_eight_directions():
    chain = started_chain(TRUTH, NOISE)
    proposals = estimation.warm_up([chain], [(2, 15), (2, 15)])
    draws = pd.DataFrame(chain.run(40, *proposals, temperature=2)[0])
    quick, likelihood = draws.pop("quick_ln_likelihood"), estimation.bilby_likelihood(TRUTH, NOISE)
    plain = [likelihood.log_likelihood_ratio(point) for point in draws.to_dict("records")]
    assert len(set(zip(draws["dec"] > 0, draws["psi"] > np.pi / 2, strict=True))) == 4
    assert quick.std() > 2
    assert (plain - quick).std() < 0.15


def test_weighted_views_give_the_posterior_of_views_from_bilbys_priors():
    chain = started_chain(TRUTH, noise_for(5, TRUTH))
    posterior, radiation = chain.posterior, chain.radiation
    views = posterior.views(chain.rng, np.arange(1, estimation._CELLS.prod() + 1), 60_000)
    ln_weights = posterior.ln_density(chain.binary, radiation, views, 1) - views.ln_proposal
    ours = [views.distance * radiation.distance, np.abs(views.cos_inclination), views.sin_dec]

    drawn = {name: column.to_numpy() for name, column in prior_draws(posterior.allowed, 400_000).items()}
    distance, cosine, sine = drawn["luminosity_distance"], np.cos(drawn["theta_jn"]), np.sin(drawn["dec"])
    gains = estimation.turned(
        estimation.channel_gains(cosine, sine, drawn["psi"]), drawn["phase"], drawn["ra"]
    )
    plain = posterior.ln_likelihood(radiation, views._replace(gains=gains * radiation.distance / distance))
    for values, expected in zip(ours, [distance, np.abs(cosine), np.abs(sine)], strict=True):
        edges = quartiles(expected, np.exp(plain))
        below = np.average(values[:, None] < edges, axis=0, weights=np.exp(ln_weights))
        assert below == pytest.approx([0.25, 0.5, 0.75], abs=0.04)
        assert np.mean(expected < edges[1]) != pytest.approx(0.5, abs=0.1)


@pytest.mark.slow
def test_a_chain_gives_the_posterior_that_bilby_gives_by_brute_force():
    """So faint a signal can be integrated from the priors, and shows any fault in a change of variables."""
    truth = TRUTH | {"chirp_mass": 300.0}
    noise = noise_for(2, truth)
    chain = started_chain(truth, noise)
    ours = pd.DataFrame(chain.run(8000, *estimation.warm_up([chain]))[0])
    drawn, likelihood = (
        prior_draws(chain.posterior.allowed, 4000),
        estimation.bilby_likelihood(truth, noise, 4),
    )
    weights = np.exp([likelihood.log_likelihood_ratio(point) for point in drawn.to_dict("records")])
    for name in ("chirp_mass", "mass_ratio", "chi_1", "chi_2", "luminosity_distance", "theta_jn"):
        below = (ours[[name]].to_numpy() < quartiles(drawn[name], weights)).mean(axis=0)
        assert below == pytest.approx([0.25, 0.5, 0.75], abs=0.06), name
