"""From joint angles to a body that rests on the floor, a seat or a bed."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from usseg.simulate import body
from usseg.simulate.body import Person, build_body
from usseg.simulate.mocap import turns_of
from usseg.simulate.postures import Posture
from usseg.simulate.shapes import Ellipsoids, rotation

_TRUNK = ("pitch", "roll", "spin", "bend", "twist", "nod", "glance")
_LIMBS = ("arm_forward", "arm_out", "arm_twist", "elbow", "leg_forward", "leg_out", "knee", "ankle")
_ROOT = ("x", "y", "heading", "anchor", "ground", "seat")
_SINGLES = _TRUNK + _ROOT
_ROWS: dict[str, int | slice] = {name: row for row, name in enumerate(_SINGLES)}
_ROWS |= {name: slice(len(_SINGLES) + 2 * i, len(_SINGLES) + 2 * i + 2) for i, name in enumerate(_LIMBS)}


class Place(NamedTuple):
    """A point on the floor in metres, and a heading as for an `Actor`."""

    x: float = 0.0
    y: float = 0.0
    heading: float = 0.0

    @classmethod
    def at(cls, point: np.ndarray, heading: float) -> Place:
        """From a (2,) point."""
        return cls(float(point[0]), float(point[1]), float(heading))

    def carry(self, points: ArrayLike) -> np.ndarray:
        """Where (..., 2) points that are given right and ahead of here are in the room."""
        cos, sin = math.cos(math.radians(self.heading)), math.sin(math.radians(self.heading))
        return np.asarray(points) @ np.array([[cos, sin], [-sin, cos]]) + np.array(self[:2])

    def step(self, right: float = 0.0, ahead: float = 0.0, turn: float = 0.0) -> Place:
        """Another place, given from this one."""
        return Place.at(self.carry((right, ahead)), self.heading + turn)


class Stance(NamedTuple):
    """A pose that fits any body. Each array's first axis is time."""

    turns: np.ndarray
    """(times, SEGMENTS, 3, 3): each segment's rotation."""
    place: np.ndarray
    """(times, 2) metres."""
    anchor: np.ndarray
    """What is over `place`: 0 for the hips, 1 for the point between the ankles."""
    ground: np.ndarray
    """The height in metres that no part sinks below."""
    seat: np.ndarray
    """The height that the pelvis does not sink below."""

    def moved_to(self, place: Place) -> Stance:
        """The same pose, with its origin at a place in the room."""
        return self._replace(turns=rotation(2, place.heading) @ self.turns, place=place.carry(self.place))

    def blend(self, other: Stance, weights: np.ndarray) -> Stance:
        """(times,) fractions of the way to another stance."""
        turns, *rest = (a + ((b - a).T * weights).T for a, b in zip(self, other, strict=True))
        return Stance(turns_of(turns.swapaxes(-1, -2)[..., [2, 0], :]), *rest)


@dataclass(frozen=True, eq=False)
class Key:
    """The angles of a `Posture`, with `x`, `y`, `heading` and the rest of a `Stance`, as one vector.

    `pitch` tips the body towards `heading`, while `spin` turns its face from there. So any way of lying is a
    pitch of 90°, with a spin of 0 on the front and 180° on the back.
    """

    values: np.ndarray
    """(channels, times)."""

    def __getitem__(self, name: str) -> np.ndarray:
        return self.values[_ROWS[name]]

    def but(self, **changes: ArrayLike) -> Key:
        """A copy with some channels set: to a number, or (times,), or for limbs (2, 1) or (2, times)."""
        count = max(
            self.values.shape[1],
            *(np.shape(value)[-1] if np.ndim(value) else 1 for value in changes.values()),
        )
        values = np.broadcast_to(self.values, (len(self.values), count)).copy()
        for name, value in changes.items():
            values[_ROWS[name]] = value
        return Key(values)

    def plus(self, **changes: ArrayLike) -> Key:
        """A copy with some channels added to."""
        return self.but(**{name: self[name] + value for name, value in changes.items()})

    def at_root_of(self, other: Key) -> Key:
        """These joint angles, where another key is."""
        return self.but(**{name: other[name] for name in _ROOT})

    def tipping(self, direction: float) -> Key:
        """An upright key, restated so that `pitch` tips it this many degrees anticlockwise from its face."""
        return self.plus(heading=direction, spin=-direction)

    def towards(self, other: Key, fractions: ArrayLike) -> Key:
        """Part of the way to another key."""
        return Key(self.values + (other.values - self.values) * fractions)

    def stance(self) -> Stance:
        """The pose that these numbers describe."""
        turns = Posture(**{name: self[name] for name in _TRUNK + _LIMBS}).segments(self.values.shape[1])
        turns = rotation(2, self["heading"])[:, None] @ turns
        return Stance(
            turns, np.stack([self["x"], self["y"]], 1), self["anchor"], self["ground"], self["seat"]
        )


STRAIGHT = Key(np.zeros((len(_SINGLES) + 2 * len(_LIMBS), 1)))


def pair(left: float, right: float) -> np.ndarray:
    """A limb's channel with a value for each side."""
    return np.array([[left], [right]], float)


class Skeleton:
    """One person's ellipsoids as a linear function of the segments' rotations, which is quick to apply."""

    def __init__(self, person: Person) -> None:
        self.person = person
        # Each probe has one segment's one axis along x, and all else zero.
        probes = np.zeros((3 * body.SEGMENTS, body.SEGMENTS, 3, 3))
        probes[:, :, 0] = np.eye(3 * body.SEGMENTS).reshape(-1, body.SEGMENTS, 3)
        shapes, ankles = build_body(person, probes, np.zeros(len(probes)))
        self._weights = np.column_stack([shapes.centres[..., 0], ankles[:, 0]])
        self._segments = shapes.axes[::3, :, 0, 0].argmax(axis=0)
        self.radii = shapes.radii[0]

    def shapes(self, stance: Stance) -> Ellipsoids:
        """The body with empty lungs, lowered until something bears it."""
        points = self._points(stance)
        axes = stance.turns[:, self._segments]
        shapes = Ellipsoids(points[:, :-1], axes, np.tile(self.radii, (len(axes), 1, 1)))
        lowest = shapes.lowest()[:, : body.BARE_PARTS]
        lift = np.maximum(stance.ground - lowest.min(axis=1), stance.seat - lowest[:, body.SEAT])
        shift = np.column_stack([stance.place - stance.anchor[:, None] * points[:, -1, :2], lift])
        return Ellipsoids(shapes.centres + shift[:, None], axes, shapes.radii)

    def by_hips(self, key: Key) -> Key:
        """The same pose in the same place, anchored at the hips."""
        ankles = self._points(key.stance())[:, -1]
        return key.plus(x=-key["anchor"] * ankles[:, 0], y=-key["anchor"] * ankles[:, 1]).but(anchor=0)

    def _points(self, stance: Stance) -> np.ndarray:
        """The parts' centres and then the point between the ankles, from the hips: (times, parts + 1, 3)."""
        return (stance.turns.swapaxes(1, 2).reshape(len(stance.turns), 3, -1) @ self._weights).swapaxes(1, 2)
