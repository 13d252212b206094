"""RangeNet: from recent reflectors to a mask, presence and positions. See docs/range-net.md."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from usseg.data.points import CAMERA, EDGES, FIELDS
from usseg.models.augment import augmented
from usseg.models.base import Lesson, MaskModel, Prediction, Terms
from usseg.models.centres import centre_loss, decode_centres, fill_in_positions
from usseg.models.parts import convolutions, resize
from usseg.models.point_layers import FEATURES, describe_points, splat

GRID = (24, 36)
SUBPIXELS = 2
WIDTHS = (24, 48, 72, 96)
POINT_WIDTH = 48
NOBODY = -30.0
"""Every pixel's logit when no one is there."""


class Outputs(NamedTuple):
    """What the heads give."""

    logits: Tensor
    """(batch, 1, rows, columns), at twice the grid."""
    presence: Tensor
    """(batch,) logits."""
    centres: Tensor
    """(batch, 4, rows, columns), as `usseg.models.centres` reads them."""
    depth: Tensor
    """(batch, 1): the z of the strongest moving echoes."""


class RangeNet(MaskModel):
    """Maps the `points` front end's (batch, fields, points) to logits. `published` doubles its widths."""

    def __init__(self, *, size: str = "small") -> None:
        super().__init__(size)
        scale = 1 if size == "small" else 2
        self.front_end, self.learning_rate = "points", 5e-3 / scale**2
        widths, point_width = [scale * width for width in WIDTHS], scale * POINT_WIDTH

        self.each_point = nn.Sequential(
            nn.Linear(FEATURES, point_width), nn.ReLU(inplace=True), nn.Linear(point_width, point_width)
        )
        self.all_points = nn.Linear(point_width, point_width)
        self.marks = nn.Linear(point_width, widths[0])
        self.places = nn.Parameter(torch.zeros(*GRID, widths[0]))
        self.down = nn.ModuleList(convolutions(*pair, 2, stride=2) for pair in pairwise(widths))
        self.overall = nn.Sequential(
            nn.Linear(widths[-1] + point_width, widths[-1]), nn.ReLU(), nn.Linear(widths[-1], 1 + widths[-1])
        )
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for coarse, fine in pairwise(widths[::-1]))
        self.up = nn.ModuleList(convolutions(width, width, 1) for width in widths[-2::-1])
        # They start from the share of pixels, and of cells, that show a person.
        self.mask = _head(widths[0], [-2.4] * SUBPIXELS**2)
        self.centres = _head(widths[1], [-4.0, 0, 0, 0])

    def outputs(self, inputs: Tensor) -> Outputs:
        """Run the network."""
        points = describe_points(inputs)
        each = self.each_point(points.features)  # (batch, points, width)
        pooled = (each * points.filled[..., None].to(each.dtype)).max(dim=1).values
        marks = self.marks((each + self.all_points(pooled)[:, None]).relu())
        x = splat(marks.float(), points.places, points.filled, GRID) + self.places.permute(2, 0, 1)
        x = x.to(marks.dtype)  # (batch, width, rows, columns)

        levels = []
        for down in self.down:
            levels.append(x)
            x = down(x)
        overall = self.overall(torch.cat([x.amax(dim=(2, 3)), pooled], dim=1))
        x = x + overall[:, 1:, None, None]
        for narrow, up, skip in zip(self.narrow, self.up, levels[::-1], strict=True):
            coarser = x
            x = functional.interpolate(narrow(x), skip.shape[-2:])
            x = up(x + skip)

        centres = self.centres(coarser).float()
        centres = torch.cat([centres[:, :3], centres[:, 3:] / 2 + points.depth[..., None, None]], dim=1)
        logits = functional.pixel_shuffle(self.mask(x).float(), SUBPIXELS)
        return Outputs(logits, overall[:, 0].float(), centres, points.depth)

    def forward(self, inputs: Tensor, image_size: Sequence[int] | None = None) -> Tensor:
        """Logits, (batch, 1, rows, columns) at `image_size`, which by default is 48×72."""
        if inputs.ndim != 3 or inputs.shape[1] != len(FIELDS):
            raise ValueError(f"inputs must be (batch, {len(FIELDS)}, points), not {tuple(inputs.shape)}")
        return self._final_logits(self.outputs(inputs), image_size)

    @torch.inference_mode()
    def predict(self, inputs: np.ndarray, image_size: Sequence[int]) -> Prediction:
        """Masks and positions for a batch of the front end's inputs, in float32."""
        inputs = inputs.astype(np.float32)
        outputs = self.outputs(torch.from_numpy(inputs).to(self.places.device))
        logits = self._final_logits(outputs, image_size)[:, 0].cpu()
        positions = [
            decode_centres(centres, context[EDGES]) + context[CAMERA]
            if present
            else np.empty((0, 3), np.float32)
            for centres, context, present in zip(
                outputs.centres.cpu().numpy(),
                inputs[:, -1],
                (logits.numpy() > 0).any(axis=(1, 2)),
                strict=True,
            )
        ]
        return Prediction(logits, positions)

    def loss(self, lesson: Lesson) -> Terms:
        inputs, masks, people = augmented(lesson, [side * SUBPIXELS for side in GRID])
        outputs, edges = self.outputs(inputs), inputs[:, -1, EDGES]
        area, probabilities = masks.sum(dim=(1, 2, 3)), outputs.logits.sigmoid()
        present = (area > 0.5).float()
        shared = (probabilities * masks).sum(dim=(1, 2, 3))
        overlap = shared / (probabilities.sum(dim=(1, 2, 3)) + area - shared + 1e-3)
        people = fill_in_positions(people, masks, outputs.depth.detach(), edges)
        terms = {
            "cross_entropy": 4 * functional.binary_cross_entropy_with_logits(outputs.logits, masks),
            "overlap": (present * (1 - overlap)).mean(),
            "presence": 0.5 * functional.binary_cross_entropy_with_logits(outputs.presence, present),
            **centre_loss(outputs.centres, people, edges, present > 0),
        }
        return {"loss": torch.stack(list(terms.values())).sum()} | terms

    def _final_logits(self, outputs: Outputs, image_size: Sequence[int] | None) -> Tensor:
        logits = torch.where(outputs.presence[:, None, None, None] > 0, outputs.logits - self.cut, NOBODY)
        return resize(logits, image_size)


def _head(width: int, biases: list[float]) -> nn.Conv2d:
    head = nn.Conv2d(width, len(biases), 1)
    nn.init.zeros_(head.weight)
    head.bias = nn.Parameter(torch.tensor(biases))
    return head
