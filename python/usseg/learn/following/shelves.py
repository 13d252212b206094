"""Many episodes' cues, pictures and cases end to end, so that a batch is gathered on the device itself."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from usseg.learn.following.cases import Cases, find_cases
from usseg.learn.following.episode import AT_EDGE, Episode
from usseg.models.follow_net.network import FollowNet
from usseg.people.person import POSTURES

USUAL_PICTURES = 12
"""An episode with more repeats itself, and counts as the root of its number."""
UPRIGHT, LYING = slice(7, 9), 9


class Shelf(NamedTuple):
    """All after the first three have a row for each case, and from `ping` on are as in `Cases`."""

    inputs: Tensor
    starts: Tensor
    """As in `Pictures`."""
    owners: Tensor
    first_ping: Tensor
    """Where its episode starts in `inputs`."""
    first_pixel: Tensor
    """Where its own picture starts."""
    size: Tensor
    camera: Tensor
    chance: Tensor
    """How much it has to teach."""
    ping: Tensor
    own: Tensor
    tracks: Tensor
    trail: Tensor
    whose: Tensor
    whereabouts: Tensor
    position: Tensor
    velocity: Tensor
    posture: Tensor
    since_fall: Tensor


_PIXELS_A_PING = 1 << 32
"""More than any picture has, so that an episode's pixels can be numbered on from its first ping."""


def shelve(network: FollowNet, episodes: Sequence[Episode], seed: int) -> Shelf:
    """With the cases that the network's tracker finds. It is on the CPU."""
    shelves = []
    for episode, cases in zip(episodes, find_cases(network, episodes, seed), strict=True):
        starts, owners, _, size = episode.pictures
        placing = 0 * cases.ping, cases.ping * size.prod(), np.tile(size, (len(cases.ping), 1))
        parts = (
            episode.inputs,
            starts,
            owners,
            *placing,
            episode.camera[cases.ping],
            _chances(cases),
            *cases[1:],
        )
        shelves.append(Shelf._make(map(torch.from_numpy, parts)))
    return joined(shelves)


def joined(shelves: Sequence[Shelf]) -> Shelf:
    """One after another."""
    moved, pings = [], 0
    for one in shelves:
        pixels = pings * _PIXELS_A_PING
        moved.append(
            one._replace(
                starts=one.starts + pixels,
                first_ping=one.first_ping + pings,
                first_pixel=one.first_pixel + pixels,
            )
        )
        pings += len(one.inputs)
    return Shelf._make(map(torch.cat, zip(*moved, strict=True)))


def _chances(cases: Cases) -> np.ndarray:
    """More for what the network got wrong, and for anyone on their way down."""
    is_person, belief = cases.whereabouts >= AT_EDGE, 1 / (1 + np.exp(-cases.logit.astype(float)))
    was_upright = (cases.trail[:, 3:, UPRIGHT].max(axis=2) > cases.trail[:, 3:, LYING]).any(axis=1)
    is_going_down = (cases.posture == POSTURES.index("lying")) & was_upright | (
        abs(cases.since_fall - 1.5) < 1.5
    )
    weights = np.where(is_person, 2 - belief + 1.5 * is_going_down, 0.15 + 2.5 * belief**0.75)
    return weights / np.sqrt(max(len(np.unique(cases.ping)) / USUAL_PICTURES, 1))
