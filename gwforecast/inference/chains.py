"""Four Markov chains from dispersed starts, extended until they converge.

A transition follows a cheap surrogate of the posterior, and is reversible for that. Accepting each draw
with probability min(1, ratio of real to surrogate likelihood, new over old) therefore leaves the real
posterior exactly invariant, however rough the surrogate is (Liu 2001, the surrogate transition method).

The chains run in stages. Each stage of the warm-up follows a surrogate learnt from the stage before. The
surrogate and the step size are then frozen for the draws that are kept. Chains that converge too slowly,
or diverge often, become the warm-up of a more careful attempt. The state is saved after every stage, so a
killed fit resumes and gives the same draws.
"""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from gwforecast.cache import read_arrays, write_arrays
from gwforecast.errors import ConvergenceError
from gwforecast.inference.diagnostics import MIN_DRAWS, N_CHAINS, converged, diagnose, in_words
from gwforecast.inference.information import find_mode, terms_at
from gwforecast.inference.likelihood import Likelihood
from gwforecast.inference.priors import Mirror, Priors
from gwforecast.inference.surrogate import LEARNING_POINTS, Rough, Surrogate, learn_surrogate
from gwforecast.inference.transitions import crank_nicolson, no_u_turn
from gwforecast.paths import available_cores
from gwforecast.populations.parameters import Parameters
from gwforecast.runtime import jax


class Run(NamedTuple):
    """So many draws a chain, each of `n_steps` Crank-Nicolson steps, or by NUTS if there are none."""

    n_draws: int
    target_acceptance: float
    n_steps: int = 0


class Plan(NamedTuple):
    """The stages that learn the surrogate, and the attempts to converge within so many draws."""

    warm_up: tuple[Run, ...]
    attempts: tuple[Run, ...]


NUTS = Plan(
    (Run(60, 0.8), Run(100, 0.8), Run(200, 0.85)), (Run(2500, 0.86), Run(6000, 0.95), Run(12_000, 0.98))
)
CRANK_NICOLSON = Plan(
    (Run(60, 0.3, 16), Run(100, 0.3, 16), Run(200, 0.3, 16), Run(300, 0.3, 16)),
    (Run(1000, 0.3, 16), Run(1000, 0.3, 32), *NUTS.attempts),
)
_TUNING_DRAWS = 100
_STAGE_DRAWS = 250
_HOT = 0.65  # the power of the likelihood
_LONGEST_STEP = 0.8  # of Crank-Nicolson's short ones
# Past this, a first attempt is repeated with smaller steps. No step is small enough for a hard edge.
_MAX_DIVERGENT_SHARE = 0.05


