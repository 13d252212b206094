"""Training a model on a dataset."""

import copy
import hashlib
import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from usseg._util.extras import needs_extra

with needs_extra("train", "training"):
    import torch
    from torch import nn

from usseg.data.dataset import Dataset
from usseg.data.items import Batch, Items, StepBatches
from usseg.learn.cluster import Cluster
from usseg.learn.curves import curve_path
from usseg.learn.evaluate import check_front_end, count_batches, count_recordings
from usseg.learn.fitting import fit_cut, fit_mean_mask
from usseg.learn.following.pools import dataset_pool, story_pool
from usseg.learn.following.tracking import PINGS
from usseg.learn.following.training import train_follower
from usseg.learn.loop import Trainer, checkpoint_path
from usseg.learn.metrics import summarise
from usseg.models import FollowNet, MaskModel, MeanMask, TrainedModel, TrainingBatch
from usseg.models.base import Terms
from usseg.models.catalogue import model_name
from usseg.models.own import OwnModel
from usseg.runtime.binding import check_limits, check_outlines_possible, check_rig

DEFAULT_EPOCHS = 40
DEFAULT_STEP_LIMITS = (150, 3000)
MAX_BATCH_SIZE = 8192
VALIDATION_IMAGES, FOLLOWED_IMAGES = 640, 2000
CURVE_CUT_IMAGES = 128


