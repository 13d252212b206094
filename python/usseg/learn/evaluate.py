"""A model's masks on a dataset, and their scores."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from tqdm import tqdm

from usseg.data import Dataset
from usseg.learn.metrics import count_pixels, summarise
from usseg.models import MaskModel, TrainedModel


def check_front_end(network: MaskModel, dataset: Dataset) -> None:
    """Raise `ValueError` unless the dataset holds this network's kind of input."""
    if dataset.front_end != network.front_end:
        raise ValueError(f"this model reads Dataset(folder, front_end={network.front_end!r})")


def predict_masks(
    network: MaskModel, dataset: Dataset, batch_size: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield (predicted, true) boolean masks, (batch, rows, columns) each.

    Batches of one give `Segmenter`'s masks bit for bit. Larger ones are faster, and differ only by rounding.
    """
    check_front_end(network, dataset)
    present = dataset.present
    for start in range(0, len(dataset), batch_size):
        part = slice(start, start + batch_size)
        batch = dataset.batch(part)
        predicted = np.zeros_like(batch.masks[:, 0])
        if (asked := present[part]).any():
            predicted[asked] = network.predict(batch.inputs[asked], dataset.rig.image_size).masks
        yield predicted, batch.masks[:, 0]


def count_dataset(network: MaskModel, dataset: Dataset, batch_size: int = 32) -> np.ndarray:
    """`count_pixels` for every item."""
    return np.concatenate([count_pixels(*masks) for masks in predict_masks(network, dataset, batch_size)])


def evaluate(model: TrainedModel, dataset: Dataset) -> dict[str, Any]:
    """`summarise` the very masks that `Segmenter` gives on the dataset's recordings."""
    model.check_rig(dataset.rig)
    pairs = predict_masks(model.network, dataset, batch_size=1)
    progress = tqdm(pairs, "scoring", len(dataset), unit="image", disable=None, leave=False)
    return summarise(np.concatenate([count_pixels(*masks) for masks in progress]))
