"""The noise curves that a run used."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from gwforecast.detectors.networks import Network
from gwforecast.figures.markdown import literal
from gwforecast.figures.page import Page
from gwforecast.figures.style import LINE_STYLES, as_plain_text, panels

_POINTS = 1500


def noise_figure(network: Network) -> tuple[Figure, pd.DataFrame]:
    """Each curve's amplitude over the band in which it is used, and the table that is drawn."""
    figure, axes = panels(size=(5.4, 3.2))
    tables = []
    for i, curve in enumerate(network.curves.values()):
        frequency = np.geomspace(*curve.band, _POINTS)
        asd = curve.inverse_psd(frequency) ** -0.5
        axes.loglog(frequency, asd, linestyle=LINE_STYLES[i % len(LINE_STYLES)])
        tables.append(pd.DataFrame({"curve": curve.name, "frequency [Hz]": frequency, "ASD [1/√Hz]": asd}))
    as_plain_text(axes.legend(axes.lines, [curve.name for curve in network.curves.values()]))
    axes.set(xlabel="Frequency [Hz]", ylabel=r"Strain noise $\sqrt{S(f)}$ [Hz$^{-1/2}$]")
    return figure, pd.concat(tables, ignore_index=True)


def show_network(page: Page, network: Network) -> None:
    """Say how each site's noise curve was read, and plot the curves."""
    page.say("\n".join(f"- {literal(line)}" for line in network.describe().splitlines()))
    figure, data = noise_figure(network)
    alt = "The strain noise of each of the network's detectors against frequency, on logarithmic axes."
    page.figure(figure, "noise_curves", alt=alt, data=data)
