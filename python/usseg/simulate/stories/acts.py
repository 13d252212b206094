"""One person's time, as a run of acts that blend into each other."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from usseg.simulate.body import BREATHING_PARTS, inflate
from usseg.simulate.shapes import Ellipsoids
from usseg.simulate.stories.breathing import Breathing
from usseg.simulate.stories.curves import ease
from usseg.simulate.stories.figure import MOVING, Figure, Pose
from usseg.simulate.stories.keys import STRAIGHT, Place, Skeleton, Stance
from usseg.simulate.stories.motions import Motion, Still
from usseg.simulate.stories.stage import Timeline
from usseg.simulate.stories.truth import BETWEEN

BLEND_SECONDS = 0.4


class Act(NamedTuple):
    """A motion at a time and place, with the truth about it."""

    start: float
    motion: Motion | None = None
    """None while away."""
    place: Place = Place()
    posture: int = BETWEEN
    fallen: bool = False
    asleep: bool = False
    settled: float = np.inf
    """When the rest that it is part of began."""
    follows: Act | None = None
    blend: float = BLEND_SECONDS
    """How long it takes over from the act that it follows."""

    def stance(self, times: np.ndarray) -> Stance:
        """The pose at ascending times in the story."""
        assert self.motion
        stance = self.motion.at(times - self.start).moved_to(self.place)
        if self.follows and (early := int(np.searchsorted(times, self.start + self.blend))):
            start = Stance(*(part[:early] for part in stance))
            blended = self.follows.stance(times[:early]).blend(
                start, ease((times[:early] - self.start) / self.blend)
            )
            return Stance(*(np.concatenate([a, b[early:]]) for a, b in zip(blended, stance, strict=True)))
        return stance


class Visit(NamedTuple):
    """A stay in the rig's view, or with an id of -1 a time out of it."""

    start: float
    id: int


class Performance:
    """Where one person's body is, from the acts that have been planned for it."""

    def __init__(self, skeleton: Skeleton, breathing: Breathing) -> None:
        self.skeleton, self.breathing = skeleton, breathing
        self.acts: Timeline[Act] = Timeline()
        self.visits = Timeline([Visit(-np.inf, -1)])
        self._held: tuple[Act | None, Ellipsoids] = None, skeleton.shapes(STRAIGHT.stance())

    def pose(self, times: np.ndarray) -> Pose:
        """The body at ascending times."""
        spans = list(self.acts.spans(times))
        present, hold = np.zeros(len(times), bool), np.full(len(times), MOVING)
        if not any(act.motion for act, _ in spans):
            return Pose(None, present, hold)
        pieces: list[Iterable[np.ndarray]] = []
        for act, span in spans:
            present[span], moving = act.motion is not None, times[span] if act.motion else times[:0]
            if isinstance(act.motion, Still):
                moving = moving[moving < act.start + BLEND_SECONDS * bool(act.follows)]
                hold[span.start + len(moving) : span.stop] = round(1000 * act.start)
            if len(moving):
                pieces.append(vars(self.skeleton.shapes(act.stance(moving))).values())
            if count := span.stop - span.start - len(moving):
                pieces.append([np.repeat(part, count, axis=0) for part in vars(self._still(act)).values()])
        shapes = Ellipsoids(*map(np.concatenate, zip(*pieces, strict=True)))
        rise = self.breathing.rise(times)
        inflate(shapes, rise)
        # Someone on their front cannot swell into the floor, so their back rises.
        prone = np.interp(shapes.axes[:, 0, 2, 1], [-1, -0.75], [1, 0])
        shapes.centres[:, :2, 2] += (rise * prone)[:, None]
        return Pose(shapes, present, hold)

    def _still(self, act: Act) -> Ellipsoids:
        if act.motion and act is not self._held[0]:
            self._held = act, self.skeleton.shapes(act.stance(np.array([act.start + 2 * BLEND_SECONDS])))
        return self._held[1]


def figure_of(skeleton: Skeleton) -> Figure:
    """A person, as the renderer knows them."""
    return Figure("person", skeleton.person.clothing, skeleton.person.seed, skeleton.radii, BREATHING_PARTS)
