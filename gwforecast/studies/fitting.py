"""From settings to a converged result: stored if today's code still stands behind it, else sampled."""

import json
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from gwforecast import store
from gwforecast.cache import cached_json
from gwforecast.catalogues.rows import evenly_spaced
from gwforecast.digests import digest, package_digest
from gwforecast.inference import chains as markov
from gwforecast.inference import independence
from gwforecast.inference.adaptation import PoorProposalError
from gwforecast.inference.diagnostics import diagnose
from gwforecast.inference.information import find_mode, require_explained, scores, unexplained
from gwforecast.inference.posterior import summarise
from gwforecast.inference.priors import Mirror
from gwforecast.inference.quadrature import LARGE_CATALOGUE, beyond
from gwforecast.inference.sample_average import require_within_cut
from gwforecast.inference.samplers import check_sampler, sample_with
from gwforecast.paths import available_cores, cache_dir
from gwforecast.settings.base import Settings
from gwforecast.store import Result
from gwforecast.studies.problem import Problem

# Taken on import, so that a later edit of the source does not speak for the code that is running.
_PACKAGE = package_digest()
_FINGERPRINT_POINTS = 4
_TRIAL_POINTS = 500
_ROUGH_POINTS = 16
_ROUGH_EVENTS = 5000
_ERROR_POINTS = 64
# The largest rms error of ln L that the independence sampler corrects: its proposal is off by as many s.d.
_MAX_TILT = 1.2
_MAX_THREADS = 4  # more would only wait for each other, and each holds a catalogue


class _CoarseGridError(Exception):
    """The posterior needs a finer grid than it was sampled on."""

    def __init__(self, refinement: int) -> None:
        self.refinement = refinement
        self.draws: np.ndarray | None = None  # of whole Markov chains, if it got so far


def fit[S: Settings](settings: S, build: Callable[[S], Problem]) -> Result:
    """The result of these settings, sampled and stored if it is not stored already."""
    if stored := find(settings, build):
        return stored
    check_sampler(getattr(settings, "sampler", "auto"))
    checkpoints = cache_dir() / "checkpoints"
    result = sample(settings, build(settings), checkpoints)
    store.save(result)
    for finished in checkpoints.glob(f"{settings.study}-{settings.key()}-*.npz"):
        finished.unlink(missing_ok=True)
    return result


def find[S: Settings](
    settings: S, build: Callable[[S], Problem], folder: Path | None = None
) -> Result | None:
    """The stored result of these settings, if there is one that is not stale.

    Today's fingerprints of the book's own fits are cached in `folder`. A user's may rest on other files.
    """
    for result in store.candidates(settings.study, settings.key()):
        today = partial(_today, settings, build, result)
        if folder and store.is_shipped(result.study, result.key):
            name = digest(json.dumps([settings.identity(), result.priors, result.fingerprint]))
            today = partial(cached_json, folder / f"{name}.json", today)
        if not result.difference(today()):
            # Earlier releases named the sampler only in the settings. A file may have moved since.
            diagnostics = {"sampler": result.settings.get("sampler", "nuts")} | result.diagnostics
            result = replace(result, settings=settings.model_dump(mode="json"), diagnostics=diagnostics)
            if result.log_likelihood is not None:
                return result
            if whole := completed(result, build(settings)):
                store.save(whole)
                return whole
    return None


def _today[S: Settings](settings: S, build: Callable[[S], Problem], result: Result) -> dict[str, Any]:
    return build(settings).today(result)


def completed(result: Result, problem: Problem) -> Result | None:
    """A result from before 0.3.0 with its ln L and quadrature error, or None if that error is too large."""
    normal = problem.priors.to_normal(result.samples)
    grid = _grid_for(problem, normal)
    if problem.quadrature and grid["refinement"] != problem.quadrature.coarsest:
        return None
    return replace(
        result, diagnostics=result.diagnostics | grid, log_likelihood=problem.ln_likelihood(normal)
    )


