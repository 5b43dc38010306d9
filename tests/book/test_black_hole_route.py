"""The page on the black-hole paper's route, against what GWFish and icarogw themselves gave."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pages import run_cells

from gwforecast import bbh
from gwforecast.catalogues.frames import DETECTOR
from gwforecast.catalogues.samples import Injections
from gwforecast.inference.sample_average import estimates

REFERENCE = Path(__file__).parents[1] / "reference"
N_EVENTS, N_SAMPLES, N_FOUND, N_DRAWN = 30, 64, 7000, 8000


def spread(count):
    """Points that fill the unit cube evenly, and need no random generator."""
    return np.outer(np.arange(1, count + 1), np.sqrt([2, 3, 5])) % 1


def invented_data():
    """Posterior samples and found injections, with a prior that rises as the square of the distance."""
    share = spread(N_EVENTS)[:, None] + 0.1 * (spread(N_SAMPLES) - 0.5)
    mass_1, distance = 20 * 4 ** share[..., 0], 1000 * 6 ** share[..., 2]
    samples = mass_1, mass_1 * (0.6 + 0.3 * share[..., 1]), distance
    share = spread(N_FOUND)
    mass_1 = 5 * 60 ** share[:, 0]
    found = mass_1, mass_1 * share[:, 1], 300 * 100 ** share[:, 2]
    return [dict(zip(DETECTOR, x, strict=True)) | {"ln_prior": 2 * np.log(x[2])} for x in (samples, found)]


@pytest.fixture(scope="module")
def page():
    return run_cells("bbh/paper_route", until="def icarogw_likelihood")


@pytest.mark.parametrize("n_parameters", [11, 3])
def test_errors_are_those_of_gwfish_at_its_default_step(page, n_parameters):
    reference = pd.read_csv(REFERENCE / "gwfish_default_step.csv")
    matrices = np.array(list(page["gwfish_matrices"](reference, bbh.network(bbh.Fit()))))
    np.testing.assert_allclose(matrices[:, 2, 2] ** 0.5, reference["snr"], rtol=2e-3)
    covariance = page["gwfish_covariance"](reference, matrices[:, :n_parameters, :n_parameters])
    ratios = np.sqrt(np.einsum("eii->ei", covariance)) / reference.filter(like=f"_of_{n_parameters}")
    # The mass errors are LAL's round-off, which differs between processors. A safe step gives 100 times more.
    np.testing.assert_allclose(np.log(ratios.median()[:2]), 0, atol=np.log(2))
    assert ratios.median().iloc[2] == pytest.approx(1, abs=0.05)


def test_likelihood_and_cuts_are_those_of_icarogw(page):
    reference, run = pd.read_csv(REFERENCE / "icarogw_log_likelihood.csv"), bbh.Fit()
    samples, found = invented_data()
    likelihood = page["icarogw_likelihood"](run, samples, Injections(found, N_DRAWN))
    priors = bbh.priors(run)
    ours = estimates(likelihood, dict(reference[list(priors.free)]) | priors.fixed)
    # The reference's note explains the gap, and the one point that is left out.
    rows = (reference["least_event_ess"] > 1).to_numpy()
    np.testing.assert_allclose(ours.log_likelihood[rows], reference["log_likelihood"][rows], atol=0.15)
    np.testing.assert_allclose(
        ours.event_ess.min(axis=1)[rows], reference["least_event_ess"][rows], rtol=0.01
    )
    np.testing.assert_allclose(
        1 / (1 / ours.selection_ess - 1 / N_DRAWN), reference["injection_ess"], rtol=0.01
    )
    np.testing.assert_array_equal(likelihood.terms.variance_cut.closeness(ours) > 1, reference["is_cut"])
