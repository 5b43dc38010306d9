"""Instant forecasts in several cosmological models, from one set of scores.

Fixing a parameter strikes out its scores, so the widest model holds all the others.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from gwforecast.inference.priors import Priors
from gwforecast.inference.typical_information import TypicalInformation
from gwforecast.settings.instant import CosmologyOptions
from gwforecast.studies.bbh_information import InstantForecast, instant_forecast

#: What each model fits besides H0 and Om0.
MODELS = {"ΛCDM": (), "wCDM": ("w0",), "w0waCDM": ("w0", "wa"), "Modified propagation": ("Xi0", "n")}
EXTENSIONS = ("w0", "wa", "Xi0", "n")


def model_forecasts(settings: CosmologyOptions) -> dict[str, InstantForecast]:
    """The forecast in each of `MODELS`."""
    widest = instant_forecast(settings.as_fit().replace(free_cosmology=EXTENSIONS), settings.n_simulated)
    return {name: holding(widest, set(EXTENSIONS) - set(free)) for name, free in MODELS.items()}


def holding(forecast: InstantForecast, names: Collection[str]) -> InstantForecast:
    """The same forecast with `names` known exactly."""
    whole = forecast.information
    assert isinstance(whole, TypicalInformation)
    values = whole.priors.free_values(whole.centre)
    kept = np.array([name not in names for name in values])
    priors = Priors({**whole.priors, **{name: float(values[name]) for name in values if name in names}})
    part = TypicalInformation.from_scores(priors, whole.centre[kept], whole.scores[kept])
    return replace(forecast, information=part)
