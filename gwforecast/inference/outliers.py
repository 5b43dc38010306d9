"""Events that the fitted model cannot explain.

A quadrature keeps each event's term above a floor, so that its logarithm has a slope everywhere. A fit
would pass over an event that stays on that floor, and report a population that could not have made it.
"""

import numpy as np

from gwforecast.errors import InputError
from gwforecast.inference.information import terms_at
from gwforecast.inference.likelihood import Likelihood
from gwforecast.inference.priors import Priors


def require_explained(likelihood: Likelihood, priors: Priors, points: np.ndarray) -> None:
    """Refuse a catalogue with an event that is on the floor at all of these points in normal variables."""
    if likelihood.floor is None:
        return
    is_lost = np.ones(likelihood.n_events, bool)
    for point in points:
        is_lost &= terms_at(likelihood, priors, point) < likelihood.floor
        if not is_lost.any():
            return
    raise InputError(
        f"the fitted model cannot explain {is_lost.sum():,} of the {len(is_lost):,} detected mergers: "
        "widen its priors on the masses, fit another model, or leave those sources out"
    )
