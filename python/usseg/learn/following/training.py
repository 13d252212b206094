"""Trains follow-net's two parts, one after the other."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from torch import nn

from usseg.learn.cluster import Cluster
from usseg.learn.curves import curve_path
from usseg.learn.following.examining import ExaminingObjective
from usseg.learn.following.pools import Pool
from usseg.learn.following.tracking import TrackingObjective
from usseg.learn.loop import Trainer, checkpoint_path
from usseg.models import FollowNet

TRACKER_SHARE = 0.2
"""Of a run's steps, for which a new tracker is trained before the examiner's start."""


def train_follower(
    network: FollowNet,
    pool: Pool,
    out: Path,
    run: dict[str, Any],
    validate: Callable[[], float] | None,
    *pace: Any,
    is_recorded: bool = False,
) -> None:
    """In place. A tracker that has learnt stays as it is, if there is an examiner. `pace` is `Trainer.run`'s.

    Recorded labels may lack postures and falls, which a trained network then keeps as it had them.
    """
    cluster, conserving = Cluster.current(), is_recorded and network.has_learnt
    first = out.with_name(f"{out.name}.tracker")

    def train(kind: Any, parts: list[nn.Module], out: Path, run: dict[str, Any], validate: Any) -> None:
        network.requires_grad_(False)
        nn.ModuleList(parts).requires_grad_(True)
        trainer = Trainer(
            network, kind(network, pool, run, cluster, conserving=conserving), out, run, cluster
        )
        trainer.run(iter, validate, *pace)
        network.requires_grad_(True)
        if cluster.leads and out == first:
            trainer.checkpoint.save(trainer.progress)  # so that a resumed run has the very same tracker

    def forget_tracker() -> None:
        for scratch in [checkpoint_path(first), curve_path(first)] * cluster.leads:
            scratch.unlink(missing_ok=True)

    if not network.examiner:
        train(TrackingObjective, [network], out, run, validate)
        return
    if not network.has_learnt:
        shorter = run | {"steps": max(round(TRACKER_SHARE * run["steps"]), 1)}
        train(TrackingObjective, [network.senses, network.tracker], first, shorter, None)
    try:
        train(ExaminingObjective, [network.examiner], out, run, validate)
    except ValueError:  # The run must be changed, so there is nothing to resume.
        forget_tracker()
        raise
    forget_tracker()
