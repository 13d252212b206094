"""What someone does at one spot: how they settle, how they rest there, and how they get up again.

An episode starts standing at the origin and facing +y, and ends standing somewhere near. Furniture is behind.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from usseg.simulate.stories import poses
from usseg.simulate.stories.keys import Key, Skeleton, pair
from usseg.simulate.stories.motions import Motion, through
from usseg.simulate.stories.truth import BETWEEN, LYING, SITTING, STANDING

APPROACH = 0.32
"""Metres from a piece of furniture's edge to where one stands to use it."""
RISING_SECONDS = [0.7, 1.2, 1.4, 0.7, 0.6, 1.4]
_CUSHION = 0.02


class Beat(NamedTuple):
    """A motion, and the truth about it."""

    motion: Motion
    posture: int = BETWEEN
    event: str | None = None
    """What has happened when it ends."""


@dataclass(frozen=True)
class Episode:
    """The beats before and after a rest of any length."""

    arrive: tuple[Beat, ...]
    posture: int
    rests: tuple[Key, ...]
    """Poses to shift between, from and back to the first. With none, the arrival's last pose is held."""
    depart: tuple[Beat, ...] = ()
    run_up: bool = False
    """Whether it starts in mid-stride."""


class Support(NamedTuple):
    """Something to sit or lie on, whose front edge is `APPROACH` behind the origin."""

    height: float
    depth: float
    length: float
    recline: float = 4.0
    """How many degrees a sitter can lean back."""
    head_side: int = 1
    """1 to lie with the head to the sitter's left, -1 to the right."""


