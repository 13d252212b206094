"""The static room's echoes, cancelled coherently and kept up to date. docs/range-net.md gives the method."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from usseg import _core
from usseg.dsp.cells import CELLS_A_PULSE, cell_ranges, envelope_variance, volume_cells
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
SEARCH_PERIOD = 10.0
"""Seconds between searches of every stretch. In between it is tracked."""
UNKNOWN_CELLS = 2 * CELLS_A_PULSE
"""The farthest, which do not count: as the air changes, walls that were past the gate slide into them."""


class Residual(NamedTuple):
    """One ping, split up, at baseband and in units of the room's own gain."""

    parts: np.ndarray
    """Complex (4, cells, channels): `echoes`, `room`, and the ping less the last and less the recent mean."""
    noise: float
    """Mean power in a cell that holds nothing, on one channel."""

    @property
    def echoes(self) -> np.ndarray:
        """What the room does not explain."""
        return self.parts[0]

    @property
    def room(self) -> np.ndarray:
        """What it does."""
        return self.parts[1]


def direct_cells(rig: Rig) -> range:
    """Those that hold the direct wave."""
    ranges = cell_ranges(rig)
    flights = np.linalg.norm(rig.mics - rig.emitter, axis=1) / 2 / ranges[1]
    return range(len(ranges))[max(int(flights.min()) - 1, 0) : int(flights.max()) + 3]


class RoomModel:
    """Takes `usseg.dsp.range_profile`s in order. With no `reference` profiles, the first ones stand in."""

    def __init__(self, rig: Rig, reference: Iterable[np.ndarray] = ()) -> None:
        ranges, interval = cell_ranges(rig), rig.ping_interval
        direct = direct_cells(rig)
        # The core counts lengths in cells and times in pings.
        self.core = _core.frontend.Room(
            channels=len(rig.used_channels),
            cells=len(ranges),
            phase_step=4 * np.pi * ranges[1] / rig.wavelength,  # the carrier's, over one cell's round trip
            direct_start=direct.start,
            direct_stop=direct.stop,
            gate_start=volume_cells(rig).start,
            body_cells=max(round(BODY_DEPTH / ranges[1]), 1),
            pulse_variance=envelope_variance(rig),
            largest_stretch=LARGEST_STRETCH,
            warm_up=max(round(WARM_UP / interval), 1),
            search_period=max(round(SEARCH_PERIOD / interval), 1),
            settling=SETTLING / interval,
            first_settling=FIRST_SETTLING / interval,
            adaptation_rate=min(interval / ADAPTATION, 0.5),
            recent_rate=min(interval / RECENT, 0.5),
        )
        self._ranges = ranges
        for profile in reference:
            self.core.learn(profile)

    def keep_channels(self, columns: np.ndarray) -> None:
        """Carry on with only these columns of the profiles."""
        self.core.keep_channels(columns)

    def spare(self, reach: float) -> None:
        """Take nothing in for SETTLING seconds around a range, in metres, at which someone is known to be."""
        self.core.spare(int(self._ranges[:-1].searchsorted(reach)))

    def cancel(self, profile: np.ndarray) -> Residual:
        """Take the next ping's profile."""
        self.core.cancel(profile)
        return Residual(self.core.parts(), self.core.noise)
