"""Paths from the emitter to the array, each ending as a point source."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from usseg.simulate.scene import Scene
from usseg.simulate.shapes import dot, normalise


class Paths(NamedTuple):
    """Echoes during a batch of pings, in the array's frame."""

    pings: np.ndarray
    """(n,): which ping of the batch each belongs to."""
    sources: np.ndarray
    """(3, n) float32: where the microphones hear it come from."""
    travelled: np.ndarray
    """(n,) float32: metres from the emitter to that source."""
    strengths: np.ndarray
    """(n,) complex64: its pressure 1 m from the source, before the air's absorption."""

    @classmethod
    def join(cls, groups: Sequence["Paths"]) -> "Paths":
        """Several groups as one."""
        return cls(*(np.concatenate(arrays, axis=-1) for arrays in zip(*groups, strict=True)))

    def lengths(self) -> np.ndarray:
        """Metres from the emitter to the array's centre along each."""
        return self.travelled + np.sqrt(dot(self.sources, self.sources))

    def select(self, chosen: np.ndarray) -> "Paths":
        """The paths that an (n,) boolean array picks."""
        indices = np.flatnonzero(chosen)
        return Paths(*(array.take(indices, axis=-1) for array in self))


def scattered(
    scene: Scene, pings: np.ndarray, lit: np.ndarray, heard: np.ndarray, amplitudes: np.ndarray
) -> Paths:
    """Paths by way of scatterers that the emitter sees at (3, n) `lit` and the array at `heard`.

    An amplitude, in metres, is the scattered pressure at 1 m over the pressure that arrives.
    """
    directions, distances = normalise((lit - scene.rig.emitter[:, None]).astype(np.float32))
    strengths = amplitudes * (scene.hardware.beam(directions[2]) / distances)
    return Paths(pings, heard.astype(np.float32), distances, strengths.astype(np.complex64))


def speckle(rng: np.random.Generator, count: int) -> np.ndarray:
    """Random complex amplitudes with a mean power of 1."""
    return rng.standard_normal((count, 2)) @ np.array([1, 1j]) / np.sqrt(2)
