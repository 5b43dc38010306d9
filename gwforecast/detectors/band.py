"""The noise-weighted integral 4 ∫ g(f) / S(f) df over the band, on few frequencies.

A noise curve has narrow lines and a signal does not. So only the signal is sampled sparsely:
f^(7/3) g(f), which is constant for an inspiral, is taken as linear in ln f between nodes, and
each node's weight is the integral of its hat function against the finely sampled noise.
"""

import numpy as np

from gwforecast.detectors.noise import NoiseCurve

FINE_POINTS = 2**15


def noise_weights(noise: NoiseCurve, nodes: np.ndarray) -> np.ndarray:
    """Weights w with 4 ∫ g / S df = Σ w g(nodes), from the first node to the last (Hz)."""
    ln_nodes = np.log(nodes)
    step = (ln_nodes[-1] - ln_nodes[0]) / FINE_POINTS
    ln_fine = ln_nodes[0] + step * (np.arange(FINE_POINTS) + 0.5)
    measure = 4 * step * np.exp(-4 / 3 * ln_fine) * noise.inverse_psd(np.exp(ln_fine))
    position = np.interp(ln_fine, ln_nodes, np.arange(len(nodes)))
    left = position.astype(int)
    right_share = position - left
    weights = np.bincount(left, measure * (1 - right_share), len(nodes))
    weights += np.bincount(left + 1, measure * right_share, len(nodes))
    return weights * nodes ** (7 / 3)
