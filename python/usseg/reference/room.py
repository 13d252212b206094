"""The room model. `usseg.room.RoomModel` makes the rules from a rig; docs/range-net.md gives the method."""

from dataclasses import dataclass

import numpy as np

from usseg.dsp.cells import cell_power

TINY = 1e-36
LARGEST_GAIN = 1.3
"""Of one cell. A louder echo is something new."""
SMOOTHING = (0.25, 0.75, 1, 0.75, 0.25)
"""Neighbouring cells' say in a cell's gain."""
WORTH_WARPING = 1e-4
"""A smaller stretch turns echoes, but hardly moves them."""
SEARCH_STEP = 0.6
"""Radians at the farthest cell, between the stretches that are tried."""
NOISE_OVER_QUARTILE, SIDE_LOBES, ROUNDING = 1.25, 3e-6, 1e-11
"""Noise is judged by the quiet cells, but side lobes and rounding bury what is far under the loudest."""
MOVING_OVER_NOISE, ROOM_WAVERING, FLANK_WAVERING = 4, 0.02, 0.002
"""Uneven air and a ping's timing make even still echoes waver, most of all on their flanks."""


@dataclass
class Room:
    """The core's `Room`. Lengths are in cells, times in pings, and rates are shares a ping."""

    channels: int
    cells: int
    phase_step: float
    direct_start: int
    direct_stop: int
    gate_start: int
    body_cells: int
    pulse_variance: float
    largest_stretch: float
    warm_up: int
    search_period: int
    settling: float
    first_settling: float
    adaptation_rate: float
    recent_rate: float

    def __post_init__(self) -> None:
        self._room, self._last, self._recent = np.zeros((3, self.cells, self.channels), complex)
        self._numbers = np.arange(self.cells)
        self._phases = self.phase_step * self._numbers
        self._direct = slice(self.direct_start, self.direct_stop)
        self._still_for = np.full(self.cells, self.settling - self.first_settling)
        self._has_reference, self._averaged, self._seen = False, 0, 0
        self._stretch = 0.0  # the share by which echo times are longer than the room's

    def learn(self, profile: np.ndarray) -> None:
        """Take one ping of the empty room, before any other."""
        self._has_reference = True
        if self._averaged < self.warm_up:
            self._average(self._levelled(profile))

    def keep_channels(self, columns: np.ndarray) -> None:
        """Carry on with only these columns of the profiles."""
        profiles = self._room, self._last, self._recent
        self._room, self._last, self._recent = (profile.take(columns, axis=1) for profile in profiles)

    def cancel(self, profile: np.ndarray) -> None:
        """Take the next ping, which `parts`, `powers` and `noise` then describe."""
        heard = self._levelled(profile)
        if not self._has_reference and self._averaged < self.warm_up:
            self._average(heard)
        elif self._seen % self.search_period == 0:
            self._seek_stretch(heard)
        if abs(self._stretch) > WORTH_WARPING:
            self._warp(self._stretch)
        heard *= np.exp(1j * self._stretch * self._phases)[:, None]

        heard_power, room_power = cell_power(heard), cell_power(self._room)
        matches = np.mean(self._room.conj() * heard, axis=1)
        gains = _cell_gains(matches, heard_power, room_power)[:, None]
        # Motion is measured with the room left in, so that adapting it does not look like motion.
        explained, steadied = gains * self._room, heard * gains.conj() / (np.abs(gains) + TINY)
        self._seen += 1
        if self._seen == 1:
            self._last = self._recent = steadied
        echoes, motion = heard - explained, steadied - self._recent
        self._parts = np.array([echoes, explained, steadied - self._last, motion])
        self._last, self._recent = steadied, self._recent + max(1 / self._seen, self.recent_rate) * motion

        left = cell_power(echoes)
        floors = SIDE_LOBES * left[self.gate_start :].max(), ROUNDING * room_power.max(), TINY
        self.noise = max(NOISE_OVER_QUARTILE * self._lower_quartile(left), *floors)
        wavering = ROOM_WAVERING * room_power + FLANK_WAVERING * _smoothed(heard_power, np.ones(5))
        self._follow_stretch(matches, self._evenness(heard_power, room_power))
        self._adapt(heard, cell_power(motion) > MOVING_OVER_NOISE * self.noise + wavering)

    def spare(self, cell: int) -> None:
        """Take nothing in around a cell for a while, as if something had moved there."""
        self._still_for[np.abs(self._numbers - cell) <= self.body_cells] = 0

    def parts(self) -> np.ndarray:
        """See `usseg.room.Residual`."""
        return self._parts

    def powers(self) -> np.ndarray:
        """(3, cells): the mean power of what the room does not explain, of what it does, and of motion."""
        return np.array([cell_power(part) for part in self._parts[[0, 1, 3]]])

    def _levelled(self, profile: np.ndarray) -> np.ndarray:
        """At baseband, with the gain and phase that make its direct wave the room's."""
        heard = profile * np.exp(-1j * self._phases)[:, None]
        known, direct = self._room[self._direct], heard[self._direct]
        match = np.vdot(known, direct)
        return heard * (np.vdot(known, known) / match if match else 1 / (np.abs(direct).max(initial=0) or 1))

    def _average(self, heard: np.ndarray) -> None:
        self._averaged += 1
        self._room = self._room + (heard - self._room) / self._averaged

    def _lower_quartile(self, power: np.ndarray) -> float:
        gated = np.sort(power[self.gate_start :])
        return gated[len(gated) // 4]

    def _evenness(
        self, heard_power: np.ndarray, room_power: np.ndarray, sources: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        """Weights that give every cell over the noise the same say in the stretch."""
        quiet = 2 * self._lower_quartile(heard_power) + 1e-9 * room_power.max() + TINY
        return 1 / (heard_power + room_power[sources] + quiet)

    def _seek_stretch(self, heard: np.ndarray) -> None:
        """Try every stretch, and warp the room to the best if it is clearly better."""
        powers = cell_power(heard), cell_power(self._room)

        def score(stretch: float) -> float:
            sources = self._numbers - np.floor(stretch * self._numbers + 0.5).astype(int)
            heard_there, sources = sources < self.cells, sources.clip(max=self.cells - 1)
            matches = np.mean(self._room[sources].conj() * heard, axis=1) * self._evenness(*powers, sources)
            return np.sum(heard_there * matches * np.exp(1j * stretch * self._phases)).real

        steps = int(self.largest_stretch * self._phases[-1] / SEARCH_STEP) + 1
        stretches = self.largest_stretch / steps * np.arange(-steps, steps + 1)
        scores = [score(stretch) for stretch in stretches]
        if max(scores) > 1.5 + 1.05 * max(score(self._stretch), 0) and (best := stretches[np.argmax(scores)]):
            self._warp(best)

    def _follow_stretch(self, matches: np.ndarray, evenness: np.ndarray) -> None:
        """Half a Newton step toward the stretch that this ping's phases show."""
        slope = np.sum(evenness * self._phases * matches.imag)
        curvature = np.sum(evenness * self._phases**2 * np.abs(matches)) + self._phases[-1] ** 2 / 4
        if abs(stretch := self._stretch - 0.5 * slope / curvature) <= self.largest_stretch:
            self._stretch = stretch

    def _warp(self, stretch: float) -> None:
        """Move the room's echoes to where they lie once sound takes `stretch` longer."""
        # Echoes move but do not stretch. For a bell-shaped pulse that is an imaginary shift in time.
        shift = np.clip(stretch * self.phase_step * self.pulse_variance, -0.8, 0.8)
        places = self._numbers[:, None] / (1 + stretch)
        sources = places.astype(int) + np.arange(-3, 5)  # (cells, taps)
        offsets = places - sources - 1j * shift
        weights = np.sinc(offsets) * np.exp(-(offsets**2) / 4)
        weights *= np.exp(-1j * stretch * self.phase_step * places) / weights.sum(axis=1, keepdims=True)
        room, self._last, self._recent = (
            np.einsum("ct,ctm->cm", weights, profile.take(sources, axis=0, mode="clip"))
            for profile in (self._room, self._last, self._recent)
        )
        # The direct wave is the yardstick for every ping, so the room's stays as it was.
        self._room[self.direct_stop :], self._stretch = room[self.direct_stop :], 0.0

    def _adapt(self, heard: np.ndarray, moving: np.ndarray) -> None:
        """Take in changes that have been still for long, with nothing moving around them."""
        disturbed = _smoothed(moving & (self._numbers >= self.gate_start), np.ones(2 * self.body_cells + 1))
        self._still_for = np.where(disturbed, 0, self._still_for + 1)
        settled = self._still_for >= self.settling
        settled[self._direct] = False
        self._room[settled] += self.adaptation_rate * (heard - self._room)[settled]


def _smoothed(values: np.ndarray, weights: np.ndarray | tuple[float, ...]) -> np.ndarray:
    return np.convolve(np.pad(values, len(weights) // 2), weights, "valid")


def _cell_gains(matches: np.ndarray, heard_power: np.ndarray, room_power: np.ndarray) -> np.ndarray:
    """Uneven air turns a cell's echoes and a body shades them, so each gets its own complex gain.

    It stays near 1 wherever the room does not explain what was heard.
    """
    unexplained = np.maximum(heard_power - np.abs(matches) ** 2 / (room_power + TINY), TINY)
    gains = _smoothed(matches + unexplained, SMOOTHING) / _smoothed(room_power + unexplained, SMOOTHING)
    return gains / np.maximum(np.abs(gains) / LARGEST_GAIN, 1)
