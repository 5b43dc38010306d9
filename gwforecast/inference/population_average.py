"""The sample-average likelihood of any population, in any cosmology (Califano et al., Eq. 24).

Samples are kept in the detector frame, which no cosmology changes. What depends on distance alone, and
black holes' normalisation of p(m2 | m1), are tabulated once a call; each sample then costs a few look-ups
and the mass models themselves.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
from jax import Array

from gwforecast.cosmology import Cosmology
from gwforecast.inference.likelihood import Bound, Likelihood
from gwforecast.inference.priors import Priors
from gwforecast.inference.sample_average import LN_DISTANCE_MPC, VarianceCut, distance_place, sample_average
from gwforecast.interpolation import look_up
from gwforecast.populations.black_holes import BlackHoles
from gwforecast.populations.mixture import Population
from gwforecast.populations.parameters import Parameters
from gwforecast.runtime import jax, jnp

_REDSHIFT_NODES = 256
_MASS_NODES = 1024
_LN_NOTHING = -1e4  # stands for zero in a sum, whose slope at -inf would be NaN
# In NUTS's surrogate: the range of ln m that the step at mmax is spread over, and the shortest taper in Msun.
_EDGE_WIDTH = 0.01
_SHORTEST_TAPER = 1.0


def population_average(
    population: Population,
    samples: Mapping[str, np.ndarray],
    injections: Mapping[str, np.ndarray],
    n_drawn: float,
    *,
    counts: np.ndarray | None = None,
    cut: VarianceCut | None = VarianceCut(),  # noqa: B008
    dtype: type = np.float32,
) -> Likelihood:
    """The likelihood, with the other arguments as in `sample_average`.

    Both sets hold `mass_1_detector` and `mass_2_detector` in Msun, `luminosity_distance` in Mpc, and
    `ln_prior`, the density in those three. The "detected fraction" is the volume surveyed, in Gpc³.
    """
    density, smooth = _Density(population), _Density(population, is_smooth=True)
    has_edges = isinstance(population.components[0], BlackHoles)
    return sample_average(
        density,
        _reduce(samples),
        _reduce(injections),
        n_drawn,
        counts=counts,
        variance_cut=cut,
        prepare=Bound(_Density.tabulate, density),
        smooth=(smooth, Bound(_Density.tabulate, smooth)) if has_edges else None,
        dtype=dtype,
    )


@partial(jax.jit, static_argnames=("model", "priors"))
def exact_scores(
    model: Population, priors: Priors, centre: Array, mass_1: Array, mass_2: Array, redshift: Array
) -> Array:
    """Scores at fixed detector-frame masses and distance, but for a constant that their covariance drops."""
    true_cosmology = Cosmology.from_parameters(priors.from_normal(centre))
    distance = true_cosmology.luminosity_distance_mpc(redshift)
    slope = true_cosmology.luminosity_distance_slope_mpc(redshift)

    def ln_density(normal: Array) -> Array:
        values = priors.from_normal(normal)
        cosmology = Cosmology.from_parameters(values)
        # One step of Newton's method has the right derivative.
        moved = redshift + (distance - cosmology.luminosity_distance_mpc(redshift)) / slope
        scale = (1 + redshift) / (1 + moved)
        density = model.merger_density(values, mass_1 * scale, mass_2 * scale, moved)
        return jnp.log(density / cosmology.detector_frame_jacobian_mpc(moved) + 1e-300)

    return jax.jacfwd(ln_density)(centre)


def _reduce(samples: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {
        "ln_mass_1": np.log(samples["mass_1_detector"]),
        "ln_mass_2": np.log(samples["mass_2_detector"]),
        "distance_place": distance_place(samples["luminosity_distance"]),
        "ln_prior": np.where(
            samples["mass_2_detector"] <= samples["mass_1_detector"], samples["ln_prior"], np.inf
        ),
    }


class _Tables(NamedTuple):
    parameters: Parameters
    ln_stretch: Array  # ln(1 + z), by distance
    ln_rates: list[Array]  # each component's mergers per unit distance and detector-frame masses, by distance
    pairings: list[Any]  # for black holes, what `_tabulate_pairing` gives


@dataclass(frozen=True)
class _Density:
    population: Population
    is_smooth: bool = False

    def tabulate(self, parameters: Parameters, _: None) -> _Tables:
        population, cosmology = self.population, Cosmology.from_parameters(parameters)
        redshift = np.geomspace(1e-5, 1.05 * population.max_redshift, _REDSHIFT_NODES)
        ln_distance = jnp.log(cosmology.luminosity_distance_mpc(redshift))
        place = jnp.interp(LN_DISTANCE_MPC, ln_distance, np.arange(float(_REDSHIFT_NODES)))
        rates = population.volume_rates_gpc3(parameters, redshift) / cosmology.detector_frame_jacobian_mpc(
            redshift
        )
        ln_rates, pairings = [], []
        for part, rate in zip(population.components, rates, strict=True):
            if isinstance(part, BlackHoles):
                nodes, weights = part.mass_quadrature(parameters)
                rate /= part.tapered_shape(parameters, nodes, redshift[:, None]) @ weights
            ln_rates.append(look_up(jnp.log(rate + 1e-300), place))
            pairings.append(
                self._tabulate_pairing(part, parameters) if isinstance(part, BlackHoles) else None
            )
        ln_stretch = jnp.log1p(jnp.exp(look_up(jnp.log(redshift), place)))
        return _Tables(dict(parameters), ln_stretch, ln_rates, pairings)

    def __call__(self, tables: _Tables, samples: Mapping[str, Array]) -> Array:
        parameters, ln_stretch = tables.parameters, look_up(tables.ln_stretch, samples["distance_place"])
        ln_masses = samples["ln_mass_1"] - ln_stretch, samples["ln_mass_2"] - ln_stretch
        terms = []
        for part, ln_rate, pairing in zip(self.population.components, *tables[2:], strict=True):
            if isinstance(part, BlackHoles):
                redshift = jnp.expm1(ln_stretch)
                ln_scale = jnp.log(part.mass_scale(parameters, redshift))
                ln_steady = ln_masses[0] - ln_scale, ln_masses[1] - ln_scale
                shape, ln_rest = self._black_holes(part, parameters, pairing, *ln_steady, redshift)
                ln_rest -= 2 * ln_scale
            else:
                mass_1, mass_2 = map(jnp.exp, ln_masses)
                shape, ln_rest = (
                    part.mass_density(parameters, mass_1, mass_2, jnp.expm1(ln_stretch)),
                    jnp.float32(0),
                )
            ln_term = (
                jnp.log(jnp.maximum(shape, 1e-30)) + ln_rest + look_up(ln_rate, samples["distance_place"])
            )
            terms.append(jnp.where(shape < 0, jnp.nan, jnp.where(shape < 1e-30, _LN_NOTHING, ln_term)))
        ln_density = reduce(jnp.logaddexp, terms)
        is_outside = (ln_density < _LN_NOTHING / 2) | (
            ln_stretch > float(np.log1p(self.population.max_redshift))
        )
        return jnp.where(is_outside | ~self.population.is_allowed(parameters), -jnp.inf, ln_density)

    def _tabulate_pairing(self, part: BlackHoles, parameters: Parameters) -> tuple[Parameters, Array]:
        """The tapers and β; and ln[S(m1) / ∫ m2^β S(m2) dm2], by the square root of ln(m1 / mmin)."""
        pairing = {part.key("beta"): parameters[part.key("beta")]}
        for names in part.tapers:
            start, length = part.values(parameters, names).values()
            widening = _SHORTEST_TAPER * jnp.exp(-length / _SHORTEST_TAPER) if self.is_smooth else 0.0
            pairing.update(zip(map(part.key, names), (start - widening / 2, length + widening), strict=True))
        mmin = pairing[part.key("mmin")]
        mass_1 = mmin * (part.heaviest / mmin) ** ((np.arange(_MASS_NODES) + 1) / _MASS_NODES) ** 2
        return pairing, jnp.log(part.taper(pairing, mass_1) / part.companion_area(pairing, mass_1))

    def _black_holes(
        self,
        part: BlackHoles,
        parameters: Parameters,
        tabulated: Any,
        ln_mass_1: Array,
        ln_mass_2: Array,
        redshift: Array,
    ) -> tuple[Array, Array]:
        """p(m1, m2) times the mass model's area, as a factor that may be zero and ln of the rest."""
        (pairing, ln_pairing), mass = tabulated, jnp.exp(ln_mass_1)
        if self.is_smooth and (edge := part.step(parameters)) is not None:
            below = part.mass_shape(parameters, jnp.minimum(mass, edge), redshift)
            above = part.mass_shape(parameters, jnp.maximum(mass, edge * (1 + 1e-6)), redshift)
            share_below = jax.nn.sigmoid((1 - mass / edge) / _EDGE_WIDTH)
            shape = share_below * below + (1 - share_below) * above
        else:
            shape = part.mass_shape(parameters, mass, redshift)
        ln_mmin = jnp.log(pairing[part.key("mmin")])
        height = (ln_mass_1 - ln_mmin) / (float(np.log(part.heaviest)) - ln_mmin)
        place = _MASS_NODES * jnp.sqrt(jnp.clip(height, _MASS_NODES**-2, 1)) - 1
        ln_rest = pairing[part.key("beta")] * (ln_mass_2 - ln_mmin) + look_up(ln_pairing, place)
        return shape * part.companion_taper(pairing, jnp.exp(ln_mass_2)) * (height <= 1), ln_rest
