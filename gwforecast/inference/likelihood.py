"""The form that every population likelihood takes: a sum of one term an event.

    ln L(Λ) = Σ_i ln [ ∫ p(d_i | θ) p(θ | Λ) dθ / p_det(Λ) ]

This is Toubiana & Dvorkin, Eq. C.1, and Califano et al., Eq. 24: the likelihood with a Poisson term
(their Eq. C.4, and Eq. 19-23), marginalised over the merger rate. `neutron_stars` and `black_holes` take
the integrals by quadrature, and `sample_average` by Monte Carlo.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from jax import Array

from gwforecast.errors import InputError
from gwforecast.populations.parameters import Parameters
from gwforecast.runtime import jax, jnp


@dataclass(frozen=True)
class Bound:
    """A function with `model` as its first argument.

    Unlike a method or a `partial`, it is equal for equal models, so that they share their compiled code.
    """

    function: Callable[..., Any]
    model: Hashable

    def __call__(self, *arguments: Any) -> Any:
        return self.function(self.model, *arguments)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Likelihood:
    """A rate-marginalised hierarchical likelihood. It is a pytree, so compiled code serves any catalogue.

    `terms(parameters, events, shared)` gives each event's ln L, less ln of the detected fraction. It
    must be hashable, and equal for equal models. The arrays in `events` have events along their first
    axis; `shared` holds the rest. Events are taken `block` at a time, to stay within the cache; what
    `terms` computes from the parameters alone belongs in `prepare(parameters, shared)`, which runs
    once a call and whose output is passed on as `shared`. Samplers follow `subset_size` of the events.

    A likelihood that is not a plain sum over events, as under a variance cut, has `separable=False`:
    it is never split into blocks or subsets. If it has a hard edge, `surrogate` is a smooth likelihood
    like it, for chains to follow. A term below `floor` stands for a likelihood of zero. If
    `events` have been sorted, `rows` says where each has gone.
    """

    terms: Callable[[Parameters, Any, Any], Array] = field(metadata={"static": True})
    events: Any
    shared: Any
    prepare: Callable[[Parameters, Any], Any] | None = field(default=None, metadata={"static": True})
    block: int = field(default=512, metadata={"static": True})
    subset_size: int = field(default=256, metadata={"static": True})
    separable: bool = field(default=True, metadata={"static": True})
    surrogate: Likelihood | None = None
    floor: float = field(default=-np.inf, metadata={"static": True})
    rows: Any = None

    @property
    def n_events(self) -> int:
        return len(jax.tree.leaves(self.events)[0])

    def subset(self, indices: np.ndarray) -> Likelihood:
        """The likelihood of some of the events."""
        rows = indices if self.rows is None else np.asarray(self.rows)[indices]
        events = jax.tree.map(lambda array: np.asarray(array)[rows], self.events)
        return replace(self, events=events, rows=None)

    def sorted_by(self, key: np.ndarray) -> Likelihood:
        """The same terms in the same order, from blocks of events that are alike in `key`."""
        order = np.argsort(key)
        return replace(self.subset(order), rows=np.argsort(order))

    @jax.jit
    def per_event(self, parameters: Parameters) -> Array:
        """Each event's term, in float64."""
        terms = self._in_blocks(parameters)
        return terms if self.rows is None else terms[self.rows]

    def _in_blocks(self, parameters: Parameters) -> Array:
        shared = self.prepare(parameters, self.shared) if self.prepare else self.shared

        def terms_of(events: Any) -> Array:
            return self.terms(parameters, events, shared).astype(float)

        n_events, block = self.n_events, self.block
        if n_events <= block or not self.separable:
            return terms_of(self.events)

        def add_block(index: Array, terms: Array) -> Array:
            # The last block overlaps the one before it, so that all have one shape.
            start = jnp.minimum(index * block, n_events - block)
            events = jax.tree.map(
                lambda array: jax.lax.dynamic_slice_in_dim(array, start, block), self.events
            )
            return jax.lax.dynamic_update_slice_in_dim(terms, terms_of(events), start, 0)

        return jax.lax.fori_loop(0, -(-n_events // block), add_block, jnp.zeros(n_events))

    @jax.jit
    def __call__(self, parameters: Parameters) -> Array:
        """ln L, up to a constant."""
        return jnp.sum(self.per_event(parameters))


def not_a_number(parameters: Parameters) -> InputError:
    """The error for a likelihood that is NaN at `parameters`."""
    point = ", ".join(f"{name}={float(value):.6g}" for name, value in parameters.items())
    return InputError(f"the likelihood is NaN at {point}")
