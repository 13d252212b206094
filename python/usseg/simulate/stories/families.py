"""The families that a story's parts are drawn from, so that a model can be tested on ones it never met."""

import dataclasses
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from usseg.simulate.body import LAWS, OUTFITS
from usseg.simulate.stories.falls import FALLS
from usseg.simulate.stories.walking import GAITS


@dataclass(frozen=True)
class Families:
    """The choices for each part. A name that is listed twice is twice as likely."""

    body: tuple[str, ...] = ("child", "slight", "average", "average", "heavy", "tall", "stocky")
    outfit: tuple[str, ...] = ("close", "close", *OUTFITS)
    law: tuple[str, ...] = LAWS
    gait: tuple[str, ...] = ("even", "even", *GAITS)
    fall: tuple[str, ...] = FALLS
    room: tuple[str, ...] = ("small", "medium", "medium", "large", "long", "square")
    mount: tuple[str, ...] = ("desk", "desk", "wall", "wall", "ceiling")
    layout: tuple[str, ...] = (
        "built-in",
        "built-in",
        "single",
        "line",
        "ring",
        "grid",
        "grid",
        "spiral",
        "cross",
    )
    pulse: tuple[str, ...] = ("burst", "burst", "upchirp", "downchirp")

    def without(self, *names: str) -> Families:
        """These families, less some. No two parts have a family of the same name."""
        parts = dataclasses.asdict(self)
        known = dict.fromkeys(
            name for choices in dataclasses.asdict(EVERY_FAMILY).values() for name in choices
        )
        if unknown := [name for name in names if name not in known]:
            raise ValueError(f"unknown family {unknown[0]!r}; use one of {', '.join(known)}")
        kept = {part: tuple(name for name in choices if name not in names) for part, choices in parts.items()}
        if emptied := [part for part, choices in kept.items() if not choices]:
            raise ValueError(f"that leaves no {emptied[0]} to draw; keep at least one")
        return Families(**kept)

    def only(self, **names: str) -> Families:
        """These families, with one choice for some parts, as in `only(body="child")`."""
        for part, name in names.items():
            if name not in (choices := dict.fromkeys(getattr(EVERY_FAMILY, part))):
                raise ValueError(f"unknown {part} {name!r}; use one of {', '.join(choices)}")
        return dataclasses.replace(self, **{part: (name,) for part, name in names.items()})


EVERY_FAMILY = Families()
RESERVED = ("stocky", "robe", "limping", "stagger", "square", "cross")
"""What only the benchmark draws."""
BENCHMARK_FAMILIES = EVERY_FAMILY.without("napped")
"""Neither it nor training draws that law, which is left to test transfer."""
TRAINING_FAMILIES = BENCHMARK_FAMILIES.without(*RESERVED)

_SETS = ("named", "training", "tuning", "benchmark")
_PARTS = (
    *("plot", "body", "clothing", "law", "manner", "breath", "life", "shape", "room", "furniture", "rig"),
    *("mount", "hardware", "air", "thing", "roaming", "door", "disturbance", "earlier", "noise"),
)


@dataclass(frozen=True)
class Streams:
    """One story's random numbers. Each part has a stream of its own, which no other story shares."""

    set: str
    seed: int
    index: int = 0

    def __post_init__(self) -> None:
        if self.seed < 0 or self.index < 0:
            raise ValueError(f"a story's seed and index must be 0 or more, not {min(self.seed, self.index)}")

    def of(self, part: str, number: int = 0) -> Generator:
        """The stream for a part, such as the third person's body."""
        key = (_SETS.index(self.set), self.index, _PARTS.index(part), number)
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))


def pick(rng: Generator, choices: tuple[str, ...]) -> str:
    """One of some names. It uses up one number however many there are."""
    return choices[int(rng.random() * len(choices))]
