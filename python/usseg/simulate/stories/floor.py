"""The free floor: how far a point is from anything, and routes across it."""

import cmath
import heapq
import math
from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from usseg.simulate.room import FURNITURE_SIZES, Furniture, Room
from usseg.simulate.stories.curves import blurred
from usseg.simulate.stories.keys import Place

WALKING_ROOM = 0.3
"""Metres that a walker's centre keeps from things."""
_CELL = 0.1
# A rig on a wall stands this far off it.
_BRACKET = 0.15


def size_of(piece: Furniture) -> tuple[float, float, float]:
    """Width, depth and height in metres."""
    return piece.size or FURNITURE_SIZES[piece.kind]


def place_of(piece: Furniture) -> Place:
    """Its centre and the way it faces."""
    return Place(*piece.place, piece.heading)


def outline(piece: Furniture) -> np.ndarray:
    """(n, 2) points that cover the floor under it."""
    return place_of(piece).carry(_lattice(*size_of(piece)[:2]))


@lru_cache(16)
def _lattice(width: float, depth: float) -> np.ndarray:
    axes = [np.linspace(-side / 2, side / 2, 2 + int(side / 0.2)) for side in (width, depth)]
    return np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)


def gap(piece: Furniture, points: np.ndarray) -> np.ndarray:
    """Metres from (..., 2) points to a piece's edge; negative under it."""
    width, depth, _ = size_of(piece)
    square = (points[..., 0] + 1j * points[..., 1] - complex(*piece.place)) * cmath.exp(
        -1j * math.radians(piece.heading)
    )
    x, y = np.abs(square.real) - width / 2, np.abs(square.imag) - depth / 2
    return np.where(np.minimum(x, y) > 0, np.sqrt(x * x + y * y), np.maximum(x, y))


def nearest(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Metres from each of (..., 2) points to the nearest of (n, 2) others."""
    flat = points.reshape(-1, 2).T
    squares = ((others**2).sum(axis=1, keepdims=True) - 2 * others @ flat).min(axis=0, initial=np.inf)
    return np.sqrt(np.maximum(squares + flat[0] ** 2 + flat[1] ** 2, 0)).reshape(points.shape[:-1])


def corners(room: Room) -> tuple[np.ndarray, np.ndarray]:
    """The floor's least and greatest (x, y), before the room's yaw."""
    return np.array([-room.left, -(room.behind or _BRACKET)]), np.array([room.right, room.back])


def within_walls(room: Room, points: np.ndarray) -> np.ndarray:
    """Metres from (..., 2) points to the nearest wall; negative outside."""
    low, high = corners(room)
    square = Place(heading=-room.yaw).carry(points)
    inside = np.minimum(square - low, high - square)
    return np.minimum(inside[..., 0], inside[..., 1])


class Floor:
    """A room's floor, less its furniture and any other patches that must be walked round."""

    def __init__(self, room: Room, patches: Sequence[Furniture]) -> None:
        self.room, self.patches = room, tuple(patches)
        self._obstacles = [piece for piece in (*room.furniture, *patches) if piece.kind != "door"]
        low, high = corners(room)
        axes = [np.arange(a + _CELL / 2, b, _CELL) for a, b in zip(low, high, strict=True)]
        self.cells = Place(heading=room.yaw).carry(np.stack(np.meshgrid(*axes), axis=-1))
        """(rows, columns, 2) points."""

    @cached_property
    def spaces(self) -> np.ndarray:
        """Each cell's clearance."""
        # Rounding keeps ties between cells as ties on any processor, so that a seed gives one story.
        return np.round(self.clearance(self.cells), 6)

    def clearance(self, points: np.ndarray, ignoring: Furniture | None = None) -> np.ndarray:
        """Metres from (..., 2) points to the nearest wall or obstacle."""
        gaps = [gap(piece, points) for piece in self._obstacles if piece is not ignoring]
        return np.min([within_walls(self.room, points), *gaps], axis=0)

    def reachable(self, start: np.ndarray, limits: np.ndarray | float = np.inf) -> np.ndarray:
        """Which cells one can walk to from a point. `limits` is each cell's distance from anything more."""
        free = np.minimum(self.spaces, limits) > WALKING_ROOM + 0.02
        first = self._cell_near(start, free, 3 * _CELL)
        return np.zeros_like(free) if first is None else _flood(free, first)

    def joins(self, points: np.ndarray, despite: Furniture | None = None) -> bool:
        """Whether one can walk between all of (n, 2) points, even with one more obstacle."""
        reached = self.reachable(points[0], np.inf if despite is None else gap(despite, self.cells))
        return bool(nearest(points, self.cells[reached]).max() < 2 * _CELL)

    def route(
        self, start: np.ndarray, goal: np.ndarray, radius: float, others: np.ndarray
    ) -> np.ndarray | None:
        """(n, 2) points that keep `radius` from things. `others` is each cell's distance from people."""
        spaces = np.minimum(self.spaces, others)
        free = spaces >= radius
        free[[0, -1]] = free[:, [0, -1]] = False
        first, last = (self._cell_near(point, free, 3 * _CELL) for point in (start, goal))
        if first is None or last is None:
            return None
        # People give things a berth when they can.
        costs = np.where(free, 1 + 3 * np.exp(np.minimum(radius - spaces, 0) / 0.12), np.inf)
        path = _cheapest_path(np.round(costs, 3), first, last)
        if path is None:
            return None
        points = np.vstack([start, self.cells.reshape(-1, 2)[path[1:-1]], goal])
        # Smoothing takes out the grid's zigzags.
        points[1:-1] = blurred(points, 1.5)[1:-1]
        return points

    def _cell_near(self, point: np.ndarray, free: np.ndarray, reach: float) -> int | None:
        distances = np.where(free, np.linalg.norm(self.cells - point, axis=-1), np.inf)
        return int(distances.argmin()) if distances.min() <= reach else None


def _flood(free: np.ndarray, first: int) -> np.ndarray:
    """The free cells that join one of them. Each is a bit of one integer, so a step is four shifts."""
    walled = np.pad(free, [(0, 0), (0, 1)])
    width, packed = walled.shape[1], np.packbits(walled, bitorder="little")
    allowed = int.from_bytes(packed, "little")
    before, reached = 0, 1 << (first + first // (width - 1))
    while before != (before := reached):
        reached |= allowed & (reached << 1 | reached >> 1 | reached << width | reached >> width)
    bits = np.unpackbits(np.frombuffer(reached.to_bytes(len(packed), "little"), np.uint8), bitorder="little")
    return bits[: walled.size].reshape(walled.shape)[:, :-1].astype(bool)


def _cheapest_path(costs: np.ndarray, first: int, last: int) -> list[int] | None:
    """A* between two flat indices of a grid whose cells cost 1 or more, and whose border is infinite."""
    width = costs.shape[1]
    rows, columns = np.indices(costs.shape)
    left = np.sqrt((rows - first // width) ** 2 + (columns - first % width) ** 2).ravel().tolist()
    prices = costs.ravel().tolist()
    steps = [(i * width + j, math.hypot(i, j)) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j]
    totals, following, queue = {last: 0.0}, {}, [(0.0, last)]
    while queue and (cell := heapq.heappop(queue)[1]) != first:
        for offset, length in steps:
            other = cell + offset
            if (total := totals[cell] + length * prices[other]) < totals.get(other, math.inf):
                totals[other], following[other] = total, cell
                heapq.heappush(queue, (total + left[other], other))
    if first not in totals:
        return None
    path = [first]
    while path[-1] != last:
        path.append(following[path[-1]])
    return path
