"""A catalogue is a column of values for each name, with one row an event."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

Catalogue = dict[str, np.ndarray]


def n_rows(columns: Mapping[str, np.ndarray]) -> int:
    return len(next(iter(columns.values())))


def select(events: Mapping[str, np.ndarray], which: Any) -> Catalogue:
    """Some rows of a catalogue."""
    return {name: values[which] for name, values in events.items()}


def joined(parts: Sequence[Catalogue]) -> Catalogue:
    """One catalogue after another."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def blocks(events: Catalogue, size: int) -> Iterator[tuple[slice, Catalogue]]:
    """Each `size` rows in turn, with the slice that selects them."""
    for start in range(0, n_rows(events), size):
        rows = slice(start, start + size)
        yield rows, select(events, rows)


def evenly_spaced(total: int, count: int) -> np.ndarray:
    """At most `count` of `total` row numbers, from the first to the last."""
    return np.linspace(0, total - 1, min(count, total)).astype(int)
