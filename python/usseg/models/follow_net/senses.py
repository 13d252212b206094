"""A rig and a ping's cues, as follow-net's tracks see them. Positions are metres in the array's frame."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from usseg.frontend.cues import CONTEXT, FLAT, Moment, Setting
from usseg.reference.cues import FIELDS

WIDTH, DESCRIBED = 48, 28
UPRIGHT = 0.4
"""What a metre of height counts for in the distance between two things, since people are tall."""
CHEST_SPEED = 0.008
"""Metres a second, at which a chest rises."""
ABSENT = 50.0
"""The logit by which a spare column falls short of a cue."""


class Surroundings(NamedTuple):
    """What stays the same throughout a recording. Each starts with the axes (batch, 1)."""

    rig: Tensor
    """(..., WIDTH) features."""
    cue_bias: Tensor
    """(..., 2 WIDTH)."""
    metric: Tensor
    """(batch, 3, 3): from the array's frame to a level one, with heights shrunk by UPRIGHT."""
    floor: Tensor
    """(..., 2): the slope and offset that turn that frame's y into `over_floor`."""
    axes: Tensor
    """(..., 3): 1 for those along which the rig can tell positions apart."""
    bounds: Tensor
    """(..., 3): the x/z and y/z of the image's edges, and the farthest range."""
    interval: Tensor
    """(..., 1) seconds."""
    turn_speed: Tensor
    """(..., 1): the speed that turns an echo by one radian a ping, in CHEST_SPEED."""


class Sighting(NamedTuple):
    """One ping. Each starts with the axes (batch, cues)."""

    features: Tensor
    """(..., WIDTH)."""
    places: Tensor
    """(..., 7): see `locate`."""
    bodily: Tensor
    """(..., 1) logits that a cue comes straight from a person."""
    absence: Tensor
    """(..., 1): −ABSENT for a spare column, and else 0."""
    scene: Tensor
    """(batch, 1, WIDTH): the whole ping, with the rig."""


def exact_product(left: Tensor, right: Tensor) -> Tensor:
    """In float32, since mixed precision would round a position to centimetres."""
    with torch.autocast(left.device.type, enabled=False):
        return left @ right


def is_likeliest(shares: Tensor) -> Tensor:
    """1 for the best of a reflector's rival directions, which may win by very little, and else 0."""
    return (shares > 0.9998).float()


def locate(positions: Tensor, metric: Tensor) -> Tensor:
    """(batch, n, 7): each of (batch, n, 3) positions, its range, and the same in the `metric` frame."""
    reach = ((positions * positions).sum(2, keepdim=True) + 1e-4).sqrt()
    return torch.cat([positions, reach, exact_product(positions, metric)], 2)


