"""follow-net's graphs, as tracks that step and can be drawn."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from usseg.frontend.cues import CONTEXT, SHAPE
from usseg.people.mount import Mount
from usseg.rig import Rig
from usseg.runtime.model import Model
from usseg.runtime.pacing import lookbacks, pace
from usseg.runtime.verdicts import DISMISSED, Agenda, without_repeats

TRACKS = 7
"""People and other things, followed at once."""
REPORT = {"presence": 1, "centre": 3, "velocity": 3, "postures": 3, "fell": 1}
"""What the network says of a track, and in how many columns. See `usseg.people.member.Reading`."""
SURROUNDINGS = ("rig", "cue_bias", "metric", "floor", "axes", "bounds", "interval", "turn_speed")
"""What the `survey` graph gives, before the first state."""
Outline = Callable[[np.ndarray], np.ndarray]
"""From a person's (3,) centre to the image's logits."""
_MOUNT = [*map(CONTEXT.index, Mount._fields)]


class Tracks:
    """The tracker alone, at every ping."""

    def __init__(self, model: Model, rig: Rig, interval: float) -> None:
        self._graphs, self._camera, self.pace = model.sessions, rig.camera.astype(np.float32)[None], 1
        self._stated = Mount(rig.height, rig.tilt)
        self._slopes = [np.asarray(slopes, np.float32) for slopes in rig.pixel_slopes()]

    def start(self, inputs: np.ndarray) -> None:
        """Forget all, and read the rig from a ping's inputs."""
        self._first, self._mount = inputs[None].copy(), self._stated
        self._state = self._survey()

    def remount(self, mount: Mount) -> None:
        """Carry on as if the rig had stated this."""
        if mount != self._mount:
            self._first[0, -1, _MOUNT], self._mount = (mount.height or 0, math.radians(mount.tilt)), mount
            self._survey()

    def _survey(self) -> np.ndarray:
        *around, blank = self._graphs["survey"](self._first)
        self._around = dict(zip(SURROUNDINGS, around, strict=True))
        return blank

    def hear(self, inputs: np.ndarray) -> None:
        """Take the next ping."""
        self._inputs = inputs[None]

    def step(self, elapsed: float) -> tuple[list[list[float]], list[int]]:
        """Each track's `REPORT` at that ping, and which of them the next step's first rows will be."""
        return self._follow(elapsed)

    def _follow(self, elapsed: float, *verdicts: np.ndarray) -> tuple[list[list[float]], list[int]]:
        self._around["interval"][:] = elapsed
        self._state, kept, self._report, self._summary = self._graphs["follow"](
            self._inputs, self._state, *verdicts, **self._around
        )
        return self._report[0].tolist(), kept[0].tolist()

    def outline(self, row: int) -> Outline:
        """Of one of the last step's tracks."""
        return partial(self._draw, self._summary[:, row], self._around["rig"])

    def _draw(self, *parts: np.ndarray) -> np.ndarray:
        return self._graphs["draw"](*parts[:-1], parts[-1] - self._camera, *self._slopes)[0][0]


class ExaminedTracks(Tracks):
    """The tracker a few times a second, with the examiner's word on each track that may be a person."""

    def __init__(self, model: Model, rig: Rig, interval: float) -> None:
        super().__init__(model, rig, interval)
        self._lookbacks, self.pace = lookbacks(interval), pace(interval)
        self._ages = (interval * self._lookbacks).astype(np.float32)[None, :, None]

    def start(self, inputs: np.ndarray) -> None:
        super().start(inputs)
        self._past, self._newest = np.zeros((self._lookbacks[-1] + 1, *SHAPE), np.float32), 0
        self._agenda, self._told = Agenda(), np.full((1, TRACKS, sum(REPORT.values())), DISMISSED, np.float32)

    def hear(self, inputs: np.ndarray) -> None:
        super().hear(inputs)
        self._newest = (self._newest + 1) % len(self._past)
        self._past[self._newest] = inputs

    def step(self, elapsed: float) -> tuple[list[list[float]], list[int]]:
        reports, kept = self._follow(elapsed, self._told)
        self._verdicts, history = dict[int, list[np.ndarray]](), self._history()
        for row, report in enumerate(reports):
            if self._agenda.is_due(row, hunch := report[0]):
                report[:] = self._examine(row, history, self._summary[:, row], self._report)
                self._agenda.note(row, hunch, report[0])
            else:
                report[0] = DISMISSED
        self._agenda.keep(kept)
        self._told = np.array([[reports[row] for row in kept]], np.float32)
        return without_repeats(reports), kept

    def look_again(self, row: int, elapsed: float) -> list[float]:
        """A track's report at a ping so many seconds after the last step, which `outline` then goes by."""
        tracks, trail = self._report.copy(), self._summary[:, row].copy()
        tracks[..., 1:4] += elapsed * tracks[..., 4:7]
        trail[:, 0] = tracks[:, row]
        return self._examine(row, self._history(), trail, tracks)

    def _history(self) -> np.ndarray:
        return self._past[None, self._newest - self._lookbacks]

    def _examine(self, row: int, history: np.ndarray, trail: np.ndarray, tracks: np.ndarray) -> list[float]:
        own = tracks[:, row : row + 1]
        self._verdicts[row] = self._graphs["examine"](history, self._ages, trail, own, tracks, **self._around)
        return self._verdicts[row][0][0].tolist()

    def outline(self, row: int) -> Outline:
        report, *parts = self._verdicts[row]
        return partial(self._draw, *self._graphs["outline"](*parts, report[:, 1:4].copy(), self._camera))
