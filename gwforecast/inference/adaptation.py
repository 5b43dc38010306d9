"""The warm-up of the independence sampler: a weighted subset of the events, and a flow that matches it.

A proposal that has lost the end of a curved ridge never goes there, so no weight, R-hat or Pareto k shows
the loss. Each round therefore also climbs onto the ridge at both ends of each wide variable. The flow is
fitted to those points too, and is only used once it covers them.
"""

from functools import partial

import numpy as np
from jax import Array
from scipy import special
from tqdm import tqdm

from gwforecast.errors import ConvergenceError
from gwforecast.inference.diagnostics import pareto_k
from gwforecast.inference.flow import N_WIDE, Flow
from gwforecast.inference.information import find_mode
from gwforecast.inference.likelihood import Likelihood, not_a_number
from gwforecast.inference.priors import Priors
from gwforecast.inference.surrogate import choose_events
from gwforecast.populations.parameters import Parameters
from gwforecast.runtime import jax, jnp

#: Above this, importance weights have too heavy a tail to be trusted.
MAX_PARETO_K = 0.7
#: The least share of the flow's points that a chain on the subset must accept.
MIN_ACCEPTANCE = 0.25
# The points that the first subset is learnt from, and the one that is kept.
_LEARNING_POINTS = (96, 256)
# The rounds on the first subset, and the most on the second.
_ROUNDS = (2, 5)
# The warm-up goes this much farther than the proposal in the wide variables, to learn their tails.
_REACH = 1.7
# A posterior's s.d. over its prior's, above which a variable must be one of the flow's wide ones.
_WIDE_SD = 0.25
# How far out ridges are looked for, in s.d., unless the priors end sooner.
_RIDGE_DISTANCES = np.linspace(0, 4.5, 46)
# A ridge is lost where ln L falls by less than the first, and ln(weight) rises by more than the second.
_RIDGE_FALL, _RIDGE_RISE = 5.0, 3.0
_TRIAL_POINTS = 1000
_MAX_TRIES = 30
_BATCH = 16


class PoorProposalError(ConvergenceError):
    """The flow is too unlike this posterior, which is one for `chains`."""


