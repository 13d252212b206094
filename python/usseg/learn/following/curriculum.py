"""The stories that follow-net learns from. What is rare in life but must be got right comes often."""

import dataclasses
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.random import Generator

from usseg.dsp import cells, focusing
from usseg.rig import PAPER_RIG, Rig
from usseg.simulate.presets import Plan
from usseg.simulate.stories.captured import Repertoire
from usseg.simulate.stories.cast import FOR_GOOD, Role, Step
from usseg.simulate.stories.catalogue import RECIPES, random_recipe
from usseg.simulate.stories.falls import FROM_FEET
from usseg.simulate.stories.families import TRAINING_FAMILIES, Families, Streams, pick
from usseg.simulate.stories.figure import MOVING
from usseg.simulate.stories.interference import DISTURBANCES
from usseg.simulate.stories.recipe import EXTRAS, THINGS, Recipe, draw_story
from usseg.simulate.stories.rigs import random_rig
from usseg.simulate.stories.story import Story
from usseg.simulate.world import World

RIGS = {"paper": 0.48, "dense": 0.14, "uma-16": 0.1, "wide": 0.09, "single": 0.15, "line": 0.04}
OTHER_ARRAYS = {"dense": 0.3, "uma-16": 0.4, "wide": 0.3}
BRIEF_RIGS = {"paper": 0.62, "dense": 0.14, "uma-16": 0.07, "wide": 0.06, "single": 0.09, "line": 0.02}
ARRAYS = {"paper": 0.72, "dense": 0.16, "uma-16": 0.06, "wide": 0.06}
QUICK_RIGS = {"paper": 0.76, "dense": 0.16, "uma-16": 0.03, "wide": 0.05}
PLOTS = {"life": 0.3, "fall": 0.17, "chores": 0.1, "still": 0.16, "empty": 0.23, "crossing": 0.04}
MOST_SEARCH_TERMS, MOST_VALUES = 4e6, 12_000
"""Directions × cells × channels, and cells × channels, of a training rig. Larger ones only take longer."""
REFERENCE_SHARE = 0.6
Worlds = tuple[World, World | None]
"""One to learn from, and any reference."""
_ATTEMPTS = 16
_SCENES = Plan("wide+still", pings=5_000_000, seed=2)
_CHORES = (Step("sit", 2), Step("pick-up"), Step("lie", 2), Step("crouch", 1))
_DECOYS = (
    *["moved-furniture"] * 4,
    *["dog", "door"] * 3,
    *THINGS,
    "opened-door",
    "was-there",
    "warmer",
    "nudge",
)


def _story(number: int) -> Worlds:
    """Half a minute or less, on any rig."""
    return _drawn(Streams("training", 1, number), lambda rng: (*_plot(rng), _rig(rng)))


def _scene(number: int) -> Worlds:
    """A few seconds, for the sake of many bodies and poses."""
    take = _SCENES[number * 7919 % len(_SCENES)]
    return take.scene, take.reference


def _glimpse(number: int, rigs: dict[str, float] = OTHER_ARRAYS, seed: int = 3) -> Worlds:
    """The same on other arrays."""
    rig = _rig(Streams("training", 4, number).of("rig"), rigs)
    take = dataclasses.replace(_SCENES, seed=seed, rig=rig)[number * 7919 % len(_SCENES)]
    return take.scene, take.reference


def _brief(number: int) -> Worlds:
    """A few seconds of a lived-in room. Most of what a longer story shows is the same again."""

    def draw(rng: Generator) -> tuple[Recipe, Families, Rig]:
        roles = tuple(_brief_role(rng) for _ in range(rng.choice(5, p=[0.27, 0.44, 0.18, 0.08, 0.03])))
        extras = (
            _some(rng, THINGS, 0.08)
            + _some(rng, EXTRAS, 0.035)
            + (pick(rng, EXTRAS + 2 * THINGS),) * (not roles)
        )
        needs = _some(rng, ("chair", "bed"), 0.4)
        return Recipe("daily", 6, roles, extras, needs), TRAINING_FAMILIES, _rig(rng, BRIEF_RIGS)

    return _drawn(Streams("training", 5, number), draw)


def _brief_role(rng: Generator) -> Role:
    if (share := rng.random()) < 0.55:
        return Role(
            (
                Step(
                    pick(rng, ("sit", "sit", "stand", "sleep", "sleep", "fall")), FOR_GOOD, rng.random() < 0.7
                ),
            )
        )
    return Role() if share < 0.8 else Role((Step("stand", 0.3), _CHORES[rng.integers(len(_CHORES))]))


