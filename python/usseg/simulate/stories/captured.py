"""Captured motion in stories: each file is sorted by what it shows, and played once from start to end."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from usseg.simulate.body import CHEST, PELVIS
from usseg.simulate.mocap import Mocap, Movement, load_movements, turns_of
from usseg.simulate.shapes import rotation
from usseg.simulate.stories.curves import Curve, ease
from usseg.simulate.stories.episodes import Beat, Episode, Performer
from usseg.simulate.stories.keys import Place, Stance
from usseg.simulate.stories.motions import Motion
from usseg.simulate.stories.truth import BETWEEN, LYING, STANDING
from usseg.simulate.stories.walking import Track, Walk

# How often captured motion is used where there is some: one actor's habits should not be everyone's.
_SHARE = 0.5
_FRAME_RATE = 30
_LONGEST_SECONDS = 12.0
# In leg lengths: how far a move on the spot may stray, and the hips' height when standing and when lying.
_ON_THE_SPOT, _HIPS_UP, _HIPS_DOWN = 1.6, 0.9, 0.25
# The RMS difference between two frames' bone directions above which one cannot follow the other.
_SAME_POSE = 0.45
_GOALS = {"lie": LYING, "sleep": LYING, "crouch": BETWEEN}


class Clip:
    """A stretch of a movement that starts over the origin, with its pelvis square to +y."""

    def __init__(self, bones: np.ndarray, hips: np.ndarray, frame_time: float) -> None:
        east, north, _ = bones[0, PELVIS, 1]
        turn = rotation(2, np.degrees(np.arctan2(north, east)))
        self.bones, self.hips, self.frame_time = bones @ turn, (hips - hips[0] * [1, 1, 0]) @ turn, frame_time
        upright, height = bones[:, CHEST, 0, 2], hips[:, 2]
        self.postures = np.select(
            [(upright > 0.85) & (height > _HIPS_UP), (upright < 0.4) & (height < _HIPS_DOWN)],
            [STANDING, LYING],
            BETWEEN,
        )
        self.curve = Curve(
            frame_time * np.arange(len(bones)),
            np.hstack([self.bones.reshape(len(bones), -1), self.hips[:, :2]]).T,
        )

    def backwards(self) -> Clip:
        """The same in reverse, as a way back up where none was captured."""
        return Clip(self.bones[::-1], self.hips[::-1], self.frame_time)

    def turn_after(self, other: Clip) -> float | None:
        """The degrees by which to turn it to follow on from another, or None if their poses are unlike."""
        last, first = other.bones[-1].reshape(-1, 3), self.bones[0].reshape(-1, 3)
        angle = float(np.angle(np.vdot(first[:, :2] @ [1, 1j], last[:, :2] @ [1, 1j]), deg=True))
        return (
            angle
            if np.sqrt(((first @ rotation(2, angle).T - last) ** 2).sum(axis=1).mean()) < _SAME_POSE
            else None
        )


class Playback:
    """A clip from a place, scaled to a body. Smaller bodies move faster, as pendulums do."""

    def __init__(self, clip: Clip, place: Place, leg_length: float, rate: float) -> None:
        self._clip, self._place, self._leg_length, self._rate = clip, place, leg_length, rate
        self.duration = clip.frame_time * (len(clip.bones) - 1) / rate

    def at(self, times: np.ndarray) -> Stance:
        values, zeros = self._clip.curve.at(times * self._rate).T, np.zeros(len(times))
        turns = turns_of(values[:, :-2].reshape(len(times), -1, 2, 3))
        return Stance(turns, values[:, -2:] * self._leg_length, zeros, zeros, zeros).moved_to(self._place)

    def end(self, turn: float) -> Place:
        """Where the hips finish, turned some degrees from the clip's own frame."""
        right, ahead, _ = self._clip.hips[-1] * self._leg_length
        return self._place.step(right, ahead, turn)


class CapturedWalk:
    """A captured gait that keeps step with a track. The built-in one starts it, turns it and stops it."""

    def __init__(self, gait: Mocap, walk: Walk, track: Track, leg_length: float) -> None:
        self._gait, self._walk, self._track, self._leg_length = gait, walk, track, leg_length
        self.duration = walk.duration

    def at(self, times: np.ndarray) -> Stance:
        stance, (_, _, heading, distance) = self._walk.at(times), self._track.at(times)
        turns = rotation(2, heading)[:, None] @ self._gait.segments(
            distance / self._leg_length / self._gait.speed
        )
        return stance.blend(stance._replace(turns=turns), ease(self._track.speeds(times) / self._track.speed))


