"""What the examiner is given of a track's past: its trail, and the cues that lay along it."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from usseg.frontend.cues import CONTEXT, SHAPE, Setting
from usseg.models.follow_net.senses import Surroundings, exact_product, is_likeliest
from usseg.reference.cues import FIELDS
from usseg.runtime.pacing import AGES, STEP
from usseg.runtime.tracks import REPORT, TRACKS

POINTS = 160
COLUMNS = sum(REPORT.values())
MARKS = (0, 1, 2, 3, 5, 7, 9, 12, 15, 19)
"""The steps ago at which the examiner sees a track's reports."""
TRAIL = (MARKS[-1] + 1) * COLUMNS
UNBORN = -12.0
"""A track's logit before it began."""
CENSUS = 16
_BETWEEN_MARKS = [STEP * (mark + later) / 2 + 1e-3 for mark, later in pairwise((-9, *MARKS, 999))]
_SHARE, _LEVEL, _IS_MOVING, _FILLED = map(FIELDS.index, ("share", "level", "is_moving", "filled"))
_CUES = SHAPE[1]


class Recalled(NamedTuple):
    """Each starts with the axis of the tracks."""

    cues: Tensor
    """(n, POINTS, fields)."""
    pings: Tensor
    """(n, POINTS, AGES): 1 for the ping that each is from."""
    ages: Tensor
    """(n, AGES, 1) seconds."""
    centres: Tensor
    """(n, AGES, 3): where the track was then."""
    moments: Tensor
    """(n, AGES, the fields of a `Moment`)."""
    census: Tensor
    """(n, 1, CENSUS), of all the cues."""


def lengthened(trails: Tensor, report: Tensor, kept: Tensor) -> tuple[Tensor, Tensor]:
    """The (batch, TRACKS, TRAIL) trails after a step, and each reported track's (MARKS, COLUMNS)."""
    newest = report[:, TRACKS:]
    unborn = torch.cat([0 * newest[:, :, :1] + UNBORN, newest[:, :, 1:]], 2).repeat(1, 1, MARKS[-1] + 1)
    trails = torch.cat([report, torch.cat([trails, unborn], 1)[:, :, :-COLUMNS]], 2)
    marks = trails.reshape(-1, TRACKS + 1, MARKS[-1] + 1, COLUMNS)[:, :, list(MARKS)]
    return trails.gather(1, kept[:, :, None].expand(-1, -1, TRAIL)), marks


def recall(history: Tensor, ages: Tensor, trail: Tensor, around: Surroundings) -> Recalled:
    """The nearest, newest and clearest of (n, AGES, fields + 1, cues), which are (n, AGES, 1) `ages` old."""
    is_older = (ages > ages.new_tensor(_BETWEEN_MARKS)).float()
    centres = exact_product(is_older[:, :, :-1] - is_older[:, :, 1:], trail[:, :, 1:4])
    offsets = history[:, :, :3] - centres[:, :, :, None]
    weights = (around.metric * around.metric).sum(2)[:, None, :, None]
    apart = (2.5 * weights * offsets * offsets).sum(2)
    costs = apart - 0.08 * history[:, :, _LEVEL].clamp(max=9) - 0.2 * is_likeliest(history[:, :, _SHARE])
    # A walker's old cues say little of their outline now.
    speed = trail[:, :1, 4:7].abs().sum(2, keepdim=True).clamp(max=0.8)
    costs = costs - 1000 * history[:, :, _FILLED] + (0.3 + speed) * (ages + 0.2).log()
    chosen = costs.flatten(1).topk(POINTS, largest=False, sorted=False).indices[:, :, None]
    cues, context = history.split([len(FIELDS), 1], 2)
    cues = cues.transpose(2, 3).flatten(1, 2).gather(1, chosen.expand(-1, -1, len(FIELDS)))
    middles = _CUES * (torch.arange(len(AGES), device=ages.device) + 0.5) - 0.5
    pings = ((chosen.float() - middles).abs() < _CUES / 2).float()
    moments = context[:, :, 0, len(Setting._fields) : len(CONTEXT)]
    return Recalled(cues, pings, ages, centres, moments, _census(history, centres, apart))


def _census(history: Tensor, centres: Tensor, apart: Tensor) -> Tensor:
    """How much is heard on the track, against at its range, in front of it and anywhere.

    A grating lobe, a side lobe or a reflection has less than its source.
    """
    xyz, filled = history[:, :, :3], history[:, :, _FILLED]
    beyond = (xyz * xyz).sum(2).sqrt() - (centres * centres).sum(2, keepdim=True).sqrt()
    best = filled * is_likeliest(history[:, :, _SHARE])
    loud = best * (0.5 * history[:, :, _LEVEL] - 1).exp()
    kinds = torch.stack([filled, best, loud, loud * history[:, :, _IS_MOVING]], 1).flatten(2)
    regions = [(1 - apart).relu(), (1 - 4 * beyond * beyond).relu(), (beyond < -0.5).float(), filled]
    sums = (exact_product(kinds, torch.stack(regions, 1).flatten(2).transpose(1, 2)) + 2).log()
    own, others = sums.split([1, 3], 2)
    return torch.cat([own / 2 - 2, 2 * (0.5 * (others - own)).tanh()], 2).reshape(-1, 1, CENSUS)
