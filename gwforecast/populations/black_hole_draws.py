"""Random mergers from a black-hole population, by inverting its tabulated distributions."""

from collections.abc import Callable
from functools import partial

import numpy as np
from jax import Array

from gwforecast.errors import InputError
from gwforecast.populations.black_holes import HEAVIEST, BlackHolePopulation
from gwforecast.populations.parameters import Parameters
from gwforecast.runtime import jax, jnp

#: Gives `mass_1_source` and `mass_2_source` in Msun, and `redshift`, for so many mergers.
DrawSources = Callable[[np.random.Generator, int], dict[str, np.ndarray]]

_CELLS = 8192
_REDSHIFT_SLICES = 96


class BlackHoleDraws:
    """Draws mergers from `population`, of which there are `volume_gpc3` a year at unit local rate."""

    def __init__(self, population: BlackHolePopulation, parameters: Parameters) -> None:
        tables = _tabulate(population, dict(parameters))
        self._ln_stretch, self._ln_mass, *cells = map(np.asarray, tables)
        for name, values in zip(("rate", "mass", "mass"), cells, strict=True):
            if not (np.isfinite(values).all() and values.min() >= 0 and values.sum(axis=-1).all()):
                raise InputError(f"the {name} model must be finite, never negative, and somewhere positive")
        self._redshift, self._primary, self._companion = map(_cumulative, cells)
        self.volume_gpc3 = float(self._redshift[-1])

    def __call__(self, rng: np.random.Generator, n: int) -> dict[str, np.ndarray]:
        uniform = rng.random((4, n))
        ln_stretch = np.interp(uniform[0] * self.volume_gpc3, self._redshift, self._ln_stretch)
        # A random choice between the two nearest slices interpolates the density between them.
        slices = (ln_stretch / self._ln_stretch[-1] * (len(self._primary) - 1) + uniform[1]).astype(int)
        ln_mass_1 = np.empty(n)
        for index, cumulative in enumerate(self._primary):
            chosen = slices == index
            ln_mass_1[chosen] = np.interp(uniform[2, chosen] * cumulative[-1], cumulative, self._ln_mass)
        lighter = uniform[3] * np.interp(ln_mass_1, self._ln_mass, self._companion)
        ln_mass_2 = np.minimum(np.interp(lighter, self._companion, self._ln_mass), ln_mass_1)
        return {
            "mass_1_source": np.exp(ln_mass_1),
            "mass_2_source": np.exp(ln_mass_2),
            "redshift": np.expm1(ln_stretch),
        }


@partial(jax.jit, static_argnames="population")
def _tabulate(population: BlackHolePopulation, parameters: Parameters) -> tuple[Array, ...]:
    """Cell edges in ln(1 + z) and in ln m, and the content of the cells for z, m1 and m2."""
    ln_stretch = jnp.linspace(0, np.log1p(population.max_redshift), _CELLS + 1)
    redshift = jnp.expm1((ln_stretch[1:] + ln_stretch[:-1]) / 2)
    mergers = population.volume_rate_gpc3(parameters, redshift) * (1 + redshift) * ln_stretch[1]

    ln_mass = jnp.linspace(jnp.log(parameters["mmin"]), np.log(HEAVIEST), _CELLS + 1)
    mass = jnp.exp((ln_mass[1:] + ln_mass[:-1]) / 2)
    slices = jnp.expm1(jnp.linspace(0, ln_stretch[-1], _REDSHIFT_SLICES))[:, None]
    primary = jnp.atleast_2d(population.primary_density(parameters, mass, slices) * mass)
    return ln_stretch, ln_mass, mergers, primary, population.companion_shape(parameters, mass) * mass


def _cumulative(cells: np.ndarray) -> np.ndarray:
    return np.insert(np.cumsum(cells, axis=-1), 0, 0, axis=-1)
