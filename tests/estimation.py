"""Parameter estimation of one merger in a triangle, with bilby's likelihood and no noise.

Markov chains explore a quick copy of the likelihood, and bilby's own then reweights their draws.

The triangle stands at the North Pole and the Earth is still, so sin(dec) is the cosine of the zenith angle.
Its three interferometers then add up to two channels, one for each circular polarisation about the zenith.
A call to LAL gives the harmonics of one binary, which serve for hundreds of views of it.
"""

from typing import NamedTuple

import bilby
import numpy as np
from astropy.cosmology import FlatLambdaCDM
from scipy.ndimage import gaussian_filter

from gwforecast.detectors.noise import HIGHEST_FREQUENCY, LOWEST_FREQUENCY, noise_weights
from gwforecast.detectors.waveforms import (
    REFERENCE_DISTANCE,
    REFERENCE_FREQUENCY,
    SOLAR_MASS_SECONDS,
    Harmonics,
    M,
    component_masses,
    inclination_factors,
    time_to_merger,
)

MERGER_TIME = 1_356_566_418.0  # GPS
SHORT_SEGMENT = 8  # s
_NODES = 160
_TRIES = 500
_STEPS_PER_DRAW = 6
_FREEDOM = 5
_CELLS = np.array([48, 24, 8])  # in cos(inclination), sin(dec) from 0 to 1, and psi from 0 to π/2
#: The temperature and the draws of each round of warm-up.
WARM_UP = ((2, 20), (2, 30), (2, 50), (2, 80), (2, 100), (1, 100), (1, 100))
bilby.core.utils.logger.setLevel("ERROR")


def priors(truth, hubble_constant, matter_density):
    """Flat in chirp mass, mass ratio, spins and time; isotropic; and even in comoving volume and time."""
    cosmology, prior = FlatLambdaCDM(hubble_constant, matter_density), bilby.core.prior
    farthest = cosmology.luminosity_distance(30).value
    return prior.PriorDict(
        {
            "chirp_mass": prior.Uniform(truth["chirp_mass"] / 3, truth["chirp_mass"] * 3),
            "mass_ratio": prior.Uniform(0.1, 1),
            "chi_1": prior.Uniform(-0.99, 0.99),
            "chi_2": prior.Uniform(-0.99, 0.99),
            "luminosity_distance": bilby.gw.prior.UniformSourceFrame(
                10, farthest, cosmology, name="luminosity_distance"
            ),
            "theta_jn": prior.Sine(),
            "dec": prior.Cosine(),
            "ra": prior.Uniform(0, 2 * np.pi, boundary="periodic"),
            "psi": prior.Uniform(0, np.pi, boundary="periodic"),
            "phase": prior.Uniform(0, 2 * np.pi, boundary="periodic"),
            "geocent_time": prior.Uniform(MERGER_TIME - 0.5, MERGER_TIME + 0.5),
        }
    )


def highest_frequency(truth):
    """Just below where LAL ends the true signal, or the top of the band."""
    total_mass = sum(component_masses(truth["chirp_mass"], truth["mass_ratio"]))
    return min(HIGHEST_FREQUENCY, np.floor(0.299 / (total_mass * SOLAR_MASS_SECONDS)))


def whole_segment(truth):
    """Seconds that hold the quadrupole from the bottom of the band to the merger."""
    return max(SHORT_SEGMENT, int(1.2 * time_to_merger(truth["chirp_mass"], LOWEST_FREQUENCY)) + 4)


def bilby_likelihood(truth, noise, duration=SHORT_SEGMENT):
    """bilby's plain likelihood of the signal alone, in three interferometers at one place."""
    top = highest_frequency(truth)
    generator = bilby.gw.WaveformGenerator(
        duration,
        2 * top,
        frequency_domain_source_model=bilby.gw.source.lal_binary_black_hole,
        waveform_arguments={
            "waveform_approximant": "IMRPhenomXPHM",
            "reference_frequency": REFERENCE_FREQUENCY,
            "minimum_frequency": LOWEST_FREQUENCY,
        },
    )
    psd = bilby.gw.detector.PowerSpectralDensity(frequency_array=noise.frequency, psd_array=noise.psd)
    triangle = bilby.gw.detector.InterferometerList(
        [
            bilby.gw.detector.Interferometer(
                f"ET{i}", psd, LOWEST_FREQUENCY, top, 10, 90, 0, 0, arm, arm + 60
            )
            for i, arm in enumerate((0, 120, 240), start=1)
        ]
    )
    triangle.set_strain_data_from_zero_noise(2 * top, duration, MERGER_TIME + 2 - duration)
    polarisations = generator.frequency_domain_strain(truth)
    for each in triangle:
        each.inject_signal_from_waveform_polarizations(truth, polarisations)
    return bilby.gw.GravitationalWaveTransient(triangle, generator)


