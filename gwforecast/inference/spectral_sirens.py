"""The likelihood of any population and cosmology, by quadrature (Califano et al., Eq. 24).

With x the logarithm of the detector-frame chirp mass, D that of the distance, and ζ = ln(1 + z),

    L_event = ∫ dx dln(q) dD  p(data | x, q, D)  Σ_k P_k(x - ζ(D), q) R_k(D)  /  (detected part of Σ P R).

P_k is a table of source-frame masses, which redshift shifts rigidly, and R_k its mergers per unit D. A
component has one table. If its masses evolve it has one at each of a few redshifts, and the R_k include the
weights that interpolate between those. Each call makes the tables once. An event's profiles in q turn them
into curves in mass, by one matrix product, and its nodes read those curves. Tables are built in float64
and read in float32.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from jax import Array

from gwforecast.catalogues.measurement import detection_probability
from gwforecast.catalogues.mock import Survey
from gwforecast.catalogues.rows import Catalogue, select
from gwforecast.cosmology import Cosmology
from gwforecast.inference.event_nodes import EventNodes, Grid, consistent_nodes, fisher_nodes
from gwforecast.inference.likelihood import Bound, Likelihood
from gwforecast.inference.quadrature import LARGE_CATALOGUE, MAX_LN_LIKELIHOOD_ERROR, Quadrature
from gwforecast.interpolation import (
    chebyshev_nodes,
    lagrange_weights,
    locate,
    look_up,
    place_among,
    spline_weights,
)
from gwforecast.populations.black_holes import LIGHTEST, BlackHoles
from gwforecast.populations.mixture import Population
from gwforecast.populations.neutron_stars import NeutronStarComponent
from gwforecast.populations.parameters import Parameters
from gwforecast.runtime import jax, jnp

# ln(optimal S/N over the threshold) at which the chance of detection is tabulated.
_LN_SNR_OVER_THRESHOLD = np.linspace(-2.5, 7.5, 8001)
_NEAREST_REDSHIFT = 1e-3
# In ln m, and far below any event's error. If it shrank with the grid, the edge's scores would never settle.
_EDGE_WIDTH = Grid().step
# Each window is compiled, which only a large catalogue repays.
_WINDOWS, _FEWEST_SORTED = (0.375, 0.5, 0.625, 1.0), 8000
# That of an event which the model cannot explain at all.
_SMALLEST_LIKELIHOOD = 1e-25
_FLOOR = float(np.log(10 * _SMALLEST_LIKELIHOOD))


class _Selection(NamedTuple):
    """The optimal S/N at 1 Mpc on a model's nodes, and p_det on `_LN_SNR_OVER_THRESHOLD`."""

    ln_snr_over_threshold: np.ndarray
    detection_probability: np.ndarray


class _Tables(NamedTuple):
    """The population at one point.

    `masses` is (tables, q nodes, mass nodes). `distances` has ζ and each R_k over the detected part, and
    then their steps.
    """

    masses: Array
    distances: Array


def grid_quadrature(
    population: Population, survey: Survey, catalogue: Catalogue, grid: Grid, refinement: int
) -> Quadrature:
    """`fast_likelihood` on `grid` and on finer ones, from `refinement` on."""

    def on(factor: int, rows: np.ndarray) -> Likelihood:
        return fast_likelihood(population, survey, select(catalogue, rows), grid.refined(factor))

    def rough(rows: np.ndarray) -> Likelihood:
        return fast_likelihood(population, survey, select(catalogue, rows), grid.coarsened())

    n_events, bound = len(catalogue["redshift"]), MAX_LN_LIKELIHOOD_ERROR
    grid = _for_size(grid, n_events)
    # A finer grid costs a small catalogue little, so less error is accepted, unless the
    # events are Fisher Gaussians, whose rule converges slowly.
    if "covariance" not in catalogue:
        bound *= float(np.clip((n_events / 10_000) ** 0.5, 1 / 4, 1))
    return Quadrature(on, n_events, refinement, min(16 * refinement, 32), bound, rough)


