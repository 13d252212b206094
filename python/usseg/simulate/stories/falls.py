"""Falls, timed by mechanics: a rod that topples or slips, and a weight that drops."""

import numpy as np
from numpy.random import Generator

from usseg.simulate.stories import poses
from usseg.simulate.stories.episodes import APPROACH, RISING_SECONDS, Beat, Episode, Performer, Support
from usseg.simulate.stories.keys import Key, Place, pair
from usseg.simulate.stories.motions import Fidget, Keyframes, through
from usseg.simulate.stories.truth import LYING

GRAVITY = 9.81
FROM_FEET = ("topple", "trip", "slip", "crumple", "slump", "stagger")
FALLS = (*FROM_FEET, "off-seat", "off-bed")
_IN_STRIDE = ("trip", "slip")
# Metres that a walker's momentum carries them on while they fall.
_SKID = 0.4
# The most speed, in m/s, that a fall has from anything but gravity.
_STRIDE_SPEED = 1.5
_PROGRESS = np.linspace(0, 1, 14)


def rod_times(angles: np.ndarray, length: float, rate: float, *, slipping: bool = False) -> np.ndarray:
    """When a rod that starts upright at `rate` radians a second reaches each angle, from its energy.

    It pivots on its foot or, if `slipping`, has nothing to hold that.
    """
    fine = np.linspace(0, angles[-1], 400)
    middles = (fine[1:] + fine[:-1]) / 2
    # Moments of inertia are over mass × length².
    first, inertia = (1 / 12, 1 / 12 + np.sin(middles) ** 2 / 4) if slipping else (1 / 3, 1 / 3)
    rates = np.sqrt((first * rate**2 + GRAVITY / length * (1 - np.cos(middles))) / inertia)
    return np.interp(angles, fine, np.append(0, np.cumsum(np.diff(fine) / rates)))


def fall(performer: Performer, way: str) -> Episode:
    """One of `FROM_FEET`, with the rest on the floor after it and the getting up."""
    rng, start = performer.rng, performer.upright()
    direction = {"trip": rng.normal(0, 12), "slip": 180 + rng.normal(0, 20)}.get(way, rng.uniform(-180, 180))
    before: tuple[Beat, ...] = ()
    if way == "stagger":
        steps = [_lurch(rng, start, direction, count) for count in (1, 2)]
        before, start = (Beat(through(start, *((0.5, key) for key in steps))),), steps[-1].but(roll=0)
    start = start.tipping(direction)
    if way == "slip":
        start = performer.skeleton.by_hips(start)
    buckles = way in ("crumple", "slump")
    # A body comes to rest on its front, back or side, whichever is nearest.
    spin = 90 * round(-direction / 90) + rng.normal(0, 8)
    rest = poses.lying(rng, performer.skeleton, spin, sprawl=0.5 if buckles else 1).at_root_of(start)
    rest = rest.plus(y=_SKID * (way in _IN_STRIDE))
    times, keys = (_buckling if buckles else _toppling)(performer, way, start, rest)
    return _fallen(performer, before, times, keys, run_up=way in _IN_STRIDE)


def fall_off_seat(performer: Performer, seat: Support) -> Episode:
    """Sitting down, and later keeling over forwards, onto the knees and then the floor."""
    rng, height, sitting = performer.rng, performer.person.height, performer.sit(seat)
    seated = sitting.rests[0]
    slumped = seated.plus(pitch=20, leg_forward=20, bend=15).but(nod=35)
    knees = slumped.but(pitch=55, leg_forward=100, knee=140, ankle=-40, y=0.2 * height - APPROACH, seat=0)
    rest = poses.lying(rng, performer.skeleton, float(rng.choice([-90, 0, 90])), sprawl=0.4)
    rest = rest.but(heading=rng.normal(0, 15), y=0.55 * height - APPROACH)
    sliding = slumped.towards(knees, _PROGRESS[:-1]).but(seat=seated["seat"] * (1 - _PROGRESS[:-1] ** 2))
    times = 1 + rod_times(np.linspace(0, np.pi / 2, 2 * len(_PROGRESS) - 1), height, 0.5)
    keys = [seated, sliding, knees.towards(rest, _PROGRESS)]
    return _fallen(performer, _resting(performer, sitting), np.append(0, times), keys)


def fall_off_bed(performer: Performer, bed: Support) -> Episode:
    """Lying down, and later rolling over the edge."""
    rng, skeleton, lying = performer.rng, performer.skeleton, performer.lie(bed)
    in_bed = lying.rests[0]
    brink = poses.lying(rng, skeleton, -90 * bed.head_side, sprawl=0).at_root_of(in_bed)
    rest = poses.lying(rng, skeleton, poses.PRONE, sprawl=0.1).at_root_of(in_bed).but(y=0.15)
    left = in_bed["ground"] * (1 - _PROGRESS**2)
    falling = brink.but(y=0.08 - APPROACH).towards(rest, _PROGRESS).but(ground=left, seat=left)
    times = 2 + np.sqrt(2 * in_bed["ground"] / GRAVITY) * _PROGRESS
    return _fallen(performer, _resting(performer, lying), np.append(0, times), [in_bed, falling])


