"""Everything that decides one recording."""

import dataclasses
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from usseg.rig import PAPER_RIG, Rig
from usseg.simulate.actor import Actor
from usseg.simulate.air import Air
from usseg.simulate.body import SEGMENTS, build_body
from usseg.simulate.hardware import Hardware, lead_time
from usseg.simulate.room import Room
from usseg.simulate.shapes import Ellipsoids
from usseg.simulate.stories.disturbances import Disturbance
from usseg.simulate.stories.figure import MOVING, Figure, Pose

MAX_PEOPLE = 3


@dataclass(frozen=True)
class Scene:
    """One recording's people, room, air and hardware. Equal scenes give equal recordings."""

    actors: tuple[Actor, ...] = ()
    room: Room = field(default_factory=Room)
    air: Air = field(default_factory=Air)
    hardware: Hardware = field(default_factory=Hardware)
    rig: Rig = PAPER_RIG
    pings: int = 50
    seed: int = 0
    """Chooses the noise, the turbulence and when the first ping leaves."""
    disturbances: ClassVar[tuple[Disturbance, ...]] = ()
    """Only stories have any."""

    def __post_init__(self) -> None:
        if len(self.actors) > MAX_PEOPLE:
            raise ValueError(f"a scene holds at most {MAX_PEOPLE} people, not {len(self.actors)}")
        if self.pings < 1:
            raise ValueError(f"a scene needs at least one ping, not {self.pings}")
        object.__setattr__(self, "hardware", self.hardware.mounted_as(self.rig))

    def emptied(self, pings: int = 10, cooler: float = 0.0) -> Scene:
        """A reference for this scene: another recording, with nobody there and the air `cooler` °C cooler."""
        air = dataclasses.replace(self.air, temperature=self.air.temperature - cooler)
        return dataclasses.replace(self, actors=(), air=air, pings=pings, seed=self.seed + 1)

    def ping_times(self) -> np.ndarray:
        """When each burst leaves the emitter, in seconds from the recording's start."""
        first, interval = self.hardware.ping_clock(self.rig, self.seed)
        return first + interval * np.arange(self.pings)

    @property
    def length(self) -> int:
        """Samples in the recording, which ends at least one interval after the last ping."""
        rig = self.rig
        # A gate that fills the interval needs a little more, for a filter to catch up.
        lingering = lead_time(rig) + rig.emitted.is_coded * rig.emitted.duration
        last_ping = max(rig.block_length, rig.gate[1] + math.ceil(lingering * rig.sample_rate))
        first, interval = self.hardware.ping_clock(rig, self.seed)
        return math.ceil((first + interval * (self.pings - 1)) * rig.sample_rate) + last_ping

    def bodies(self, times: np.ndarray) -> list[Ellipsoids]:
        """Each actor's body in the array's frame, at (times,) seconds."""
        return [actor.body(times).moved(*self.hardware.placement()) for actor in self.actors]

    # What follows is what the renderer asks of a `Story` too.

    @property
    def people(self) -> int:
        """The number of actors."""
        return len(self.actors)

    @property
    def figures(self) -> tuple[Figure, ...]:
        """The actors' surfaces."""
        upright = np.tile(np.eye(3), (1, SEGMENTS, 1, 1))
        return tuple(
            Figure(
                "person", person.clothing, person.seed, build_body(person, upright, np.zeros(1))[0].radii[0]
            )
            for person in (actor.person for actor in self.actors)
        )

    def poses(self, times: np.ndarray) -> list[Pose]:
        """Each actor at (times,) seconds, in the room's frame."""
        return [
            Pose(actor.body(times), np.ones(len(times), bool), np.full(len(times), MOVING))
            for actor in self.actors
        ]

    def rooms(self, times: np.ndarray) -> Iterator[tuple[Room, slice]]:
        """Each state of the room, and which of the times it holds for."""
        moves = sorted(piece.move.time for piece in self.room.furniture if piece.move)
        changes = np.flatnonzero(np.diff(np.searchsorted(moves, times, "right"))) + 1
        for start, stop in itertools.pairwise([0, *changes.tolist(), len(times)]):
            yield self.room.at(times[start]), slice(start, stop)

    def placement(self, time: float) -> tuple[np.ndarray, np.ndarray]:
        """The rotation, and the shift after it, from the room's frame to the array's."""
        return self.hardware.placement()