def _for_size(grid: Grid, n_events: int) -> Grid:
    """A first grid that a catalogue of this size is likely to accept."""
    if n_events <= LARGE_CATALOGUE:
        return grid
    # Most of the events are faint, and so broad in distance and in q. But together they would notice the
    # beat between the nodes in redshift and those in distance, if their steps stayed nearly equal.
    grid = replace(grid, n_event_nodes=grid.n_event_nodes * 4 // 5, n_redshifts=1100)
    if n_events < 250_000:
        return replace(grid, n_ratios=20)
    # Now there are many loud events too, and errors that all share add up.
    selection = ("n_selection_masses", "n_selection_ratios", "n_selection_redshifts")
    doubled = {
        name: 2 * getattr(grid, name) for name in ("n_masses", "n_distances", "n_redshifts", *selection)
    }
    return replace(grid, **doubled, n_profiles=3, n_offsets=4)


def fast_likelihood(population: Population, survey: Survey, catalogue: Catalogue, grid: Grid) -> Likelihood:
    """The likelihood of a mock catalogue. One with a `covariance` follows the paper's measurement model."""
    optimal_snr = survey.snr_threshold * np.exp(_LN_SNR_OVER_THRESHOLD)
    if "covariance" in catalogue:
        nodes = fisher_nodes(catalogue, survey, grid)
        chance = survey.chance_without_noise(optimal_snr)
    else:
        nodes = consistent_nodes(catalogue, survey, grid)
        chance = detection_probability(optimal_snr, survey.snr_threshold, survey.projection)
    model = SpectralSirens(population, grid)
    ln_mass, ratio, redshift = np.ix_(*model.selection_nodes)
    ln_snr = grid.ln_snr_at_1_mpc(survey, ln_mass + np.log1p(redshift), ratio)
    likelihood = Likelihood(
        model,
        nodes,
        _Selection(ln_snr - np.log(survey.snr_threshold), chance),
        prepare=Bound(SpectralSirens.tabulate, model),
        block=256,
        # In a large catalogue a refused draw costs more than the gradients that would have avoided it.
        subset_size=96 if len(nodes.weight) < 5000 else 256,
        floor=_FLOOR,
    )
    if likelihood.n_events > _FEWEST_SORTED:
        # Roughly ln(source-frame mass). Events that are alike in it read a small part of the tables.
        ln_stretch = 0.8 * np.logaddexp(np.median(nodes.ln_distance_mpc[:, 0], axis=1), np.log(4000))
        likelihood = likelihood.sorted_by(nodes.ln_mass_detector[:, 0, 0] - ln_stretch)
        likelihood = replace(likelihood, terms=replace(model, windows=_WINDOWS))
    return jax.device_put(likelihood)


@dataclass(frozen=True)
class SpectralSirens:
    """The terms of a `Likelihood`, for one population model on one grid.

    A block of events takes the first of `windows`, shares of the range of mass, that holds all of its nodes.
    """

    population: Population
    grid: Grid
    windows: tuple[float, ...] = (1.0,)

    def __call__(self, parameters: Parameters, events: EventNodes, tables: _Tables) -> Array:
        grid, (starts, rises) = self.grid, tables.distances
        # Without these barriers, XLA finds each value again wherever it is used.
        place = place_among(events.ln_distance_mpc[:, 0], grid.ln_distance_mpc)
        cell, share = jax.lax.optimization_barrier(locate(place, starts.shape[1]))
        ln_stretch, *rates = (_at(a, cell) + share * _at(b, cell) for a, b in zip(starts, rises, strict=True))
        ln_mass = events.ln_mass_detector - ln_stretch[:, None]
        places, rates = jax.lax.optimization_barrier((place_among(ln_mass, grid.ln_mass), rates))
        cells, shares = locate(places, grid.n_masses)
        lowest = cells.min()

        def integral(n_masses: int) -> Array:
            """From so many of the tables' nodes in mass, which hold all that these events read."""
            start = jnp.minimum(lowest, grid.n_masses - n_masses) if n_masses < grid.n_masses else 0
            masses = jax.lax.dynamic_slice_in_dim(tables.masses, start, n_masses, axis=2)
            first = n_masses * np.arange(len(cells), dtype=np.int32)[:, None] - start

            def density(profile: int, table: int) -> Array:
                curves, row = (events.profiles[:, profile] @ masses[table]).ravel(), profile % cells.shape[1]
                cell, share = first + cells[:, row], shares[:, row]
                read = (1 - share) * _at(curves, cell) + share * _at(curves, cell + 1)
                return events.weight[:, profile] * rates[table] * read

            # XLA makes faster code of one profile and table at a time, and of a product than of a sum.
            nodes: Any = sum(density(*pair) for pair in np.ndindex(events.profiles.shape[1], len(rates)))
            return nodes @ np.ones(place.shape[1], np.float32)

        sizes = [round(part * grid.n_masses) for part in self.windows]
        fitting = jnp.sum(cells.max() + 2 - lowest > np.array(sizes[:-1]))
        total = jax.lax.switch(fitting, [partial(integral, size) for size in sizes])
        return jnp.log(jnp.maximum(total, _SMALLEST_LIKELIHOOD))

    def tabulate(self, parameters: Parameters, selection: _Selection) -> _Tables:
        """Everything that depends on the parameters but not on the events."""
        masses = self.mass_tables(parameters)
        ln_distance, ln_distance_slope, mergers, shares = self._geometry(parameters)
        coarse, fine = np.s_[..., : len(self._redshift_rule[0])], np.s_[..., len(self._redshift_rule[0]) :]
        detected = self._detected(masses, ln_distance[coarse], mergers[coarse], shares[coarse], selection)
        detected = jnp.where(self.population.is_allowed(parameters), detected, jnp.inf)
        rate = self.mergers_per_ln_distance(mergers[fine], ln_distance_slope[fine])

        # The distance nodes are fixed: rounding a moving grid to float32 would jolt every event alike.
        place = jnp.interp(self.grid.ln_distance_mpc, ln_distance[fine], np.arange(len(rate), dtype=float))
        cell, share = locate(place, len(rate))
        rows = jnp.vstack([np.log(self._fine_redshifts), jnp.log(rate / detected + 1e-200), shares[fine]])
        rows = rows[:, cell] + share * jnp.diff(rows)[:, cell]
        redshift, rate = jnp.exp(rows[:2])
        rate *= jnp.clip(jnp.log(self.population.max_redshift / redshift) / self.grid.last_shell + 0.5, 0, 1)
        rows = jnp.vstack([jnp.log1p(redshift), rate * rows[2:]])
        distances = jnp.stack([rows[:, :-1], jnp.diff(rows)])

        # Linear interpolation will blur a table by a sixth of a step squared, so sharpen it by as much.
        sharp = masses - jnp.pad(jnp.diff(masses, 2), [(0, 0), (0, 0), (1, 1)]) / 12
        return _Tables(sharp.astype(np.float32), distances.astype(np.float32))

    def mergers_per_ln_distance(self, mergers_per_redshift: Array, ln_distance_slope: Array) -> Array:
        """The Jacobian from redshift to ln(distance)."""
        return mergers_per_redshift / ln_distance_slope

    def mass_tables(self, parameters: Parameters) -> Array:
        """Each P_k per unit ln(mass) and ln q, to one common factor: shape (tables, q nodes, mass nodes)."""
        tables = []
        for part in self.population.components:
            table_of: Any = _black_hole_table if isinstance(part, BlackHoles) else _neutron_star_table
            table_at = partial(table_of, part, self.grid, parameters)
            tables.append(jax.vmap(table_at)(self._slices) if part.evolves else table_at(0.0)[None])
        return jnp.concatenate(tables)

    @cached_property
    def selection_nodes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The ln(mass), q and z at which the chance of detection is needed."""
        grid = self.grid
        # One component's share of what is detected turns more sharply with mass than the whole does.
        n_masses = grid.n_selection_masses * min(len(self.population.components), 2)
        root_ratio = chebyshev_nodes(grid.mass_ratio[-1] ** 0.5, 1, grid.n_selection_ratios)
        return np.linspace(grid.ln_mass[0], grid.ln_mass[-1], n_masses), root_ratio**2, self._redshift_rule[0]

    @cached_property
    def _slices(self) -> np.ndarray:
        """The redshifts of an evolving component's tables, which is a polynomial in z / (1 + z) between."""
        return 1 / chebyshev_nodes(1, 1 / (1 + self.population.max_redshift), self.grid.n_slices) - 1

    @cached_property
    def _redshift_rule(self) -> tuple[np.ndarray, np.ndarray]:
        """Midpoints in ln(z + 0.06), and their weights."""
        size = self.grid.n_selection_redshifts
        step = np.log1p(self.population.max_redshift / 0.06) / size
        redshift = 0.06 * np.expm1(step * (np.arange(size) + 0.5))
        return redshift, step * (redshift + 0.06)

    @cached_property
    def _fine_redshifts(self) -> np.ndarray:
        farthest = (1 + self.grid.last_shell) * self.population.max_redshift
        return np.geomspace(_NEAREST_REDSHIFT, farthest, self.grid.n_redshifts)

    def _geometry(self, parameters: Parameters) -> tuple[Array, Array, Array, Array]:
        """ln(dL / Mpc), its slope in z, the mergers per unit z, and each table's share of those.

        All are on the coarse and then the fine nodes. The cosmology is evaluated at a few knots, since
        ln(dL / z) and ln(dV/dz / z²) are smooth.
        """
        redshift = np.append(self._redshift_rule[0], self._fine_redshifts)
        ln_stretch = np.log1p(redshift)
        ln_knots = chebyshev_nodes(0, ln_stretch[-1], 20)
        knots, cosmology = np.expm1(ln_knots), Cosmology.from_parameters(parameters)
        value = lagrange_weights(ln_knots, ln_stretch)
        slope = lagrange_weights(ln_knots, ln_stretch + 1e-20j).imag * 1e20  # a complex step is exact
        ln_ratio = jnp.log(cosmology.luminosity_distance_mpc(knots) / knots)
        volume = (
            jnp.exp(value @ jnp.log(cosmology.comoving_volume_slope_gpc3(knots) / knots**2)) * redshift**2
        )
        rates = self.population.rate_shapes(parameters, redshift)
        total, slices = rates.sum(axis=0), lagrange_weights(1 / (1 + self._slices), 1 / (1 + redshift)).T
        shares = [
            (rate + 1e-100) / (total + 1e-100) * (slices if part.evolves else 1)
            for part, rate in zip(self.population.components, rates, strict=True)
        ]
        ln_distance_slope = slope @ ln_ratio / (1 + redshift) + 1 / redshift
        mergers = total * volume / (1 + redshift)
        return value @ ln_ratio + np.log(redshift), ln_distance_slope, mergers, jnp.vstack(shares)

    def _detected(
        self, masses: Array, ln_distance: Array, mergers: Array, shares: Array, selection: _Selection
    ) -> Array:
        """The detected part of Σ P R (Califano et al., Eq. 21).

        ln(detected volume), and each table's share of that volume, are smooth in the masses, so a few knots
        give them.
        """
        place = place_among(selection.ln_snr_over_threshold - ln_distance, _LN_SNR_OVER_THRESHOLD)
        chance = look_up(selection.detection_probability, place.clip(0, len(_LN_SNR_OVER_THRESHOLD) - 1))
        mergers *= self._redshift_rule[1]
        ln_mass, ratio, _ = self.selection_nodes
        to_nodes, volume = spline_weights(ln_mass, self.grid.ln_mass).T, (chance @ mergers + 1e-30).T
        volumes = jnp.exp(jnp.log(volume) @ to_nodes)
        if len(shares) > 1:
            volumes *= (chance @ (shares * mergers).T).T / volume @ to_nodes
        over_ratios = lagrange_weights(np.sqrt(ratio), np.sqrt(self.grid.mass_ratio)).T
        return jnp.sum(over_ratios * self.grid.ratio_quadrature[1].sum(axis=0) @ masses * volumes)


def _black_hole_table(part: BlackHoles, grid: Grid, parameters: Parameters, redshift: Any) -> Array:
    """Each row reads two curves in mass, from its own first m1 and m2."""
    ln_mass_1 = grid.ln_mass[0] + grid.measured.ln_primary_over(grid.mass_ratio)
    ln_mass_2 = ln_mass_1 + np.log(grid.mass_ratio)
    ln_mass = np.log(LIGHTEST) + grid.step / 4 * np.arange(4 * grid.n_masses)
    scale = part.mass_scale(parameters, redshift)
    mass = np.exp(ln_mass) / scale
    if (edge := part.step(parameters)) is None:
        shape = part.mass_shape(parameters, mass, redshift)
    else:
        # The step at mmax is spread out, so that the table moves smoothly with it.
        shape = part.mass_shape(parameters, jnp.append(mass, edge * np.array([1 - 1e-9, 1 + 1e-9])), redshift)
        covered = jnp.clip((jnp.log(edge * scale) - ln_mass) / _EDGE_WIDTH + 0.5, 0, 1)
        shape = shape[:-2] + (shape[-2] - shape[-1]) * (covered - (mass <= edge))
    shape *= part.taper(parameters, mass) * mass * (mass < part.heaviest)
    companion = part.companion_shape(parameters, mass) * mass
    # Just above mmin, the range of q is narrower than the grid can show: keep 1 / area finite there.
    area = jnp.hypot(part.companion_area(parameters, mass), companion * grid.step / 16)
    primary = shape / (shape.sum() * area + 1e-300)
    return _rows(primary, place_among(ln_mass_1, ln_mass)) * _rows(companion, place_among(ln_mass_2, ln_mass))


def _neutron_star_table(
    part: NeutronStarComponent, grid: Grid, parameters: Parameters, redshift: Any
) -> Array:
    ratio = grid.mass_ratio[:, None]
    total = np.exp(grid.ln_mass + grid.measured.ln_primary_over(ratio)) * (1 + ratio)
    by_mass = part.marginal_density(parameters, total, redshift) * total
    return by_mass * part.mass_ratio_density(parameters, ratio) * ratio


def _at(values: Any, index: Any) -> Array:
    """`values[index]`, with no check of bounds."""
    return jnp.asarray(values).at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _rows(values: Array, first: np.ndarray) -> Array:
    """Every fourth of `values`, from each fractional index in `first`. They are zero past either end."""
    margin = len(values)
    by_phase = jnp.pad(values, margin).reshape(-1, 4).T
    cell = np.floor(first).astype(np.int32)
    nodes = margin + np.stack([cell, cell + 1])
    starts = nodes % 4 * by_phase.shape[1] + nodes // 4
    axes = jax.lax.GatherDimensionNumbers((2,), (), (0,))
    below, above = jax.lax.gather(
        by_phase.ravel(), starts[..., None], axes, (len(values) // 4,), mode="promise_in_bounds"
    )
    return below + (first - cell)[:, None] * (above - below)
