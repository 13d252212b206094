"""Running follow-net over a recording."""

import math
from functools import partial, reduce
from typing import Any

import numpy as np

from usseg.dsp.cells import is_wide
from usseg.frontend import View
from usseg.frontend.cues import CONTEXT, FLAT, spreads, stride
from usseg.people.breathing import BreathCounter
from usseg.people.floor import levelling
from usseg.people.member import Member, Reading
from usseg.people.mount import MountWatch
from usseg.people.outlines import own_mask
from usseg.people.person import Event, Person
from usseg.people.roster import Roster
from usseg.people.vouching import Voucher
from usseg.rig import Rig
from usseg.runtime.model import Model, Prediction, Sight
from usseg.runtime.pacing import is_step
from usseg.runtime.tracks import ExaminedTracks, Outline, Tracks

LONGEST_GAP, LONGEST_ABSENCE = 2.0, 30.0
"""Seconds without a ping, after which the tracks start afresh, and after which anyone may have left."""
LONGEST_STEP, ADRIFT = 0.4, 0.15
"""The seconds for which anyone is taken to go straight on, and the speed under which they stay put."""
_CHANNELS = CONTEXT.index("channels")


class _Shown:
    """Someone's latest centre and outline, which stand while their track is doubted."""

    def __init__(self, interval: float) -> None:
        self.breaths = BreathCounter(interval)
        self.row = 0
        """Their track, among the last step's."""
        self.outline: Outline | None = None
        self.centre = np.zeros(3, np.float32)
        self.logits: np.ndarray | None = None

    def move(self, centre: np.ndarray) -> None:
        self.centre, self.logits = centre, self.outline(centre) if self.outline else None


class Follower:
    """Takes one recording's views in order."""

    def __init__(self, model: Model, rig: Rig) -> None:
        self._interval = rig.ping_interval * stride(rig)
        self._tracks = (ExaminedTracks if "examine" in model.graphs else Tracks)(model, rig, self._interval)
        self._roster, self._to_floor = Roster(rig), levelling(rig)[::2]
        self._size, self._has_directions = rig.image_size, spreads(rig).any()
        self._time, self._channels, self._shown = -math.inf, 0, dict[int, _Shown]()
        self._voucher = None if self._has_directions else Voucher(self._interval)
        self._mounts = MountWatch(rig) if spreads(rig)[1] > FLAT else None
        # A wide array's cues take so long to find that a look at every ping adds little.
        self._is_unhurried = self._has_directions and is_wide(rig)
        self._last = Sight([], [], None, False, False)

    def see(self, view: View) -> Sight:
        """Take the next ping. One that the front end passed over shows what the last did."""
        if not view.present:
            return self._last._replace(events=[])
        self._last = self.follow(float(view.time), view.inputs)
        if view.spare and view.time == self._stepped:
            for member in self._members:
                # Only while they may breathe, or a chair that was mistaken for them would stay for ever.
                if member.trusted and self._shown[member.id].breaths.may_breathe:
                    view.spare(math.hypot(*member.reading.centre))
        return self._last

    def follow(self, time: float, inputs: np.ndarray) -> Sight:
        """The same from cues that were made beforehand, so the room model spares nobody."""
        gap, channels = time - self._time, inputs[-1, _CHANNELS]
        if gap > LONGEST_GAP or channels != self._channels:
            self._tracks.start(inputs)
            self._roster.keep([])
            self._channels, self._pings, self._stepped = channels, 0, time - self._interval
        if gap > LONGEST_ABSENCE:
            self._roster.start_afresh()
        self._tracks.hear(inputs)
        if self._voucher:
            self._voucher.hear(time, inputs)
        is_due = is_step(self._pings, self._tracks.pace) or time - self._stepped > LONGEST_STEP
        events = self._step(time) if is_due else self._coast(time)
        self._time, self._pings = time, self._pings + 1

        members, is_crowded = self._members, self._roster.is_crowded
        parts: Any = [self._shown[member.id].logits for member in members]
        people = [self._person(member, time, inputs, parts, n) for n, member in enumerate(members)]
        if not (members and self._has_directions):
            return Sight(people, events, None, bool(people), is_crowded)
        return Sight(people, events, Prediction(reduce(np.maximum, parts), None, parts), True, is_crowded)

    def _step(self, time: float) -> list[Event]:
        elapsed, self._stepped = min(time - self._stepped, LONGEST_STEP), time
        reports, kept = self._tracks.step(elapsed)
        if self._voucher:
            self._voucher.vouch(reports)
        self._members, events = self._roster.update(time, elapsed, reports)
        for member in self._members:
            if is_new := member.id not in self._shown:
                self._shown[member.id] = _Shown(self._interval)
            if (is_new or member.is_fresh) and member.row is not None:
                self._draw(self._shown[member.id], member.row, member.reading)
        self._roster.keep(kept)
        if self._mounts:
            readings = {member.id: member.reading if member.is_fresh else None for member in self._members}
            self._tracks.remount(self._mounts.update(time, readings))
        # In company, it might be another's breathing.
        if len(self._members) == 1 and self._shown[self._members[0].id].breaths.rate:
            self._members[0].reassure(time)
        for event in events:
            if event.kind == "left":
                self._shown.pop(event.id, None)
        return events

    def _draw(self, shown: _Shown, row: int, reading: Reading) -> None:
        shown.row, shown.outline = row, self._tracks.outline(row) if self._has_directions else None
        shown.move(np.array(reading.centre, np.float32))

    def _coast(self, time: float) -> list[Event]:
        for member in self._members:
            if not (member.is_fresh and math.hypot(*member.reading.velocity) > ADRIFT):
                continue
            shown, elapsed = self._shown[member.id], time - self._stepped
            if self._is_unhurried and isinstance(self._tracks, ExaminedTracks):
                self._draw(shown, shown.row, Reading.of(self._tracks.look_again(shown.row, elapsed)))
            else:
                centre, velocity = np.array(member.reading[1:3], np.float32)
                shown.move(centre + elapsed * velocity)
        return []

    def _person(self, member: Member, time: float, cues: np.ndarray, parts: Any, index: int) -> Person:
        shown = self._shown[member.id]
        centre = shown.centre.tolist()
        reach, breathing = math.hypot(*centre), shown.breaths.update(time, centre, cues)
        mask: Any = (
            partial(own_mask, parts, index) if self._has_directions else partial(np.zeros, self._size, bool)
        )
        if not self._has_directions:
            return Person(member.id, None, None, reach, None, None, breathing, mask)
        velocity, place = np.array(member.reading.velocity, np.float32), self._to_floor @ shown.centre
        return Person(member.id, shown.centre.copy(), velocity, reach, place, member.posture, breathing, mask)
