"""The presets: which scenes a dataset holds."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from usseg.rig import PAPER_RIG, Rig
from usseg.simulate import sampling
from usseg.simulate.actor import Actor
from usseg.simulate.air import Air
from usseg.simulate.body import Person
from usseg.simulate.hardware import Hardware
from usseg.simulate.mocap import Mocap
from usseg.simulate.room import Room, chair_under
from usseg.simulate.sampling import Stage, new_seed
from usseg.simulate.scene import Scene

PRESETS = {"wide": 10_000, "paper": 46_500, "shifted": 5_000, "wide+still": 15_000}
"""Each preset's default number of pings."""
MAX_PINGS = 100_000_000

_PAPER_MOTIONS = ("standing", "sitting", "walking", "running")
_PAPER_ROOMS = 4
_PAPER_STAGE = Stage(1.0, 3.0, 35)
_WIDE_STAGE = Stage(0.7, 3.5, 42)
_WIDE_MOTIONS = (
    *("walking", "standing", "sitting", "running", "waving", "empty", "crouching"),
    *("walking", "falling", "sitting", "lying", "standing", "walking", "empty"),
)
# What is easily confused: an empty room that has changed, and someone who only breathes.
_STILL_TURNS = ("moved", "sitting", "chair", "moved", "lying", "moved", "sitting", "chair", "standing")
# Keeps each kind of draw in a random stream of its own.
_PERSON, _ROOM, _CLIP, _HARDWARE = range(4)


@dataclass(frozen=True)
class Take:
    """One clip of a dataset: its scene, its empty-room reference, and its names in `clips.csv`."""

    scene: Scene
    reference: Scene
    person: str
    room: str
    motion: str


