"""The parameters of the black-hole pages that set several fits side by side."""

from typing import Annotated, ClassVar

from gwforecast.settings import common
from gwforecast.settings.base import Settings, parameter
from gwforecast.settings.bbh import EventCount, Fit, Measurement, ObservingTime


class NestedCatalogues(Settings):
    """Catalogues at several thresholds, each holding all the louder ones."""

    sizes: Annotated[
        dict[common.SnrThreshold, EventCount],
        parameter(
            "Events above each S/N; by default those of the paper's Table 2", min_length=1, max_length=6
        ),
    ] = {200: 113, 150: 275, 100: 872, 80: 1659}
    seed: common.Seed = 0

    def fits(self, measurement: Measurement) -> list[Fit]:
        """One for each threshold, the highest first."""
        return [
            Fit(
                snr_threshold=threshold,
                n_events=self.sizes[threshold],
                n_louder={snr: size for snr, size in self.sizes.items() if snr > threshold},
                measurement=measurement,
                seed=self.seed,
            )
            for threshold in sorted(self.sizes, reverse=True)
        ]


class PaperFigure(NestedCatalogues):
    """A table or figure of the paper, under its own measurement model unless another is asked for."""

    measurement: Measurement = "paper"


class Table4(PaperFigure):
    notebook: ClassVar[str] = "bbh/table04_intervals"


class Figure1(PaperFigure):
    notebook: ClassVar[str] = "bbh/fig01_corner"


class Figure2(PaperFigure):
    notebook: ClassVar[str] = "bbh/fig02_cosmology"


class Figure3(PaperFigure):
    notebook: ClassVar[str] = "bbh/fig03_masses"


class Figure4(PaperFigure):
    notebook: ClassVar[str] = "bbh/fig04_degeneracies"


class Figure5(PaperFigure):
    notebook: ClassVar[str] = "bbh/fig05_redshifts"


class Weighing(NestedCatalogues):
    notebook: ClassVar[str] = "bbh/weighing_table4"

    n_realisations: Annotated[
        int, parameter("Catalogues as large as the largest, counting that one", ge=3, le=100)
    ] = 10

    def realisations(self) -> list[Fit]:
        """Each has the next seed. After the first, counts above the higher thresholds are left to chance."""
        first = self.fits("consistent")[-1]
        seeds = range(self.seed + 1, self.seed + self.n_realisations)
        return [first, *(first.replace(seed=seed, n_louder={}) for seed in seeds)]


class WholeYear(Settings):
    notebook: ClassVar[str] = "bbh/whole_year"

    thresholds: Annotated[
        list[common.SnrThreshold], parameter("S/N thresholds that are forecast", max_length=12)
    ] = [200, 130, 80, 40, 20, 12]
    fitted_thresholds: Annotated[
        list[common.SnrThreshold],
        parameter("Those at which a year is also fitted", min_length=1, max_length=12),
    ] = [200, 80, 40, 12]
    observing_times: Annotated[
        list[ObservingTime],
        parameter("Runs fitted at the lowest threshold", unit="yr", min_length=1, max_length=12),
    ] = [0.1, 1]
    network: common.NetworkName = "ET-D"
    seed: common.Seed = 0

    def by_threshold(self) -> list[Fit]:
        """The highest threshold first."""
        thresholds = sorted(set(self.fitted_thresholds), reverse=True)
        return [Fit(snr_threshold=snr, network=self.network, seed=self.seed) for snr in thresholds]

    def forecast_runs(self) -> list[Fit]:
        """A year at every threshold."""
        year = self.by_threshold()[0]
        return [
            year.replace(snr_threshold=snr) for snr in sorted({*self.thresholds, *self.fitted_thresholds})
        ]

    def by_time(self) -> list[Fit]:
        """The shortest run first."""
        year = self.by_threshold()[-1]
        return [year.replace(observing_time=years) for years in sorted(set(self.observing_times))]
