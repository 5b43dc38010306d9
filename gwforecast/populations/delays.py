"""The merger rate as star formation seen through a distribution of delays.

    R(z) ∝ ∫ SFR(t(z) + Δt) p(Δt) dΔt      (Toubiana & Dvorkin, Eq. 3)

Here t is the lookback time, and binaries form with the same efficiency at every redshift. The
star-formation rate is taken as linear between fixed delay nodes. The integral is then a fixed kernel
times one weight a node, and the weights of a power law are known in closed form, down to the limit of a
single delay.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from jax import Array
from jax.typing import ArrayLike

from gwforecast.cosmology import Cosmology
from gwforecast.runtime import jnp

LONGEST_DELAY_MYR = 15_000.0
SHORTEST_DELAY_MYR = 0.01
#: The shape of `star_formation_rate`, as the parameters of the rate model `madau_dickinson`.
STAR_FORMATION = {"gamma": 2.7, "kappa": 2.9, "z_p": 1.9}


def star_formation_rate(redshift: np.ndarray) -> np.ndarray:
    """0.015 (1+z)^2.7 / (1 + ((1+z)/2.9)^5.6) in Msun/Mpc³/yr (Madau & Dickinson 2014, Eq. 15)."""
    return 0.015 * (1 + redshift) ** 2.7 / (1 + ((1 + redshift) / 2.9) ** 5.6)


def delay_nodes_myr(n_nodes: int) -> np.ndarray:
    """Nodes that crowd towards short delays, where most of the weight is."""
    return SHORTEST_DELAY_MYR + (LONGEST_DELAY_MYR - SHORTEST_DELAY_MYR) * np.linspace(0, 1, n_nodes) ** 2.5


def formation_kernel(
    cosmology: Cosmology,
    redshift: np.ndarray,
    nodes_myr: np.ndarray,
    n_times: int = 16384,
    formation: Callable[[np.ndarray], Any] = star_formation_rate,
) -> Array:
    """The star-formation rate each delay before each redshift: shape (nodes, redshifts)."""
    ln_stretch = np.linspace(0, np.log(1000), n_times)
    lookback_myr = 1e3 * cosmology.lookback_time_gyr(np.expm1(ln_stretch))
    formed_myr = jnp.interp(jnp.log1p(redshift), ln_stretch, lookback_myr) + nodes_myr[:, None]
    return jnp.interp(formed_myr, lookback_myr, formation(np.expm1(ln_stretch)), right=0)


def power_law_weights(nodes_myr: ArrayLike, alpha: Array, minimum_myr: Array, span_myr: Array) -> Array:
    """The weights of p(Δt) ∝ Δt^alpha between `minimum_myr` and `minimum_myr + span_myr`.

    They sum to 1. A span of 0 is a single delay.
    """
    nodes = jnp.asarray(nodes_myr)
    # Measuring from the minimum keeps the digits of a very short span.
    ln_span = jnp.log1p(span_myr / minimum_myr) + 1e-12
    ln_edges = jnp.clip(jnp.log(nodes) - jnp.log(minimum_myr), 0, ln_span)
    start, length = ln_edges[:-1], jnp.diff(ln_edges)
    scale = jnp.exp((alpha + 1) * start) * length
    mass = scale * _exprel((alpha + 1) * length)
    moment = scale * minimum_myr * jnp.exp(start) * _exprel((alpha + 2) * length)
    return _node_weights(nodes, mass, moment)


def density_weights(nodes_myr: ArrayLike, density: Callable[[Array], Array]) -> Array:
    """The weights of any smooth density of the delay in Myr. They sum to 1."""
    nodes = jnp.asarray(nodes_myr)
    points, weights = np.polynomial.legendre.leggauss(4)
    length = jnp.diff(nodes)[:, None]
    delay = nodes[:-1, None] + length * (points + 1) / 2
    mass = density(delay) * weights * length
    return _node_weights(nodes, mass.sum(axis=1), (mass * delay).sum(axis=1))


def _node_weights(nodes: Array, mass: Array, moment: Array) -> Array:
    """Share each cell's mass between its two nodes so that its first moment is kept."""
    upper = (moment - nodes[:-1] * mass) / jnp.diff(nodes)
    return (jnp.pad(mass - upper, (0, 1)) + jnp.pad(upper, (1, 0))) / mass.sum()


def _exprel(x: Array) -> Array:
    """(e^x - 1) / x, with the right value and slope at 0."""
    small = jnp.abs(x) < 1e-3
    safe = jnp.where(small, 1.0, x)
    return jnp.where(small, 1 + x * (1 / 2 + x * (1 / 6 + x / 24)), (jnp.exp(safe) - 1) / safe)
