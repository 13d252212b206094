"""Which items each training step sees."""

import numpy as np
import torch

from usseg.data import Batch, Dataset


class StepBatches(torch.utils.data.Dataset[Batch]):
    """Item `step` is one process's part of that step's batch. Every epoch is shuffled anew from the seed."""

    def __init__(self, dataset: Dataset, batch_size: int, seed: int, part: slice) -> None:
        self._dataset = dataset
        self._batch_size = batch_size
        self._seed = seed
        self._part = part
        self._epoch = -1
        self._order = np.empty(0, int)

    def __getitem__(self, step: int) -> Batch:
        places = range(step * self._batch_size, (step + 1) * self._batch_size)[self._part]
        return self._dataset.batch(np.array([self._item_at(place) for place in places]))

    def _item_at(self, place: int) -> int:
        epoch, offset = divmod(place, len(self._dataset))
        if epoch != self._epoch:
            self._epoch = epoch
            self._order = np.random.default_rng([self._seed, epoch]).permutation(len(self._dataset))
        return self._order[offset]
