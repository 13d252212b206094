"""Windows: person-sized grids that face the camera at a candidate's distance, finest in the middle columns.

Positions are metres from the camera, and `edges` are the x/z and y/z of the image's edges.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from usseg.models.resampling import cell_centres, tents

HALF_WIDTH, HALF_HEIGHT = 1.2, 1.25
EVEN_WIDTH = 0.55
"""Columns widen past this many metres from the middle, where only a lying body or an arm reaches."""
NEAREST_DEPTH = 0.3


def splat(
    features: Tensor, weights: Tensor, offsets: Tensor, centres: Tensor, grid: tuple[int, int]
) -> Tensor:
    """Share each point's features among the four cells around it, as (n, width, *grid).

    `features` are (n, width, points), `weights` (n, 1, points), and `offsets` (n, 3, points) from
    (n, 3, 1) centres.
    """
    (rows, columns), (width, points) = grid, map(int, features.shape[1:])
    (middle, depth), (sideways, away) = centres.split([2, 1], 1), (centres + offsets).split([2, 1], 1)
    scale = depth.clamp(min=NEAREST_DEPTH) / away.clamp(min=NEAREST_DEPTH)
    x, y = (sideways * scale - middle).split([1, 1], 1)
    # Points beyond the window go to its outer cells.
    down = tents((y / HALF_HEIGHT).clamp(1 / rows - 1, 1 - 1.002 / rows), rows) * weights
    across = tents(_across(x).clamp(1 / columns - 1, 1 - 1.002 / columns), columns)
    by_row = (features[:, :, None] * down.to(features.dtype)[:, None]).reshape(-1, width * rows, points)
    image = (by_row @ across.transpose(1, 2)).reshape(-1, width, rows, columns).float()
    # A cell may hold one point or a hundred.
    return image / (1 + (image * image).mean(dim=1, keepdim=True)).sqrt()


def to_image(windows: Tensor, centres: Tensor, edges: Tensor, size: Sequence[int]) -> Tensor:
    """Draw (n, rows, columns) windows into (n, *size) images that are 0 elsewhere. `edges` are (n, 2, 1)."""
    side, bottom = edges.split([1, 1], 1)
    down, across = cell_centres(size[0], edges) * bottom, cell_centres(size[1], edges) * side
    with torch.autocast(windows.device.type, enabled=False):
        return project(windows, centres, down, across)


def project(windows: Tensor, centres: Tensor, down: Tensor, across: Tensor) -> Tensor:
    """`to_image` for an image of any size, given each row's y/z and each column's x/z."""
    x, y, z = centres.split([1, 1, 1], 1)
    (rows, columns), depth = map(int, windows.shape[1:]), z.clamp(min=NEAREST_DEPTH)
    by_row = tents((down * depth - y) / HALF_HEIGHT, rows).transpose(1, 2)
    return by_row @ windows @ tents(_across(across * depth - x), columns)


def cell_offsets(grid: tuple[int, int], like: Tensor) -> tuple[Tensor, Tensor]:
    """The metres by which a window's rows lie below its centre, and its columns to the right."""
    rows, columns = (cell_centres(cells, like) for cells in grid)
    return HALF_HEIGHT * rows, EVEN_WIDTH * (columns * math.asinh(HALF_WIDTH / EVEN_WIDTH)).sinh()


def _across(metres: Tensor) -> Tensor:
    # asinh, which PyTorch cannot export.
    stretched = metres + (metres * metres + EVEN_WIDTH**2).sqrt()
    return (stretched / EVEN_WIDTH).log() / math.asinh(HALF_WIDTH / EVEN_WIDTH)
