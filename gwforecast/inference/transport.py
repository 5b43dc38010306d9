"""A learnt change of variables that makes a posterior nearly a standard normal, for NUTS to cross.

Taken in order from the widest, each parameter is a quadratic function of the latent variables
before it, plus its own latent variable times a width that depends on them. That straightens the
curved ridges and funnels that a dense metric cannot. The map is triangular, so it is fitted by one
regression a parameter, and its Jacobian is the product of the widths.
"""

from typing import Any, NamedTuple

import numpy as np
from jax import Array

from gwforecast.runtime import jnp

# A term is kept if it lowers the residual variance by this many parts in the number of points.
_EVIDENCE = 30.0


class Transport(NamedTuple):
    """normal_i = centre_i + (linear y)_i + yᵀ quadratic_i y + y_i exp(ln_width_i + (widening y)_i)."""

    order: np.ndarray
    centre: np.ndarray
    linear: np.ndarray
    quadratic: np.ndarray
    ln_width: np.ndarray
    widening: np.ndarray

    @classmethod
    def gaussian(cls, centre: np.ndarray, covariance: np.ndarray) -> "Transport":
        factor, n = np.linalg.cholesky(covariance), len(centre)
        ln_width = np.log(np.diag(factor))
        return cls(np.arange(n), centre, np.tril(factor, -1), np.zeros((n, n, n)), ln_width, np.zeros((n, n)))

    @classmethod
    def fit(cls, points: np.ndarray) -> "Transport":
        """From posterior draws of shape (draws, parameters)."""
        n = points.shape[1]
        fitted = cls.gaussian(np.zeros(n), np.eye(n))._replace(order=np.argsort(-points.std(axis=0)))
        latent, constant = np.zeros_like(points), np.ones((len(points), 1))
        for place, i in enumerate(fitted.order):
            before = fitted.order[:place]
            j, k = (before[index] for index in np.triu_indices(place))
            needed, curved = np.hstack([constant, latent[:, before]]), latent[:, j] * latent[:, k]
            width = constant[:, 0]
            for _ in range(2):
                scale = width[:, None]
                straight, bend = _sparse_regression(needed / scale, curved / scale, points[:, i] / width)
                residual = points[:, i] - needed @ straight - curved @ bend
                ln_size = np.log(np.abs(residual) + 0.3 * residual.std() + 1e-12)
                widening = _sparse_regression(constant, latent[:, before], ln_size)[1]
                width = np.exp(latent[:, before] @ widening)
            spread = (residual / width).std() + 1e-9
            latent[:, i] = residual / (width * spread)
            fitted.centre[i], fitted.linear[i, before], fitted.quadratic[i, j, k] = (
                straight[0],
                straight[1:],
                bend,
            )
            fitted.ln_width[i], fitted.widening[i, before] = np.log(spread), widening
        return fitted

    def forward(self, latent: Array) -> tuple[Array, Array]:
        """The normal variables, and ln of the Jacobian."""
        mean, ln_width = self._mean_and_ln_width(latent)
        return mean + latent * jnp.exp(ln_width), ln_width.sum()

    def inverse(self, normal: np.ndarray) -> np.ndarray:
        latent = np.zeros_like(normal)
        for i in self.order:
            mean, ln_width = self._mean_and_ln_width(latent)
            latent[i] = (normal[i] - mean[i]) * np.exp(-ln_width[i])
        return latent

    def _mean_and_ln_width(self, latent: Any) -> tuple[Any, Any]:
        mean = self.centre + (self.linear + self.quadratic @ latent) @ latent
        return mean, self.ln_width + self.widening @ latent


def _sparse_regression(needed: np.ndarray, optional: np.ndarray, target: np.ndarray) -> list[np.ndarray]:
    """Least-squares coefficients of all `needed` columns, and of the `optional` ones that earn a place."""
    columns, kept = np.hstack([needed, optional]), list(range(needed.shape[1]))
    while True:
        basis = np.linalg.qr(columns[:, kept])[0]
        residual, fresh = target - basis @ (basis.T @ target), columns - basis @ (basis.T @ columns)
        gains = (residual @ fresh) ** 2 / (np.sum(fresh**2, axis=0) + 1e-9)
        if gains.max() <= _EVIDENCE * np.mean(residual**2) + 1e-18:
            break
        kept.append(int(gains.argmax()))
    coefficients = np.zeros(columns.shape[1])
    coefficients[kept] = np.linalg.lstsq(columns[:, kept], target)[0]
    return np.split(coefficients, [needed.shape[1]])
