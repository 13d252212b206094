"""Random people, hardware, rooms and places."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from usseg.rig import Rig
from usseg.simulate.actor import Actor
from usseg.simulate.air import Air
from usseg.simulate.body import Clothing, Person
from usseg.simulate.hardware import Hardware
from usseg.simulate.mocap import Mocap
from usseg.simulate.room import FURNITURE_SIZES, Furniture, Room
from usseg.simulate.shapes import rotation

# Long enough for a fall to end and a loop to close.
_REHEARSAL = np.linspace(0, 8, 24)
_ELBOW_ROOM = 0.15
_FURNITURE = ("chair", "chair", "table", "cabinet", "shelves", "sofa", "box")


def new_seed(rng: Generator) -> int:
    """A seed for one part of a scene."""
    return int(rng.integers(1 << 62))


def log_uniform(rng: Generator, low: float, high: float) -> float:
    """A number as likely to lie within any ratio as within any other."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def random_person(rng: Generator) -> Person:
    """An adult in anything from a leather jacket to a woollen jumper."""
    return Person(
        height=rng.uniform(1.5, 1.95),
        girth=rng.uniform(0.88, 1.35),
        legs=rng.uniform(0.95, 1.05),
        shoulders=rng.uniform(0.92, 1.08),
        clothing=Clothing(
            reflectance=log_uniform(rng, 0.03, 0.7),
            specular=rng.uniform(0.05, 0.95),
            sheen=log_uniform(rng, 1, 16) - 1,
            wrinkles=rng.uniform(0.4, 1),
        ),
        pace=rng.uniform(0.7, 1.3),
        cadence=rng.uniform(0.88, 1.12),
        arm_swing=rng.uniform(0.4, 1.4),
        breath_rate=rng.uniform(0.18, 0.35),
        breath_depth=rng.uniform(0.003, 0.009),
        seed=new_seed(rng),
    )


def unusual_person(rng: Generator) -> Person:
    """Someone whose every proportion, and whose scattering law, `random_person` never gives."""
    person = random_person(rng)

    def either(low: tuple[float, float], high: tuple[float, float]) -> float:
        return rng.uniform(*(low if rng.random() < 0.5 else high))

    return dataclasses.replace(
        person,
        height=either((1.3, 1.47), (1.98, 2.08)),
        girth=either((0.74, 0.85), (1.38, 1.55)),
        legs=either((0.89, 0.94), (1.06, 1.1)),
        shoulders=either((0.84, 0.9), (1.1, 1.18)),
        clothing=dataclasses.replace(person.clothing, law="fibrous"),
    )


def random_hardware(rng: Generator) -> Hardware:
    """A rig of any quality, aimed roughly at a waist 2 m away."""
    height, direct = rng.uniform(0.6, 1.6), log_uniform(rng, 0.8, 5)
    return Hardware(
        height=height,
        tilt=float(np.degrees(np.arctan2(height - 0.9, 2))) + rng.uniform(-8, 8),
        roll=rng.normal(0, 1.5),
        beam_width=rng.uniform(55, 120),
        ringing=rng.uniform(4, 22),
        detuning=rng.uniform(-0.01, 0.01),
        direct=direct,
        gain=log_uniform(rng, 0.03, 0.6) / direct,
        noise=rng.uniform(-82, -62),
        gain_spread=rng.uniform(0.3, 1.5),
        phase_spread=rng.uniform(2, 12),
        clock_error=rng.uniform(-100, 100),
        seed=new_seed(rng),
    )


def random_air(rng: Generator) -> Air:
    """Indoor air, from still to draughty."""
    return Air(rng.uniform(17, 26), rng.uniform(-0.2, 0.2), rng.uniform(30, 70), log_uniform(rng, 1e-5, 8e-5))


@dataclass(frozen=True)
class Stage:
    """Where people's centres may be."""

    near: float
    far: float
    """Metres from the array, along the floor."""
    azimuth: float
    """Degrees to either side."""

    def within(self, rig: Rig) -> Stage:
        """The part of the stage that a rig covers, or as near to that as people can stand."""
        near = max(self.near, rig.ranges[0])
        far = max(min(self.far, rig.ranges[1]), near + 0.5)
        return Stage(near, far, min(self.azimuth, max(0.45 * rig.field_of_view, 8)))

    def holds(self, points: np.ndarray) -> bool:
        """Whether all of (n, 2) floor points are on it."""
        distances, bearings = np.hypot(*points.T), np.degrees(np.arctan2(*points.T))
        return bool(
            np.all((self.near <= distances) & (distances <= self.far) & (abs(bearings) <= self.azimuth))
        )

    def random_place(self, rng: Generator) -> np.ndarray:
        """A floor point, as likely at any ratio of distance as at any other."""
        bearing = np.radians(rng.uniform(-self.azimuth, self.azimuth))
        return log_uniform(rng, self.near, self.far) * np.array([np.sin(bearing), np.cos(bearing)])


def footprint(actors: Sequence[Actor]) -> np.ndarray:
    """The (n, 2) floor points over which the actors' parts pass."""
    return np.vstack(
        [np.zeros((0, 2)), *(a.body(_REHEARSAL).centres[..., :2].reshape(-1, 2) for a in actors)]
    )


