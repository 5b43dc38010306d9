"""A population is a sum of components, each a mass density times a rate.

    dN / (dm1 dm2 dz dt) = R0 Σ_k p_k(m1, m2 | z) ψ_k(z) (dVc/dz) / (1 + z),      Σ_k ψ_k(0) = 1

That is Califano et al., Eq. 10, for one component, and Toubiana & Dvorkin, Eq. 1-2, for two. Masses are
source-frame, in Msun. Every method takes all the parameters as one mapping, and is differentiable in them.
"""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
from jax import Array

from gwforecast.cosmology import Cosmology
from gwforecast.errors import InputError
from gwforecast.populations.parameters import Parameters, evaluate, model_defaults
from gwforecast.runtime import jax, jnp

#: No model reaches farther.
FARTHEST_REDSHIFT = 30.0

#: Gives `mass_1_source` and `mass_2_source` in Msun, and `redshift`, for so many mergers.
DrawSources = Callable[[np.random.Generator, int], dict[str, np.ndarray]]

#: The share of a true component that may lie outside its range of mass, or of mass ratio.
MAX_SHARE_OUTSIDE = 0.01

# Stands for a rate of zero today, as a distant burst has, so that the likelihood stays finite.
_SMALLEST_RATE = 1e-100
_DRAW_CELLS = 8192
_DRAW_SLICES = 96
_AREA_LN_STRETCH = np.linspace(0, np.log1p(FARTHEST_REDSHIFT), 80)
_LEGENDRE = np.polynomial.legendre.leggauss(96)


@dataclass(frozen=True)
class Component:
    """A sub-population. `mass_model` is the shape of one mass, and a subclass pairs it and gives the rate.

    Its parameters end in `_NAME` if it has a `name`, but for those that are `shared` with other components.
    """

    mass_model: Callable[..., Array]
    name: str = ""
    shared: tuple[str, ...] = ()
    #: The likelihood has no nodes below this m2 / m1.
    smallest_mass_ratio: ClassVar[float]

    def key(self, parameter: str) -> str:
        """What the population calls one of this component's parameters."""
        return f"{parameter}_{self.name}" if self.name and parameter not in self.shared else parameter

    def values(self, parameters: Parameters, names: Iterable[str]) -> dict[str, Any]:
        """Some of its parameters, under their plain names."""
        return {name: parameters[self.key(name)] for name in names}

    @property
    def evolves(self) -> bool:
        """Whether the masses depend on redshift."""
        return self._shape_evolves

    @property
    def _shape_evolves(self) -> bool:
        return "redshift" in inspect.signature(self.mass_model).parameters

    def mass_scale(self, parameters: Parameters, redshift: Any) -> Any:
        """The factor by which every mass has grown since z = 0.

        The two densities are of the grown masses. Shapes, ranges and `pair` are of masses without it.
        """
        return 1.0

    def mass_shape(self, parameters: Parameters, mass: Any, redshift: Any = 0.0) -> Array:
        """The mass model itself, unnormalised."""
        values = self.values(parameters, model_defaults(self.mass_model))
        return self.mass_model(mass, **values, **({"redshift": redshift} if self._shape_evolves else {}))

    def marginal_density(self, parameters: Parameters, mass: Any, redshift: Any = 0.0) -> Array:
        """The density per Msun of the mass that the model is for: m1, or for neutron stars m1 + m2."""
        nodes, weights = self.mass_quadrature(parameters)
        if self._shape_evolves:
            areas = self.tapered_shape(parameters, nodes, np.expm1(_AREA_LN_STRETCH)[:, None]) @ weights
            area = jnp.interp(jnp.log1p(redshift), _AREA_LN_STRETCH, areas)
        else:
            area = self.tapered_shape(parameters, nodes, 0.0) @ weights
        scale = self.mass_scale(parameters, redshift)
        return self.tapered_shape(parameters, mass / scale, redshift) / (area * scale)

    @property
    def defaults(self) -> dict[str, float]:
        """Its parameters under their plain names, at their defaults."""
        raise NotImplementedError

    def mass_range(self, parameters: Parameters) -> tuple[Any, float]:
        """Where that mass lies."""
        raise NotImplementedError

    def mass_quadrature(self, parameters: Parameters) -> tuple[Array, Array]:
        """Nodes and weights across `mass_range`."""
        return midpoint_rule(*self.mass_range(parameters), 1024)

    def tapered_shape(self, parameters: Parameters, mass: Any, redshift: Any) -> Array:
        """`mass_shape` as the population has it, but for its area."""
        raise NotImplementedError

    def mass_density(self, parameters: Parameters, mass_1: Any, mass_2: Any, redshift: Any = 0.0) -> Array:
        """p(m1, m2 | z), per Msun²."""
        raise NotImplementedError

    def shares_outside(self, parameters: Parameters, redshift: Any) -> Array:
        """The shares of its model that `mass_range` cuts off, and that lie below `smallest_mass_ratio`."""
        raise NotImplementedError

    def pair(self, parameters: Parameters, mass: np.ndarray, uniform: np.ndarray) -> tuple[Any, Any]:
        """m1 and m2, from draws of that mass and as many uniform numbers."""
        raise NotImplementedError

    def rate(self, parameters: Parameters, redshift: Any) -> Array:
        """Its mergers per comoving volume and source-frame time, unnormalised."""
        raise NotImplementedError


