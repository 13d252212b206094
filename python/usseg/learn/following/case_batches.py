"""Batches of cases for the examiner, drawn by how much each has to teach, and varied afresh."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from usseg.frontend.cues import CONTEXT
from usseg.learn.following.episode import Episode
from usseg.learn.following.outlines import Shots
from usseg.learn.following.replay import INTERVAL
from usseg.learn.following.shelves import Shelf, joined, shelve
from usseg.learn.following.turning import random_turns
from usseg.learn.following.variation import Variation, random_variations, vary
from usseg.models.follow_net.network import FollowNet
from usseg.runtime.pacing import lookbacks

BLIND = 0.4
"""The share of cases whose trail lacks the tracker's opinions, on which the examiner would else lean."""
_OPINIONS, _TILT = [0, 7, 8, 9, 10], CONTEXT.index("tilt")


class Batch(NamedTuple):
    """The first five are what `FollowNet.examine` takes. The truth is as in `Cases`."""

    history: Tensor
    ages: Tensor
    trail: Tensor
    own: Tensor
    tracks: Tensor
    camera: Tensor
    position: Tensor
    velocity: Tensor
    whose: Tensor
    whereabouts: Tensor
    posture: Tensor
    since_fall: Tensor
    first_pixel: Tensor
    size: Tensor
    back: Tensor
    """See `Shots`."""


class CaseBook:
    """The cases that a network's tracker finds in some episodes, on the network's device."""

    def __init__(self, network: FollowNet, seed: int) -> None:
        self._network, self._seed, self._device = network, seed, network.cut.device
        self._episodes: Sequence[Episode] = ()
        self._shelves: list[Shelf] = []

    def draw_from(self, episodes: Sequence[Episode]) -> None:
        """Change the episodes. If they start with those so far, only the rest are tracked."""
        if episodes is self._episodes:
            return
        if [*map(id, episodes[: len(self._episodes)])] != [*map(id, self._episodes)]:
            self._episodes, self._shelves = (), []
        if new := episodes[len(self._episodes) :]:
            with torch.autocast(self._device.type, enabled=False):
                self.add(shelve(self._network, new, self._seed))
        if not (self._shelves and len(self._chances)):
            raise ValueError("follow-net hears nothing at any labelled ping; check the clips and the rig")
        self._episodes = episodes

    def add(self, shelf: Shelf) -> None:
        """Draw from these cases too."""
        self._shelves = [joined([*self._shelves, Shelf._make(part.to(self._device) for part in shelf)])]
        self._chances = self._shelves[0].chance.cumsum(0)

    def take(self, count: int, rng: np.random.Generator) -> Batch:
        """So many at random. PyTorch's generator has a part in it too."""
        shelf, shares = self._shelves[0], torch.from_numpy(rng.random(count)).to(self._device)
        picks = torch.searchsorted(self._chances[:-1], shares * self._chances[-1], right=True)
        cases = Shelf(*shelf[:3], *(part[picks] for part in shelf[3:]))
        with torch.autocast(self._device.type, enabled=False):
            return _varied(cases, rng)

    def shots(self, batch: Batch, rows: Tensor) -> Shots:
        """The pictures of some of a batch's cases."""

        def owners(pixels: Tensor) -> Tensor:
            numbers = batch.first_pixel[rows, None, None] + pixels
            return shelf.owners[torch.searchsorted(shelf.starts, numbers, right=True) - 1]

        shelf = self._shelves[0]
        return Shots(batch.history[rows, 0, -1], batch.size[rows], batch.back[rows], owners)


def _varied(cases: Shelf, rng: np.random.Generator) -> Batch:
    count, device = len(cases.ping), cases.ping.device
    context = cases.inputs[cases.first_ping, -1].float()
    intervals = context[:, INTERVAL, None]
    stretched = intervals.numpy(force=True) * rng.uniform(0.88, 1.12, (count, 1))
    ages = torch.from_numpy(lookbacks(stretched)).to(device)
    pings = cases.ping[:, None] - ages
    history = cases.inputs[cases.first_ping[:, None] + pings.clamp(min=0)].float()

    turns, tilts = random_turns(context, cases.own[:, 1:4].float())
    history[:, :, :3] = (history[:, :, :3, None] * turns[:, None, :, :, None]).sum(2)
    history[:, :, -1, _TILT] = tilts[:, None]
    history *= (pings >= 0)[:, :, None, None]
    vary(history.transpose(0, 1), by := Variation.of(random_variations(count, rng)[None], device))

    change = turns * by.factors[0, :, None]
    trail, own, tracks = (part.float() for part in (cases.trail, cases.own[:, None], cases.tracks))
    for reports in trail, own, tracks:
        reports[:, :, 1:7] = (reports[:, :, 1:7].reshape(count, -1, 3) @ change).reshape(count, -1, 6)
    trail[:, :, _OPINIONS] *= torch.rand_like(trail[:, :1, :1]) > BLIND
    moved = (torch.stack([cases.camera, cases.position, cases.velocity], 1) @ change).unbind(1)
    truth = cases.whose, cases.whereabouts, cases.posture, cases.since_fall, cases.first_pixel, cases.size
    return Batch._make(
        [history, (ages * intervals)[:, :, None], trail, own, tracks, *moved, *truth, change.mT]
    )
