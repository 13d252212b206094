"""Ultrasound images with the empty room taken out."""

import os
from functools import lru_cache, partial
from itertools import islice

import numpy as np

from usseg.dsp import Ping, beamform, read_pings
from usseg.io.recordings import array_source, open_recording
from usseg.rig import Rig
from usseg.scaling import ultrasound_image

Reference = str | os.PathLike[str] | np.ndarray

# More would add nothing to the mean.
MAX_REFERENCE_PINGS = 200
MIN_REFERENCE_PINGS = 10
MAX_REFERENCE_VALUES = 1 << 26


class EmptyRoom:
    """The empty room's pings, and their mean heat map for whichever channels are in use."""

    def __init__(self, reference: Reference, rig: Rig) -> None:
        if isinstance(reference, str | os.PathLike):
            source = open_recording(reference, rig)
        else:
            source = array_source(reference, rig, "the reference")
        fitting = MAX_REFERENCE_VALUES // (source.rig.gate[1] * rig.channels)
        count = min(max(fitting, MIN_REFERENCE_PINGS), MAX_REFERENCE_PINGS)
        self.pings = list(islice(read_pings(source), count))
        self.rig = self.pings[0].rig.without(
            channel for ping in self.pings for channel in ping.rig.unused_channels
        )
        # The caches must not refer to self: in a cycle, the pings would wait for the garbage collector.
        self.shared_rig = lru_cache(maxsize=4)(partial(Rig.without, channels=self.rig.unused_channels))
        """A ping's rig, less the channels that were faulty in the empty room."""
        self._heat = lru_cache(maxsize=4)(partial(_mean_heat, self.pings, self.rig))

    def image(self, ping: Ping) -> np.ndarray:
        """The ping's ultrasound image, float32 (rows, columns) from 0 to 1."""
        rig = self.shared_rig(ping.rig)
        return ultrasound_image(beamform(ping.block, rig=rig), self._heat(rig.unused_channels))


def _mean_heat(pings: list[Ping], rig: Rig, unused: tuple[int, ...]) -> np.ndarray:
    rig = rig.without(unused)
    total = sum((beamform(ping.block, rig=rig) for ping in pings), np.zeros(rig.image_size))
    return (total / len(pings)).astype(np.float32)


def ping_image(ping: Ping, room: EmptyRoom | None) -> np.ndarray:
    """The ping's ultrasound image, float32 (rows, columns) from 0 to 1, less any empty room."""
    return room.image(ping) if room else ultrasound_image(beamform(ping.block, rig=ping.rig))
