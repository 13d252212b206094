"""The tracks that a finished tracker would hand to the examiner in some episodes, and the truth of each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from usseg.learn.following.episode import AT_EDGE, AWAY, UNLABELLED, Episode
from usseg.learn.following.losses import BODY
from usseg.learn.following.replay import INTERVAL, interval, replay
from usseg.learn.following.unrolling import pair
from usseg.learn.following.variation import as_heard
from usseg.models.follow_net.network import FollowNet
from usseg.runtime.pacing import pace

AT_ONCE, ALIKE = 128, 0.7
"""The episodes that the tracker takes side by side, and the shortest's length against the longest's."""


class Cases(NamedTuple):
    """One row for each track at each ping that has a picture. The truth is as in an `Episode`."""

    logit: np.ndarray
    """What the network made of it."""
    ping: np.ndarray
    own: np.ndarray
    tracks: np.ndarray
    trail: np.ndarray
    whose: np.ndarray
    """The person whom it follows, or −1."""
    whereabouts: np.ndarray
    position: np.ndarray
    velocity: np.ndarray
    posture: np.ndarray
    since_fall: np.ndarray


def find_cases(network: FollowNet, episodes: Sequence[Episode], seed: int) -> list[Cases]:
    """For each episode."""
    lengths, found = [len(one.inputs) / pace(interval(one)) for one in episodes], {}
    order = sorted(range(len(episodes)), key=lambda number: -lengths[number])
    while order:
        group = [number for number in order[:AT_ONCE] if lengths[number] > ALIKE * lengths[order[0]]]
        del order[: len(group)]
        for number, played in zip(group, replay(network, [episodes[n] for n in group], seed), strict=True):
            found[number] = _cases(episodes[number], *played)
    return [found[number] for number in range(len(episodes))]


def _cases(
    episode: Episode, steps: np.ndarray, trails: np.ndarray, logits: np.ndarray, metric: np.ndarray
) -> Cases:
    pings = np.flatnonzero(episode.pictures.is_taken & (episode.whereabouts[:, 0] != UNLABELLED))
    last, context = steps.searchsorted(pings, "right") - 1, episode.inputs[0, -1].astype(np.float32)
    tracks = trails[last, :, 0].astype(np.float32)  # (pings, tracks, columns)
    tracks[..., 1:4] += tracks[..., 4:7] * ((pings - steps[last]) * context[INTERVAL])[:, None, None]
    position, velocity = as_heard(episode.position[pings], episode.velocity[pings], context)
    whereabouts, is_examined = episode.whereabouts[pings], np.isfinite(logits[last])

    offered = np.where(is_examined[..., None], tracks, np.inf), np.full(is_examined.shape, -1)
    whose = pair(*map(torch.from_numpy, (*offered, position, whereabouts, metric[None])))[0].numpy()
    # One patch of a mask may hold two people.
    sideways = tracks[..., 1:2] - tracks[..., 3:4] * (position[..., 0] / position[..., 2])[:, None]
    is_in_line = ((np.abs(sideways) < BODY) & (whereabouts >= AT_EDGE)[:, None]).any(axis=2)
    row, track = np.nonzero(is_examined & ~(is_in_line & (whose < 0) & ~episode.is_counted[pings, None]))
    person, tracks = whose[row, track], tracks.astype(np.float16)
    return Cases(
        logits[last[row], track],
        pings[row],
        tracks[row, track],
        tracks[row],
        np.concatenate([tracks[row, track, None], trails[last[row], track, 1:]], axis=1),
        person,
        np.where(person < 0, AWAY, whereabouts[row, person]),
        *(
            part[row, person]
            for part in (position, velocity, episode.posture[pings], episode.since_fall[pings])
        ),
    )