def find_all[S: Settings](runs: Sequence[S], build: Callable[[S], Problem]) -> list[Result | None]:
    """`find` for many settings, side by side."""
    shipped = [run for run in runs if store.is_shipped(run.study, run.key())]
    # One catalogue to its last digit notices another processor, and code that was patched after its import.
    code = len(shipped) > 1 and digest(_PACKAGE, build(shipped[0]).probe())
    folder = cache_dir() / "fingerprints" / code if code else None
    with ThreadPoolExecutor(min(available_cores(), _MAX_THREADS)) as pool:
        found = pool.map(partial(find, build=build, folder=folder), runs)
        return list(tqdm(found, desc="checking stored fits", total=len(runs), leave=False))


def fit_all[S: Settings](runs: Iterable[S], build: Callable[[S], Problem]) -> list[Result]:
    """`fit` for many settings."""
    runs = list(runs)
    found = dict(enumerate(find_all(runs, build)))
    missing = tqdm([index for index, result in found.items() if not result], desc="fits", leave=False)
    fitted = {index: fit(runs[index], build) for index in missing}
    return [result or fitted[index] for index, result in found.items()]


def sample(settings: Settings, problem: Problem, checkpoints: Path | None = None, repeat: int = 0) -> Result:
    """Sample afresh, on a grid that is fine enough, without touching the store.

    Each `repeat` draws other chains.
    """
    priors = problem.priors
    trials = np.random.default_rng(0).standard_normal((_TRIAL_POINTS, len(priors.free)))
    require_explained(problem.likelihood, priors, np.vstack([priors.well_inside(problem.start), trials]))
    refinement, earlier = _first_refinement(problem, trials[:_ROUGH_POINTS]), None
    while True:
        problem = problem.refined(refinement)
        try:
            chains, diagnostics = _chains(settings, problem, checkpoints, repeat, earlier)
            break
        except _CoarseGridError as error:
            refinement, earlier = error.refinement, error.draws
    ln_likelihood = chains.pop("log_likelihood", None)
    normal = _normal(problem, chains)
    free = {name: draws.ravel() for name, draws in chains.items()}
    draws = problem.with_fixed(free)
    samples = free | {name: np.asarray(values) for name, values in problem.derive(draws).items()}
    points = store.thinned(free, _FINGERPRINT_POINTS)
    fingerprint = problem.fingerprint({name: values.tolist() for name, values in points.items()})
    return Result(
        study=settings.study,
        key=settings.key(),
        settings=settings.model_dump(mode="json"),
        priors=priors.describe(),
        samples=samples,
        posterior={name: summarise(v, fingerprint["truth"].get(name)) for name, v in samples.items()},
        diagnostics=diagnostics,
        statistics=problem.statistics(draws),
        fingerprint=fingerprint,
        log_likelihood=problem.ln_likelihood(normal) if ln_likelihood is None else ln_likelihood.ravel(),
    )


