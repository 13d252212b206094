"""A close look at one track, over the last four seconds of its cues. Positions are in the array's frame."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from usseg.frontend.cues import Moment
from usseg.models.follow_net.recall import CENSUS, MARKS, Recalled
from usseg.models.follow_net.senses import (
    ABSENT,
    DESCRIBED,
    WIDTH,
    Senses,
    Surroundings,
    exact_product,
    locate,
    over_floor,
)
from usseg.models.range_net.drawer import WindowDrawer, silent_head
from usseg.runtime.pacing import AGES
from usseg.runtime.tracks import REPORT

POINT, SUMMARY, SHARED, TIMELINE, SOCIAL = 64, 160, 16, 8, 32
SAME_REFLECTOR = (0.16, 0.16, 0.16, 0.03)
"""Metres in x, y, z and range within which cues are likely one reflector, heard again."""
STRAIGHT = 0.6
"""Seconds for which a person is taken to have kept their velocity."""
_COLUMNS = list(REPORT.values())


class Verdict(NamedTuple):
    """Of n tracks. All but the first two are for `Examiner.outline`."""

    report: Tensor
    """(n, columns): see `usseg.runtime.tracks.REPORT`."""
    first_centre: Tensor
    """(n, 3): the estimate around which the second look is taken."""
    summary: Tensor
    points: Tensor
    """(n, points, POINT)."""
    places: Tensor
    """(n, points, 4): where each would be now, and 1 unless it is a spare column."""


class Examiner(WindowDrawer):
    """Tells whether a track is a person, where, in what posture, and whether they fell; and draws them."""

    def __init__(self) -> None:
        super().__init__()
        self.social = nn.Sequential(nn.Linear(14, SOCIAL), nn.ReLU(True), nn.Linear(SOCIAL, SOCIAL))
        self.context = nn.Linear(WIDTH + SOCIAL + 7 * len(MARKS) + 2 * len(Moment._fields) + 11, SUMMARY)
        self.census = nn.Linear(CENSUS, SUMMARY, bias=False)
        self.to_first, self.to_second = nn.Linear(SUMMARY, POINT), nn.Linear(SUMMARY, POINT)
        self.first = nn.Linear(DESCRIBED + 20, POINT, bias=False)
        self.second = nn.Linear(POINT + SHARED, POINT)
        self.first_look, self.second_look = _Look(4), _Look(8)
        self.travel = silent_head(nn.Linear(SUMMARY, 6))
        self.placed, self.third = nn.Linear(16, POINT, bias=False), nn.Linear(POINT, POINT)
        self.timeline_marks = nn.Linear(POINT, TIMELINE)
        self.timeline = nn.Linear(len(AGES) * TIMELINE, SUMMARY)
        self.norm = nn.LayerNorm(SUMMARY)
        self.judge = nn.Sequential(
            nn.Linear(SUMMARY, SUMMARY), nn.ReLU(True), silent_head(nn.Linear(SUMMARY, sum(_COLUMNS)))
        )
        self._add_drawer(POINT, SUMMARY, 16, 32)

    @property
    def has_learnt(self) -> bool:
        """Whether it has been trained at all."""
        return bool(self.judge[-1].weight.any())  # type: ignore[operator]

    def forward(
        self, past: Recalled, trail: Tensor, own: Tensor, tracks: Tensor, around: Surroundings, senses: Senses
    ) -> Verdict:
        """`own` is a track's (n, 1, columns) report, `trail` its earlier ones, and `tracks` everyone's."""
        _, centre, velocity, _, _ = own.split(_COLUMNS, 2)
        here, moments = locate(centre, around.metric), (past.moments * senses.moment_scales).tanh()
        context = self.context(self._context(here, own, tracks, trail, moments, around))  # (n, 1, SUMMARY)
        context = context + self.census(past.census)

        described, places, filled = senses.describe(past.cues, around)
        offsets, level = (places - here).split([4, 3], 2)
        recency = 2 * (-4 * past.ages).exp() - 1, past.ages / 2 - 0.5
        by_ping = torch.cat([past.ages.clamp(max=STRAIGHT), past.centres, *recency, moments[:, :, 1:4]], 2)
        lag, then, when = exact_product(past.pings, by_ping).split([1, 3, 5], 2)
        xyz, sideways = places[:, :, :3], offsets[:, :, :3]
        kin, support = _kin(offsets, filled)
        squashed = [1.5 * offsets, 5 * (sideways + velocity * lag), 2 * (xyz - then), 3 * level]
        features = [described, 1.5 * torch.cat(squashed, 2).tanh(), when, support.log() - 1, 2 / support - 1]
        points = (self.first(torch.cat(features, 2)) + self.to_first(context)).relu_()
        shared = kin.to(points.dtype) @ points[:, :, :SHARED] * (1 / support).to(points.dtype)
        points = self.second(torch.cat([points, shared], 2)).relu_()

        # The first look finds the body and its velocity, and the second has the cues moved up to where it is.
        bias = ABSENT * (filled - 1) - (level * level).sum(2, keepdim=True).clamp(max=4)
        summary = self.first_look(points, bias, context)
        shift, push = self.travel(summary).float().split([3, 3], 2)
        centre, velocity = centre + 0.3 * shift * around.axes, velocity + 0.5 * push * around.axes
        xyz = xyz + velocity * lag
        offsets = xyz - centre
        upright = exact_product(offsets, around.metric)
        nearness = filled * (-2 * (upright * upright).sum(2, keepdim=True)).exp()
        bounded = 1.5 * torch.cat([1.5 * offsets, 6 * offsets, 4 * upright], 2).tanh()
        placed = torch.cat([bounded, nearness, torch.cat([8 * offsets, 8 * offsets - 1.57], 2).cos()], 2)
        points = self.third((self.placed(placed) + points + self.to_second(summary)).relu_()).relu_()

        # Each ping's own sums show a chest that rises and falls, or a body that drops.
        timeline = (past.pings * nearness).transpose(1, 2) @ self.timeline_marks(points)
        summary = summary + self.timeline((0.5 * timeline).tanh().reshape(-1, 1, len(AGES) * TIMELINE))
        summary = self.norm(self.second_look(points, bias, summary))
        presence, shift, push, postures, fell = self.judge(summary).float().split(_COLUMNS, 2)
        moved = centre + 0.15 * shift * around.axes, velocity + 0.2 * push * around.axes
        report = torch.cat([2 * presence, *moved, postures, 2 * fell - 3], 2)
        return Verdict(report[:, 0], centre[:, 0], summary[:, 0], points, torch.cat([xyz, filled], 2))

    def outline(
        self, summary: Tensor, points: Tensor, places: Tensor, centre: Tensor, camera: Tensor
    ) -> Tensor:
        """The logits of the window that hangs at each (n, 3) centre, as a camera at (n, 3) sees it."""
        xyz, filled = places.transpose(1, 2).split([3, 1], 1)
        offsets, centre = xyz - centre[:, :, None], (centre - camera)[:, :, None]
        return self.window(summary, points.transpose(1, 2), filled, offsets, centre)

    def _context(
        self, here: Tensor, own: Tensor, tracks: Tensor, trail: Tensor, moments: Tensor, around: Surroundings
    ) -> Tensor:
        """Where the track is and has been, what the tracker made of it, and who else is about."""
        presence, centres, _, postures, fell = trail.split(_COLUMNS, 2)
        way = exact_product(centres, around.metric) - here[:, :, 4:]
        opinions = torch.cat([presence, fell, postures[:, :, 1:] - postures[:, :, :1]], 2) / 5
        slopes, reach = here[:, :, :2] / here[:, :, 2:3].clamp(min=0.2), here[:, :, 3:4]
        margins = 3 * (around.bounds - torch.cat([slopes.abs(), reach], 2))
        squashed = [slopes, margins, 0.4 * reach - 0.8, 2 * here[:, :, 5:6], 1.5 * own[:, :, 4:7]]
        squashed.append(torch.cat([2 * way, opinions], 2).reshape(-1, 1, 7 * len(MARKS)))
        plain = [over_floor(here, around), around.rig, moments[:, :1], moments.mean(1, keepdim=True)]
        social = self._others(here, own, tracks, around)
        return torch.cat([1.5 * torch.cat(squashed, 2).tanh(), *plain, social], 2)

    def _others(self, here: Tensor, own: Tensor, tracks: Tensor, around: Surroundings) -> Tensor:
        """This track may be a part of one of them, their shadow, or their reflection in a wall."""
        theirs, velocity = locate(tracks[:, :, 1:4], around.metric), tracks[:, :, 4:7]
        offsets, level = (theirs - here).split([4, 3], 2)
        apart = (level * level).sum(2, keepdim=True)
        turn = theirs[:, :, :2] / theirs[:, :, 3:4] - here[:, :, :2] / here[:, :, 3:4]
        speeds = [(velocity * other).sum(2, keepdim=True) * 2 for other in (velocity, own[:, :, 4:7])]
        rank = (tracks[:, :, :1] - own[:, :, :1]) * (-apart.clamp(max=9)).exp()
        features = [0.6 * offsets, 3 * turn, 2 * apart, 0.4 * apart, *speeds, rank, tracks[:, :, :1] / 5]
        features.append((tracks[:, :, 8:10] - tracks[:, :, 7:8]) / 5)
        weights = (0.7 * tracks[:, :, :1] + 1).sigmoid() * (apart > 1e-6).float()
        return (self.social(2 * torch.cat(features, 2).tanh()).relu_() * weights).amax(1, keepdim=True) * 2


class _Look(nn.Module):
    """Adds several learnt weighted means of the points to a summary, and then a residual layer."""

    def __init__(self, means: int) -> None:
        super().__init__()
        self.weigh, self.join = nn.Linear(POINT, means, bias=False), nn.Linear(means * POINT, SUMMARY)
        self.refine = nn.Sequential(
            nn.LayerNorm(SUMMARY), nn.Linear(SUMMARY, SUMMARY), nn.ReLU(True), nn.Linear(SUMMARY, SUMMARY)
        )

    def forward(self, points: Tensor, bias: Tensor, summary: Tensor) -> Tensor:
        means = (self.weigh(points) + bias).transpose(1, 2).softmax(2) @ points
        summary = summary + self.join(means.reshape(-1, 1, self.join.in_features))
        return summary + self.refine(summary)


@torch.no_grad()
def _kin(offsets: Tensor, filled: Tensor) -> tuple[Tensor, Tensor]:
    """(n, points, points) weights of the cues that may be each one's reflector, and their sums.

    Noise and grating lobes land somewhere new at each ping, and a body's echoes do not.
    """
    scaled = offsets / offsets.new_tensor(SAME_REFLECTOR)
    squares, ones = (scaled * scaled).sum(2, keepdim=True), 0 * filled + 1
    others = torch.cat([2 * scaled, -ones, 2 * filled - 1 - squares], 2).transpose(1, 2)
    kin = exact_product(torch.cat([scaled, squares, ones], 2), others).relu_()
    return kin, kin.sum(2, keepdim=True).clamp(min=1)
