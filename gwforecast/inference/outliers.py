"""Events that the fitted model cannot explain.

A quadrature keeps each event's term above a floor, so that its logarithm has a slope everywhere. A fit
would pass over an event that stays on that floor, and report a population that could not have made it.
"""

import numpy as np

from gwforecast.errors import InputError
from gwforecast.inference.information import terms_at
from gwforecast.inference.likelihood import Likelihood
from gwforecast.inference.priors import Priors


def count_unexplained(likelihood: Likelihood, priors: Priors, points: np.ndarray) -> int:
    """How many events are on the floor at all of these points in normal variables."""
    is_lost = np.full(likelihood.n_events, likelihood.floor > -np.inf)
    for point in points:
        if is_lost.any():
            is_lost &= terms_at(likelihood, priors, point) < likelihood.floor
    return int(is_lost.sum())


def require_explained(likelihood: Likelihood, priors: Priors, points: np.ndarray) -> None:
    """Refuse a catalogue that has any such event."""
    if n_lost := count_unexplained(likelihood, priors, points):
        raise InputError(
            f"the fitted model cannot explain {n_lost:,} of the {likelihood.n_events:,} detected mergers: "
            "widen its priors on the masses, fit another model, or leave those sources out"
        )
