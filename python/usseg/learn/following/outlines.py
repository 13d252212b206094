"""How wrong some people's windows were."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from usseg.frontend.cues import CONTEXT
from usseg.models.base import Terms
from usseg.models.follow_net.network import WINDOW
from usseg.models.range_net.windows import NEAREST_DEPTH, cell_offsets

_EDGES = slice(CONTEXT.index("edge_x"), CONTEXT.index("edge_y") + 1)


class Shots(NamedTuple):
    """The picture against which each of n windows is judged."""

    context: Tensor
    """(n, cues): the inputs' last rows."""
    size: Tensor
    """(n, 2) rows and columns."""
    back: Tensor
    """(n, 3, 3), which turn a direction, put before them, into the one that the camera saw."""
    owners: Callable[[Tensor], Tensor]
    """From (n, ...) numbers of pixels in each one's picture, to whose they are."""


def seen_in_windows(centre: Tensor, shots: Shots) -> tuple[Tensor, Tensor]:
    """Whose each cell is, and whether it is in the picture, of windows at (n, 3) metres from the camera."""
    down, across = cell_offsets(WINDOW, centre)
    x, y, z = centre[:, :, None, None].unbind(1)
    parts = x + across, y + down[:, None], z.clamp(min=NEAREST_DEPTH)
    rays = sum(
        part[..., None] * row[:, None, None] for part, row in zip(parts, shots.back.unbind(1), strict=True)
    )
    assert isinstance(rays, Tensor)
    slopes = rays[..., :2] / (rays[..., 2:].clamp(min=1e-3) * shots.context[:, None, None, _EDGES])
    size = shots.size[:, None, None]
    row, column = ((slopes.flip(3).clamp(-1, 0.99999) + 1) / 2 * size).long().unbind(3)
    return shots.owners(row * size[..., 1] + column), (slopes.abs() < 1).all(3)


def outline_terms(logits: Tensor, centre: Tensor, shots: Shots, whose: Tensor, count: int) -> Terms:
    """Each window against its person in its picture, summed and over `count`. Others' pixels do not count."""
    shown, inside = seen_in_windows(centre, shots)
    own, widths = shown == 1 + whose[:, None, None], torch.gradient(cell_offsets(WINDOW, centre)[1])[0]
    areas, masks = (inside & (own | (shown == 0))) * widths / widths.min(), own.float()

    area, told = (areas * masks).sum((1, 2)), areas * logits.sigmoid()
    shared = (told * masks).sum((1, 2))
    pixels = functional.binary_cross_entropy_with_logits(logits, masks, areas, reduction="none").sum((1, 2))
    return {
        "cross_entropy": 0.7 * (pixels / (area + 40)).sum() / count,
        "overlap": 3 * (1 - (shared + 1e-3) / (told.sum((1, 2)) + area - shared + 1e-3)).sum() / count,
    }
