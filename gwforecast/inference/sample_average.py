"""The hierarchical likelihood as an average over posterior samples and found injections.

With weights w = p(θ | Λ) / prior(θ), an event's likelihood is the mean of w over its samples, and the
detected fraction ξ is the sum of w over the found injections divided by the number drawn. Then

    ln L = Σ ln <w>_event - N ln ξ,     Var ln L = Σ (1/ESS_event - 1/n_event) + N² (1/ESS_found - 1/n_drawn),

where ESS = (Σw)² / Σw² (Talbot & Golomb 2023, arXiv:2304.06138). The normalisation of p cancels. This is
how both papers compute ln L, and ξ is Toubiana & Dvorkin's Eq. C.5.

Samples are packed into rows of one length, each row of one event, and the injections count as one more
event. So events may differ in size, and the rows are taken a block at a time, within the cache.

NUTS's surrogate has a sixth of the samples, evenly spread; each draw is corrected against all of them.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from jax import Array
from jax.typing import ArrayLike
from tqdm import tqdm

from gwforecast.errors import InputError
from gwforecast.inference.likelihood import Likelihood, not_a_number
from gwforecast.populations.parameters import Parameters
from gwforecast.runtime import jax, jnp

_LogDensity = Callable[[Any, Mapping[str, Array]], Array]
_Prepare = Callable[[Parameters, Any], Any]

#: The nodes on which a density tabulates what depends on distance alone.
LN_DISTANCE_MPC = np.linspace(np.log(0.1), np.log(1e7), 1024)

_ROW_LENGTH = 128
_MAX_BLOCK_SIZE = 256 * _ROW_LENGTH
# Stands for ln 0, so that a row with no weight has a finite gradient.
_LN_NOTHING = -1e4
# Farr 2019, arXiv:1904.10879.
_MIN_SELECTION_ESS_PER_EVENT = 4
# The surrogate falls by a half when a limit is passed by this fraction.
_WALL_WIDTH = 0.05
_SURROGATE_STRIDE = 6
_ORDER_BITS = 6


class Estimate(NamedTuple):
    """ln L at one point before any variance cut, and how far its Monte Carlo sums can be trusted."""

    per_event: Array
    variance: Array
    event_ess: Array
    selection_ess: Array
    ln_detected_fraction: Array

    @property
    def log_likelihood(self) -> Array:
        return self.per_event.sum(axis=-1)


@dataclass(frozen=True)
class VarianceCut:
    """Limits on the Monte Carlo error, past which the likelihood is zero.

    Parameters
    ----------
    max_variance
        The largest variance of ln L.
    min_event_ess
        The fewest effective samples of any event. The injections always need 4 for each event.
    """

    max_variance: float = 1.0
    min_event_ess: float = 1.0

    def ratios(self, estimate: Estimate) -> tuple[Array, Array, Array]:
        """The variance over its limit, then the selection's and each event's limit over its ESS."""
        min_selection_ess = _MIN_SELECTION_ESS_PER_EVENT * estimate.event_ess.shape[-1]
        with np.errstate(divide="ignore"):
            return (
                estimate.variance[..., None] / self.max_variance,
                min_selection_ess / estimate.selection_ess[..., None],
                self.min_event_ess / estimate.event_ess,
            )

    def closeness(self, found: Estimate) -> np.ndarray:
        """The largest of the `ratios` at each point of `estimates`. Above 1, the likelihood is cut."""
        return np.hstack(self.ratios(found)).max(axis=1)

    def breach(self, found: Estimate, event_names: Sequence[str]) -> str | None:
        """Why the likelihood is cut at the first point of `estimates`, and the remedy; or None."""
        variance, selection, events = (ratio[0] for ratio in self.ratios(found))
        name, ess = event_names[int(events.argmax())], found.event_ess[0].min()
        if ess == 0:
            return (
                f"the event {name!r} has no sample inside the population; widen the priors, or leave it out"
            )
        if events.max() > 1:
            return (
                f"the event {name!r} has {ess:.1f} effective samples, below min_event_ess = "
                f"{self.min_event_ess:g}; give it more samples"
            )
        if selection > 1:
            return (
                f"the injections have {found.selection_ess[0]:.1f} effective samples, below "
                f"{_MIN_SELECTION_ESS_PER_EVENT} for each event; give more injections"
            )
        if variance > 1:
            return (
                f"the variance of ln L is {found.variance[0]:.3g}, above max_variance = "
                f"{self.max_variance:g}; give more samples or injections"
            )
        return None


def sample_average(
    log_density: _LogDensity,
    samples: Mapping[str, ArrayLike],
    injections: Mapping[str, ArrayLike],
    n_drawn: float,
    *,
    counts: ArrayLike | None = None,
    variance_cut: VarianceCut | None = VarianceCut(),
    prepare: _Prepare | None = None,
    constants: Any = None,
    smooth: tuple[_LogDensity, _Prepare | None] | None = None,
    dtype: type = np.float32,
) -> Likelihood:
    """The likelihood of a population, `log_density(parameters, samples)`, which must be hashable.

    `samples` and `injections` hold the same columns, among them `ln_prior`, the density that they were
    drawn from. Samples are (events, samples) arrays, or flat with `counts` for each event in turn.
    Work that needs no samples belongs in `prepare(parameters, constants)`: it runs once a call, in
    float64, and its output takes the place of `parameters`. Weights are computed in `dtype`. A density
    with a step, which gradients cannot see, gives NUTS a `smooth` pair of those two for its surrogate.
    """
    if counts is None:
        n_events, n_samples = np.shape(samples["ln_prior"])
        counts = np.full(n_events, n_samples)
    sizes = np.append(counts, np.size(injections["ln_prior"]))
    if sizes.min() < 1 or len(sizes) < 2:
        raise InputError("the sample average needs an event, a sample of each event, and a found injection")
    if n_drawn < sizes[-1]:
        raise InputError(f"{sizes[-1]:,} injections were found, which is more than the {n_drawn:,.0f} drawn")
    columns: dict[str, np.ndarray] = {
        name: np.append(samples[name], injections[name]).astype(dtype) for name in samples
    }
    # An infinite prior is allowed: it is a sample with no weight.
    if not all(np.all(x > -np.inf if name == "ln_prior" else np.isfinite(x)) for name, x in columns.items()):
        raise InputError("a sample or an injection is not finite, or has a prior of zero")

    def average(terms: _Terms, columns: dict[str, np.ndarray], kept: np.ndarray) -> Likelihood:
        sums = _Sums(*_pack(columns, kept), jnp.asarray(sizes / kept), jnp.asarray(float(n_drawn)), constants)
        return Likelihood(terms, jnp.asarray(sizes[:-1], dtype=float), sums, separable=False)

    smooth_terms = _Terms(*(smooth or (log_density, prepare)), variance_cut, is_surrogate=True)
    surrogate = average(smooth_terms, *_thin(columns, sizes))
    exact = average(_Terms(log_density, prepare, variance_cut), columns, sizes)
    return replace(exact, surrogate=surrogate)


@jax.jit
def estimate(likelihood: Likelihood, parameters: Parameters) -> Estimate:
    """A sample average's `Estimate` at `parameters`."""
    assert isinstance(likelihood.terms, _Terms), "only a sample average has a Monte Carlo error"
    return likelihood.terms.estimate(parameters, likelihood.events, likelihood.shared)


