"""What the pages on the black-hole paper's Table 4 share: its nested catalogues, and their 68% intervals."""

from collections.abc import Mapping

import pandas as pd

from gwforecast.claims import published
from gwforecast.settings.bbh import Fit
from gwforecast.store import Result
from gwforecast.studies.bbh import fit_all

#: Stored catalogues of each of the paper's sizes.
N_REALISATIONS = 20


def nested_catalogues(settings: Fit, sizes: Mapping[float, int]) -> dict[float, Fit]:
    """Settings by S/N threshold, the highest first, whose catalogues each hold all the louder ones.

    `sizes` gives the number of events above each threshold.
    """
    return {
        threshold: settings.replace(
            snr_threshold=threshold,
            n_events=sizes[threshold],
            n_louder={snr: size for snr, size in sizes.items() if snr > threshold},
        )
        for threshold in sorted(sizes, reverse=True)
    }


def realisations(first: Fit, count: int) -> list[Fit]:
    """A catalogue and others of its size with the next seeds, whose louder counts are left to chance."""
    return [first, *(first.replace(seed=first.seed + step, n_louder={}) for step in range(1, count))]


def fits_for_claims(*thresholds: float) -> dict[float, list[Result]]:
    """The stored fits on which the paper's claims are judged, above each of these S/Ns of its Table 2.

    They have the paper's sizes but the consistent measurement model, since our version of the paper's is
    biased. Fits in the same place of two lists share a seed, and so most of their loud mergers.
    """
    table = published("bbh_events")["table_2"]
    nested = nested_catalogues(Fit(), dict(zip(table["snr"], table["events"], strict=True)))
    return {snr: fit_all(realisations(nested[snr], N_REALISATIONS)) for snr in thresholds}


def intervals(results: Mapping[float, Result], key_name: str = "snr") -> pd.DataFrame:
    """Every fit's `summary()`, indexed by parameter and by the fit's key.

    Two columns are added: `half_interval`, which is half the 68% interval, and `accuracy`, which is that
    in percent of the median.
    """
    summaries = {key: result.summary() for key, result in results.items()}
    return _with_accuracy(pd.concat(summaries, names=[key_name]).swaplevel())


def table_4() -> pd.DataFrame:
    """The paper's medians and 68% intervals, in the form of `intervals`."""
    rows = [
        {"parameter": name, "snr": float(snr), "q16": median - down, "median": median, "q84": median + up}
        for name, columns in published("bbh")["table_4"].items()
        for snr, (median, up, down) in columns.items()
    ]
    return _with_accuracy(pd.DataFrame(rows).set_index(["parameter", "snr"]))


def _with_accuracy(table: pd.DataFrame) -> pd.DataFrame:
    half = (table["q84"] - table["q16"]) / 2
    return table.assign(half_interval=half, accuracy=100 * half / table["median"].abs()).sort_index()
