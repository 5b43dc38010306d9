"""A change of variables, fitted to draws, that makes a posterior nearly a standard normal."""

from typing import Any, NamedTuple

import numpy as np
from jax import Array
from scipy.special import ndtr

from gwforecast.runtime import jax, jnp

# A term is kept if it lowers the residual variance by this many parts in the number of points.
_EVIDENCE = 20.0
# Where a ridge may turn, in s.d.
_BENDS = np.arange(-2.0, 3.0)
# Each direction has the tails of sinh(_TAIL y).
_TAIL = 0.3


class Transport(NamedTuple):
    """From latent variables y to the priors' normal variables x, one at a time from the widest:

        x_i = mean_i + exp(ln_scale_i) sinh(k y_i) / k

    The mean and the scale depend only on the variables before. That straightens curved ridges and funnels,
    and each direction is fitted by regression. They depend on s, which is the prior's cumulative
    distribution at x less `centre` and over `sd`: physics is smooth in that, and it is bounded, so a ridge
    goes on where there are no draws. `curves` holds the coefficients of `_features`, with shape
    (variables, mean or scale, features, variables).
    """

    order: np.ndarray
    centre: np.ndarray
    sd: np.ndarray
    offsets: np.ndarray
    curves: np.ndarray

    @classmethod
    def gaussian(cls, centre: np.ndarray, covariance: np.ndarray) -> Transport:
        n, factor = len(centre), np.linalg.cholesky(covariance)
        slopes = np.eye(n) - np.diag(factor)[:, None] * np.linalg.inv(factor)
        curves = np.zeros((n, 2, 2 + len(_BENDS) + n, n))
        curves[:, 0, 0] = np.tril(slopes, -1)
        offsets = np.column_stack([centre - slopes @ centre, np.log(np.diag(factor))])
        return cls(np.arange(n), np.zeros(n), np.ones(n), offsets, curves)

    @classmethod
    def fit(cls, points: np.ndarray) -> Transport:
        """From posterior draws of shape (draws, parameters)."""
        n, order = points.shape[1], np.argsort(-points.std(axis=0))
        points = points[:, order]
        shares = ndtr(points)
        blank = cls.gaussian(np.zeros(n), np.eye(n))
        fitted = blank._replace(order=order, centre=shares.mean(axis=0), sd=shares.std(axis=0) + 1e-12)
        features = _features(np, points, (shares - fitted.centre) / fitted.sd)
        kind, variable = np.indices(features.shape[1:])
        partner, constant = kind - 2 - len(_BENDS), np.ones((len(points), 1))
        for i, target in enumerate(points.T):
            straight = (variable < i) & (kind == 1)
            curved = (variable < i) & (kind != 1) & (partner <= variable)
            widening = (variable < i) & np.isin(kind, (1, 2 + len(_BENDS) // 2))
            needed, scale = np.hstack([constant, features[:, straight]]), constant
            for _ in range(2):
                line, bend = _sparse_regression(
                    needed / scale, features[:, curved] / scale, target / scale[:, 0]
                )
                residual = target - needed @ line - features[:, curved] @ bend
                ln_size = np.log(np.abs(residual) + 0.3 * residual.std() + 1e-12)
                growth = _sparse_regression(constant, features[:, widening], ln_size)[1]
                scale = np.exp(features[:, widening] @ growth)[:, None]
            fitted.offsets[i] = line[0], np.log((residual / scale[:, 0]).std() + 1e-9) - _TAIL**2
            means, scales = fitted.curves[i]
            means[straight], means[curved], scales[widening] = line[1:], bend, growth
        return fitted

    def forward(self, latent: Array) -> tuple[Array, Array]:
        """The normal variables, and ln of the Jacobian."""

        def place(known: Array, row: Any) -> tuple[Array, Array]:
            is_here, deviate, offsets, curves = row
            mean, ln_scale = offsets + _dot(
                curves, _features(jnp, known[0], (known[1] - self.centre) / self.sd)
            )
            value = mean + jnp.exp(_bounded(jnp, ln_scale)) * deviate
            new = jnp.stack([value, jax.lax.erfc(-value / np.sqrt(2)) / 2])
            return jnp.where(is_here, new[:, None], known), ln_scale

        rows = np.eye(len(latent), dtype=bool), jnp.sinh(_TAIL * latent) / _TAIL, self.offsets, self.curves
        known, ln_scales = jax.lax.scan(place, jnp.zeros((2, len(latent))), rows)
        ln_jacobian = jnp.sum(_bounded(jnp, ln_scales) + jnp.log(jnp.cosh(_TAIL * latent)))
        return known[0] @ (self.order[:, None] == np.arange(len(latent))), ln_jacobian

    def inverse(self, normal: np.ndarray) -> np.ndarray:
        ordered = normal[self.order]
        features = _features(np, ordered, (ndtr(ordered) - self.centre) / self.sd)
        mean, ln_scale = (self.offsets + _dot(self.curves, features)).T
        return np.arcsinh(_TAIL * (ordered - mean) * np.exp(-_bounded(np, ln_scale))) / _TAIL


def _features(numpy: Any, normal: Any, shares: Any) -> Any:
    """Along a new last axis but one: x, s, hyperbolas in s, and the products of s with every other."""
    row = shares[..., None, :]
    hyperbolas = numpy.sqrt(1 + (row - _BENDS[:, None]) ** 2)
    return numpy.concatenate([normal[..., None, :], row, hyperbolas, row * shares[..., None]], axis=-2)


def _dot(curves: Any, features: Any) -> Any:
    return curves.reshape(*curves.shape[:-2], -1) @ features.ravel()


def _bounded(numpy: Any, ln_scale: Any) -> Any:
    """Far from the draws, a fitted scale could overflow."""
    return numpy.clip(ln_scale, -25, 2)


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