@dataclass(frozen=True)
class Plan:
    """A dataset as a sequence of takes, each drawn when asked for and apart from the others."""

    preset: str = "wide"
    people: int | None = None
    """How many named people share the clips. By default, six for `paper`, or else one for four clips."""
    pings: int | None = None
    """In all clips together, not counting references."""
    seed: int = 0
    rig: Rig = PAPER_RIG
    mocaps: tuple[Mocap, ...] = ()
    """Captured motion, for every third clip or, in `shifted`, for all."""

    def __post_init__(self) -> None:
        if self.preset not in PRESETS:
            raise ValueError(f"unknown preset {self.preset!r}; use one of {', '.join(PRESETS)}")
        if self.seed < 0:
            raise ValueError(f"the seed must be 0 or more, not {self.seed}")
        if not 1 <= self.total_pings <= MAX_PINGS:
            raise ValueError(f"pings must be from 1 to {MAX_PINGS:,}, not {self.total_pings:,}")
        if not 1 <= self.total_people <= self.total_pings:
            raise ValueError(f"people must be from 1 to the number of pings in all, {self.total_pings}")

    @property
    def total_pings(self) -> int:
        """`pings`, or the preset's default."""
        return PRESETS[self.preset] if self.pings is None else self.pings

    @property
    def total_people(self) -> int:
        """`people`, or the preset's default."""
        if self.people is not None:
            return self.people
        return min(6 if self.preset == "paper" else max(2, self.total_pings // 200), self.total_pings)

    def __len__(self) -> int:
        pings_a_clip = 200 if self.preset == "paper" else 50
        return self.total_people * max(1, round(self.total_pings / self.total_people / pings_a_clip))

    def __iter__(self) -> Iterator[Take]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> Take:
        index = range(len(self))[index]
        number, turn = divmod(index, len(self) // self.total_people)
        pings = (self.total_pings + index) // len(self)
        person = self._person(self._rng(_PERSON, number))
        if self.preset == "paper":
            room = (number + turn // len(_PAPER_MOTIONS) + turn) % _PAPER_ROOMS
            scene, reference = self._paper_scene(index, person, room)
        else:
            room = index
            scene, reference = self._wide_scene(index, person)
        motion = scene.actors[0].motion if scene.actors else "empty"
        prefix = f"{self.preset}{self.seed}"
        return Take(
            dataclasses.replace(scene, pings=pings),
            reference,
            f"{prefix}-person{number}",
            f"{prefix}-room{room}",
            motion if isinstance(motion, str) else "mocap",
        )

    def _rng(self, stream: int, index: int) -> np.random.Generator:
        return np.random.default_rng([list(PRESETS).index(self.preset), stream, index, self.seed])

    def _person(self, rng: np.random.Generator) -> Person:
        return sampling.unusual_person(rng) if self.preset == "shifted" else sampling.random_person(rng)

    def _motion(self, rng: np.random.Generator, index: int, built_in: str) -> str | Mocap:
        if self.mocaps and (self.preset == "shifted" or index % 3 == 0):
            return self.mocaps[rng.integers(len(self.mocaps))]
        return built_in

    def _paper_scene(self, index: int, person: Person, room_number: int) -> tuple[Scene, Scene]:
        """One rig, carried between four rooms, each with one reference."""
        stage = _PAPER_STAGE.within(self.rig)
        rng = self._rng(_ROOM, room_number)
        aisle = np.column_stack([np.zeros(12), np.linspace(0, stage.far, 12)])
        floor = np.vstack([aisle, *(aisle * 0.7 + (side, 0.6) for side in (-0.7, -0.35, 0.35, 0.7))])
        room = sampling.random_room(rng, floor, pieces=8)
        hardware = Hardware(height=rng.uniform(0.9, 1.1), seed=new_seed(self._rng(_HARDWARE, 0)))
        air = Air(temperature=rng.uniform(19, 25), humidity=rng.uniform(35, 60))
        reference = Scene((), room, air, hardware, self.rig, pings=40, seed=new_seed(rng))

        rng = self._rng(_CLIP, index)
        turn = index % (len(self) // self.total_people)
        motion = self._motion(rng, index, _PAPER_MOTIONS[turn % len(_PAPER_MOTIONS)])
        actors = (_placed(rng, person, motion, stage, room),)
        air = dataclasses.replace(
            air, temperature=air.temperature + rng.uniform(-1.5, 1.5), drift=rng.uniform(-0.1, 0.1)
        )
        return Scene(actors, _seated(room, actors), air, hardware, self.rig, seed=new_seed(rng)), reference

    def _wide_scene(self, index: int, person: Person) -> tuple[Scene, Scene]:
        """A new rig, room and reference for each clip."""
        rng = self._rng(_CLIP, index)
        stage = _WIDE_STAGE.within(self.rig)
        turns = _WIDE_MOTIONS + (_STILL_TURNS if self.preset == "wide+still" else ())
        built_in = turns[index % len(turns)]
        if index % len(turns) >= len(_WIDE_MOTIONS):
            return self._still_scene(rng, person, stage, built_in)
        actors: tuple[Actor, ...] = ()
        if built_in != "empty":
            actors = (_placed(rng, person, self._motion(rng, index, built_in), stage),)
            # Companions appear in no other clip, so that a split by person stays clean.
            for _ in range(rng.choice(3, p=[0.76, 0.18, 0.06])):
                built_in = str(rng.choice([name for name in _WIDE_MOTIONS if name != "empty"]))
                motion = self._motion(rng, index, built_in)
                companion = sampling.random_actor(rng, self._person(rng), motion, stage, others=actors)
                actors += (companion,) if companion else ()

        return self._in_new_room(rng, actors, seat_was_there=0.7, rearranged=0.2 if actors else 0.4)

    def _still_scene(
        self, rng: np.random.Generator, person: Person, stage: Stage, turn: str
    ) -> tuple[Scene, Scene]:
        if turn == "moved":
            return self._in_new_room(rng, (), seat_was_there=0, rearranged=1)
        actor = _placed(rng, person, "sitting" if turn == "chair" else turn, stage)
        actors = (dataclasses.replace(actor, restlessness=0),)
        if turn != "chair":
            return self._in_new_room(rng, actors, seat_was_there=0.7, rearranged=0.2)
        # Elsewhere a chair that is brought in always has its sitter, and would be learned as one.
        scene, reference = self._in_new_room(rng, actors, seat_was_there=0, rearranged=0.2)
        return dataclasses.replace(scene, actors=()), reference

    def _in_new_room(
        self, rng: np.random.Generator, actors: tuple[Actor, ...], *, seat_was_there: float, rearranged: float
    ) -> tuple[Scene, Scene]:
        """A scene and its reference, given two chances for how the furniture was then."""
        bare = sampling.random_room(rng, sampling.footprint(actors), pieces=int(rng.integers(1, 9)))
        room = _seated(bare, actors)
        air, hardware = sampling.random_air(rng), sampling.random_hardware(rng)
        scene = Scene(actors, room, air, hardware, self.rig, seed=new_seed(rng))
        earlier = room if rng.random() < seat_was_there else bare
        if rng.random() < rearranged:
            earlier = _rearranged(rng, earlier)
        return scene, dataclasses.replace(scene.emptied(cooler=rng.uniform(-3, 3)), room=earlier)


def _placed(
    rng: np.random.Generator, person: Person, motion: str | Mocap, stage: Stage, room: Room | None = None
) -> Actor:
    actor = sampling.random_actor(rng, person, motion, stage, room=room)
    # A rig that sees only a sliver of floor still gets its person, in the middle of that.
    middle = (0.0, (stage.near + stage.far) / 2)
    return actor or Actor(person, motion, middle, rng.uniform(0, 360), (0.3, 0.15), seed=new_seed(rng))


def _seated(room: Room, actors: tuple[Actor, ...]) -> Room:
    chairs = tuple(chair_under(actor) for actor in actors if actor.motion == "sitting")
    return dataclasses.replace(room, furniture=room.furniture + chairs)


def _rearranged(rng: np.random.Generator, room: Room) -> Room:
    """The room with the nearest of its light pieces somewhere else."""
    light = [piece for piece in room.furniture if piece.kind in ("chair", "box", "table")]
    if not light:
        return room
    piece = min(light, key=lambda piece: np.hypot(*piece.place))
    x, y = (piece.place + rng.normal(0, 0.35, 2)).tolist()
    moved = dataclasses.replace(piece, place=(x, max(y, 0.8)), heading=piece.heading + rng.normal(0, 40))
    return dataclasses.replace(room, furniture=tuple(moved if p is piece else p for p in room.furniture))
