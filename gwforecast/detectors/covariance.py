"""From a Fisher matrix to the covariance of (m1, m2, dL), marginalised over the rest with no priors.

The matrix is scaled to a unit diagonal and inverted through its eigenvalues. One that is lost in
round-off is raised to a floor, not dropped: dropping it would report an unmeasured direction as
measured exactly. Errors along such a direction are then huge, and only lower bounds.
"""

import numpy as np

from gwforecast.detectors.fisher import PARAMETERS, Binary

EIGENVALUE_FLOOR = 1e-12
STEP_TOLERANCE = 0.05


def mass_distance_covariance(binary: Binary, matrices: np.ndarray) -> tuple[np.ndarray, bool]:
    """The covariance from the first of `matrices`, in Msun and Mpc, and whether it is well conditioned.

    The others are the same matrix with other derivative steps. Well conditioned means that no
    eigenvalue needed the floor, and that no other step moves an error by 5%.
    """
    diagonal = np.einsum("kii->ki", matrices)
    scale = np.sqrt(np.maximum(diagonal, EIGENVALUE_FLOOR))
    eigenvalues, eigenvectors = np.linalg.eigh(matrices / scale[:, :, None] / scale[:, None, :])
    roots = (_jacobian(binary) / scale[:, None, :]) @ eigenvectors
    roots /= np.sqrt(np.maximum(eigenvalues, EIGENVALUE_FLOOR))[:, None, :]
    sigmas = np.linalg.norm(roots, axis=2)
    is_stable = np.abs(sigmas / sigmas[0] - 1).max() < STEP_TOLERANCE
    return roots[0] @ roots[0].T, bool(is_stable and eigenvalues.min() > EIGENVALUE_FLOOR)


def _jacobian(binary: Binary) -> np.ndarray:
    """∂(m1, m2, dL) / ∂PARAMETERS."""
    share = 0.2 * binary.mass_ratio / (1 + binary.mass_ratio)
    logarithmic = np.zeros((3, len(PARAMETERS)))
    logarithmic[:2, :2] = [[1, share - 0.6], [1, share + 0.4]]
    logarithmic[2, PARAMETERS.index("ln_distance")] = 1
    return np.array(binary[:3])[:, None] * logarithmic