def _decoy(number: int) -> Worlds:
    """What is most easily taken for a person, mostly with nobody there."""

    def draw(rng: Generator) -> tuple[Recipe, Families, Rig]:
        roles = (_brief_role(rng),) if rng.random() < 0.3 else ()
        extras = pick(rng, _DECOYS), *_some(rng, EXTRAS, 0.02)
        return (
            Recipe("daily", 6, roles, extras, _some(rng, ("bed",), 0.3)),
            TRAINING_FAMILIES,
            _rig(rng, QUICK_RIGS),
        )

    return _drawn(Streams("training", 7, number), draw)


def _nap(number: int) -> Worlds:
    """A pet that lies down, which takes longer than a decoy lasts, and looks like someone who has fallen."""

    def draw(rng: Generator) -> tuple[Recipe, Families, Rig]:
        extras = pick(rng, ("dog", "dog", "cat")), *_some(rng, DISTURBANCES, 0.02)
        return Recipe("empty", 18, (), extras), TRAINING_FAMILIES, _rig(rng, QUICK_RIGS)

    for attempt in range(_ATTEMPTS):
        story, reference = _drawn(Streams("training", 9, _ATTEMPTS * number + attempt), draw)
        earlier, later = story.poses([8, 17])[0].hold
        if earlier == later != MOVING:
            break
    return story, reference


def _watch(number: int) -> Worlds:
    """An empty room, for long enough that the air has drifted and the room model has taken in any change."""

    def draw(rng: Generator) -> tuple[Recipe, Families, Rig]:
        extras = pick(rng, ("nudge", "warmer", "was-there", "door")), *_some(rng, EXTRAS, 0.06)
        return Recipe("empty", 100, (), extras), TRAINING_FAMILIES, PAPER_RIG

    return _drawn(Streams("training", 10, number), draw)


def _company(number: int) -> Worlds:
    """Several people, or one who moves the furniture."""

    def draw(rng: Generator) -> tuple[Recipe, Families, Rig]:
        if number % 12 == 0:
            recipe = dataclasses.replace(RECIPES["tidy"], seconds=40, promise=None)
        else:
            roles = tuple(_brief_role(rng) for _ in range(2 + rng.choice(4, p=[0.5, 0.3, 0.12, 0.08])))
            extras = _some(rng, THINGS, 0.09) + _some(rng, EXTRAS, 0.02)
            recipe = Recipe("daily", 6, roles, extras, _some(rng, ("chair", "bed"), 0.5))
        return recipe, TRAINING_FAMILIES, _rig(rng, QUICK_RIGS)

    return _drawn(Streams("training", 8, number), draw)


def _evening(number: int) -> Worlds:
    """A minute of comings and goings, in which the room model takes in some of those who keep still."""

    def draw(rng: Generator) -> tuple[Recipe, Families, Rig]:
        return random_recipe(rng, 60), TRAINING_FAMILIES, PAPER_RIG

    return _drawn(Streams("training", 11, number), draw)


def _tumble(number: int) -> Worlds:
    """Until just after someone has fallen, or has lain or sat down on purpose."""

    def draw(rng: Generator) -> tuple[Recipe, Families, Rig]:
        role = Role((Step("stand", 0.5), Step(activity, 9)))
        recipe = Recipe(
            "fall", 26, (role,), _some(rng, EXTRAS, 0.02), _some(rng, ("bed",), 0.3), promise=(kind, 22)
        )
        return (
            recipe,
            dataclasses.replace(TRAINING_FAMILIES, fall=(pick(rng, TRAINING_FAMILIES.fall),)),
            _rig(rng, ARRAYS),
        )

    activity, kind = (("fall", "fell"), ("lie", "lay_down"), ("fall", "fell"))[number % 3]
    story, reference = _drawn(Streams("training", 6, number), draw)
    ends = next(event.time for event in story.events() if event.kind == kind)
    return dataclasses.replace(story, seconds=ends + 3), reference


def _desk(number: int) -> Worlds:
    """One microphone, with someone within arm's reach or nobody."""

    def draw(rng: Generator) -> tuple[Recipe, Families, Rig]:
        interval = pick_number(rng, 0.025, 0.04, 0.05, 0.05, 0.1, 0.2)
        rig = Rig(
            base="laptop",
            ping_interval=interval,
            pulse_length=min(pick_number(rng, 0.01, 0.02, 0.1), interval),
            bandwidth=pick_number(rng, 2000, 3000, 4000, 6000),
            ranges=[rng.uniform(0.1, 0.3), pick_number(rng, 0.8, 1, 1, 1.5, 2)],
            field_of_view=140,
            height=rng.uniform(0.7, 1.1),
        )
        roles = (Role((Step(pick(rng, ("sit", "sit", "stand")), FOR_GOOD, rng.random() < 0.7),)),)
        return (
            Recipe("still", 20, roles * (rng.random() < 0.65), _some(rng, EXTRAS, 0.04)),
            TRAINING_FAMILIES,
            rig,
        )

    return _drawn(Streams("training", 2, number), draw)


