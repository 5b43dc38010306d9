"""LAL's frequency-domain waveforms, on any increasing frequencies."""

import warnings
from collections.abc import Sequence
from types import ModuleType

import numpy as np

REFERENCE_FREQUENCY = 50.0  # Hz; where the orbital phase is defined
REFERENCE_DISTANCE = 1000.0  # Mpc


def quiet_lal() -> tuple[ModuleType, ModuleType]:
    """lal and lalsimulation, which beside IPython would warn, and slowly capture each call's output."""
    with warnings.catch_warnings(action="ignore"):
        import lal
        import lalsimulation
    lal.swig_redirect_standard_output_error(False)
    return lal, lalsimulation


class Waveform:
    """One LAL approximant with aligned spins, at fixed frequencies in Hz and at 1 Gpc."""

    def __init__(
        self, approximant: str, frequency: np.ndarray, modes: Sequence[tuple[int, int]] = ()
    ) -> None:
        """`modes` lists the (l, m) to keep, with m > 0; all of the approximant's by default."""
        lal, lalsimulation = quiet_lal()
        self._generate = lalsimulation.SimInspiralChooseFDWaveformSequence
        self._solar_mass = lal.MSUN_SI
        self._distance = REFERENCE_DISTANCE * 1e6 * lal.PC_SI
        self._approximant = lalsimulation.GetApproximantFromString(approximant)
        self._frequency = lal.CreateREAL8Vector(len(frequency))
        self._frequency.data = frequency
        self._options = lal.CreateDict()
        if modes:
            active = lalsimulation.SimInspiralCreateModeArray()
            for ell, m in modes:
                lalsimulation.SimInspiralModeArrayActivateMode(active, ell, m)
                lalsimulation.SimInspiralModeArrayActivateMode(active, ell, -m)
            lalsimulation.SimInspiralWaveformParamsInsertModeArray(self._options, active)

    def __call__(
        self,
        mass_1_detector: float,
        mass_2_detector: float,
        chi_1: float = 0.0,
        chi_2: float = 0.0,
        inclination: float = 0.0,
        phase: float = 0.0,
    ) -> np.ndarray:
        """The polarisations (h+, hx) in 1/Hz, shape (2, frequencies). Masses are in Msun."""
        plus, cross = self._generate(
            phase,
            mass_1_detector * self._solar_mass,
            mass_2_detector * self._solar_mass,
            *(0.0, 0.0, chi_1),
            *(0.0, 0.0, chi_2),
            REFERENCE_FREQUENCY,
            self._distance,
            inclination,
            self._options,
            self._approximant,
            self._frequency,
        )
        return np.array([plus.data.data, cross.data.data])