def estimates(likelihood: Likelihood, points: Mapping[str, ArrayLike]) -> Estimate:
    """`estimate` at each of many points, along a first axis. A likelihood that is NaN is an error."""
    columns = dict(zip(points, np.broadcast_arrays(*map(np.ravel, points.values())), strict=True))
    rows = [dict(zip(columns, map(float, row), strict=True)) for row in zip(*columns.values(), strict=True)]
    each = [
        jax.device_get(estimate(likelihood, row)) for row in tqdm(rows, desc="ln L", leave=False, delay=2)
    ]
    result = Estimate._make(map(np.stack, zip(*each, strict=True)))
    for index in np.flatnonzero(np.isnan(np.asarray(result.log_likelihood))):
        raise not_a_number(rows[index])
    return result


def require_within_cut(
    likelihood: Likelihood, best_fit: Parameters, event_names: Sequence[str] | None = None
) -> None:
    """Refuse a sample average that is cut even at its best fit. Any other likelihood passes."""
    if isinstance(likelihood.terms, _Terms) and likelihood.terms.variance_cut:
        names = event_names or [str(number) for number in range(likelihood.n_events)]
        if breach := likelihood.terms.variance_cut.breach(estimates(likelihood, best_fit), names):
            raise InputError(f"at the best fit found, {breach}")


def distance_place(distance_mpc: np.ndarray) -> np.ndarray:
    """The fractional index of each distance among `LN_DISTANCE_MPC`."""
    return np.interp(np.log(distance_mpc), LN_DISTANCE_MPC, np.arange(len(LN_DISTANCE_MPC)))


class _Sums(NamedTuple):
    blocks: dict[str, Array]
    event_of_row: Array
    stride: Array  # how many samples each one stands for, by event
    n_drawn: Array
    constants: Any


