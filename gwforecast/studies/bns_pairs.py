"""Binaries drawn star by star, beside binaries drawn from the law of total mass and mass ratio."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from gwforecast.catalogues.rows import Catalogue
from gwforecast.populations.neutron_stars import COMPONENTS, draw_masses, paired_mass_law
from gwforecast.settings.bns_pages import Pairs


def mass_law(settings: Pairs) -> dict[str, float]:
    """`mu_m`, `sigma_m`, `mu_q` and `sigma_q` of these stars' binaries."""
    return paired_mass_law(
        (settings.recycled_mass, settings.recycled_width), (settings.slow_mass, settings.slow_width)
    )


def draw_both_ways(settings: Pairs) -> tuple[Catalogue, Catalogue]:
    """Total masses and mass ratios of pairs of stars, and of draws from their `mass_law`."""
    rng, n = np.random.default_rng(settings.seed), settings.n_binaries
    recycled = rng.normal(settings.recycled_mass, settings.recycled_width, n)
    slow = rng.normal(settings.slow_mass, settings.slow_width, n)
    pairs = {"total_mass_source": recycled + slow, "mass_ratio": np.minimum(recycled / slow, slow / recycled)}
    law = {f"{name}_{c}": value for name, value in mass_law(settings).items() for c in COMPONENTS}
    return pairs, draw_masses(rng, law, np.zeros(n, bool))


def distances(first: Catalogue, second: Catalogue) -> dict[str, float]:
    """The Kolmogorov-Smirnov distance between two sets of binaries, in each variable."""
    from scipy.stats import ks_2samp

    return {name: float(ks_2samp(first[name], second[name], method="asymp").statistic) for name in first}


def quantiles(models: Mapping[str, Catalogue]) -> pd.DataFrame:
    """Every percentile of each variable, for each named set of binaries."""
    levels = pd.Index(np.arange(1, 100) / 100, name="quantile")
    tables = {name: pd.DataFrame(binaries).quantile(levels) for name, binaries in models.items()}
    return pd.concat(tables, names=["model"])
