"""Networks of interferometers, by name or from a YAML file."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from gwforecast.detectors.geometry import response_tensor, sky_basis
from gwforecast.detectors.noise import NoiseCurve, load_noise_curve
from gwforecast.detectors.sites import NAMED_NETWORKS, Site, read_sites
from gwforecast.errors import InputError


@dataclass(frozen=True, eq=False)
class Network:
    """Sites and the curves that they name. Every interferometer's noise is independent."""

    name: str
    sites: list[Site]
    curves: dict[str, NoiseCurve]

    @cached_property
    def noises(self) -> list[NoiseCurve]:
        """The curve of each interferometer; a triangle has three."""
        return [self.curves[site.noise_curve] for site in self.sites for _ in site.arms]

    @cached_property
    def tensors(self) -> np.ndarray:
        """The response tensors, shape (interferometers, 3, 3)."""
        angles = [(site.longitude, site.latitude, *arms) for site in self.sites for arms in site.arms]
        return np.array([response_tensor(*row) for row in np.radians(angles)])

    @cached_property
    def zeniths(self) -> np.ndarray:
        """The unit vectors from the Earth's centre, shape (interferometers, 3)."""
        angles = [(site.longitude, site.latitude) for site in self.sites for _ in site.arms]
        return sky_basis(*np.radians(angles).T)[0].T

    @property
    def content(self) -> list[np.ndarray]:
        """Every number that defines the network, for finding it in a cache."""
        return [self.tensors, self.zeniths, *(np.stack([c.frequency, c.psd]) for c in self.noises)]

    def describe(self) -> str:
        """A line for each site: its shape, and what its noise curve was read as."""
        return "\n".join(
            f"{site.name} ({site.shape}), noise curve {self.curves[site.noise_curve].describe()}"
            for site in self.sites
        )


def load_network(network: str, noise_curve: str | None = None) -> Network:
    """The network of that name, or else the one in that YAML file.

    `noise_curve`, a name or a file, replaces the curve of every site whose name starts with "ET".
    """
    path = Path(network).expanduser()
    if network in NAMED_NETWORKS:
        sites = [Site(**entry) for entry in NAMED_NETWORKS[network]]
    elif path.exists():
        sites = read_sites(path)
    else:
        raise InputError(f"network {network!r} is neither a file nor one of {', '.join(NAMED_NETWORKS)}")
    curves = {}
    if noise_curve is not None:
        if not any(site.name.startswith("ET") for site in sites):
            raise InputError(f"noise_curve replaces the curve of sites named ET..., and {network} has none")
        # No file or curve has an empty name, so this key is free.
        curves[""] = load_noise_curve(noise_curve)
        sites = [s.model_copy(update={"noise_curve": ""}) if s.name.startswith("ET") else s for s in sites]
    for site in sites:
        if site.noise_curve not in curves:
            curves[site.noise_curve] = load_noise_curve(site.noise_curve, path.parent)
    return Network(path.name, sites, curves)
