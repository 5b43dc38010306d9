"""Four chains of independence Metropolis-Hastings, with a proposal that is learnt to match the posterior.

Each draw takes several steps on the posterior of a weighted subset of the events. Together they are
reversible for it, so accepting or refusing the draw against the whole catalogue, as `chains` does, makes
the chains exact. Their draws are nearly independent, and need no gradient. The state is saved after the
warm-up and after every stage, so a killed fit resumes and gives the same draws.
"""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import softmax
from tqdm import tqdm

from gwforecast.cache import write_arrays
from gwforecast.inference.adaptation import (
    MAX_PARETO_K,
    PoorProposalError,
    Subset,
    acceptance,
    adapt,
    propose,
)
from gwforecast.inference.chains import resume
from gwforecast.inference.diagnostics import MIN_DRAWS, N_CHAINS, converged, diagnose, in_words, pareto_k
from gwforecast.inference.flow import Flow
from gwforecast.inference.information import terms_at
from gwforecast.inference.likelihood import Likelihood
from gwforecast.inference.priors import Priors
from gwforecast.paths import available_cores
from gwforecast.populations.parameters import Parameters

MAX_DRAWS = 2000
MAX_REFUSED_FRACTION = 0.5
_STAGE_DRAWS = 125
# A row of a chain is a point in normal variables, and then these.
_LN_WHOLE, _LN_SUBSET, _LN_WEIGHT = -3, -2, -1


