"""The examiner's training step. It has no memory, so each step draws its cases afresh from all episodes."""

import copy
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from usseg.learn.cluster import Cluster
from usseg.learn.following.cases import INTERVAL, Cases, find_cases
from usseg.learn.following.episode import AT_EDGE, IN_VIEW, NEVER, Episode
from usseg.learn.following.losses import FALL_TOLD, error, fall_labels, surprise
from usseg.learn.following.outlines import outline_terms
from usseg.learn.following.pools import Pool
from usseg.learn.following.variation import Variation, stacked, vary
from usseg.models.base import Terms
from usseg.models.follow_net.network import FollowNet
from usseg.runtime.pacing import lookbacks
from usseg.runtime.tracks import REPORT

CASES = 4
"""For each of a run's `batch_size`."""
USUAL_CASES = 12
"""An episode with more repeats itself, and counts as the root of its number."""
BLIND = 0.4
"""The share of cases with none of the tracker's opinions, on which the examiner would else lean."""
_COLUMNS, _OPINIONS = list(REPORT.values()), [0, 7, 8, 9, 10]


class Batch(NamedTuple):
    """Varied cases. The first six are what `FollowNet.examine` takes, but for the rig's."""

    history: Tensor
    ages: Tensor
    trail: Tensor
    own: Tensor
    tracks: Tensor
    camera: Tensor
    whose: Tensor
    whereabouts: Tensor
    position: Tensor
    velocity: Tensor
    posture: Tensor
    since_fall: Tensor


class ExaminingObjective(nn.Module):
    """Maps a step's number to its losses. The tracker must be frozen. See `TrackingObjective`."""

    def __init__(
        self, network: FollowNet, pool: Pool, run: dict[str, Any], cluster: Cluster, *, conserving: bool
    ) -> None:
        super().__init__()
        self.network, self._pool, self._cluster = network.to(cluster.device), pool, cluster
        self._seed, self._count = (
            run["seed"],
            len(range(cluster.rank, CASES * run["batch_size"], cluster.size)),
        )
        self._earlier = [copy.deepcopy(network).eval()] * conserving
        self._drawn_from: object = None
        self._known: dict[int, tuple[Episode, Cases, np.ndarray]] = {}

    def forward(self, step: int) -> Terms:
        self._take_in(step)
        rng = np.random.default_rng([self._seed, step, self._cluster.rank])
        picks = self._chances[:-1].searchsorted(rng.random(self._count) * self._chances[-1], "right")
        numbers = self._starts.searchsorted(picks, "right") - 1
        chosen = [
            (*self._listed[n][:2], row) for n, row in zip(numbers, picks - self._starts[numbers], strict=True)
        ]
        batch, pictures = varied_batch(chosen, rng)
        batch = Batch._make(part.to(self._cluster.device) for part in batch)
        for earlier in self._earlier:
            batch = _filled_in(earlier, batch)
        terms = examining_terms(self.network, batch, pictures)
        return {"loss": torch.stack(list(terms.values())).sum()} | terms

    def _take_in(self, step: int) -> None:
        if (episodes := self._pool(step)) is self._drawn_from:
            return
        new, was_training = [one for one in episodes if id(one) not in self._known], self.network.training
        found = find_cases(self.network.eval(), new, np.random.default_rng([self._seed, self._cluster.rank]))
        self.network.train(was_training)
        self._known |= {id(one): (one, cases, _chances(cases)) for one, cases in zip(new, found, strict=True)}
        self._known = {id(one): self._known[id(one)] for one in episodes}
        self._drawn_from, self._listed = episodes, list(self._known.values())
        self._starts = np.cumsum([0, *(len(chances) for *_, chances in self._listed)])
        self._chances = np.concatenate([chances for *_, chances in self._listed]).cumsum()
        if not len(self._chances):
            raise ValueError("follow-net hears nobody at any labelled ping; check the clips and the rig")


def _chances(cases: Cases) -> np.ndarray:
    """More for what the tracker got wrong, and for anyone on their way down."""
    is_person, belief = cases.whereabouts >= AT_EDGE, 1 / (1 + np.exp(-cases.own[:, 0].astype(float)))
    was_upright = (cases.trail[:, 3:, 7:9].max(axis=2) > cases.trail[:, 3:, 9]).any(axis=1)
    is_going_down = is_person & ((cases.posture == 2) & was_upright | (np.abs(cases.since_fall - 1.5) < 1.5))
    weights = np.where(is_person, 2 - belief, 0.15 + 2.5 * belief**0.75) + 1.5 * is_going_down
    return weights / np.sqrt(max(len(np.unique(cases.ping)) / USUAL_CASES, 1))