def channel_gains(cos_inclination, sin_dec, psi):
    """Each harmonic's gain at zero phase and azimuth: shape (channels, harmonics, ...)."""
    plus, cross = inclination_factors(np.arccos(cos_inclination))[0]
    left, right = (plus - cross) * np.exp(-2j * psi), (plus + cross) * np.exp(2j * psi)
    above, below = 3 / 16 * (1 + sin_dec) ** 2, 3 / 16 * (1 - sin_dec) ** 2
    return np.array([left * above + right * below, left * below + right * above])


def turned(gains, phase, azimuth):
    """The gains of many views at these phases and azimuths."""
    return gains * np.exp(1j * phase) ** M[:, None] * np.exp(np.multiply.outer([2j, -2j], azimuth))[:, None]


class Radiation(NamedTuple):
    """One binary's harmonics, moved in time, phase and distance to where they best match the true ones."""

    with_data: np.ndarray
    with_itself: np.ndarray
    time: float
    phase: float
    distance: float


class Views(NamedTuple):
    """Directions and distances, a column each. Phase and distance are relative to those of a `Radiation`."""

    gains: np.ndarray
    cos_inclination: np.ndarray
    sin_dec: np.ndarray
    psi: np.ndarray
    phase: np.ndarray
    azimuth: np.ndarray
    distance: np.ndarray
    cell: np.ndarray
    ln_proposal: np.ndarray  # within its cell

    def take(self, index):
        return Views(*(values[..., index : index + 1] for values in self))


