"""The front end for following people: each ping's still and moving reflectors, on any rig.

Nothing after it needs the microphones' layout. `usseg.reference.cues` says what each field is.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from usseg._core.frontend import CueFinder, Motion, Room
from usseg.dsp import Ping, cells, ranging
from usseg.frontend.base import FrontEnd, View
from usseg.frontend.imaging import ping_image
from usseg.frontend.points import WIDE_FLOOR
from usseg.frontend.tones import ToneFilter
from usseg.reference.cues import FIELDS, MOVING_CUES, STILL_CUES, VIEW_MARGIN, find_cues
from usseg.reference.room import NOISE_OVER_QUARTILE
from usseg.rig import Rig
from usseg.room import BODY_DEPTH, RECENT, UNKNOWN_CELLS, RoomModel, direct_cells

SHAPE = len(FIELDS) + 1, STILL_CUES + MOVING_CUES
"""Of a ping's inputs. The last row starts with a `Setting`, and then a `Moment`."""
FLAT = 0.02
"""The microphones' standard deviation along an axis, in wavelengths, under which it tells no direction."""
OF_CELL, OF_NEARBY = 0.12, 0.04
"""Of its cell's power and of the loudest nearby, under which a wide array's peak is not worth the search."""
MOST_REFLECTORS = 48
"""At which a wide array's search stops. A sparse one would go on to find hundreds in its own side lobes."""
USUAL_NOISE = 5.0
"""The time constant, in seconds, of the noise against which a burst of it stands out."""
QUICKEST, USUAL_INTERVAL = 0.024, 0.04
"""Seconds. Of pings that come more quickly than the first, only about one in each of the second is used."""
LONGEST_HISTORY = 30.0
"""Seconds, at which the count of them stops."""


class Setting(NamedTuple):
    """What the network is told of the rig. Lengths are in metres."""

    spread_x: float
    """The microphones' standard deviation across, in wavelengths."""
    spread_y: float
    channels: int
    is_wide: bool
    wavelength: float
    pulse_depth: float
    interval: float
    edge_x: float
    """The x/z of the image's edge."""
    edge_y: float
    near: float
    far: float
    tilt: float
    """In radians."""
    height: float
    """0 if it is unknown."""
    has_reference: bool


class Moment(NamedTuple):
    """What the network is told of a ping, besides its reflectors."""

    history: float
    """Seconds since the first."""
    after_gap: bool
    noise_rise: float
    """The ln of its noise over the usual."""
    unexplained: float
    """The ln of what the room model leaves in quiet cells, over that noise."""
    still_peaks: int
    moving_peaks: int


CONTEXT = (*Setting._fields, *Moment._fields)
Finder = Callable[[Room, Motion, Sequence[float]], tuple[np.ndarray, list[int]]]


def spreads(rig: Rig) -> np.ndarray:
    """The used microphones' standard deviation along x and y, in wavelengths."""
    return rig.mics[rig.used_channels, :2].std(axis=0) / rig.wavelength


def stride(rig: Rig) -> int:
    """From one ping that the network hears to the next."""
    return round(USUAL_INTERVAL / rig.ping_interval) if rig.ping_interval < QUICKEST else 1


def setting(rig: Rig, has_reference: bool) -> Setting:
    """For the rig's used channels."""
    channels = len(rig.used_channels)
    (spread_x, spread_y), (edge_x, edge_y) = spreads(rig).tolist(), cells.view_edges(rig).tolist()
    return Setting(
        spread_x,
        spread_y,
        channels,
        channels > 1 and cells.is_wide(rig),
        rig.wavelength,
        cells.pulse_length(rig) * rig.speed_of_sound / 2,
        rig.ping_interval * stride(rig),
        edge_x,
        edge_y,
        *rig.ranges,
        math.radians(rig.tilt),
        rig.height or 0,
        has_reference,
    )