def has_space(room: Room, points: np.ndarray) -> bool:
    """Whether (n, 2) floor points are all inside the walls and clear of the furniture."""
    x, y = (points @ rotation(2, room.yaw)[:2, :2]).T
    inside = np.all(np.minimum(np.minimum(x + room.left, room.right - x), room.back - y) > _ELBOW_ROOM)
    return bool(inside) and all(is_clear(piece, points) for piece in room.furniture)


def is_clear(piece: Furniture, points: np.ndarray) -> bool:
    """Whether a piece of furniture keeps out of the way of (n, 2) floor points."""
    local = (points - piece.place) @ rotation(2, piece.heading)[:2, :2]
    half = np.array((piece.size or FURNITURE_SIZES[piece.kind])[:2]) / 2
    return not np.any(np.all(np.abs(local) < half + _ELBOW_ROOM, axis=1))


def random_actor(
    rng: Generator,
    person: Person,
    motion: str | Mocap,
    stage: Stage,
    *,
    room: Room | None = None,
    others: Sequence[Actor] = (),
) -> Actor | None:
    """An actor who stays on the stage, clear of the room and the others; None if there is no such place."""
    taken = footprint(others)[::5]
    if motion in ("falling", "lying"):
        # Nearer than this, the floor is below the picture.
        stage = dataclasses.replace(stage, near=max(stage.near, min(1.6, stage.far - 0.5)))
    for shrink in (1, 0.7, 0.4, 0.1):
        loop = (shrink * rng.uniform(0.5, 1.2), shrink * rng.uniform(0.2, 0.45))
        actor = Actor(person, motion, (0, 0), 0, loop, log_uniform(rng, 0.2, 2), new_seed(rng))
        parts = actor.body(_REHEARSAL)
        centres, outline = parts.centroid()[:, :2], parts.centres[..., :2].reshape(-1, 2)
        for _ in range(60):
            heading = rng.uniform(0, 360)
            turn = rotation(2, heading)[:2, :2].T
            place = stage.random_place(rng) - centres.mean(axis=0) @ turn
            if not stage.holds(centres @ turn + place):
                continue
            points = outline @ turn + place
            apart = np.all(np.linalg.norm(points[::5, None] - taken, axis=-1) > 2 * _ELBOW_ROOM)
            if apart and (room is None or has_space(room, points)):
                return dataclasses.replace(actor, place=(float(place[0]), float(place[1])), heading=heading)
    return None


def random_room(rng: Generator, keep_clear: np.ndarray, pieces: int) -> Room:
    """A room with up to `pieces` of furniture, whose walls and furniture avoid (n, 2) floor points."""
    yaw = rng.uniform(-35, 35) if rng.random() < 0.7 else rng.normal(0, 3)
    x, y = (np.vstack([keep_clear, [0, 1]]) @ rotation(2, yaw)[:2, :2]).T
    carpeted = rng.random() < 0.4
    room = Room(
        left=max(rng.uniform(0.9, 3.5), 0.35 - float(x.min())),
        right=max(rng.uniform(0.9, 3.5), 0.35 + float(x.max())),
        back=max(rng.uniform(2.4, 5.5), 0.35 + float(y.max())),
        ceiling=rng.uniform(2.4, 3.2),
        yaw=yaw,
        wall_reflection=rng.uniform(0.4, 0.95),
        floor_reflection=rng.uniform(0.1, 0.4) if carpeted else rng.uniform(0.7, 0.97),
        wall_roughness=log_uniform(rng, 0.002, 0.04),
        floor_roughness=log_uniform(rng, 0.01, 0.08) if carpeted else log_uniform(rng, 0.001, 0.01),
        seed=new_seed(rng),
    )
    furniture: list[Furniture] = []
    for _ in range(6 * pieces):
        piece = _random_furniture(rng, room)
        taken = np.vstack([keep_clear, [(0, 0), (0, 0.4), (0, 0.8)], *(other.place for other in furniture)])
        if len(furniture) < pieces and is_clear(piece, taken):
            furniture.append(piece)
    return dataclasses.replace(room, furniture=tuple(furniture))


def _random_furniture(rng: Generator, room: Room) -> Furniture:
    kind = str(rng.choice(_FURNITURE))
    width, depth, height = (np.array(FURNITURE_SIZES[kind]) * rng.uniform(0.8, 1.2, 3)).tolist()
    x = rng.uniform(-min(room.left, 2.8) + 0.3, min(room.right, 2.8) - 0.3)
    y = rng.uniform(0.7, min(room.back, 3.9) - 0.3)
    heading = rng.uniform(0, 360)
    if kind in ("cabinet", "shelves", "sofa"):
        against_walls = [
            (depth / 2 - room.left, y, -90),
            (room.right - depth / 2, y, 90),
            (x, room.back - depth / 2, 180),
        ]
        x, y, heading = against_walls[rng.integers(3)]
    x, y, _ = (rotation(2, room.yaw) @ [x, y, 0]).tolist()
    soft = kind == "sofa" or rng.random() < 0.2
    return Furniture(
        kind,
        (x, y),
        heading + room.yaw,
        (width, depth, height),
        reflection=rng.uniform(0.1, 0.4) if soft else rng.uniform(0.5, 0.95),
        roughness=log_uniform(rng, 0.03, 0.2) if soft or kind == "shelves" else log_uniform(rng, 0.005, 0.06),
        seed=new_seed(rng),
    )