class QuickPosterior:
    """The posterior on a few frequencies, with the beats between harmonics faded as in a Fisher matrix.

    A binary is (ln chirp mass, effective spin, delay in seconds, mass ratio, half the spins' difference).
    """

    def __init__(self, truth, noise, allowed):
        self.truth, self.allowed = truth, allowed
        self.frequency = np.geomspace(LOWEST_FREQUENCY, highest_frequency(truth), _NODES)
        self._harmonics = Harmonics(self.frequency)
        self._root_weights = np.sqrt(noise_weights(noise, self.frequency))
        cycles = self.frequency * time_to_merger(truth["chirp_mass"], self.frequency)
        coherence = np.exp(-((2 * np.pi * cycles * np.log(self.frequency[1] / self.frequency[0]) / 0.7) ** 4))
        self._coherence = np.where((M[:, None] == M)[..., None], 1, coherence)

        intrinsic = np.array([*np.log([truth["chirp_mass"], truth["mass_ratio"]]), 0, 0])
        self._true = self._harmonics.values(intrinsic, 0) * self._root_weights
        self._norm = np.linalg.norm(self._true[0])
        design = np.array([np.ones(_NODES), -2 * np.pi * self.frequency])
        self._line_fit = np.linalg.pinv((design * np.abs(self._true[0])).T) * np.abs(self._true[0])

        self._sidereal_angle = bilby.gw.utils.greenwich_mean_sidereal_time(MERGER_TIME) % (2 * np.pi)
        view = np.array([[np.cos(truth["theta_jn"])], [np.sin(truth["dec"])], [truth["psi"]]])
        angles = np.array([[truth["phase"]], [truth["ra"] - self._sidereal_angle]])
        gains = (
            turned(channel_gains(*view), *angles)[..., 0] * REFERENCE_DISTANCE / truth["luminosity_distance"]
        )
        self._data = np.einsum("cn,nf,mnf->cmf", gains, self._true, self._coherence).conj()
        self.snr = np.sqrt(np.einsum("cmf,cm,mf->", self._data, gains, self._true).real)
        self._quadrupole = gains[:, 0] * self._norm  # its S/N and phase in each channel

    def radiation(self, binary):
        """None outside the priors."""
        ln_mass, _, delay, ratio, _ = binary
        spins = self.spins(binary)
        mass = np.exp(min(ln_mass, 20))  # the ridge runs wild beyond the range of mass ratios
        given = {"chirp_mass": mass, "mass_ratio": ratio, "chi_1": spins[0], "chi_2": spins[1]}
        if not all(self.allowed[name].minimum < x < self.allowed[name].maximum for name, x in given.items()):
            return None
        values = self._harmonics.values(np.array([ln_mass, np.log(ratio), *spins]), 0) * self._root_weights
        turn, time = self._line_fit @ np.unwrap(np.angle(self._true[0] * values[0].conj()))
        values *= np.exp(0.5j * turn * M)[:, None] * np.exp(-2j * np.pi * self.frequency * (time + delay))
        # The quadrupole leaves the phase open by π, and (3, 3) settles that.
        is_flipped = np.vdot(self._true[3], values[3]).real < 0
        scale = self._norm / np.linalg.norm(values[0])
        values *= scale * (-1) ** (M[:, None] * is_flipped)
        return Radiation(
            (self._data * values).sum(axis=-1),
            (values[:, None] * values.conj() * self._coherence).sum(axis=-1),
            time + delay,
            turn / 2 + np.pi * is_flipped,
            REFERENCE_DISTANCE / scale,
        )

    @staticmethod
    def spins(binary):
        _, effective, _, ratio, difference = binary
        return effective + 2 * difference * ratio / (1 + ratio), effective - 2 * difference / (1 + ratio)

    def ln_likelihood(self, radiation, views):
        """Over that of no signal, for each view."""
        signal = radiation.with_data.ravel() @ views.gains.reshape(radiation.with_data.size, -1)
        power = ((radiation.with_itself @ views.gains.conj()) * views.gains).sum(axis=(0, 1))
        return signal.real - power.real / 2

    def ln_density(self, binary, radiation, views, temperature):
        """The posterior in ln chirp mass and ln distance. Every other change of variables keeps volumes."""
        distance, prior = radiation.distance * views.distance, self.allowed["luminosity_distance"]
        density = distance * np.interp(distance, prior.xx, prior.yy, left=0, right=0)
        with np.errstate(divide="ignore"):
            ln_prior = binary[0] + np.log(density * (abs(radiation.time) < 0.5))
        return self.ln_likelihood(radiation, views) / temperature + ln_prior

    def views(self, rng, cumulative, size=_TRIES):
        """Inclination, zenith angle and psi come from the cells; the rest nearly fit the true quadrupole."""
        cell = np.searchsorted(cumulative, rng.random(size) * cumulative[-1])
        unit = (np.unravel_index(cell, _CELLS) + rng.random((3, size))) / _CELLS[:, None]
        view = 2 * unit[0] - 1, unit[1], np.pi / 2 * unit[2]
        gains = channel_gains(*view)
        sharpness = 0.3 * np.abs(self._quadrupole[:, None]) ** 2
        misses, deviate = rng.vonmises(0, sharpness, (2, size)), rng.standard_normal(size)
        first, second = np.angle(self._quadrupole[:, None] / gains[:, 0]) + misses
        quarter_turns = np.pi / 2 * rng.integers(4, size=size)
        phase, azimuth = (first + second) / 4 + quarter_turns, (first - second) / 4 + quarter_turns
        distance = np.linalg.norm(gains[:, 0], axis=0) * self._norm / np.linalg.norm(self._quadrupole)
        distance *= np.exp(2 * deviate / self.snr)
        ln_proposal = (sharpness * np.cos(misses)).sum(axis=0) - deviate**2 / 2
        gains = turned(gains, phase, azimuth) / distance
        return Views(gains, *view, phase, azimuth, distance, cell, ln_proposal)

    def parameters(self, rng, binary, radiation, view):
        """bilby's, in one of the eight directions that a triangle cannot tell apart."""
        side, quarter_turns = rng.choice([-1, 1]), np.pi / 2 * rng.integers(4)
        sin_dec = side * view.sin_dec[0]
        polar_radius = bilby.gw.utils.get_vertex_position_geocentric(np.pi / 2, 0, 0)[2]
        advance = polar_radius / bilby.core.utils.speed_of_light * (sin_dec - np.sin(self.truth["dec"]))
        return {
            "chirp_mass": np.exp(binary[0]),
            "mass_ratio": binary[3],
            **dict(zip(("chi_1", "chi_2"), self.spins(binary), strict=True)),
            "luminosity_distance": radiation.distance * view.distance[0],
            "theta_jn": np.arccos(side * view.cos_inclination[0]),
            "dec": np.arcsin(sin_dec),
            "ra": (view.azimuth[0] + self._sidereal_angle + quarter_turns) % (2 * np.pi),
            "psi": (side * view.psi[0] + quarter_turns) % np.pi,
            "phase": (radiation.phase + view.phase[0]) % (2 * np.pi),
            "geocent_time": MERGER_TIME + radiation.time + advance,
        }


