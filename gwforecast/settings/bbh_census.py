"""The parameters of the pages on the black-hole paper's Tables 1 to 3."""

from typing import Annotated, ClassVar

from gwforecast.settings import bbh, common
from gwforecast.settings.base import Settings, parameter


class PopulationTable(bbh.Sources):
    """The simulated population, and how often it merges."""

    notebook: ClassVar[str] = "bbh/table01_population"


class DetectionTable(bbh.Sources):
    """How many mergers a year pass each threshold, and how far the farthest is."""

    notebook: ClassVar[str] = "bbh/table02_detections"

    network: common.NetworkName = "ET-D"
    noise_curve: common.NoiseCurveName = None
    snr_thresholds: Annotated[
        list[common.SnrThreshold], parameter("True S/Ns above which to count", min_length=1, max_length=12)
    ] = [200.0, 150.0, 100.0, 80.0]
    n_years: Annotated[int, parameter("Separate years to simulate, for the scatter", ge=2, le=90)] = 40
    seed: common.Seed = 0


class PriorTable(Settings):
    """The priors of a fit, and the populations that they allow."""

    notebook: ClassVar[str] = "bbh/table03_priors"

    priors: common.PriorOverrides = {}
    prior_file: common.PriorFile = None
