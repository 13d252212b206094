"""From what a network says of its tracks at each step, to who is there and what happens to them."""

import itertools
import math
from collections.abc import Sequence

from usseg.people.member import Member, Reading
from usseg.people.person import Event
from usseg.people.rejoining import rejoined
from usseg.people.zones import tells_direction
from usseg.rig import Rig

# Logits that a track is a person. These were all chosen on the tuning set.
MOVING, STILL_AT_FIRST, STILL_LATER = 1.5, 1.0, 2.5
"""Over which a track gains evidence. People come by moving, so one that is still needs more once the
recording's first SETTLING_IN seconds have passed."""
SETTLING_IN = 10.0
LYING, LYING_IN_COMPANY = 1.5, 1.0
"""What a still track needs on top if it lies, as a pet does. So does a second person at first sight."""
SURE, BOOST = 1.5, 2.0
"""What it has over that by more than the first counts so many times more."""
OUT_OF_NOWHERE = 0.1
"""The rate at which evidence counts, in a room that was empty, for what is still and upright. A slow door can
pass for a chest for a few seconds, and whoever was there unheard will stay for longer."""
IN_COMPANY = 0.5
"""By which all are lower beside someone else, where the network is less sure and the room is not empty."""
EVIDENCE = 2.0
"""The seconds × logits from which a track is a person."""
OPENING, AT_FIRST_SIGHT, ON_TRIAL = 0.7, 0.5, 2.0
"""Seconds at a recording's start with no time for evidence; the logit that is then enough to be shown; and
the seconds within which the evidence must follow."""
NOBODY = -1.5
"""A track turned up where its logit last rose over this."""
APART = 0.6
"""Metres from someone, within which a new track is a part of them."""
CROWD, DISPERSING = 3, 30.0
"""People who hide each other so much that there may be more, and the seconds for which that is then said."""


class Roster:
    """Call `update` and then `keep` for each step."""

    def __init__(self, rig: Rig) -> None:
        self._rig, self._has_directions, self._ids = rig, tells_direction(rig), itertools.count()
        self._members: list[Member] = []
        self._evidence: dict[int, float] = {}
        self._origins: dict[int, Sequence[float]] = {}
        self._on_trial: list[Member] = []
        self._start: float | None = None
        self._crowded_until, self.is_crowded = -math.inf, False

    def update(
        self, time: float, elapsed: float, tracks: Sequence[Sequence[float]]
    ) -> tuple[list[Member], list[Event]]:
        """Take each track's `Reading` as a row. Returns who is in view, oldest first, and what happened."""
        self._start = time if self._start is None else self._start
        in_company = any(one.is_fresh and one not in self._on_trial for one in self._members)
        self._weigh(time - self._start, elapsed, tracks, in_company)
        taken, events = {member.row for member in self._members}, []
        for row, track in enumerate(tracks):
            if track[0] > 0 and row not in taken:
                events += self._consider(time, row, tracks)
        self._on_trial = [one for one in self._on_trial if self._evidence.get(one.row, 0) < EVIDENCE]  # type: ignore[arg-type]
        if time - self._start > ON_TRIAL:
            for member in self._on_trial:
                member.doubt()
            self._on_trial = []
        for member in self._members:
            reading = None if member.row is None else Reading.of(tracks[member.row])
            if kind := member.update(time, elapsed, reading):
                events.append(Event(time, member.id, kind))
        self._members = [member for member in self._members if not member.has_left]
        shown = [member for member in self._members if member.credit > 0]
        if len(shown) >= CROWD:
            self._crowded_until = time + DISPERSING
        self.is_crowded = bool(shown) and time < self._crowded_until
        return shown, events

    def keep(self, rows: Sequence[int]) -> None:
        """Say which of the last step's tracks the next step's first rows will be."""
        moved = {old: new for new, old in enumerate(rows)}
        self._evidence = {moved[row]: amount for row, amount in self._evidence.items() if row in moved}
        self._origins = {moved[row]: place for row, place in self._origins.items() if row in moved}
        for member in self._members:
            member.row = None if member.row is None else moved.get(member.row)

    def start_afresh(self) -> None:
        """After a time with no pings, in which anyone may have left."""
        self._evidence, self._start = {}, None
        for member in self._members:
            member.doubt()

    def _weigh(self, age: float, elapsed: float, tracks: Sequence[Sequence[float]], in_company: bool) -> None:
        self._origins = {
            row: self._origins.get(row, track[1:4]) for row, track in enumerate(tracks) if track[0] > NOBODY
        }
        leeway, lying = (IN_COMPANY, LYING_IN_COMPANY) if in_company else (0, LYING)
        still = STILL_AT_FIRST if age < SETTLING_IN else STILL_LATER
        # One microphone often finds someone only late, by their breathing.
        is_wary = age >= SETTLING_IN and not self._members and self._has_directions
        for row, reading in enumerate(map(Reading.of, tracks)):
            bar = MOVING if reading.is_walking else still + lying * (reading.posture == "lying")
            over, earlier = reading.presence + leeway - bar, self._evidence.get(row, 0)
            gain = over + BOOST * max(over - SURE, 0)
            if is_wary and not (reading.is_walking or reading.fell > 0 or reading.posture == "lying"):
                gain *= OUT_OF_NOWHERE
            self._evidence[row] = min(max(earlier + gain * elapsed, 0), EVIDENCE)

    def _consider(self, time: float, row: int, tracks: Sequence[Sequence[float]]) -> list[Event]:
        """A track that is nobody's may be someone who is doubted, someone new, or too soon to tell."""
        reading, is_sure = Reading.of(tracks[row]), self._evidence[row] >= EVIDENCE
        bar = AT_FIRST_SIGHT + LYING * (reading.posture == "lying" and bool(self._members))
        is_first_sight = time - (self._start or 0) < OPENING and reading.presence > bar
        known = [one for one in self._members if is_sure or is_first_sight or one.trusted]
        if member := rejoined(known, [track[0] for track in tracks], reading, self._origins[row], is_sure):
            member.row = row
            return []
        is_part = any(math.dist(one.reading.centre, reading.centre) < APART for one in self._members)
        if is_part or not (is_sure or is_first_sight):
            return []
        self._members.append(member := Member(next(self._ids), row, time, reading, self._rig))
        self._on_trial.append(member)
        return [Event(time, member.id, "entered")]
