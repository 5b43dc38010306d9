"""Interferometers on a spherical Earth, and their long-wavelength response to a wave.

Vectors are in the Earth-fixed frame (x through Greenwich, z through the north pole). The
polarisation angle follows LAL's convention.
"""

from dataclasses import dataclass

import numpy as np

from gwforecast.detectors.noise import NoiseCurve


@dataclass(frozen=True)
class Interferometer:
    """One Michelson interferometer. Angles are in radians.

    The first arm points ``azimuth`` from east towards north, the second ``opening_angle`` further.
    """

    latitude: float
    longitude: float
    azimuth: float
    opening_angle: float
    noise: NoiseCurve

    @property
    def zenith(self) -> np.ndarray:
        """The unit vector from the Earth's centre to the site."""
        return sky_basis(self.longitude, self.latitude)[0]

    @property
    def tensor(self) -> np.ndarray:
        """The response tensor (x x - y y) / 2 of the arms' unit vectors x and y."""
        _, east, north = sky_basis(self.longitude, self.latitude)
        x, y = (
            np.cos(angle) * east + np.sin(angle) * north
            for angle in (self.azimuth, self.azimuth + self.opening_angle)
        )
        return (np.outer(x, x) - np.outer(y, y)) / 2


def sky_basis(longitude: np.ndarray | float, latitude: np.ndarray | float) -> np.ndarray:
    """The unit vectors (up, east, north) at a point of the sphere: shape (3, 3, ...)."""
    cos_lon, sin_lon, cos_lat, sin_lat = np.broadcast_arrays(
        np.cos(longitude), np.sin(longitude), np.cos(latitude), np.sin(latitude)
    )
    return np.array(
        [
            [cos_lat * cos_lon, cos_lat * sin_lon, sin_lat],
            [-sin_lon, cos_lon, np.zeros_like(sin_lon)],
            [-sin_lat * cos_lon, -sin_lat * sin_lon, cos_lat],
        ]
    )


def antenna_pattern(tensors: np.ndarray, basis: np.ndarray, psi: np.ndarray | float) -> np.ndarray:
    """F+ + i Fx of each response tensor (n, 3, 3), for sources at ``sky_basis`` (3, 3, m).

    With e = -east + i north, F+ + i Fx = exp(-2 i psi) e.D.e. Shape (n, m).
    """
    _, east, north = basis
    null_vector = 1j * north - east
    return np.exp(-2j * psi) * ((tensors @ null_vector) * null_vector).sum(axis=1)
