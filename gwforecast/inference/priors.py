"""Independent priors, each written as a map from a standard normal variable.

Samplers work in those normal variables, where no parameter has an edge and the prior is N(0, 1).
"""

from collections.abc import Iterator, Mapping
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from jax import Array
from jax.scipy.special import ndtr, ndtri
from scipy import special

from gwforecast.errors import InputError, unknown_name
from gwforecast.runtime import jax, jnp

_BATCH = 4096
_SHARES = special.ndtr(np.linspace(-6, 6, 1201))


@dataclass(frozen=True)
class Uniform:
    minimum: float
    maximum: float

    def quantile(self, share: Array) -> Array:
        return self.minimum + (self.maximum - self.minimum) * share

    def cdf(self, value: Any) -> Any:
        return (value - self.minimum) / (self.maximum - self.minimum)

    def allows(self, value: float) -> bool:
        return self.minimum <= value <= self.maximum


@dataclass(frozen=True)
class LogUniform:
    minimum: float
    maximum: float

    def quantile(self, share: Array) -> Array:
        return self.minimum * jnp.exp(np.log(self.maximum / self.minimum) * share)

    def cdf(self, value: Any) -> Any:
        return np.log(np.maximum(value / self.minimum, 1)) / np.log(self.maximum / self.minimum)

    def allows(self, value: float) -> bool:
        return self.minimum <= value <= self.maximum


@dataclass(frozen=True)
class UnitNormal:
    """The prior of a parameter that is itself a normal variable."""

    def __repr__(self) -> str:
        return "Normal(mu=0, sigma=1)"

    def quantile(self, share: Array) -> Array:
        return ndtri(share)

    def cdf(self, value: Any) -> Any:
        return special.ndtr(value)

    def allows(self, value: float) -> bool:
        return abs(value) <= 3


@dataclass(frozen=True, repr=False)
class Tabulated:
    """Any other bilby prior, through its quantiles."""

    text: str
    quantiles: tuple[float, ...]

    def __repr__(self) -> str:
        return self.text

    def quantile(self, share: Array) -> Array:
        return jnp.interp(share, _SHARES, jnp.array(self.quantiles))

    def cdf(self, value: Any) -> Any:
        return np.interp(value, self.quantiles, _SHARES)

    def allows(self, value: float) -> bool:
        """Within three standard deviations, if it is a Gaussian."""
        return bool(abs(special.ndtri(self.cdf(value))) <= 3)


Prior = Uniform | LogUniform | UnitNormal | Tabulated


