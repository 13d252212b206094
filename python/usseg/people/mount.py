"""The rig's height and tilt, from the level planes in which walkers' centres move."""

import cmath
import math
from collections.abc import Mapping
from typing import NamedTuple

from usseg.people.member import TRUSTED, Reading
from usseg.rig import Rig

WAIST = 0.93
"""Metres from the floor to a walker's centre."""
BRISK = 0.3
"""The speed from which a `TRUSTED` track counts."""
MEMORY = 600
"""So many of those readings are remembered, which is about two minutes of walking."""
EXTENT, FLATNESS = 0.2, 1.5
"""The least standard deviation along the floor, in metres, and how many times that across it."""
HINT, GUESS, PROOF = 0.6, 2.0, 8.0
"""Sums of squared metres along the floor: to tell a steep rig, to give any missing value, and to overrule a
stated one."""
LEVEL, ROUGH_TILT, ROUGH_HEIGHT = 8.0, 20.0, 0.6
"""Degrees by which a tilt of 0 and any other may be off, and metres. A child's waist is 0.4 m lower."""
PERIOD = 1.0
"""Seconds between fits."""


class Mount(NamedTuple):
    """As in a `Rig`."""

    height: float | None
    tilt: float


class MountWatch:
    """Takes one recording's steps in order. A place is z - iy, whose angle on a level path is the tilt."""

    def __init__(self, rig: Rig) -> None:
        self._stated = self._mount = Mount(rig.height, rig.tilt)
        self._walkers: dict[int, tuple[int, complex]] = {}
        self._due, self._count = -math.inf, 0
        self._middle, self._square, self._variance = 0j, 0j, 0.0

    def update(self, time: float, readings: Mapping[int, Reading | None]) -> Mount:
        """The rig's own, but for what that leaves out or gets plainly wrong. `readings` are by id."""
        self._walkers = {who: walked for who, walked in self._walkers.items() if who in readings}
        for who, one in readings.items():
            if (
                one
                and one.presence > TRUSTED
                and one.posture == "standing"
                and math.hypot(*one.velocity) > BRISK
            ):
                self._add(who, complex(one.centre[2], -one.centre[1]))
        if time >= self._due:
            self._mount, self._due = self._fitted() or self._mount, time + PERIOD
        return self._mount

    def _add(self, who: int, place: complex) -> None:
        # Each is measured from their own mean, or a child behind an adult would make a slope.
        count, mean = self._walkers.get(who, (0, place))
        count, offset = min(count + 1, MEMORY), place - mean
        self._walkers[who], self._count = (count, mean + offset / count), min(self._count + 1, MEMORY)
        square = (1 - 1 / count) * offset**2
        self._middle += (place - self._middle) / self._count
        self._square += (square - self._square) / self._count
        self._variance += (abs(square) - self._variance) / self._count

    def _fitted(self) -> Mount | None:
        along, across = ((self._variance + sign * abs(self._square)) / 2 for sign in (1, -1))
        (height, tilt), evidence = self._stated, self._count * along
        # A line has two directions, and few rigs look up.
        usual = tilt if tilt < -ROUGH_TILT else 45
        level = (math.degrees(cmath.phase(self._square)) / 2 - usual + 90) % 180 + usual - 90
        level, is_proven = min(max(level, -90), 90), evidence > PROOF
        is_plain, may_guess = abs(level - tilt) > ROUGH_TILT, evidence > GUESS
        if along < max(EXTENT**2, FLATNESS**2 * across) or evidence < (HINT if is_plain else GUESS):
            return None
        if (is_plain and is_proven) or (tilt == 0 and abs(level) > LEVEL and (may_guess or not height)):
            tilt = level
        if height is None or (is_proven and abs(self._height(level) - height) > ROUGH_HEIGHT):
            height = self._height(tilt)
        return Mount(height, tilt) if height > 0 else None

    def _height(self, tilt: float) -> float:
        return WAIST - (self._middle * cmath.rect(1, -math.radians(tilt))).imag
