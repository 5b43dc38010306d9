"""Binary neutron stars as a mixture of a light and a heavy component (Toubiana & Dvorkin, Section 2).

    p(m, q, z) = Σ_c λ_c N(m | mu_m, sigma_m) p(q | mu_q, sigma_q) p_c(z)      (Eq. 1)
    p_c(z) ∝ R_c(z) (dVc/dz) / (1 + z), up to z = 3                            (Eq. 2)

m is the source-frame total mass in Msun, and q ≤ 1 the mass ratio. `delays` gives the rate R_c (Eq. 3).

`fraction_light` is λ. The other parameters end in `_light` or `_heavy`, or are shared by both:

mu_m, sigma_m
    The mean and s.d. of m, in Msun.
mu_q, sigma_q
    The mean and s.d. of the normal law of ln q, before it is cut at q = 1.
alpha, delay_min, delay_span
    p(Δt) ∝ Δt^alpha, from `delay_min` to `delay_min + delay_span` in Myr.
gamma, kappa, z_p
    The shape of the star-formation rate, if that is fitted.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from jax import Array
from jax.scipy.special import log_ndtr
from jax.typing import ArrayLike
from scipy import special

from gwforecast.cosmology import Cosmology
from gwforecast.errors import InputError
from gwforecast.interpolation import look_up, place_among
from gwforecast.populations.black_hole_models import madau_dickinson
from gwforecast.populations.delays import (
    STAR_FORMATION,
    delay_nodes_myr,
    density_weights,
    formation_kernel,
    power_law_weights,
    star_formation_rate,
)
from gwforecast.populations.mixture import FARTHEST_REDSHIFT, Component, cumulative, midpoint_rule
from gwforecast.populations.parameters import Parameters, evaluate, model_defaults
from gwforecast.runtime import jax, jnp

COMPONENTS = ("light", "heavy")
MAX_REDSHIFT = 3.0
REDSHIFTS = np.expm1(np.linspace(0, np.log1p(MAX_REDSHIFT), 1025))
TOTAL_MASSES = np.linspace(2.2, 4.2, 129)
MASS_RATIOS = np.linspace(0.5, 1, 129)
DELAY_NODES = 128
#: Msun. The total mass of any model lies here.
TOTAL_MASS_RANGE = (1.0, 7.0)
# In a cosmology that changes with each call, the rate is computed at these, from so many formation times.
_RATE_LN_STRETCH = np.linspace(0, np.log1p(FARTHEST_REDSHIFT), 129)
_FORMATION_TIMES = 1024

#: (mean, s.d.) in Msun of the recycled and the slow star (Galaudage et al. 2021, arXiv:2011.01495).
STAR_MASSES = {"light": ((1.34, 0.02), (1.29, 0.09)), "heavy": ((1.47, 0.15), (1.80, 0.15))}

#: Gives both components' weights on delay nodes in Myr.
Delays = Callable[[ArrayLike, Parameters], Array]


class MassLaw(NamedTuple):
    """The mass parameters of one component, or of both along the first axis."""

    mu_m: Any
    sigma_m: Any
    mu_q: Any
    sigma_q: Any

    @classmethod
    def of(cls, parameters: Parameters, component: str) -> MassLaw:
        """One component's."""
        return cls(*(parameters[f"{name}_{component}"] for name in cls._fields))

    @classmethod
    def of_both(cls, parameters: Parameters) -> MassLaw:
        """Columns of shape (components, 1)."""
        return cls(*(_both(parameters, name)[:, None] for name in cls._fields))

    def total_mass_at(self, deviate: Any) -> Any:
        """The total mass in Msun that a standard normal variable stands for."""
        return self.mu_m + self.sigma_m * deviate

    def total_mass_factors(self, total_mass: Any, error_variance: Any = 0.0) -> tuple[Array, Array]:
        """a and b in p(m) = a exp(b) / √(2π), for a mass with a Gaussian error of this variance in Msun²."""
        inverse_sd = jax.lax.rsqrt(error_variance + self.sigma_m**2)
        return inverse_sd, -0.5 * ((total_mass - self.mu_m) * inverse_sd) ** 2

    def ln_total_mass_density(self, total_mass: Any) -> Array:
        """ln N(m | mu_m, sigma_m), per Msun."""
        inverse_sd, exponent = self.total_mass_factors(total_mass)
        return exponent + jnp.log(inverse_sd / (2 * np.pi) ** 0.5)

    def mass_ratio_density(self, mass_ratio: Any) -> Array:
        """p(q | mu_q, sigma_q)."""
        return jnp.exp(ln_mass_ratio_density(mass_ratio, self.mu_q, self.sigma_q))


