"""From settings to a converged result: stored if today's code still stands behind it, else sampled."""

import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from tqdm import tqdm

from gwforecast import store
from gwforecast.inference import nuts
from gwforecast.inference.diagnostics import diagnose
from gwforecast.inference.information import find_mode
from gwforecast.inference.outliers import require_explained
from gwforecast.inference.sample_average import require_within_guard
from gwforecast.inference.samplers import check_sampler, sample_with
from gwforecast.machine import available_cores
from gwforecast.paths import cache_dir
from gwforecast.settings.base import Settings
from gwforecast.store import Result
from gwforecast.studies.problem import Problem
from gwforecast.studies.receipts import Receipts

S = TypeVar("S", bound=Settings)

_FINGERPRINT_POINTS = 4
_TRIAL_POINTS = 500
_MAX_THREADS = 4  # more would only wait for each other, and each holds a catalogue


def fit(settings: S, build: Callable[[S], Problem]) -> Result:
    """The result of these settings, sampled and stored if it is not stored already."""
    if stored := find(settings, build):
        return stored
    check_sampler(getattr(settings, "sampler", "nuts"))
    problem = build(settings)
    # Named after the likelihood and priors too, so that changed physics never resumes old chains.
    checkpoint = cache_dir() / "checkpoints" / f"{settings.study}-{settings.key()}-{problem.probe()}.npz"
    result = sample(settings, problem, checkpoint)
    store.save(result)
    checkpoint.unlink(missing_ok=True)
    return result


def find(settings: S, build: Callable[[S], Problem], receipts: Receipts | None = None) -> Result | None:
    """The stored result of these settings, if there is one that is not stale."""

    def is_current(result: Result) -> bool:
        return build(settings).difference(result) is None

    for result in store.candidates(settings.study, settings.key()):
        if receipts.vouch_for(settings, result, is_current) if receipts else is_current(result):
            return replace(result, settings=_recorded(settings))  # a file may have moved since
    return None


def find_all(runs: Sequence[S], build: Callable[[S], Problem]) -> list[Result | None]:
    """`find` for many settings, side by side, and without repeating a check that has a receipt."""
    shipped = [run for run in runs if store.is_shipped(run.study, run.key())]
    receipts = Receipts(build(shipped[0])) if len(shipped) > 1 else None
    with ThreadPoolExecutor(min(available_cores(), _MAX_THREADS)) as pool:
        found = pool.map(partial(find, build=build, receipts=receipts), runs)
        return list(tqdm(found, desc="checking stored fits", total=len(runs), leave=False))


def fit_all(runs: Iterable[S], build: Callable[[S], Problem]) -> list[Result]:
    """`fit` for many settings."""
    runs = list(runs)
    found = dict(enumerate(find_all(runs, build)))
    missing = tqdm([index for index, result in found.items() if not result], desc="fits", leave=False)
    fitted = {index: fit(runs[index], build) for index in missing}
    return [result or fitted[index] for index, result in found.items()]


def sample(settings: Settings, problem: Problem, checkpoint: Path | None = None, repeat: int = 0) -> Result:
    """Sample afresh, without touching the store. Each `repeat` draws other chains."""
    sampler, seed = getattr(settings, "sampler", "nuts"), int(settings.key()[:12], 16) + repeat
    likelihood, priors, start = problem.likelihood, problem.priors, problem.start
    trials = np.random.default_rng(0).standard_normal((_TRIAL_POINTS, len(priors.free)))
    require_explained(likelihood, priors, np.vstack([priors.well_inside(start), trials]))
    if not likelihood.separable:
        start = priors.from_normal(find_mode(likelihood, priors, start)[0])
        require_within_guard(likelihood, start, problem.event_names)
    diagnostics: dict[str, Any]
    if sampler == "nuts":
        chains, diagnostics = nuts.sample(likelihood, priors, start, seed, checkpoint)
    else:
        began = time.perf_counter()
        chains = sample_with(sampler, likelihood, priors, *find_mode(likelihood, priors, start), seed)
        diagnostics = diagnose(chains) | {"divergences": 0, "seconds": time.perf_counter() - began}
    free = {name: draws.ravel() for name, draws in chains.items()}
    draws = problem.with_fixed(free)
    samples = free | {name: np.asarray(values) for name, values in problem.derive(draws).items()}
    points = store.thinned(free, _FINGERPRINT_POINTS)
    require_explained(likelihood, priors, priors.to_normal(points))
    fingerprint = problem.fingerprint({name: values.tolist() for name, values in points.items()})
    return Result(
        study=settings.study,
        key=settings.key(),
        settings=_recorded(settings),
        priors=priors.describe(),
        samples=samples,
        posterior={name: store.summarise(v, fingerprint["truth"].get(name)) for name, v in samples.items()},
        diagnostics=diagnostics,
        statistics=problem.statistics(draws),
        fingerprint=fingerprint,
    )


def _recorded(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(mode="json", include=set(settings.identity()))
