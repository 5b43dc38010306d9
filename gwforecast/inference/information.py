"""What a catalogue can tell, without sampling: scores and the population Fisher matrix.

An event's score is the gradient of its term of ln L. At the true parameters the scores average to
zero, and their covariance is the information in one event.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from jax import Array

from gwforecast.errors import InputError
from gwforecast.inference.likelihood import Likelihood
from gwforecast.inference.priors import Priors
from gwforecast.inference.sample_average import not_a_number
from gwforecast.populations.parameters import Parameters
from gwforecast.runtime import jax

# In normal variables: far above float32's round-off, far below any feature of one event's term.
_STEP = 2e-3
#: A forecast is trusted where the data leave less than this share of the prior's width.
DATA_DOMINATED = 1 / 3


@partial(jax.jit, static_argnames=("prepare", "priors"))
def _prepared(prepare: Any, priors: Priors, shared: Any, normal: Array) -> tuple[Parameters, Any]:
    parameters = priors.from_normal(normal)
    return parameters, prepare(parameters, shared) if prepare else shared


def terms_at(likelihood: Likelihood, priors: Priors, normal: np.ndarray) -> np.ndarray:
    """Each event's term at one point in the priors' normal variables. NaN is an error."""
    # In two steps, so that a catalogue of a new size compiles only the second.
    parameters, shared = _prepared(likelihood.prepare, priors, likelihood.shared, normal)
    terms = np.asarray(replace(likelihood, prepare=None, shared=shared, steering=None).per_event(parameters))
    if np.isnan(terms).any():
        raise not_a_number(parameters)
    return terms


def scores(likelihood: Likelihood, priors: Priors, normal: np.ndarray) -> np.ndarray:
    """Shape (free parameters, events), in normal variables. Differences need no code compiled for them."""
    steps = _STEP * np.eye(len(normal))
    rises = [
        terms_at(likelihood, priors, normal + s) - terms_at(likelihood, priors, normal - s) for s in steps
    ]
    return np.array(rises) / (2 * _STEP)


def mean_score_significance(likelihood: Likelihood, priors: Priors, truth: Parameters) -> dict[str, float]:
    """Each parameter's mean score in standard errors: N(0, 1) if the likelihood fits the simulation."""
    each = scores(likelihood, priors, priors.to_normal(truth))
    significance = each.mean(axis=1) / each.std(axis=1) * np.sqrt(likelihood.n_events)
    return dict(zip(priors.free, significance.tolist(), strict=True))


def find_mode(likelihood: Likelihood, priors: Priors, start: Parameters) -> tuple[np.ndarray, np.ndarray]:
    """Climb from `start` towards the posterior's peak in normal variables, by Fisher scoring.

    Returns the point reached and the covariance of the Gaussian that the information there implies.
    """
    likelihood = likelihood.steering or likelihood

    def ln_posterior(normal: np.ndarray) -> float:
        return terms_at(likelihood, priors, normal).sum() - normal @ normal / 2

    normal = priors.well_inside(start)
    if not np.isfinite(ln_posterior(normal)):
        raise InputError("the likelihood is zero where the fit starts: check that the priors allow the data")
    for _ in range(30):
        with np.errstate(invalid="ignore"):
            each = np.nan_to_num(scores(likelihood, priors, normal), posinf=0, neginf=0)
        covariance = np.linalg.inv(each @ each.T + np.eye(len(normal)))
        step = covariance @ (each.sum(axis=1) - normal)
        trials = [normal + length * step for length in (0, 1 / 64, 1 / 16, 1 / 4, 1 / 2, 1, 3)]
        heights = np.array([ln_posterior(trial) for trial in trials])
        normal = trials[heights.argmax()]
        if heights.max() < heights[0] + 0.1:
            break
    return normal, covariance


@dataclass(frozen=True)
class Information:
    """The Fisher matrix of one event, in the normal variables of `priors`, at the true parameters."""

    priors: Priors
    centre: np.ndarray
    matrix: np.ndarray

    @classmethod
    def of(cls, likelihood: Likelihood, priors: Priors, truth: Parameters) -> Self:
        """Estimate it from a large simulated catalogue."""
        centre = np.clip(priors.to_normal(truth), -3, 3)
        return cls.from_scores(priors, centre, scores(likelihood, priors, centre))

    @classmethod
    def from_scores(cls, priors: Priors, centre: np.ndarray, each: np.ndarray) -> Self:
        """`each` has shape (free parameters, simulated events)."""
        return cls(priors, centre, np.atleast_2d(np.cov(each)))

    def covariance(self, n_events: float) -> np.ndarray:
        """The forecast for `n_events` in normal variables, with the prior's information added."""
        return np.linalg.inv(n_events * self.matrix + np.eye(len(self.centre)))

    def draws(self, n_events: float, n_draws: int = 20_000) -> dict[str, np.ndarray]:
        """Draws of the free parameters from the forecast, which keep within the priors."""
        deviates = np.random.default_rng(0).standard_normal((n_draws, len(self.centre)))
        return self.priors.free_values(
            self.centre + deviates @ np.linalg.cholesky(self.covariance(n_events)).T
        )

    def prior_dominated(self, n_events: float) -> Mapping[str, bool]:
        """The parameters whose forecast says more about the prior than about the data."""
        widths = np.sqrt(np.diag(self.covariance(n_events)))
        return dict(zip(self.priors.free, (widths > DATA_DOMINATED).tolist(), strict=True))
