"""Where along one axis of the image a map is computed, and the weights from there to the pixels."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

# The bound holds the mean over pairs to the tolerance, and any one pair to this many times that.
WORST_PAIR = 30
# Chebyshev's nodes crowd at the ends. Some strengths of Kosloff and Tal-Ezer's map against that.
EVENNESS = np.array([0.2, 0.62, 0.8, 0.92])
_SIDE_STEP = 0.3
_RADII = np.geomspace(0.03, 0.985, 16)
_HALF_CIRCLE = np.exp(1j * np.linspace(0, np.pi, 25))


class Axis(NamedTuple):
    """Chebyshev nodes in one or more equal strips. Its tables wait, as a poor choice's are huge."""

    nodes: int
    """In each strip."""
    pixels: np.ndarray
    """Where a strip's pixels lie, from −1 to 1."""
    to_slopes: Callable[[np.ndarray], np.ndarray]
    """From such places to their y/z or x/z, strip by strip."""

    def slopes(self) -> np.ndarray:
        """Of every node."""
        return self.to_slopes(np.cos(self._angles()))

    def weights(self) -> np.ndarray:
        """The (pixels, nodes) that interpolate within any one strip."""
        degrees = np.arange(1, self.nodes)
        at_pixels = np.cos(np.outer(np.arccos(self.pixels.clip(-1, 1)), degrees))
        return (1 + 2 * at_pixels @ np.cos(np.outer(degrees, self._angles()))) / self.nodes

    def _angles(self) -> np.ndarray:
        return np.pi * (np.arange(self.nodes)[::-1] + 0.5) / self.nodes


class Fringes(NamedTuple):
    """The fastest waves that a map can hold along an axis."""

    phases: np.ndarray
    """Each microphone's position (along, across, forward) times the highest wavenumber."""
    along: np.ndarray
    """The pixels' slopes."""
    side: float
    """The steepest slope along the other axis."""
    tolerance: float
    multiple: int
    """Of nodes in a strip."""


def whole_axis(fringes: Fringes) -> Axis:
    """One strip of Chebyshev nodes in the angle, evened out by whatever needs the fewest."""
    half_angle = np.arctan(fringes.along[-1]) or 1e-9
    scales = np.arcsin(EVENNESS) / half_angle
    # The ellipses must stay clear of the map's own ends, and of where a direction's length vanishes.
    poles = scales * (np.pi / 2 + 1j * np.arcsinh(1 / max(fringes.side, 1e-3)))
    limits = _radius_through(1 / EVENNESS)
    near = poles.real < np.pi / 2
    limits[near] = np.minimum(limits[near], _radius_through(np.sin(poles[near]) / EVENNESS[near]))
    radii, ellipses = _ellipses(limits)
    angles = np.arcsin(EVENNESS[:, None, None] * ellipses) / scales[:, None, None]
    counts = _node_counts(fringes, radii, angles)
    evenness, scale = EVENNESS[counts.argmin()], scales[counts.argmin()]
    pixels = np.sin(scale * np.arctan(fringes.along)) / evenness
    return Axis(_rounded(counts.min(), fringes), pixels, lambda x: np.tan(np.arcsin(evenness * x) / scale))


def axis_in_strips(fringes: Fringes, strips: int) -> Axis:
    """Chebyshev nodes in the slope, for strips of two pixels or more. Each pixel then needs only its own."""
    slopes = fringes.along.reshape(strips, -1)
    middles, half = slopes.mean(axis=1), np.ptp(slopes[0]) / 2
    radii, ellipses = _ellipses(_radius_through((1j - middles) / half))
    counts = _node_counts(fringes, radii, np.arctan(middles[:, None, None] + half * ellipses))
    pixels = np.linspace(-1, 1, slopes.shape[1])
    return Axis(_rounded(counts.max(), fringes), pixels, lambda x: (middles[:, None] + half * x).ravel())


def _rounded(count: float, fringes: Fringes) -> int:
    return fringes.multiple * int(np.ceil(max(count, 1) / fringes.multiple))


def _radius_through(points: np.ndarray) -> np.ndarray:
    """Of the Bernstein ellipse, whose foci are ±1, through each complex point."""
    semi_major = (np.abs(points - 1) + np.abs(points + 1)) / 2
    return semi_major + np.sqrt(semi_major**2 - 1)


def _ellipses(limits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Some (limits, radii) under each limit, and (limits, radii, points) on those ellipses' upper halves."""
    radii = limits[:, None] ** _RADII
    circles = radii[..., None] * _HALF_CIRCLE
    return radii, (circles + 1 / circles) / 2


def _node_counts(fringes: Fringes, radii: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """By Bernstein's bound, given the view's complex angles on each of `_ellipses`."""
    cosines = np.cos(angles)[..., None]
    # A baseline along the other axis has its fastest fringes part of the way to the side.
    widest = np.arcsinh(fringes.side)
    sides = np.sinh(np.linspace(-widest, widest, 3 + 2 * int(widest / _SIDE_STEP))) * cosines
    directions = np.stack(np.broadcast_arrays(np.sin(angles)[..., None], sides, cosines), axis=-1)
    exponents = np.tensordot(fringes.phases, (directions / np.sqrt(1 + sides**2)[..., None]).imag, (1, -1))
    # A pair's fringe grows as exp(first − second), so the mean over all pairs is a product of two means.
    high, low = exponents.max(axis=0), exponents.min(axis=0)
    above, below = (np.exp(gap, dtype=np.float32).mean(axis=0) for gap in (exponents - high, low - exponents))
    growths = high - low + np.log(np.maximum(above * below, 1 / WORST_PAIR))
    # Cauchy's integral needs only the mean around an ellipse. Each arc counts as its higher end.
    arcs = np.maximum(growths[:, :, 1:], growths[:, :, :-1])
    growth = np.logaddexp.reduce(arcs, axis=2).max(axis=2) - np.log(arcs.shape[2])
    degrees = (growth + np.log(4 / ((radii - 1) * fringes.tolerance))) / np.log(radii)
    return degrees.min(axis=1) + 1
