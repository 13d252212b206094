"""Layers over sets of points. Tensors are (candidates, points, width) unless they say otherwise."""

from typing import Any, NamedTuple

from torch import Tensor, nn

from usseg.data.points import HISTORY
from usseg.models.arrays import in_cheaper_library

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
    return Points(*_describe(inputs, places))


@in_cheaper_library
def _describe(xp: Any, inputs: Any, places: Any) -> tuple[Any, ...]:
    xyz, changes, places = inputs[:, :3], inputs[:, 5:8], places[..., None]
    level, purity, _, motion, clutter, age, filled, context = (inputs[:, i : i + 1] for i in range(3, 11))
    reach = xp.sqrt((xyz * xyz).sum(axis=1, keepdims=True)).clip(min=0.1)
    offsets = xyz - places
    apart = xp.concat([offsets, reach - xp.sqrt((places * places).sum(axis=1, keepdims=True))], axis=1)
    # Roughly what the echo would be without spreading and absorption.
    strength = level + 2 * xp.log(reach) + 0.5 * reach
    nearness = 50 * (filled - 1) - 4 * (offsets[:, :1] ** 2 + offsets[:, 2:] ** 2)
    focus = nearness + 0.5 * strength - 4 * age
    focus = xp.exp(focus - xp.amax(focus, axis=2, keepdims=True))
    usual = (focus * strength).sum(axis=2, keepdims=True) / focus.sum(axis=2, keepdims=True)
    # Motion over what noise and uneven air give a still echo. Without it, furniture is learned by its shape.
    stir = (motion - xp.log(4 * xp.exp(-level) + 0.02 * xp.exp(clutter) + 0.003)).clip(-2, 4)
    x, y, z = (places[:, i : i + 1] for i in range(3))
    shared = [
        2 * x / z.clip(min=0.3),
        2 * y,
        z - 2,
        2 * xp.exp(-5 * context[:, :, HISTORY]),
        xp.amax(stir + nearness, axis=2, keepdims=True).clip(min=-1) - 2,
    ]
    features = [
        *_squashed(xp, apart),
        xp.concat([strength - usual + 3, level.clip(max=12) - 6, changes + 2], axis=1) / 3,
        purity + 0.7,
        stir / 2,
        3 * xp.exp(-4 * age) - 1.5,
        2 * xp.exp(-100 * age),
        xp.concat(shared, axis=1) * xp.ones_like(age),
    ]
    return xp.concat(features, axis=1).mT, offsets, age, filled[:, 0]


@in_cheaper_library
def describe_offsets(xp: Any, offsets: Any) -> tuple[Any, ...]:
    """Nine features for each of (candidates, 3, points) offsets."""
    return (xp.concat([*_squashed(xp, offsets), xp.cos(8 * offsets)], axis=1).mT,)


def _squashed(xp: Any, metres: Any) -> list[Any]:
    """Bounded copies of distances, at the scale of a body and of a limb."""
    return [2 * xp.tanh(1.5 * metres), xp.tanh(6 * metres)]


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
    cells, shares = _nearest_cells(places, weights, grid=grid)
    values = (shares[..., None] * marks[:, :, None]).flatten(1, 2)
    image = values.new_zeros(batch, rows * columns, width).scatter_add_(
        1, cells.long().flatten(1)[..., None].expand_as(values), values
    )
    # A cell may hold one point or a hundred.
    image = image * (1 + (image * image).mean(dim=2, keepdim=True)).rsqrt()
    return image.view(batch, rows, columns, width).permute(0, 3, 1, 2)


@in_cheaper_library
def _nearest_cells(xp: Any, places: Any, weights: Any, *, grid: tuple[int, int]) -> tuple[Any, ...]:
    """Each point's (candidates, points, 4) cells, and their shares."""
    rows, columns = grid
    across = ((places[:, 0] + 1) * (columns / 2) - 0.5).clip(0.0, columns - 1.001)
    down = ((places[:, 1] + 1) * (rows / 2) - 0.5).clip(0.0, rows - 1.001)
    column, row = xp.floor(across), xp.floor(down)
    right, lower = across - column, (down - row) * weights
    left, upper = 1 - right, weights - lower
    first = row * columns + column
    # A run that diverges brings NaN, which must reach the loss and not an index.
    first = xp.where(first >= 0, first, 0)
    cells = xp.stack([first, first + 1, first + columns, first + (columns + 1)], axis=2)
    return cells, xp.stack([upper * left, upper * right, lower * left, lower * right], axis=2)
