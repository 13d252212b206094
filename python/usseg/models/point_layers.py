"""Layers over sets of points. Tensors are (candidates, points, width) unless they say otherwise."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from usseg.data.points import HISTORY

FEATURES = 22


class Points(NamedTuple):
    """Each candidate's view of its ping's points."""

    features: Tensor
    """(candidates, points, FEATURES), each of about unit size."""
    offsets: Tensor
    """(candidates, 3, points): metres from the candidate."""
    ages: Tensor
    """(candidates, 1, points) in seconds."""
    filled: Tensor
    """(candidates, points): 1 for a point, and 0 for a spare column."""


def describe_points(inputs: Tensor, places: Tensor) -> Points:
    """`inputs` are (candidates, `usseg.data.points.FIELDS`, points), and `places` (candidates, 3)."""
    xyz, level, purity, changes, age, filled, context = inputs.split([3, 1, 1, 3, 1, 1, 1], dim=1)
    places = places[..., None]
    reach = xyz.square().sum(dim=1, keepdim=True).sqrt().clamp(min=0.1)
    offsets = xyz - places
    apart = torch.cat([offsets, reach - places.square().sum(dim=1, keepdim=True).sqrt()], dim=1)
    # Roughly what the echo would be without spreading and absorption.
    strength = level.add(reach.log(), alpha=2).add_(reach, alpha=0.5)
    floor_squares = offsets[:, ::2].square().sum(dim=1, keepdim=True)
    nearness = (50 * (filled - 1)).sub_(floor_squares, alpha=4)
    focus = nearness.add(strength, alpha=0.5).sub_(age, alpha=4).softmax(2)
    usual = (focus * strength).sum(dim=2, keepdim=True)
    # Motion over what noise and uneven air give a still echo. Without it, furniture is learned by its shape.
    _, motion, clutter = changes.chunk(3, dim=1)
    stir = (motion - (4 * (-level).exp() + 0.02 * clutter.exp() + 0.003).log()).clamp(-2, 4)
    x, y, z = places.split(1, dim=1)
    shared = [
        2 * x / z.clamp(min=0.3),
        2 * y,
        z - 2,
        2 * (-5 * context[:, :, HISTORY]).exp(),
        (stir + nearness).amax(dim=2, keepdim=True).clamp(min=-1) - 2,
    ]
    features = [
        *squashed(apart),
        torch.cat([strength - usual + 3, level.clamp(max=12) - 6, changes + 2], dim=1) / 3,
        purity + 0.7,
        stir / 2,
        3 * (-4 * age).exp() - 1.5,
        2 * (-100 * age).exp(),
        torch.cat(shared, dim=1).expand(-1, -1, inputs.shape[2]),
    ]
    return Points(torch.cat(features, dim=1).mT.contiguous(), offsets, age, filled[:, 0])


def squashed(metres: Tensor) -> list[Tensor]:
    """Bounded copies of distances, at the scale of a body and of a limb."""
    return [2 * (1.5 * metres).tanh(), (6 * metres).tanh()]


class Summary(nn.Module):
    """One vector for a set of points: several learned weighted means, then a residual layer."""

    def __init__(self, point_width: int, means: int, width: int) -> None:
        super().__init__()
        self.weigh = nn.Linear(point_width, means, bias=False)
        self.join = nn.Linear(means * point_width, width)
        self.refine = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width)
        )

    def forward(self, points: Tensor, filled: Tensor, earlier: Tensor | float = 0.0) -> Tensor:
        weights = self.weigh(points).mT.add(filled[:, None], alpha=50).softmax(dim=2)
        summary = earlier + self.join((weights @ points).flatten(1))
        return summary + self.refine(summary)


def splat(marks: Tensor, places: Tensor, weights: Tensor, grid: tuple[int, int]) -> Tensor:
    """Share each mark among the four cells around its place, as (candidates, width, rows, columns).

    `places` are (candidates, 2, points): across and down the grid, from −1 to 1.
    """
    (rows, columns), (batch, _, width) = grid, marks.shape
    sides = places.new_tensor([[columns], [rows]])
    at = torch.minimum(((places + 1) * (sides / 2) - 0.5).clamp(min=0), sides - 1.001)
    corner = at.floor()
    after = at - corner
    across, down = torch.stack([1 - after, after], dim=3).unbind(1)
    shares = ((down * weights[..., None])[..., None] * across[..., None, :]).flatten(2)

    # A run that diverges brings NaN, which must reach the loss and not an index.
    first = (corner[:, 1] * columns + corner[:, 0]).nan_to_num().long()
    first = first + torch.arange(0, batch * rows * columns, rows * columns, device=first.device)[:, None]
    cells = first[..., None] + first.new_tensor([0, 1, columns, columns + 1])
    values = (shares[..., None] * marks[:, :, None]).reshape(-1, width)
    image = values.new_zeros(batch * rows * columns, width).scatter_add(
        0, cells.reshape(-1, 1).expand_as(values), values
    )
    # A cell may hold one point or a hundred.
    image = image * (1 + (image * image).mean(dim=1, keepdim=True)).rsqrt()
    return image.view(batch, rows, columns, width).permute(0, 3, 1, 2)