def ln_mass_ratio_density(mass_ratio: ArrayLike, mu: ArrayLike, sigma: ArrayLike) -> Array:
    """ln of N(ln q | mu, sigma) / (q Φ(-mu / sigma)), for 0 < q ≤ 1."""
    ln_q = jnp.log(mass_ratio)
    return jax.scipy.stats.norm.logpdf(ln_q, mu, sigma) - ln_q - log_ndtr(-jnp.asarray(mu) / sigma)


def fractions(parameters: Parameters) -> Array:
    """λ and 1 - λ."""
    return jnp.array([parameters["fraction_light"], 1 - parameters["fraction_light"]])


def is_ordered(parameters: Parameters) -> Array:
    """What tells the components apart: the light one has the lower mean mass."""
    return parameters["mu_m_light"] < parameters["mu_m_heavy"]


def power_law_delays(nodes_myr: ArrayLike, parameters: Parameters) -> Array:
    """Both components' delay weights, from `alpha`, `delay_min` and `delay_span` in Myr."""
    laws = (_both(parameters, name) for name in ("alpha", "delay_min", "delay_span"))
    return jax.vmap(power_law_weights, (None, 0, 0, 0))(nodes_myr, *laws)


def draw_masses(
    rng: np.random.Generator, parameters: Parameters, is_heavy: np.ndarray
) -> dict[str, np.ndarray]:
    """A source-frame total mass and a mass ratio for each binary."""
    light, heavy = (MassLaw.of(parameters, component) for component in COMPONENTS)
    law = MassLaw(*(np.where(is_heavy, *pair) for pair in zip(heavy, light, strict=True)))
    mass_ratio = _mass_ratio_at(rng.random(len(is_heavy)), law.mu_q, law.sigma_q)
    return {
        "total_mass_source": law.total_mass_at(rng.standard_normal(len(is_heavy))),
        "mass_ratio": mass_ratio,
    }


def _mass_ratio_at(share_above: np.ndarray, mu: Any, sigma: Any) -> np.ndarray:
    return np.exp(mu + sigma * special.ndtri(special.ndtr(-mu / sigma) * (1 - share_above)))


@cache
def paired_mass_law(recycled: tuple[float, float], slow: tuple[float, float]) -> dict[str, float]:
    """The mass parameters of binaries made of two stars with normal masses, each given as (mean, s.d.).

    The total mass is exactly normal. The law of ln q is the maximum-likelihood one, which for a
    truncated normal is the one with the pairs' own mean and mean square (compare Appendix A).
    """
    from scipy.optimize import fsolve

    deviates = np.linspace(-6, 6, 301)
    chance = special.softmax(-0.5 * np.add.outer(deviates**2, deviates**2).ravel())
    ln_masses = (np.log(mean + sd * deviates) for mean, sd in (recycled, slow))
    ln_q = -np.abs(np.subtract.outer(*ln_masses)).ravel()
    pairs_mean, pairs_mean_square = ln_q @ chance, ln_q**2 @ chance

    def excess(law: np.ndarray) -> list[float]:
        mu, sigma = law
        hazard = np.exp(-0.5 * (mu / sigma) ** 2) / np.sqrt(2 * np.pi) / special.ndtr(-mu / sigma)
        mean = mu - sigma * hazard
        return [mean / pairs_mean - 1, (sigma**2 + mu * mean) / pairs_mean_square - 1]

    mu_q, sigma_q = fsolve(excess, [pairs_mean, np.sqrt(pairs_mean_square - pairs_mean**2)])
    law = {
        "mu_m": recycled[0] + slow[0],
        "sigma_m": np.hypot(recycled[1], slow[1]),
        "mu_q": mu_q,
        "sigma_q": sigma_q,
    }
    return {name: round(float(value), 4) for name, value in law.items()}