@dataclass(frozen=True)
class TrainConfig:
    """All that decides a run's result, besides the model and the data."""

    steps: int | None = None
    """By default 40 epochs, but from 150 to 3,000 steps."""
    batch_size: int = 32
    """Over all processes together. For follow-net, each is four tracks, or 16 pings for a new tracker."""
    learning_rate: float | None = None
    """The peak rate; by default the model's own."""
    seed: int = 0
    mixed_precision: bool = True
    """Use 16-bit floats where the device has hardware for them."""

    def __post_init__(self) -> None:
        for name in ("steps", "batch_size", "learning_rate"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise ValueError(f"{name} must be a positive number, not {value}")
        if self.batch_size > MAX_BATCH_SIZE:
            raise ValueError(f"batch_size must be at most {MAX_BATCH_SIZE:,}, not {self.batch_size:,}")
        if not 0 <= self.seed < 1 << 63:
            raise ValueError(f"seed must be from 0 to 2**63 - 1, not {self.seed}")


def describe_run(network: MaskModel, dataset: Items, config: TrainConfig) -> dict[str, Any]:
    """What a run starts from, with the defaults filled in. Equal descriptions give equal weights."""
    pings = config.batch_size * (PINGS if isinstance(network, FollowNet) else 1)
    steps = config.steps or int(np.clip(DEFAULT_EPOCHS * len(dataset) / pings, *DEFAULT_STEP_LIMITS))
    config = replace(config, steps=steps, learning_rate=config.learning_rate or network.learning_rate)
    weights = b"".join(tensor.cpu().numpy().tobytes() for tensor in network.state_dict().values())
    return asdict(config) | {
        "model": model_name(network),
        "settings": network.settings,
        "first_weights": hashlib.sha256(weights).hexdigest()[:16],
        "data": dataset.digest,
        **({"code": network.code_digest(dataset.rig)} if isinstance(network, OwnModel) else {}),
    }


def train(
    network: MaskModel,
    dataset: Items,
    out: Path,
    config: TrainConfig | None = None,
    *,
    validation: Items | None = None,
    note: str = "",
    checkpoint_seconds: float = 20,
    show_progress: bool = True,
) -> TrainedModel:
    """Train `network` in place and save it as `out`, with its curves in `curve_path(out)`.

    A run that was killed picks up from `checkpoint_path(out)` and ends with the same weights, unless it
    was training follow-net's tracker, whose tracks start afresh. `validation` only adds to the curves.
    `note` is kept in the model file.
    """
    check_front_end(network.front_end, dataset)
    check_outlines_possible(dataset.rig)
    if validation is not None:
        check_rig(validation.rig, trained_on=dataset.rig)
        check_front_end(network.front_end, validation)
    if out.is_dir():
        raise ValueError(f"{out} is a folder; name a file for the model, such as model.safetensors")
    run = describe_run(network, dataset, config or TrainConfig())
    # The network is never asked about the other pings.
    occupied = dataset.subset(dataset.present)
    if len(occupied) == 0:
        raise ValueError("no ping to train on differs from the empty room; check the clips and references")
    cluster = Cluster.current()
    if isinstance(network, MeanMask):
        fit_mean_mask(network, occupied)
    pace = checkpoint_seconds, show_progress and cluster.leads
    if isinstance(network, FollowNet):
        check_limits(dataset.rig)
        _train_on_recordings(network, dataset, out, run, validation, *pace)
    else:
        if list(network.parameters()):
            _train_on_pings(network, occupied, out, run, validation, *pace)
        elif cluster.leads:
            curve_path(out).unlink(missing_ok=True)  # an earlier model's
        fit_cut(network.eval(), occupied)
    trained = TrainedModel(
        network.eval().cpu(), dataset.rig, {"note": note, "images": len(occupied), "run": run}
    )
    if cluster.leads:
        trained.save(out)
        checkpoint_path(out).unlink(missing_ok=True)
    return trained


def count_network(network: MaskModel, dataset: Items) -> np.ndarray:
    """`count_pixels` for every item."""
    if isinstance(network, FollowNet):
        model = TrainedModel(copy.deepcopy(network).cpu(), dataset.rig).compiled()
        return np.concatenate([*count_recordings(model, dataset)])
    return np.concatenate([*count_batches(network.predict, dataset)])


def _train_on_pings(
    network: MaskModel, dataset: Items, out: Path, run: dict[str, Any], validation: Items | None, *pace: Any
) -> None:
    def validate() -> float:
        assert validation is not None
        fit_cut(network, dataset.spaced(CURVE_CUT_IMAGES))
        return summarise(count_network(network, validation.spaced(VALIDATION_IMAGES)))["iou"]

    cluster = Cluster.current()
    trainer = Trainer(network, _Objective(network), out, run, cluster)
    trainer.run(partial(_batches, dataset, run, cluster), None if validation is None else validate, *pace)


def _train_on_recordings(
    network: FollowNet, dataset: Items, out: Path, run: dict[str, Any], validation: Items | None, *pace: Any
) -> None:
    def validate() -> float:
        assert isinstance(validation, Dataset)
        return summarise(count_network(network, validation.some_clips(FOLLOWED_IMAGES)))["iou"]

    cluster, size, seed = Cluster.current(), run["batch_size"], run["seed"]
    is_recorded = isinstance(dataset, Dataset)
    pool = dataset_pool(dataset) if is_recorded else story_pool(dataset, 2 * size, seed, cluster)  # type: ignore[arg-type]
    check = None if validation is None else validate
    train_follower(network, pool, out, run, check, *pace, is_recorded=is_recorded)


class _Objective(nn.Module):
    """DistributedDataParallel synchronises only what passes through `forward`."""

    def __init__(self, network: MaskModel) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: TrainingBatch) -> Terms:
        return self.network.loss(batch)


def _batches(dataset: Items, run: dict[str, Any], cluster: Cluster, steps: range) -> Iterator[TrainingBatch]:
    cuda, generator = cluster.device.type == "cuda", torch.Generator(cluster.device)
    batches: Any = StepBatches(
        dataset, run["batch_size"], run["seed"], slice(cluster.rank, None, cluster.size)
    )
    # Only a GPU leaves cores free to load ahead. Workers that are not forked would run the caller's script.
    ahead: Any = {"num_workers": 2, "multiprocessing_context": "fork", "pin_memory": True} if cuda else {}
    loader = torch.utils.data.DataLoader[Batch](
        batches, None, sampler=steps, generator=torch.Generator(), **ahead
    )
    for step, batch in zip(steps, loader, strict=True):
        # Bytes convert to floats faster than booleans do.
        batch = batch._replace(masks=batch.masks.view(torch.uint8))
        inputs, masks, positions = (part.to(cluster.device, non_blocking=True).float() for part in batch)
        seeds = np.random.SeedSequence(run["seed"], spawn_key=(step, cluster.rank))
        generator.manual_seed(int(seeds.generate_state(1)[0]))
        yield TrainingBatch(inputs, masks, positions, (step + 0.5) / run["steps"], generator)
