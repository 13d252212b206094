"""How an episode differs each time that it is played. The noise is drawn from PyTorch's own generator."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from usseg.frontend.cues import CONTEXT, FLAT
from usseg.reference.cues import FIELDS

_FILLED = FIELDS.index("filled")
_LEVELS = [FIELDS.index(name) for name in ("residual", "moving", "heard", "step", "level")]
_TILT, _HEIGHT, _FAR = (CONTEXT.index(name) for name in ("tilt", "height", "far"))
JITTER, SHIMMER, FADING = 0.012, 0.45, 0.25
"""For each reflector: radians of direction, the ln of its power, and the largest share that fade away."""


class Variation(NamedTuple):
    """Each is (pings, streams, 1)."""

    side: Tensor
    """−1 for a mirror."""
    scale: Tensor
    gain: Tensor
    """Added to the levels."""
    thinning: Tensor
    """The share of cues that are lost."""
    height_factor: Tensor
    """These three give the rig's mount as a user might: exactly, roughly or not at all."""
    tilt_factor: Tensor
    tilt_error: Tensor

    @classmethod
    def of(cls, rows: np.ndarray, device: torch.device | None = None) -> Variation:
        """From (pings, streams, fields) `random_variations`."""
        return cls._make(torch.as_tensor(rows, device=device).split(1, 2))

    @property
    def factors(self) -> Tensor:
        """(pings, streams, 3), by which positions change."""
        return torch.cat([self.side * self.scale, self.scale, self.scale], 2)


def random_variations(count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, a `Variation`'s fields), each for a whole episode."""
    told, side, is_thinned = rng.random((3, count))
    is_given, is_rough = told >= 0.35, (told >= 0.35) & (told < 0.6)
    fields = [
        np.where(side < 0.5, 1, -1),
        rng.uniform(0.93, 1.07, count),
        rng.normal(0, 0.4, count),
        rng.uniform(0, 0.3, count) * (is_thinned < 0.3),
        is_given * rng.lognormal(0, 0.12, count) ** is_rough,
        is_given | (told < 0.07),
        is_rough * rng.normal(0, 0.1, count),
    ]
    return np.stack(fields, axis=1, dtype=np.float32)


@contextmanager
def seeded(rng: np.random.Generator, device: torch.device) -> Iterator[None]:
    """Within it, PyTorch's random numbers follow from `rng`."""
    with torch.random.fork_rng([device] * (device.type == "cuda")):
        torch.manual_seed(rng.integers(1 << 62))
        yield


def vary(inputs: Tensor, by: Variation) -> None:
    """Change float32 (pings, streams, fields, cues) in place."""
    _disguise(inputs)
    inputs[:, :, :3] *= by.factors[..., None]
    inputs[:, :, _LEVELS] += by.gain[..., None]
    inputs[:, :, _FILLED] *= torch.rand_like(inputs[:, :, _FILLED]) >= by.thinning
    context = inputs[:, :, -1]
    misstate_mount(context, by)
    context[..., [_HEIGHT, _FAR]] *= by.scale
    context[..., [_HEIGHT, _FAR, _TILT]] *= inputs.new_empty(inputs.shape[1], 3).log_normal_(0, 0.02)


def misstate_mount(context: Tensor, by: Variation) -> None:
    """Change the inputs' last rows, (pings, streams, cues), in place."""
    context[..., _HEIGHT] *= by.height_factor[..., 0]
    context[..., _TILT] = context[..., _TILT] * by.tilt_factor[..., 0] + by.tilt_error[..., 0]


def as_heard(
    position: np.ndarray, velocity: np.ndarray, context: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A row of microphones or a lone one hears a person at the same range, with nothing along a lost axis.

    The first two are (..., people, 3), and `context` is the inputs' last rows, (..., cues).
    """
    is_lost = np.append(context[..., :2] <= FLAT, np.zeros_like(context[..., :1], bool), -1)[..., None, :]
    heard = position * ~is_lost
    depth = np.sqrt(position[..., 2] ** 2 + np.sum((is_lost * position) ** 2, axis=-1))
    heard[..., 2] = np.copysign(depth, position[..., 2])
    return heard, np.where(is_lost[..., 1:2], np.float32(np.nan), velocity)


def _disguise(inputs: Tensor) -> None:
    """Change each reflector by its range, afresh for each stretch, so that no still scene is recognised."""
    ranges = inputs[:, :, :3].square().sum(2).sqrt()
    pitch, phase, fading = inputs.new_empty(3, 4, 1, inputs.shape[1], 1).uniform_()
    waves = (ranges * (30 + 90 * pitch) + 7 * phase).sin()
    for axis in (0, 1):
        inputs[:, :, axis] += JITTER * waves[axis] * ranges * (inputs[:, :, -1, axis, None] > FLAT)
    inputs[:, :, _LEVELS] += SHIMMER * waves[2][:, :, None]
    inputs[:, :, _FILLED] *= waves[3] < (math.pi * FADING * fading[0] ** 2).cos() + 1e-6
