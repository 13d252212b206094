"""The coarse grid of directions from which a map is interpolated."""

from typing import NamedTuple

import numpy as np

ROW_MULTIPLE = 4
# The bound holds the mean over pairs to the tolerance, and any one pair to this many times that.
WORST_PAIR = 30


class Axis(NamedTuple):
    """Chebyshev nodes in the angle along one axis of the image."""

    slopes: np.ndarray
    """The nodes' y/z or x/z."""
    to_pixels: np.ndarray
    """Interpolation weights, (pixels, nodes)."""


def node_count(phases: np.ndarray, along: np.ndarray, across: np.ndarray, tolerance: float) -> int:
    """Nodes that interpolate the pairs' fringes to within `tolerance`, by Bernstein's ellipse bound.

    `phases` is each microphone's position (along, across, forward) times the highest wavenumber.
    `along` and `across` are the pixels' slopes.
    """
    half_angle, side = np.arctan(along[-1]), across[-1]
    if half_angle == 0:
        return 1
    # The ellipses must stay clear of the angle at which a direction's length vanishes.
    pole = (np.pi / 2 + 1j * np.arcsinh(1 / max(side, 1e-3))) / half_angle
    radii = abs(pole + np.sqrt(pole * pole - 1)) ** np.geomspace(0.01, 0.98, 24)
    circle = np.outer(radii, np.exp(1j * np.linspace(0, np.pi, 17)))[..., None]
    angles = half_angle * (circle + 1 / circle) / 2
    sides = np.linspace(-side, side, 3) * np.cos(angles)
    directions = np.stack(np.broadcast_arrays(np.sin(angles), sides, np.cos(angles)), axis=-1)
    exponents = (directions / np.sqrt(1 + sides**2)[..., None]).imag @ phases.T
    # A pair's fringe grows as exp(first − second), so the mean over all pairs is a product of two means.
    high, low = exponents.max(axis=-1, keepdims=True), exponents.min(axis=-1, keepdims=True)
    mean_share = np.exp(exponents - high).mean(axis=-1) * np.exp(low - exponents).mean(axis=-1)
    growth = ((high - low)[..., 0] + np.log(np.maximum(mean_share, 1 / WORST_PAIR))).max(axis=(1, 2))
    degrees = (growth + np.log(4 / ((radii - 1) * tolerance))) / np.log(radii)
    return int(np.ceil(degrees.min())) + 1


def chebyshev_axis(slopes: np.ndarray, count: int) -> Axis:
    """`count` nodes that span pixels with these slopes."""
    half_angle = np.arctan(slopes[-1]) or 1e-9
    nodes = np.pi * (np.arange(count)[::-1] + 0.5) / count
    pixels = np.arccos(np.clip(np.arctan(slopes) / half_angle, -1, 1))
    degrees = np.arange(1, count)
    weights = (1 + 2 * np.cos(np.outer(pixels, degrees)) @ np.cos(np.outer(degrees, nodes))) / count
    return Axis(np.tan(half_angle * np.cos(nodes)), weights)