@dataclass(frozen=True)
class Population:
    """Some components, with no mergers beyond `max_redshift`.

    Each but the first has a parameter `fraction_NAME`: its share of the mergers that reach us, from within
    `counted_redshift` if that is nearer. The first has the rest. The parameters in `ordered` must rise, which
    tells like components apart.
    """

    components: tuple[Component, ...]
    max_redshift: float
    counted_redshift: float = FARTHEST_REDSHIFT
    ordered: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        names = [part.key(x) for part in self.components for x in part.defaults if x not in part.shared]
        for name in names:
            if [*names, *self.fractions, *Cosmology._fields].count(name) > 1:
                raise InputError(f"two parameters would be called {name}; rename one, or its component")

    @property
    def fractions(self) -> list[str]:
        """The names of the components' shares."""
        return [f"fraction_{part.name}" for part in self.components[1:]]

    @property
    def defaults(self) -> dict[str, float]:
        """Every parameter but the cosmology's and the `fractions`, at its default."""
        values: dict[str, float] = {}
        for part in self.components:
            values = values | {part.key(name): value for name, value in part.defaults.items()} | values
        return values

    def shares(self, parameters: Parameters) -> Array:
        """Each component's share of the mergers."""
        others = [parameters[name] for name in self.fractions]
        return jnp.array([1.0 - sum(others), *others])

    def is_allowed(self, parameters: Parameters) -> Any:
        """Whether no share is negative, and the components are in order."""
        is_allowed = self.shares(parameters).min() >= 0
        for lower, upper in pairwise(self.ordered):
            is_allowed &= parameters[lower] < parameters[upper]
        return is_allowed

    def rate_shapes(self, parameters: Parameters, redshift: Any) -> Array:
        """Each ψ_k(z), along a new first axis."""
        scales: Any = [1.0]
        if self.fractions:
            end = np.log1p(min(self.max_redshift, self.counted_redshift))
            nodes = np.expm1(end * (_LEGENDRE[0] + 1) / 2)
            volume = Cosmology.from_parameters(parameters).comoving_volume_slope_gpc3(nodes) * _LEGENDRE[1]
            counts = jnp.array([part.rate(parameters, nodes) @ volume for part in self.components])
            scales = jnp.maximum(self.shares(parameters), 1e-30) / (counts + 1e-100)
        today, rates = (
            jnp.stack(
                [
                    scale * part.rate(parameters, z)
                    for scale, part in zip(scales, self.components, strict=True)
                ]
            )
            for z in (jnp.zeros(()), redshift)
        )
        return rates / jnp.maximum(today.sum(), _SMALLEST_RATE)

    def rate_shape(self, parameters: Parameters, redshift: Any) -> Array:
        """ψ(z): the whole merger rate per comoving volume and source-frame time, over today's."""
        return self.rate_shapes(parameters, redshift).sum(axis=0)

    def volume_rates_gpc3(self, parameters: Parameters, redshift: Any) -> Array:
        """Each ψ_k(z) (dVc/dz) / (1 + z): times R0, its mergers a year per unit redshift."""
        volume = Cosmology.from_parameters(parameters).comoving_volume_slope_gpc3(redshift)
        return self.rate_shapes(parameters, redshift) * volume / (1 + redshift)

    def marginal_density(self, parameters: Parameters, mass: Any, redshift: Any = 0.0) -> Array:
        """p(m1 | z) of black holes, or p(m1 + m2 | z) of neutron stars, per Msun."""
        rates = self.rate_shapes(parameters, redshift)
        densities = (part.marginal_density(parameters, mass, redshift) for part in self.components)
        return sum(map(jnp.multiply, rates, densities, strict=True)) / rates.sum(axis=0)

    def merger_density(self, parameters: Parameters, mass_1: Any, mass_2: Any, redshift: Any) -> Array:
        """dN / (dm1 dm2 dz dt) over R0, in Gpc³ / Msun²."""
        densities = (part.mass_density(parameters, mass_1, mass_2, redshift) for part in self.components)
        rates = self.volume_rates_gpc3(parameters, redshift)
        return jnp.asarray(sum(map(jnp.multiply, rates, densities, strict=True)))


