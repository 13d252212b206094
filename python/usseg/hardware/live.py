"""Segmenting a stream as it arrives."""

import warnings
from collections.abc import Iterator

from usseg.io.source import Source
from usseg.io.streams import paced, read_ahead
from usseg.segmenter import Frame, Segmenter

BACKLOG_PINGS = 3
"""How many ping intervals of samples may wait. Two always hold a whole ping."""
SILENCE_PINGS = 60


class LiveRun:
    """A source's frames, in step with the clock. A source of known length is replayed in real time."""

    def __init__(self, source: Source, segmenter: Segmenter) -> None:
        self._source, self._segmenter = source, segmenter
        self.frames = 0
        self.dropped = 0
        """Pings between the first frame and the latest that gave none."""
        self._last_time: float | None = None

    def steps(self) -> Iterator[list[Frame]]:
        """Yield each chunk's frames, which are usually none, so that the caller stays responsive."""
        source, rig = self._source, self._source.rig
        waited, patience = 0, SILENCE_PINGS * rig.block_length
        source = read_ahead(
            source if source.length is None else paced(source), BACKLOG_PINGS * rig.ping_interval
        )
        for chunk in source.chunks():
            frames = self._segmenter.process(chunk)
            if not frames and waited < patience <= waited + len(chunk):
                warnings.warn(f"no pings from {source.name}; `usseg doctor` may say why", stacklevel=2)
            waited = 0 if frames else waited + len(chunk)
            yield self._counted(frames)
        yield self._counted(self._segmenter.finish())
        if not self.frames:
            raise ValueError(f"{source.name} ended with no usable ping; `usseg doctor` may say why")

    def _counted(self, frames: list[Frame]) -> list[Frame]:
        for frame in frames:
            if self._last_time is not None:
                self.dropped += max(
                    round((frame.time - self._last_time) / self._source.rig.ping_interval) - 1, 0
                )
            self._last_time, self.frames = frame.time, self.frames + 1
        return frames
