"""What every front end does: cut samples into pings, and take the room out of each."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from usseg.dsp import Ping, PingStream, range_profile, read_pings
from usseg.frontend.imaging import EmptyRoom, Reference
from usseg.io.source import Source
from usseg.rig import Rig
from usseg.room import WARM_UP, RoomModel


class View(NamedTuple):
    """A ping, as a person and a network each see it."""

    time: float
    after_gap: bool
    image: Callable[[], np.ndarray]
    """Gives the ultrasound image to display, float32 (rows, columns) from 0 to 1."""
    inputs: np.ndarray
    """The network's input: float32, rounded to float16 so that a cached copy gives the very same mask."""
    present: bool
    """Whether to ask the network: False if the room is surely empty, or a ping too soon after the last."""
    profile: np.ndarray
    """The ping's `range_profile`."""
    spare: Callable[[float], None] | None = None
    """The `RoomModel.spare` that the next views depend on."""


class FrontEnd(ABC):
    """Turns a recording into one `View` a ping. Chunks of any size give the very same views."""

    def __init__(self, rig: Rig, reference: Reference | None) -> None:
        self.rig = rig
        self._empty = None if reference is None else EmptyRoom(reference, rig)
        self._empty_profiles, self._first_empty = [], self._empty.pings[0] if self._empty else None
        if self._empty:
            whole = self._empty.rig.replace(unused_channels=rig.unused_channels)
            pings = self._empty.pings[: round(WARM_UP / rig.ping_interval) + 1]
            self._empty_profiles = [range_profile(ping.block, rig=whole) for ping in pings]
        self.reset()

    @abstractmethod
    def _describe(self, ping: Ping, profile: np.ndarray) -> View:
        """The view of a ping that the room model has just taken."""

    def _new_cleaner(self) -> Callable[[np.ndarray], np.ndarray]:
        """What one recording's profiles pass through before the room model."""
        return np.asarray

    @property
    def dropped(self) -> int:
        """How many pings `process` has left out since the last reset because NaN spoiled them."""
        return self._pings.dropped

    @property
    def used(self) -> Rig:
        """The rig without the channels that have failed since the last reset."""
        return self._used

    def reset(self) -> None:
        """Forget the pings so far, and go back to the reference's room."""
        self._pings = PingStream(self.rig, reference=self._first_empty)
        self._used = self._pings.rig
        self._checked: Rig | None = None
        self._room = RoomModel(self._used, map(self._new_cleaner(), self._empty_profiles))
        self._clean = self._new_cleaner()

    def process(self, chunk: np.ndarray) -> Iterator[View]:
        """Take the next (samples, channels). Each view is made when it is asked for, after the last's use."""
        return map(self.view, self._pings.push(chunk))

    def finish(self) -> Iterator[View]:
        """Any ping that was still waiting for more samples when the recording ended."""
        return map(self.view, self._pings.finish())

    def read(self, source: Source) -> Iterator[View]:
        """Reset, then take a whole recording. One with no usable ping is a `ValueError`."""
        if source.rig != self.rig:
            raise ValueError(f"{source.name} has another rig or sample rate; use Segmenter(rig=source.rig)")
        self.reset()
        return map(self.view, read_pings(source, self._first_empty))

    def view(self, ping: Ping) -> View:
        """Take the next ping."""
        if ping.rig is not self._checked:
            self._checked = ping.rig
            self._leave_out((self._empty.shared_rig(ping.rig) if self._empty else ping.rig).unused_channels)
        profile = range_profile(ping.block, rig=self._used)
        cleaned = self._clean(profile)
        self._room.core.cancel(cleaned)
        view = self._describe(ping, cleaned)
        return view if cleaned is profile else view._replace(profile=profile)

    def _leave_out(self, channels: tuple[int, ...]) -> None:
        # The room model loses a faulty channel's history, so the channel stays out until the next reset.
        if len({*channels, *self._used.unused_channels}) > self._used.mic_count - 2:
            return
        fewer = self._used.without(channels)
        if fewer is not self._used:
            self._room.keep_channels(np.searchsorted(self._used.used_channels, fewer.used_channels))
            self._used = fewer