class PopulationDraws:
    """Draws mergers from `population`, by inverting its tabulated distributions.

    There are `volume_gpc3` of them a year at unit local rate (Califano et al., Eq. 11). If there are several
    components, each merger has the number of its own as `component`.
    """

    def __init__(self, population: Population, parameters: Parameters) -> None:
        self._components, self._parameters = population.components, dict(parameters)
        self._ln_stretch, self._rates, masses = jax.device_get(_tabulate(population, self._parameters))
        if self._rates.max() > _SMALLEST_RATE**-0.9:
            raise InputError("the rate model is zero at redshift 0, so it cannot be normalised")
        for name, cells in [("rate", self._rates), *(("mass", cells) for _, cells in masses)]:
            if not (np.isfinite(cells).all() and cells.min() >= 0 and cells.sum(axis=-1).all()):
                raise InputError(f"the {name} model must be finite, never negative, and somewhere positive")
        require_in_range(population, self._parameters)
        self._redshift = cumulative(self._rates.sum(axis=0))
        self._masses = [(ln_mass, cumulative(cells)) for ln_mass, cells in masses]
        self.volume_gpc3 = float(self._redshift[-1])

    def __call__(self, rng: np.random.Generator, n: int) -> dict[str, np.ndarray]:
        uniform = rng.random((4, n))
        ln_stretch = np.interp(uniform[0] * self.volume_gpc3, self._redshift, self._ln_stretch)
        depth, drawn = ln_stretch / self._ln_stretch[-1], {"redshift": np.expm1(ln_stretch)}
        if len(self._components) > 1:
            below = self._rates.cumsum(axis=0)[:, (depth * _DRAW_CELLS).astype(int).clip(max=_DRAW_CELLS - 1)]
            drawn["component"] = np.sum(rng.random(n) * below[-1] > below, axis=0)
        masses = np.empty((2, n))
        for index, (part, (ln_mass, tables)) in enumerate(zip(self._components, self._masses, strict=True)):
            rows = np.flatnonzero(drawn.get("component", np.zeros(n)) == index)
            # A random choice between the two nearest slices interpolates the density between them.
            slices, first = (depth[rows] * (len(tables) - 1) + uniform[1, rows]).astype(int), uniform[2, rows]
            for number, table in enumerate(tables):
                first[slices == number] = np.interp(first[slices == number] * table[-1], table, ln_mass)
            masses[:, rows] = part.pair(self._parameters, np.exp(first), uniform[3, rows])
            masses[:, rows] *= part.mass_scale(self._parameters, drawn["redshift"][rows])
        return {"mass_1_source": masses[0], "mass_2_source": masses[1], **drawn}

    def redshift_holding(self, share: float) -> float:
        """The redshift within which every component has at least this share of its mergers."""
        ends = (np.interp(share * table[-1], table, self._ln_stretch) for table in cumulative(self._rates))
        return float(np.expm1(max(ends)))

    def mass_holding(self, share: float) -> float:
        """The same for the mass of their models, at any redshift."""
        ends = (
            np.interp(share * row[-1], row, ln_mass) for ln_mass, tables in self._masses for row in tables
        )
        farthest = np.expm1(self._ln_stretch[-1])
        growth = max(1, *(part.mass_scale(self._parameters, farthest) for part in self._components))
        return float(growth * np.exp(max(ends)))


