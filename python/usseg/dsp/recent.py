"""The end of a stream, for checks that look back."""

from collections import deque

import numpy as np


class RecentSamples:
    """Keeps copies of at least the last `count` samples."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._chunks: deque[np.ndarray] = deque()
        self._end = 0
        self.first = 0
        """The number in the stream of the oldest sample kept."""

    def add(self, chunk: np.ndarray) -> None:
        """Take the next (samples, channels)."""
        while self._chunks and self._end - self.first - len(self._chunks[0]) >= self._count:
            self.first += len(self._chunks.popleft())
        self._chunks.append(chunk.copy())
        self._end += len(chunk)

    def since(self, start: int) -> np.ndarray:
        """The samples from number `start` on."""
        return np.concatenate(self._chunks)[start - self.first :]

    def clear(self) -> None:
        """Free them all."""
        self._chunks.clear()
        self.first = self._end
