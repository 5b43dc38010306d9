"""Shapes of the black holes' merger rate, per comoving volume and source-frame time.

A model is a function of `redshift` whose keyword arguments are its parameters and whose defaults are
their true values. `BlackHolePopulation` divides it by its value today.
"""

from typing import Any

from jax import Array

from gwforecast.runtime import jnp


def madau_dickinson(redshift: Any, *, gamma: float = 2.7, kappa: float = 3.0, z_p: float = 2.0) -> Array:
    """(1 + z)^γ / [1 + ((1 + z) / (1 + z_p))^(γ + κ)], which falls as (1 + z)^-κ past its peak.

    Madau & Dickinson (2014). gwpopulation's `kappa` is γ + κ.
    """
    ln_stretch = jnp.log1p(redshift)
    return jnp.exp(gamma * ln_stretch) / (1 + jnp.exp((gamma + kappa) * (ln_stretch - jnp.log1p(z_p))))


def power_law_rate(redshift: Any, *, gamma: float = 2.7) -> Array:
    """(1 + z)^γ. Fishbach, Holz & Farr (2018)."""
    return jnp.exp(gamma * jnp.log1p(redshift))


RATE_MODELS: dict[str, Any] = {"madau_dickinson": madau_dickinson, "power_law": power_law_rate}
