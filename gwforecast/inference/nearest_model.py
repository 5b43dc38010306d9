"""How near a simpler model can come to the true one: the bias of its fit, and the events that expose it.

With r each detection's likelihood under the simpler model over that under the true one,

    D = ln ⟨r⟩ - ⟨ln r⟩

over detections of the true population is the Kullback-Leibler divergence in one event. ⟨r⟩ is 1 on average.
Its term cancels the sample's luck to first order, so a few thousand events give D however small it is. A
large fit of the simpler model tends to where D is least, and N events then prefer the truth by Δχ² = 2 N D.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from gwforecast.errors import ConvergenceError
from gwforecast.inference.information import around, differences
from gwforecast.inference.priors import Priors
from gwforecast.populations.parameters import Parameters

# The prior counts as it would in so large a fit. It only holds what the events leave undecided.
_N_EVENTS = 1e6
_TOLERANCE = 0.003
_MAX_STEPS = 60
_DAMPINGS = 10.0 ** np.arange(10)


class Nearest(NamedTuple):
    """The simpler model's best `values`, and the Δχ² that one event has against it on average."""

    values: dict[str, float]
    chi_squared: float


def nearest_model(
    terms: Callable[[dict[str, float]], Any], true_terms: Any, priors: Priors, start: Parameters
) -> Nearest:
    """Minimise D from `start`, by Levenberg-Marquardt steps.

    Parameters
    ----------
    terms : function
        Gives each simulated detection's term of ln L, from values of the simpler model's free parameters.
    true_terms : array
        The same under the population that they were drawn from.
    """

    def values(normal: np.ndarray) -> dict[str, float]:
        return {name: float(value) for name, value in priors.free_values(normal).items()}

    def ln_ratios(normal: np.ndarray) -> np.ndarray:
        return np.asarray(terms(values(normal))) - np.asarray(true_terms)

    def divergence(normal: np.ndarray) -> float:
        each = ln_ratios(normal)
        return float(logsumexp(each, b=1 / len(each)) - each.mean())

    def cost(normal: np.ndarray) -> float:
        return divergence(normal) + float(normal @ normal) / 2 / _N_EVENTS

    normal = priors.well_inside(start)
    for _ in range(_MAX_STEPS):
        scores = differences(np.array([ln_ratios(point) for point in around(normal)]))
        slope = scores @ softmax(ln_ratios(normal)) - scores.mean(axis=1) + normal / _N_EVENTS
        information, prior = np.atleast_2d(np.cov(scores)), np.eye(len(normal)) / _N_EVENTS
        trials = [normal, *(normal - np.linalg.solve(information + x * prior, slope) for x in _DAMPINGS)]
        costs = np.array([cost(trial) for trial in trials])
        normal = trials[costs.argmin()]
        if costs.min() >= (1 - _TOLERANCE) * costs[0]:
            return Nearest(values(normal), 2 * divergence(normal))
    raise ConvergenceError(f"the nearest simpler model was not found in {_MAX_STEPS} steps")
