"""Windows: person-sized grids that face the camera at a candidate's distance, finest in the middle columns.

Positions are metres from the camera, and `edges` are the x/z and y/z of the image's edges.
"""

import math
from collections.abc import Sequence
from typing import Any

from usseg.models.arrays import Array, as_float32, full_precision, library

HALF_WIDTH, HALF_HEIGHT = 1.2, 1.25
EVEN_WIDTH = 0.55
"""Columns widen past this many metres from the middle, where only a lying body or an arm reaches."""
NOBODY = -30.0
"""The logit of a pixel that no window covers."""


def window_places(offsets: Array, centres: Array) -> Array:
    """Where (n, 3, points) offsets from (n, 3) centres show: (n, 2, points) across and down, −1 to 1."""
    xp, centres = library(offsets), centres[..., None]
    points = centres + offsets
    metres = points[:, :2] * (_depth(centres) / _depth(points)) - centres[:, :2]
    return xp.stack([_across(xp, metres[:, 0]), metres[:, 1] / HALF_HEIGHT], axis=1)


def to_image(logits: Array, centres: Array, edges: Array, size: Sequence[int]) -> Array:
    """Draw (n, rows, columns) windows into (n, *size) images, in float32."""
    xp, spans = library(logits), edges * _depth(centres)
    x, y = (
        (_count(xp, side, spans) * (2 / side) + (1 / side - 1)) * spans[:, axis, None]
        - centres[:, axis, None]
        for axis, side in enumerate(size[::-1])
    )
    down, across = _tents(xp, y / HALF_HEIGHT, logits.shape[1]), _tents(xp, _across(xp, x), logits.shape[2])
    with full_precision(logits):
        return down.mT @ ((as_float32(logits) - NOBODY) @ across) + NOBODY


def _depth(positions: Array) -> Array:
    return positions[:, 2:].clip(min=0.3)


def _across(xp: Any, metres: Array) -> Array:
    return xp.asinh(metres / EVEN_WIDTH) / math.asinh(HALF_WIDTH / EVEN_WIDTH)


def _count(xp: Any, stop: int, like: Array) -> Array:
    return xp.arange(stop, dtype=like.dtype, device=like.device)


def _tents(xp: Any, places: Array, cells: int) -> Array:
    """Linear interpolation's (n, cells, places) weights, which fade to nothing past the outer cells."""
    at = (places + 1) * (cells / 2) - 0.5
    return (1 - abs(at[:, None] - _count(xp, cells, at)[:, None])).clip(min=0)
