"""Two ways to make one draw from a surrogate's posterior, in its latent variables. Both are reversible."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from jax import Array

from gwforecast.inference.priors import Priors
from gwforecast.inference.surrogate import Surrogate
from gwforecast.runtime import jax, jnp

_MAX_DOUBLINGS = 8
# Of the Student's t that Crank-Nicolson steps keep. Its tails reach where a transport is too narrow.
_DEGREES_OF_FREEDOM = 8


class Draw(NamedTuple):
    """`gain` is the rise in the surrogate's ln L, and `cost` counts its values or gradients."""

    latent: Any
    normal: Any
    gain: Any
    acceptance: Any
    is_divergent: Any
    cost: Any


def crank_nicolson(
    surrogate: Surrogate,
    priors: Priors,
    latent: np.ndarray,
    step_size: float,
    rng: np.random.Generator,
    n_steps: int,
) -> Draw:
    """Metropolis steps that keep a Student's t (t-preconditioned Crank-Nicolson, as in pocoMC).

    Each is at random either a whole one, which forgets where it started, or a short one. The short ones,
    whose acceptance is returned, explore what the transport has missed.
    """
    sizes = np.where(rng.random(n_steps) < 0.5, step_size * rng.uniform(0.3, 1, n_steps), 1)
    kicks = rng.standard_normal((n_steps, len(latent)))
    kicks /= np.sqrt(rng.chisquare(_DEGREES_OF_FREEDOM + len(latent), (n_steps, 1)))
    # A step of no size comes first, so that the likelihood is compiled only once.
    steps = np.pad(np.column_stack([sizes, -rng.exponential(size=n_steps), kicks]), ((1, 0), (0, 0)))
    new, normal, ln_likelihood, is_kept = map(np.asarray, _walk(surrogate, priors, latent, steps))
    acceptance = is_kept[1:][sizes < 1].sum() / max((sizes < 1).sum(), 1)
    return Draw(new, normal, ln_likelihood[-1] - ln_likelihood[0], acceptance, False, n_steps)


@partial(jax.jit, static_argnames="priors")
def _walk(surrogate: Surrogate, priors: Priors, latent: Array, steps: Array) -> tuple[Array, ...]:
    def step(old: tuple[Array, ...], row: Array) -> tuple[tuple[Array, ...], tuple[Array, Array]]:
        size, ln_uniform, kick = row[0], row[1], row[2:]
        new = jnp.sqrt(1 - size**2) * old[0] + size * jnp.sqrt(_DEGREES_OF_FREEDOM + old[0] @ old[0]) * kick
        normal, ln_likelihood, ln_prior = _at(surrogate, priors, new)
        ln_t = -(_DEGREES_OF_FREEDOM + len(new)) / 2 * jnp.log(_DEGREES_OF_FREEDOM + new @ new)
        ln_weight = ln_likelihood + ln_prior - ln_t
        keep = (size == 0) | (ln_weight - old[-1] > ln_uniform)
        state = jax.tree.map(partial(jnp.where, keep), (new, normal, ln_likelihood, ln_weight), old)
        return state, (state[2], keep)

    last, path = jax.lax.scan(step, (latent, latent, *jnp.zeros(2)), steps)
    return *last[:2], *path


def no_u_turn(
    surrogate: Surrogate, priors: Priors, latent: np.ndarray, step_size: float, rng: np.random.Generator
) -> Draw:
    """One trajectory of NUTS."""
    return Draw(*map(np.asarray, _trajectory(surrogate, priors, latent, step_size, rng.integers(2**63))))


@partial(jax.jit, static_argnames="priors")
def _trajectory(surrogate: Surrogate, priors: Priors, latent: Array, step_size: Array, seed: Array) -> Draw:
    from blackjax.mcmc import hmc, nuts

    @jax.jit
    def ln_posterior(latent: Array) -> Array:
        return jnp.add(*_at(surrogate, priors, latent)[1:])

    def ln_likelihood(state: hmc.HMCState) -> Array:
        return state.logdensity - _at(surrogate, priors, state.position)[2]

    old = nuts.init(latent, ln_posterior)
    new, info = nuts.build_kernel()(
        jax.random.key(seed), old, ln_posterior, step_size, jnp.ones_like(latent), _MAX_DOUBLINGS
    )
    normal, gain = surrogate.transport.forward(new.position)[0], ln_likelihood(new) - ln_likelihood(old)
    return Draw(
        new.position, normal, gain, info.acceptance_rate, info.is_divergent, info.num_integration_steps
    )


def _at(surrogate: Surrogate, priors: Priors, latent: Array) -> tuple[Array, Array, Array]:
    """The normal variables, ln L, and ln of the prior's density in the latent variables."""
    normal, ln_jacobian = surrogate.transport.forward(latent)
    ln_likelihood = surrogate.weights @ surrogate.likelihood.per_event(priors.from_normal(normal))
    return normal, ln_likelihood, ln_jacobian - normal @ normal / 2