def _vigil(number: int) -> Worlds:
    """Minutes in which someone keeps still or nobody comes, while the air drifts."""

    def draw(rng: Generator) -> tuple[Recipe, Families, Rig]:
        role = Role((Step(pick(rng, ("sit", "sleep", "sleep", "fall")), FOR_GOOD, True),), arrives=1)
        roles, extras = ((role,), _some(rng, EXTRAS, 0.03)) if number % 3 else ((), (pick(rng, THINGS),))
        return Recipe("still", 150, roles, extras), TRAINING_FAMILIES, PAPER_RIG

    return _drawn(Streams("training", 3, number), draw)


COURSES: dict[str, Callable[[int], Worlds]] = {
    "story": _story,
    "scene": _scene,
    "glimpse": _glimpse,
    "uma-16": partial(_glimpse, rigs={"uma-16": 1}, seed=4),
    "brief": _brief,
    "decoy": _decoy,
    "nap": _nap,
    "watch": _watch,
    "company": _company,
    "evening": _evening,
    "tumble": _tumble,
    "desk": _desk,
    "vigil": _vigil,
}
"""Each is an endless supply, by number."""


def _drawn(
    streams: Streams, draw: Callable[[Generator], tuple[Recipe, Families, Rig]]
) -> tuple[Story, World | None]:
    rng = streams.of("plot")
    while True:
        recipe, families, rig = draw(rng)
        try:
            story = draw_story(f"following-{streams.index}", recipe, streams, families, rig, Repertoire())
        except ValueError:  # The plot does not fit in that rig's view.
            continue
        return story, story.reference() if rng.random() < REFERENCE_SHARE else None


def _one_of(rng: Generator, shares: dict[str, float]) -> str:
    return str(rng.choice(list(shares), p=list(shares.values())))


def _some(rng: Generator, names: Sequence[str], chance: float) -> tuple[str, ...]:
    return tuple(name for name in names if rng.random() < chance)


def _plot(rng: Generator) -> tuple[Recipe, Families]:
    extras, families = _some(rng, EXTRAS, 0.04), TRAINING_FAMILIES
    match _one_of(rng, PLOTS):
        case "life":
            return random_recipe(rng, 16), families
        case "fall":
            way = pick(rng, families.fall)
            lands_by = 14 if way in FROM_FEET else 22
            role = Role((Step("stand", 1), Step("fall", rng.uniform(4, 12)), Step("stand", FOR_GOOD)))
            recipe = Recipe("fall", lands_by + 4, (role,), extras, promise=("fell", lands_by))
            return recipe, dataclasses.replace(families, fall=(way,))
        case "chores":
            steps = tuple(_CHORES[index] for index in rng.permutation(len(_CHORES)))
            needs = _some(rng, ("chair", "bed"), 0.7)
            return Recipe("not-fall", 32, (Role(steps),), extras, needs), families
        case "still":
            activity = pick(rng, ("sit", "sit", "stand", "sleep", "sleep", "fall"))
            role = Role((Step(activity, FOR_GOOD, True),), arrives=None if rng.random() < 0.7 else 1)
            return Recipe("still", 45, (role,), extras), families
        case "empty":
            extras += (pick(rng, EXTRAS + 2 * THINGS),)
            return Recipe("empty", 25, (), extras), families
    return dataclasses.replace(RECIPES["crossing"], seconds=16, extras=extras), families


def _rig(rng: Generator, shares: dict[str, float] = RIGS) -> Rig:
    kind = _one_of(rng, shares)
    if kind == "paper":
        return PAPER_RIG
    if kind == "uma-16":
        return Rig(base="uma-16", bandwidth=pick_number(rng, 5000, 6000))
    if kind == "single" and rng.random() < 0.6:
        slow = pick_number(rng, 0.025, 0.05, 0.05, 0.1, 0.2)
        return Rig(base="laptop", ping_interval=slow, bandwidth=pick_number(rng, 4000, 6000))
    layouts = (kind,) if kind in ("single", "line") else ("built-in", "ring", "grid", "grid", "spiral")
    while True:
        rig = random_rig(rng, dataclasses.replace(TRAINING_FAMILIES, layout=layouts))
        values, is_array = len(cells.cell_ranges(rig)) * rig.mic_count, rig.mic_count > 1
        is_wide = is_array and cells.is_wide(rig)
        if values > MOST_VALUES or (is_wide and values * len(focusing.search(rig).grid) > MOST_SEARCH_TERMS):
            continue
        if kind in ("single", "line") or (is_array and is_wide == (kind == "wide")):
            return rig


def pick_number(rng: Generator, *choices: float) -> float:
    """One of them, as a plain float."""
    return float(np.array(choices)[rng.integers(len(choices))])
