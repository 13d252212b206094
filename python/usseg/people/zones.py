"""Named parts of the floor, and who is in them."""

import math
import os
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from usseg.people.person import Event, Person
from usseg.rig import Rig

MAX_ZONES, MAX_CORNERS, MAX_NAME_LENGTH, MAX_METRES = 64, 64, 80, 50
SEPARATOR = "|"
"""Between names in a table's cell, and so in no name."""
MARGIN = 0.15
"""Metres by which someone must pass a zone's edge to have left it. A standing body sways by less."""


@dataclass(frozen=True)
class Zone:
    """A polygon on the floor, or a band of distances from the array."""

    name: str
    corners: Sequence[Sequence[float]] | None = None
    """Metres right and forward, as in `Person.place`."""
    ranges: Sequence[float] | None = None
    """Nearest and farthest, as in `Person.range`. These serve a rig that cannot tell direction."""
    ignore: bool = False
    """Whoever is in it is not reported."""

    def __post_init__(self) -> None:
        name = self.name
        if not isinstance(name, str) or not 0 < len(name.strip()) <= MAX_NAME_LENGTH:
            raise ValueError(f"a zone's name must be text in quotes, of 1 to {MAX_NAME_LENGTH} characters")
        if SEPARATOR in name or any(unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") for c in name):
            raise ValueError(f"a zone's name must be one line with no {SEPARATOR}, not {name!r}")
        if not isinstance(self.ignore, bool):
            raise ValueError(f"zone {name!r}: ignore must be true or false, not {self.ignore!r}")
        if (self.corners is None) == (self.ranges is None):
            raise ValueError(f"zone {name!r} needs either corners or ranges")
        object.__setattr__(self, "name", name.strip())
        try:
            if self.corners is not None:
                object.__setattr__(self, "corners", _polygon(self.corners))
            else:
                object.__setattr__(self, "ranges", _band(self.ranges))
        except ValueError as error:
            raise ValueError(f"zone {name!r}: {error}") from error

    def holds(self, person: Person, margin: float = 0) -> bool:
        """Whether they are inside, or within `margin` metres. No polygon holds someone with no `place`."""
        if self.ranges is not None:
            return self.ranges[0] - margin <= person.range <= self.ranges[1] + margin
        if self.corners is None or person.place is None:
            return False
        (x, y), (x0, y0), inside = person.place.tolist(), self.corners[-1], False
        for x1, y1 in self.corners:
            dx, dy = x1 - x0, y1 - y0
            along = min(max(((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy or 1), 0), 1)
            if math.hypot(x0 + along * dx - x, y0 + along * dy - y) <= margin:
                return True
            inside ^= (y0 > y) != (y1 > y) and x < x0 + (y - y0) * dx / dy
            x0, y0 = x1, y1
        return inside


type ZonesLike = str | os.PathLike[str] | Iterable[Zone] | None
"""A zones file, or the zones themselves."""


class Zoning:
    """Follows people through `zones`, which may be replaced between pings."""

    def __init__(self, zones: Iterable[Zone] = ()) -> None:
        self.zones = checked(zones)
        self.reset()

    def reset(self) -> None:
        """Forget where everyone was."""
        self._inside: dict[int, list[str]] = {}
        self._hidden: set[int] = set()

    def apply(
        self, time: float, people: list[Person], events: list[Event]
    ) -> tuple[list[Person], list[Event]]:
        """Fill in each person's `zones`, and return the people and events outside ignored zones.

        To step into an ignored zone is to leave, and to step out of it is to enter.
        """
        zones = self.zones
        if not zones and not self._hidden:
            return people, events
        inside, hidden = {}, set()
        for person in people:
            before = self._inside.get(person.id, ())
            holding = [zone for zone in zones if zone.holds(person, MARGIN * (zone.name in before))]
            person.zones[:] = inside[person.id] = [zone.name for zone in holding]
            if any(zone.ignore for zone in holding):
                hidden.add(person.id)
        new, gone = ({e.id for e in events if e.kind == kind} for kind in ("entered", "left"))
        # Someone may be lost from view for a while, and yet not have left.
        lost = {id_: names for id_, names in self._inside.items() if id_ not in inside and id_ not in gone}
        hidden |= self._hidden & lost.keys()
        told = [Event(time, id_, "entered") for id_ in sorted(self._hidden - hidden) if id_ in inside]
        told += [e for e in events if e.id not in hidden and (e.id in inside or e.id not in self._hidden)]
        told += [Event(time, id_, "left") for id_ in sorted(hidden - self._hidden - new)]
        self._inside, self._hidden = inside | lost, hidden
        return [person for person in people if person.id not in hidden], told


def checked(zones: Iterable[Zone], rig: Rig | None = None) -> tuple[Zone, ...]:
    """The zones, if they can be used together, and on this rig."""
    zones = tuple(zones)
    if not all(isinstance(zone, Zone) for zone in zones):
        raise TypeError("zones must be a file's path or a list of usseg.Zone")
    if len(zones) > MAX_ZONES:
        raise ValueError(f"there are {len(zones):,} zones, and the limit is {MAX_ZONES}")
    names = [zone.name for zone in zones]
    for zone in zones:
        if names.count(zone.name) > 1:
            raise ValueError(f"two zones are named {zone.name!r}; rename one")
        if zone.corners and rig and not tells_direction(rig):
            raise ValueError(
                f"zone {zone.name!r} has corners, but one microphone tells no direction; "
                "give it ranges = [nearest, farthest]"
            )
    return zones


def tells_direction(rig: Rig) -> bool:
    """Whether people get a `place` and an outline, and not a range alone."""
    return len(rig.used_channels) > 1


def _pair(values: Any, meaning: str) -> tuple[float, float]:
    try:
        first, second = values
        if not any(isinstance(v, bool) or not abs(v) <= MAX_METRES for v in (first, second)):
            return float(first), float(second)
    except TypeError, ValueError:
        pass
    raise ValueError(f"expected {meaning} in metres, each within {MAX_METRES}, not {values!r:.60}")


def _band(ranges: Any) -> tuple[float, float]:
    near, far = _pair(ranges, "[nearest, farthest]")
    if not 0 <= near < far:
        raise ValueError(f"ranges must rise from 0 or more, not [{near:g}, {far:g}]")
    return near, far


def _polygon(corners: Any) -> tuple[tuple[float, float], ...]:
    if not hasattr(corners, "__len__") or not 2 <= len(corners) <= MAX_CORNERS:
        raise ValueError(
            f"corners must be a rectangle's two opposite ones, or a polygon's 3 to {MAX_CORNERS}"
        )
    points = [_pair(corner, "a corner as [right, forward]") for corner in corners]
    if len(points) == 2:
        (x0, y0), (x1, y1) = points
        points = [(x0, y0), (x1, y0), (x1, y1), (x0, y1)]
    edges = list(zip(points, points[1:] + points[:1], strict=True))
    if any(_splits(a, b) and _splits(b, a) for a in edges for b in edges):
        raise ValueError("its edges cross; list the corners in order round the zone")
    if abs(sum(x0 * y1 - x1 * y0 for (x0, y0), (x1, y1) in edges)) < 1e-6:
        raise ValueError("its corners enclose no floor")
    return tuple(points)


def _splits(edge: Any, other: Any) -> bool:
    """Whether the other edge's ends lie on opposite sides of this one's line."""
    (x0, y0), (x1, y1) = edge
    first, second = ((x1 - x0) * (y - y0) - (y1 - y0) * (x - x0) for x, y in other)
    return first * second < -1e-12
