"""Networks of interferometers."""

from dataclasses import dataclass

import numpy as np

from gwforecast.detectors.geometry import Interferometer
from gwforecast.detectors.noise import load_noise_curve
from gwforecast.errors import InputError


@dataclass(frozen=True)
class Network:
    """Interferometers with independent noise; a triangle counts as three."""

    name: str
    interferometers: tuple[Interferometer, ...]

    @property
    def tensors(self) -> np.ndarray:
        """The response tensors, shape (interferometers, 3, 3)."""
        return np.array([each.tensor for each in self.interferometers])

    @property
    def zeniths(self) -> np.ndarray:
        """The sites' unit vectors, shape (interferometers, 3)."""
        return np.array([each.zenith for each in self.interferometers])

    @property
    def content(self) -> list[np.ndarray]:
        """Every number that defines the network, for finding it in a cache."""
        curves = [each.noise for each in self.interferometers]
        return [self.tensors, self.zeniths, *(np.stack([c.frequency, c.psd]) for c in curves)]


def load_network(network: str, noise_curve: str | None = None) -> Network:
    """The network of that name, with ``noise_curve`` in place of its ET curve if given."""
    if network not in ("ET-10", "ET-D", "ET-15"):
        raise InputError(f"network: expected ET-10, ET-D or ET-15, got {network!r}")
    noise = load_noise_curve(noise_curve or network)
    return Network(
        network,
        tuple(
            Interferometer(*np.radians([40 + 31 / 60, 9 + 25 / 60, 70.5674 + turn, 60]), noise)
            for turn in (0, 120, 240)
        ),
    )