def _chains(
    settings: Settings, problem: Problem, checkpoints: Path | None, repeat: int, earlier: np.ndarray | None
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    sampler, seed = getattr(settings, "sampler", "auto"), int(settings.key()[:12], 16) + repeat
    likelihood, priors, start = problem.likelihood, problem.priors, problem.start
    if not likelihood.separable:
        start = priors.from_normal(find_mode(likelihood, priors, start)[0])
        require_within_cut(likelihood, start, problem.event_names)
    if sampler not in ("auto", "nuts"):
        began = time.perf_counter()
        chains = sample_with(sampler, likelihood, priors, *find_mode(likelihood, priors, start), seed)
        diagnostics = {"sampler": sampler, "divergences": 0, "seconds": time.perf_counter() - began}
        return chains, diagnose(chains) | diagnostics | _check(problem, _normal(problem, chains))

    # Named after the likelihood and priors too, so that changed physics never resumes old chains.
    name = f"{settings.study}-{settings.key()}-{problem.probe()}"
    first, second = (
        checkpoints and checkpoints / f"{name}-{kind}.npz" for kind in ("independence", "chains")
    )
    handed_over = {}
    if sampler == "auto" and likelihood.separable:
        try:
            check = partial(_check, problem, max_tilt=_MAX_TILT)
            return independence.sample(likelihood, priors, start, seed, first, check)
        except PoorProposalError as error:
            handed_over = {"handed_over": str(error)}
    mirror, rough = (
        Mirror.of(priors, problem.mirrored),
        problem.quadrature.cheaper() if problem.quadrature else [],
    )
    plan = markov.NUTS if sampler == "nuts" else markov.CRANK_NICOLSON
    chains, diagnostics = markov.sample(likelihood, priors, start, seed, second, mirror, rough, plan, earlier)
    normal = _normal(problem, chains)
    try:
        return chains, diagnostics | handed_over | _check(problem, normal)
    except _CoarseGridError as error:
        error.draws = normal
        raise


def _normal(problem: Problem, chains: Mapping[str, np.ndarray]) -> np.ndarray:
    return problem.priors.to_normal(chains).reshape(-1, len(problem.priors.free))


def _check(problem: Problem, normal: np.ndarray, max_tilt: float = 0.0) -> dict[str, Any]:
    """The grid's diagnostics, if these posterior draws explain every event and need no finer grid."""
    points, quadrature = normal[evenly_spaced(len(normal), _FINGERPRINT_POINTS)], problem.quadrature
    if len(lost := unexplained(problem.likelihood, problem.priors, points)):
        # The fault may be the grid's: a sharp event can fall between its nodes.
        if quadrature and (finer := 2 * quadrature.coarsest) < quadrature.finest:
            again = quadrature.likelihood(finer, lost)
            if not len(unexplained(again, problem.priors, points)):
                raise _CoarseGridError(finer)
        require_explained(problem.likelihood, problem.priors, points)
    grid = _grid_for(problem, normal, max_tilt)
    if problem.quadrature and grid["refinement"] != problem.quadrature.coarsest:
        raise _CoarseGridError(grid["refinement"])
    return grid


def _first_refinement(problem: Problem, deviates: np.ndarray) -> int | None:
    """Pass over the grids that are plainly too coarse, judged across a Gaussian as wide as the posterior.

    Some of a large catalogue's events stand for all, as if the events' errors were independent. Its sampler
    is likely to correct much of the error, and has done little by the time that it finds it cannot.
    """
    if not problem.quadrature:
        return None
    priors, centre = problem.priors, problem.priors.well_inside(problem.start)
    each = np.nan_to_num(scores(problem.likelihood, priors, centre), posinf=0, neginf=0)
    root = np.linalg.cholesky(np.linalg.inv(each @ each.T + np.eye(len(centre))))
    some = replace(problem.quadrature, n_events=min(problem.quadrature.n_events, _ROUGH_EVENTS))
    scale = np.sqrt(problem.quadrature.n_events / some.n_events)
    if problem.quadrature.n_events > LARGE_CATALOGUE:
        scale *= some.accepted_error / _MAX_TILT

    def lenient(changes: np.ndarray) -> float:
        """Half an s.d., by the median: such a Gaussian has points far off a curved posterior."""
        return 0.75 * scale * float(np.median(np.abs(changes - np.median(changes))))

    return some.settle(priors, centre + deviates @ root.T, lenient).refinement


def _grid_for(problem: Problem, normal: np.ndarray, max_tilt: float = 0.0) -> dict[str, Any]:
    """The refinement that these posterior draws need, and the rms error that it leaves in ln L."""
    if not problem.quadrature:
        return {}
    points = normal[evenly_spaced(len(normal), _ERROR_POINTS)]
    grid = problem.quadrature.settle(problem.priors, points, tails=beyond(normal), max_tilt=max_tilt)
    tilt = {} if grid.tilt is None else {"quadrature_tilt": grid.tilt.tolist()}
    return {"refinement": grid.refinement, "quadrature_error": grid.error} | tilt
