"""What everyone who moves in a room must share: the floor, the door and the furniture."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from usseg.simulate.room import Furniture, Room
from usseg.simulate.stories.curves import ease
from usseg.simulate.stories.floor import Floor, nearest
from usseg.simulate.stories.rooms import Home, with_piece
from usseg.simulate.stories.view import View
from usseg.simulate.stories.walking import Track

DOOR_SECONDS = 1.4


class _Timed(Protocol):
    @property
    def start(self) -> float: ...


class Timeline[Entry: _Timed](deque[Entry]):
    """Entries in order of time, each of which holds until the next one starts."""

    def forget(self, before: float) -> None:
        """Drop what is over by then."""
        while len(self) > 1 and self[1].start <= before:
            self.popleft()

    def spans(self, times: np.ndarray) -> Iterator[tuple[Entry, slice]]:
        """Each entry that holds at some of the ascending times, and which of them."""
        entries = list(self)
        edges = [0, *np.searchsorted(times, [entry.start for entry in entries[1:]]).tolist(), len(times)]
        return ((entry, slice(a, b)) for entry, a, b in zip(entries, edges, edges[1:], strict=False) if a < b)


class Shift(NamedTuple):
    """A piece of furniture on its way somewhere."""

    start: float
    duration: float
    at: Callable[[float], Furniture]
    """The piece, some seconds after the start."""


class _Journey(NamedTuple):
    times: np.ndarray
    points: np.ndarray
    radius: float


class Stage:
    """Movers plan in order of time, and each plan is booked here, so that later ones keep out of its way."""

    def __init__(self, home: Home, view: View) -> None:
        self.home, self.view = home, view
        self.floor = home.floor()
        """As it will be when all that is planned is done."""
        self.door_angle, self.door_free_at = home.doorways[0].angle, 0.0
        self._shifts: dict[int, Timeline[Shift]] = {}
        self._spots: dict[object, tuple[np.ndarray, float]] = {}
        self._journeys: dict[object, _Journey] = {}
        self._latest: tuple[object, Room] = ([], home.room)

    def claim(self, mover: object, points: np.ndarray, radius: float) -> None:
        """Keep the floor within `radius` of (n, 2) points for a mover, in place of what it had."""
        self._spots[mover] = points, radius

    def book(self, mover: object, start: float, track: Track, radius: float) -> None:
        """Note a mover's next journey."""
        times, points = track.samples()
        self._journeys[mover] = _Journey(start + times, points, radius)

    def room_around(self, mover: object, points: np.ndarray, now: float | None = None) -> np.ndarray:
        """Metres from (..., 2) points to what others have claimed, and to their journeys after `now`."""
        taken = [spot for other, spot in self._spots.items() if other is not mover]
        if now is not None:
            journeys = [journey for other, journey in self._journeys.items() if other is not mover]
            taken += [(way[times >= now][::2], radius) for times, way, radius in journeys]
        return np.min(
            [
                np.full(points.shape[:-1], np.inf),
                *(nearest(points, others) - radius for others, radius in taken if len(others)),
            ],
            axis=0,
        )

    def route(self, mover: object, start: np.ndarray, goal: np.ndarray, radius: float) -> np.ndarray | None:
        """(n, 2) points round the furniture and what others have claimed."""
        return self.floor.route(start, goal, radius, self.room_around(mover, self.floor.cells))

    def allows(self, mover: object, start: float, track: Track, radius: float) -> bool:
        """Whether a journey keeps clear of everyone else."""
        times, points = track.samples()
        room = self.room_around(mover, points)
        if room.min() < min(0.9 * radius, room[0] - 0.01):
            return False
        for other, (when, way, width) in self._journeys.items():
            if (
                other is not mover
                and (both := (when[0] - 3 <= start + times) & (start + times <= when[-1])).any()
            ):
                there = np.column_stack([np.interp(start + times[both], when, axis) for axis in way.T])
                if np.linalg.norm(points[both] - there, axis=1).min() < radius + width:
                    return False
        return True

    def swing_door(self, start: float, angle: float, seconds: float = DOOR_SECONDS) -> None:
        """Turn the door to an angle. It must be free by `start`."""
        doorway, door, first = self.home.doorways[0], self.home.room.furniture[0], self.door_angle
        if angle != first:
            self.shift(
                0,
                Shift(
                    start,
                    seconds,
                    lambda t: doorway.swung(
                        door, first + (angle - first) * float(ease(np.array(t / seconds)))
                    ),
                ),
            )
        self.door_angle, self.door_free_at = angle, start + seconds

    def shift(self, index: int, shift: Shift) -> None:
        """Move the room's piece of this index."""
        self._shifts.setdefault(index, Timeline()).append(shift)
        if index:
            self.floor = Floor(
                with_piece(self.floor.room, index, shift.at(shift.duration)), self.home.patches
            )

    def room_at(self, time: float) -> Room:
        """The room at a time, which is the same object for as long as nothing moves."""
        begun = {
            index: [shift for shift in shifts if shift.start <= time]
            for index, shifts in self._shifts.items()
        }
        state = [
            (index, shifts[-1], min(time - shifts[-1].start, shifts[-1].duration))
            for index, shifts in begun.items()
            if shifts
        ]
        if state != self._latest[0]:
            room = self.home.room
            for index, shift, seconds in state:
                room = with_piece(room, index, shift.at(seconds))
            self._latest = state, room
        return self._latest[1]

    def forget(self, before: float) -> None:
        """Drop the moves that later ones have replaced by then."""
        for shifts in self._shifts.values():
            shifts.forget(before)
