"""Checks that serve any study: of a run's inputs before it starts, and of stored results after."""

from collections.abc import Iterable, Iterator, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from gwforecast import store
from gwforecast.catalogues.event_table import read_event_table
from gwforecast.catalogues.rows import evenly_spaced
from gwforecast.detectors.networks import load_network
from gwforecast.errors import ConvergenceError, InputError
from gwforecast.inference.samplers import check_sampler
from gwforecast.settings.base import Settings
from gwforecast.store import Result
from gwforecast.studies import fitting

_QUICK_STRIDE = 24
# Two converged fits of one posterior differ by about 0.09 s.d. in a median.
_REFIT_TOLERANCE = 0.4


class Unchecked(str):
    """Why a user's result cannot be checked from here, such as a missing input file. That is no fault."""


def check_inputs(fits: Iterable[Settings], values: Mapping[str, Any]) -> None:
    """Raise the `InputError` that a page with these parameters would, without simulating or sampling."""
    for network in values.get("networks") or []:
        load_network(network)
    if values.get("events"):
        read_event_table(values["events"], values.get("columns"))
    if values.get("posterior"):
        study_module("samples").read_draws(values["posterior"])
    if "sampler" in values and not values.get("evaluate_at"):
        check_sampler(values["sampler"])
    for settings in fits:
        study = study_module(settings.study)
        if settings.study == "samples":
            study.Analysis(settings).check()
        else:
            study.network(settings)
            study.mergers(settings)
            if "priors" in values:
                study.priors(settings)


def stored_numbers(settings: Settings) -> dict[str, Any] | None:
    """What a fit with these settings reports, if it is stored and not stale."""
    result = fitting.find(settings, study_module(settings.study).build)
    return result.numbers() if result else None


def stored_files(quick: bool = False) -> list[Path]:
    """The book's results and the user's; with `quick`, an evenly spaced few of each study."""
    folders = [study for root in (store.SHIPPED, store.user_results()) for study in sorted(root.glob("*/"))]
    return [
        path for folder in folders for path in sorted(folder.glob("*.npz"))[:: _QUICK_STRIDE if quick else 1]
    ]


def verify(paths: list[Path], refit: int = 0) -> Iterator[tuple[Path, str | None]]:
    """Each file with what is wrong with it, or None. `refit` of them, evenly spaced, are sampled again."""
    refitted = set(evenly_spaced(len(paths), refit))
    for index, path in enumerate(paths):
        try:
            yield path, _fault(store.load(path), index in refitted)
        except (InputError, ConvergenceError) as error:
            yield path, str(error)


def _fault(result: Result, refit: bool) -> str | None:
    study, values = study_module(result.study), dict(result.settings)
    if "sampler" not in result.diagnostics and values.get("sampler") == "nuts":
        del values["sampler"]  # the default of the release that stored it, and so no part of its key
    try:
        settings = study.Fit(**values)
        problem = study.build(settings)
    except InputError as error:
        return str(error) if store.is_shipped(result.study, result.key) else Unchecked(error)
    difference = problem.difference(result)
    if settings.key() != result.key:
        if difference or store.is_shipped(result.study, result.key):
            return "a file that it was made from, or a parameter's default, has changed"
        return Unchecked(
            "its likelihood is today's, but its files now have another key, so a run would refit"
        )
    if difference or not refit:
        return difference
    again = fitting.sample(settings, problem, repeat=1)
    for name, draws in result.samples.items():
        if abs(np.median(again.samples[name]) - np.median(draws)) > _REFIT_TOLERANCE * np.std(draws):
            return f"a new fit moves the median of {name} by more than {_REFIT_TOLERANCE} s.d."
    return None


def study_module(name: str) -> Any:
    """`bns`, `bbh` or `samples`, each of which has `Fit` and `build`."""
    return import_module(f"gwforecast.studies.{name}")
