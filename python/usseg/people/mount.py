"""The rig's height and tilt, from the level plane in which walkers' centres move."""

import math
from typing import NamedTuple

from usseg.people.member import Reading
from usseg.rig import Rig

WAIST = 0.93
"""Metres from the floor to a walker's centre."""
SURE, BRISK = 2.0, 0.3
"""The logit and the speed from which a track counts."""
MEMORY = 600
"""So many of those readings are remembered, which is about two minutes of walking."""
GUESS, PROOF, FLATNESS = 0.6, 8.0, 4
"""The sum of squared metres along the floor that gives a missing value, and that overrules a stated one; and
how many times the sum across the floor it must be."""
ROUGH_TILT, ROUGH_HEIGHT = 20.0, 0.6
"""Degrees and metres by which a stated value may be off. A child's centre is some 0.4 m under WAIST."""
LOWEST = 0.2


class Mount(NamedTuple):
    """As in a `Rig`."""

    height: float | None
    tilt: float


class MountWatch:
    """`mount` is the rig's own, but for what that leaves out or gets plainly wrong."""

    def __init__(self, rig: Rig) -> None:
        self.mount = self.stated = Mount(rig.height, rig.tilt)
        # A place is the complex z − iy, whose angle on a level path is the tilt.
        self._count, self._mean, self._squares, self._spread = 0, 0j, 0j, 0.0

    def hear(self, reading: Reading) -> None:
        """Take someone's latest."""
        if reading.presence < SURE or math.hypot(*reading.velocity) < BRISK or reading.posture != "standing":
            return
        self._count = min(self._count + 1, MEMORY)
        offset, kept = complex(reading.centre[2], -reading.centre[1]) - self._mean, 1 - 1 / self._count
        self._mean += offset / self._count
        self._squares = kept * (self._squares + offset**2 / self._count)
        self._spread = kept * (self._spread + abs(offset) ** 2 / self._count)
        along, across = (self._count * (self._spread + sign * abs(self._squares)) / 2 for sign in (1, -1))
        if along > max(GUESS, FLATNESS * across):
            self.mount = self._fitted(along > PROOF)

    def _fitted(self, is_proven: bool) -> Mount:
        height, tilt = self.stated
        # A line has two directions, and a rig looks no more than 45° up.
        level = min((math.degrees(math.atan2(self._squares.imag, self._squares.real)) / 2 + 45) % 180 - 45, 90)
        if self.stated == (None, 0) or (is_proven and abs(level - tilt) > ROUGH_TILT):
            tilt = level
        angle = math.radians(tilt)
        found = max(WAIST + self._mean.real * math.sin(angle) - self._mean.imag * math.cos(angle), LOWEST)
        is_wrong = height is None or (is_proven and abs(found - height) > ROUGH_HEIGHT)
        return Mount(found if is_wrong else height, tilt)