class Senses(nn.Module):
    """The layers that look at no track."""

    def __init__(self) -> None:
        super().__init__()
        self.rig = nn.Sequential(nn.Linear(17, 2 * WIDTH), nn.ReLU(), nn.Linear(2 * WIDTH, 3 * WIDTH))
        self.moment = nn.Linear(len(Moment._fields), 3 * WIDTH, bias=False)
        self.first, self.second = nn.Linear(DESCRIBED, 2 * WIDTH, bias=False), nn.Linear(2 * WIDTH, WIDTH)
        self.bodily = nn.Linear(WIDTH, 1)
        # The residual, moving, heard and step levels matter most against each other.
        ratios = [[1, 1, 0, 0], [-1, 0, 1, 1], [0, -1, -1, 0], [0, 0, 0, -1]]
        # A whole ping tells of interference, but all its features would tell which room it is.
        self.overview = nn.Buffer((torch.arange(WIDTH) < 6) / 24, persistent=False)
        self.ratios = nn.Buffer(torch.tensor(ratios) / 3, persistent=False)
        self.rest_scales = nn.Buffer(torch.tensor([2, 1.5, 0.2, 2]), persistent=False)
        self.moment_scales = nn.Buffer(torch.tensor([0.4, 1, 1, 0.4, 0.02, 0.02]), persistent=False)

    def survey(self, context: Tensor) -> Surroundings:
        """From the inputs' last row, (batch, cues)."""
        columns = context[:, None, : len(Setting._fields)].split([1] * len(Setting._fields), 2)
        told = dict(zip(Setting._fields, columns, strict=True))
        cos, sin, is_known = (
            told["tilt"].cos(),
            (told["tilt"] - math.pi / 2).cos(),
            (told["height"] > 0).float(),
        )
        spreads = torch.cat([told["spread_x"], told["spread_y"]], 2)
        zero, one = 0 * cos, 0 * cos + 1
        # One microphone has no picture, so its rig's field of view means nothing.
        edges = torch.where(told["channels"] > 1, torch.cat([told["edge_x"], told["edge_y"]], 2), 1)
        features = [
            (spreads + 0.1).log(),
            (20 * spreads).tanh(),
            told["channels"].log() - 2,
            2 * told["is_wide"] - 0.5,
            (told["wavelength"] / 0.008).log(),
            (told["pulse_depth"] / 0.055).log().clamp(-1.5, 1.5),
            (told["interval"] / 0.05).log(),
            2 * edges.clamp(0.4, 1.6) - 2,
            told["far"].clamp(0.8, 6) / 2 - 2,
            2 * sin,
            2 * cos - 1.5,
            is_known,
            is_known * (told["height"] - 1.5),
            2 * told["has_reference"] - 1,
        ]
        described, cue_bias = self.rig(torch.cat(features, 2)).split([WIDTH, 2 * WIDTH], 2)
        rows = [one, zero, zero], [zero, UPRIGHT * cos, -sin], [zero, UPRIGHT * sin, cos]
        return Surroundings(
            described,
            cue_bias,
            torch.cat([torch.cat(row, 2) for row in rows], 1),
            is_known * torch.cat([-2 / UPRIGHT * one, 2 * told["height"] - 2], 2),
            torch.cat([(spreads > FLAT).float(), one], 2),
            torch.cat([edges, told["far"]], 2),
            told["interval"],
            told["wavelength"] / (4 * math.pi * CHEST_SPEED * told["interval"]),
        )

    def forward(self, inputs: Tensor, around: Surroundings) -> Sighting:
        """From (batch, fields + 1, cues)."""
        cues, context = inputs.split([len(FIELDS), 1], 1)
        features, places, filled = self.describe(cues.transpose(1, 2), around)
        moment = (context[:, :, len(Setting._fields) : len(CONTEXT)] * self.moment_scales).tanh()
        scene_bias, cue_bias = self.moment(moment).split([WIDTH, 2 * WIDTH], 2)
        hidden = self.first(features)
        hidden = (hidden + (around.cue_bias + cue_bias).to(hidden.dtype)).relu()
        described, absence = self.second(hidden), ABSENT * filled - ABSENT
        scene = filled.transpose(1, 2) @ described * self.overview + around.rig + scene_bias
        return Sighting(described, places, self.bodily(described.relu()).float() + absence, absence, scene)

    def describe(self, cues: Tensor, around: Surroundings) -> tuple[Tensor, Tensor, Tensor]:
        """For (batch, n, fields): DESCRIBED features of about unit size, `locate`, and which are filled."""
        xyz, powers, turns, coherence, share, rest, filled = cues.split([3, 4, 2, 1, 1, 2, 1], 2)
        share = 0.75 + 0.25 * is_likeliest(share) - 0.2 * (15 - 15 * share).tanh()
        places = locate(xyz, around.metric)
        reach, ratios = places[:, :, 3:4], powers @ self.ratios
        features = [
            (xyz / reach)[:, :, :2] * 2,
            (reach + 0.2).log() - 0.7,
            over_floor(places, around),
            places[:, :, 5:6] * 3,
            powers / 4 - 1.3,
            ratios.clamp(-3, 3),
            (3 * ratios).tanh(),
            2 * turns.cos() - 1,
            (turns * around.turn_speed).tanh() * 2,
            turns / 2,
            torch.cat([coherence, share, rest], 2) * self.rest_scales - 1,
            (powers[:, :, 1:2] + 2 * (reach + 0.2).log()).clamp(max=14) / 3 - 2.5,
        ]
        return torch.cat(features, 2), places, filled


def over_floor(places: Tensor, around: Surroundings) -> Tensor:
    """(batch, n, 1): twice the metres by which each place is over 1 m high, or 0 if that is not known."""
    slope, offset = around.floor.split([1, 1], 2)
    return (places[:, :, 5:6] * slope + offset).clamp(-4, 4)
