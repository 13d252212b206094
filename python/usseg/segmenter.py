"""Samples in, frames out: the one entrance for files and live input."""

import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from usseg._util.on_demand import OnDemand, reduce_to_values
from usseg.frontend import FRONT_ENDS, Reference, View
from usseg.frontend.newest import newest_points
from usseg.io.recordings import open_recording
from usseg.io.source import Source
from usseg.people import Event, Person
from usseg.people.zones import ZonesLike, Zoning
from usseg.people.zones_file import load_zones
from usseg.rig import Rig, rig_or_default
from usseg.runtime import ModelLike, open_model
from usseg.runtime.following import Follower
from usseg.runtime.ping_by_ping import PingByPing


@dataclass(frozen=True)
class Frame:
    """What one ping shows. Arrays are (rows, columns)."""

    time: float
    """When the pulse left the emitter, in seconds from the recording's start."""
    image: np.ndarray
    """The ultrasound image, float32 from 0 to 1. One microphone's is all zero."""
    mask: np.ndarray
    """Boolean: True on a person."""
    probability: np.ndarray
    """Float32 from 0 to 1; the mask is where it passes 0.5."""
    present: bool
    """Whether anyone is there. If not, the mask and the probability are all zero."""
    positions: np.ndarray
    """Each person's centre, float32 (people, 3) metres in the array's frame. The paper's models give none."""
    after_gap: bool
    """Whether samples were lost since the ping before."""
    people: list[Person] = field(default_factory=list)
    """Oldest track first, which is the order of `positions` too. The paper's models give none."""
    events: list[Event] = field(default_factory=list)
    """Who entered, left, fell or got up."""
    points: np.ndarray = field(default_factory=lambda: np.empty((0, 4), np.float32))
    """This ping's echoes, less the room's: float32 (n, 4) x, y, z and decibels over the noise."""
    profile: np.ndarray = field(default_factory=lambda: np.empty((0, 0), np.complex64))
    """This ping's `usseg.range_profile`, of the channels in use."""
    crowded: bool = False
    """Whether there are so many `people` that the model may be missing some."""

    __reduce__ = reduce_to_values


# Few callers read these, and they would add a sixth to each ping's time.
for _name in ("image", "probability", "points"):
    setattr(Frame, _name, OnDemand(_name))


class Segmenter:
    """Turns a stream of samples into one `Frame` a ping. Chunks of any size give the very same frames.

    `model` is a shipped model's name, a model file or a `TrainedModel`. `reference` is the empty room, as a
    recording's path or a signal; ten pings are enough. The default model needs none, and the others then
    take the first two seconds for the empty room. With no `rig`, it is the paper's, at a reference file's
    sample rate. `zones` is a zones file or a list of `usseg.Zone`.
    """

    def __init__(
        self,
        model: ModelLike = None,
        *,
        rig: Rig | None = None,
        reference: Reference | None = None,
        zones: ZonesLike = None,
    ) -> None:
        self.rig = rig_or_default(rig)
        if rig is None and isinstance(reference, str | os.PathLike):
            self.rig = open_recording(reference, self.rig).rig
        self.model = open_model(model)
        self.model.check_rig(self.rig)
        self._front_end = FRONT_ENDS[self.model.front_end](self.rig, reference)
        self._new_watcher = partial(Follower if self.model.has_memory else PingByPing, self.model, self.rig)
        self.zoning, self._watcher = Zoning(load_zones(zones, self.rig)), self._new_watcher()
        if self.zoning.zones:
            self.model.check_locates()
        self._lock, self._served = threading.Lock(), self.rig

    @property
    def dropped(self) -> int:
        """How many pings `process` has left out since the last reset because NaN spoiled them."""
        return self._front_end.dropped

    def process(self, chunk: np.ndarray) -> list[Frame]:
        """Take the next (samples, channels) and return the frames that they complete."""
        with self._lock:
            return [self._frame(view) for view in self._front_end.process(chunk)]

    def finish(self) -> list[Frame]:
        """Return any frame that was still waiting for more samples when the recording ended."""
        with self._lock:
            return [self._frame(view) for view in self._front_end.finish()]

    def reset(self) -> None:
        """Get ready for another recording of the same room."""
        with self._lock:
            self._front_end.reset()
            self._watcher = self._new_watcher()
            self.zoning.reset()

    def read(self, source: Source) -> Iterator[Frame]:
        """Reset, then yield the frames of a whole recording. One with no usable ping is a `ValueError`."""
        self.reset()
        return map(self._frame, self._front_end.read(source))

    def _check_what_is_left(self, used: Rig) -> None:
        try:
            self.model.check_rig(used)
        except ValueError as error:
            failed = ", ".join(map(str, used.unused_channels))
            raise ValueError(f"too little of the array is left without channels {failed}: {error}") from error
        self._served = used

    def _frame(self, view: View) -> Frame:
        if self._front_end.used is not self._served and self.model.has_memory:
            self._check_what_is_left(self._front_end.used)
        sight, size = self._watcher.see(view), self.rig.image_size
        people, events = self.zoning.apply(view.time, sight.people, sight.events)
        present = bool(people) if sight.people else sight.present
        drawn: Any = present and sight.drawn
        mask = drawn.logits > 0 if drawn else np.zeros(size, bool)
        probability: Any = drawn.probability if drawn else partial(np.zeros, size, np.float32)
        if drawn and len(people) < len(sight.people):
            mask = np.logical_or.reduce([person.mask for person in people])
            probability = probability() * mask
        image: Any = view.image
        points: Any = partial(newest_points, view.inputs)
        places = [person.position for person in people if person.position is not None]
        seen = image, mask, probability, present, np.array(places, np.float32).reshape(-1, 3)
        return Frame(view.time, *seen, view.after_gap, people, events, points, view.profile, sight.crowded)
