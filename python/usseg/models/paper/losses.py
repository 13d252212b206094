"""The terms of the models' losses. Each is a mean over the batch, so no weight depends on its size."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from usseg.models.resampling import resize

LOG_SIGMA_LIMIT = 5.0


class Gaussian(NamedTuple):
    """A normal distribution with independent axes; both fields are (batch, latent size)."""

    mean: Tensor
    log_sigma: Tensor

    @classmethod
    def from_outputs(cls, outputs: Tensor) -> Gaussian:
        """Split a network's (batch, 2 · latent size) outputs, bounding log σ but keeping its gradient."""
        mean, unbounded = outputs.float().chunk(2, dim=1)
        return cls(mean, LOG_SIGMA_LIMIT * torch.tanh(unbounded / LOG_SIGMA_LIMIT))

    def standard(self) -> Gaussian:
        """N(0, I) of the same shape."""
        return Gaussian(torch.zeros_like(self.mean), torch.zeros_like(self.mean))

    def draw(self, generator: torch.Generator | None) -> Tensor:
        """One differentiable sample."""
        noise = torch.empty_like(self.mean).normal_(generator=generator)
        return self.mean + self.log_sigma.exp() * noise


def cross_entropy(logits: Tensor, masks: Tensor) -> Tensor:
    """−log P(mask), summed over the mask's pixels. A coarser logit answers for all the pixels under it."""
    mean = functional.binary_cross_entropy_with_logits(logits, resize(masks, logits.shape[-2:]))
    return mean * masks.shape[-2] * masks.shape[-1]


def kl_divergence(first: Gaussian, second: Gaussian) -> Tensor:
    """KL(first ‖ second) in nats, summed over the latent axes."""
    log_ratio = first.log_sigma - second.log_sigma
    shift = (first.mean - second.mean) * torch.exp(-second.log_sigma)
    return (0.5 * (torch.exp(2 * log_ratio) + shift.square() - 1) - log_ratio).sum(dim=1).mean()


def latent_mse(first: Gaussian, second: Gaussian) -> Tensor:
    """The paper's L_MSE: (Σ(μ₁ − μ₂)² + Σ(σ₁ − σ₂)²) / N, with σ the standard deviation."""
    sigma_difference = first.log_sigma.exp() - second.log_sigma.exp()
    return ((first.mean - second.mean).square() + sigma_difference.square()).mean()


def categorical_kl(logits: Tensor) -> Tensor:
    """KL(softmax(logits) ‖ uniform) in nats, for (batch, categories) logits."""
    log_shares = logits.log_softmax(dim=1)
    return (log_shares.exp() * log_shares).sum(dim=1).mean() + math.log(logits.shape[1])
