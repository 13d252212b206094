"""Tells bursts at the carrier from clicks that merely leak into the band, as in upsampled audio."""

import numpy as np

from usseg.dsp.channels import direct_samples
from usseg.dsp.recent import RecentSamples
from usseg.io.streams import to_float32
from usseg.rig import Rig

# In energy. A click stands this far over its own trace in the band, and over the sound that follows it.
CLICK_OVER_BAND = 1000
CLICK_OVER_BACKGROUND = 10
KEPT_BLOCKS = 4


class LeakageWatch:
    """Compares a stream's pings with its raw samples, until one proves to be a burst at the carrier."""

    def __init__(self, rig: Rig) -> None:
        self.found_carrier = False
        self._raw = RecentSamples(KEPT_BLOCKS * rig.block_length)

    def take(self, chunk: np.ndarray) -> None:
        """Note the next raw (samples, channels)."""
        if not self.found_carrier:
            self._raw.add(chunk)

    def judge(self, time: float, block: np.ndarray, rig: Rig) -> None:
        """Note a ping that left at `time` seconds, and its band-passed (samples, channels)."""
        if self.found_carrier:
            return
        start = max(round(time * rig.sample_rate), 0)
        with np.errstate(all="ignore"):
            raw = to_float32(self._raw.since(start)[: len(block)])
            self.found_carrier = start < self._raw.first or not _is_click(raw, block, rig)
        if self.found_carrier:
            self._raw.clear()


def _is_click(raw: np.ndarray, block: np.ndarray, rig: Rig) -> bool:
    direct = direct_samples(rig)
    if len(block) < 2 * direct:
        return False
    # Differences take out an offset and hum, and most of speech.
    power = np.square(np.diff(raw[:, rig.used_channels], axis=0), dtype=float).sum(axis=1)
    in_band = np.square(block[:direct, rig.used_channels], dtype=float).sum()
    # A band narrower than the burst's spectrum passes only this share of it.
    share = min(rig.bandwidth * rig.cycles / rig.carrier, 1)
    background = direct * np.sort(power)[len(power) // 2]
    return bool(
        power[:direct].sum() > max(CLICK_OVER_BAND * in_band / share, CLICK_OVER_BACKGROUND * background)
    )
