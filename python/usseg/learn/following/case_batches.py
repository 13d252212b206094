"""Batches of cases for the examiner, drawn by how much each has to teach, and varied afresh."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from usseg.learn.following.cases import INTERVAL, Cases, find_cases
from usseg.learn.following.episode import AT_EDGE, Episode
from usseg.learn.following.variation import Variation, stacked, vary
from usseg.models.follow_net.network import FollowNet
from usseg.people.person import POSTURES
from usseg.runtime.pacing import lookbacks

USUAL_PICTURES = 12
"""An episode with more repeats itself, and counts as the root of its number."""
BLIND = 0.4
"""The share of cases whose trail lacks the tracker's opinions, on which the examiner would else lean."""
_PRESENCE, _MOTION, _UPRIGHT, _LYING, _OPINIONS = 0, slice(1, 7), slice(7, 9), 9, [0, 7, 8, 9, 10]


class Batch(NamedTuple):
    """The first five are what `FollowNet.examine` takes. The truth is as in `Cases`."""

    history: Tensor
    ages: Tensor
    trail: Tensor
    own: Tensor
    tracks: Tensor
    camera: Tensor
    whose: Tensor
    whereabouts: Tensor
    position: Tensor
    velocity: Tensor
    posture: Tensor
    since_fall: Tensor


Seen = dict[int, np.ndarray]
"""By the row in a `Batch`, for those who are people."""


class CaseBook:
    """The cases that a network's tracker finds in some episodes."""

    def __init__(self, network: FollowNet, seed: int) -> None:
        self._network, self._seed = network, seed
        self._episodes: Sequence[Episode] = ()
        self._known: dict[int, tuple[Episode, Cases, np.ndarray]] = {}

    def draw_from(self, episodes: Sequence[Episode]) -> None:
        """Change the episodes. Only the new ones are tracked."""
        if episodes is self._episodes:
            return
        new = [one for one in episodes if id(one) not in self._known]
        for one, cases in zip(new, find_cases(self._network, new, self._seed), strict=True):
            self._known[id(one)] = one, cases, _chances(cases)
        self._episodes, self._known = episodes, {id(one): self._known[id(one)] for one in episodes}
        chances = [own for *_, own in self._known.values()]
        self._starts = np.cumsum([0, *map(len, chances)])
        if not self._starts[-1]:
            raise ValueError("follow-net hears nothing at any labelled ping; check the clips and the rig")
        self._chances = np.concatenate(chances).cumsum()

    def take(self, count: int, rng: np.random.Generator) -> tuple[Batch, Seen]:
        """So many at random."""
        picks = self._chances[:-1].searchsorted(rng.random(count) * self._chances[-1], "right")
        numbers = self._starts.searchsorted(picks, "right") - 1
        episodes = [self._episodes[number] for number in numbers]
        rows = (
            [part[row] for part in self._known[id(one)][1]]
            for one, row in zip(episodes, picks - self._starts[numbers], strict=True)
        )
        return _varied(episodes, Cases(*map(np.array, zip(*rows, strict=True))), rng)


def _chances(cases: Cases) -> np.ndarray:
    """More for what the tracker got wrong, and for anyone on their way down."""
    is_person, belief = cases.whereabouts >= AT_EDGE, 1 / (1 + np.exp(-cases.own[:, _PRESENCE].astype(float)))
    was_upright = (cases.trail[:, 3:, _UPRIGHT].max(axis=2) > cases.trail[:, 3:, _LYING]).any(axis=1)
    is_going_down = (cases.posture == POSTURES.index("lying")) & was_upright | (
        abs(cases.since_fall - 1.5) < 1.5
    )
    weights = np.where(is_person, 2 - belief + 1.5 * is_going_down, 0.15 + 2.5 * belief**0.75)
    return weights / np.sqrt(max(len(np.unique(cases.ping)) / USUAL_PICTURES, 1))


def _varied(episodes: list[Episode], cases: Cases, rng: np.random.Generator) -> tuple[Batch, Seen]:
    intervals = np.array([[one.inputs[0, -1, INTERVAL]] for one in episodes], np.float32)
    ages = lookbacks(intervals * rng.uniform(0.88, 1.12, intervals.shape))
    pings = cases.ping[:, None] - ages
    heard = np.stack([one.inputs[own.clip(min=0)] for one, own in zip(episodes, pings, strict=True)])
    heard[pings < 0] = 0
    history = torch.from_numpy(heard).float().numpy()  # NumPy converts ten times as slowly.
    by = stacked(np.array([[Variation.random(rng) for _ in episodes]]))
    vary(history.swapaxes(0, 1), by, rng)

    factors = by.factors[0]
    trail, own, tracks = (part.astype(np.float32) for part in (cases.trail, cases.own[:, None], cases.tracks))
    for reports in trail, own, tracks:
        reports[:, :, _MOTION] *= np.tile(factors, 2)[:, None]
    trail[:, :, _OPINIONS] *= rng.random((len(episodes), 1, 1)) > BLIND
    camera = factors * [one.camera[ping] for one, ping in zip(episodes, cases.ping, strict=True)]
    given = history, (ages * intervals).astype(np.float32)[:, :, None], trail, own, tracks, camera
    truth = cases._replace(position=cases.position * factors, velocity=cases.velocity * factors)[-6:]
    pictures = {
        row: episodes[row].pictures.at(cases.ping[row])[:, :: int(by.side[0, row, 0])]  # type: ignore[index]
        for row in np.flatnonzero(cases.whereabouts >= AT_EDGE).tolist()
    }
    return Batch(*map(torch.from_numpy, (*given, *truth))), pictures
