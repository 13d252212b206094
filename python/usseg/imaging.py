"""The empty room's recording, from a file or an array."""

import os
from collections.abc import Iterator

import numpy as np

from usseg.dsp import Ping, beamform, read_pings
from usseg.io.recordings import array_source, open_recording
from usseg.rig import Rig

Reference = str | os.PathLike[str] | np.ndarray


def reference_pings(reference: Reference, rig: Rig) -> tuple[Rig, Iterator[Ping]]:
    """The rig at the reference's own sample rate, and the reference's pings."""
    if isinstance(reference, str | os.PathLike):
        source = open_recording(reference, rig)
    else:
        source = array_source(reference, rig, "the reference")
    return source.rig, read_pings(source)


def reference_heat(reference: Reference, rig: Rig) -> np.ndarray:
    """The empty room's mean heat map, float32 (rows, columns)."""
    rig, pings = reference_pings(reference, rig)
    total, count = np.zeros(rig.image_size), 0
    for ping in pings:
        total += beamform(ping.block, rig=rig)
        count += 1
    return (total / count).astype(np.float32)
