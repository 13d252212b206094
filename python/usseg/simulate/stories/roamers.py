"""Things that go about the floor on their own: cats, dogs and robot vacuums."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from usseg.simulate.body import Clothing
from usseg.simulate.sampling import new_seed
from usseg.simulate.shapes import Ellipsoids, rotation
from usseg.simulate.stories.breathing import Breathing
from usseg.simulate.stories.cast import random_clothing
from usseg.simulate.stories.curves import ease
from usseg.simulate.stories.falls import GRAVITY
from usseg.simulate.stories.figure import MOVING, Figure, Pose
from usseg.simulate.stories.fixtures import hard_surface
from usseg.simulate.stories.floor import nearest
from usseg.simulate.stories.keys import Place
from usseg.simulate.stories.stage import Stage, Timeline
from usseg.simulate.stories.walking import Track

# The range of heights in metres: a pet's at the shoulder.
_HEIGHTS = {"cat": (0.2, 0.28), "dog": (0.28, 0.7), "robot": (0.08, 0.1)}
ROAMERS = tuple(_HEIGHTS)
_ROBOT_RADIUS, _ROBOT_SPEED = 0.17, 0.3
_LYING_DOWN_SECONDS = 1.5
# A pet's chest, belly, head and tail, in shoulder heights: y, z standing, z lying, and the radii.
_PET = np.array([
    (0.28, 0.75, 0.25, 0.21, 0.4, 0.25), (-0.25, 0.78, 0.22, 0.19, 0.42, 0.21),
    (0.78, 1.08, 0.3, 0.14, 0.22, 0.15), (-0.85, 0.85, 0.06, 0.04, 0.3, 0.04),
])  # fmt: skip
# Each leg's x and y, and its turn in the stride.
_LEGS = np.array([(-0.13, -0.48, 0), (-0.13, 0.42, 0.25), (0.13, -0.48, 0.5), (0.13, 0.42, 0.75)])


@dataclass(frozen=True)
class Roamer:
    """A pet or a robot."""

    kind: str
    height: float
    surface: Clothing
    seed: int

    @classmethod
    def random(cls, rng: Generator, kind: str, law: str) -> Roamer:
        """One of `ROAMERS`."""
        surface = hard_surface(rng) if kind == "robot" else random_clothing(rng, law)
        return cls(kind, rng.uniform(*_HEIGHTS[kind]), surface, new_seed(rng))

    @property
    def radius(self) -> float:
        """Metres that it needs around its centre."""
        return _ROBOT_RADIUS if self.kind == "robot" else 0.08 + 0.6 * self.height

    @cached_property
    def figure(self) -> Figure:
        """It, as the renderer knows it."""
        radii = self.shapes(*np.zeros((4, 1))).radii[0]
        return Figure(self.kind, self.surface, self.seed, radii, () if self.kind == "robot" else (0, 1))

    def shapes(
        self, distance: np.ndarray, speed: np.ndarray, down: np.ndarray, rise: np.ndarray
    ) -> Ellipsoids:
        """At the origin facing +y, after going a distance. `down` is 1 when lying, and `rise` is a breath."""
        count, h = len(distance), self.height
        if self.kind == "robot":
            centres = np.tile([(0, 0, h / 2), (0, 0.05, h), (0, 0.08, h / 2)], (count, 1, 1))
            radii = np.tile(
                [(_ROBOT_RADIUS, _ROBOT_RADIUS, h / 2), (0.04, 0.04, 0.025), (0.14, 0.09, h / 2)],
                (count, 1, 1),
            )
            return Ellipsoids(centres, np.tile(np.eye(3), (count, 3, 1, 1)), radii)
        down, stride = down[:, None], 2 * np.pi * distance[:, None] / (1.7 * h)
        swing = 24 * np.tanh(4 * speed[:, None]) * np.sin(stride + 2 * np.pi * _LEGS[:, 2])
        legs = rotation(0, swing + np.degrees(np.arccos(1 - 0.9 * down)))
        tops = np.stack(np.broadcast_arrays(_LEGS[:, 0], _LEGS[:, 1], 0.7 - 0.57 * down), axis=-1)
        trunk = np.stack(
            np.broadcast_arrays(0, _PET[:, 0], _PET[:, 1] + (_PET[:, 2] - _PET[:, 1]) * down), axis=-1
        )
        axes = rotation(2, np.sin(stride) * np.tanh(speed[:, None]) * [2, -3, 6, 30])
        radii = np.tile(h * np.vstack([_PET[:, 3:], [(0.06, 0.07, 0.36)] * 4]), (count, 1, 1))
        radii[:, :2] += rise[:, None, None] * [0.5, 0, 0.5]
        centres = h * np.concatenate([trunk, tops - 0.34 * legs[..., 2]], axis=1)
        centres[:, :2, 2] += rise[:, None] / 2
        return Ellipsoids(centres, np.concatenate([axes, legs], axis=1), radii)


class _Leg(NamedTuple):
    """A journey, and the rest after it."""

    start: float
    track: Track
    rest: float
    lies: bool


class Roaming:
    """Plans where a roamer goes, and gives its poses."""

    def __init__(self, rng: Generator, roamer: Roamer, stage: Stage) -> None:
        self._rng, self._roamer, self._stage = rng, roamer, stage
        self.legs: Timeline[_Leg] = Timeline()
        self._breathing = Breathing(rng, rng.uniform(14, 34) / 60, 0.012 * roamer.height + 0.001)

    def turns(self) -> Iterator[float]:
        """Plan a little more at each turn, and yield the time up to which the plans are settled."""
        rng, roamer, stage, now = self._rng, self._roamer, self._stage, 0.0
        while (start := self._somewhere(now)) is None:
            # With no floor to spare it stays away.
            yield np.inf
        place = Place.at(start, rng.uniform(0, 360))
        while True:
            track = self._next_track(place, now)
            if track is None:
                ahead = place.carry([(0, 0), (0, 1e-6)])
                track = Track(ahead, 1, None, None)
            if roamer.kind == "robot":
                lies, rest = False, rng.uniform(20, 60) if rng.random() < 0.01 else 0.0
            else:
                lies = rng.random() < 0.3
                rest = 2 * _LYING_DOWN_SECONDS + rng.lognormal(2.8, 1) if lies else rng.exponential(2)
            place = track.end()
            stage.book(self, now, track, roamer.radius)
            stage.claim(self, np.array([place[:2]]), roamer.radius)
            self.legs.append(_Leg(now, track, rest, lies))
            now += track.duration + rest
            yield now

    def pose(self, times: np.ndarray) -> Pose:
        """Its parts at ascending times."""
        hold = np.full(len(times), MOVING)
        if not self.legs:
            return Pose(None, np.zeros(len(times), bool), hold)
        x, y, heading, distance, speed, down = state = np.zeros((6, len(times)))
        for leg, span in self.legs.spans(times):
            elapsed = times[span] - leg.start
            rested = elapsed - leg.track.duration
            state[:4, span], speed[span] = leg.track.at(elapsed), leg.track.speeds(elapsed)
            down[span] = leg.lies * ease(np.minimum(rested, leg.rest - rested) / _LYING_DOWN_SECONDS)
            hold[span] = np.where((rested > 0) & (down[span] == leg.lies), round(1000 * leg.start), MOVING)
        local, turn = (
            self._roamer.shapes(distance, speed, down, self._breathing.rise(times)),
            rotation(2, heading),
        )
        centres = local.centres @ turn.swapaxes(1, 2) + np.column_stack([x, y, 0 * x])[:, None]
        return Pose(
            Ellipsoids(centres, turn[:, None] @ local.axes, local.radii), np.ones(len(times), bool), hold
        )

    def _is_free(self, points: np.ndarray, now: float, margin: float) -> np.ndarray:
        stage = self._stage
        return np.minimum(stage.floor.clearance(points), stage.room_around(self, points, now)) > margin

    def _somewhere(self, now: float) -> np.ndarray | None:
        """A free point off the doormats, most often in view."""
        stage, roamer = self._stage, self._roamer
        points = self._rng.choice(stage.floor.cells.reshape(-1, 2), 150)
        points = points[
            self._is_free(points, now, max(roamer.radius, 1.1 * roamer.height))
            & (nearest(points, stage.home.mats()) > 0.4 + roamer.radius)
        ]
        if self._rng.random() < 0.85:
            points = points[np.argsort(stage.view.depth_over(points, roamer.height) < 0.1, kind="stable")]
        return points[0] if len(points) else None

    def _next_track(self, place: Place, now: float) -> Track | None:
        rng, roamer, stage, here = self._rng, self._roamer, self._stage, np.array(place[:2])
        if roamer.kind == "robot":
            # It drives straight until it meets something, and turns to a new way that is open.
            rays = here + (np.exp(2j * np.pi * rng.random((6, 1))) * np.arange(0.05, 4, 0.05))[
                ..., None
            ].view(float)
            reaches = np.cumprod(self._is_free(rays, now, roamer.radius), axis=1).sum(axis=1)
            way = int((reaches * rng.random(6)).argmax())
            points, speed = (
                np.array([here, rays[way, reaches[way] - 1]]) if reaches[way] > 3 else None,
                _ROBOT_SPEED,
            )
        else:
            goal = self._somewhere(now)
            points = (
                None
                if goal is None or np.hypot(*(goal - here)) < 0.3
                else stage.route(self, here, goal, roamer.radius)
            )
            # Four legs walk at a Froude number of about 0.15, and trot from 0.5.
            speed = np.sqrt(GRAVITY * roamer.height * rng.choice([0.04, 0.1, 0.2, 0.5]))
        if points is None:
            return None
        track = Track(points, speed, place.heading, None)
        clear = stage.floor.clearance(track.samples()[1]).min() > 0.7 * roamer.radius
        return track if clear and stage.allows(self, now, track, roamer.radius) else None