def _lurch(rng: Generator, start: Key, direction: float, count: int) -> Key:
    """Off balance, after some steps in a direction."""
    x, y = Place(heading=direction).carry((0, 0.3 * count))
    thighs, knees = (angles[:: (-1) ** count] for angles in (pair(22, -8), pair(35, 8)))
    reeling = start.but(bend=rng.uniform(0, 30), roll=rng.normal(0, 5), arm_out=poses.either(rng, 15, 70))
    return reeling.but(x=x, y=y, leg_forward=thighs, knee=knees)


def _toppling(performer: Performer, way: str, start: Key, rest: Key) -> tuple[np.ndarray, list[Key]]:
    rng = performer.rng
    rate = rng.uniform(*{"trip": (0.7, 1.3), "slip": (0.2, 0.4)}.get(way, (0.25, 0.6)))
    times = rod_times(_PROGRESS * np.pi / 2, performer.person.height, rate, slipping=way == "slip")
    skidding = rest["y"] + (1 - times / times[-1]) ** 2 * (start["y"] - rest["y"])
    keys = start.towards(rest, _PROGRESS**2).but(pitch=_PROGRESS * rest["pitch"], y=skidding)
    # Someone who faints does nothing to save themselves.
    flail = np.sin(np.pi * times / times[-1]) ** 2 * (way != "topple")
    arms, knees, thighs = (poses.either(rng, *span) * flail for span in ((20, 70), (5, 45), (0, 30)))
    return times, [keys.plus(arm_forward=arms, knee=knees, leg_forward=thighs)]


def _buckling(performer: Performer, way: str, start: Key, rest: Key) -> tuple[np.ndarray, list[Key]]:
    rng, person = performer.rng, performer.person
    thigh, shin = rng.uniform(60, 85), 45
    squat = poses.bent(start, lean=0, thigh=thigh, shin=shin, bend=40, nod=30, arm_forward=25)
    drop = person.leg_length * (1 - np.cos(np.radians([thigh, shin])).mean())
    # Legs that give way still bear some of the weight; in a slump, nearly all.
    share, rate = (rng.uniform(0.4, 0.8), 1.6) if way == "crumple" else (rng.uniform(0.01, 0.04), 0.5)
    sink = np.sqrt(2 * drop / (share * GRAVITY))
    tipping = rod_times(_PROGRESS * np.pi / 2, 0.65 * person.height, rate)
    over = squat.towards(rest, _PROGRESS**3).but(pitch=_PROGRESS * rest["pitch"])
    return np.append(sink * _PROGRESS[:-1], sink + tipping), [start.towards(squat, _PROGRESS[:-1]), over]


def _resting(performer: Performer, episode: Episode) -> tuple[Beat, ...]:
    stay = Fidget(performer.rng, episode.rests[0], performer.rng.uniform(3, 6), 0.4)
    return (*episode.arrive, Beat(stay, episode.posture))


def _fallen(
    performer: Performer,
    before: tuple[Beat, ...],
    times: np.ndarray,
    keys: list[Key],
    *,
    run_up: bool = False,
) -> Episode:
    """The episode whose fall passes through keys at these times, or later where gravity would be slower."""
    path = Key(np.hstack([key.values for key in keys]))
    centres = performer.skeleton.shapes(path.stance()).centroid()
    free_fall = np.sqrt(2 * (np.maximum.accumulate(centres[:, 2]) - centres[:, 2]) / GRAVITY)
    speeds = np.hypot(_STRIDE_SPEED, GRAVITY * (free_fall[1:] + free_fall[:-1]) / 2)
    least = np.maximum(np.diff(free_fall), np.linalg.norm(np.diff(centres, axis=0), axis=1) / speeds)
    times = np.append(0, np.maximum(np.diff(times), least).cumsum())
    plunge = Beat(Keyframes(times, keys, lands=True), event="fell")
    rng, landed = performer.rng, performer.skeleton.by_hips(Key(path.values[:, -1:]))
    rest = landed.plus(glance=rng.normal(0, 15), elbow=poses.either(rng, 0, 10))
    rebound = landed.plus(ground=0.015, knee=poses.either(rng, 2, 12))
    settle = Beat(through(landed, (0.12, rebound), (0.15, landed), (0.5, rest)), LYING)
    up = performer.move(
        rest, *zip(RISING_SECONDS, performer.rising(rest), strict=True), haste=rng.uniform(0.6, 1.2)
    )
    return Episode((*before, plunge, settle), LYING, (rest,), (Beat(up, event="got_up"),), run_up)
