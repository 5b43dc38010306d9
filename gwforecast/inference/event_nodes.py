"""What the general likelihood needs of the data, computed once a catalogue, and the grid that it is on.

An event's likelihood is a function of the detector-frame chirp mass, q and the distance. It is written as
a short sum of products: a profile in q, times weighted nodes in (ln chirp mass, ln distance). The nodes
step through the distance, and alternate between one standard deviation above and below in chirp mass,
which is measured far better than the redshift that divides it. Where the total mass is what is measured, it
stands in for the chirp mass throughout.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.ndimage import map_coordinates
from scipy.special import ndtri

from gwforecast.catalogues.measured_mass import CHIRP_MASS, MeasuredMass
from gwforecast.catalogues.measurement import amplitude_likelihood
from gwforecast.catalogues.mock import Survey, ln_chirp_mass_detector, ln_primary_over_chirp
from gwforecast.catalogues.rows import Catalogue, blocks, n_rows, select
from gwforecast.detectors.projection import Projection
from gwforecast.interpolation import lagrange_weights, place_among
from gwforecast.populations.black_holes import LIGHTEST

# ln q as a polynomial of a uniform variable. Its nodes crowd towards q = 1, where the taper squeezes
# the lightest binaries, and end at q = 0.02 if they reach all the way.
_LN_RATIO = -np.polynomial.Polynomial([0, 0.7, 1.2, 0, 0, 0, 2.0])
_BLOCK = 256  # events at a time, to stay within the processor's cache
_REACH = 4.5  # standard deviations
_SMALLEST_THETA = 0.07
_FARTHEST_MPC = 4e5
_LN_MASS_DETECTOR = np.linspace(0, 9, 256)


@dataclass(frozen=True)
class Grid:
    """Nodes in ln(source-frame mass) and q, and the size of every other quadrature rule.

    `mass_range` is in Msun, with room for an empty node at each end. ln q goes `ratio_reach` of its way.
    Masses that evolve are interpolated between `n_slices` redshifts. The end of the mergers is spread over
    `last_shell` in ln z, about a step between an event's nodes. Finer grids keep it, or that end would
    become an ever sharper ruler.
    """

    mass_range: tuple[float, float] = (0.82 * LIGHTEST, 0.92 * 200)
    ratio_reach: float = 1.0
    measured: MeasuredMass = CHIRP_MASS
    last_shell: float = 0.08
    n_masses: int = 256
    n_ratios: int = 32
    n_distances: int = 768
    n_redshifts: int = 768
    n_event_nodes: int = 40
    n_offsets: int = 2
    n_profiles: int = 2
    n_selection_masses: int = 20
    n_selection_ratios: int = 6
    n_selection_redshifts: int = 72
    n_slices: int = 4

    def over(self, low: float, high: float) -> Grid:
        """A grid about as fine as this one, over another range of mass."""
        scale = np.log(high / low) / np.log(self.mass_range[1] / self.mass_range[0])
        return replace(
            self,
            mass_range=(low, high),
            n_masses=8 * round(self.n_masses * scale / 8),
            n_selection_masses=round(self.n_selection_masses * scale),
        )

    def refined(self, factor: int) -> Grid:
        """`factor` times the nodes that a narrow feature needs; the smooth rules grow as its root."""
        sharp, slow = ("n_masses", "n_ratios", "n_event_nodes"), math.ceil(factor**0.5)
        counts = {name: size for name, size in vars(self).items() if name.startswith("n_")}
        sizes = {name: size * (factor if name in sharp else slow) for name, size in counts.items()}
        sizes["n_profiles"] = self.n_profiles + slow - 1
        sizes["n_slices"] = self.n_slices + 2 * math.ceil(math.log2(factor))
        return replace(self, **sizes)

    def coarsened(self) -> Grid:
        """Too coarse for a result, but its gradient takes under half the time."""
        return replace(
            self,
            n_masses=self.n_masses * 5 // 8,
            n_ratios=self.n_ratios // 2,
            n_distances=self.n_distances // 3,
            n_redshifts=self.n_redshifts // 4,
            n_event_nodes=self.n_event_nodes * 4 // 5,
            n_selection_masses=self.n_selection_masses * 3 // 5,
            n_selection_ratios=self.n_selection_ratios * 2 // 3,
            n_selection_redshifts=self.n_selection_redshifts * 2 // 3,
        )

    @cached_property
    def ln_mass(self) -> np.ndarray:
        """Uniform."""
        return np.linspace(np.log(self.mass_range[0]), np.log(self.mass_range[1]), self.n_masses)

    @cached_property
    def ln_distance_mpc(self) -> np.ndarray:
        """Uniform, and reaching past the farthest merger in any cosmology."""
        return np.linspace(np.log(10), np.log(2e6), self.n_distances)

    @property
    def step(self) -> float:
        return float(self.ln_mass[1] - self.ln_mass[0])

    @cached_property
    def mass_ratio(self) -> np.ndarray:
        """Falling from 1."""
        return np.exp(self.ratio_reach * _LN_RATIO(np.linspace(0, 1, self.n_ratios)))

    def ratio_weights(self, mass_ratio: np.ndarray) -> np.ndarray:
        """Along a new last axis, the weights of the cubic through the four nearest nodes."""
        dense, size = np.linspace(0, 1, 8193), len(self.mass_ratio)
        place = np.interp(
            -np.log(mass_ratio), np.multiply(-self.ratio_reach, _LN_RATIO(dense)), dense * (size - 1)
        )
        first = np.clip(place.astype(int) - 1, 0, size - 4)
        weights = np.zeros((*place.shape, size))
        cubic = lagrange_weights(np.arange(4.0), place - first)
        np.put_along_axis(weights, first[..., None] + np.arange(4), cubic, axis=-1)
        return weights

    @cached_property
    def ratio_quadrature(self) -> tuple[np.ndarray, np.ndarray]:
        """Fine nodes in q, and the matrix that turns a function on them into weights on `mass_ratio`.

        Those weights integrate, over ln q, the function times whatever is tabulated on `mass_ratio`.
        """
        size = 8 * (len(self.mass_ratio) - 1)
        uniform = (np.arange(size) + 0.5) / size
        fine, step = np.exp(self.ratio_reach * _LN_RATIO(uniform)), -self.ratio_reach / size
        return fine, self.ratio_weights(fine) * step * _LN_RATIO.deriv()(uniform)[:, None]

    def ln_snr_at_1_mpc(self, survey: Survey, ln_mass_detector: Any, mass_ratio: Any) -> np.ndarray:
        """ln of the optimal S/N, from the mass that the grid is in."""
        return survey.ln_snr_at_1_mpc(ln_mass_detector + self.measured.ln_chirp_over(mass_ratio), mass_ratio)


class EventNodes(NamedTuple):
    """`profiles` is (events, profiles, q nodes); the rest broadcast to (events, profiles, nodes)."""

    profiles: np.ndarray
    weight: np.ndarray
    ln_mass_detector: np.ndarray
    ln_distance_mpc: np.ndarray


def consistent_nodes(events: Catalogue, survey: Survey, grid: Grid) -> EventNodes:
    """The rule for events with Gaussian noise on the S/N, ln(chirp mass), q and Θ.

    Only the optimal S/N couples q to the distance, through the S/N lost by unequal masses. The
    likelihood is interpolated in that loss between a few knots, and each knot gives one profile.
    """
    n_nodes, n_knots = grid.n_event_nodes, grid.n_profiles
    fine_ratio, to_weights = grid.ratio_quadrature
    offsets = _offsets(grid.n_offsets)
    amplitude = _AmplitudeLikelihood(survey.projection)
    ln_snr = grid.ln_snr_at_1_mpc(survey, _LN_MASS_DETECTOR[:, None], grid.mass_ratio)
    loss_at = make_interp_spline(_LN_MASS_DETECTOR, -np.expm1(ln_snr - ln_snr[:, :1]), k=1)

    def nodes_of(event: Catalogue) -> EventNodes:
        tension = ((fine_ratio - event["observed_mass_ratio"]) / event["sigma_mass_ratio"]) ** 2
        profile = np.exp(-0.5 * np.minimum(tension - tension.min(axis=1, keepdims=True), 120)) @ to_weights
        loss = loss_at(grid.measured.at(event, 0)[0][:, 0])
        knots = _loss_knots(loss, np.abs(profile) * grid.mass_ratio**2, n_knots)
        profiles = profile[..., None] * lagrange_weights(knots[:, None], loss)

        snr, theta, sigma = event["observed_snr"], event["observed_theta"], event["sigma_theta"]
        likeliest = np.clip(theta, _SMALLEST_THETA, survey.projection.maximum)
        faintest = (snr - _REACH + 0.5) / np.minimum(likeliest + _REACH * sigma, survey.projection.maximum)
        loudest = (snr + 2) / np.maximum(likeliest - _REACH * sigma, _SMALLEST_THETA) / (1 - knots[:, -1:])
        # Nodes crowd towards the far end, where the likelihood has its edge and the volume is greatest.
        root_distance = _midpoints(loudest**-0.5, faintest**-0.5, n_nodes)
        optimal_snr = root_distance**-2
        weight = amplitude(
            optimal_snr[:, None] * (1 - knots[..., None]), snr[..., None], theta[..., None], sigma[..., None]
        )

        ln_mass, flat_prior = np.broadcast_arrays(*grid.measured.at(event, offsets))
        cycle = np.arange(n_nodes) % len(offsets)
        ln_distance = grid.ln_snr_at_1_mpc(survey, ln_mass, 1.0)[:, cycle] - np.log(optimal_snr)
        return EventNodes(
            profiles.swapaxes(1, 2),
            weight / (root_distance * flat_prior[:, cycle])[:, None],
            ln_mass[:, None, cycle],
            ln_distance[:, None],
        )

    return _in_blocks(nodes_of, events)


def fisher_nodes(events: Catalogue, survey: Survey, grid: Grid) -> EventNodes:
    """The rule for events whose likelihood is a Gaussian in (m1, m2, dL), times the chance of the cut.

    At fixed q and distance, m1 integrates in closed form. Slices of q of equal probability give the
    profiles, and within a slice each distance keeps the mean and variance of its chirp mass.
    """
    n_nodes, n_slices, n_ratios = grid.n_event_nodes, 2 * grid.n_profiles, 2 * grid.n_ratios
    offsets = np.resize(_offsets(grid.n_offsets), n_nodes)

    def nodes_of(event: Catalogue) -> EventNodes:
        covariance, distance = event["covariance"][:, 0], event["luminosity_distance"]
        mass_1 = event["mass_1_source"] * (1 + event["redshift"])
        true_ratio = event["mass_2_source"] / event["mass_1_source"]
        across = np.hstack([-true_ratio, np.ones_like(true_ratio)]) / mass_1
        reach = _REACH * np.sqrt(np.einsum("ei,eij,ej->e", across, covariance[:, :2, :2], across))[:, None]
        ratio = _midpoints(
            np.maximum(true_ratio - reach, grid.mass_ratio[-1]),
            np.minimum(true_ratio + 2 * reach, 1),
            n_ratios,
        )
        # ln(dL + 4 Gpc) is nearly linear in ln(1 + z), in which the population's features are evenly spaced.
        reach = _REACH * np.sqrt(covariance[:, 2, 2:])
        snr_at_1_mpc = np.exp(survey.ln_snr_at_1_mpc(ln_chirp_mass_detector(event), ratio))
        horizon = snr_at_1_mpc.max(axis=1, keepdims=True) * survey.projection.maximum / survey.snr_threshold
        ends = np.maximum(distance - reach, 0), np.minimum(distance + reach, horizon.clip(max=_FARTHEST_MPC))
        shifted = np.exp(_midpoints(np.log(ends[0] + 4000), np.log(ends[1] + 4000), n_nodes))
        nodes = shifted - 4000

        # Whitened, the residual is m1 × along + rest: a straight line, whose closest point has m1 = mean.
        whiten = np.linalg.inv(np.linalg.cholesky(covariance))[:, None]
        along = whiten[..., 0] + whiten[..., 1] * ratio[..., None]
        centre = mass_1[..., None] * (whiten[..., 0] + whiten[..., 1] * true_ratio[..., None])
        rest = whiten[..., 2] * (nodes - distance)[..., None] - centre
        precision, overlap = np.sum(along**2, axis=-1)[..., None], along @ rest.swapaxes(1, 2)
        chi_squared = np.sum(rest**2, axis=-1)[:, None] - overlap**2 / precision
        mean = np.maximum(-overlap / precision, 0.01 * mass_1[..., None])
        variance = 1 / (precision * mean**2)
        weight = np.exp(-0.5 * (chi_squared - chi_squared.min(axis=(1, 2), keepdims=True))) * np.sqrt(
            variance
        )
        weight *= (shifted / nodes)[:, None] / ratio[..., None]
        weight *= survey.chance_without_noise(snr_at_1_mpc[..., None] / nodes[:, None])

        marginal = weight.sum(axis=2)
        share = (np.cumsum(marginal, axis=1) - marginal / 2) / marginal.sum(axis=1, keepdims=True)
        member = (
            np.minimum(share * n_slices, n_slices - 1).astype(int)[:, None] == np.arange(n_slices)[:, None]
        )
        total = member @ weight + 1e-200
        ln_chirp_mass = np.log(mean) - variance - ln_primary_over_chirp(ratio)[..., None]
        first = member @ (weight * ln_chirp_mass) / total
        spread = np.sqrt(np.maximum(member @ (weight * (ln_chirp_mass**2 + variance)) / total - first**2, 0))
        profiles = member * marginal[:, None] @ grid.ratio_weights(ratio)
        weight = total / total.sum(axis=2, keepdims=True)
        return EventNodes(profiles, weight, first + spread * offsets, np.log(nodes)[:, None])

    return _in_blocks(nodes_of, events)


class _AmplitudeLikelihood:
    """`amplitude_likelihood` from a table, since a year of events needs it at ten million nodes."""

    def __init__(self, projection: Projection) -> None:
        self._centres = np.linspace(-0.5, projection.maximum + 1, 768)
        self._ln_sds = np.linspace(np.log(2e-3), 0, 48)
        centre, sd = np.meshgrid(self._centres, np.exp(self._ln_sds), indexing="ij")
        # With no signal, it is p(Θ) blurred by a Gaussian of that mean and s.d.
        self._blurred = amplitude_likelihood(0 * sd, 0 * sd, centre, sd, projection, 32) / sd

    def __call__(
        self, optimal_snr: np.ndarray, snr: np.ndarray, theta: np.ndarray, sigma: np.ndarray
    ) -> np.ndarray:
        precision = optimal_snr**2 + sigma**-2
        centre, ln_sd = (optimal_snr * snr + theta / sigma**2) / precision, -0.5 * np.log(precision)
        places = [place_among(centre, self._centres), place_among(ln_sd, self._ln_sds)]
        tension = (snr - optimal_snr * theta) ** 2 / (precision * sigma**2)
        return map_coordinates(self._blurred, places, order=1, mode="nearest") * np.exp(ln_sd - tension / 2)


def _in_blocks(nodes_of: Callable[[Catalogue], EventNodes], events: Catalogue) -> EventNodes:
    """Apply `nodes_of` to columns of shape (block, 1), and scale each rule for float32."""
    rules: list[np.ndarray] = []
    for rows, block in blocks(select(events, np.s_[:, None]), _BLOCK):
        profiles, weight, *nodes = nodes_of(block)
        # Far tails are dropped, since products that underflow are very slow on some processors.
        scaled = [part / part.sum(axis=(1, 2), keepdims=True) for part in (profiles, weight)]
        scaled = [np.where(np.abs(part) > 1e-10, part, 0) for part in scaled]
        parts = [*scaled, *nodes]
        # Filled in place, since a million events take gigabytes.
        rules = rules or [np.empty((n_rows(events), *part.shape[1:]), np.float32) for part in parts]
        for rule, part in zip(rules, parts, strict=True):
            rule[rows] = part
    return EventNodes(*rules)


def _offsets(size: int) -> np.ndarray:
    """Equally weighted nodes for a unit normal, of alternating sign."""
    positive = ndtri(0.5 + (np.arange(size // 2) + 0.5) / size)
    return np.ravel([positive, -positive], order="F") / np.sqrt(np.mean(positive**2))


def _loss_knots(loss: np.ndarray, weight: np.ndarray, size: int) -> np.ndarray:
    """Knots from the low end of the likely losses. With two, the leading error averages to zero."""

    def mean(values: np.ndarray) -> np.ndarray:
        return np.average(values, axis=1, weights=weight, keepdims=True)

    least = np.clip(mean(loss) - 1.5 * np.sqrt(mean((loss - mean(loss)) ** 2)), 0, 0.8)
    excess = np.abs(loss - least)
    typical = np.clip(mean(excess**2) / mean(excess), 1e-3, 0.4 * (1 - least))
    return least + typical * np.linspace(0, 2 - 2 / size, size)


def _midpoints(low: np.ndarray, high: np.ndarray, size: int) -> np.ndarray:
    return low + (high - low) * (np.arange(size) + 0.5) / size
