"""How wrong some people's windows were."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from usseg.frontend.cues import CONTEXT
from usseg.models.base import Terms
from usseg.models.follow_net.network import WINDOW
from usseg.models.range_net.windows import NEAREST_DEPTH, cell_offsets

_EDGES = slice(CONTEXT.index("edge_x"), CONTEXT.index("edge_y") + 1)


def outline_terms(
    logits: Tensor, centre: Tensor, context: Tensor, pictures: Sequence[np.ndarray], whose: Tensor, count: int
) -> Terms:
    """Each window against what the camera saw there, summed and over `count`. Others' pixels do not count.

    Each hangs at a centre, in metres from the camera, and has its inputs' last row, a picture and a person.
    """
    down, across = cell_offsets(WINDOW, centre)
    reach = centre[:, 2:].clamp(min=NEAREST_DEPTH) * context[:, _EDGES]
    rows, columns = (
        ((centre[:, n, None] + offsets) / reach[:, n, None] + 1) / 2
        for n, offsets in ((1, down), (0, across))
    )
    owners, places = np.zeros(logits.shape, np.uint8), (rows.numpy(force=True), columns.numpy(force=True))
    for window, image, row, column in zip(owners, pictures, *places, strict=True):
        strip = image.take((row * len(image)).astype(int), 0, mode="clip")
        window[:] = strip.take((column * image.shape[1]).astype(int), 1, mode="clip")
    shown = torch.from_numpy(owners).to(centre.device)
    own = shown == 1 + whose[:, None, None]
    inside = ((rows >= 0) & (rows < 1))[:, :, None] & ((columns >= 0) & (columns < 1))[:, None]
    widths = torch.gradient(across)[0]
    areas, masks = (inside & (own | (shown == 0))) * widths / widths.min(), own.float()

    area, told = (areas * masks).sum((1, 2)), areas * logits.sigmoid()
    shared = (told * masks).sum((1, 2))
    pixels = functional.binary_cross_entropy_with_logits(logits, masks, areas, reduction="none").sum((1, 2))
    return {
        "cross_entropy": 0.7 * (pixels / (area + 40)).sum() / count,
        "overlap": 3 * (1 - (shared + 1e-3) / (told.sum((1, 2)) + area - shared + 1e-3)).sum() / count,
    }
