"""A recording's cues and truth, as follow-net learns from them."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from usseg._util.atomic import atomic_output
from usseg.learn.following.pictures import Pictures

UNLABELLED, AWAY, HIDDEN, AT_EDGE, IN_VIEW = range(-1, 4)
"""Where a person is: unknown, not in the room, out of the picture, partly in it, or centred in it."""
NEVER = 1e3
"""Seconds since a fall, for someone who has not fallen."""
LEAST_AREA = 1e-3
"""The share of the picture from which someone is in it."""


class Episode(NamedTuple):
    """Arrays start with the axes (pings, people), where not said otherwise. NaN or −1 is unknown."""

    inputs: np.ndarray
    """(pings, fields, cues) float16."""
    whereabouts: np.ndarray
    position: np.ndarray
    velocity: np.ndarray
    posture: np.ndarray
    since_fall: np.ndarray
    is_counted: np.ndarray
    """(pings,): whether the labels tell apart people who overlap in the picture."""
    camera: np.ndarray
    """(pings, 3)."""
    pictures: Pictures

    def save(self, path: Path) -> None:
        """Scratch for one training, which a later release need not read."""
        with atomic_output(path) as scratch, scratch.open("wb") as file:
            np.savez(file, *self[:-1], *self.pictures)

    @classmethod
    def load(cls, path: Path) -> Episode:
        """From `save`'s file."""
        with np.load(path) as file:
            arrays, own = list(file.values()), len(cls._fields) - 1
        return cls._make([*arrays[:own], Pictures._make(arrays[own:])])


def widened(values: np.ndarray, people: int, rest: float) -> np.ndarray:
    """(pings, some, ...) as float32 (pings, people, ...)."""
    padding = [(0, 0), (0, people - values.shape[1])] + [(0, 0)] * (values.ndim - 2)
    return np.pad(values.astype(np.float32), padding, constant_values=rest)
