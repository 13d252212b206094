"""Windows: person-sized grids that face the camera at a candidate's distance, finest in the middle columns.

Positions are metres from the camera, and `edges` are the x/z and y/z of the image's edges.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

HALF_WIDTH, HALF_HEIGHT = 1.2, 1.25
EVEN_WIDTH = 0.55
"""Columns widen past this many metres from the middle, where only a lying body or an arm reaches."""
NOBODY = -30.0
"""The logit of a pixel that no window covers."""


def window_places(offsets: Tensor, centres: Tensor) -> Tensor:
    """Where (n, 3, points) offsets from (n, 3) centres show: (n, 2, points) across and down, −1 to 1."""
    centres = centres[..., None]
    points = centres + offsets
    metres = points[:, :2] * (_depth(centres) / _depth(points)) - centres[:, :2]
    return torch.stack([_across(metres[:, 0]), metres[:, 1] / HALF_HEIGHT], dim=1)


def to_image(logits: Tensor, centres: Tensor, edges: Tensor, size: Sequence[int]) -> Tensor:
    """Draw (n, rows, columns) windows into (n, *size) images, in float32."""
    spans = edges * _depth(centres)
    x, y = (
        torch.linspace(1 / side - 1, 1 - 1 / side, side, device=logits.device) * spans[:, axis, None]
        - centres[:, axis, None]
        for axis, side in enumerate(size[::-1])
    )
    down, across = _tents(y / HALF_HEIGHT, logits.shape[1]), _tents(_across(x), logits.shape[2])
    with torch.autocast(logits.device.type, enabled=False):
        return down @ ((logits.float() - NOBODY) @ across.mT) + NOBODY


def _depth(positions: Tensor) -> Tensor:
    return positions[:, 2:].clamp(min=0.3)


def _across(metres: Tensor) -> Tensor:
    return torch.asinh(metres / EVEN_WIDTH) / math.asinh(HALF_WIDTH / EVEN_WIDTH)


def _tents(places: Tensor, cells: int) -> Tensor:
    """Linear interpolation's (n, places, cells) weights, which fade to nothing past the outer cells."""
    at = (places + 1) * (cells / 2) - 0.5
    return (1 - (at[..., None] - torch.arange(cells, device=places.device)).abs()).clamp(min=0)