class Subset:
    """Some of the events, each counted `weights` times."""

    def __init__(self, likelihood: Likelihood, priors: Priors, rows: np.ndarray, weights: np.ndarray) -> None:
        self.priors, self.rows, self.weights = priors, rows, weights
        # Its ln L is many tiny steps, which a GPU takes more slowly than a CPU.
        self.likelihood = jax.device_put(likelihood.subset(rows), jax.devices("cpu")[0])

    def ln_likelihood(self, normal: np.ndarray) -> np.ndarray:
        """At each point, and minus infinity outside the priors."""
        values, inside = np.full(len(normal), -np.inf), np.flatnonzero(np.isfinite(normal).all(axis=1))
        for batch in np.resize(inside, (-(-len(inside) // _BATCH), _BATCH)):
            values[batch] = _weighted_sums(self.likelihood, self.priors, self.weights, normal[batch])
        if np.isnan(values).any():
            raise not_a_number(self.priors.from_normal(normal[np.isnan(values)][0]))
        return values


@partial(jax.jit, static_argnames="priors")
def _weighted_sums(likelihood: Likelihood, priors: Priors, weights: Array, points: Array) -> Array:
    terms = jax.lax.map(lambda normal: likelihood.per_event(priors.from_normal(normal)), points)
    return jnp.where(weights > 0, terms, 0) @ weights


def propose(
    flow: Flow, n_points: int, rng: np.random.Generator, reach: float = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Points that the priors allow, in normal variables, and ln of their density if the `reach` is 1."""
    stretch = np.where(np.arange(len(flow.centre)) < N_WIDE, reach, 1)
    found = np.zeros((0, len(stretch) + 1))
    for _ in range(_MAX_TRIES):
        batch = np.column_stack(flow.forward(stretch * flow.deviates(n_points, rng)))
        found = np.vstack([found, batch[np.isfinite(batch).all(axis=1)]])
        if len(found) >= n_points:
            return found[:n_points, :-1], found[:n_points, -1]
    raise PoorProposalError("the priors exclude nearly all of the proposal")


def adapt(
    likelihood: Likelihood, priors: Priors, start: Parameters, rng: np.random.Generator
) -> tuple[Flow, Subset, np.ndarray, np.ndarray, np.ndarray]:
    """A flow, a subset, and some of the flow's points with the subset's ln L and ln of their weights."""
    mode, covariance = find_mode(likelihood, priors, start, tolerance=1.0)
    if np.sum(np.linalg.eigvalsh(covariance) > _WIDE_SD**2) > N_WIDE:
        raise PoorProposalError("too many parameters are nearly as wide as their priors")
    flow = Flow.gaussian(priors, mode, covariance)
    n_points = 2 * flow.n_coefficients + 100
    with tqdm(desc="warm-up", unit=" rounds", leave=False) as progress:
        for is_kept, n_learning, n_rounds in zip((False, True), _LEARNING_POINTS, _ROUNDS, strict=True):
            points = propose(flow, n_learning, rng, _REACH)[0]
            subset = Subset(likelihood, priors, *choose_events(likelihood, priors, points))
            seen, values = np.zeros((0, len(mode))), np.zeros(0)
            for index in range(n_rounds + is_kept):
                ridges, heights, is_covered = _follow_ridges(flow, subset)
                if is_kept and index > 1 and is_covered:
                    points, ln_density = propose(flow, _TRIAL_POINTS, rng)
                    ln_weights = (ln_subset := subset.ln_likelihood(points)) - ln_density
                    if acceptance(ln_weights) >= MIN_ACCEPTANCE and pareto_k(ln_weights) <= MAX_PARETO_K:
                        return flow, subset, points, ln_subset, ln_weights
                    seen, values = np.vstack([seen, points]), np.append(values, ln_subset)
                if index < n_rounds:
                    points = propose(flow, n_points, rng, _REACH)[0]
                    seen = np.vstack([seen, ridges, points])
                    values = np.concatenate([values, heights, subset.ln_likelihood(points)])
                    flow = flow.fitted(seen[values > -np.inf], values[values > -np.inf])
                    progress.update()
    raise PoorProposalError("the proposal misses a ridge, or its weights are too uneven")


def _follow_ridges(flow: Flow, subset: Subset) -> tuple[np.ndarray, np.ndarray, bool]:
    """Hold each wide variable far out, and take two Newton steps uphill in the others.

    Returns some points on the way, ln L at each, and whether the flow covers the places that were reached.
    """
    axes = np.eye(len(flow.centre))
    starts = []
    for direction in (*axes[:N_WIDE], *-axes[:N_WIDE]):
        is_inside = np.isfinite(flow.forward(np.outer(_RIDGE_DISTANCES, direction))[0]).all(axis=1)
        farthest = _RIDGE_DISTANCES[is_inside].max(initial=0.1)
        starts += [0.65 * farthest * direction, 0.95 * farthest * direction]
    y = np.array(starts)
    is_held, offsets = y != 0, np.vstack([0 * axes[0], axes, -axes])
    for _ in range(2):
        around = flow.forward((y[:, None] + offsets).reshape(-1, len(axes)))[0]
        heights = subset.ln_likelihood(around)
        middle, up, down = np.split(heights.reshape(len(y), -1), [1, 1 + len(axes)], axis=1)
        with np.errstate(invalid="ignore"):
            steps = (up - down) / 2 / np.maximum(2 * middle - up - down, 0.5)
        y = y + np.where(is_held | ~np.isfinite(steps), 0, steps.clip(-6, 6))
    ends, ln_density = flow.forward(np.vstack([0 * axes[0], y]))
    reached = subset.ln_likelihood(ends)
    with np.errstate(invalid="ignore"):
        fall = reached.max() - reached
        excess = reached - ln_density - (reached - ln_density)[0]
    is_lost = (fall < _RIDGE_FALL) & ~(excess < _RIDGE_RISE)
    return np.vstack([around[::3], ends]), np.append(heights[::3], reached), not is_lost.any()


def acceptance(ln_weights: np.ndarray) -> float:
    """That of a chain whose proposals have such weights: the mean of min(w, w') over the mean of w."""
    weights = special.softmax(np.sort(ln_weights)[::-1])
    return float(weights @ (2 * np.arange(len(weights)) + 1)) / len(weights)