class Performer:
    """Makes one person's episodes, each a little different."""

    def __init__(self, rng: Generator, skeleton: Skeleton, tempo: float) -> None:
        self.rng, self.skeleton, self.person, self._tempo = rng, skeleton, skeleton.person, tempo

    def upright(self) -> Key:
        """Standing with the arms down."""
        return poses.standing(self.rng, self.person, arms_down=True)

    def move(self, start: Key, *steps: tuple[float, Key], haste: float = 1.0) -> Motion:
        """Through some keys, at about this person's tempo."""
        return through(start, *steps, tempo=haste * self._tempo * self.rng.uniform(0.85, 1.15))

    def stand(self) -> Episode:
        """Standing about, with changes of weight and of what the arms do."""
        start = self.upright()
        return Episode((), STANDING, (start, *(poses.standing(self.rng, self.person) for _ in range(3))))

    def wave(self) -> Episode:
        """Waving, or reaching up for something."""
        rng, start = self.rng, self.upright()
        raised = pair(*[(0, 1), (1, 0), (1, 1)][rng.integers(3)])
        out = rng.uniform(70, 150)
        up = start.plus(arm_out=raised * out, arm_twist=-90 * raised, elbow=raised * (160 - out))
        swings = [
            (rng.uniform(0.25, 0.4), up.plus(elbow=raised * 24 * (-1) ** n)) for n in range(rng.integers(8))
        ]
        return Episode(
            (Beat(self.move(start, (0.8, up), *swings, (0.4, up), (0.9, start)), STANDING),),
            STANDING,
            (start,),
        )

    def pick_up(self) -> Episode:
        """Reaching to the floor, from the hips, from the knees or with both."""
        rng, start = self.rng, self.upright()
        squat = rng.random()
        lean = 75 - 35 * squat
        reach = pair(*[(0.5, 1), (1, 0.5), (1, 1)][rng.integers(3)])
        low = poses.bent(
            start,
            lean=lean,
            thigh=18 + 75 * squat,
            shin=5 + 28 * squat,
            bend=28,
            nod=-15,
            arm_forward=(lean + 38) * reach,
        )
        holding = start.but(arm_forward=12, elbow=85 * reach)
        motion = self.move(start, (1.1, low), (rng.uniform(0.2, 1.5), low.plus(twist=8)), (1.2, holding))
        return Episode((Beat(motion, event="bent"),), STANDING, (holding,))

    def crouch(self) -> Episode:
        """Squatting, kneeling, or on hands and knees."""
        rng, start = self.rng, self.upright()
        squat = poses.bent(
            start,
            lean=rng.uniform(15, 35),
            thigh=rng.uniform(85, 112),
            shin=36,
            bend=rng.uniform(5, 25),
            arm_forward=rng.uniform(30, 70),
            elbow=poses.either(rng, 20, 80),
        )
        start = self.skeleton.by_hips(start)
        kneel = poses.half_kneeling(rng, start)
        fours = poses.on_all_fours(kneel.plus(y=0.1))
        way = [[squat], [squat], [kneel], [kneel, poses.stepping_through(fours, kneel), fours]][
            rng.integers(4)
        ]
        return self._there_and_back([start, *way], [1.2, 0.6, 0.6][: len(way)], BETWEEN, "crouched")

    def sit(self, seat: Support) -> Episode:
        """On furniture, or on nothing that the room shows. Some drop into it."""
        rests = [self.seated(seat) for _ in range(3)]
        return self._there_and_back(
            [*self._lowering(seat), rests[0]], [0.9, 0.5, 0.6], SITTING, "sat_down", rests
        )

    def sit_on_floor(self) -> Episode:
        """By way of a squat."""
        rests = [
            poses.sitting_on_floor(self.rng, self.person).but(y=-0.3 * self.person.height) for _ in range(3)
        ]
        return self._there_and_back(
            [*self._squatting(), rests[0]], [1.3, 0.7, 0.7], SITTING, "sat_down", rests
        )

    def lie_on_floor(self) -> Episode:
        """Forwards over the knees, or backwards from sitting."""
        rng, height = self.rng, self.person.height
        if rng.random() < 0.5:
            rest = poses.lying(rng, self.skeleton, float(rng.choice([-180, -90, 0, 90, 180])), sprawl=0.5)
            keys = self.rising(rest)[::-1]
            return self._there_and_back(
                [*keys, rest], [0.85 * s for s in RISING_SECONDS[::-1]], LYING, "lay_down"
            )
        sat = poses.sitting_on_floor(rng, self.person).but(y=-0.3 * height)
        rest = poses.lying(rng, self.skeleton, poses.SUPINE + rng.choice([-90, 0, 0, 90]), sprawl=0.5)
        rest = rest.but(pitch=-rest["pitch"], spin=rest["spin"] - 180, y=sat["y"])
        return self._there_and_back([*self._squatting(), sat, rest], [1.3, 0.7, 0.6, 1.9], LYING, "lay_down")

    def lie(self, bed: Support) -> Episode:
        """Sitting on the edge, swinging the legs up, and rolling over."""
        rng, side = self.rng, 90.0 * bed.head_side
        keys = [*self._lowering(bed), self.seated(bed).but(pitch=0)]
        edge = keys[-1].tipping(side)
        # The head must clear the headboard.
        x = bed.head_side * max(0, 0.5 * self.person.height + 0.08 - bed.length / 2)
        curled = edge.but(
            pitch=86,
            leg_forward=70,
            leg_out=0,
            knee=80,
            bend=8,
            arm_forward=60,
            arm_twist=0,
            arm_out=0,
            elbow=90,
            x=x,
        )
        rests = [
            poses.lying(rng, self.skeleton, -side * turn, sprawl=0)
            .at_root_of(curled)
            .but(y=-APPROACH - min(bed.depth / 2, 0.55), ground=bed.height - _CUSHION)
            for turn in rng.choice([0, 1, 1, 2, 2, 2, 3] if bed.depth > 0.8 else [1, 2], 3)
        ]
        keys += [edge, edge.towards(curled, 0.5).but(knee=85, arm_forward=60, arm_twist=0), curled, rests[0]]
        # The two statements of one pose on the edge must not be interpolated between.
        down, along = keys[:4], keys[4:]
        sit, lie = (
            self._there_and_back(down, [0.9, 0.5, 0.6], SITTING, None),
            self._there_and_back(along, [0.8, 0.8, 1.5], LYING, "lay_down"),
        )
        return Episode(sit.arrive + lie.arrive, LYING, tuple(rests), lie.depart + sit.depart)

    def seated(self, seat: Support) -> Key:
        """A way of sitting with the knees clear of the edge."""
        inset = min(0.34 * self.person.leg_length, seat.depth - 0.15)
        return poses.sitting(self.rng, self.person, seat.height - _CUSHION, seat.recline).but(
            y=-APPROACH - inset
        )

    def rising(self, lying: Key) -> list[Key]:
        """The keys from lying on the floor, anchored at the hips, to standing, `RISING_SECONDS` apart."""
        back = 0.1 * self.person.height * np.exp(1j * np.radians(lying["heading"] - 90))
        spin = 360 * np.round(lying["spin"] / 360)
        tucked = lying.but(
            spin=0.85 * lying["spin"] + 0.15 * spin,
            arm_out=5,
            arm_forward=0,
            arm_twist=40,
            elbow=30,
            leg_out=2,
        )
        prone = tucked.but(
            pitch=88,
            spin=spin,
            bend=-8,
            arm_forward=-50,
            arm_out=15,
            arm_twist=0,
            elbow=130,
            leg_forward=5,
            knee=20,
            ankle=-60,
        )
        fours = poses.on_all_fours(lying.plus(x=back.real, y=back.imag))
        kneel = poses.half_kneeling(self.rng, fours)
        keys = [prone, fours, poses.stepping_through(fours, kneel), kneel, self.upright().at_root_of(lying)]
        return [tucked, *(key.but(spin=spin) for key in keys)]

    def _lowering(self, seat: Support) -> list[Key]:
        """From standing to just touching a seat, with the weight kept over the feet."""
        start, seated = self.upright(), self.seated(seat)
        half = poses.bent(start, lean=32, thigh=50, shin=14, arm_forward=35, elbow=30, y=-0.12)
        return [
            self.skeleton.by_hips(start),
            self.skeleton.by_hips(half),
            seated.plus(pitch=25, leg_forward=25),
        ]

    def _squatting(self) -> list[Key]:
        start = self.upright()
        squat = poses.bent(start, lean=30, thigh=108, shin=30, bend=20, arm_forward=55, elbow=25)
        rocked = poses.bent(start, lean=12, thigh=140, shin=0, bend=25, arm_forward=-15, elbow=25)
        return [self.skeleton.by_hips(key) for key in (start, squat, rocked)]

    def _there_and_back(
        self,
        keys: list[Key],
        seconds: list[float],
        posture: int,
        event: str | None,
        rests: list[Key] | None = None,
    ) -> Episode:
        # One time in four it is done abruptly, which is the hardest to tell from a fall.
        haste = 1.6 if self.rng.random() < 0.25 else 1.0
        down = self.move(keys[0], *zip(seconds, keys[1:], strict=True), haste=haste)
        up = self.move(keys[-1], *zip(seconds[::-1], keys[-2::-1], strict=True))
        return Episode((Beat(down, event=event),), posture, tuple(rests or keys[-1:]), (Beat(up),))
