"""The error of a likelihood's quadrature, found by comparing it with one on twice as many nodes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from gwforecast.errors import ConvergenceError
from gwforecast.inference.information import terms_at
from gwforecast.inference.likelihood import Likelihood
from gwforecast.inference.priors import Priors
from gwforecast.inference.surrogate import Rough

#: The rms error of ln L across a posterior that a fit accepts. No mean can move by more of its own s.d.
MAX_LN_LIKELIHOOD_ERROR = 0.3
#: Above this many events, nearly all of a fit's time goes on the likelihood, so its first grid is coarser.
LARGE_CATALOGUE = 50_000
# A grid has cut off a tail if, this many s.d. out, a finer one raises ln L by so much, to so near its peak.
# A Gaussian has fallen by 6.1 there.
_TAIL_DISTANCE, _TAIL_RISE, _TAIL_FALL = 3.5, 2.0, 7.0
# A fine grid takes tens of kilobytes an event.
_EVENTS_AT_ONCE = 10_000


class Settled(NamedTuple):
    """A grid, and the error in ln L that it leaves once `tilt` · (the normal variables) is added, if any."""

    refinement: int
    error: float
    tilt: np.ndarray | None = None


@dataclass(frozen=True)
class Quadrature:
    """A catalogue's likelihood on any grid: `likelihood(refinement, rows)` is that of some of its events.

    Grids are tried from the refinement `coarsest`, doubling as far as `finest`. `rough(rows)` is
    on a grid below all of those.
    """

    likelihood: Callable[[int, np.ndarray], Likelihood]
    n_events: int
    coarsest: int
    finest: int
    accepted_error: float = MAX_LN_LIKELIHOOD_ERROR
    rough: Rough | None = None

    def on(self, refinement: int) -> Likelihood:
        """The likelihood of every event."""
        return self.likelihood(refinement, np.arange(self.n_events))

    def cheaper(self) -> list[Rough]:
        """The likelihoods on the grids below `coarsest`, which chains may follow: the cheapest first."""
        halves = [self.coarsest >> power for power in range(self.coarsest.bit_length() - 1, 0, -1)]
        return [*filter(None, [self.rough]), *(partial(self.likelihood, factor) for factor in halves)]

    def refinements(self) -> Iterator[int]:
        """Ever finer grids, until there is none finer, which is a `ConvergenceError`."""
        refinement = self.coarsest
        while refinement <= self.finest:
            yield refinement
            refinement *= 2
        raise ConvergenceError(
            f"the quadrature still changes at refinement {refinement // 2}: "
            "the population has a step, or a feature too narrow for it"
        )

    def terms(
        self, priors: Priors, points: np.ndarray, refinement: int, rows: np.ndarray | None = None
    ) -> np.ndarray:
        """Each event's term of ln L at points in normal variables: shape (points, events)."""
        rows = np.arange(self.n_events) if rows is None else rows
        return np.hstack(list(self._parts(priors, points, refinement, rows)))

    def settle(
        self,
        priors: Priors,
        points: np.ndarray,
        spread: Callable[[np.ndarray], float] = np.std,
        tails: np.ndarray | None = None,
        max_tilt: float = 0.0,
    ) -> Settled:
        """The first refinement whose error in ln L, the `spread` of its change over `points`, is accepted.

        Nor may it hide any of the points `tails`, which a finer grid shows to be likely. An error as large as
        `max_tilt` is accepted too, if what remains of it without its linear part is.
        """
        grids, n_points = self.refinements(), len(points)
        points = points if tails is None else np.vstack([points, tails])
        coarse = self._totals(priors, points, refinement := next(grids))
        while True:
            fine = self._totals(priors, points, finer := next(grids))
            drawn = np.flatnonzero(np.isfinite(coarse[:n_points]))
            changes = fine[drawn] - coarse[drawn]
            error, tilt = float(spread(changes)), None
            if self.accepted_error / 2 < error <= max_tilt:
                left, slopes = _without_linear_part(points[drawn], changes)
                if left < error:
                    error, tilt = left, slopes
                    coarse = coarse + points @ tilt
            offset = np.median(fine[drawn] - coarse[drawn])
            is_hidden = (fine > coarse + offset + _TAIL_RISE) & (fine > fine.max() - _TAIL_FALL)
            if error <= self.accepted_error and not is_hidden[n_points:].any():
                return Settled(refinement, error, tilt)
            refinement, coarse = finer, fine

    def _totals(self, priors: Priors, points: np.ndarray, refinement: int) -> np.ndarray:
        """ln L at each point, without holding every event's term."""
        parts = self._parts(priors, points, refinement, np.arange(self.n_events))
        return np.sum([terms.sum(axis=1) for terms in parts], axis=0)

    def _parts(
        self, priors: Priors, points: np.ndarray, refinement: int, rows: np.ndarray
    ) -> Iterator[np.ndarray]:
        parts = np.array_split(rows, -(-len(rows) // _EVENTS_AT_ONCE))
        for part in tqdm(parts, desc=f"refinement {refinement}", leave=False, delay=2):
            likelihood = self.likelihood(refinement, part)
            yield np.array([terms_at(likelihood, priors, point) for point in points])


def _without_linear_part(points: np.ndarray, changes: np.ndarray) -> tuple[float, np.ndarray]:
    """The rms by which a plane through the other points misses each one, and the plane's slopes."""
    design = np.column_stack([points, np.ones(len(points))])
    inverse = np.linalg.pinv(design)
    slopes = inverse @ changes
    left_out = (changes - design @ slopes) / (1 - np.diag(design @ inverse))
    return float(np.std(left_out)), slopes[:-1]


def beyond(draws: np.ndarray) -> np.ndarray:
    """Points in both tails of each variable, with the others where their correlations put them."""
    covariance = np.atleast_2d(np.cov(draws.T))
    steps = _TAIL_DISTANCE * covariance / np.sqrt(np.diag(covariance))[:, None]
    return draws.mean(axis=0) + np.vstack([steps, -steps])
