"""Two baselines with no network, which any model has to beat."""

import numpy as np
import torch
from torch import Tensor, nn

from usseg.models.base import MaskModel
from usseg.models.parts import resize

MEAN_MASK_GRID = (120, 180)
_THRESHOLDS = np.arange(0.02, 1, 0.02)
_STEEPNESS = 20


class ThresholdedMap(MaskModel):
    """A map from 0 to 1, cut at the threshold with the best mean IoU on the training set."""

    def __init__(self, *, size: str = "small") -> None:
        super().__init__(size)
        self.threshold = nn.Parameter(torch.tensor(0.5), requires_grad=False)

    def scores(self, inputs: Tensor) -> Tensor:
        """The map, (batch, 1, rows, columns)."""
        raise NotImplementedError

    def logits(self, inputs: Tensor) -> Tensor:
        return _STEEPNESS * (self.scores(inputs) - self.threshold)

    def fit(self, inputs: Tensor, masks: Tensor) -> None:
        """Learn from one large batch, with boolean masks. This takes the place of gradient descent."""
        maps = resize(self.scores(inputs), masks.shape[-2:]).flatten(1).numpy()
        total = np.zeros(len(_THRESHOLDS))
        for scores, mask in zip(maps, masks.flatten(1).numpy(), strict=True):
            shown, hits = (
                len(part) - np.searchsorted(np.sort(part), _THRESHOLDS, side="right")
                for part in (scores, scores[mask])
            )
            total += hits / np.maximum(shown + np.count_nonzero(mask) - hits, 1)
        self.threshold.fill_(_THRESHOLDS[total.argmax()])


class ThresholdedHeat(ThresholdedMap):
    """The brightest part of the ultrasound image."""

    def scores(self, inputs: Tensor) -> Tensor:
        return resize(inputs, self.size.grid)


class MeanMask(ThresholdedMap):
    """The same mask whatever the image: the pixels where people were most often."""

    def __init__(self, *, size: str = "small") -> None:
        super().__init__(size=size)
        self.mean = nn.Parameter(torch.zeros(1, 1, *MEAN_MASK_GRID), requires_grad=False)

    def scores(self, inputs: Tensor) -> Tensor:
        return self.mean.expand(len(inputs), -1, -1, -1)

    def fit(self, inputs: Tensor, masks: Tensor) -> None:
        self.mean.copy_(resize(masks.float().mean(dim=0), MEAN_MASK_GRID))
        super().fit(inputs, masks)
