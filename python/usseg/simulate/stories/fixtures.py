"""Things that move without going anywhere: fans and curtains."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from usseg.simulate.body import Clothing
from usseg.simulate.room import Furniture
from usseg.simulate.sampling import new_seed
from usseg.simulate.shapes import Ellipsoids, rotation
from usseg.simulate.stories.falls import GRAVITY
from usseg.simulate.stories.figure import MOVING, Figure, Pose
from usseg.simulate.stories.floor import outline
from usseg.simulate.stories.keys import Place
from usseg.simulate.stories.rooms import Home, along_wall
from usseg.simulate.stories.view import View

# The first zero of the Bessel function J0, which sets how fast a hanging cloth swings.
_BESSEL_ZERO = 2.4048
_SPIN_UP_SECONDS = 4.0


def hard_surface(rng: Generator) -> Clothing:
    """Plastic or metal."""
    return Clothing(rng.uniform(0.5, 0.95), rng.uniform(0.6, 0.95), rng.uniform(2, 15), rng.uniform(0.1, 0.6))


class _Fixture:
    place: Place
    kind: str
    surface: Clothing
    seed: int

    def _shapes(self, times: np.ndarray) -> Ellipsoids:
        raise NotImplementedError

    def _holds(self, times: np.ndarray) -> np.ndarray:
        return np.full(len(times), MOVING)

    @cached_property
    def figure(self) -> Figure:
        """It, as the renderer knows it."""
        return Figure(self.kind, self.surface, self.seed, self._shapes(np.zeros(1)).radii[0])

    def pose(self, times: np.ndarray) -> Pose:
        """Its parts at (times,) seconds."""
        shapes = self._shapes(times).moved(rotation(2, self.place.heading), (*self.place[:2], 0))
        return Pose(shapes, np.ones(len(times), bool), self._holds(times))


@dataclass(frozen=True)
class Fan(_Fixture):
    """Pitched blades on a stand, whose head may sweep to and fro, or hung from the ceiling."""

    place: Place
    surface: Clothing
    seed: int
    height: float
    radius: float
    blades: int
    turns: float
    """A second, at full speed."""
    sweep: float
    """Degrees to either side."""
    ceiling: float | None = None
    starts: float = -np.inf
    """When it is switched on."""
    kind = "fan"

    def running_time(self, times: np.ndarray) -> np.ndarray:
        """The seconds at full speed that would have turned it as far."""
        since = np.maximum(times - max(self.starts, -100.0), 0)
        return since + _SPIN_UP_SECONDS * np.expm1(-since / _SPIN_UP_SECONDS)

    def _holds(self, times: np.ndarray) -> np.ndarray:
        return np.where(times <= self.starts, 0, MOVING)

    def _shapes(self, times: np.ndarray) -> Ellipsoids:
        run, r = self.running_time(times), self.radius
        head = rotation(2, self.sweep * np.sin(run * 0.45)) @ rotation(0, -90 if self.ceiling else 0)
        spokes = head[:, None] @ rotation(
            1, 360 * (self.turns * run[:, None] + np.arange(self.blades) / self.blades)
        )
        hub, foot = np.array([0, 0, self.height]), self.ceiling or 0.0
        fixed = np.tile([(0, 0, abs(foot - 0.02)), (0, 0, (foot + self.height) / 2), hub], (len(times), 1, 1))
        centres = np.concatenate([fixed, hub + 0.58 * r * spokes[..., 2] + 0.1 * spokes[..., 1]], axis=1)
        upright = np.tile(np.eye(3), (len(times), 2, 1, 1))
        axes = np.concatenate(
            [upright, head[:, None], spokes @ rotation(2, 12 if self.ceiling else 28)], axis=1
        )
        radii = [(0.17, 0.17, 0.025), (0.018, 0.018, abs(foot - self.height) / 1.8), (0.06, 0.12, 0.06)]
        radii += [(0.065, 0.006, 0.45 * r)] * self.blades
        return Ellipsoids(centres, axes, np.tile(radii, (len(times), 1, 1)))


@dataclass(frozen=True)
class Curtain(_Fixture):
    """Folds that hang from a rail and swing in a gusty draught."""

    place: Place
    surface: Clothing
    seed: int
    width: float
    top: float
    length: float
    swing: float
    """How far the hem goes in a gust, in metres."""
    kind = "curtain"

    @property
    def frequency(self) -> float:
        """In Hz: the lowest mode of a hanging chain."""
        return float(_BESSEL_ZERO / 2 * np.sqrt(GRAVITY / self.length) / (2 * np.pi))

    @cached_property
    def _folds(self) -> np.ndarray:
        return np.random.default_rng(self.seed).random((4, 2 + int(self.width / 0.2)))

    def _shapes(self, times: np.ndarray) -> Ellipsoids:
        (turn, phase, detuning, gusts), t = self._folds, times[:, None]
        x = np.linspace(-0.5, 0.5, len(turn)) * (self.width - 0.2)
        gust = (
            0.55 + 0.3 * np.sin(t * (0.2 + 0.3 * gusts[0]) + x) + 0.15 * np.sin(t * (0.04 + 0.05 * gusts[1]))
        )
        wave = np.sin(2 * np.pi * self.frequency * (0.96 + 0.08 * detuning) * t + phase + 2 * x)
        hem = self.swing * gust * (0.6 + 0.4 * wave)
        axes = rotation(0, np.degrees(hem / self.length)) @ rotation(2, 70 * turn - 35 + 80 * hem * wave)
        centres = np.column_stack([x, 0 * x, 0 * x + self.top]) - self.length / 2 * axes[..., 2]
        return Ellipsoids(centres, axes, np.tile([0.13, 0.025, self.length / 2], (*hem.shape, 1)))


def random_fixture(rng: Generator, kind: str, home: Home, view: View, law: str) -> tuple[Fan | Curtain, Home]:
    """A fan or a curtain, as well in view as it fits, and the home with the floor that it takes."""
    floor, ceiling = home.floor(), home.room.ceiling
    overhead = (
        kind == "fan" and rng.random() < 0.25 and view.depth_over(floor.cells, ceiling - 0.3).max() > 0.3
    )
    width = rng.uniform(0.9, 1.8) if kind == "curtain" else 0.45
    options = []
    for attempt in range(120):
        # A curtain with no wall in view divides the room.
        on_wall = kind == "curtain" and attempt < 80
        place = (
            along_wall(rng, home.room, width / 2).step(0, 0.28)
            if on_wall
            else Place.at(rng.choice(floor.cells.reshape(-1, 2)), rng.uniform(0, 360))
        )
        patch = Furniture("box", place[:2], place.heading, (width, 0.45, 1))
        centre = np.array([*place[:2], ceiling - 0.3 if overhead else 1.0])
        fits = centre[:2] @ centre[:2] > 0.6 and floor.clearance(outline(patch)).min() > 0.02 + 0.4 * overhead
        options.append((bool(fits), min(float(view.depth(centre)), 0.3), -attempt, place, patch))
        if options[-1][:2] == (True, 0.3):
            if floor.joins(
                np.vstack([home.mats(), floor.cells.reshape(-1, 2)[floor.spaces.argmax()]]), patch
            ):
                break
            options.pop()
    *_, place, patch = max(options)
    seed, taken = new_seed(rng), Home(home.room, home.doorways, (*home.patches, patch))
    if kind == "curtain":
        cloth = Clothing(
            rng.uniform(0.05, 0.6), rng.uniform(0.1, 0.8), rng.uniform(0, 8), rng.uniform(0.4, 1), law
        )
        top = ceiling - rng.uniform(0.1, 0.3)
        return Curtain(
            place.step(0, -0.15),
            cloth,
            seed,
            width,
            top,
            top - rng.choice([0.05, 0.05, 0.8]),
            rng.uniform(0.02, 0.3),
        ), taken
    blades, starts = int(rng.integers(3, 6)), -np.inf if rng.random() < 0.7 else rng.uniform(0, 15)
    if overhead:
        return Fan(
            place,
            hard_surface(rng),
            seed,
            ceiling - 0.2,
            rng.uniform(0.45, 0.65),
            blades,
            rng.uniform(1, 4),
            0,
            ceiling,
            starts,
        ), home
    sweep = float(rng.choice([0, rng.uniform(30, 45)]))
    return Fan(
        place,
        hard_surface(rng),
        seed,
        rng.uniform(0.4, 1.35),
        rng.uniform(0.14, 0.22),
        blades,
        rng.uniform(11, 23),
        sweep,
        None,
        starts,
    ), taken