def require_in_range(population: Population, parameters: Parameters) -> None:
    """Refuse a true population that would be cut short, or that its own likelihood excludes."""
    for lower, upper in pairwise(population.ordered):
        if parameters[lower] >= parameters[upper]:
            raise InputError(f"the true {lower} must be below {upper}, to tell them apart: set true_values")
    for part in population.components:
        redshifts = np.linspace(0, population.max_redshift, 4) if part.evolves else [0.0]
        by_mass, by_ratio = np.max([evaluate(part.shares_outside, parameters, z) for z in redshifts], axis=0)
        whose = f"the component {part.name}" if part.name else "the population"
        if by_mass > MAX_SHARE_OUTSIDE:
            low, high = part.mass_range(parameters)
            raise InputError(
                f"{by_mass:.0%} of the mass model of {whose} would be cut off: "
                f"it must lie between {low:g} and {high:,g} Msun"
            )
        if by_ratio > MAX_SHARE_OUTSIDE:
            raise InputError(
                f"{by_ratio:.0%} of {whose} has a mass ratio below {part.smallest_mass_ratio:g}, "
                "where the likelihood ends"
            )


def midpoint_rule(low: Any, high: Any, n_cells: int) -> tuple[Array, Array]:
    """Nodes and weights for an integral over mass, evenly spaced in its logarithm."""
    step = jnp.log(high / low) / n_cells
    nodes = low * jnp.exp(step * (np.arange(n_cells) + 0.5))
    return nodes, step * nodes


def cumulative(cells: np.ndarray) -> np.ndarray:
    """The sum of the cells before each edge, along the last axis."""
    return np.insert(np.cumsum(cells, axis=-1), 0, 0, axis=-1)


@partial(jax.jit, static_argnames="population")
def _tabulate(
    population: Population, parameters: Parameters
) -> tuple[Array, Array, list[tuple[Array, Array]]]:
    """Cell edges in ln(1 + z) and each component's mergers in them; and the same for its masses."""
    ln_stretch = jnp.linspace(0, np.log1p(population.max_redshift), _DRAW_CELLS + 1)
    redshift = jnp.expm1((ln_stretch[1:] + ln_stretch[:-1]) / 2)
    mergers = population.volume_rates_gpc3(parameters, redshift) * (1 + redshift) * ln_stretch[1]
    slices, masses = jnp.expm1(jnp.linspace(0, ln_stretch[-1], _DRAW_SLICES))[:, None], []
    for part in population.components:
        low, high = part.mass_range(parameters)
        nodes, weights = midpoint_rule(low, high, _DRAW_CELLS)
        cells = jnp.atleast_2d(part.tapered_shape(parameters, nodes, slices) * weights)
        masses.append((jnp.linspace(jnp.log(low), np.log(high), _DRAW_CELLS + 1), cells))
    return ln_stretch, mergers, masses
