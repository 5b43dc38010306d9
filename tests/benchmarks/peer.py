"""gwpopulation at its best (JAX, jitted, equal sample counts), and a fair timer to set beside it."""

import os
import time
from functools import partial

import numpy as np

from gwforecast.runtime import jax


def pin_to_one_core():
    """Call first in a benchmark: JAX sizes its thread pool when it computes for the first time."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def use_gwpopulation():
    """gwpopulation, on its JAX backend. Its models must be built after this."""
    import gwpopulation

    gwpopulation.set_backend("jax")
    return gwpopulation


def gwpopulation_likelihood(make_models, posteriors, injections):
    """A jitted function from parameters to gwpopulation's ln L and its variance.

    `make_models()` gives a new list of models, since they cache their data. `posteriors` is a DataFrame for
    each event, and `injections` a dict with `total_generated`.
    """
    gwpopulation = use_gwpopulation()
    model = partial(gwpopulation.hyperpe.Model, cache=False)
    selection = gwpopulation.vt.ResamplingVT(
        model(make_models()), injections, len(posteriors), enforce_convergence=False
    )
    likelihood = gwpopulation.hyperpe.HyperparameterLikelihood(
        posteriors, model(make_models()), selection_function=selection, require_equal_samples=True
    )
    # As in gwpopulation's JittedLikelihood, the data are constants that the compiler may fold.
    return jax.jit(lambda parameters: likelihood.ln_likelihood_and_variance(dict(parameters)))


def gwtc3_models(gwpopulation, z_max, **mass_options):
    """gwpopulation's own power law plus peak, and its power-law rate."""
    return [
        gwpopulation.models.mass.SinglePeakSmoothedMassDistribution(**mass_options),
        gwpopulation.models.redshift.PowerLawRedshift(z_max=z_max),
    ]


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