def sample(
    likelihood: Likelihood,
    priors: Priors,
    start: Parameters,
    seed: int,
    checkpoint: Path | None = None,
    mirror: Mirror | None = None,
    rough: Sequence[Rough] = (),
    plan: Plan = CRANK_NICOLSON,
    earlier: np.ndarray | None = None,
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """Converged (chains, draws) of each free parameter, and the diagnostics; or `ConvergenceError`.

    If ln L was worked out on the way, it is among them as `log_likelihood`. Chains that have strayed to
    both sides of a `mirror` cross it too seldom to converge, so from then on they also jump across.
    The first two attempts follow the first of `rough` that is good enough. `earlier` draws of nearly this
    posterior, chain after chain in normal variables, take the place of a warm-up.
    """
    began = time.perf_counter()
    state = resume(_State, checkpoint)
    if not state and earlier is not None:
        paths = earlier.reshape(N_CHAINS, -1, len(priors.free))
        state = _State(earlier, paths[:, -1], paths[:, :0], stage=len(plan.warm_up))
    state = state or _begin(likelihood, priors, start, seed)
    began -= state.seconds
    is_its_own_surrogate = not (likelihood.surrogate or rough or likelihood.n_events > likelihood.subset_size)
    real = None if is_its_own_surrogate else likelihood
    surrogate = None
    expected_draws = sum(run.n_draws for run in plan.warm_up) + MIN_DRAWS
    with (
        ThreadPoolExecutor(min(N_CHAINS, available_cores())) as pool,
        tqdm(desc="sampling", unit=" draws", total=expected_draws, leave=False) as progress,
    ):
        while True:
            is_warm_up = state.stage < len(plan.warm_up)
            surrogate = surrogate or learn_surrogate(
                likelihood,
                priors,
                state.warm_up_draws,
                is_early=state.stage < 2,
                rough=rough if state.attempt < 2 else (),
                n_points=3 * likelihood.subset_size // 2 if is_warm_up else LEARNING_POINTS,
            )
            max_draws, target, n_steps = (
                plan.warm_up[state.stage] if is_warm_up else plan.attempts[state.attempt]
            )
            stage = Stage(surrogate, priors, real, _STAGE_DRAWS, state.step_size, n_steps=n_steps)
            if is_warm_up:
                stage = replace(stage, real=None, n_draws=max_draws, target_acceptance=target)
            elif not state.is_tuned:
                stage = replace(
                    stage, n_draws=_TUNING_DRAWS // (4 if n_steps else 1), target_acceptance=target
                )
            if mirror and mirror.divides(state.warm_up_draws):
                stage = replace(stage, mirror=mirror)
            rngs = np.random.default_rng([seed, state.stage]).spawn(N_CHAINS)
            stages = [stage] * N_CHAINS
            if is_warm_up and n_steps:
                # One chain is hotter, so that the transport learns where the ridges lead.
                stages[0] = replace(stage, surrogate=surrogate._replace(weights=_HOT * surrogate.weights))
            stretches = list(pool.map(Stage.run, stages, state.positions, rngs))
            draws = np.array([stretch.draws for stretch in stretches])
            state.stage, state.positions = state.stage + 1, draws[:, -1]
            state.step_size = float(np.exp(np.mean([np.log(stretch.step_size) for stretch in stretches])))
            progress.total = max(progress.total or 0, progress.n + stage.n_draws)
            progress.update(stage.n_draws)

            if is_warm_up:
                state.warm_up_draws, surrogate = np.concatenate(draws[:, stage.n_draws // 4 :]), None
            elif not state.is_tuned:
                state.is_tuned = True
            else:
                state.draws = np.concatenate([state.draws, draws], axis=1)
                ln_likelihood = [stretch.ln_likelihood for stretch in stretches]
                state.ln_likelihood = np.hstack([state.ln_likelihood, ln_likelihood])
                state.counts += np.sum([stretch[3:] for stretch in stretches], axis=0)
                chains, diagnostics = _assess(priors, state, time.perf_counter() - began, bool(n_steps))
                is_converged = state.draws.shape[1] >= MIN_DRAWS and converged(diagnostics)
                is_rough = diagnostics["divergences"] > _MAX_DIVERGENT_SHARE * diagnostics["draws"]
                if is_converged and (target > NUTS.attempts[0].target_acceptance or not is_rough):
                    return chains | ({"log_likelihood": state.ln_likelihood} if real else {}), diagnostics
                summary = in_words(diagnostics)
                progress.set_postfix_str(summary)
                has_strayed = mirror and not stage.mirror and mirror.divides(state.draws)
                if is_converged or state.draws.shape[1] >= (MIN_DRAWS if has_strayed else max_draws):
                    if state.attempt + 1 == len(plan.attempts):
                        raise ConvergenceError(
                            f"the chains have not converged after {max_draws:,} draws a chain: {summary}"
                        )
                    state, surrogate = state.next_attempt(), None
            if checkpoint:
                state.seconds = time.perf_counter() - began
                write_arrays(checkpoint, asdict(state))


@dataclass
class _State:
    """Everything that a fit needs in order to go on."""

    warm_up_draws: np.ndarray  # which the surrogate is learnt from
    positions: np.ndarray
    draws: np.ndarray  # (chains, draws, free parameters) of this attempt
    stage: int = 0
    attempt: int = 0
    is_tuned: bool = False
    step_size: float = 0.1
    counts: np.ndarray = field(default_factory=lambda: np.zeros(3, int))  # as in a `_Stretch`
    seconds: float = 0.0
    ln_likelihood: np.ndarray = field(default_factory=lambda: np.zeros((N_CHAINS, 0)))  # at `draws`

    def next_attempt(self) -> _State:
        """Start again from where the chains stand, with their draws as the warm-up."""
        thinned = np.concatenate(self.draws[:, :: self.draws.shape[1] // MIN_DRAWS])
        attempt = self.attempt + 1
        return _State(
            thinned, self.positions, self.draws[:, :0], self.stage, attempt, step_size=self.step_size
        )


def _begin(likelihood: Likelihood, priors: Priors, start: Parameters, seed: int) -> _State:
    mode, covariance = find_mode(likelihood, priors, start)
    offsets = np.random.default_rng(seed).multivariate_normal(
        0 * mode, covariance, LEARNING_POINTS, method="cholesky"
    )
    smooth = likelihood.surrogate or likelihood
    # Twice as far apart as the posterior is wide, so that R-hat can see a second mode.
    possible = (point for point in mode + 2 * offsets if np.isfinite(terms_at(smooth, priors, point).sum()))
    positions = np.array([next(possible, mode) for _ in range(N_CHAINS)])
    return _State(mode + offsets, positions, np.zeros((N_CHAINS, 0, len(mode))))


def resume[State](kind: type[State], checkpoint: Path | None) -> State | None:
    """The dataclass of this kind that a sampler saved, if it is there and whole."""
    arrays = read_arrays(checkpoint) if checkpoint else None
    # Another version of the package may have saved other fields.
    if not arrays or arrays.keys() != {each.name for each in fields(kind)}:  # type: ignore[arg-type]
        return None
    saved: dict[str, Any] = {name: array if array.ndim else array.item() for name, array in arrays.items()}
    return kind(**saved)


def _assess(
    priors: Priors, state: _State, seconds: float, has_steps: bool
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    chains = priors.free_values(state.draws)
    divergences, cost, refused = state.counts.tolist()
    n_draws = N_CHAINS * state.draws.shape[1]
    return chains, diagnose(chains) | {
        "sampler": "crank_nicolson" if has_steps else "nuts",
        "divergences": divergences,
        "seconds": seconds,
        "draws": n_draws,
        "proposals" if has_steps else "gradients": cost,
        "refused_fraction": refused / n_draws,
    }


class _Stretch(NamedTuple):
    """Some consecutive draws of a chain."""

    draws: np.ndarray  # (draws, free parameters), in normal variables
    ln_likelihood: np.ndarray  # the real one at each draw, or 0 if none was given
    step_size: float
    divergences: int
    cost: int
    refused: int


@dataclass(frozen=True)
class Stage:
    """How to run each chain for a while. With a `target_acceptance`, the step size adapts towards it."""

    surrogate: Surrogate
    priors: Priors
    real: Likelihood | None
    n_draws: int
    step_size: float
    target_acceptance: float | None = None
    mirror: Mirror | None = None
    n_steps: int = 0

    def run(self, normal: np.ndarray, rng: np.random.Generator) -> _Stretch:
        """Continue a chain from `normal`."""
        latent, ln_real = self.surrogate.transport.inverse(normal), self._ln_real(normal)
        # A small subset's gradient is many tiny steps, which a GPU takes more slowly than a CPU.
        subset = self.surrogate.likelihood
        is_small = subset.separable and subset.n_events <= subset.subset_size
        surrogate = jax.device_put(self.surrogate, jax.devices("cpu")[0] if is_small else None)
        if ln_real == -np.inf and not self.target_acceptance:
            raise ConvergenceError("a chain has found no point at which the likelihood is above zero")
        draws, ln_reals, ln_steps, counts = [], [], [float(np.log(self.step_size))], np.zeros(3, int)
        for index in range(self.n_draws):
            # An occasional short step lets the chain into narrow places.
            step_size = np.exp(ln_steps[-1]) * rng.uniform(0.5, 1.2)
            where = surrogate, self.priors, latent, step_size, rng
            draw = crank_nicolson(*where, self.n_steps) if self.n_steps else no_u_turn(*where)
            new_latent, new_normal, gain, acceptance, divergent, cost = draw
            new_ln_real = self._ln_real(new_normal)
            keep = (
                self.real is None or ln_real == -np.inf or new_ln_real - ln_real - gain > -rng.exponential()
            )
            if keep:
                latent, normal, ln_real = new_latent, new_normal, new_ln_real
            if self.mirror and rng.random() < 0.5 and (image := self.mirror.image(normal)) is not None:
                latent, normal, ln_real = self.surrogate.transport.inverse(image), image, self._ln_real(image)
            draws.append(normal)
            ln_reals.append(ln_real)
            counts += int(divergent), int(cost), not keep
            if self.target_acceptance:
                change = 2 * (acceptance - self.target_acceptance) / (1 + index / 5) ** 0.6
                ln_steps.append(min(ln_steps[-1] + change, np.log(_LONGEST_STEP) if self.n_steps else np.inf))
        step_size = np.exp(np.mean(ln_steps[len(ln_steps) // 2 :]))
        return _Stretch(np.array(draws), np.array(ln_reals), step_size, *counts.tolist())

    def _ln_real(self, normal: np.ndarray) -> float:
        return float(terms_at(self.real, self.priors, normal).sum()) if self.real else 0.0
