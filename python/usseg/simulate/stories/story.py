"""A story, and what it can be asked about any stretch of its time."""

import dataclasses
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from usseg.rig import Rig
from usseg.simulate.air import Air
from usseg.simulate.hardware import Hardware
from usseg.simulate.room import Room
from usseg.simulate.sampling import new_seed
from usseg.simulate.shapes import rotation
from usseg.simulate.stories.acts import Performance, figure_of
from usseg.simulate.stories.captured import Repertoire
from usseg.simulate.stories.cast import Character
from usseg.simulate.stories.disturbances import Disturbance, Nudge, Tone
from usseg.simulate.stories.families import Streams
from usseg.simulate.stories.figure import Figure, Pose
from usseg.simulate.stories.fixtures import Curtain, Fan
from usseg.simulate.stories.keys import Skeleton
from usseg.simulate.stories.roamers import Roamer
from usseg.simulate.stories.rooms import Home
from usseg.simulate.stories.script import Script
from usseg.simulate.stories.stage import Stage
from usseg.simulate.stories.truth import Event, Truth
from usseg.simulate.stories.view import View

_REFERENCE_PINGS = 20
# Velocities are over this many seconds.
_INSTANT = 0.02
# Crossings are looked for this often, and two people must have been apart for this many looks before one.
_LOOK_INTERVAL, _LOOKS_APART = 0.2, 10
_LOOKS_AT_ONCE = 100
_BODY_HALF_WIDTH, _CLOSE, _WALKING_SPEED = 0.2, 1.0, 0.2


@dataclass(frozen=True)
class Earlier:
    """How things were when the reference was recorded."""

    room: Room
    air: Air
    cast: tuple[Character, ...] = ()


@dataclass(frozen=True, eq=False)
class Story:
    """What happens in one room. It is planned as it is asked about, so ask in order of time.

    Times are ascending seconds from the start. Going back by more than a minute plans it again from there.
    """

    name: str
    kind: str
    """The kind of scene, by which scores are grouped."""
    seconds: float
    streams: Streams
    rig: Rig
    hardware: Hardware
    air: Air
    home: Home
    earlier: Earlier
    cast: tuple[Character, ...] = ()
    roamers: tuple[Roamer, ...] = ()
    fixtures: tuple[Fan | Curtain, ...] = ()
    busy_door: bool = False
    disturbances: tuple[Disturbance, ...] = ()
    repertoire: Repertoire = field(default_factory=Repertoire)
    take: int = 0
    """1 for a reference, which has other noise."""

    def __repr__(self) -> str:
        return f"<Story {self.name}: {self.kind}, {self.seconds:g} s>"

    def __getstate__(self) -> dict[str, object]:
        return {part.name: getattr(self, part.name) for part in dataclasses.fields(self)}

    @property
    def people(self) -> int:
        """The size of the cast."""
        return len(self.cast)

    @cached_property
    def seed(self) -> int:
        """For the renderer's noise."""
        return new_seed(self.streams.of("noise", self.take))

    @cached_property
    def figures(self) -> tuple[Figure, ...]:
        """The cast, and then the things that move."""
        people = (figure_of(Skeleton(character.person)) for character in self.cast)
        return (
            *people,
            *(thing.figure for thing in self.roamers),
            *(thing.figure for thing in self.fixtures),
        )

    def poses(self, times: ArrayLike) -> list[Pose]:
        """Each of `figures` at (times,), in the room's frame."""
        times, script = self._covering(times)
        return [
            mover.pose(times)
            for movers in (script.performances, script.roamings, self.fixtures)
            for mover in movers
        ]

    def room_at(self, time: float) -> Room:
        """The walls and furniture. It is the same object for as long as nothing moves."""
        return self._covering([time])[1].stage.room_at(time)

    def rooms(self, times: ArrayLike) -> Iterator[tuple[Room, slice]]:
        """Each state of the room, and which of the times it holds for."""
        times, script = self._covering(times)
        rooms, start = [script.stage.room_at(time) for time in times.tolist()], 0
        for _, group in itertools.groupby(rooms, id):
            stop = start + len(list(group))
            yield rooms[start], slice(start, stop)
            start = stop

    def placement(self, time: float) -> tuple[np.ndarray, np.ndarray]:
        """The rotation, and the shift after it, from the room's frame to the array's, after any nudges."""
        turn, shift = self.hardware.placement()
        for nudge in self._nudges:
            if nudge.time <= time:
                x, y, z = (rotation(axis, -degrees) for axis, degrees in enumerate(nudge.turn))
                turn, shift = x @ y @ z @ turn, x @ y @ z @ (shift - nudge.shift)
        return turn, shift

    def reference(self) -> Story:
        """A short recording of the same room from earlier, as a user would make to set the rig up."""
        seconds = _REFERENCE_PINGS * self.rig.ping_interval
        tones = [tone for tone in self.disturbances if isinstance(tone, Tone) and tone.in_reference]
        return dataclasses.replace(
            self,
            name=f"{self.name}-reference",
            seconds=seconds,
            air=self.earlier.air,
            home=dataclasses.replace(self.home, room=self.earlier.room),
            cast=self.earlier.cast,
            roamers=(),
            busy_door=False,
            disturbances=tuple(dataclasses.replace(tone, start=-1, stop=seconds + 1) for tone in tones),
            take=1,
        )

    def truth(self, times: ArrayLike) -> Truth:
        """What is true of each of the cast at (times,)."""
        times, script = self._covering(times)
        people = [self._truth_of(performance, times) for performance in script.performances]
        nobody = _nobody(len(times))
        return Truth(*(np.stack(parts, axis=1)[:, 1:] for parts in zip(nobody, *people, strict=True)))

    def events(self, start: float = 0.0, stop: float | None = None) -> list[Event]:
        """What happens from `start` until just before `stop`, which is by default the end."""
        stop, events = self.seconds if stop is None else stop, []
        last = math.ceil(stop / _LOOK_INTERVAL) + 1
        for first in range(math.floor(start / _LOOK_INTERVAL) - 1, last, _LOOKS_AT_ONCE):
            looks = _LOOK_INTERVAL * np.arange(first - _LOOKS_APART, min(first + _LOOKS_AT_ONCE, last) + 1)
            planned = self._covering(looks)[1].events
            events += [event for event in planned if looks[_LOOKS_APART] <= event.time < looks[-1]]
            if self.people > 1:
                events += _crossings(looks[:-1], self.truth(looks[:-1]))
        return sorted((event for event in events if start <= event.time < stop), key=lambda event: event[:2])

    @cached_property
    def _nudges(self) -> list[Nudge]:
        return sorted(
            (nudge for nudge in self.disturbances if isinstance(nudge, Nudge)), key=lambda nudge: nudge.time
        )

    @cached_property
    def _script(self) -> Script:
        stage = Stage(self.home, View(self.rig, self.hardware))
        return Script(self.streams, stage, self.cast, self.roamers, self.repertoire, busy_door=self.busy_door)

    def _covering(self, times: ArrayLike) -> tuple[np.ndarray, Script]:
        times = np.asarray(times, float)
        if (
            times.ndim != 1
            or not len(times)
            or not np.isfinite(times).all()
            or (times[1:] < times[:-1]).any()
        ):
            raise ValueError("times must be one or more seconds in ascending order")
        if times[0] < self._script.earliest:
            del self.__dict__["_script"]
        self._script.cover(times[0], times[-1] + _INSTANT)
        return times, self._script

    def _truth_of(self, performance: Performance, times: np.ndarray) -> Truth:
        truth = _nobody(len(times))
        shapes, present, _ = performance.pose(times)
        if shapes is None:
            return truth
        for visit, span in performance.visits.spans(times):
            truth.id[span] = visit.id
        for act, span in performance.acts.spans(times):
            truth.posture[span], truth.fallen[span], truth.asleep[span] = act.posture, act.fallen, act.asleep
            truth.still_for[span] = np.maximum(times[span] - act.settled, 0)
        centres, later = shapes.centroid(), performance.pose(times + _INSTANT)
        velocities = (
            np.where(later.present[:, None], (later.shapes or shapes).centroid() - centres, 0) / _INSTANT
        )
        for since in (-np.inf, *(nudge.time for nudge in self._nudges)):
            (turn, shift), rows = self.placement(since), present & (times >= since)
            truth.position[rows], truth.velocity[rows] = (
                centres[rows] @ turn.T + shift,
                velocities[rows] @ turn.T,
            )
        truth.in_room[:], truth.place[present] = present, centres[present, :2]
        breathing, there = performance.breathing, times[present]
        truth.breathing[present], truth.chest[present] = breathing.per_minute(there), breathing.rise(there)
        truth.breath_paused[present] = breathing.paused(there)
        return truth


