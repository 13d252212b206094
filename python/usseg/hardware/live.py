"""Segmenting a stream as it arrives, through outages of its device or its pings."""

import math
import time
import warnings
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from typing import cast

import numpy as np

from usseg.hardware.checkup import Checkup
from usseg.io.source import Source
from usseg.io.streams import paced, prefetched, read_ahead
from usseg.people.zones import Zone
from usseg.segmenter import Frame, Segmenter

BACKLOG_PINGS = 3
"""How many ping intervals of samples may wait. Two always hold a whole ping."""
REPLAY_LEAD = 1.0
"""Seconds by which a file is read, or a story rendered, ahead of its replay. Both come in bursts."""
SILENCE_PINGS = 60
"""Intervals of samples with no ping, after which a warning is due."""
LEAST_OUTAGE = 2.0
"""Seconds with no frame, after which the last one no longer tells of the room."""
RETRY = 1.0
"""Seconds between attempts to open a device again."""
PATIENCE = 10.0
"""Seconds with no ping, after which a device and its speaker are opened again."""


def missed_pings(earlier: float | None, later: float, interval: float) -> int:
    """How many pings between two frames' times gave none."""
    return 0 if earlier is None else max(round((later - earlier) / interval) - 1, 0)


class LiveRun:
    """A source's frames, in step with the clock. A source of known length is replayed in real time.

    `playing` sounds the pulses while the source is read. Once there has been a frame, a fault no longer
    ends the run: it waits for the pings to come back and, given `reopen`, for the device.
    Unless it `keeps_up`, a slow machine plays the source slowly, and drops nothing.
    """

    def __init__(
        self,
        source: Source,
        segmenter: Segmenter,
        *,
        playing: Callable[[], AbstractContextManager[None]] = nullcontext,
        reopen: Callable[[], Source] | None = None,
        keeps_up: bool = True,
    ) -> None:
        self.source, self.segmenter, self.rig = source, segmenter, source.rig
        self._playing, self._reopen, self._keeps_up = playing, reopen, keeps_up
        self.checkup = Checkup(source)
        self.frames = 0
        self.dropped = 0
        """Pings between the first frame and the latest that gave none."""
        self.seconds = 0.0
        """Of samples so far, lost ones included."""
        self.fault = ""
        """What has gone wrong since the last frame, if that is known."""
        self._last_time: float | None = None
        self._heard_at = -math.inf
        self._waited = self._channels = 0

    @property
    def zones(self) -> tuple[Zone, ...]:
        """Those in use now."""
        return self.segmenter.zoning.zones

    @property
    def is_hearing(self) -> bool:
        """Whether pings are coming. It goes by the clock, and so holds even if the stream has hung."""
        return time.monotonic() - self._heard_at < max(LEAST_OUTAGE, 4 * self.rig.ping_interval)

    def steps(self) -> Generator[list[Frame]]:
        """Yield each chunk's frames, which are usually none, so that the caller stays responsive."""
        source, self._last_time = self.source, None
        while True:
            try:
                yield from self._listen(source)
                break
            except (OSError, ValueError) as error:
                if not (self._reopen and self.frames):
                    raise
                self._note(error)
            source = yield from self._wait_for_device(self._reopen)
        yield self._counted(self.segmenter.finish())
        if not self.frames:
            raise ValueError(f"{source.name} ended with no usable ping; `usseg doctor` may say why")

    def _listen(self, source: Source) -> Iterator[list[Frame]]:
        backlog, patience = BACKLOG_PINGS * self.rig.ping_interval, PATIENCE if self._reopen else None
        if source.length is not None:
            source = paced(prefetched(source, REPLAY_LEAD))
        if self._keeps_up:
            source = read_ahead(source, backlog, patience)
        opened = time.monotonic()
        with self._playing(), closing(cast(Generator, source.chunks())) as chunks:
            for chunk in chunks:
                self._channels = chunk.shape[1]
                self.checkup.take(chunk)
                yield self._process(chunk)
                if patience and self.frames and time.monotonic() - max(opened, self._heard_at) > patience:
                    raise TimeoutError(self.fault or f"no pings from {source.name}")

    def _wait_for_device(self, reopen: Callable[[], Source]) -> Generator[list[Frame], None, Source]:
        """The time that passes goes to the segmenter as lost samples, so that later times stay true."""
        gap = np.full((self.rig.block_length, self._channels), np.nan, np.float32)
        while True:
            time.sleep(RETRY)
            while self.seconds - (self._last_time or 0) < time.monotonic() - self._heard_at:
                yield self._process(gap)
            with suppress(OSError, ValueError):
                return reopen()

    def _process(self, chunk: np.ndarray) -> list[Frame]:
        self.seconds += len(chunk) / self.rig.sample_rate
        try:
            frames = self.segmenter.process(chunk)
        except ValueError as error:
            if not self.frames:
                raise
            self._note(error)
            frames = []
        patience = SILENCE_PINGS * self.rig.block_length
        if not (frames or self.fault) and self._waited < patience <= self._waited + len(chunk):
            warnings.warn(f"no pings from {self.source.name}; `usseg doctor` may say why", stacklevel=2)
        self._waited = 0 if frames else self._waited + len(chunk)
        return self._counted(frames)

    def _note(self, error: Exception) -> None:
        self.fault = str(error)
        warnings.warn(f"{error}; trying again until it works", stacklevel=2)

    def _counted(self, frames: list[Frame]) -> list[Frame]:
        for frame in frames:
            self.dropped += missed_pings(self._last_time, frame.time, self.rig.ping_interval)
            self._last_time, self.frames = frame.time, self.frames + 1
            self._heard_at, self.fault = time.monotonic(), ""
        return frames
