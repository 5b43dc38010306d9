"""A mock catalogue, its posterior samples and its injections, in the forms that other codes take.

gwpopulation takes a DataFrame for each event and a dict of injections, in source-frame (`mass_1`,
`mass_ratio`, `redshift`). icarogw takes dicts of detector-frame (`mass_1`, `mass_2`,
`luminosity_distance`). Each `prior` is the density in its own file's variables. Units, frame, cosmology and
the number of injections drawn are in each file: `pandas.read_parquet(path).attrs`.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from gwforecast.catalogues import frames
from gwforecast.catalogues.samples import Events, Injections
from gwforecast.cosmology import Cosmology
from gwforecast.paths import atomic_write

_FORMS: dict[str, frames.Variables] = {
    "gwpopulation": ("mass_1_source", "mass_ratio", "redshift"),
    "icarogw": frames.DETECTOR,
}
_UNITS = "masses in Msun, luminosity_distance in Mpc, times in years"
# A sample with no weight has an infinite prior, which not every reader takes.
_MAX_LN_PRIOR = 600


def export(
    folder: Path,
    catalogue: Mapping[str, np.ndarray],
    events: Events,
    injections: Injections,
    cosmology: Cosmology,
) -> None:
    """Write mock_catalogue.csv, and a folder for each code with its samples and injections."""
    with atomic_write(folder / "mock_catalogue.csv") as file:
        frames_line = "a mass's name ends in its frame; observed masses and their sigmas are detector-frame"
        file.write(f"# units: {_UNITS}\n# frames: {frames_line}\n".encode())
        pd.DataFrame(_flat_columns(catalogue)).rename_axis("event").to_csv(file)
    for code, variables in _FORMS.items():
        samples = _table(events.samples, variables, cosmology)
        samples.insert(0, "event", np.repeat(np.arange(len(events.counts)), events.counts))
        found = _table(injections.samples, variables, cosmology)
        found.attrs["total_generated"] = int(injections.n_drawn)
        if injections.years:
            found.attrs["observing_time"] = injections.years
        for name, table in {"posterior_samples": samples, "injections": found}.items():
            with atomic_write(folder / code / f"{name}.parquet") as file:
                table.to_parquet(file)


def _flat_columns(catalogue: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A matrix for each event, such as a covariance, becomes a column for each of its entries."""
    return {
        "_".join([name, *map(str, entry)]): values[:, *entry]
        for name, values in catalogue.items()
        for entry in np.ndindex(values.shape[1:])
    }


def _table(samples: frames.Samples, variables: frames.Variables, cosmology: Cosmology) -> pd.DataFrame:
    frame = variables[0].rpartition("_")[2]
    columns = frames.from_detector(samples, variables, cosmology)
    table = pd.DataFrame({name.removesuffix(f"_{frame}"): columns[name] for name in variables})
    table["prior"] = np.exp(np.minimum(columns["ln_prior"], _MAX_LN_PRIOR))
    table.attrs = {
        "mass_frame": frame,
        "prior_variables": ", ".join(table.columns[:3]),
        "units": _UNITS,
        "H0": cosmology.H0,
        "Om0": cosmology.Om0,
    }
    return table
