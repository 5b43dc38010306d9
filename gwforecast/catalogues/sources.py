"""A table of mergers from a population-synthesis code, in place of a simulated population.

Rows are drawn with replacement, in proportion to their weights. A weight is a row's share of the mergers
that reach us in a year, so it includes the comoving volume and the 1 / (1 + z) of time dilation.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gwforecast.errors import InputError
from gwforecast.tables import Column, read_table, reading


@dataclass(frozen=True, eq=False)
class SourceTable:
    """Source-frame masses in Msun, the heavier first. Call it to draw mergers."""

    mass_1_source: np.ndarray
    mass_2_source: np.ndarray
    redshift: np.ndarray
    cumulative_weight: np.ndarray

    def __call__(self, rng: np.random.Generator, n: int) -> dict[str, np.ndarray]:
        rows = np.searchsorted(
            self.cumulative_weight, rng.random(n) * self.cumulative_weight[-1], side="right"
        )
        return {name: getattr(self, name)[rows] for name in ("mass_1_source", "mass_2_source", "redshift")}

    def draw_neutron_stars(self, rng: np.random.Generator, n: int) -> dict[str, np.ndarray]:
        """The same draw, in the variables of the neutron-star study."""
        mass_1, mass_2, redshift = self(rng, n).values()
        return {"total_mass_source": mass_1 + mass_2, "mass_ratio": mass_2 / mass_1, "redshift": redshift}


def read_sources(path: str | Path, lightest: float, heaviest: float, max_redshift: float) -> SourceTable:
    """Rows beyond `max_redshift`, where a study's mergers end, are left out. Masses may be in any order."""
    masses = {
        f"mass_{i}_source": Column(
            at_least=lightest, at_most=heaviest, aliases=(f"mass_{i}", f"mass{i}", f"m{i}")
        )
        for i in (1, 2)
    }
    others = {
        "redshift": Column(above=0, aliases=("z", "z_merger", "merger_redshift")),
        "weight": Column(at_least=0, required=False, aliases=("weights", "w")),
    }
    table = read_table(path, masses | others)
    weight = np.where(table["redshift"] <= max_redshift, table.get("weight", 1.0), 0)
    with reading(path):
        if table.attrs["facts"].get("mass_frame", "source").casefold() != "source":
            raise InputError("a table of sources must have source-frame masses")
        if not weight.any():
            raise InputError(f"it has no merger with any weight below redshift {max_redshift:g}")
    lighter, heavier = np.sort(table[list(masses)].to_numpy(), axis=1).T
    return SourceTable(heavier, lighter, table["redshift"].to_numpy(), np.cumsum(weight / weight.max()))