def paired_mass_parameters() -> dict[str, float]:
    """`paired_mass_law` of both components' `STAR_MASSES`."""
    laws = {component: paired_mass_law(*stars) for component, stars in STAR_MASSES.items()}
    return {f"{name}_{component}": law[name] for component, law in laws.items() for name in law}


def normal(mass: Any, *, mu_m: float = 2.95, sigma_m: float = 0.15) -> Array:
    """The paper's model of a total mass: a Gaussian of mean `mu_m` and s.d. `sigma_m`, in Msun."""
    return jnp.exp(MassLaw(mu_m, sigma_m, None, None).ln_total_mass_density(mass))


@dataclass(frozen=True)
class NeutronStarComponent(Component):
    """A model of the total mass, the paper's law of q, and a model of the delays or else a power law."""

    mass_model: Callable[..., Array] = normal
    delay_model: Callable[..., Array] | None = None
    has_free_formation: bool = False
    smallest_mass_ratio = 0.18

    def __post_init__(self) -> None:
        if shared := sorted(model_defaults(self.mass_model).keys() & self.delay_defaults.keys()):
            raise InputError(f"the mass model and the delays both have a parameter {shared[0]}; rename one")
        for name in self.formation_defaults:
            if name in model_defaults(self.mass_model) | self.delay_defaults:
                raise InputError(f"{name} is a parameter of star formation; rename your model's")

    @property
    def formation_defaults(self) -> dict[str, float]:
        """The parameters of star formation, unless it is known."""
        return STAR_FORMATION if self.has_free_formation else {}

    @property
    def delay_defaults(self) -> dict[str, float]:
        """The parameters of its delays."""
        power_law = {"alpha": -1.0, "delay_min": 10.0, "delay_span": 12_990.0}
        return model_defaults(self.delay_model) if self.delay_model else power_law

    @property
    def defaults(self) -> dict[str, float]:
        masses = model_defaults(self.mass_model) | {"mu_q": -0.1, "sigma_q": 0.12}
        return masses | self.delay_defaults | self.formation_defaults

    def mass_range(self, parameters: Parameters) -> tuple[Any, float]:
        return TOTAL_MASS_RANGE

    def tapered_shape(self, parameters: Parameters, mass: Any, redshift: Any) -> Array:
        low, high = TOTAL_MASS_RANGE
        return (
            self.mass_shape(parameters, jnp.clip(mass, low, high), redshift) * (mass >= low) * (mass <= high)
        )

    def mass_ratio_density(self, parameters: Parameters, mass_ratio: Any) -> Array:
        """p(q)."""
        return jnp.exp(
            ln_mass_ratio_density(mass_ratio, *self.values(parameters, ("mu_q", "sigma_q")).values())
        )

    def mass_density(self, parameters: Parameters, mass_1: Any, mass_2: Any, redshift: Any = 0.0) -> Array:
        total, ratio = mass_1 + mass_2, mass_2 / mass_1
        density = self.marginal_density(parameters, total, redshift) * self.mass_ratio_density(
            parameters, ratio
        )
        return density * total / mass_1**2 * (ratio <= 1)

    def shares_outside(self, parameters: Parameters, redshift: Any) -> Array:
        (low, high), (mu, sigma) = TOTAL_MASS_RANGE, self.values(parameters, ("mu_q", "sigma_q")).values()
        mass, weights = midpoint_rule(low / 4, 4 * high, 2048)
        inside = self.tapered_shape(parameters, mass, redshift) @ weights
        whole = jnp.nansum(self.mass_shape(parameters, mass, redshift) * weights)
        ln_share = log_ndtr((np.log(self.smallest_mass_ratio) - mu) / sigma) - log_ndtr(-mu / sigma)
        return jnp.array([1 - inside / whole, jnp.exp(ln_share)])

    def pair(self, parameters: Parameters, mass: np.ndarray, uniform: np.ndarray) -> tuple[Any, Any]:
        ratio = _mass_ratio_at(uniform, *self.values(parameters, ("mu_q", "sigma_q")).values())
        return mass / (1 + ratio), mass * ratio / (1 + ratio)

    def rate(self, parameters: Parameters, redshift: Any) -> Array:
        """Toubiana & Dvorkin, Eq. 3, in the cosmology of the parameters."""
        nodes, law = delay_nodes_myr(DELAY_NODES), self.values(parameters, self.delay_defaults)
        if self.delay_model:
            weights = density_weights(nodes, partial(self.delay_model, **law))
        else:
            weights = power_law_weights(nodes, *law.values())
        cosmology = Cosmology.from_parameters(parameters)
        kernel: Any
        if shape := self.values(parameters, self.formation_defaults):
            kernel = _any_kernel(cosmology, partial(madau_dickinson, **shape))
        elif all(isinstance(value, float) for value in cosmology):
            kernel = _known_kernel(cosmology)
        else:
            kernel = _any_kernel(cosmology)
        return look_up(weights @ kernel, place_among(jnp.log1p(redshift), _RATE_LN_STRETCH))


