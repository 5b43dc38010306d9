"""Networks of interferometers: where they stand and which noise they have, by name or from a YAML file."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from gwforecast.detectors.geometry import response_tensor, sky_basis
from gwforecast.detectors.noise import NoiseCurve, load_noise_curve
from gwforecast.errors import InputError, unknown_name
from gwforecast.formats.yaml_text import read_yaml
from gwforecast.settings.inputs import MAX_NETWORK_BYTES

_MAX_INTERFEROMETERS = 10


class Site(BaseModel):
    """One observatory. Angles are in degrees; the first arm points `azimuth` from east towards north."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, strict=True)

    name: str
    shape: Literal["triangle", "L"]
    latitude: float = Field(ge=-90, le=90)
    longitude: float = Field(ge=-360, le=360)
    azimuth: float = Field(ge=-360, le=360)
    noise_curve: str = Field(min_length=1)

    @property
    def arms(self) -> list[tuple[float, float]]:
        """Each interferometer's (azimuth of the first arm, opening angle)."""
        if self.shape == "L":
            return [(self.azimuth, 90)]
        return [(self.azimuth + turn, 60) for turn in (0, 120, 240)]


def _l_shaped(name: str, latitude: float, longitude: float, azimuth: float, noise_curve: str) -> Site:
    place = {"latitude": latitude, "longitude": longitude, "azimuth": azimuth}
    return Site(name=name, shape="L", noise_curve=noise_curve, **place)


def _triangle(noise_curve: str) -> Site:
    place = {"latitude": _SARDINIA[0], "longitude": _SARDINIA[1], "azimuth": 70.5674}
    return Site(name="ET", shape="triangle", noise_curve=noise_curve, **place)


def _two_ls(northern_azimuth: float) -> list[Site]:
    return [
        _l_shaped("ET Sardinia", *_SARDINIA, 90, "ET-15"),
        _l_shaped("ET Meuse-Rhine", 50.72306, 5.92056, northern_azimuth, "ET-15"),
    ]


def _ligo_virgo_kagra(ligo_curve: str) -> list[Site]:
    return [
        _l_shaped("LIGO Hanford", 46.45515, -119.40766, 125.9994, ligo_curve),
        _l_shaped("LIGO Livingston", 30.56289, -90.77424, 197.7165, ligo_curve),
        _l_shaped("Virgo", 43.63141, 10.50450, 70.5674, "AdV+"),
        _l_shaped("KAGRA", 36.41186, 137.30596, 29.6038, "KAGRA"),
    ]


# The triangle stands where GWFish puts it, the next generation's Ls at gwbench's sites ETS, ETN and CEA,
# and today's detectors where bilby has them.
_SARDINIA = 40 + 31 / 60, 9 + 25 / 60
_COSMIC_EXPLORER = _l_shaped("CE", 46, -125, 260, "CE-40")
NAMED_NETWORKS: dict[str, list[Site]] = {
    "ET-D": [_triangle("ET-D")],
    "ET-10": [_triangle("ET-10")],
    "ET-15": [_triangle("ET-15")],
    "ET-2L": _two_ls(45),
    "ET-2L-parallel": _two_ls(90),
    "ET+CE": [_triangle("ET-10"), _COSMIC_EXPLORER],
    "ET-2L+CE": [*_two_ls(45), _COSMIC_EXPLORER],
    "O5": _ligo_virgo_kagra("A+"),
    "A-sharp": _ligo_virgo_kagra("A-sharp"),
}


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


def load_network(network: str, noise_curve: str | None = None) -> Network:
    """The network of that name, or else the one in that YAML file.

    Parameters
    ----------
    network
        One of `NAMED_NETWORKS`, or the path of a file.
    noise_curve
        A name or a file, which replaces the curve of every site whose name starts with "ET".
    """
    path = Path(network).expanduser()
    if network in NAMED_NETWORKS:
        sites = list(NAMED_NETWORKS[network])
    elif path.exists():
        sites = _read_sites(path)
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


def _read_sites(path: Path) -> list[Site]:
    """The list under `sites:` in a YAML file."""
    from gwforecast.tables import reading

    with reading(path) as file:
        if file.stat().st_size > MAX_NETWORK_BYTES:
            raise InputError(f"it is past the size limit of {MAX_NETWORK_BYTES:,} bytes for a network")
        content = read_yaml(file.read_bytes(), "it")
        if not isinstance(content, dict) or not isinstance(content.get("sites"), list):
            raise InputError("expected a list of detectors under 'sites:'")
        if unknown := [key for key in content if key != "sites"]:
            raise InputError(f"unknown key {unknown[0]!r}; a network file holds only 'sites'")
        sites = [_site(number, entry) for number, entry in enumerate(content["sites"], start=1)]
        count = sum(len(site.arms) for site in sites)
        if not 1 <= count <= _MAX_INTERFEROMETERS:
            raise InputError(f"expected 1 to {_MAX_INTERFEROMETERS} interferometers, but it has {count}")
        return sites


def _site(number: int, entry: object) -> Site:
    if not isinstance(entry, dict):
        raise InputError(f"site {number}: expected the keys {', '.join(Site.model_fields)}")
    if unknown := [key for key in entry if key not in Site.model_fields]:
        raise InputError(f"site {number}: {unknown_name('key', str(unknown[0]), Site.model_fields)}")
    try:
        return Site(**entry)
    except ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"][0].lower() + first["msg"][1:]
        raise InputError(f"site {number}: {first['loc'][0]}: {reason}") from None
