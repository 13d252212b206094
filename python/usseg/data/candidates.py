"""Where people may be: clusters of strong, moving, recent points on the floor plan."""

import numpy as np

CANDIDATES = 4
SPREAD = 0.35
"""The standard deviation, in metres, of the bell that gathers a cluster."""
CLAIM = 0.6
"""Metres around a cluster within which points start no other."""
FEWEST_POINTS = 3
"""In any cluster but the first."""
_SEEDS = 32


def find_candidates(xyz: np.ndarray, level: np.ndarray, motion: np.ndarray, age: np.ndarray) -> np.ndarray:
    """Up to CANDIDATES (n, 3) cluster centres, likeliest first, for (3, points) with the newest first."""
    reach = np.sqrt(np.einsum("ij,ij->j", xyz, xyz)).clip(min=0.1)
    # Amplitude without spreading and absorption.
    weights = reach * np.exp(0.5 * level + 0.25 * reach + 0.4 * np.minimum(motion, 0) - 4 * age)
    x, _, z = xyz
    # Only the newest points start a cluster, so that a runner's trail makes none.
    nearness = _bell((x[:_SEEDS, None] - x) ** 2 + (z[:_SEEDS, None] - z) ** 2)
    centres: list[np.ndarray] = []
    while len(centres) < CANDIDATES and weights[:_SEEDS].any():
        seed = ((nearness @ weights) * (weights[:_SEEDS] > 0)).argmax()
        shares = nearness[seed] * weights
        for _ in range(2):
            centre = xyz @ shares / shares.sum()
            squares = (x - centre[0]) ** 2 + (z - centre[2]) ** 2
            shares = _bell(squares) * weights
        claimed = squares < CLAIM**2
        claimed[seed] = True
        if not centres or np.count_nonzero(weights[claimed]) >= FEWEST_POINTS:
            centres.append(centre)
        weights[claimed] = 0
    return np.reshape(centres, (-1, 3))


def _bell(squares: np.ndarray) -> np.ndarray:
    return np.exp(np.maximum(squares * (-0.5 / SPREAD**2), -40))