@dataclass(frozen=True)
class NeutronStars:
    """The paper's own model, in one cosmology, for which there is a faster likelihood.

    Its densities have the components along their first axis.
    """

    cosmology: Cosmology
    delays: Delays = power_law_delays

    @cached_property
    def geometry(self) -> tuple[np.ndarray, np.ndarray]:
        """At `REDSHIFTS`: the luminosity distance in Gpc, and dVc/dz / (1 + z) in Gpc³."""
        return _geometry(self.cosmology)

    def luminosity_distance_gpc(self, redshift: np.ndarray) -> np.ndarray:
        """Interpolated as a multiple of z, which keeps its digits for the nearest sources."""
        if np.max(redshift) > MAX_REDSHIFT + 1e-9:  # for another model's mergers
            return np.asarray(jax.jit(Cosmology.luminosity_distance_mpc)(self.cosmology, redshift)) / 1e3
        return redshift * np.interp(redshift, REDSHIFTS[1:], self.geometry[0][1:] / REDSHIFTS[1:])

    def merger_rate(self, parameters: Parameters) -> Array:
        """R_c at `REDSHIFTS`, over its value today."""
        rate = self.delays(delay_nodes_myr(DELAY_NODES), parameters) @ rate_kernel(
            self.cosmology, DELAY_NODES
        )
        return rate / rate[:, :1]

    def mergers_per_year(self, parameters: Parameters) -> Array:
        """Each component's mergers a year out to `MAX_REDSHIFT`, if its rate today is 1 per Gpc³ a year."""
        return jnp.trapezoid(self.merger_rate(parameters) * self.geometry[1], REDSHIFTS)

    def local_rate_fractions(self, parameters: Parameters) -> Array:
        """λ_R and 1 - λ_R: the components' shares of today's rate (Toubiana & Dvorkin, Eq. 4)."""
        shares = fractions(parameters) / self.mergers_per_year(parameters)
        return shares / shares.sum()

    def redshift_density(self, parameters: Parameters) -> Array:
        """p_c(z) at `REDSHIFTS`."""
        return self.merger_rate(parameters) * self.geometry[1] / self.mergers_per_year(parameters)[:, None]

    def total_mass_density(self, parameters: Parameters) -> Array:
        """p_c(m) at `TOTAL_MASSES`."""
        return jnp.exp(MassLaw.of_both(parameters).ln_total_mass_density(TOTAL_MASSES))

    def mass_ratio_density(self, parameters: Parameters) -> Array:
        """p_c(q) at `MASS_RATIOS`."""
        return MassLaw.of_both(parameters).mass_ratio_density(MASS_RATIOS)

    def ln_density(self, parameters: Parameters, sources: Mapping[str, Array]) -> Array:
        """ln p(m, q, z) at each source's `total_mass_source`, `mass_ratio` and `redshift`."""
        return ln_density_given(parameters, self.redshift_density(parameters), sources)

    def draw(self, rng: np.random.Generator, parameters: Parameters, n: int) -> dict[str, np.ndarray]:
        """`n` mergers, each with `is_heavy`, its masses and its redshift."""
        is_heavy = rng.random(n) >= parameters["fraction_light"]
        redshift = rng.random(n)
        tables = cumulative_distribution(evaluate(self.redshift_density, parameters))
        for members, table in zip((~is_heavy, is_heavy), tables, strict=True):
            redshift[members] = np.interp(redshift[members], table, REDSHIFTS)
        return {"is_heavy": is_heavy, **draw_masses(rng, parameters, is_heavy), "redshift": redshift}


