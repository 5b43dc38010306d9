"""What a network on the turning Earth makes of a wave, frequency by frequency.

Each frequency arrives at the time when the quadrupole passes it, as in GWFish and gwbench. The
response is R = F exp(-2 pi i f delay), for F = F+ and Fx and the delay from the Earth's centre.
"""

import numpy as np

from gwforecast.detectors.geometry import EARTH_RADIUS, antenna_pattern, sidereal_angle, sky_basis
from gwforecast.detectors.networks import Network


def response(
    network: Network, ra: float, dec: float, psi: float, gps_time: np.ndarray, frequency: np.ndarray
) -> np.ndarray:
    """R and its derivatives in (east, north, psi): shape (4, polarisations, interferometers, frequencies).

    The source moves east and north by arc length, carrying its polarisation axes along, so unlike
    right ascension these derivatives hold at the poles. The delay's phase itself is left out: it is
    common to all four, and cancels in every inner product.
    """
    up, east, north = basis = sky_basis(ra - sidereal_angle(gps_time), dec)
    pattern = antenna_pattern(network.tensors, basis, psi)
    # Either move tips the null vector of `antenna_pattern` towards `up`.
    tilt = 2 * np.exp(-2j * psi) * ((network.tensors @ up) * (1j * north - east)).sum(axis=1)
    patterns = np.array([pattern, tilt, -1j * tilt, -2j * pattern])
    result = np.stack([patterns.real, patterns.imag], axis=1).astype(complex)
    advance = 2j * np.pi * frequency * EARTH_RADIUS * (network.zeniths @ basis[1:])
    result[1:3] += result[0] * advance[:, None]
    return result
