"""The information in a typical catalogue of a given size, where rare events hold much of the average.

One merger just past the edge of the mass distribution has a huge score. It would set the plain Fisher
matrix, and yet most small catalogues have no such event. The mean covariance over catalogues of N events
is, by the Sherman-Morrison formula and to leading order in the number of parameters over N, the C with

    1 / C = prior + N ⟨ s sᵀ / (1 + sᵀ C s) ⟩.

So no event counts for more than all the others together. For large N this is the plain Fisher forecast.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gwforecast.inference.information import Information
from gwforecast.inference.priors import Priors

_ITERATIONS = 12


@dataclass(frozen=True)
class TypicalInformation(Information):
    """`scores` has shape (free parameters, simulated events), and a mean of zero."""

    scores: np.ndarray

    @classmethod
    def from_scores(cls, priors: Priors, centre: np.ndarray, each: np.ndarray) -> Self:
        each = each - each.mean(axis=1, keepdims=True)
        return cls(priors, centre, each @ each.T / each.shape[1], each)

    def weights(self, n_events: float) -> np.ndarray:
        """1 / (1 + sᵀ C s) for each simulated event."""
        weights = np.ones(self.scores.shape[1])
        for _ in range(_ITERATIONS):
            weights = 1 / (1 + np.sum(self.scores * (self._given(weights, n_events) @ self.scores), axis=0))
        return weights

    def covariance(self, n_events: float) -> np.ndarray:
        return self._given(self.weights(n_events), n_events)

    def _given(self, weights: np.ndarray, n_events: float) -> np.ndarray:
        matrix = (self.scores * weights) @ self.scores.T / len(weights)
        return np.linalg.inv(n_events * matrix + np.eye(len(matrix)))
