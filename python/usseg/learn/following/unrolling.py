"""Runs the tracker over every ping of a stretch, and pairs its tracks with people."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from usseg.learn.following.episode import AWAY
from usseg.learn.following.streams import Stretch
from usseg.models.follow_net.network import FollowNet
from usseg.models.follow_net.senses import Surroundings, exact_product
from usseg.runtime.tracks import TRACKS

GATE, LOYALTY = 0.7, 0.3
"""Metres within which a track may be a person's, and by which the one that was theirs counts as nearer."""


class Carried(NamedTuple):
    """From one stretch to the next."""

    state: Tensor
    whose: Tensor
    """(streams, TRACKS): the person whom each track follows, or −1."""

    @classmethod
    def blank(cls, network: FollowNet, streams: int) -> Carried:
        """For streams that have yet to start."""
        state = network.tracker.blank.repeat(streams, TRACKS, 1)
        return cls(state, torch.full((streams, TRACKS), -1, device=state.device))


class Run(NamedTuple):
    """Each starts with the axes (pings, streams), and then the tracks where it has them."""

    around: Surroundings
    report: Tensor
    summary: Tensor
    nearby: Tensor
    whose: Tensor
    nearest: Tensor
    """The person within GATE, whether or not another track follows them, or −1."""
    bodily: Tensor
    cue_places: Tensor


def unroll(network: FollowNet, stretch: Stretch, carried: Carried) -> tuple[Run, Carried]:
    """Take a stretch's pings in order."""
    with torch.autocast(stretch.inputs.device.type, enabled=False):
        around = network.senses.survey(stretch.inputs.flatten(0, 1)[:, -1])
    around = Surroundings(*(part.unflatten(0, stretch.is_first.shape) for part in around))
    (state, whose), steps = carried, []
    for ping, parts in enumerate(zip(*(part.unbind() for part in around), strict=True)):
        here, is_first = Surroundings(*parts), stretch.is_first[ping, :, None]
        seen = network.senses(stretch.inputs[ping], here)
        step = network.tracker(torch.where(is_first[..., None], network.tracker.blank, state), seen, here)
        before = functional.pad(whose.masked_fill(is_first, -1), (0, 1), value=-1)
        whose, nearest = pair(
            step.report, before, stretch.position[ping], stretch.whereabouts[ping], here.metric
        )
        steps.append((step.report, step.summary, step.nearby, whose, nearest, seen.bodily, seen.places))
        state, whose = step.state, whose.gather(1, step.kept)
    columns = (torch.stack(column) for column in zip(*steps, strict=True))
    return Run(around, *columns), Carried(state.detach(), whose)


@torch.no_grad()
def pair(
    report: Tensor, before: Tensor, people: Tensor, whereabouts: Tensor, metric: Tensor
) -> tuple[Tensor, Tensor]:
    """Each track's person, and the person nearest to it. Pairs that choose each other are made first."""
    apart = exact_product(report[:, :, None, 1:4] - people[:, None], metric[:, None]).norm(dim=3)
    apart = apart.masked_fill((whereabouts <= AWAY)[:, None], torch.inf).nan_to_num(torch.inf, torch.inf)
    cast = torch.arange(people.shape[1], device=people.device)
    apart = apart - LOYALTY * (before[:, :, None] == cast)
    least, nearest = apart.min(2)
    costs = (apart - LOYALTY * report[:, :, :1].sigmoid()).masked_fill(apart > GATE, torch.inf)
    whose = torch.full_like(before, -1)
    for _ in range(2):
        chosen = (
            (costs == costs.amin(1, keepdim=True)) & (costs == costs.amin(2, keepdim=True)) & (costs < GATE)
        )
        is_paired, person = chosen.max(2)
        whose = torch.where(is_paired, person, whose)
        costs = costs.masked_fill(is_paired[:, :, None] | chosen.any(1, keepdim=True), torch.inf)
    return whose, torch.where(whose >= 0, whose, nearest.masked_fill(least > GATE, -1))