def varied_batch(
    chosen: list[tuple[Episode, Cases, int]], rng: np.random.Generator
) -> tuple[Batch, list[Any]]:
    """From episodes and a row of the cases of each. With it come the pictures of those who are people."""
    cases = Cases(*map(np.array, zip(*([part[row] for part in own] for _, own, row in chosen), strict=True)))
    intervals = np.array([[one.inputs[0, -1, INTERVAL]] for one, *_ in chosen], np.float32)
    ages = lookbacks(intervals * rng.uniform(0.88, 1.12, intervals.shape))
    pings = cases.ping[:, None] - ages
    history = np.stack([one.inputs[own.clip(min=0)] for (one, *_), own in zip(chosen, pings, strict=True)])
    history[pings < 0] = 0
    history = torch.from_numpy(history).float()  # NumPy converts ten times as slowly.
    by = stacked(np.array([[Variation.random(rng) for _ in chosen]]))
    vary(history.numpy().swapaxes(0, 1), by, rng)

    factors = by.factors[0]
    trail, own, tracks = (part.astype(np.float32) for part in (cases.trail, cases.own[:, None], cases.tracks))
    for reports in trail, own, tracks:
        reports[:, :, 1:7] *= np.tile(factors, 2)[:, None]
    trail[:, :, _OPINIONS] *= rng.random((len(chosen), 1, 1)) > BLIND
    camera = np.array([one.camera[ping] for (one, *_), ping in zip(chosen, cases.ping, strict=True)])
    pictures = [
        one.pictures.at(ping)[:, :: int(np.sign(side))] if where >= AT_EDGE else None  # type: ignore[index]
        for (one, *_), ping, side, where in zip(
            chosen, cases.ping, factors[:, 0], cases.whereabouts, strict=True
        )
    ]
    seconds = (ages * intervals).astype(np.float32)[:, :, None]
    truth = cases.whose, cases.whereabouts, cases.position * factors, cases.velocity * factors, *cases[-2:]
    return Batch(
        history, *map(torch.from_numpy, (seconds, trail, own, tracks, camera * factors, *truth))
    ), pictures


def _examined(network: FollowNet, batch: Batch) -> Any:
    with torch.autocast(batch.own.device.type, enabled=False):
        around = network.senses.survey(batch.history[:, 0, -1])
    return network.examine(*batch[:5], around), around


@torch.no_grad()
def _filled_in(earlier: FollowNet, batch: Batch) -> Batch:
    """With the postures and falls that its labels lack, as a network told them."""
    *_, postures, fell = _examined(earlier, batch)[0].report.split(_COLUMNS, 1)
    since_fall = torch.where(fell[:, 0] > 0, sum(FALL_TOLD) / 2, NEVER)
    return batch._replace(
        posture=torch.where(batch.posture < 0, postures.argmax(1), batch.posture),
        since_fall=torch.where(batch.since_fall.isnan(), since_fall, batch.since_fall),
    )


def examining_terms(network: FollowNet, batch: Batch, pictures: list[Any]) -> Terms:
    """Each is a mean over the cases."""
    assert network.examiner
    verdict, around = _examined(network, batch)
    presence, centre, velocity, postures, fell = verdict.report.split(_COLUMNS, 1)
    is_shown, has_directions = batch.whereabouts >= AT_EDGE, around.axes[:, 0, 0] > 0
    is_judged, (has_fallen, is_scored) = (
        (batch.whereabouts == IN_VIEW) & has_directions,
        fall_labels(batch.since_fall),
    )
    mistaken = functional.cross_entropy(postures, batch.posture.long(), ignore_index=-1, reduction="none")
    misplaced = error(centre, batch.position, 0.03) + 0.5 * error(verdict.first_centre, batch.position, 0.03)
    # One microphone or a row often cannot know, and its errors would drown the others'.
    weights = (0.5 + 0.5 * around.axes[:, 0, 1]) * torch.where(batch.whereabouts == AT_EDGE, 0.3, 1)
    terms = {
        "presence": 2 * (surprise(presence, is_shown) * weights).mean(),
        "position": 1.5 * (misplaced * is_shown).mean(),
        "velocity": 0.3 * (error(velocity, batch.velocity, 0.1) * is_shown).mean(),
        "posture": 0.7 * (mistaken * is_judged).mean(),
        "fall": 1.5 * (surprise(fell, has_fallen) * is_judged * is_scored).mean(),
    }

    # The first is always drawn, so that every weight has a gradient in every process.
    rows = (is_shown & has_directions).nonzero()[:, 0]
    drawn = torch.cat([rows, rows.new_zeros(1 + (-len(rows) - 1) % 16)])
    centre, camera = centre[drawn].detach(), batch.camera[drawn]
    logits = network.examiner.outline(*(part[drawn] for part in verdict[2:]), centre, camera)[: len(rows)]
    seen = batch.history[rows, 0, -1], [pictures[row] for row in rows.tolist()], batch.whose[rows]
    with torch.autocast(centre.device.type, enabled=False):
        return terms | outline_terms(logits, (centre - camera)[: len(rows)], *seen, len(presence))
