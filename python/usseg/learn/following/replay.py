"""Runs a finished tracker over many episodes at once, as a `Follower` would over each."""

import zlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from usseg.frontend.cues import CONTEXT
from usseg.learn.following.episode import Episode
from usseg.learn.following.variation import Variation, misstate_mount, random_variations
from usseg.models.follow_net.network import Followed, FollowNet
from usseg.models.follow_net.senses import Surroundings
from usseg.models.follow_net.tracker import corrected
from usseg.runtime.pacing import WORTH_A_LOOK, is_step, lookbacks, pace
from usseg.runtime.verdicts import DISMISSED, PLAUSIBLE

INTERVAL = CONTEXT.index("interval")


class Replay(NamedTuple):
    """Of one episode. All but the last start with the axis of its steps, and may run on past them."""

    pings: np.ndarray
    trails: np.ndarray
    logits: np.ndarray
    """(steps, tracks): the examiner's, or the tracker's until that has learnt. NaN if it was not due."""
    metric: np.ndarray


def interval(episode: Episode) -> float:
    """Seconds between its pings."""
    return float(episode.inputs[0, -1, INTERVAL])


@torch.no_grad()
def replay(network: FollowNet, episodes: list[Episode], seed: int) -> Iterator[Replay]:
    """An examiner that has learnt corrects the tracks, and so meets its own mistakes among its next cases."""
    paces, device = [pace(interval(one)) for one in episodes], network.cut.device
    steps = [
        np.array([n for n in range(len(one.inputs)) if is_step(n, own)])
        for one, own in zip(episodes, paces, strict=True)
    ]
    pings = np.array([np.pad(own, (0, max(map(len, steps)) - len(own)), "edge") for own in steps]).T
    ages = lookbacks(np.array([[interval(one)] for one in episodes]))
    context = torch.from_numpy(np.array([[one.inputs[0, -1] for one in episodes]])).float()
    # Seeded by its own echoes, so that an episode's cases are the same whenever it joins a pool.
    rngs = (np.random.default_rng([seed, zlib.crc32(one.inputs[-1].tobytes())]) for one in episodes)
    misstate_mount(context, Variation.of(np.stack([random_variations(1, rng) for rng in rngs], axis=1)))
    gaps = torch.from_numpy(np.diff(pings, axis=0, prepend=-1).clip(min=1)).to(device)
    state, told = network.blank_state(len(episodes)), []
    is_held = torch.zeros(state.shape[:2], dtype=torch.bool, device=device)
    around = network.senses.survey(context[0].to(device))
    seconds = torch.from_numpy(ages).to(device)[:, :, None] * around.interval
    is_examining = bool(network.examiner and network.examiner.has_learnt)
    for now, gap in zip(pings, gaps, strict=True):
        history = _heard(episodes, now[:, None] - (ages if is_examining else 0)).to(device)
        later = around._replace(interval=around.interval * gap[:, None, None])
        step = network.follow(history[:, 0].float(), state, later)
        state, reports, is_due = step.next_state, step.report, step.report[:, :, 0] > WORTH_A_LOOK
        if is_examining:
            is_due[:, :-1] |= is_held
            reports = _verdicts(network, step, is_due, history, seconds, around)
            kept = reports.take_along_dim(step.kept[:, :, None], 1)
            state, is_held = corrected(state, kept), kept[:, :, 0] > PLAUSIBLE
        told.append((step.summary.half(), reports[:, :, 0].where(is_due, torch.nan)))
    trails, logits = (torch.stack(parts, 1).numpy(force=True) for parts in zip(*told, strict=True))
    return map(Replay, steps, trails, logits, around.metric.numpy(force=True), strict=True)


def _heard(episodes: list[Episode], pings: np.ndarray) -> Tensor:
    """Each one's inputs at (episodes, n) pings, and nothing before its start."""
    heard = np.stack([one.inputs[own.clip(min=0)] for one, own in zip(episodes, pings, strict=True)])
    heard[pings < 0] = 0
    return torch.from_numpy(heard)


def _verdicts(
    network: FollowNet, step: Followed, is_due: Tensor, history: Tensor, ages: Tensor, around: Surroundings
) -> Tensor:
    verdicts, (episode, track) = torch.full_like(step.report, DISMISSED), is_due.nonzero().unbind(1)
    if len(episode):
        own = step.summary[episode, track], step.report[episode, track, None], step.report[episode]
        theirs = Surroundings(*(part[episode] for part in around))
        verdicts[is_due] = network.examine(history[episode].float(), ages[episode], *own, theirs).report
    return verdicts
