"""A model's scores on a dataset."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from tqdm import tqdm

from usseg.data.dataset import Dataset
from usseg.data.items import Items
from usseg.io.recordings import open_recording
from usseg.learn.metrics import count_pixels, summarise
from usseg.runtime import Model, ModelLike, open_model
from usseg.segmenter import Segmenter

Predictor = Callable[[np.ndarray, Sequence[int]], np.ndarray]
"""From a batch of inputs and an image size to (batch, rows, columns) logits."""


def check_front_end(front_end: str, dataset: Items) -> None:
    """Raise `ValueError` unless the dataset holds this front end's inputs."""
    if dataset.front_end != front_end:
        raise ValueError(f"this model reads Dataset(folder, front_end={front_end!r})")


def count_batches(predict: Predictor, dataset: Items, size: int = 32) -> Iterator[np.ndarray]:
    """`count_pixels` for every item, a batch at a time."""
    present = dataset.present
    for start in range(0, len(dataset), size):
        batch, asked = dataset.batch(slice(start, start + size)), present[start : start + size]
        predicted = np.zeros_like(batch.masks[:, 0])
        if asked.any():
            predicted[asked] = predict(batch.inputs[asked], dataset.rig.image_size) > 0
        yield count_pixels(predicted, batch.masks[:, 0])


def followed_masks(model: Model, dataset: Items) -> Iterator[tuple[int, np.ndarray]]:
    """Each item's index and mask, from a model with a memory, which hears each clip from its start."""
    assert isinstance(dataset, Dataset)
    for recording in dataset.recordings():
        # Not from the cached inputs, since the room model leaves alone whomever the model has found.
        source = open_recording(recording.clip.audio, dataset.rig)
        stop = np.flatnonzero(recording.items >= 0)[-1] + 1
        frames = Segmenter(model, rig=source.rig, reference=recording.clip.reference).read(source)
        for item, frame in zip(recording.items[:stop], frames, strict=False):
            if item >= 0:
                yield item, frame.mask


def count_recordings(model: Model, dataset: Items) -> Iterator[np.ndarray]:
    """`count_pixels` for every item of `followed_masks`, one at a time."""
    for item, mask in followed_masks(model, dataset):
        yield count_pixels(mask[None], dataset.batch(slice(item, item + 1)).masks[:, 0])


def evaluate(model: ModelLike, dataset: Items) -> dict[str, Any]:
    """`summarise` the very masks that `Segmenter` gives on the dataset's recordings."""
    opened = open_model(model)
    opened.check_rig(dataset.rig)
    check_front_end(opened.front_end, dataset)
    counts = (
        count_recordings(opened, dataset)
        if opened.has_memory
        else count_batches(lambda inputs, _: opened.predict(inputs[0]).logits[None], dataset, size=1)
    )
    return summarise(
        np.concatenate([*tqdm(counts, "scoring", len(dataset), unit="image", disable=None, leave=False)])
    )
