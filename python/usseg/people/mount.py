"""The rig's height and tilt, from the level plane in which walkers' centres move."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from usseg.people.member import Reading
from usseg.rig import Rig

WAIST = 0.93
"""Metres from the floor to a walker's centre."""
SURE, BRISK = 2.0, 0.3
"""The logit and the speed from which a track counts."""
MEMORY = 600
"""So many of those readings are remembered, which is about two minutes of walking."""
HINT, GUESS, PROOF = 0.6, 2.0, 8.0
"""Sums of squared metres along the floor: to tell a steep rig, to give any missing value, and to overrule a
stated one."""
FLATNESS = 4
"""How many times the sum across the floor that must be."""
ROUGH_TILT, ROUGH_HEIGHT = 20.0, 0.6
"""Degrees and metres by which a stated value may be off. A child's centre is some 0.4 m under WAIST."""
LOWEST = 0.2
PERIOD = 1.0
"""Seconds between fits."""


class Mount(NamedTuple):
    """As in a `Rig`."""

    height: float | None
    tilt: float


class MountWatch:
    """Takes one recording's steps in order."""

    def __init__(self, rig: Rig) -> None:
        self._stated = self._mount = Mount(rig.height, rig.tilt)
        self._due = -math.inf
        # A place is the complex z − iy, whose angle on a level path is the tilt.
        self._count, self._mean, self._squares, self._spread = 0, 0j, 0j, 0.0

    def update(self, time: float, readings: Iterable[Reading]) -> Mount:
        """The rig's own, but for what that leaves out or gets plainly wrong."""
        for reading in readings:
            if (
                reading.presence > SURE
                and reading.posture == "standing"
                and math.hypot(*reading.velocity) > BRISK
            ):
                self._add(complex(reading.centre[2], -reading.centre[1]))
        if time >= self._due:
            self._mount, self._due = self._fitted(), time + PERIOD
        return self._mount

    def _add(self, place: complex) -> None:
        self._count = min(self._count + 1, MEMORY)
        offset, kept = place - self._mean, 1 - 1 / self._count
        self._mean += offset / self._count
        self._squares = kept * (self._squares + offset**2 / self._count)
        self._spread = kept * (self._spread + abs(offset) ** 2 / self._count)

    def _fitted(self) -> Mount:
        along, across = (self._count * (self._spread + sign * abs(self._squares)) / 2 for sign in (1, -1))
        if along <= max(HINT, FLATNESS * across):
            return self._mount
        height, tilt = self._stated
        # A line has two directions, and a rig looks no more than 45° up.
        level = min(
            (math.degrees(math.atan2(self._squares.imag, self._squares.real)) / 2 + 45) % 180 - 45, 90
        )
        is_plain = abs(level - tilt) > ROUGH_TILT
        if self._stated == (None, 0) and not (is_plain or along > GUESS):
            return self._mount
        if self._stated == (None, 0) or (is_plain and along > PROOF):
            tilt = level
        angle = math.radians(tilt)
        found = max(WAIST + self._mean.real * math.sin(angle) - self._mean.imag * math.cos(angle), LOWEST)
        is_wrong = height is None or (along > PROOF and abs(found - height) > ROUGH_HEIGHT)
        return Mount(found if is_wrong else height, tilt)