class Cues:
    """Turns each ping's profile, and what a room model leaves of it, into a network's input."""

    def __init__(self, rig: Rig, has_reference: bool) -> None:
        self.rig, self._find, self._setting = rig, _finder(rig), setting(rig, has_reference)
        channels, direct = len(rig.used_channels), direct_cells(rig)
        self._motion = Motion(
            channels,
            len(cells.cell_ranges(rig)),
            direct.start,
            direct.stop,
            cells.volume_cells(rig).start,
            min(self._setting.interval / RECENT, 0.5),
        )
        self._mean_over_quartile = 1 / (1 - 0.7 / math.sqrt(channels))
        self._pings, self._usual = 0, 0.0

    def add(self, room: RoomModel, profile: np.ndarray, after_gap: bool) -> np.ndarray:
        """The input, after the room model has taken this profile."""
        self._motion.take(profile)
        interval, residual = (
            self._setting.interval,
            room.core.noise / NOISE_OVER_QUARTILE * self._mean_over_quartile,
        )
        # Nothing has moved yet at the first ping, and with no noise only rounding moves.
        moving = (
            max(self._motion.quartile * self._mean_over_quartile, 1e-3 * residual)
            if self._pings
            else residual
        )
        unit = min(residual, moving)
        inputs, counts = self._find(room.core, self._motion, (residual, moving, unit))
        # The first ping's noise is only a guess, so the mean starts with the second.
        self._usual += max(interval / USUAL_NOISE, 1 / max(self._pings, 1)) * (math.log(moving) - self._usual)
        history = min(self._pings * interval, LONGEST_HISTORY)
        moment = history, after_gap, math.log(moving) - self._usual, math.log(residual / moving), *counts
        inputs[-1, : len(CONTEXT)] = self._setting + moment
        self._pings += 1
        return inputs.astype(np.float16).astype(np.float32)


class CueFrontEnd(FrontEnd):
    """Only ratios of power reach the network, so gain plays no part. It needs no reference."""

    def reset(self) -> None:
        super().reset()
        self._cues = Cues(self._used, self._empty is not None)
        self._turns = itertools.cycle(range(stride(self.rig)))

    def _new_cleaner(self) -> Callable[[np.ndarray], np.ndarray]:
        return ToneFilter(self.rig).clean

    def _describe(self, ping: Ping, profile: np.ndarray) -> View:
        if self._cues.rig is not self._used:
            self._cues = Cues(self._used, self._empty is not None)
        if is_used := next(self._turns) == 0:
            self._inputs = self._cues.add(self._room, profile, ping.after_gap)
        image: Callable[[], np.ndarray] = partial(ping_image, ping, self._empty)
        if len(self._used.used_channels) == 1:
            image = partial(np.zeros, self.rig.image_size, np.float32)
        return View(ping.time, ping.after_gap, image, self._inputs, is_used, profile, self._room.spare)


@lru_cache(maxsize=16)
def _finder(rig: Rig) -> Finder:
    if len(rig.used_channels) > 1 and not cells.is_wide(rig):
        return CueFinder(ranging.core_locator(rig), *ranging.core_viewpoint(rig), UNKNOWN_CELLS).find
    # The room model works at baseband, and steering by true delays needs the carrier.
    carrier = np.exp(4j * np.pi * cells.cell_ranges(rig) / rig.wavelength).astype(np.complex64)[:, None]
    is_single = len(rig.used_channels) == 1
    find_peaks = partial(_lone_peaks if is_single else _wide_peaks, rig)
    steer = (lambda parts, found: parts[:, found.cells, 0]) if is_single else partial(ranging.beams, rig=rig)

    def find(room: Room, motion: Motion, noise: Sequence[float]) -> tuple[np.ndarray, list[int]]:
        heard, moving, step = motion.parts()
        parts = np.array([room.parts()[0] * carrier, moving, heard, step])
        return find_cues(parts, room.powers()[1], noise, UNKNOWN_CELLS, find_peaks, steer)

    return find


def _wide_peaks(rig: Rig, profile: np.ndarray, floors: np.ndarray) -> cells.RangePeaks:
    power, size = cells.cell_power(profile), math.ceil(BODY_DEPTH / 3 / cells.cell_ranges(rig)[1])
    gated = np.where(np.arange(len(power)) < cells.volume_cells(rig).start, 0, power)
    loudest = np.pad(np.maximum.reduceat(gated, np.arange(0, len(power), size)), 1)
    nearby = np.maximum(np.maximum(loudest[:-2], loudest[2:]), loudest[1:-1]).repeat(size)[: len(power)]
    floors = np.maximum(WIDE_FLOOR * floors, np.maximum(OF_CELL * power, OF_NEARBY * nearby))
    return ranging.focused_peaks(profile, floors, rig, margin=VIEW_MARGIN, most=MOST_REFLECTORS)


def _lone_peaks(rig: Rig, profile: np.ndarray, floors: np.ndarray) -> cells.RangePeaks:
    """One microphone's, all put straight ahead."""
    power = cells.cell_power(profile)
    is_peak = (power[1:-1] > np.maximum(floors[1:-1], power[:-2])) & (power[1:-1] >= power[2:])
    found = 1 + np.flatnonzero(is_peak)
    found = found[found >= cells.volume_cells(rig).start]
    ranges, ahead = cells.cell_ranges(rig)[found], np.tile([0.0, 0, 1], (len(found), 1))
    return cells.RangePeaks(
        found, ranges, power[found], np.sqrt(power[found]), ahead, ranges[:, None] * ahead
    )
