"""Range cells, and the directions searched in each.

The core and the reference both start and end here.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from usseg.dsp.compression import echo_compression, fine_frequencies, matched_gains
from usseg.rig import Rig, rig_or_default
from usseg.rig.keys import frozen

CELLS_A_PULSE = 4
PEAKS_A_CELL = 2
REFINEMENTS = 3
MAX_SEARCH_DIRECTIONS = 200_000
MAX_VOXELS = 1 << 30
ENVELOPE_SPREAD = 0.41
"""The standard deviation of a burst's echo after the matched filter, in bursts."""


@lru_cache(maxsize=16)
def pulse_length(rig: Rig) -> float:
    """Seconds that an echo lasts: a compressed pulse, or the burst unless the band is too narrow for it."""
    if rig.pulse == "none":
        raise ValueError(
            'a rig with pulse = "none" only listens, so it has no ranges; beamform maps what it hears'
        )
    if not rig.emitted.is_coded:
        return max(rig.emitted.duration, 1.5 / rig.bandwidth)
    frequencies = fine_frequencies(rig.emitted)
    spectrum = matched_gains(rig.emitted, frequencies)[1]
    return 1 / (2 * np.pi * ENVELOPE_SPREAD * np.sqrt(spectrum @ (frequencies - spectrum @ frequencies) ** 2))


@lru_cache(maxsize=16)
def cell_ranges(rig: Rig) -> np.ndarray:
    """Each cell's range in metres, from zero to just past the gate. For the paper's rig, 1.4 cm apart."""
    if rig.emitted.is_coded:
        plan = echo_compression(rig)
        return frozen(np.arange(plan.cells) * plan.step / rig.sample_rate * rig.speed_of_sound / 2)
    spacing = pulse_length(rig) * rig.speed_of_sound / 2 / CELLS_A_PULSE
    return frozen(np.arange(0, rig.ranges[1] + 2 * spacing, spacing))


def envelope_variance(rig: Rig) -> float:
    """Of an echo's envelope after the matched filter, in cells squared."""
    return (ENVELOPE_SPREAD * pulse_length(rig) / cell_seconds(rig)) ** 2


def echo_envelope(rig: Rig, offsets: np.ndarray) -> np.ndarray:
    """An ideal echo, so many cells from its peak of 1, with the carrier taken out."""
    pulse, times = rig.emitted, offsets * cell_seconds(rig)
    if pulse.is_coded:
        frequencies = fine_frequencies(pulse)
        spectrum = matched_gains(pulse, frequencies)[1]
        return np.exp(2j * np.pi * np.outer(times, frequencies - rig.carrier)) @ spectrum
    # The area of the Hann window that the burst covers.
    ends = ((np.append(times, 0) + np.c_[[-0.5, 0.5]] * pulse.duration) / _window(rig)).clip(-0.5, 0.5)
    areas = np.diff(ends + np.sin(2 * np.pi * ends) / (2 * np.pi), axis=0)[0]
    return areas[:-1] / areas[-1] + 0j


def cell_seconds(rig: Rig) -> float:
    """From one cell's echo to the next one's."""
    return 2 * cell_ranges(rig)[1] / rig.speed_of_sound


def _window(rig: Rig) -> float:
    return 1.3 * pulse_length(rig)


@lru_cache(maxsize=16)
def volume_cells(rig: Rig) -> slice:
    """Every second cell within the gate; closer slices would only repeat each other."""
    first, last = np.searchsorted(cell_ranges(rig), rig.ranges).tolist()
    return slice(first, last, 2)


def volume_ranges(rig: Rig | None = None) -> np.ndarray:
    """The range of each slice of `range_volume`, as read-only (ranges,) in metres."""
    rig = rig_or_default(rig)
    return cell_ranges(rig)[volume_cells(rig)]


def matched_filter(rig: Rig) -> tuple[np.ndarray, np.ndarray]:
    """For a burst, each cell's first sample and its (cells, taps): a Hann window turned to the carrier.

    A steady tone at the carrier comes out as its amplitude, with its phase at the cell's echo time.
    """
    window, burst = _window(rig), rig.emitted.duration
    echo_times = 2 * cell_ranges(rig)[:, None] / rig.speed_of_sound
    starts = np.floor((echo_times + (burst - window) / 2) * rig.sample_rate)
    times = (starts + np.arange(4 * int(window * rig.sample_rate / 4 + 1.5))) / rig.sample_rate - echo_times
    hann = np.cos(np.pi * np.clip((times - burst / 2) / window, -0.5, 0.5)) ** 2
    hann *= 2 / hann.sum(axis=1, keepdims=True)
    taps = hann * np.exp(-2j * np.pi * rig.carrier * times)
    # A converter's offset can dwarf the echoes, so it gets an exact null.
    return starts[:, 0].astype(int), taps - hann * taps.sum(axis=1, keepdims=True) / 2


@lru_cache(maxsize=16)
def mic_wavelengths(rig: Rig) -> np.ndarray:
    """The used microphones' positions from their mean, (microphones, 3) in wavelengths."""
    check_directional(rig)
    return (rig.mics[rig.used_channels] - array_centre(rig)) / rig.wavelength


def check_directional(rig: Rig) -> None:
    """Refuse to ask one microphone for a direction."""
    if len(rig.used_channels) < 2:
        raise ValueError("one microphone gives range but no direction; use `usseg ranges` or range_profile")


@lru_cache(maxsize=16)
def is_wide(rig: Rig) -> bool:
    """Whether phase alone cannot steer it: an echo's envelope or curvature shows, or directions may tie."""
    mics = mic_wavelengths(rig)
    radius, gaps = np.linalg.norm(mics, axis=1).max(), np.linalg.norm(mics[:, None] - mics, axis=2)
    sag = radius**2 * rig.wavelength / (2 * max(rig.ranges[0], 0.1))  # in cycles, of the nearest wavefront
    return bool(
        4 * radius > pulse_length(rig) * rig.carrier
        or sag > 0.15
        or gaps[np.triu_indices(len(mics), 1)].min() > 0.75
    )


