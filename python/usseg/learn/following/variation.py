"""How an episode differs each time that it is played."""

from typing import NamedTuple

import numpy as np

from usseg.frontend.cues import CONTEXT, FLAT
from usseg.reference.cues import FIELDS

_FILLED = FIELDS.index("filled")
_LEVELS = [FIELDS.index(name) for name in ("residual", "moving", "heard", "step", "level")]
_TILT, _HEIGHT, _FAR = (CONTEXT.index(name) for name in ("tilt", "height", "far"))
JITTER, SHIMMER, FADING = 0.012, 0.45, 0.25
"""For each reflector: radians of direction, the ln of its power, and the largest share that fade away."""


class Variation(NamedTuple):
    """Numbers, or (pings, streams, 1) arrays of them."""

    side: float
    """−1 for a mirror."""
    scale: float
    gain: float
    """Added to the levels."""
    thinning: float
    """The share of cues that are lost."""
    height_factor: float
    """These three give the rig's mount as a user might: exactly, roughly or not at all."""
    tilt_factor: float
    tilt_error: float

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Variation":
        """One for a whole episode."""
        told, thinning = rng.random(), rng.uniform(0, 0.3) * (rng.random() < 0.3)
        mount: tuple[float, float, float] = (1, 1, 0)
        if told < 0.35:
            mount = 0, told < 0.07, 0
        elif told < 0.6:
            mount = rng.lognormal(0, 0.12), 1, rng.normal(0, 0.1)
        return cls(
            1 if rng.random() < 0.5 else -1, rng.uniform(0.93, 1.07), rng.normal(0, 0.4), thinning, *mount
        )

    @property
    def factors(self) -> np.ndarray:
        """(pings, streams, 3), by which positions change."""
        return np.dstack([self.side * self.scale, self.scale, self.scale])


def stacked(variations: np.ndarray) -> Variation:
    """From a (pings, streams, fields) array."""
    return Variation._make(np.split(variations.astype(np.float32), len(Variation._fields), axis=2))


def vary(inputs: np.ndarray, by: Variation, rng: np.random.Generator) -> None:
    """Change float32 (pings, streams, fields, cues) in place."""
    _disguise(inputs, rng)
    inputs[:, :, :3] *= by.factors[..., None]
    for level in _LEVELS:
        inputs[:, :, level] += by.gain
    inputs[:, :, _FILLED] *= rng.random(inputs[:, :, _FILLED].shape, np.float32) >= by.thinning
    context = inputs[:, :, -1]
    misstate_mount(context, by)
    context[..., [_HEIGHT, _FAR]] *= by.scale
    context[..., [_HEIGHT, _FAR, _TILT]] *= rng.lognormal(0, 0.02, (inputs.shape[1], 3))


def misstate_mount(context: np.ndarray, by: Variation) -> None:
    """Change the inputs' last rows, (pings, streams, cues), in place."""
    context[..., [_HEIGHT, _TILT]] *= np.dstack([by.height_factor, by.tilt_factor])
    context[..., [_TILT]] += by.tilt_error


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


def _disguise(inputs: np.ndarray, rng: np.random.Generator) -> None:
    """Change each reflector by its range, afresh for each stretch, so that no still scene is recognised."""
    ranges, shape = np.linalg.norm(inputs[:, :, :3], axis=2), (4, 1, inputs.shape[1], 1)
    waves = np.sin(
        ranges * rng.uniform(30, 120, shape).astype(np.float32) + 7 * rng.random(shape, np.float32)
    )
    for axis in (0, 1):
        inputs[:, :, axis] += JITTER * waves[axis] * ranges * (inputs[:, :, -1, axis, None] > FLAT)
    for level in _LEVELS:
        inputs[:, :, level] += SHIMMER * waves[2]
    inputs[:, :, _FILLED] *= waves[3] < np.cos(np.pi * FADING * rng.random(shape[1:]) ** 2) + 1e-6
