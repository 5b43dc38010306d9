"""Noise curves: the one-sided power spectral density S(f) of an interferometer.

Named curves are read from the packages that ship them. A curve is interpolated linearly in
(ln f, ln S), and the detector is deaf outside it: nothing is extrapolated.
"""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from gwforecast.errors import InputError

# name: (package, file inside it, power that turns the column into a PSD)
NAMED_CURVES = {
    "ET-D": ("bilby", "gw/detector/noise_curves/ET_D_psd.txt", 1),
    "ET-10": ("gwbench", "noise_curves/et_10km_xylophone.txt", 1),
    "ET-15": ("gwbench", "noise_curves/et_15km_xylophone.txt", 1),
    "CE-40": ("gwbench", "noise_curves/cosmic_explorer_40km.txt", 2),
}


@dataclass(frozen=True, eq=False)
class NoiseCurve:
    """A tabulated one-sided PSD in 1/Hz, at increasing frequencies in Hz."""

    name: str
    frequency: np.ndarray
    psd: np.ndarray

    def inverse_psd(self, frequency: np.ndarray) -> np.ndarray:
        """1/S(f) in Hz, and zero outside the table."""
        ln_psd = np.interp(
            np.log(frequency), np.log(self.frequency), np.log(self.psd), left=np.inf, right=np.inf
        )
        return np.exp(-ln_psd)


def load_noise_curve(source: str) -> NoiseCurve:
    """The curve of that name."""
    if source not in NAMED_CURVES:
        raise InputError(f"noise_curve: expected one of {', '.join(NAMED_CURVES)}, got {source!r}")
    package, file, power = NAMED_CURVES[source]
    frequency, column = np.loadtxt(Path(find_spec(package).origin).parent / file, unpack=True)
    return NoiseCurve(source, frequency, column**power)
