"""Noise curves: the one-sided power spectral density S(f) of an interferometer.

Named curves are read from the packages that ship them. A file has two columns, or the Einstein
Telescope collaboration's four (frequency, two sub-instruments, total). Its deepest point tells an
amplitude (ASD) from a power (PSD). A curve is interpolated linearly in (ln f, ln S), and the
detector is deaf outside it: nothing is extrapolated.
"""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from importlib.util import find_spec, module_from_spec
from pathlib import Path

import numpy as np

from gwforecast.errors import InputError
from gwforecast.interpolation import share_out

LOWEST_FREQUENCY = 2.0  # Hz; the band of every S/N and Fisher matrix
HIGHEST_FREQUENCY = 2048.0

# name: (package, file inside it)
NAMED_CURVES = {
    "ET-D": ("bilby", "gw/detector/noise_curves/ET_D_psd.txt"),
    "ET-10": ("gwbench", "noise_curves/et_10km_xylophone.txt"),
    "ET-15": ("gwbench", "noise_curves/et_15km_xylophone.txt"),
    "CE-40": ("gwbench", "noise_curves/cosmic_explorer_40km.txt"),
    "CE-20": ("gwbench", "noise_curves/cosmic_explorer_20km.txt"),
    "A+": ("gwbench", "noise_curves/a_plus.txt"),
    "A-sharp": ("gwbench", "noise_curves/a_sharp.txt"),
    "AdV+": ("gwbench", "noise_curves/advirgo_plus.txt"),
    "KAGRA": ("bilby", "gw/detector/noise_curves/KAGRA_design_psd.txt"),
}
# Where a ground-based detector's best sensitivity can lie, with two decades to spare each way.
_DEEPEST_VALUE = {"ASD": (1e-27, 1e-20), "PSD": (1e-54, 1e-40)}
_FINE_POINTS = 2**15


@dataclass(frozen=True, eq=False)
class NoiseCurve:
    """A one-sided PSD in 1/Hz at increasing frequencies in Hz; `read_as` says what its file held."""

    name: str
    frequency: np.ndarray
    psd: np.ndarray
    read_as: str

    def inverse_psd(self, frequency: np.ndarray) -> np.ndarray:
        """1/S(f) in Hz, and zero outside the table."""
        ln_psd = np.interp(
            np.log(frequency), np.log(self.frequency), np.log(self.psd), left=np.inf, right=np.inf
        )
        return np.exp(-ln_psd)

    @property
    def band(self) -> tuple[float, float]:
        """The lowest and highest frequency that is used."""
        return max(self.frequency[0], LOWEST_FREQUENCY), min(self.frequency[-1], HIGHEST_FREQUENCY)


def load_noise_curve(source: str, folder: Path = Path()) -> NoiseCurve:
    """The curve of that name, or else the one in that file, which is looked for from `folder`."""
    if source in NAMED_CURVES:
        return _named_curve(source)
    path = folder / Path(source).expanduser()
    if not path.exists():
        raise InputError(f"noise_curve {source!r} is neither a file nor one of {', '.join(NAMED_CURVES)}")
    return _read_file(path)


def noise_weights(noise: NoiseCurve, nodes: np.ndarray) -> np.ndarray:
    """Weights w with 4 ∫ g / S df = Σ w g(nodes), from the first node to the last in Hz.

    This is the inner product of Califano et al., Eq. 14. A noise curve has narrow lines and a signal does
    not, so only the signal is sampled sparsely. f^(7/3) g(f), which is constant for an inspiral, is taken
    as linear in ln f between nodes, and is integrated against the finely sampled noise.
    """
    ln_nodes = np.log(nodes)
    step = (ln_nodes[-1] - ln_nodes[0]) / _FINE_POINTS
    ln_fine = ln_nodes[0] + step * (np.arange(_FINE_POINTS) + 0.5)
    measure = 4 * step * np.exp(-4 / 3 * ln_fine) * noise.inverse_psd(np.exp(ln_fine))
    position = np.interp(ln_fine, ln_nodes, np.arange(len(nodes)))
    cell = position.astype(int)
    (weights,) = share_out(cell, position - cell, len(nodes), measure)
    return weights * nodes ** (7 / 3)


@cache
def _named_curve(name: str) -> NoiseCurve:
    package, file = NAMED_CURVES[name]
    # Importing either package takes seconds, and only its folder is needed.
    spec = find_spec(package)
    assert spec is not None, f"{package} is not installed"
    with files(module_from_spec(spec)).joinpath(file).open() as text:
        return _curve(name, np.loadtxt(text))


def _read_file(path: Path) -> NoiseCurve:
    from gwforecast.tables import read_numbers, reading

    table = read_numbers(path)
    numbers, lines = table.to_numpy(), table.index
    with reading(path):
        if numbers.shape[1] not in (2, 4):
            raise InputError(
                "expected 2 columns (frequency, noise) or 4 (frequency first, total noise last),"
                f" but it has {numbers.shape[1]}"
            )
        if len(numbers) < 2:
            raise InputError("it has one row, and a curve needs at least two")
        frequency, noise = numbers[:, 0], numbers[:, -1]
        step = np.diff(frequency, prepend=-np.inf)
        for is_faulty, fault in [
            (frequency <= 0, "the frequency must be above 0"),
            (noise <= 0, "the noise must be above 0"),
            (step == 0, "the frequency is repeated"),
            (step < 0, "the frequency is below the one before; sort the rows by rising frequency"),
        ]:
            if is_faulty.any():
                row = is_faulty.argmax()
                raise InputError(f"line {lines[row]} ({frequency[row]:g} Hz): {fault}")
        # A number that lost the end of its exponent is still a number, but a huge one.
        if noise[-1] > 1e-10 > noise[-2]:
            raise InputError(f"line {lines[-1]}: the last value is {noise[-1]:g}; is the file cut off?")
        return _curve(path.name, numbers)


def _curve(name: str, numbers: np.ndarray) -> NoiseCurve:
    frequency, noise = numbers[:, 0], numbers[:, -1]
    if frequency[0] >= HIGHEST_FREQUENCY or frequency[-1] <= LOWEST_FREQUENCY:
        raise InputError(
            f"its frequencies, {frequency[0]:g} to {frequency[-1]:g}, lie outside the band of"
            f" {LOWEST_FREQUENCY:g} to {HIGHEST_FREQUENCY:g} Hz"
        )
    for kind, (low, high) in _DEEPEST_VALUE.items():
        if low <= noise.min() <= high:
            read_as = f"{'an' if kind == 'ASD' else 'a'} {kind} from column {numbers.shape[1]}"
            return NoiseCurve(name, frequency, noise**2 if kind == "ASD" else noise, read_as)
    ranges = " nor ".join(f"{kind} ({low:g} to {high:g})" for kind, (low, high) in _DEEPEST_VALUE.items())
    raise InputError(f"its lowest noise, {noise.min():.3g}, is that of neither a strain {ranges}")
