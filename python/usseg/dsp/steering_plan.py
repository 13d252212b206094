"""Builds the core's beamformer for a rig. docs/beamforming.md gives the mathematics."""

import math
from typing import NamedTuple

import numpy as np

from usseg import _core
from usseg.definition import band_power, band_skirt, band_spread, gate_taper
from usseg.dsp.nodes import ROW_MULTIPLE, chebyshev_axis, node_count
from usseg.dsp.spectrum_plan import BIN_MULTIPLE, band_bins, choose_transform, core_spectrum
from usseg.rig import Rig, directions

# The most by which each approximation may change any pair's term, relative to that term.
TOLERANCE = 2e-4
# Past this, float32 loses more to cancellation than another term gains.
MAX_TERMS = 12


class Grid(NamedTuple):
    """Where the map is computed, (points, 3), and the weights from there to its rows and columns."""

    directions: np.ndarray
    down: np.ndarray
    across: np.ndarray


def plan_beamformer(rig: Rig) -> _core.Beamformer:
    """Size every approximation from the rig, and build the tables."""
    mics = rig.mics - rig.mics[rig.used_channels].mean(axis=0)
    starts, pairs = group_pairs(rig)
    tolerance = choose_tolerance(rig)
    grid = choose_grid(rig, len(starts) - 1, tolerance)
    longest = longest_delay(rig, grid.directions)

    transform = choose_transform(rig, rig.gate[1] - rig.gate[0] + band_spread(rig))
    band = band_bins(rig, transform)
    subbands, terms = _choose_polynomial(np.pi * len(band) * transform.spacing * longest, tolerance)
    width = math.ceil(len(band) / subbands)
    slots = np.arange(math.ceil(width / BIN_MULTIPLE) * BIN_MULTIPLE)
    bins = band[0] + width * np.arange(subbands)[:, None] + slots
    power = band_power(rig, bins * transform.spacing) * (slots < width)
    # Parseval's theorem, for both signs of frequency, on the mean of the microphones.
    gains = np.sqrt(2 * power * transform.spacing) / (rig.sample_rate * len(rig.used_channels))
    phases = 2 * np.pi * longest * transform.spacing * (np.minimum(slots, width - 1) - (width - 1) / 2)

    return _core.Beamformer(
        spectrum=core_spectrum(rig, transform, rig.gate, gate_taper(rig), bins.ravel(), gains.ravel()),
        positions=mics / (rig.speed_of_sound * longest),
        starts=starts,
        pairs=pairs,
        centres=(bins[:, 0] + (width - 1) / 2) * transform.spacing * longest,
        powers=_polynomial_terms(phases, terms),
        directions=grid.directions,
        rows=rig.image_size[0],
        columns=rig.image_size[1],
        down=grid.down,
        across=grid.across,
    )


def group_pairs(rig: Rig) -> tuple[np.ndarray, np.ndarray]:
    """Microphone pairs, (pairs, 2), sorted by baseline, and where each baseline starts and the last ends.

    The first baseline pairs each microphone with itself.
    """
    used = rig.used_channels
    pairs = used[np.transpose(np.triu_indices(len(used), 1))]
    steps = np.round((rig.mics[pairs[:, 1]] - rig.mics[pairs[:, 0]]) / (1e-6 * rig.wavelength))
    backward = np.sign(steps) @ [4, 2, 1] < 0
    pairs[backward], steps[backward] = pairs[backward, ::-1], -steps[backward]
    order = np.lexsort(steps.T)
    ends = 1 + np.flatnonzero(np.append(np.diff(steps[order], axis=0).any(axis=1), True))
    starts = np.concatenate([[0, len(used)], len(used) + ends])
    return starts, np.concatenate([np.stack([used, used], axis=1), pairs[order]])


def choose_tolerance(rig: Rig) -> float:
    """Tighter for a view of few fringes, which can lie wholly in a null where the pairs' terms cancel."""
    corners = directions(*(slopes[[0, -1]] for slopes in rig.pixel_slopes())).reshape(4, 3)
    swing = 2 * np.pi * rig.carrier * longest_delay(rig, corners[:2] - corners[:1:-1])
    return max(TOLERANCE * min(swing / 20, 1) ** 3, 1e-6)


def longest_delay(rig: Rig, towards: np.ndarray) -> float:
    """The most seconds between two microphones' hearing a sound from any of (points, 3) directions."""
    mics = rig.mics[rig.used_channels]
    pieces = np.array_split(towards, len(towards) // 4096 + 1)
    return max(1e-9, *(np.ptp(mics @ piece.T, axis=0).max() / rig.speed_of_sound for piece in pieces))


def choose_grid(rig: Rig, baselines: int, tolerance: float) -> Grid:
    """Nodes to interpolate from, or the pixels themselves where that is less work."""
    top = rig.carrier + rig.bandwidth / 2 + band_skirt(rig)
    phases = rig.mics[rig.used_channels] * 2 * np.pi * top / rig.speed_of_sound
    rows, columns = rig.pixel_slopes()
    node_rows = node_count(phases[:, [1, 0, 2]], rows, columns, tolerance)
    node_rows += -node_rows % ROW_MULTIPLE
    node_columns = node_count(phases, columns, rows, tolerance)

    steering = 20 * (baselines + rig.channels)  # multiplications for each direction
    interpolation = node_rows * len(columns) * (node_columns + len(rows) / 2)
    if steering * node_rows * node_columns + interpolation >= steering * len(rows) * len(columns):
        return Grid(rig.pixel_directions().reshape(-1, 3), np.empty(0), np.empty(0))
    down, across = chebyshev_axis(rows, node_rows), chebyshev_axis(columns, node_columns)
    return Grid(directions(down.slopes, across.slopes).reshape(-1, 3), down.to_pixels, across.to_pixels)


def _choose_polynomial(reach: float, tolerance: float) -> tuple[int, int]:
    """The cheapest (sub-bands, terms) that follow exp(ix) out to x = ±`reach`."""
    choices = []
    for terms in range(4, MAX_TERMS + 1, 2):
        # Chebyshev interpolation errs by at most 2 (x/2)ⁿ / n!.
        widest = 2 * (tolerance * math.factorial(terms) / 2) ** (1 / terms)
        choices.append((math.ceil(reach / widest), terms))
    return min(choices, key=lambda choice: choice[0] * (choice[1] + 4))


def _polynomial_terms(phases: np.ndarray, terms: int) -> np.ndarray:
    """Real p, (terms, bins), with exp(i · phase · d) ≈ Σ p[t] dᵗ for |d| ≤ 1, once odd t take a factor i."""
    nodes = np.cos(np.pi * (np.arange(terms) + 0.5) / terms)
    angles = np.outer(nodes, phases)
    return np.linalg.solve(np.vander(nodes, increasing=True), np.cos(angles) + np.sin(angles))