def _nobody(count: int) -> Truth:
    """The truth of one person who is away."""
    return Truth(
        id=np.full(count, -1),
        in_room=np.zeros(count, bool),
        position=np.full((count, 3), np.nan),
        velocity=np.full((count, 3), np.nan),
        place=np.full((count, 2), np.nan),
        posture=np.full(count, -1),
        breathing=np.full(count, np.nan),
        breath_paused=np.zeros(count, bool),
        chest=np.full(count, np.nan),
        still_for=np.zeros(count),
        fallen=np.zeros(count, bool),
        asleep=np.zeros(count, bool),
    )


def _crossings(times: np.ndarray, truth: Truth) -> Iterator[Event]:
    """When someone on the move comes close to another, or in line with them as the array sees it."""
    ranges = np.linalg.norm(truth.position, axis=-1)
    directions, speeds = truth.position / ranges[..., None], np.linalg.norm(truth.velocity, axis=-1)
    for a, b in itertools.combinations(range(ranges.shape[1]), 2):
        in_line = np.linalg.norm(directions[:, a] - directions[:, b], axis=1) < _BODY_HALF_WIDTH * (
            1 / ranges[:, a] + 1 / ranges[:, b]
        )
        close = np.linalg.norm(truth.place[:, a] - truth.place[:, b], axis=1) < _CLOSE
        meet = (
            (in_line | close)
            & (truth.id[:, [a, b]] >= 0).all(axis=1)
            & (speeds[:, [a, b]] > _WALKING_SPEED).any(axis=1)
        )
        for look in _LOOKS_APART + np.flatnonzero(meet[_LOOKS_APART:]):
            if not meet[look - _LOOKS_APART : look].any():
                time, (first, second) = float(times[look]), sorted(truth.id[look, [a, b]].tolist())
                yield Event(time, first, "crossed", time, second)