class Steps:
    """Proposals that follow the curved ridge of chirp mass and effective spin against the mass ratio.

    With the ridge straightened, half are short steps, and half are fresh draws from a Student's t.
    """

    def __init__(self, binaries, is_curved=True):
        self._ridge = np.zeros((7, 5))
        if is_curved:
            terms = np.array([self._terms(binary) for binary in binaries])
            self._ridge[:, :3] = np.linalg.lstsq(terms, binaries[:, :3], rcond=1e-7)[0]
        straight = np.array([binary - self._terms(binary) @ self._ridge for binary in binaries])
        self._mean, self._root = straight.mean(axis=0), np.linalg.cholesky(np.cov(straight.T))

    @staticmethod
    def _terms(binary):
        ratio, difference = binary[3:]
        asymmetry = (1 - ratio) / (1 + ratio)
        powers = 1, asymmetry, asymmetry**2, asymmetry**3, asymmetry**4
        return np.array([*powers, difference, difference * asymmetry])

    def __call__(self, rng, binary):
        """A binary, and ln of the chance of proposing the way back over that of the way there."""
        old = np.linalg.solve(self._root, binary - self._terms(binary) @ self._ridge - self._mean)
        if rng.random() < 0.5:
            new, ln_ratio = old + np.exp(rng.uniform(-1, 0.4)) * rng.standard_normal(5), 0
        else:
            new = rng.standard_normal(5) / np.sqrt(rng.chisquare(_FREEDOM) / _FREEDOM)
            ln_ratio = (_FREEDOM + 5) / 2 * np.log((_FREEDOM + new @ new) / (_FREEDOM + old @ old))
        straight = self._mean + self._root @ new
        return straight + self._terms(straight) @ self._ridge, ln_ratio


class Chain:
    """Metropolis steps of the binary alternate with a choice among the last view and many new ones."""

    def __init__(self, posterior, rng):
        self.posterior, self.rng, truth = posterior, rng, posterior.truth
        self.binary = np.array([np.log(truth["chirp_mass"]), 0, 0, truth["mass_ratio"], 0])
        self.radiation = posterior.radiation(self.binary)
        self.view = posterior.views(rng, np.arange(1, _CELLS.prod() + 1), 1)

    def run(self, n_draws, steps, chances, temperature=1):
        """Its draws, their binaries, and the posterior weight that it met in each cell."""
        cumulative, ln_chances = np.cumsum(chances), np.log(chances)
        draws, binaries, met = [], [], np.zeros_like(chances)
        for _ in range(n_draws):
            self._choose_view(cumulative, ln_chances, temperature, met)
            self._walk(steps, temperature)
            ln_likelihood = self.posterior.ln_likelihood(self.radiation, self.view)[0]
            draw = self.posterior.parameters(self.rng, self.binary, self.radiation, self.view)
            draws.append(draw | {"quick_ln_likelihood": ln_likelihood})
            binaries.append(self.binary)
        return draws, binaries, met

    def _choose_view(self, cumulative, ln_chances, temperature, met):
        pairs = zip(self.view, self.posterior.views(self.rng, cumulative), strict=True)
        views = Views(*(np.concatenate(pair, axis=-1) for pair in pairs))
        ln_weights = self.posterior.ln_density(self.binary, self.radiation, views, temperature)
        ln_weights -= views.ln_proposal + ln_chances[views.cell]
        weights = np.exp(ln_weights - ln_weights.max())
        weights /= weights.sum()
        np.add.at(met, views.cell, weights)
        self.view = views.take(self.rng.choice(len(weights), p=weights))

    def _walk(self, steps, temperature):
        height = self.posterior.ln_density(self.binary, self.radiation, self.view, temperature)[0]
        for _ in range(_STEPS_PER_DRAW):
            binary, ln_ratio = steps(self.rng, self.binary)
            if radiation := self.posterior.radiation(binary):
                trial = self.posterior.ln_density(binary, radiation, self.view, temperature)[0]
                if trial + ln_ratio > height - self.rng.exponential():
                    self.binary, self.radiation, height = binary, radiation, trial


def warm_up(chains, rounds=WARM_UP):
    """The steps and the cells' chances. The hot rounds also scatter the chains wider than the posterior."""
    posterior, chances = chains[0].posterior, np.ones(_CELLS.prod())
    scales = np.array([2e-4 * posterior.truth["chirp_mass"], 0.1, 0.003, 0.3, 1]) / posterior.snr
    steps, seen, met = Steps(scales * chains[0].rng.standard_normal((50, 5)), is_curved=False), [], 0
    for index, (temperature, n_draws) in enumerate(rounds):
        _, binaries, weights = zip(
            *(c.run(n_draws, steps, chances, temperature) for c in chains), strict=True
        )
        seen, met = [*seen[-1:], np.concatenate(binaries)], met / 2 + sum(weights)
        steps = Steps(np.concatenate(seen), is_curved=index > 1)
        smooth = gaussian_filter(met.reshape(_CELLS), 0.8, mode=["reflect", "reflect", "wrap"]).ravel()
        # A fifth of the views stay isotropic, so that no direction is ever out of reach.
        chances = 0.8 * smooth / smooth.mean() + 0.2
    return steps, chances
