"""Fits and instant forecasts side by side, from the folders that their runs left."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gwforecast import plots
from gwforecast.cosmology import Cosmology
from gwforecast.digests import digest
from gwforecast.errors import InputError, unknown_name
from gwforecast.inference.posterior import EXPANSION, HUBBLE_REDSHIFTS, hubble_rate
from gwforecast.markdown import as_cell, rounded
from gwforecast.workflow.html import comparison_page
from gwforecast.workflow.locks import locked
from gwforecast.workflow.runs import draft_in, files_in, move_into_place, read_record

_RECORD = "comparison.json"
_NUMBERS = ["truth", "median", "sd", "fractional_sd", "interval_90", "simulation_error"]
# Shown first, if the runs share them.
_MAIN = [*Cosmology._fields, "mu_g", "gamma", "z_p", "fraction_light", "mu_m_heavy", "alpha_light", "alpha"]
_N_SHOWN = 5


@dataclass(frozen=True)
class Finished:
    """One run. `table` has a row for each parameter, and `hubble` the fractional s.d. of H at each z."""

    label: str
    kind: str
    command: str
    n_events: float
    snr_threshold: float | None
    is_neutron_stars: bool
    table: pd.DataFrame
    draws: pd.DataFrame
    hubble: pd.Series


def compare(folders: Sequence[Path], labels: Sequence[str], names: Sequence[str], out: Path | None) -> Path:
    """Leave a page, its figures and comparison.csv in a folder, which is returned."""
    if not 2 <= len(folders) <= len(plots.COLOURS):
        raise InputError(f"give 2 to {len(plots.COLOURS)} runs to compare, not {len(folders)}")
    if labels and len(labels) != len(folders):
        raise InputError(f"give one --label for each of the {len(folders)} runs, not {len(labels)}")
    own = [folder.resolve().name for folder in folders]
    labels = labels or (own if len(set(own)) == len(own) else list(map(str, folders)))
    if len(set(labels)) < len(labels) or not all(label.strip() for label in labels):
        raise InputError("each run needs a --label of its own, and none may be empty")
    runs = list(map(_read, folders, labels, strict=True))
    names = _overlaid(runs, list(dict.fromkeys(names)))
    out = out or Path("runs") / f"compare-{digest(*map(str, folders), *labels, *names)[:8]}"
    earlier = _earlier_files(out)
    with locked(out), draft_in(out) as draft:
        _write(runs, names, draft)
        for name in set(files_in(draft)) - set(earlier):
            if (out / name).exists():
                raise InputError(f"{out / name} is not a comparison's file: choose another --out")
        move_into_place(draft, out, earlier, record=_RECORD)
    return out


def _earlier_files(out: Path) -> list[str]:
    """Those of an earlier comparison, which are the only ones that may be replaced."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return list(map(str, json.loads((out / _RECORD).read_bytes())["files"]))
    if out.is_file() or any(out.glob("[!.]*")):
        raise InputError(f"{out} is neither empty nor an earlier comparison: choose another --out")
    return []


def _read(folder: Path, label: str) -> Finished:
    if not (record := read_record(folder)):
        raise InputError(f"{folder} is not a folder that `gwforecast run` left: it has no whole run.json")
    try:
        numbers = json.loads((folder / "numbers.json").read_bytes())
        notebook, values = str(record["notebook"]), record["parameters"]
        if is_fit := "posterior" in numbers:
            table, draws, hubble = _fit(folder, numbers)
        elif notebook.endswith("/instant_forecast") or {"truth", "widths"} <= numbers.keys():
            table, draws, hubble = _forecast(folder, numbers)
        else:
            raise InputError(f"{folder} is a run of {notebook}, which is not one fit or one instant forecast")
        table = table.reindex(columns=[*_NUMBERS, "prior_dominated"]).astype(dict.fromkeys(_NUMBERS, float))
        table["fractional_sd"] = table["sd"] / table["median"].fillna(table["truth"]).abs().replace(0, np.nan)
        return Finished(
            label,
            "fit" if is_fit else "instant forecast",
            str(record["command"]),
            float(numbers.get("n_events") or values["n_events"]),
            float(values["snr_threshold"]) if values.get("snr_threshold") else None,
            "mass_error" in values or notebook.startswith("bns/"),
            table,
            draws.astype(float),
            pd.Series(hubble.get("fractional_sd"), hubble.get("z"), dtype=float),
        )
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"the run in {folder} is damaged ({type(error).__name__}: {error})") from None


def _fit(folder: Path, numbers: dict[str, Any]) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, Any]]:
    table = pd.DataFrame.from_dict(numbers["posterior"], "index").eval("interval_90 = q95 - q05")
    # As plain JSON, since bilby's reader would import whatever the file names.
    result = json.loads((folder / "fit_result.json").read_bytes())
    draws, hubble = pd.DataFrame(result["posterior"]["content"])[table.index], numbers.get("hubble", {})
    if not hubble and set(EXPANSION) & set(draws):  # the first release did not report it
        fixed = {name: result["priors"][name]["kwargs"]["peak"] for name in result["fixed_parameter_keys"]}
        values = fixed | {name: column.to_numpy() for name, column in draws.items()}
        rates = hubble_rate(values, np.array(HUBBLE_REDSHIFTS))
        hubble = {"z": HUBBLE_REDSHIFTS, "fractional_sd": rates.std(axis=1) / np.median(rates, axis=1)}
    return table, draws, hubble


