"""One microphone shows no shape, so plain breathing speaks for a track that the network is unsure of."""

import numpy as np

from usseg.people.breathing import BreathCounter

PLAIN = 0.6
"""The share of the motion's power near one rate, which air and a wavering speaker seldom reach."""
UNSURE, VOUCHED = -0.5, 3.5
"""The logit from which breathing counts, and what it adds."""


class Voucher:
    """Listens to the likeliest track."""

    def __init__(self, interval: float) -> None:
        self._breaths, self._centre, self._is_breathing = BreathCounter(interval, PLAIN), [0.0, 0, 0], False

    def hear(self, time: float, cues: np.ndarray) -> None:
        """Take every ping."""
        self._is_breathing = self._breaths.update(time, self._centre, cues) is not None

    def vouch(self, tracks: list[list[float]]) -> None:
        """Change a step's rows of `usseg.people.member.Reading`, in place."""
        likeliest = max(tracks)
        if likeliest[0] > UNSURE:
            self._centre = likeliest[1:4]
            likeliest[0] += VOUCHED * self._is_breathing
