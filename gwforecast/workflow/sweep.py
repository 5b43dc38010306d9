"""Run a notebook over a grid: find what is already known, execute the rest, and gather one table."""

import csv
import io
import json
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, NamedTuple

from tqdm import tqdm

from gwforecast.errors import InputError
from gwforecast.figures.spreadsheet import as_cell
from gwforecast.paths import atomic_write
from gwforecast.workflow.grids import Grid
from gwforecast.workflow.html import sweep_page
from gwforecast.workflow.locks import locked
from gwforecast.workflow.runs import Run
from gwforecast.workflow.scheduler import execute_runs
from gwforecast.workflow.values import as_typed


class Outcome(NamedTuple):
    run: Run
    status: Literal["stored", "executed", "failed"]
    numbers: dict[str, Any]
    error: str = ""


def known_outcomes(grid: Grid, out: Path) -> dict[Run, Outcome]:
    """The runs that need no work: those finished in `out`, and those that the store vouches for."""
    runs = tqdm(grid.runs, desc="Checking what is stored", unit="run", leave=False, delay=1)
    found = (_executed(run, out) if run.is_finished_in(_folder(run, out)) else _stored(run) for run in runs)
    return {outcome.run: outcome for outcome in found if outcome}


def sweep(
    grid: Grid, out: Path, *, cores: int, executor: str = "local", options: Sequence[str] = ()
) -> list[Outcome]:
    """Complete a grid, and write results.csv and index.html in `out`. `options` go to Snakemake."""
    if executor != "local" and not find_spec(f"snakemake_executor_plugin_{executor.replace('-', '_')}"):
        raise InputError(f"--executor {executor} needs the package snakemake-executor-plugin-{executor}")
    with locked(out):
        _claim(out, grid)
        known = known_outcomes(grid, out)
        missing = {run: _folder(run, out) for run in grid.runs if run not in known}
        if missing:
            reasons = execute_runs(missing, out, cores=cores, executor=executor, options=options)
            for run in missing:
                known[run] = (
                    Outcome(run, "failed", {}, reasons[run]) if run in reasons else _executed(run, out)
                )
        outcomes = [known[run] for run in grid.runs]
        title = f"A sweep of {grid.runs[0].notebook.name}"
        for name, text in (
            ("results.csv", _table(outcomes)),
            ("index.html", sweep_page(title, grid.axes, outcomes)),
        ):
            with atomic_write(out / name) as file:
                file.write(text.encode())
    return outcomes


def _claim(out: Path, grid: Grid) -> None:
    """A folder belongs to the sweeps of one notebook, whose grid may grow from one sweep to the next."""
    marker, name = out / ".sweep", grid.runs[0].notebook.name
    if any(out.glob("[!.]*")) and not (marker.is_file() and marker.read_text(encoding="utf-8") == name):
        raise InputError(f"{out} holds something other than a sweep of {name}: choose another --out")
    with atomic_write(marker) as file:
        file.write(name.encode())


def _folder(run: Run, out: Path) -> Path:
    return out / "runs" / run.key


def _executed(run: Run, out: Path) -> Outcome:
    return Outcome(run, "executed", json.loads((_folder(run, out) / "numbers.json").read_bytes()))


def _stored(run: Run) -> Outcome | None:
    if not hasattr(run.settings, "study"):
        return None
    from gwforecast.studies.registry import stored_numbers

    try:
        numbers = stored_numbers(run.settings)
    except InputError:  # the run itself will fail with this reason, without stopping the others
        return None
    return None if numbers is None else Outcome(run, "stored", numbers)


def _table(outcomes: Sequence[Outcome]) -> str:
    rows = []
    for run, status, numbers, error in outcomes:
        row = {name: as_typed(value) for name, value in run.values.items()} | {"status": status}
        reported = {f"reported.{name}" if name in row else name: value for name, value in _flatten(numbers)}
        rows.append(row | reported | {"error": error, "command": run.command})
    names = dict.fromkeys(name for row in rows for name in row)
    text = io.StringIO()
    writer = csv.DictWriter(text, sorted(names, key=("error", "command").__contains__), lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: as_cell(value) for name, value in row.items()} for row in rows)
    return text.getvalue()


def _flatten(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flatten(item, f"{name}.{key}" if name else str(key))
    else:
        yield name, value
