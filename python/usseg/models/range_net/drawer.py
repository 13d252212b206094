"""The U-Net that fills in a person's window from their points."""

from torch import Tensor, nn
from torch.nn import functional

from usseg.models.range_net.point_layers import PointLinear
from usseg.models.range_net.windows import splat

GRID = (20, 16)
SUBPIXELS = 2


class WindowDrawer(nn.Module):
    """A base class and not a part, since stored files name these weights at the top level."""

    def _add_drawer(self, point: int, width: int, fine: int, coarse: int) -> None:
        self.marks = PointLinear(point, fine)
        self.pose = nn.Linear(width, GRID[0] * GRID[1] // 16 * coarse)
        self.down = nn.ModuleList(_level(inputs, coarse, 2) for inputs in (fine, coarse))
        self.up = nn.ModuleList(_level(width, width, 1) for width in (coarse, coarse, fine))
        self.narrow = nn.Conv2d(coarse, fine, 1)
        self.mask = silent_head(nn.Conv2d(fine, SUBPIXELS**2, 1), -2.0)

    def window(
        self, summary: Tensor, points: Tensor, filled: Tensor, offsets: Tensor, centre: Tensor
    ) -> Tensor:
        """(n, 40, 32) logits, from each person's (n, width) summary and what `splat` takes."""
        fine = splat(self.marks(points), filled, offsets, centre, GRID)
        middle = self.down[0](fine)  # (n, width, 10, 8)
        pose = self.pose(summary).reshape(-1, GRID[0] // 4, GRID[1] // 4, self.narrow.in_channels)
        x = self.up[0](self.down[1](middle) + pose.permute(0, 3, 1, 2))  # (n, width, 5, 4)
        x = self.up[1](middle + functional.interpolate(x, scale_factor=2))
        x = self.up[2](fine + functional.interpolate(self.narrow(x), scale_factor=2))
        return functional.pixel_shuffle(self.mask(x), SUBPIXELS).squeeze(1).float()


def silent_head(layer: nn.Linear | nn.Conv2d, start: float = 0.0) -> nn.Module:
    """The layer, set to give `start` until it has learnt."""
    assert layer.bias is not None
    nn.init.zeros_(layer.weight)
    nn.init.constant_(layer.bias, start)
    return layer


def _level(inputs: int, outputs: int, stride: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, padding=1)
    nn.init.kaiming_normal_(convolution.weight, nonlinearity="relu")
    return nn.Sequential(convolution, nn.ReLU(True))
