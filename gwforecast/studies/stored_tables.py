"""Tables of instant forecasts that take minutes in all, kept on disk like fits.

A table is found by its settings. It is reused only if today's code still gives its *probe*: a few
numbers from the same calculation at a small size. The book's own tables are read-only, and new ones
go to the user's cache.
"""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from gwforecast.paths import DATA, atomic_write, cache_dir
from gwforecast.settings.base import Settings

SHIPPED = DATA / "forecasts"
PROBE_EVENTS = 256
# Above what LAL's round-off does to a Fisher error on another processor, and below a table's own noise.
PROBE_TOLERANCE = 0.005


def stored_table(
    name: str, settings: Settings, probe: np.ndarray, compute: Callable[[], pd.DataFrame]
) -> pd.DataFrame:
    """What `compute` gives, from disk if it was stored with these settings and this probe."""
    file = f"{name}-{settings.key()}.json"
    own = cache_dir() / "forecasts" / file
    for path in (SHIPPED / file, own):
        if (table := _read(path, settings, probe)) is not None:
            return table
    table = compute()
    record = {"settings": settings.identity(), "probe": probe.tolist(), "table": table.to_dict("list")}
    with atomic_write(own) as output:
        output.write(json.dumps(record).encode() + b"\n")
    return table


def _read(path: Path, settings: Settings, probe: np.ndarray) -> pd.DataFrame | None:
    try:
        record = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None
    # A key leaves out the defaults, and a default can change.
    is_current = record["settings"].items() <= settings.identity().items() and (
        len(record["probe"]) == len(probe) and np.allclose(record["probe"], probe, PROBE_TOLERANCE, 0)
    )
    return pd.DataFrame(record["table"]) if is_current else None