@dataclass(frozen=True)
class Repertoire:
    """The captured motion that people may use. Whatever it lacks, they do in the built-in way."""

    movements: tuple[Movement, ...] = ()

    @classmethod
    def load(cls, folder: str | os.PathLike[str]) -> Repertoire:
        """Every BVH file in a folder and those under it. Load it once, and give it to many stories."""
        return cls(load_movements(Path(folder), nested=True))

    @cached_property
    def clips(self) -> list[Clip]:
        """What is done on the spot, cut into stretches of a few seconds where the person stands."""
        clips = []
        for movement in self.movements:
            every = max(1, round(1 / _FRAME_RATE / movement.frame_time))
            whole = Clip(movement.bones[::every], movement.hips[::every], every * movement.frame_time)
            frames = round(_LONGEST_SECONDS / whole.frame_time)
            cuts = [
                cut
                for cut in range(frames, len(whole.bones) - frames // 4, frames)
                if whole.postures[cut] == STANDING
            ]
            clips += [
                Clip(*parts, whole.frame_time)
                for parts in zip(np.split(whole.bones, cuts), np.split(whole.hips, cuts), strict=True)
            ]
        return [clip for clip in clips if np.linalg.norm(clip.hips[:, :2], axis=1).max() < _ON_THE_SPOT]

    @cached_property
    def gaits(self) -> list[Mocap]:
        """The loops of walking or running forwards."""
        gaits = []
        for movement in self.movements:
            gait, (east, north, _) = Mocap.of(movement), movement.bones[:, PELVIS, 1].mean(axis=0)
            ahead = (
                (movement.hips[-1] - movement.hips[0])
                @ [-north, east, 0]
                / len(movement.hips)
                / movement.frame_time
            )
            if gait.loops and ahead > max(0.5, 0.9 * gait.speed) and movement.hips[:, 2].min() > 0.8:
                gaits.append(gait)
        return gaits

    def episode(self, performer: Performer, activity: str) -> Episode | None:
        """A captured way to do one of the `ACTIVITIES`, some of the time."""
        choices = self._ways.get(activity)
        if not choices or performer.rng.random() > _SHARE:
            return None
        down, up = choices[performer.rng.integers(len(choices))]
        leg = performer.person.leg_length
        rate = performer.rng.uniform(0.85, 1.2) * np.sqrt(0.84 / leg)
        plays = [Playback(down[0], Place(), leg, rate)]
        for before, clip in zip(down + up, (down + up)[1:], strict=False):
            plays.append(Playback(clip, plays[-1].end(clip.turn_after(before) or 0), leg, rate))
        beats = [Beat(play, STANDING if activity == "stand" else BETWEEN) for play in plays]
        event = {"lie": "lay_down", "sleep": "lay_down", "crouch": "crouched", "pick-up": "bent"}.get(
            activity
        )
        arrive = (*beats[: len(down) - 1], beats[len(down) - 1]._replace(event=event))
        if up:
            return Episode(arrive, _GOALS[activity], (), tuple(beats[len(down) :]))
        east, north, _ = down[0].bones[-1, PELVIS, 1]
        x, y, heading = plays[0].end(np.degrees(np.arctan2(north, east)))
        return Episode(arrive, STANDING, (performer.upright().but(x=x, y=y, heading=heading, anchor=0),))

    def walk(self, performer: Performer, walk: Walk, track: Track) -> Motion:
        """The walk or, some of the time, a captured gait of about its speed."""
        leg = performer.person.leg_length
        gaits = [gait for gait in self.gaits if 0.7 < track.speed / (gait.speed * leg) < 1.3]
        if not gaits or performer.rng.random() > _SHARE:
            return walk
        return CapturedWalk(gaits[performer.rng.integers(len(gaits))], walk, track, leg)

    @cached_property
    def _ways(self) -> dict[str, list[tuple[list[Clip], list[Clip]]]]:
        """For each activity, chains of clips from standing into it, each with a chain back."""
        ways: dict[str, list[tuple[list[Clip], list[Clip]]]] = {}
        changes = []
        for clip in self.clips:
            lowest = int(clip.hips[:, 2].argmin())
            if clip.postures[0] != clip.postures[-1]:
                changes.append(clip)
            elif (clip.postures == STANDING).all():
                ways.setdefault("stand", []).append(([clip], []))
            elif clip.postures[0] == STANDING and clip.hips[lowest, 2] > 0.55:
                ways.setdefault("pick-up", []).append(([clip], []))
            elif clip.postures[0] == STANDING:
                # Down and up again is a way down, and a way up.
                changes += [
                    Clip(clip.bones[half], clip.hips[half], clip.frame_time)
                    for half in (np.s_[: lowest + 1], np.s_[lowest:])
                    if len(clip.bones[half]) > 8
                ]
        chains = [[clip] for clip in changes]
        chains += [
            [a, b]
            for a in changes
            for b in changes
            if a.postures[-1] == b.postures[0] == BETWEEN and b.turn_after(a) is not None
        ]
        for activity, goal in _GOALS.items():
            for down in (
                chain
                for chain in chains
                if (chain[0].postures[0], chain[-1].postures[-1]) == (STANDING, goal)
            ):
                ups = [
                    chain
                    for chain in chains
                    if (chain[0].postures[0], chain[-1].postures[-1]) == (goal, STANDING)
                ]
                ups = [chain for chain in ups if chain[0].turn_after(down[-1]) is not None]
                ways.setdefault(activity, []).extend(
                    (down, up) for up in ups or [[clip.backwards() for clip in down[::-1]]]
                )
        return ways
