"""Rooms and their furniture."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from usseg.simulate.actor import Actor
from usseg.simulate.body import SEAT
from usseg.simulate.limits import check_ranges
from usseg.simulate.shapes import Boxes, Mirror, rotation

FURNITURE_SIZES = {
    "chair": (0.44, 0.44, 0.45),
    "table": (1.2, 0.7, 0.73),
    "cabinet": (0.8, 0.42, 1.2),
    "shelves": (0.9, 0.32, 1.8),
    "sofa": (1.7, 0.85, 0.42),
    "box": (0.42, 0.36, 0.4),
    "bed": (2.05, 1.1, 0.5),
    "armchair": (0.95, 0.85, 0.43),
    "stool": (0.36, 0.36, 0.52),
    "bench": (1.3, 0.38, 0.45),
    "lamp": (0.36, 0.36, 1.6),
    "coat-stand": (0.5, 0.36, 1.75),
    "screen": (1.1, 0.36, 1.25),
    "door": (0.85, 0.04, 2.03),
}
"""Each kind's usual width, depth and height in metres. The height of a seat or bed is where one sits."""


@dataclass(frozen=True)
class Move:
    """A piece of furniture being put somewhere else, at once."""

    time: float
    """Seconds into the recording."""
    place: tuple[float, float]
    heading: float


@dataclass(frozen=True)
class Furniture:
    """One piece. `place` and `heading` are as for an `Actor`."""

    kind: str = "chair"
    place: tuple[float, float] = (1.0, 2.5)
    heading: float = 180.0
    size: tuple[float, float, float] | None = None
    """Width, depth and height in metres, if not those in `FURNITURE_SIZES`."""
    reflection: float = 0.7
    """The factor on the pressure of a wave that a face mirrors."""
    roughness: float = 0.03
    """The fraction of the energy that a face scatters diffusely."""
    move: Move | None = None
    seed: int = 0
    """Chooses where its scatterers lie."""

    def __post_init__(self) -> None:
        check_ranges(self, reflection=(0, 1), roughness=(0, 1))
        if self.kind not in FURNITURE_SIZES:
            raise ValueError(f"unknown furniture {self.kind!r}; use one of {', '.join(FURNITURE_SIZES)}")

    def boxes(self) -> Boxes:
        """Its solid parts in the room's frame."""
        width, depth, top = self.size or FURNITURE_SIZES[self.kind]
        x, y = width / 2, depth / 2
        # Each part is its limits in x, y and z.
        legs = [(a, a + 0.04, b, b + 0.04, 0, top - 0.04) for a in (-x, x - 0.04) for b in (-y, y - 0.04)]
        board, block = (-x, x, -y, y, top - 0.04, top), (-x, x, -y, y, 0, top)
        arms = [(a, a + 0.16, 0.2 - y, y, top, top + 0.2) for a in (-x, x - 0.16)]
        sides = [(a, a + 0.02, -y, y, 0, top) for a in (-x, x - 0.02)]
        shelves = [(-x, x, -y, y, z - 0.03, z) for z in np.linspace(0.1, top, 4)]
        sofa = [block, (-x, x, -y, 0.2 - y, top, top + 0.42), *arms]
        stand = [(-0.15, 0.15, -0.15, 0.15, 0, 0.03), (-0.015, 0.015, -0.015, 0.015, 0, top)]
        parts = {
            "chair": [board, (-x, x, -y - 0.03, -y, top + 0.12, top + 0.42), *legs],
            "table": [board, *legs],
            "shelves": [(-x, x, -y, 0.02 - y, 0, top), *sides, *shelves],
            "sofa": sofa,
            "armchair": sofa,
            "bed": [(-x, x, -y, y, 0.15, top), (-x, 0.04 - x, -y, y, 0, top + 0.4), *legs[2:]],
            "stool": [board, *legs],
            "bench": [board, *sides],
            "lamp": [*stand, (-x, x, -y, y, 0.82 * top, top)],
            "coat-stand": [*stand, (-x, x, -y, y, 0.4 * top, 0.92 * top)],
            "screen": [(-x, x, -y, y, 0, 0.4 * top), (-x, x, -0.02, 0.02, 0.46 * top, top)],
        }
        low, high = np.reshape(parts.get(self.kind, [block]), (-1, 3, 2)).transpose(2, 0, 1)
        boxes = Boxes((low + high) / 2, np.tile(np.eye(3), (len(low), 1, 1)), (high - low) / 2)
        return boxes.moved(rotation(2, self.heading), (*self.place, 0))

    def at(self, time: float) -> Furniture:
        """The piece as it stands at a time in seconds."""
        if self.move is None or time < self.move.time:
            return self
        return dataclasses.replace(self, place=self.move.place, heading=self.move.heading, move=None)