def _forecast(folder: Path, numbers: dict[str, Any]) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, Any]]:
    columns = {name: numbers.get(name, {}) for name in ("truth", "prior_dominated", "simulation_error")}
    table = pd.DataFrame({"sd": numbers.get("widths", {}), **columns})
    if "forecast" in numbers:  # neutron stars, of which the first release gave these alone
        rows = pd.DataFrame.from_dict(numbers["forecast"], "index")
        table = table.reindex(rows.index).assign(
            interval_90=rows["width"], prior_dominated=rows["prior_dominated"]
        )
    elif "truth" not in numbers:
        shown = pd.read_csv(folder / "widths.csv", index_col="parameter")
        table = table.assign(truth=shown["truth"], prior_dominated=shown["set by"] == "prior")
    # An earlier release's corner.csv holds the draws, and not the contours.
    file = next(folder.glob("corner_draws.csv"), folder / "corner.csv")
    draws = pd.read_csv(file) if "widths" in numbers else pd.DataFrame()
    return table, draws.filter(table.index), numbers.get("hubble", {})


def _overlaid(runs: Sequence[Finished], names: list[str]) -> list[str]:
    """The user's parameters, or else the main ones that most runs have."""
    counts = pd.Series([name for run in runs for name in run.draws], dtype=str).value_counts(sort=False)
    if len({run.is_neutron_stars for run in runs}) > 1:
        # The studies share only the cosmology: alpha is a slope of delays in one, of masses in the other.
        counts = counts.filter(Cosmology._fields)
    for name in names:
        if name not in counts:
            raise unknown_name("parameter to overlay", name, counts.index)
    ordered = counts[[*counts.filter(_MAIN).index, *counts.index.difference(_MAIN, sort=False)]]
    return names or list(ordered[ordered == ordered.max()].index[:_N_SHOWN])


def _write(runs: Sequence[Finished], names: list[str], folder: Path) -> None:
    tables = {}
    for run in runs:
        hubble = run.hubble.rename("H({:g})".format).to_frame("fractional_sd")
        tables[run.label] = pd.concat([run.table, hubble]).assign(kind=run.kind, n_events=run.n_events)
    table = pd.concat(tables, names=["run", "parameter"])
    table.reset_index().map(as_cell).to_csv(folder / "comparison.csv", index=False)

    pictures = {}
    for name, (alt, figure) in _figures(runs, names).items():
        figure.savefig(folder / f"{name}.png", dpi=150)
        figure.savefig(folder / f"{name}.pdf")
        plt.close(figure)
        pictures[name] = alt, (folder / f"{name}.png").read_bytes()
    cells = table.apply(_in_words, axis="columns").unstack("run", "–")
    cells = cells.loc[table.index.unique("parameter"), list(tables)]
    (folder / "index.html").write_text(comparison_page(runs, cells, pictures), encoding="utf-8")
    (folder / _RECORD).write_text(json.dumps({"files": [*files_in(folder), _RECORD]}, indent=1) + "\n")


def _figures(runs: Sequence[Finished], names: list[str]) -> dict[str, tuple[str, Figure]]:
    """Each with its description. A run keeps its colour in both."""
    figures = {}
    if names:
        truths = pd.DataFrame([run.table["truth"].reindex(names) for run in runs])
        shared = truths.mean()[truths.nunique() == 1].to_dict()
        figure = plots.corner_plot({run.label: run.draws for run in runs}, names, truths=shared)
        figures["corner"] = "Each run's 68% and 95% regions, and any true value that the runs share.", figure
    if shown := {index: run for index, run in enumerate(runs) if len(run.hubble)}:
        figure, axes = plots.panels()
        for index, run in shown.items():
            axes.plot(100 * run.hubble, **plots.series_style(index))
        axes.set(xlabel="Redshift $z$", ylabel="Fractional s.d. of $H(z)$ [%]", ylim=(0, None))
        plots.as_plain_text(axes.legend(axes.lines, [run.label for run in shown.values()]))
        figures["hubble"] = "Each run's fractional s.d. of the expansion rate H(z), against redshift.", figure
    return figures


def _in_words(row: pd.Series) -> str:
    if pd.notna(row["sd"]):
        text = f"± {rounded(row['sd'], 2)}"
    elif pd.notna(row["fractional_sd"]):
        text = f"± {rounded(100 * row['fractional_sd'], 2)}%"
    elif pd.notna(row["interval_90"]):
        text = f"90% interval of length {rounded(row['interval_90'], 2)}"
    else:
        return "–"
    if pd.notna(row["median"]):
        return f"{rounded(row['median'], 4)} {text}"
    return f"({text})" if pd.notna(row["prior_dominated"]) and row["prior_dominated"] else text
