"""From the `points` front end's columns to features, and from features to an image."""

from typing import NamedTuple

import torch
from torch import Tensor

from usseg.data.points import EDGES, HISTORY

FEATURES = 16


class Points(NamedTuple):
    """A batch of point sets, ready for the network."""

    features: Tensor
    """(batch, points, FEATURES), each of about unit size."""
    places: Tensor
    """(batch, 2, points): across and down the image, from −1 to 1."""
    filled: Tensor
    """(batch, points): 1 for a point, and 0 for a spare column."""
    depth: Tensor
    """(batch, 1): the z of the strongest recent moving echoes."""


def describe_points(inputs: Tensor) -> Points:
    """Each point, by itself and against the likeliest person. The rows are `usseg.data.points.FIELDS`."""
    xyz, level, purity, changes, age, filled, context = inputs.split([3, 1, 1, 3, 1, 1, 1], dim=1)
    places = xyz[:, :2] / (xyz[:, 2:].clamp(min=0.1) * context[:, 0, EDGES, None])
    reach = xyz.square().sum(dim=1, keepdim=True).sqrt().clamp(min=0.1)
    # Roughly what the echo would be without spreading and absorption.
    strength = level + 2 * reach.log() + 0.5 * reach
    focus = (0.7 * strength + 0.4 * changes[:, 1:2].clamp(max=0) - 4 * age + 50 * filled).softmax(dim=2)
    values = torch.cat([xyz, reach, strength], dim=1)
    middle = (focus * values).sum(dim=2, keepdim=True)
    apart = values - middle
    features = [
        places,
        reach - 2,
        xyz[:, 1:2],
        2 * (1.5 * apart[:, :4]).tanh(),
        torch.cat([apart[:, 4:] + 3, level.clamp(max=12) - 6, changes + 2], dim=1) / 3,
        purity + 0.7,
        3 * (-4 * age).exp() - 1.5,
        (2 * (-5 * context[:, :, HISTORY]).exp()).expand_as(age),
    ]
    return Points(torch.cat(features, dim=1).mT.contiguous(), places, filled[:, 0], middle[:, 2])


def splat(marks: Tensor, places: Tensor, weights: Tensor, grid: tuple[int, int]) -> Tensor:
    """Share each of (batch, points, width) marks among the four cells around its place, as an image."""
    (rows, columns), (batch, _, width) = grid, marks.shape
    sides = places.new_tensor([[columns], [rows]])
    at = torch.minimum(((places + 1) * (sides / 2) - 0.5).clamp(min=0), sides - 1.001)
    corner = at.floor()
    after = at - corner
    across, down = torch.stack([1 - after, after], dim=3).unbind(1)
    shares = ((down * weights[..., None])[..., None] * across[..., None, :]).flatten(2)

    first = (corner[:, 1] * columns + corner[:, 0]).long()
    first = first + torch.arange(0, batch * rows * columns, rows * columns, device=first.device)[:, None]
    cells = first[..., None] + first.new_tensor([0, 1, columns, columns + 1])
    values = (shares[..., None] * marks[:, :, None]).reshape(-1, width)
    image = values.new_zeros(batch * rows * columns, width).scatter_add(
        0, cells.reshape(-1, 1).expand_as(values), values
    )
    # A cell may hold one point or a hundred.
    image = image * (1 + (image * image).mean(dim=1, keepdim=True)).rsqrt()
    return image.view(batch, rows, columns, width).permute(0, 3, 1, 2)
