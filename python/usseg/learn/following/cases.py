"""The tracks that a finished tracker would hand to the examiner in some episodes, and the truth of each."""

import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from usseg.frontend.cues import CONTEXT
from usseg.learn.following.episode import AT_EDGE, AWAY, UNLABELLED, Episode
from usseg.learn.following.losses import BODY
from usseg.learn.following.unrolling import pair
from usseg.learn.following.variation import Variation, as_heard, misstate_mount, random_variations
from usseg.models.follow_net.network import FollowNet
from usseg.models.follow_net.senses import Surroundings
from usseg.runtime.pacing import WORTH_A_LOOK, is_step, pace

AT_ONCE, ALIKE = 128, 0.7
"""The episodes that the tracker takes side by side, and the shortest's length against the longest's."""
INTERVAL = CONTEXT.index("interval")


class Cases(NamedTuple):
    """One row for each track at each ping that has a picture. The truth is as in an `Episode`."""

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
    paces, found = [pace(float(one.inputs[0, -1, INTERVAL])) for one in episodes], {}
    lengths = [len(one.inputs) / own for one, own in zip(episodes, paces, strict=True)]
    order = sorted(range(len(episodes)), key=lambda number: -lengths[number])
    while order:
        group = [number for number in order[:AT_ONCE] if lengths[number] > ALIKE * lengths[order[0]]]
        del order[: len(group)]
        steps = [[n for n in range(len(episodes[i].inputs)) if is_step(n, paces[i])] for i in group]
        followed = _follow(network, [episodes[number] for number in group], steps, seed)
        for number, pings, parts in zip(group, steps, followed, strict=True):
            found[number] = _cases(episodes[number], np.array(pings), *parts)
    return [found[number] for number in range(len(episodes))]


@torch.no_grad()
def _follow(
    network: FollowNet, episodes: list[Episode], steps: list[list[int]], seed: int
) -> Iterator[tuple[np.ndarray, ...]]:
    """Each one's reports and trails at its steps, and its metric."""
    longest, device = max(map(len, steps)), network.cut.device
    pings = np.array([np.pad(own, (0, longest - len(own)), "edge") for own in steps])
    inputs = np.stack([one.inputs[own] for one, own in zip(episodes, pings, strict=True)], axis=1)
    context = torch.from_numpy(inputs[:1, :, -1]).float()
    # Seeded by its own echoes, so that an episode's cases are the same whenever it joins a pool.
    rngs = (np.random.default_rng([seed, zlib.crc32(one.inputs[-1].tobytes())]) for one in episodes)
    misstate_mount(context, Variation.of(np.stack([random_variations(1, rng) for rng in rngs], axis=1)))
    gaps = torch.from_numpy(np.diff(pings, prepend=-1).clip(min=1).T).to(device)
    state, told = network.blank_state(len(episodes)), []
    with torch.autocast(device.type, enabled=False):
        around: Surroundings = network.senses.survey(context[0].to(device))
        for heard, gap in zip(torch.from_numpy(inputs), gaps, strict=True):
            later = around._replace(interval=around.interval * gap[:, None, None])
            state, _, _, trails = network.follow(heard.to(device).float(), state, later)
            told.append(trails.half().numpy(force=True))
    return zip(np.stack(told, 1), around.metric.numpy(force=True), strict=True)


def _cases(episode: Episode, steps: np.ndarray, trails: np.ndarray, metric: np.ndarray) -> Cases:
    pings = np.flatnonzero(episode.pictures.is_taken & (episode.whereabouts[:, 0] != UNLABELLED))
    last, context = steps.searchsorted(pings, "right") - 1, episode.inputs[0, -1].astype(np.float32)
    tracks = trails[last, :, 0].astype(np.float32)  # (pings, tracks, columns)
    tracks[..., 1:4] += tracks[..., 4:7] * ((pings - steps[last]) * context[INTERVAL])[:, None, None]
    position, velocity = as_heard(episode.position[pings], episode.velocity[pings], context)
    whereabouts, is_examined = episode.whereabouts[pings], tracks[..., 0] > WORTH_A_LOOK

    offered = np.where(is_examined[..., None], tracks, np.inf), np.full(is_examined.shape, -1)
    whose = pair(*map(torch.from_numpy, (*offered, position, whereabouts, metric[None])))[0].numpy()
    # One patch of a mask may hold two people.
    sideways = tracks[..., 1:2] - tracks[..., 3:4] * (position[..., 0] / position[..., 2])[:, None]
    is_in_line = ((np.abs(sideways) < BODY) & (whereabouts >= AT_EDGE)[:, None]).any(axis=2)
    row, track = np.nonzero(is_examined & ~(is_in_line & (whose < 0) & ~episode.is_counted[pings, None]))
    person, tracks = whose[row, track], tracks.astype(np.float16)
    return Cases(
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
