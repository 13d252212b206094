"""The fixed stories on which models are scored, and a smaller set on which to tune them."""

import dataclasses
from collections.abc import Iterator
from functools import cache

from usseg.rig import PAPER_RIG
from usseg.simulate.stories.cast import FOR_GOOD, Role, Step
from usseg.simulate.stories.catalogue import RECIPES
from usseg.simulate.stories.falls import FROM_FEET
from usseg.simulate.stories.families import BENCHMARK_FAMILIES, TRAINING_FAMILIES, Families, Streams
from usseg.simulate.stories.recipe import EXTRAS, Recipe, draw_story
from usseg.simulate.stories.story import Story

_FALLER = Role((Step("stand", 1), Step("fall", 6), Step("stand", FOR_GOOD)))
_POTTERER = Role((Step("sit", 2), Step("pick-up"), Step("lie", 2), Step("crouch", 1)))
_SETTLING_SECONDS = 30


@cache
def benchmark() -> tuple[Story, ...]:
    """About three and a half hours that no training draws. It uses no captured motion."""
    return _draw("benchmark", BENCHMARK_FAMILIES, 1.0)


@cache
def tuning_set() -> tuple[Story, ...]:
    """The same kinds of scene in a third of the time, with other people, rooms and rigs."""
    return _draw("tuning", TRAINING_FAMILIES, 1 / 3)


def _draw(name: str, families: Families, share: float) -> tuple[Story, ...]:
    # The built-in rigs are left to training, and one microphone or a line cannot place a person.
    unseen = families.without("built-in", "single", "line")
    stories = []
    for index, (recipe, ways) in enumerate(_recipes(families, share)):
        rig = None if index % 4 == 3 and recipe.seconds < 200 else PAPER_RIG
        title = f"{name}-{index:03}-{recipe.kind.replace('/', '-')}"
        stories.append(
            draw_story(title, recipe, Streams(name, 0, index), dataclasses.replace(unseen, fall=ways), rig)
        )
    return tuple(stories)


def _recipes(families: Families, share: float) -> Iterator[tuple[Recipe, tuple[str, ...]]]:
    """Each recipe, and the ways in which its people may fall."""
    upright = tuple(way for way in families.fall if way in FROM_FEET)

    def some(count: int, recipe: Recipe, **changes: object) -> list[tuple[Recipe, tuple[str, ...]]]:
        return [(dataclasses.replace(recipe, **changes), upright)] * max(1, round(count * share))  # type: ignore[arg-type]

    for name in ("empty", *EXTRAS):
        yield from some(3, RECIPES[name], seconds=128)
    long = _SETTLING_SECONDS + 600 * share
    yield from some(1, RECIPES["sit"], seconds=long)
    yield from some(1, RECIPES["sleep"], seconds=long)
    yield from some(1, RECIPES["fallen"], seconds=long)
    for kind, activity in (("still", "sit"), ("still", "stand"), ("asleep", "sleep"), ("fallen", "fall")):
        yield from some(2, Recipe(kind, 60, (Role((Step(activity, FOR_GOOD, True),)),)))
    for way in families.fall * round(6 * share):
        lands_by = 14 if way in FROM_FEET else 22
        yield Recipe("fall", lands_by + 7, (_FALLER,), promise=("fell", lands_by)), (way,)
    yield from some(12, Recipe("not-fall", 80, (_POTTERER,), needs=("chair", "bed")))
    yield from some(2, RECIPES["tidy"], seconds=60)
    yield from some(6, RECIPES["crossing"], seconds=60)
    yield from some(2, RECIPES["crowd"], seconds=75)
    for number in range(max(2, round(4 * share))):
        roles = (Role(), Role(arrives=5), Role(arrives=15))[: 1 + (number + 1) % 3]
        yield Recipe("daily", 90, roles, EXTRAS[number::5]), families.fall