def _thin(columns: dict[str, np.ndarray], sizes: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Whole rows of each event's samples, taken evenly along a Z-order curve through their ranks."""
    kept = np.minimum(-(-sizes // (_SURROGATE_STRIDE * _ROW_LENGTH)) * _ROW_LENGTH, sizes)
    coordinates = [column for name, column in columns.items() if name != "ln_prior"]
    levels = np.arange(2**_ORDER_BITS)
    spread_bits = sum((levels >> bit & 1) << bit * len(coordinates) for bit in range(_ORDER_BITS))
    chosen = []
    for end, size, n_kept in zip(np.cumsum(sizes), sizes, kept, strict=True):
        place = np.zeros(size, int)
        by_rank = np.take(spread_bits, np.arange(size) * len(levels) // size)
        for shift, column in enumerate(coordinates):
            place[np.argsort(column[end - size : end])] += by_rank << shift
        chosen.append(end - size + np.argsort(place)[(2 * np.arange(n_kept) + 1) * size // (2 * n_kept)])
    rows = np.concatenate(chosen)
    return {name: column[rows] for name, column in columns.items()}, kept


def _pack(columns: dict[str, np.ndarray], sizes: np.ndarray) -> tuple[dict[str, Array], Array]:
    """Arrays of (blocks, rows, samples), and each row's event. Padding repeats a sample, with no weight."""
    length = min(_ROW_LENGTH, sizes[:-1].max())
    rows_of_event = -(-sizes // length)
    n_blocks = -(-rows_of_event.sum() // (_MAX_BLOCK_SIZE // length))
    rows_of_event[-1] += -rows_of_event.sum() % n_blocks
    padding = rows_of_event * length - sizes
    ends = np.cumsum(sizes)
    blocks = {}
    for name, column in columns.items():
        filler = np.inf if name == "ln_prior" else np.repeat(column[ends - 1], padding)
        padded = np.insert(column, np.repeat(ends, padding), filler)
        blocks[name] = jnp.asarray(padded.reshape(n_blocks, -1, length))
    return blocks, jnp.asarray(np.repeat(np.arange(len(sizes)), rows_of_event))


@dataclass(frozen=True)
class _Terms:
    log_density: _LogDensity
    prepare: _Prepare | None
    variance_cut: VarianceCut | None
    is_surrogate: bool = False

    def __call__(self, parameters: Parameters, counts: Array, sums: _Sums) -> Array:
        estimate = self.estimate(parameters, counts, sums)
        ratios = jnp.hstack(self.variance_cut.ratios(estimate)) if self.variance_cut else jnp.ones(1)
        excess = jnp.log(jnp.maximum(ratios, 1))
        if self.is_surrogate:
            # A wall that gradients can see. It turns linear, so that a distant start is not flung away.
            wall = jnp.sum(jnp.hypot(1, excess / _WALL_WIDTH) - 1)
            return estimate.per_event - wall / len(counts)
        return estimate.per_event - jnp.where(excess.max() > 0, jnp.inf, 0)

    def estimate(self, parameters: Parameters, counts: Array, sums: _Sums) -> Estimate:
        dtype = sums.blocks["ln_prior"].dtype
        state = self.prepare(parameters, sums.constants) if self.prepare else parameters
        state = jax.tree.map(lambda x: jnp.asarray(x, dtype) if jnp.result_type(x).kind == "f" else x, state)
        rows = jax.lax.map(jax.checkpoint(partial(self._sum_rows, state)), sums.blocks)
        row_peak, row_total, row_squares = (part.ravel().astype(float) for part in rows)

        by_event: dict[str, Any] = {"segment_ids": sums.event_of_row, "num_segments": len(counts) + 1}
        peak = jax.ops.segment_max(row_peak, **by_event)
        scale = jnp.exp(row_peak - peak[sums.event_of_row])
        total = jax.ops.segment_sum(row_total * scale, **by_event)
        ess = total**2 / jax.ops.segment_sum(row_squares * scale**2, **by_event)
        # For thinned samples this errs high, so that the surrogate never walls off what the cut allows.
        ess = (ess + 1) * sums.stride - 1
        n_drawn = jnp.append(counts, sums.n_drawn)
        ln_mean = peak + jnp.log(total * sums.stride / n_drawn)
        is_empty = peak <= _LN_NOTHING
        per_event = ln_mean[:-1] - ln_mean[-1] - jnp.where(is_empty[-1], jnp.inf, 0)
        if not self.is_surrogate:
            per_event -= jnp.where(is_empty[:-1], jnp.inf, 0)
            ess = jnp.where(is_empty, 0, ess)
        variances = 1 / ess - 1 / n_drawn
        variance = variances[:-1].sum() + len(counts) ** 2 * variances[-1]
        return Estimate(per_event, variance, ess[:-1], ess[-1], ln_mean[-1])

    def _sum_rows(self, state: Any, block: dict[str, Array]) -> tuple[Array, Array, Array]:
        """Each row's largest ln w, and the sums of w and w² relative to it."""
        ln_weights = jnp.maximum(self.log_density(state, block) - block["ln_prior"], _LN_NOTHING)
        peak = jax.lax.stop_gradient(ln_weights.max(axis=-1))
        weights = jnp.exp(ln_weights - peak[:, None])
        return peak, weights.sum(axis=-1), jnp.sum(weights**2, axis=-1)
