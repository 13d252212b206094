"""How wrong follow-net was over a stretch."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from usseg.learn.following.episode import AT_EDGE, AWAY, IN_VIEW, NEVER, UNLABELLED
from usseg.learn.following.outlines import Shots, outline_terms
from usseg.learn.following.streams import Stretch
from usseg.learn.following.unrolling import Run
from usseg.models.base import Terms
from usseg.models.follow_net.network import FollowNet
from usseg.models.follow_net.tracker import NOWHERE
from usseg.runtime.tracks import REPORT

BODY = 0.5
"""Metres from a person's centre, in the network's metric, within which a cue is theirs."""
FALL_TOLD, FALL_UNSCORED = (0.3, 3.0), (-1.0, 6.0)
"""Seconds after its impact during which a fall must be told, and during which it may be."""
_COLUMNS = list(REPORT.values())


def loss_terms(network: FollowNet, stretch: Stretch, done: Run) -> Terms:
    """Each is a sum over tracks, and a mean over pings."""
    presence, centre, velocity, postures, fell = done.report.split(_COLUMNS, 3)

    is_labelled = stretch.whereabouts[..., :1] != UNLABELLED

    def truth(values: Tensor, person: Tensor = done.whose) -> Tensor:
        return values.take_along_dim(person.clamp(min=0).reshape(*person.shape, *[1] * (values.ndim - 3)), 2)

    def total(losses: Tensor, counted: Tensor) -> Tensor:
        return (losses * counted * is_labelled).sum() / stretch.is_first.numel()

    whereabouts = truth(stretch.whereabouts).masked_fill(done.whose < 0, AWAY)
    is_person, is_near, is_live = whereabouts == IN_VIEW, done.nearest >= 0, centre[..., 2] < NOWHERE / 2
    goal = torch.where(is_near[..., None], truth(stretch.position, done.nearest), done.nearby)
    speed = torch.where(is_near[..., None], truth(stretch.velocity, done.nearest), 0)
    pull = torch.where(whereabouts >= AT_EDGE, 1, 0.15 * is_live)
    posture, since = truth(stretch.posture).long(), truth(stretch.since_fall)
    has_fallen, is_scored = fall_labels(since)
    mistaken = functional.cross_entropy(postures.movedim(3, 1), posture, ignore_index=-1, reduction="none")

    metric, people = done.around.metric, stretch.position.nan_to_num(NOWHERE)
    is_bodily = (torch.cdist(done.cue_places[..., 4:], people @ metric) < BODY).any(3)
    # One patch of a mask may hold two people.
    sideways = centre[..., None, 0] - centre[..., None, 2] * (people[..., 0] / people[..., 2])[:, :, None]
    is_in_line = ((sideways.abs() < BODY) & (stretch.whereabouts >= AT_EDGE)[:, :, None]).any(3)
    may_be_another = is_in_line & (done.whose < 0) & ~stretch.is_counted[..., None]
    # One microphone or a row often cannot know, and its errors would drown the others'.
    has_directions, weights = done.around.axes[..., 0], 0.4 + 0.6 * done.around.axes[..., 1]
    terms = {
        "presence": total(
            surprise(presence, is_person), weights * (whereabouts != AT_EDGE) * ~may_be_another
        ),
        "position": 3 * total(error(centre, goal, 0.03), pull),
        "velocity": 0.3 * total(error(velocity, speed, 0.1), pull),
        "posture": 0.5 * total(mistaken, is_person * has_directions),
        "fall": 0.7
        * total(surprise(fell, has_fallen), is_person * is_scored * (1 + 2 * has_fallen) * has_directions),
        "cues": total(surprise(done.bodily, is_bodily), stretch.inputs[:, :, -2]) / 60,
    }
    return (
        terms if network.examiner else terms | _outline_terms(network, stretch, done, whereabouts >= AT_EDGE)
    )


def error(told: Tensor, true: Tensor, beta: float) -> Tensor:
    """A robust distance over the last axis, where the truth is known."""
    errors = functional.smooth_l1_loss(told, true.nan_to_num(), reduction="none", beta=beta)
    return (errors * true.isfinite()).sum(-1)


def surprise(logits: Tensor, true: Tensor) -> Tensor:
    """The cross-entropy of (..., 1) logits."""
    return functional.binary_cross_entropy_with_logits(logits[..., 0], true.float(), reduction="none")


def fall_labels(since_fall: Tensor) -> tuple[Tensor, Tensor]:
    """Whether a fall should be told so many seconds after it, and whether either answer would be wrong."""
    has_fallen = (since_fall > FALL_TOLD[0]) & (since_fall < FALL_TOLD[1])
    return has_fallen, has_fallen | (since_fall < FALL_UNSCORED[0]) | (since_fall > FALL_UNSCORED[1])


def filled_in(stretch: Stretch, done: Run) -> Stretch:
    """With the postures and falls that its labels lack, as a network told them."""
    cast = torch.arange(stretch.posture.shape[2], device=done.whose.device)
    follows = (done.whose[:, :, None] == cast[:, None]).float()  # (pings, streams, people, tracks)
    presence, _, _, postures, fell = (follows[..., None] * done.report[:, :, None]).sum(3).split(_COLUMNS, 3)
    is_told, since_fall = presence[..., 0] > 0, torch.where(fell[..., 0] > 0, sum(FALL_TOLD) / 2, NEVER)
    return stretch._replace(
        posture=torch.where(is_told & (stretch.posture < 0), postures.argmax(3), stretch.posture),
        since_fall=torch.where(is_told & stretch.since_fall.isnan(), since_fall, stretch.since_fall),
    )


def _outline_terms(network: FollowNet, stretch: Stretch, done: Run, is_shown: Tensor) -> Terms:
    has_mask = torch.zeros_like(stretch.is_first)
    has_mask[[ping for ping, _ in stretch.owners], [stream for _, stream in stretch.owners]] = True
    ping, stream, track = (
        (is_shown & has_mask[..., None] & (done.around.axes[..., 0] > 0)).nonzero().unbind(1)
    )
    centre = done.report[ping, stream, track, 1:4].detach() - stretch.camera[ping, stream]
    logits = network.windows(done.summary[ping, stream, track], done.around.rig[ping, stream, 0], centre)

    pictures = [stretch.owners[key] for key in zip(ping.tolist(), stream.tolist(), strict=True)]

    def owners(pixels: Tensor) -> Tensor:
        taken = [one.take(own) for one, own in zip(pictures, pixels.numpy(force=True), strict=True)]
        return pixels.new_tensor(np.reshape(taken, pixels.shape))

    sizes = track.new_tensor([one.shape for one in pictures]).reshape(-1, 2)
    unturned = torch.eye(3, device=centre.device).expand(len(centre), 3, 3)
    shots = Shots(stretch.inputs[ping, stream, -1], sizes, unturned, owners)
    return outline_terms(logits, centre, shots, done.whose[ping, stream, track], max(len(stretch.owners), 1))
