"""The static room's echoes, cancelled coherently and kept up to date. docs/range-net.md gives the method."""

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from usseg.cells import CELLS_A_PULSE, cell_ranges, pulse_length, volume_cells
from usseg.rig import Rig

WARM_UP = 2.0
"""Seconds over which the room is averaged, from a reference or else from the recording's start."""
SETTLING = 15.0
"""Seconds for which nothing may move near a range before a change there counts as furniture."""
FIRST_SETTLING = 5.0
"""The same at a recording's start, for what changed since the reference: the length of a slow breath."""
ADAPTATION = 2.0
"""The time constant, in seconds, with which the room then takes the change in."""
RECENT = 1.0
"""The time constant, in seconds, of the mean against which motion is measured."""
BODY_DEPTH = 0.45
"""Metres to either side of any motion in which still echoes may belong to the same body."""
LARGEST_STRETCH = 0.02
"""The most by which echo times may differ from the reference's, as a share: about 12 °C."""


class Residual(NamedTuple):
    """One ping, split up. Arrays are complex (cells, channels), in units of the room's own gain."""

    echoes: np.ndarray
    """What the room does not explain."""
    room: np.ndarray
    step: np.ndarray
    """How the ping differs from the last."""
    motion: np.ndarray
    """How it differs from the mean of recent ones."""
    noise: float
    """Mean power in a cell that holds nothing, on one channel."""


def cell_power(profile: np.ndarray) -> np.ndarray:
    """Each cell's mean power over the channels."""
    parts = profile.view(np.float32)
    return np.vecdot(parts, parts) / profile.shape[1]


