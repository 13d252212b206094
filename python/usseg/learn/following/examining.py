"""The examiner's training step. It has no memory, so each step draws its cases afresh from all episodes."""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from usseg.learn.cluster import Cluster
from usseg.learn.following.case_batches import Batch, CaseBook
from usseg.learn.following.episode import AT_EDGE, IN_VIEW, NEVER
from usseg.learn.following.losses import FALL_TOLD, error, fall_labels, surprise
from usseg.learn.following.outlines import outline_terms
from usseg.learn.following.pools import Pool
from usseg.learn.following.variation import seeded
from usseg.models.base import Terms
from usseg.models.follow_net.examiner import Examiner, Verdict
from usseg.models.follow_net.network import FollowNet
from usseg.runtime.tracks import REPORT

CASES = 4
"""For each of a run's `batch_size`."""
_COLUMNS = list(REPORT.values())


class ExaminingObjective(nn.Module):
    """Maps a step's number to its losses. The tracker must be frozen. See `TrackingObjective`."""

    def __init__(
        self, network: FollowNet, pool: Pool, run: dict[str, Any], cluster: Cluster, *, conserving: bool
    ) -> None:
        super().__init__()
        self.network, self._pool, self._cluster = network.to(cluster.device), pool, cluster
        self._seed, self._count = (
            run["seed"],
            CASES * len(range(cluster.rank, run["batch_size"], cluster.size)),
        )
        self._earlier = [copy.deepcopy(network).eval()]  # in a list, since it is no part of what is trained
        self._cases = CaseBook(self._earlier[0], self._seed)
        self._is_conserving = conserving

    def forward(self, step: int) -> Terms:
        self._cases.draw_from(self._pool(step))
        rng = np.random.default_rng([self._seed, step, self._cluster.rank])
        with seeded(rng, self._cluster.device):
            batch = self._cases.take(self._count, rng)
            if self._is_conserving:
                batch = _filled_in(self._earlier[0], batch)
            verdict, axes = _examined(self.network, batch)
        assert self.network.examiner
        terms = _report_terms(batch, verdict, axes)
        terms |= _drawing_terms(self.network.examiner, batch, self._cases, verdict, axes)
        return {"loss": torch.stack(list(terms.values())).sum()} | terms


def _examined(network: FollowNet, batch: Batch) -> tuple[Verdict, Tensor]:
    """With the (n, 3) axes along which each one's rig tells positions apart."""
    with torch.autocast(batch.own.device.type, enabled=False):
        around = network.senses.survey(batch.history[:, 0, -1])
    return network.examine(*batch[:5], around), around.axes[:, 0]


@torch.no_grad()
def _filled_in(earlier: FollowNet, batch: Batch) -> Batch:
    """With the postures and falls that its labels lack, and its velocities, as a network told them."""
    _, _, velocity, postures, fell = _examined(earlier, batch)[0].report.split(_COLUMNS, 1)
    since_fall = torch.where(fell[:, 0] > 0, sum(FALL_TOLD) / 2, NEVER)
    return batch._replace(
        velocity=velocity.float(),
        posture=torch.where(batch.posture < 0, postures.argmax(1), batch.posture),
        since_fall=torch.where(batch.since_fall.isnan(), since_fall, batch.since_fall),
    )


def _report_terms(batch: Batch, verdict: Verdict, axes: Tensor) -> Terms:
    presence, centre, velocity, postures, fell = verdict.report.split(_COLUMNS, 1)
    is_shown, is_judged = batch.whereabouts >= AT_EDGE, (batch.whereabouts == IN_VIEW) * axes[:, 0]
    has_fallen, is_scored = fall_labels(batch.since_fall)
    mistaken = functional.cross_entropy(postures, batch.posture.long(), ignore_index=-1, reduction="none")
    misplaced = error(centre, batch.position, 0.03) + 0.5 * error(verdict.first_centre, batch.position, 0.03)
    # One microphone or a row often cannot know, and its errors would drown the others'.
    weights = (0.5 + 0.5 * axes[:, 1]) * torch.where(batch.whereabouts == AT_EDGE, 0.3, 1)
    return {
        "presence": 2 * (surprise(presence, is_shown) * weights).mean(),
        "position": 1.5 * (misplaced * is_shown).mean(),
        "velocity": 1.2 * (error(velocity, batch.velocity, 0.1) * is_shown).mean(),
        "posture": 0.7 * (mistaken * is_judged).mean(),
        "fall": 1.5 * (surprise(fell, has_fallen) * is_judged * is_scored).mean(),
    }


def _drawing_terms(
    examiner: Examiner, batch: Batch, cases: CaseBook, verdict: Verdict, axes: Tensor
) -> Terms:
    rows = ((batch.whereabouts >= AT_EDGE) * axes[:, 0]).nonzero()[:, 0]
    # Padding gives every weight a gradient in every process, and the convolutions few shapes to plan for.
    block = 16 * (1 + len(axes) // 256)
    drawn = functional.pad(rows, (0, block - len(rows) % block))
    centre, camera = verdict.report[drawn, 1:4].detach(), batch.camera[drawn]
    summary, points, places = (part[drawn] for part in verdict[2:])
    logits = examiner.outline(summary, points, places, centre, camera)[: len(rows)]
    seen = cases.shots(batch, rows), batch.whose[rows]
    with torch.autocast(centre.device.type, enabled=False):
        terms = outline_terms(logits, (centre - camera)[: len(rows)], *seen, len(axes))
    return {name: 1.6 * term for name, term in terms.items()}
