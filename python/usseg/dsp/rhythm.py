"""Warns if a stream's first steady pings do not come at the rig's interval."""

import warnings
from collections import deque

import numpy as np

from usseg.dsp.channels import direct_samples
from usseg.dsp.recent import RecentSamples
from usseg.rig import Rig

TOLERANCE = 0.02
MOST_BURSTS = 8
"""In one of the rig's intervals."""
SAME_BURST = 0.1
"""The most by which the channels' direct waves differ from ping to ping, as a share of their energy."""
LONGEST = 2.5
"""In intervals. A longer step is one over lost pings."""


class RhythmWatch:
    """A wrong sample rate or ping interval looks like this."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._is_done = False
        self._starts: deque[int] = deque(maxlen=4)
        # A ping is known up to a few intervals after it starts.
        self._filtered = RecentSamples(round((LONGEST + 3) * rig.block_length))

    def take(self, filtered: np.ndarray) -> None:
        """Note the next band-passed (samples, channels)."""
        if not self._is_done:
            self._filtered.add(filtered)

    def judge(self, start: int, after_gap: bool) -> None:
        """Note the sample at which a ping's block starts."""
        if self._is_done:
            return
        self._starts.append(start)
        steps, expected = np.diff(self._starts), self._rig.ping_interval
        if len(steps) < 3 or after_gap or np.ptp(steps) > 1 + 0.002 * self._rig.block_length:
            return
        if steps[-1] > LONGEST * self._rig.block_length:
            return
        interval = steps.mean() / self._bursts_between(self._starts[-2], start) / self._rig.sample_rate
        self._is_done = True
        self._filtered.clear()
        if abs(interval / expected - 1) > TOLERANCE:
            warnings.warn(
                f"pings come every {1e3 * interval:.1f} ms, but the rig says {1e3 * expected:g} ms; "
                "check its sample_rate and ping_interval",
                stacklevel=4,
            )

    def _bursts_between(self, start: int, stop: int) -> int:
        """The finder looks only where a burst is due, so it passes over any that divide its interval."""
        signal, direct = self._filtered.since(start), direct_samples(self._rig)
        for count in range(min(MOST_BURSTS, (stop - start) // direct), 1, -1):
            rows = (np.arange(count) * (stop - start) // count)[:, None] + np.arange(direct)
            energies = np.square(signal[rows][..., self._rig.used_channels], dtype=float).sum(axis=1)
            if np.abs(energies - energies[0]).sum(axis=1).max() < SAME_BURST * energies[0].sum():
                return count
        return 1
