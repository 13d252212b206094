"""Builds the core's beamformer for a rig. docs/beamforming.md gives the mathematics."""

import math
from typing import NamedTuple

import numpy as np

from usseg import _core
from usseg.cells import array_centre
from usseg.definition import band_power, band_skirt, band_spread, gate_taper
from usseg.dsp.nodes import Fringes, axis_in_strips, whole_axis
from usseg.dsp.spectrum_plan import BIN_MULTIPLE, band_bins, choose_transform, core_spectrum
from usseg.rig import Rig, directions

# The most by which each approximation may change any pair's term, relative to that term.
TOLERANCE = 2e-4
# The lengths of polynomial. Past the last, float32 loses more to cancellation than another term gains.
TERMS = np.arange(1, 13)
ROW_MULTIPLE = 2
MOST_STRIPS, FEWEST_IN_A_STRIP = 12, 8


class Grid(NamedTuple):
    """Where the map is computed, (points, 3), and the weights from there to its rows and columns.

    `down` serves each of some equal strips of the image, which have their own rows of nodes.
    """

    directions: np.ndarray
    down: np.ndarray
    across: np.ndarray

    def expansion(self, rig: Rig) -> _core.Expansion:
        """The core's interpolator."""
        rows, columns = rig.image_size
        return _core.Expansion(rows, columns, rows // (len(self.down) or rows), self.down, self.across)


def plan_beamformer(rig: Rig) -> _core.Beamformer:
    """Size every approximation from the rig, and build the tables."""
    mics = rig.mics - array_centre(rig)
    starts, pairs = group_pairs(rig)
    tolerance = choose_tolerance(rig)
    grid = choose_grid(rig, 12 * (len(starts) + rig.channels), tolerance)
    delays = np.maximum.accumulate(longest_delays(rig, pairs[starts[:-1]]))
    longest = max(delays.max(), 1e-9)

    transform = choose_transform(rig, rig.gate[1] - rig.gate[0] + band_spread(rig))
    band = band_bins(rig, transform)
    # Chebyshev interpolation of exp(ix) over ±reach errs by at most 2 (reach/2)ⁿ / n! with n terms.
    reaches = np.array([2 * (tolerance * math.factorial(n) / 2) ** (1 / n) for n in TERMS])
    needs = np.pi * len(band) * transform.spacing * delays
    subbands = max(math.ceil(needs.max() / reaches[-1]), 1)
    # One term is kept for the microphones' own powers. Every other pair stands for two orders.
    classes = np.searchsorted(reaches[:-1], needs / subbands).clip(min=np.arange(len(needs)) > 0)
    reaches = np.array([needs[classes <= index].max() / subbands for index in range(len(TERMS))])
    width = math.ceil(len(band) / subbands)
    # Each sub-band's upper half, then its lower half mirrored. A middle bin counts only in the first.
    upper = width // 2 + np.arange(math.ceil(width / 2 / BIN_MULTIPLE) * BIN_MULTIPLE)
    slots = np.concatenate([upper, width - 1 - upper])
    counts = np.concatenate([upper < width, (upper < width) & (2 * upper >= width)])
    firsts = band[0] + width * np.arange(subbands)
    bins = firsts[:, None] + slots
    power = band_power(rig, bins * transform.spacing) * counts
    # Parseval's theorem, for both signs of frequency, on the mean of the microphones.
    gains = np.sqrt(2 * power * transform.spacing) / (rig.sample_rate * len(rig.used_channels))
    phases = 2 * np.pi * longest * transform.spacing * (np.minimum(upper, width - 1) - (width - 1) / 2)

    is_planar = np.ptp(mics[rig.used_channels, 2]) < 1e-6 * rig.wavelength

    return _core.Beamformer(
        spectrum=core_spectrum(rig, transform, rig.gate, gate_taper(rig), bins.ravel(), gains.ravel()),
        positions=mics / (rig.speed_of_sound * longest),
        starts=starts,
        pairs=pairs,
        terms=TERMS[classes],
        centres=(firsts + (width - 1) / 2) * transform.spacing * longest,
        powers=np.concatenate(
            [
                min(terms, 2) * _polynomial(phases, terms, reach)
                for terms, reach in zip(TERMS.tolist(), reaches, strict=True)
            ]
        ),
        directions=grid.directions[: (len(grid.directions) + 1) // 2] if is_planar else grid.directions,
        expansion=grid.expansion(rig),
    )


def group_pairs(rig: Rig) -> tuple[np.ndarray, np.ndarray]:
    """Where each baseline starts and the last ends, and the microphones' (pairs, 2), shortest first.

    The first baseline pairs each microphone with itself.
    """
    used = rig.used_channels
    pairs = used[np.transpose(np.triu_indices(len(used), 1))]
    steps = np.round((rig.mics[pairs[:, 1]] - rig.mics[pairs[:, 0]]) / (1e-6 * rig.wavelength))
    backward = np.sign(steps) @ [4, 2, 1] < 0
    pairs[backward], steps[backward] = pairs[backward, ::-1], -steps[backward]
    order = np.lexsort([*steps.T, np.round(longest_delays(rig, pairs) * rig.carrier, 6)])
    ends = 1 + np.flatnonzero(np.append(np.diff(steps[order], axis=0).any(axis=1), True))
    starts = np.concatenate([[0, len(used)], len(used) + ends])
    return starts, np.concatenate([np.stack([used, used], axis=1), pairs[order]])


def choose_tolerance(rig: Rig) -> float:
    """Tighter for a view of few fringes, which can lie wholly in a null where the pairs' terms cancel."""
    corners = directions(*(slopes[[0, -1]] for slopes in rig.pixel_slopes())).reshape(4, 3)
    swing = (
        2
        * np.pi
        / rig.wavelength
        * np.ptp(rig.mics[rig.used_channels] @ (corners[:2] - corners[:1:-1]).T, axis=0).max()
    )
    return max(TOLERANCE * min(swing / 20, 1) ** 3, 1e-6)


def longest_delays(rig: Rig, pairs: np.ndarray) -> np.ndarray:
    """For each pair, a bound on the seconds between its microphones' hearing a sound from within the view."""
    x, y, z = np.abs(rig.mics[pairs[:, 1]] - rig.mics[pairs[:, 0]]).T
    down, across = (slopes[-1] for slopes in rig.pixel_slopes())
    sine_down, sine_across, sine_corner = np.sin(np.arctan([down, across, np.hypot(down, across)]))
    sideways = np.minimum(x * sine_across + y * sine_down, np.hypot(x, y) * sine_corner)
    return np.minimum(sideways + z, np.sqrt(x * x + y * y + z * z)) / rig.speed_of_sound


def choose_grid(rig: Rig, steering: int, tolerance: float) -> Grid:
    """Nodes to interpolate from, or the pixels themselves where that is less work.

    `steering` is the multiplications that each direction costs.
    """
    top = rig.carrier + rig.bandwidth / 2 + band_skirt(rig)
    phases = rig.mics[rig.used_channels] * 2 * np.pi * top / rig.speed_of_sound
    rows, columns = rig.pixel_slopes()
    vertical = Fringes(phases[:, [1, 0, 2]], rows, columns[-1], tolerance, ROW_MULTIPLE)
    down, across = whole_axis(vertical), whole_axis(Fringes(phases, columns, rows[-1], tolerance, 1))

    def work(strips: int, nodes: int) -> float:
        a_node_row = across.nodes * (steering + len(columns))
        return nodes * (strips * a_node_row + len(rows) * len(columns) / 2)

    least = work(1, down.nodes)
    for strips in range(2, MOST_STRIPS + 1):
        if len(rows) % strips == 0 and len(rows) > strips and work(strips, FEWEST_IN_A_STRIP) < least:
            axis = axis_in_strips(vertical, strips)
            if (its_work := work(strips, axis.nodes)) < least:
                down, least = axis, its_work
    if least >= steering * len(rows) * len(columns):
        return pixel_grid(rig)
    return Grid(directions(down.slopes(), across.slopes()).reshape(-1, 3), down.weights(), across.weights())


def pixel_grid(rig: Rig) -> Grid:
    """The pixels themselves, with nothing to interpolate."""
    return Grid(rig.pixel_directions().reshape(-1, 3), np.empty((0, 0)), np.empty((0, 0)))


def _polynomial(phases: np.ndarray, terms: int, reach: float) -> np.ndarray:
    """Real p, (terms, bins), with exp(i · phase · d) ≈ Σ p[t] dᵗ, once odd t take a factor i.

    It holds for |phase · d| ≤ `reach`.
    """
    reach = max(reach, 1e-3)
    nodes = np.cos(np.pi * (np.arange(terms) + 0.5) / terms)
    coefficients = np.linalg.solve(
        np.vander(nodes, increasing=True), np.cos(reach * nodes) + np.sin(reach * nodes)
    )
    return coefficients[:, None] * (phases / reach) ** np.arange(terms)[:, None]
