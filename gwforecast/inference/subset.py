"""A few weighted events whose ln L follows the whole catalogue's across the posterior.

The events' terms, as functions of the parameters, span a space of few dimensions. So a greedy
non-negative least-squares fit on a cloud of posterior points finds a small subset that reproduces
their sum (a Bayesian coreset: Campbell & Broderick 2019, arXiv:1710.05053).
"""

import numpy as np

_EVENTS_A_ROUND = 12


def weighted_subset(terms: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Indices and weights of `size` events, from `terms` of shape (points, events), which is overwritten.

    Spare places have zero weight.
    """
    from scipy.optimize import nnls

    total = terms.sum(axis=1, dtype=float)
    # Far down the posterior's side, ln L need only be right to a fraction of its fall.
    care = (1 / (1 + np.maximum(np.quantile(total, 0.9) - total, 0) / 15)).astype(terms.dtype)
    terms -= care**2 @ terms / (care @ care)
    terms *= care[:, None]
    target = terms.sum(axis=1, dtype=float)
    lengths = np.sqrt(np.einsum("pe,pe->e", terms, terms)) + 1e-12
    chosen, weights, residual = np.zeros(0, int), np.zeros(0), target
    for _ in range(4 * size // _EVENTS_A_ROUND):
        room = min(_EVENTS_A_ROUND, size - len(chosen))
        if room == 0 or residual.std() < 1e-3:
            break
        chosen = np.append(chosen, _most_useful(terms, lengths, chosen, residual, room))
        weights = nnls(terms[:, chosen].astype(float), target, maxiter=100 * size)[0]
        chosen, weights = chosen[weights > 0], weights[weights > 0]
        residual = target - terms[:, chosen] @ weights
    spare = (0, size - len(chosen))
    return np.pad(chosen, spare), np.pad(weights, spare)


def _most_useful(
    terms: np.ndarray, lengths: np.ndarray, chosen: np.ndarray, residual: np.ndarray, count: int
) -> list[int]:
    """The events whose terms point along the residual, and not along those already chosen or each other."""
    alignment = residual.astype(terms.dtype) @ terms / lengths
    candidates = np.argsort(-alignment)[:600]
    columns = terms[:, candidates] / lengths[candidates].astype(float)
    basis = np.linalg.qr(terms[:, chosen].astype(float))[0]
    columns -= basis @ (basis.T @ columns)
    picked = []
    for _ in range(count):
        norms = np.linalg.norm(columns, axis=0) + 1e-5
        best = np.argmax(residual @ columns / norms)
        direction = columns[:, best] / norms[best]
        columns -= np.outer(direction, direction @ columns)
        picked.append(candidates[best])
    return picked
