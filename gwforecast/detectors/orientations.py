"""Random sky positions, orientations and times of mergers, and the projection Θ of each."""

import numpy as np
import pandas as pd

from gwforecast.detectors.geometry import antenna_pattern, sidereal_angle, sky_basis
from gwforecast.detectors.networks import Network
from gwforecast.detectors.projection import sensitivity_weights
from gwforecast.detectors.snr import Kind

FIRST_GPS_TIME = 1_356_566_418  # 1 January 2023; only the time of day matters
YEAR_SECONDS = 31_557_600


def draw_orientations(rng: np.random.Generator, n: int) -> pd.DataFrame:
    """Isotropic `theta_jn`, `ra`, `dec`, `psi` and `phase` in radians, and `geocent_time` over a year."""
    uniform = rng.random((n, 6)).T
    return pd.DataFrame(
        {
            "theta_jn": np.arccos(2 * uniform[0] - 1),
            "ra": 2 * np.pi * uniform[1],
            "dec": np.arcsin(2 * uniform[2] - 1),
            "psi": np.pi * uniform[3],
            "geocent_time": FIRST_GPS_TIME + YEAR_SECONDS * uniform[4],
            "phase": 2 * np.pi * uniform[5],
        }
    )


def projection_of(orientations: pd.DataFrame, network: Network, kind: Kind = "bbh") -> np.ndarray:
    """The quadrupole's Θ at the time of merger, with every interferometer on."""
    ra, dec, psi, time, inclination = (
        orientations[name].to_numpy() for name in ("ra", "dec", "psi", "geocent_time", "theta_jn")
    )
    pattern = antenna_pattern(network.tensors, sky_basis(ra - sidereal_angle(time), dec), psi)
    c = np.cos(inclination)
    squares = (pattern.real * (1 + c**2) / 2) ** 2 + (pattern.imag * c) ** 2
    return np.sqrt(sensitivity_weights(network, kind) @ squares)
