"""Which microphone each channel is wired to. An order holds one microphone's index for each channel."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from lap import lapjv

from usseg.dsp.health.arrivals import mean_phase, wrapped

_TRIAL_OFFSETS = 12


class Clue(NamedTuple):
    """A quantity measured on each channel and predicted for each microphone, up to a common offset."""

    measured: np.ndarray
    predicted: np.ndarray
    error: float
    is_phase: bool

    def costs(self, channels: np.ndarray, offset: float) -> np.ndarray:
        """The squared error of each pairing, (channels, microphones)."""
        residuals = self.measured[channels, None] - self.predicted - offset
        return ((wrapped(residuals) if self.is_phase else residuals) / self.error) ** 2

    def offset(self, channels: np.ndarray, mics: np.ndarray) -> float:
        """The common offset that suits a pairing."""
        residuals = self.measured[channels] - self.predicted[mics]
        return float(mean_phase(residuals) if self.is_phase else np.median(residuals))


def order_costs(clues: list[Clue], channels: np.ndarray, order: np.ndarray) -> np.ndarray:
    """How badly each of `channels` fits its microphone in `order`."""
    mics = order[channels]
    return np.sum([clue.costs(channels, clue.offset(channels, mics)) for clue in clues], axis=0)[
        np.arange(len(channels)), mics
    ]


def best_order(clues: list[Clue], channels: np.ndarray, *, reluctance: float) -> np.ndarray:
    """The order that fits `channels` best, when moving one costs `reluctance`. Others take what is left."""
    count = len(clues[0].predicted)
    moving = reluctance * (1 - np.eye(count))

    def orders(trials: Iterable[list[float]]) -> Iterable[np.ndarray]:
        """The best for each set of offsets, without repeats."""
        found = {}
        for offsets in trials:
            costs = moving.copy()
            costs[channels] += sum(clue.costs(channels, at) for clue, at in zip(clues, offsets, strict=True))
            order = lapjv(costs)[1].astype(int)
            found[order.tobytes()] = order
        return found.values()

    means = [clue.measured[channels].mean() - clue.predicted.mean() for clue in clues]
    rough = orders(
        [trial / _TRIAL_OFFSETS if clue.is_phase else mean for clue, mean in zip(clues, means, strict=True)]
        for trial in range(_TRIAL_OFFSETS)
    )
    return min(
        orders([clue.offset(channels, order[channels]) for clue in clues] for order in rough),
        key=lambda o: order_costs(clues, channels, o).sum() + reluctance * np.sum(o != np.arange(count)),
    )