class Priors(Mapping[str, Prior | float]):
    """A prior, or a fixed value, for each parameter. Hashable, so that JAX can compile for it."""

    def __init__(self, entries: Mapping[str, Prior | float]) -> None:
        self._entries = dict(entries)
        self.free = {name: prior for name, prior in entries.items() if isinstance(prior, Prior)}
        self.fixed = {name: float(value) for name, value in entries.items() if not isinstance(value, Prior)}

    def __getitem__(self, name: str) -> Prior | float:
        return self._entries[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __eq__(self, other: object) -> bool:
        # The order counts: it is that of the normal variables.
        return isinstance(other, Priors) and list(self.items()) == list(other.items())

    def __hash__(self) -> int:
        return hash(tuple(self._entries.items()))

    def from_normal(self, normal: Any) -> dict[str, Any]:
        """All the parameters, from normal variables along the last axis in the order of `free`."""
        shares = ndtr(normal)
        values = {
            name: normal[..., i] if isinstance(prior, UnitNormal) else prior.quantile(shares[..., i])
            for i, (name, prior) in enumerate(self.free.items())
        }
        return values | self.fixed

    def free_values(self, normal: np.ndarray) -> dict[str, np.ndarray]:
        """The free parameters at any number of points, as NumPy arrays."""
        rows = normal.reshape(-1, len(self.free))
        # One padded shape, since JAX would compile anew for each length of chain.
        padded = np.pad(rows, ((0, -len(rows) % _BATCH), (0, 0))).reshape(-1, _BATCH, len(self.free))
        batches = [_from_normal(self, batch) for batch in padded]
        return {
            name: np.concatenate([batch[name] for batch in batches])[: len(rows)].reshape(normal.shape[:-1])
            for name in self.free
        }

    def to_normal(self, parameters: Mapping[str, Any]) -> np.ndarray:
        """The inverse of `from_normal`. A value on or beyond its prior's edge is moved just inside."""
        values = [np.asarray(parameters[name], dtype=float) for name in self.free]
        shares = [prior.cdf(value) for prior, value in zip(self.free.values(), values, strict=True)]
        normal = special.ndtri(np.clip(np.stack(shares, axis=-1), 1e-9, 1 - 1e-9))
        return np.where(self.unbounded, np.stack(values, axis=-1), normal)

    @property
    def unbounded(self) -> np.ndarray:
        """Which of the free parameters are their own normal variables, and so have no edge."""
        return np.array([isinstance(prior, UnitNormal) for prior in self.free.values()])

    def well_inside(self, parameters: Mapping[str, Any]) -> np.ndarray:
        """`to_normal`, kept clear of the priors' edges, where a search would find no slope."""
        return np.clip(self.to_normal(parameters), -2.5, 2.5)

    def describe(self) -> dict[str, str]:
        """Each prior as bilby writes it."""
        return {name: repr(prior) for name, prior in self.items()}

    def to_bilby(self) -> Any:
        """The same priors as a `bilby.core.prior.PriorDict`."""
        return bilby_priors(self.describe())

    def overridden(self, overrides: Mapping[str, float | str], prior_file: str | None = None) -> Priors:
        """These priors, with those of a bilby prior file and then `overrides` put in their place."""
        entries = dict(self)
        for name, prior in {**(_read_prior_file(prior_file) if prior_file else {}), **overrides}.items():
            if name not in self:
                raise unknown_name("parameter in the priors", name, self)
            entries[name] = _parse(name, prior) if isinstance(prior, str) else float(prior)
        result = Priors(entries)
        if not result.free:
            raise InputError("the priors fix every parameter, so there is nothing to fit")
        return result


_from_normal = jax.jit(Priors.from_normal, static_argnums=0)


@dataclass(frozen=True)
class Mirror:
    """An exchange of two parameters, (a, b) with (-b, -a), that leaves the likelihood as it was.

    Under flat priors a point and its image are equally likely, if the priors allow both.
    """

    priors: Priors
    names: tuple[str, str]

    @classmethod
    def of(cls, priors: Priors, names: tuple[str, str] | None) -> Mirror | None:
        """None unless both are free, with flat priors."""
        return cls(priors, names) if names and all(isinstance(priors[x], Uniform) for x in names) else None

    def divides(self, normal: np.ndarray) -> bool:
        """Whether over 1% of these points lie on each side."""
        return bool(0.01 < np.mean(self._values(normal).sum(axis=-1) < 0) < 0.99)

    def image(self, normal: np.ndarray) -> np.ndarray | None:
        """In normal variables, or None if the priors exclude it."""
        columns, low, high = self._ranges
        shares, image = (-self._values(normal)[::-1] - low) / (high - low), normal.copy()
        image[columns] = special.ndtri(shares)
        return image if np.isfinite(image).all() else None

    def _values(self, normal: np.ndarray) -> np.ndarray:
        columns, low, high = self._ranges
        return low + (high - low) * special.ndtr(normal[..., columns])

    @property
    def _ranges(self) -> tuple[list[int], np.ndarray, np.ndarray]:
        low, high = np.transpose([astuple(self.priors.free[name]) for name in self.names])
        return [list(self.priors.free).index(name) for name in self.names], low, high


def bilby_priors(texts: Mapping[str, str]) -> Any:
    """A bilby `PriorDict` from each prior's text."""
    from bilby.core.prior import PriorDict

    return PriorDict(dict(texts))


def _read_prior_file(path: str) -> dict[str, str]:
    try:
        lines = Path(path).expanduser().read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot read the prior file {path}: {error}") from None
    texts = {}
    for number, line in enumerate(lines, start=1):
        if line.strip() and not line.lstrip().startswith("#"):
            name, equals, text = line.partition("=")
            if not equals:
                raise InputError(f"{path}, line {number}: expected 'name = prior'")
            if name.strip() in texts:
                raise InputError(f"{path}, line {number}: {name.strip()} has a prior already")
            texts[name.strip()] = text.strip()
    if not texts:
        raise InputError(f"the prior file {path} holds no priors")
    return texts


def _parse(name: str, text: str) -> Prior | float:
    try:
        prior = bilby_priors({name: text})[name]
        quantiles = np.asarray(prior.rescale(_SHARES), dtype=float)
    except Exception as error:  # bilby's parser raises whatever the text provokes
        raise InputError(f"the prior of {name}, {text!r}, is not a bilby prior: {error}") from None
    if quantiles.shape != _SHARES.shape or not np.isfinite(quantiles).all():
        raise InputError(f"the prior of {name}, {text!r}, has no finite quantiles")
    if prior.is_fixed:
        return float(quantiles[0])
    if np.diff(quantiles).min() < 0 or quantiles[-1] <= quantiles[0]:
        raise InputError(f"the prior of {name}, {text!r}, is no distribution: its scale must be positive")
    kinds: dict[str, type[Uniform | LogUniform]] = {"Uniform": Uniform, "LogUniform": LogUniform}
    exact = kinds.get(type(prior).__name__)
    return exact(float(prior.minimum), float(prior.maximum)) if exact else Tabulated(text, tuple(quantiles))