def sample(
    likelihood: Likelihood,
    priors: Priors,
    start: Parameters,
    seed: int,
    checkpoint: Path | None = None,
    check: Callable[[np.ndarray], dict[str, Any]] = lambda _: {},
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Converged (chains, draws) of each free parameter and of `log_likelihood`, and the diagnostics.

    The likelihood must be separable. A posterior that the proposal cannot match is a `PoorProposalError`.
    Before the costly part, `check` is given draws of the subset's posterior. It raises, or adds diagnostics.
    If one of those is `quadrature_tilt`, its product with the normal variables is added to ln L in sampling.
    """
    began = time.perf_counter()
    state = resume(_State, checkpoint) or _begin(likelihood, priors, start, seed)
    began -= state.seconds
    subset = Subset(likelihood, priors, state.subset_rows, state.subset_weights)

    def save() -> None:
        state.seconds = time.perf_counter() - began
        if checkpoint:
            write_arrays(checkpoint, asdict(state))

    save()
    checked = check(state.warm_up_draws)
    tilt = np.array(checked.get("quadrature_tilt", np.zeros(len(priors.free))))
    with (
        ThreadPoolExecutor(min(N_CHAINS, available_cores())) as pool,
        tqdm(desc="sampling", unit=" draws", total=MIN_DRAWS, initial=state.n_draws, leave=False) as progress,
    ):
        while True:
            if state.n_refused > MAX_REFUSED_FRACTION * N_CHAINS * state.n_draws:
                raise PoorProposalError("the whole catalogue refuses most of the subset's draws")
            if state.n_draws and pareto_k(state.ln_weights) > MAX_PARETO_K:
                raise PoorProposalError("the importance weights have a heavy tail")
            if state.n_draws >= MIN_DRAWS:
                chains, diagnostics = _assess(priors, state)
                if converged(diagnostics):
                    return chains, diagnostics | checked
                if state.n_draws >= MAX_DRAWS:
                    raise PoorProposalError(f"{in_words(diagnostics)} after {state.n_draws:,} draws a chain")
                progress.total = state.n_draws + _STAGE_DRAWS
                progress.set_postfix_str(in_words(diagnostics))
            rngs = np.random.default_rng([seed, state.n_draws]).spawn(N_CHAINS)
            stretch = partial(_continue, likelihood, subset, state, tilt)
            paths, ln_weights, n_refused = zip(*pool.map(stretch, state.paths[:, -1], rngs), strict=True)
            state.paths = np.concatenate([state.paths, paths], axis=1)
            state.ln_weights = np.concatenate([state.ln_weights, *ln_weights])
            state.n_refused += sum(n_refused)
            progress.update(_STAGE_DRAWS)
            save()


@dataclass
class _State:
    """Everything that a fit needs in order to go on. The first four make the flow."""

    curvature: np.ndarray
    centre: np.ndarray
    root: np.ndarray
    coefficients: np.ndarray
    subset_rows: np.ndarray
    subset_weights: np.ndarray
    warm_up_draws: np.ndarray
    n_steps: int  # on the subset, for each draw
    paths: np.ndarray  # (chains, the start and the draws, a row)
    ln_weights: np.ndarray = field(default_factory=lambda: np.zeros(0))  # of every point proposed
    n_refused: int = 0
    seconds: float = 0.0

    @property
    def n_draws(self) -> int:
        return self.paths.shape[1] - 1


def _begin(likelihood: Likelihood, priors: Priors, start: Parameters, seed: int) -> _State:
    rng = np.random.default_rng(seed)
    flow, subset, points, ln_subset, ln_weights = adapt(likelihood, priors, start, rng)
    draws = rng.choice(points, len(points), p=softmax(ln_weights))
    # The chains start far out: at the lowest points among those that the subset would readily accept.
    rows = np.column_stack([points, np.zeros(len(points)), ln_subset, ln_weights])
    rows = rows[rows[:, _LN_WEIGHT] >= np.median(rows[:, _LN_WEIGHT])]
    rows = rows[np.argsort(rows[:, _LN_SUBSET])[:N_CHAINS]]
    rows[:, _LN_WHOLE] = [terms_at(likelihood, priors, row[:_LN_WHOLE]).sum() for row in rows]
    # The dearer the whole catalogue is beside the subset, the more moves are worth making before it is asked.
    n_moves = max(np.log(likelihood.n_events / likelihood.subset_size), 3)
    return _State(
        *flow, subset.rows, subset.weights, draws, round(n_moves / acceptance(ln_weights)), rows[:, None]
    )


def _continue(
    likelihood: Likelihood,
    subset: Subset,
    state: _State,
    tilt: np.ndarray,
    last: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, int]:
    """A chain's next rows, ln of the weights of all that was proposed, and how many draws were refused."""
    flow = Flow(state.curvature, state.centre, state.root, state.coefficients)
    points, ln_density = propose(flow, _STAGE_DRAWS * state.n_steps, rng)
    ln_subset = subset.ln_likelihood(points)
    rows = np.column_stack([points, np.zeros(len(points)), ln_subset, ln_subset - ln_density])
    path, n_refused = [], 0
    for steps in np.split(rows, _STAGE_DRAWS):
        new = last
        for step in steps:
            move = step - new
            if move[_LN_WEIGHT] + move[:_LN_WHOLE] @ tilt > -rng.exponential():
                new = step
        if new is not last:
            new[_LN_WHOLE] = terms_at(likelihood, subset.priors, new[:_LN_WHOLE]).sum()
            change = new - last
            if change[_LN_WHOLE] - change[_LN_SUBSET] > -rng.exponential():
                last = new
            else:
                n_refused += 1
        path.append(last)
    return np.array(path), rows[:, _LN_WEIGHT] + points @ tilt, n_refused


def _assess(priors: Priors, state: _State) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    draws, n_draws = state.paths[:, 1:], N_CHAINS * state.n_draws
    chains = priors.free_values(draws[..., :_LN_WHOLE])
    return chains | {"log_likelihood": draws[..., _LN_WHOLE]}, diagnose(chains) | {
        "sampler": "independence",
        "divergences": 0,
        "seconds": state.seconds,
        "draws": n_draws,
        "proposals": len(state.ln_weights),
        "pareto_k": pareto_k(state.ln_weights),
        "refused_fraction": state.n_refused / n_draws,
    }
