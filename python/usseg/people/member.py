"""One person, as they are followed from ping to ping. The thresholds were chosen on the tuning set."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from usseg.dsp.cells import view_edges
from usseg.people.falls import FallWatch
from usseg.people.person import POSTURES
from usseg.people.zones import tells_direction
from usseg.rig import Rig

DOUBTED, SWAY = -0.5, 2.0
"""The logit over which a ping adds to someone's credit, and the most that it adds or takes in a second."""
FIRST_CREDIT, WALKING_CREDIT, MOST_CREDIT = 0.3, 1.5, 20.0
WALKING, FADING = 0.2, 0.03
"""People come and go by moving. Under this speed, they lose only so much a second."""
REPRIEVE, HEARSAY = 60.0, 300.0
"""Seconds for which counted breathing holds them, if their track was believed within so many. A fan or a
curtain can sway like a chest."""
EDGE = 0.2
"""Metres from the rim of the view, within which one step may take them out of it."""
TRUSTED = 2.0
"""The logit over which a track is surely on someone."""
PROVING, PROOF = 3.0, 1.0
"""The logit over which someone is being proven to have stopped, and the seconds × logits that do it."""
STRIDING, STRAYED = 0.4, 0.9
"""The speed that undoes the proof, and the metres from where they were last trusted. The track of someone who
has walked out of view, or behind another, tends to linger on the furniture."""
PATIENCE, PATIENCE_WHEN_DOWN = 4.0, 300.0
"""Seconds without credit, after which someone has left. Whoever has fallen is unlikely to."""
POSTURE_TIME, SURE_POSTURE = 0.3, 0.5
"""Seconds over which postures are averaged, and the probability under which one is not told."""


class Reading(NamedTuple):
    """A track at one ping."""

    presence: float
    """The logit that it is a person in view."""
    centre: Sequence[float]
    velocity: Sequence[float]
    postures: Sequence[float]
    """Logits of `POSTURES`."""
    fell: float
    """The logit that they hit the floor in the last few seconds."""

    @property
    def posture(self) -> str:
        """The likeliest."""
        return POSTURES[self.postures.index(max(self.postures))]

    @property
    def is_walking(self) -> bool:
        """Whether it moves faster than someone at rest seems to."""
        return math.hypot(*self.velocity) > WALKING

    @classmethod
    def of(cls, row: Sequence[float]) -> Reading:
        """From the same numbers in a row."""
        return cls(row[0], row[1:4], row[4:7], row[7:10], row[10])


class Member:
    """Someone who has entered and not left. They are shown while they have `credit`."""

    def __init__(self, identity: int, row: int, time: float, reading: Reading, rig: Rig) -> None:
        self.id, self.credit = identity, FIRST_CREDIT
        self.row: int | None = row
        """Their track, if they have one."""
        self.reading = reading
        """Its latest that was believed."""
        self.is_fresh = True
        """Whether that is this ping's."""
        self.trusted: Reading | None = None
        """Its latest that was `TRUSTED`."""
        self.has_left, self._proof = False, 0.0
        self._rig, self._has_directions = rig, tells_direction(rig)
        self._shown = self._believed = time
        self._postures, self._falls = list(reading.postures), FallWatch()

    @property
    def is_proven(self) -> bool:
        """Whether they fell, plainly stopped or were heard to breathe, without which they are not held."""
        return self._proof >= PROOF or self._falls.is_down

    @property
    def posture(self) -> str | None:
        """The likeliest, if it is sure enough."""
        best = max(self._postures)
        is_sure = 1 / sum(math.exp(logit - best) for logit in self._postures) > SURE_POSTURE
        return POSTURES[self._postures.index(best)] if is_sure else None

    @property
    def is_settled(self) -> bool:
        """Whether they would have to get up to go anywhere."""
        return self._falls.is_down or (self.credit > 0 and self.posture in ("sitting", "lying"))

    def doubt(self) -> None:
        """Show them no more, unless a track is sure of them."""
        self.row, self.credit, self.trusted, self._proof = None, 0, None, 0

    def reassure(self, time: float) -> None:
        """They are heard to breathe, which proves and keeps someone who sits or lies."""
        if self.is_settled and self.trusted and self._may_stay() and time < self._believed + HEARSAY:
            self.credit, self._proof = max(self.credit, FADING * REPRIEVE), max(self._proof, PROOF)

    def update(self, time: float, elapsed: float, reading: Reading | None) -> str | None:
        """Take their track's next reading, and return the kind of any event."""
        weight = min(max(reading.presence - DOUBTED, -SWAY), SWAY) if reading else -SWAY
        if weight < 0 and self.is_proven and self._may_stay():
            weight = -FADING
        self.credit = min(max(self.credit + weight * elapsed, -FIRST_CREDIT), MOST_CREDIT)
        self.is_fresh = reading is not None and weight > 0
        if self.credit > 0:
            self._shown = time
        elif time - self._shown > (PATIENCE_WHEN_DOWN if self._falls.is_down else PATIENCE):
            self.has_left = True
            return "left"
        if reading is None or not self.is_fresh:
            return None
        self.reading, self._believed = reading, time
        self._proof += max(reading.presence - PROVING, 0) * elapsed
        if reading.presence > TRUSTED:
            self.trusted = reading
        if self._has_set_off(reading):
            self._proof = 0
        if reading.is_walking:
            self.credit = min(self.credit, WALKING_CREDIT)
        rate = min(elapsed / POSTURE_TIME, 1)
        self._postures = [
            old + rate * (new - old) for old, new in zip(self._postures, reading.postures, strict=True)
        ]
        # One microphone cannot tell a fall.
        return self._falls.update(elapsed, reading.fell, self.posture) if self._has_directions else None

    def _has_set_off(self, reading: Reading) -> bool:
        if reading.presence > TRUSTED:
            return math.hypot(*reading.velocity) > STRIDING and self.posture == "standing"
        # The track of someone who lies is so faint that it drifts anyway.
        last = self.trusted or reading
        return last.posture != "lying" and math.dist(reading.centre, last.centre) > STRAYED

    def _may_stay(self) -> bool:
        is_resting = not self.reading.is_walking or self.posture == "lying"
        return is_resting and self._is_well_in_view()

    def _is_well_in_view(self) -> bool:
        *sideways, depth = self.reading.centre
        is_inside = all(
            abs(side) + EDGE < edge * depth
            for side, edge in zip(sideways, view_edges(self._rig), strict=True)
        )
        return is_inside and math.hypot(*sideways, depth) + EDGE < self._rig.ranges[1]
