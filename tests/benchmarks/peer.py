"""gwpopulation at its best (JAX, jitted, equal sample counts), and a fair timer to set beside it."""

import os
import time
from functools import partial

import numpy as np

from gwforecast.runtime import jax, jnp


def pin_to_one_core():
    """Call first in a benchmark: JAX sizes its thread pool when it computes for the first time."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def use_gwpopulation():
    """gwpopulation, on its JAX backend. Its models must be built after this."""
    import gwpopulation

    gwpopulation.set_backend("jax")
    return gwpopulation


def as_model(log_density, names):
    """Our `log_density(parameters, samples)` as a gwpopulation model, for one that it does not have."""

    def model(dataset, **parameters):
        return jnp.exp(model.ln_prob(dataset, **parameters))

    model.ln_prob = lambda dataset, **parameters: log_density(parameters, dataset)
    model.variable_names = list(names)
    return model


def gwpopulation_likelihood(make_models, samples, injections, n_drawn):
    """A jitted function from parameters to gwpopulation's ln L and its variance.

    `make_models()` gives a new list of models, since they cache their data. `samples` holds arrays of
    (events, samples) and `injections` flat ones, each with `prior` or `ln_prior`.
    """
    import pandas as pd

    gwpopulation = use_gwpopulation()
    n_events = len(next(iter(samples.values())))
    posteriors = [
        pd.DataFrame({name: np.asarray(x[i]) for name, x in samples.items()}) for i in range(n_events)
    ]
    found = {name: jnp.asarray(column) for name, column in injections.items()} | {"total_generated": n_drawn}
    model = partial(gwpopulation.hyperpe.Model, cache=False)
    selection = gwpopulation.vt.ResamplingVT(model(make_models()), found, n_events, enforce_convergence=False)
    likelihood = gwpopulation.hyperpe.HyperparameterLikelihood(
        posteriors, model(make_models()), selection_function=selection, require_equal_samples=True
    )
    # As in gwpopulation's JittedLikelihood, the data are constants that the compiler may fold.
    return jax.jit(lambda parameters: likelihood.ln_likelihood_and_variance(dict(parameters)))


def side_by_side(functions, parameters, rounds=5, seconds_per_round=0.2):
    """The least processor seconds a call of each of `functions`, compiled and then taken in turn."""
    best = dict.fromkeys(functions, np.inf)
    for function in functions.values():
        jax.block_until_ready(function(parameters))
    for _ in range(rounds):
        for name, function in functions.items():
            start, calls = time.process_time(), 0
            while (elapsed := time.process_time() - start) < seconds_per_round:
                jax.block_until_ready(function(parameters))
                calls += 1
            best[name] = min(best[name], elapsed / calls)
    return best