@lru_cache(maxsize=16)
def shares_cells(rig: Rig) -> bool:
    """Whether `range_peaks` steers by phase. Stored models have learnt that for any array within a burst."""
    span = 2 * np.linalg.norm(mic_wavelengths(rig), axis=1).max()
    return not is_wide(rig) if rig.emitted.is_coded else bool(span <= pulse_length(rig) * rig.carrier)


def steering(rig: Rig, directions: np.ndarray) -> np.ndarray:
    """Weights, (..., used channels), that delay and average a cell's sound from (..., 3) unit vectors."""
    mics = mic_wavelengths(rig)
    return np.exp(-2j * np.pi * (directions @ mics.T)) / len(mics)


def unit_vectors(sideways: np.ndarray) -> np.ndarray:
    """(..., 3) directions ahead of the array, from their x and y."""
    forward = np.sqrt(np.maximum(1 - sideways[..., :1] ** 2 - sideways[..., 1:] ** 2, 0))
    return np.concatenate([sideways, forward], axis=-1)


def is_in_view(rig: Rig, directions: np.ndarray, margin: float = 0) -> np.ndarray:
    """Whether each of (..., 3) unit vectors lands in the image, or within `margin` of doing so."""
    inside = np.abs(directions[..., :2]) - margin <= view_edges(rig) * directions[..., 2:]
    return inside[..., 0] & inside[..., 1]


@lru_cache(maxsize=16)
def view_edges(rig: Rig) -> np.ndarray:
    """The x/z and y/z of the image's edges."""
    return frozen(np.array(rig.image_size[::-1]) / 2 / rig.focal_length)


class Search(NamedTuple):
    """Where to look for a cell's peaks, before refining them."""

    grid: np.ndarray
    """The x and y of (points, 2) unit vectors."""
    steering: np.ndarray
    spacing: float
    ridge: float


@lru_cache(maxsize=16)
def search_grid(rig: Rig) -> Search:
    """All directions ahead, so that a reflector outside the view does not pass for one of its side lobes."""
    mics = mic_wavelengths(rig)
    # Midway between points a peak loses at most 15% along each axis.
    spacing = min(0.125 / np.sqrt(np.linalg.eigvalsh(mics.T @ mics / len(mics))[-1]), 0.25)
    spacing /= 2 if np.ptp(mics[:, 2]) > 0.25 else 1  # depth makes the fringes crowd toward the rim
    if np.pi / spacing**2 > MAX_SEARCH_DIRECTIONS:
        raise ValueError("the array is too many wavelengths wide to search every direction; use beamform")
    steps = spacing * np.arange(-int(1 / spacing), int(1 / spacing) + 1)
    grid = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    radii = np.hypot(*grid.T)
    grid = grid[np.argsort(radii, kind="stable")[: np.sum(radii < 1)]]
    grid = np.pad(grid, [(0, -len(grid) % 4), (0, 0)])
    directions = unit_vectors(grid)
    # Between a direction and its grating-lobe twin, the one in view wins, and then the more central.
    trust = np.where(is_in_view(rig, directions, spacing), 1, 0.8) - 1e-3 * np.hypot(*grid.T)
    return Search(grid, trust[:, None] * steering(rig, directions), spacing, 1e-3 * float(np.sum(mics**2)))


class Rivalry(NamedTuple):
    """Which of a wide array's peaks may be one reflector, seen through its grating lobes."""

    groups: np.ndarray
    """The same number for rivals."""
    shares: np.ndarray
    """Each one's power over that of the likeliest in its group, which may be out of view."""


class RangePeaks(NamedTuple):
    """Directions that are stronger in their cell than in the cells to either side. One row each."""

    cells: np.ndarray
    ranges: np.ndarray
    """Metres to the top of a bell through the three cells."""
    powers: np.ndarray
    """In the cell itself."""
    amplitudes: np.ndarray
    """At the bell's top."""
    directions: np.ndarray
    positions: np.ndarray
    rivalry: Rivalry | None = None

    def take(self, rows: np.ndarray) -> RangePeaks:
        """Some of them."""
        rivalry = self.rivalry and Rivalry(*(column[rows] for column in self.rivalry))
        return RangePeaks(*(column[rows] for column in self[:-1]), rivalry)  # type: ignore[call-arg]


def positions(rig: Rig, ranges: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Of reflectors in (n, 3) directions, given that the path from emitter to array is twice the range."""
    emitter = rig.emitter - array_centre(rig)
    distances = (4 * ranges**2 - emitter @ emitter) / (4 * ranges - 2 * directions @ emitter + 1e-30)
    return array_centre(rig) + directions * distances[:, None]


def cell_power(profile: np.ndarray) -> np.ndarray:
    """Each cell's mean power over the channels."""
    parts = profile.view(profile.real.dtype)
    return np.vecdot(parts, parts) / profile.shape[1]


@lru_cache(maxsize=16)
def array_centre(rig: Rig) -> np.ndarray:
    """The used microphones' mean position."""
    return frozen(rig.mics[rig.used_channels].mean(axis=0))


def check_volume_size(rig: Rig) -> None:
    """Refuse a volume past the limit."""
    voxels = len(volume_ranges(rig)) * rig.image_size[0] * rig.image_size[1]
    if voxels > MAX_VOXELS:
        raise ValueError(
            f"the volume would hold {voxels:,} values, over {MAX_VOXELS:,}; lower image_size or ranges"
        )
