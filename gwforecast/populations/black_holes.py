"""A component of merging black holes: how its two masses are tapered and paired.

p(m1) is a mass model times the taper S(m1), and p(m2 | m1) is m2^β S(m2) below m1. Each is normalised
after tapering, as in icarogw. `black_hole_models` has the shapes of p(m1) and of the rate.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from jax import Array

from gwforecast.errors import InputError
from gwforecast.interpolation import look_up
from gwforecast.populations.black_hole_models import drift_profile, madau_dickinson, power_law_peak
from gwforecast.populations.mixture import Component, cumulative, midpoint_rule
from gwforecast.populations.parameters import Parameters, evaluate, model_defaults
from gwforecast.runtime import jnp

#: No model reaches past these, in Msun.
LIGHTEST, HEAVIEST = 2.0, 1000.0
#: The parameters that every mass model gains: the mass-ratio slope and the taper.
PAIRING = {"beta": 1.1, "mmin": 5.1, "delta_m": 4.8}
#: A mass model with these parameters gives the lighter black hole a taper of its own.
COMPANION_TAPER = ("mmin_2", "delta_m_2")

_COMPANION_CELLS = 384
_DRAW_CELLS = 8192


def taper(mass: Any, mmin: Any, delta_m: Any) -> Array:
    """S(m), which rises smoothly from 0 at `mmin` to 1 at `mmin + delta_m` (Califano et al., Eq. 6-7)."""
    share = jnp.clip((mass - mmin) / jnp.maximum(delta_m, 1e-6), 1 / 40, 1 - 1 / 40)
    return jnp.where(mass > mmin, 1 / (1 + jnp.exp(1 / share + 1 / (share - 1))), 0.0)


@dataclass(frozen=True)
class BlackHoles(Component):
    """A mass model and a rate model, with no black hole above `heaviest` Msun.

    Its parameters are the two models' own, and `PAIRING`: the slope `beta` of the lighter mass, and the
    taper's start `mmin` and length `delta_m` in Msun. If the mass model has a parameter `drift_all`, both
    masses, and with them the tapers, are 1 + drift_all × 2z / (1 + z) times what they would be.
    """

    mass_model: Callable[..., Array] = power_law_peak
    rate_model: Callable[..., Array] = madau_dickinson
    heaviest: float = 200.0
    smallest_mass_ratio = 0.02

    def __post_init__(self) -> None:
        if shared := sorted(model_defaults(self.mass_model).keys() & model_defaults(self.rate_model).keys()):
            raise InputError(f"the mass and the rate model both have a parameter {shared[0]}; rename one")
        if len(self.defaults.keys() & COMPANION_TAPER) == 1:
            raise InputError("a companion's own taper needs both mmin_2 and delta_m_2")

    @property
    def defaults(self) -> dict[str, float]:
        return PAIRING | model_defaults(self.mass_model) | model_defaults(self.rate_model)

    @property
    def evolves(self) -> bool:
        return super().evolves or "drift_all" in self.defaults

    def mass_scale(self, parameters: Parameters, redshift: Any) -> Any:
        if "drift_all" not in self.defaults:
            return 1.0
        return 1 + parameters[self.key("drift_all")] * drift_profile(redshift)

    def step(self, parameters: Parameters) -> Any:
        """`mmax`, where the mass model may step, or None if it has none."""
        return parameters[self.key("mmax")] if "mmax" in self.defaults else None

    def taper(self, parameters: Parameters, mass: Any) -> Array:
        """S(m)."""
        return taper(mass, **self.values(parameters, ("mmin", "delta_m")))

    @property
    def tapers(self) -> tuple[tuple[str, str], tuple[str, str]]:
        """The names of the taper's start and length, for the heavier and for the lighter mass."""
        heavier = "mmin", "delta_m"
        return heavier, COMPANION_TAPER if COMPANION_TAPER[0] in self.defaults else heavier

    def companion_taper(self, parameters: Parameters, mass_2: Any) -> Array:
        """S(m2)."""
        return taper(mass_2, *self.values(parameters, self.tapers[1]).values())

    def lightest_companion(self, parameters: Parameters) -> Any:
        """Where S(m2) starts."""
        return parameters[self.key(self.tapers[1][0])]

    def mass_range(self, parameters: Parameters) -> tuple[Any, float]:
        return parameters[self.key("mmin")], self.heaviest

    def mass_quadrature(self, parameters: Parameters) -> tuple[Array, Array]:
        """With a cell boundary on `mmax`, so that its step is exact."""
        if (edge := self.step(parameters)) is None:
            return super().mass_quadrature(parameters)
        low, high = self.mass_range(parameters)
        below, above = midpoint_rule(low, edge, 512), midpoint_rule(edge, high, 128)
        return jnp.concatenate([below[0], above[0]]), jnp.concatenate([below[1], above[1]])

    def tapered_shape(self, parameters: Parameters, mass: Any, redshift: Any) -> Array:
        return (
            self.mass_shape(parameters, mass, redshift)
            * self.taper(parameters, mass)
            * (mass <= self.heaviest)
        )

    def companion_shape(self, parameters: Parameters, mass_2: Any) -> Array:
        """m2^β S(m2) (Califano et al., Eq. 4, which prints the slope as -β)."""
        beta, mmin = self.values(parameters, ("beta", "mmin")).values()
        return jnp.exp(beta * jnp.log(mass_2 / mmin)) * self.companion_taper(parameters, mass_2)

    def companion_area(self, parameters: Parameters, mass_1: Any) -> Array:
        """The integral of `companion_shape` up to m1, which is never quite zero."""
        # Nodes crowd towards mmin, and what is interpolated is the area over the shape: both are
        # smooth inside the taper, where the area itself rises by many orders of magnitude.
        mmin = self.lightest_companion(parameters)
        span = jnp.log(self.heaviest / mmin)
        root = np.linspace(0, 1, 2 * _COMPANION_CELLS + 1)
        mass = mmin * jnp.exp(span * root**2)
        shape = self.companion_shape(parameters, mass)
        slope = shape * mass * 2 * span * root
        area = jnp.cumsum(slope[:-1:2] + 4 * slope[1::2] + slope[2::2]) * root[1] / 3
        ratio = area / shape[2::2]

        place = jnp.sqrt(jnp.clip(jnp.log(mass_1 / mmin) / span, _COMPANION_CELLS**-2, 1))
        interpolated = look_up(ratio, place * _COMPANION_CELLS - 1)
        return interpolated * self.companion_shape(parameters, mass_1) + 1e-30

    def mass_density(self, parameters: Parameters, mass_1: Any, mass_2: Any, redshift: Any = 0.0) -> Array:
        """p(m1, m2 | z), per Msun² (Califano et al., Eq. 2 and 5)."""
        scale = self.mass_scale(parameters, redshift)
        area = scale * self.companion_area(parameters, mass_1 / scale)
        conditional = self.companion_shape(parameters, mass_2 / scale) / area
        primary = self.marginal_density(parameters, mass_1, redshift)
        return jnp.where(mass_2 <= mass_1, conditional, 0.0) * primary

    def shares_outside(self, parameters: Parameters, redshift: Any) -> Array:
        mass, weights = midpoint_rule(parameters[self.key("mmin")], 100 * self.heaviest, 2048)
        cells = self.mass_shape(parameters, mass, redshift) * self.taper(parameters, mass) * weights
        is_inside = mass <= self.heaviest
        inside = jnp.where(is_inside, cells, 0.0)
        low, whole = self.companion_area(parameters, jnp.stack([self.smallest_mass_ratio * mass, mass]))
        # A model need not be defined beyond the range.
        return jnp.array([1 - inside.sum() / jnp.nansum(cells), inside @ (low / whole) / inside.sum()])

    def pair(self, parameters: Parameters, mass: np.ndarray, uniform: np.ndarray) -> tuple[Any, Any]:
        low, high = np.log([self.lightest_companion(parameters), self.heaviest])
        edges = np.linspace(low, high, _DRAW_CELLS + 1)
        nodes = np.exp((edges[1:] + edges[:-1]) / 2)
        table = cumulative(evaluate(self.companion_shape, parameters, nodes) * nodes)
        ln_mass_2 = np.interp(uniform * np.interp(np.log(mass), edges, table), table, edges)
        return mass, np.minimum(np.exp(ln_mass_2), mass)

    def rate(self, parameters: Parameters, redshift: Any) -> Array:
        return self.rate_model(redshift, **self.values(parameters, model_defaults(self.rate_model)))