def chair_under(actor: Actor) -> Furniture:
    """A chair that fits under a sitting actor."""
    parts = dataclasses.replace(actor, restlessness=0).body(np.zeros(1))
    x, y, _ = parts.centres[0, SEAT] + (0.2 - parts.radii[0, SEAT, 1]) * parts.axes[0, SEAT, :, 1]
    size = (0.44, 0.44, float(parts.lowest()[0, SEAT]) + 0.02)
    return Furniture("chair", (float(x), float(y)), actor.heading, size, seed=actor.seed)


@dataclass(frozen=True)
class Room:
    """A rectangular room, measured in metres from the array."""

    left: float = 2.2
    right: float = 2.6
    back: float = 4.0
    """To the wall that the array faces."""
    ceiling: float = 2.6
    """From the floor."""
    yaw: float = 0.0
    """Degrees that the room is turned anticlockwise about the array, seen from above."""
    wall_reflection: float = 0.8
    """The factor on the pressure of a wave that a wall or the ceiling mirrors."""
    floor_reflection: float = 0.7
    wall_roughness: float = 0.01
    """The fraction of the energy that a wall or the ceiling scatters diffusely."""
    floor_roughness: float = 0.01
    furniture: tuple[Furniture, ...] = ()
    seed: int = 0
    """Chooses where the scatterers on the walls and floor lie."""
    behind: float | None = None
    """To the wall behind the array, or None if that returns nothing."""

    def __post_init__(self) -> None:
        check_ranges(self, left=(0.1, 30), right=(0.1, 30), back=(0.1, 30), ceiling=(1, 30), yaw=(-60, 60))
        check_ranges(self, wall_reflection=(0, 1), floor_reflection=(0, 1))
        check_ranges(self, wall_roughness=(0, 1), floor_roughness=(0, 1))

    def at(self, time: float) -> Room:
        """The room as it stands at a time in seconds."""
        return dataclasses.replace(self, furniture=tuple(piece.at(time) for piece in self.furniture))

    def boxes(self) -> Boxes:
        """All the furniture's parts in the room's frame."""
        nothing = Boxes(np.zeros((0, 3)), np.zeros((0, 3, 3)), np.zeros((0, 3)))
        return Boxes.join([nothing, *(piece.boxes() for piece in self.furniture)])

    def mirrors(self, turn: np.ndarray, shift: np.ndarray) -> list[list[Mirror]]:
        """The side walls, the end walls, and the floor and ceiling, after a rotation and then a shift."""
        across, ahead, up = (turn @ rotation(2, self.yaw)).T
        wall = self.wall_reflection
        planes = [
            [(-across, self.left, wall), (across, self.right, wall)],
            [(ahead, self.back, wall), *([] if self.behind is None else [(-ahead, self.behind, wall)])],
            [(-up, 0.0, self.floor_reflection), (up, self.ceiling, wall)],
        ]
        return [
            [Mirror(normal, float(offset + normal @ shift), factor) for normal, offset, factor in group]
            for group in planes
        ]
