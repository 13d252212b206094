"""Delay-and-sum."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from usseg.dsp.steering_plan import plan_beamformer
from usseg.rig import Rig, rig_or_default
from usseg.signals import as_blocks, check_threads

_beamformer = lru_cache(maxsize=16)(plan_beamformer)


def beamform(block: ArrayLike, *, rig: Rig | None = None, threads: int = 1) -> np.ndarray:
    """The echo energy from each pixel's direction, as float32 (rows, columns).

    `block` is (samples, channels), raw or band-passed, starting when the burst left the emitter. The
    microphones are delayed and averaged; that signal's squares in the band are summed over the range gate
    and divided by the sample rate. A stack of blocks gives a stack of maps, shared among `threads`.
    NaN in a block's gate makes its map NaN.

    >>> beamform(np.zeros((9600, 16), np.int16)).shape
    (120, 180)
    """
    rig = rig_or_default(rig)
    return _beamformer(rig).maps(as_blocks(block, rig), check_threads(threads))
