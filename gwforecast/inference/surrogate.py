"""The cheap posterior that a sampler follows: a few weighted events, and a change of variables.

Both are learnt in the warm-up. Each draw is corrected against the real likelihood, so a poor
surrogate costs time and never accuracy.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gwforecast.catalogues.rows import evenly_spaced
from gwforecast.inference.information import terms_at
from gwforecast.inference.likelihood import Likelihood
from gwforecast.inference.priors import Priors
from gwforecast.inference.transport import Transport

#: The warm-up draws at which every event's term is found, to choose the subset.
LEARNING_POINTS = 512
_EVENTS_A_ROUND = 12
# The s.d. of its error in ln L up to which a rougher likelihood saves more than its refusals cost.
_ROUGHEST = 0.4

#: A cheaper and less exact likelihood of the events with these indices.
type Rough = Callable[[np.ndarray], Likelihood]


class Surrogate(NamedTuple):
    """The events of `likelihood`, each counted `weights` times, in the latent variables of `transport`."""

    likelihood: Likelihood
    weights: np.ndarray
    transport: Transport


def learn_surrogate(
    likelihood: Likelihood,
    priors: Priors,
    draws: np.ndarray,
    is_early: bool,
    rough: Sequence[Rough] = (),
    n_points: int = LEARNING_POINTS,
) -> Surrogate:
    """From warm-up draws in normal variables, of which `n_points` choose the events.

    Early draws are too few, and too far out, to show curvature.
    """
    if is_early:
        covariance = np.atleast_2d(np.cov(draws.T))
        covariance = covariance + 1e-6 * np.diag(np.diag(covariance) + 1e-9)
        transport = Transport.gaussian(draws.mean(axis=0), covariance)
    else:
        transport = Transport.fit(draws)
    if likelihood.surrogate or not likelihood.separable:
        return Surrogate(likelihood.surrogate or likelihood, np.ones(likelihood.n_events), transport)
    indices, weights = choose_events(likelihood, priors, draws[evenly_spaced(len(draws), n_points)])
    subset = likelihood.subset(indices)
    points = draws[evenly_spaced(len(draws), 64)]
    for cheaper in (of(indices) for of in rough):
        with np.errstate(invalid="ignore"):
            errors = [weights @ (terms_at(cheaper, priors, x) - terms_at(subset, priors, x)) for x in points]
            # By the median, since early draws can lie far off the posterior.
            if 1.5 * np.median(np.abs(errors - np.median(errors))) < _ROUGHEST:
                return Surrogate(cheaper, weights, transport)
    return Surrogate(subset, weights, transport)


def choose_events(
    likelihood: Likelihood, priors: Priors, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Indices and weights of the `subset_size` events that best follow ln L across these points."""
    n_events, size = likelihood.n_events, likelihood.subset_size
    if n_events <= size:
        # Padded, so that catalogues of every size share one compiled sampler.
        return np.arange(size) % n_events, (np.arange(size) < n_events).astype(float)
    terms = (terms_at(likelihood, priors, point).astype(np.float32) for point in points)
    possible = np.fromiter((row for row in terms if np.isfinite(row).all()), (np.float32, n_events))
    return weighted_subset(possible, size)


def weighted_subset(terms: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Indices and weights of `size` events, from `terms` of shape (points, events), which is overwritten.

    The events' terms, as functions of the parameters, span a space of few dimensions. So a greedy
    non-negative least-squares fit finds a small subset that reproduces their sum (a Bayesian coreset:
    Campbell & Broderick 2019, arXiv:1710.05053). Spare places have zero weight.
    """
    from scipy.optimize import nnls

    total = terms.sum(axis=1, dtype=float)
    # Far down the posterior's side, ln L need only be right to a fraction of its fall.
    care = (1 / (1 + np.maximum(np.quantile(total, 0.9) - total, 0) / 15)).astype(terms.dtype)
    terms -= care**2 @ terms / (care @ care)
    terms *= care[:, None]
    target = terms.sum(axis=1, dtype=float)
    lengths = np.sqrt(np.einsum("pe,pe->e", terms, terms)) + 1e-12
    chosen, weights, residual = np.zeros(0, int), np.zeros(0), target
    for _ in range(4 * size // _EVENTS_A_ROUND):
        room = min(_EVENTS_A_ROUND, size - len(chosen))
        if room == 0 or residual.std() < 1e-3:
            break
        chosen = np.append(chosen, _most_useful(terms, lengths, chosen, residual, room))
        weights = nnls(terms[:, chosen].astype(float), target, maxiter=100 * size)[0]
        chosen, weights = chosen[weights > 0], weights[weights > 0]
        residual = target - terms[:, chosen] @ weights
    spare = (0, size - len(chosen))
    return np.pad(chosen, spare), np.pad(weights, spare)


def _most_useful(
    terms: np.ndarray, lengths: np.ndarray, chosen: np.ndarray, residual: np.ndarray, count: int
) -> list[int]:
    """The events whose terms point along the residual, and not along those already chosen or each other."""
    alignment = residual.astype(terms.dtype) @ terms / lengths
    candidates = np.argsort(-alignment)[:600]
    columns = terms[:, candidates] / lengths[candidates].astype(float)
    basis = np.linalg.qr(terms[:, chosen].astype(float))[0]
    columns -= basis @ (basis.T @ columns)
    picked = []
    for _ in range(count):
        norms = np.linalg.norm(columns, axis=0) + 1e-5
        best = np.argmax(residual @ columns / norms)
        direction = columns[:, best] / norms[best]
        columns -= np.outer(direction, direction @ columns)
        picked.append(candidates[best])
    return picked
