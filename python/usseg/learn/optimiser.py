"""Adam, with Muon (Jordan et al. 2024) for the weights that a model names."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from usseg.models import MaskModel

MOMENTUM = 0.9
ADAM_BESIDE_MUON = 0.25
"""Adam's share of the rate. Chosen on validation people."""
WEIGHT_DECAY = 0.1
# Each pass of this quintic drives every singular value toward 1.
_QUINTIC = (3.4445, -4.775, 2.0315)


class Muon(torch.optim.Optimizer):
    """Steps along the momentum with its singular values levelled, at the size of an Adam step.

    PyTorch's own takes no convolutions, and its bfloat16 products take ten times as long on most CPUs.
    """

    def __init__(self, weights: Sequence[nn.Parameter]) -> None:
        super().__init__(weights, {"lr": 0.0, "share": 1.0})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        rate = self.param_groups[0]["lr"]
        for weight in self.param_groups[0]["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            momentum.lerp_(weight.grad, 1 - MOMENTUM)
            direction = orthogonalised(weight.grad.lerp(momentum, MOMENTUM).flatten(1))
            weight.mul_(1 - rate * WEIGHT_DECAY)
            weight.sub_(direction.reshape(weight.shape), alpha=0.2 * rate * max(direction.shape) ** 0.5)


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with the same singular vectors and singular values near 1."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(4):
        square = matrix @ matrix.T
        matrix = matrix.addmm(
            square.addmm(square, square, beta=_QUINTIC[1], alpha=_QUINTIC[2]), matrix, beta=_QUINTIC[0]
        )
    return matrix


def make_optimisers(network: MaskModel) -> list[torch.optim.Optimizer]:
    """Between them they hold each unfrozen weight once. Before a step, give each its "share" of the rate."""
    hidden = network.hidden_weights()
    rest = [
        weight
        for weight in network.parameters()
        if weight.requires_grad and not any(weight is other for other in hidden)
    ]
    group = {"params": rest, "share": ADAM_BESIDE_MUON if hidden else 1.0}
    adam = torch.optim.Adam([group], 0.0, betas=(0.9, 0.99), fused=True)
    return [adam, Muon(hidden)] if hidden else [adam]