class RoomModel:
    """Takes `usseg.dsp.range_profile`s in order. With no `reference` profiles, the first ones stand in."""

    def __init__(self, rig: Rig, reference: Iterable[np.ndarray] = ()) -> None:
        self._rig, self._tables = rig, _tables(rig)
        self._warm_up = max(round(WARM_UP / rig.ping_interval), 1)
        self._room = np.zeros((len(cell_ranges(rig)), len(rig.used_channels)), np.complex64)
        self._averaged = self._seen = 0
        for _, profile in zip(range(self._warm_up), reference, strict=False):
            self._average(self._levelled(profile))
        self._has_reference = self._averaged > 0
        self._stretch = 0.0
        self._last = self._recent = np.zeros_like(self._room)
        self._still_for = np.full(len(self._room), SETTLING - FIRST_SETTLING)

    def keep_channels(self, columns: np.ndarray) -> None:
        """Carry on with only these columns of the profiles."""
        self._room, self._last, self._recent = (
            x.take(columns, axis=1) for x in (self._room, self._last, self._recent)
        )

    def cancel(self, profile: np.ndarray) -> Residual:
        """Take the next ping's profile."""
        heard = self._levelled(profile)
        if not self._has_reference and self._averaged < self._warm_up:
            self._average(heard)
        elif self._seen % (5 * self._warm_up) == 0:
            self._seek_stretch(heard)
        if abs(self._stretch) > 1e-4:
            self._warp(self._stretch)
        heard *= np.exp(1j * self._stretch * self._tables.phases).astype(np.complex64)[:, None]
        heard_power, room_power = cell_power(heard), cell_power(self._room)
        match = np.vecdot(self._room, heard) / heard.shape[1]
        gains = self._cell_gains(match, heard_power, room_power)
        room = self._room * gains[:, None]
        echoes = heard - room

        gated = cell_power(echoes)[self._tables.gate]
        # However quiet the rig, side lobes and rounding bury what is far under the loudest sounds.
        floor = max(3e-6 * float(gated.max()), 1e-11 * float(room_power.max()), 1e-36)
        noise = max(1.25 * float(np.sort(gated)[len(gated) // 4]), floor)
        # Motion is measured with the room left in, so that adapting it does not look like motion.
        steadied = heard * np.sign(gains).conj()[:, None]
        if self._seen == 0:
            self._last = self._recent = steadied
        residual = Residual(echoes, room, steadied - self._last, steadied - self._recent, noise)
        self._seen += 1
        self._last = steadied
        self._recent = self._recent + residual.motion * max(
            1 / self._seen, min(self._rig.ping_interval / RECENT, 0.5)
        )
        self._follow_stretch(match, _say(heard_power, room_power, self._tables.gate))
        # Uneven air and a ping's timing make even still echoes waver, most of all on their flanks.
        wavering = 0.02 * room_power + 0.002 * np.convolve(heard_power, np.ones(5))[2:-2]
        self._adapt(heard, cell_power(residual.motion) > 4 * noise + wavering)
        return residual

    def _levelled(self, profile: np.ndarray) -> np.ndarray:
        """At baseband, with the gain and phase that make its direct wave the room's."""
        heard, direct = profile * self._tables.to_baseband, self._tables.direct
        match = np.vdot(self._room[direct], heard[direct])
        if match == 0:
            return heard / (np.abs(heard[direct]).max() or 1)
        return heard * (np.vdot(self._room[direct], self._room[direct]) / match)

    def _average(self, heard: np.ndarray) -> None:
        self._averaged += 1
        self._room += (heard - self._room) / self._averaged

    def _seek_stretch(self, heard: np.ndarray) -> None:
        """Try every stretch of echo times, and warp the room to the best if it is clearly better."""
        tables, count = self._tables, len(heard)
        reach = int(LARGEST_STRETCH * count) + 2
        padded = np.pad(self._room, [(reach, reach), (0, 0)])
        lagged = np.lib.stride_tricks.sliding_window_view(padded, self._room.shape)[:, 0]
        lagged_power = np.lib.stride_tricks.sliding_window_view(cell_power(padded), count)
        matches = (
            _say(cell_power(heard), lagged_power, tables.gate) * np.vecdot(lagged, heard) / heard.shape[1]
        )
        best, to_beat = (
            0.0,
            1.5 + 1.05 * max((matches[reach] @ np.exp(1j * self._stretch * tables.phases)).real, 0),
        )
        for stretches, turns in tables.trials:
            lags = reach - np.rint(stretches.mean() * tables.cells).astype(int)
            scores = (turns @ matches[lags, tables.cells]).real
            if scores.max() > to_beat:
                best, to_beat = stretches[scores.argmax()], scores.max()
        if best:
            self._warp(best)

    def _follow_stretch(self, match: np.ndarray, say: np.ndarray) -> None:
        """Half a Newton step toward the stretch that this ping's phases show."""
        phases = self._tables.phases
        leverage = say * phases
        self._stretch -= (
            0.5 * (leverage @ match.imag) / ((leverage * np.abs(match)) @ phases + phases[-1] ** 2 / 4)
        )

    def _warp(self, stretch: float) -> None:
        """Move the room's echoes to where they lie once sound takes `stretch` longer."""
        tables = self._tables
        place = tables.cells / (1 + stretch)
        sources = np.floor(place)[:, None] + np.arange(-3, 5)
        # Echoes move but do not stretch. For a bell-shaped pulse that is an imaginary shift in time.
        shift = np.clip(stretch * tables.phases[1] * tables.pulse_variance, -0.8, 0.8)
        offsets = place[:, None] - sources - 1j * shift
        weights = np.sinc(offsets) * np.exp(-((offsets / 2.0) ** 2))
        weights *= np.exp(-1j * stretch * tables.phases / (1 + stretch))[:, None] / weights.sum(
            axis=1, keepdims=True
        )
        rows, weights = sources.astype(int).clip(0, len(place) - 1), weights.astype(np.complex64)[:, None]
        direct = self._room[: tables.direct.stop]
        self._room, self._last, self._recent = (
            (weights @ x[rows])[:, 0] for x in (self._room, self._last, self._recent)
        )
        # The direct wave is the yardstick for every ping, so it stays as it was.
        self._room[: len(direct)] = direct
        self._stretch = 0.0

    def _cell_gains(self, match: np.ndarray, heard_power: np.ndarray, room_power: np.ndarray) -> np.ndarray:
        """Uneven air turns a cell's echoes and a body shades them, so each gets its own complex gain.

        The gain stays near 1 wherever the room does not explain what was heard.
        """
        unexplained = np.maximum(heard_power - np.abs(match) ** 2 / (room_power + 1e-36), 1e-36)
        fitted, expected = (
            np.convolve(x + unexplained, self._tables.smoothing)[2:-2] for x in (match, room_power)
        )
        gains = fitted / expected
        return (gains / np.maximum(np.abs(gains) / 1.3, 1)).astype(np.complex64)

    def _adapt(self, heard: np.ndarray, moving: np.ndarray) -> None:
        """Take in changes that have been still for long, with nothing moving around them."""
        tables = self._tables
        moving[: tables.gate.start] = False
        self._still_for += self._rig.ping_interval
        if moving.any():
            reach = tables.body_cells
            self._still_for[np.convolve(moving, np.ones(2 * reach + 1))[reach:-reach] > 0] = 0
        settled = self._still_for >= SETTLING
        settled[tables.direct] = False
        if settled.any():
            rate = settled * np.float32(min(self._rig.ping_interval / ADAPTATION, 0.5))
            self._room += rate[:, None] * (heard - self._room)


def _say(heard_power: np.ndarray, room_power: np.ndarray, gate: slice) -> np.ndarray:
    """Weights that give every cell above the noise the same say."""
    gated = heard_power[gate]
    return 1 / (
        heard_power + room_power + 2 * np.sort(gated)[len(gated) // 4] + 1e-9 * room_power.max() + 1e-36
    )


class _Tables(NamedTuple):
    cells: np.ndarray
    phases: np.ndarray
    """The carrier's phase over each cell's round trip, in radians."""
    to_baseband: np.ndarray
    direct: slice
    gate: slice
    pulse_variance: float
    """Of an echo's envelope, in cells squared."""
    smoothing: np.ndarray
    body_cells: int
    trials: list[tuple[np.ndarray, np.ndarray]]
    """Groups of stretches, each with the (stretches, cells) factors that undo their phases."""


@lru_cache(maxsize=4)
def _tables(rig: Rig) -> _Tables:
    ranges = cell_ranges(rig)
    phases = 4 * np.pi * ranges / rig.wavelength
    flights = np.linalg.norm(rig.mics - rig.emitter, axis=1) / 2 / ranges[1]
    burst = rig.cycles / rig.carrier / pulse_length(rig)
    steps = int(LARGEST_STRETCH * phases[-1] / 0.6) + 1
    stretches = LARGEST_STRETCH * np.arange(-steps, steps + 1) / steps
    groups = np.array_split(stretches, min(int(4 * LARGEST_STRETCH * len(ranges)) + 1, len(stretches)))
    return _Tables(
        cells=np.arange(len(ranges)),
        phases=phases,
        to_baseband=np.exp(-1j * phases).astype(np.complex64)[:, None],
        direct=slice(max(int(flights.min()) - 1, 0), int(flights.max()) + 3),
        gate=slice(volume_cells(rig).start, None),
        # The burst, the matched filter, and a typical emitter's ringing.
        pulse_variance=CELLS_A_PULSE**2 * (burst**2 / 12 + 0.055 + 0.03),
        smoothing=np.hanning(7)[1:-1],
        body_cells=max(round(BODY_DEPTH / ranges[1]), 1),
        trials=[(group, np.exp(1j * np.outer(group, phases)).astype(np.complex64)) for group in groups],
    )