def ln_density_given(parameters: Parameters, redshift_density: Array, sources: Mapping[str, Array]) -> Array:
    """`NeutronStars.ln_density` once p_c(z) is tabulated. It keeps the precision of its arguments."""
    place = jnp.log1p(sources["redshift"]) / float(np.log1p(REDSHIFTS[1]))
    density: Any = 0.0
    for name, fraction, table in zip(COMPONENTS, fractions(parameters), redshift_density, strict=True):
        law = MassLaw.of(parameters, name)
        density += look_up(fraction * table, place) * jnp.exp(
            law.ln_total_mass_density(sources["total_mass_source"])
            + ln_mass_ratio_density(sources["mass_ratio"], law.mu_q, law.sigma_q)
        )
    inside = (sources["redshift"] <= MAX_REDSHIFT) & (sources["mass_ratio"] <= 1) & is_ordered(parameters)
    return jnp.where(inside, jnp.log(jnp.maximum(density, 1e-30)), -jnp.inf)


def cumulative_distribution(density: np.ndarray) -> np.ndarray:
    """The integral from 0 of densities given at `REDSHIFTS` along the last axis."""
    return cumulative((density[..., 1:] + density[..., :-1]) * np.diff(REDSHIFTS) / 2)


@cache
def rate_kernel(cosmology: Cosmology, n_delay_nodes: int) -> np.ndarray:
    """The star-formation rate each delay node before each of `REDSHIFTS`."""
    with jax.ensure_compile_time_eval():
        return np.asarray(jax.jit(formation_kernel)(cosmology, REDSHIFTS, delay_nodes_myr(n_delay_nodes)))


def _any_kernel(cosmology: Cosmology, formation: Callable[[np.ndarray], Any] = star_formation_rate) -> Array:
    nodes = delay_nodes_myr(DELAY_NODES)
    return formation_kernel(cosmology, np.expm1(_RATE_LN_STRETCH), nodes, _FORMATION_TIMES, formation)


@cache
def _known_kernel(cosmology: Cosmology) -> np.ndarray:
    """Made once, since XLA would make it again in every call of a likelihood."""
    with jax.ensure_compile_time_eval():
        return np.asarray(jax.jit(_any_kernel)(cosmology))


@cache
def _geometry(cosmology: Cosmology) -> tuple[np.ndarray, np.ndarray]:
    with jax.ensure_compile_time_eval():
        distance_mpc = jax.jit(Cosmology.luminosity_distance_mpc)(cosmology, REDSHIFTS)
        volume = jax.jit(Cosmology.comoving_volume_slope_gpc3)(cosmology, REDSHIFTS)
    return np.asarray(distance_mpc) / 1e3, np.asarray(volume) / (1 + REDSHIFTS)


def _both(parameters: Parameters, name: str) -> Array:
    """A parameter of the light and of the heavy component; a name with no suffix is shared by both."""
    return jnp.array(
        [parameters.get(f"{name}_{component}", parameters.get(name)) for component in COMPONENTS]
    )
