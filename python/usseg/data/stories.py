"""Endless training data: stories that are simulated as they are needed, with nothing on disk."""

import hashlib
import math
import os
import warnings
from itertools import islice

import numpy as np

from usseg._util.version import __version__
from usseg.data.items import Batch, Columns, Items, as_batch, item_row
from usseg.data.story_views import view_story
from usseg.frontend import SEQUENTIAL
from usseg.rig import Rig, rig_or_default
from usseg.simulate import render_owners
from usseg.simulate.stories import Repertoire, Story, random_story

STORY_SECONDS = 30.0
POOL = 64
"""The most stories that one batch is drawn from, and so the most that are held at once."""
KEPT_EVERY = 3
"""Pings. Neighbours are nearly the same, and each mask has to be drawn."""
REUSE = 2
"""How often a kept ping is trained on, on average. Augmentation makes it differ each time."""
SAMPLE_STORIES = 12
_ATTEMPTS = 16


class StoryStream(Items):
    """Random stories of so many `seconds` on one rig, for `usseg.learn.train.train` in place of a `Dataset`.

    Each place in the batch follows its own story for a few hundred steps, and then takes a fresh one. So a
    process simulates only its own part, and a resumed run gets the same batches. The stream's own items are a
    small sample, to which a model's cut is fitted. `mocap` is a folder of BVH files.
    """

    def __init__(
        self,
        *,
        front_end: str = "heat",
        rig: Rig | None = None,
        seconds: float = STORY_SECONDS,
        mocap: str | os.PathLike[str] | None = None,
    ) -> None:
        super().__init__(front_end)
        if not 1 <= seconds <= 120:
            raise ValueError(f"a training story must last from 1 to 120 seconds, not {seconds:g}")
        self.rig, self.seconds = rig_or_default(rig), seconds
        self._repertoire = None if mocap is None else Repertoire.load(mocap)
        self._held: dict[tuple[int, int], Columns] = {}
        count = 1 if front_end == SEQUENTIAL else SAMPLE_STORIES  # follow-net has no cut to fit
        sample = [self._story(0, number) for number in range(count)]
        self._columns = {name: np.concat([story[name] for story in sample]) for name in sample[0]}
        self._rows = np.arange(len(self._columns["times"]))
        self._description = repr([__version__, self.rig, front_end, seconds, mocap and os.fspath(mocap)])

    @property
    def digest(self) -> str:
        """A hash of the settings, by which a resumed run knows its data."""
        return hashlib.sha256(self._description.encode()).hexdigest()[:16]

    def step_batch(self, step: int, batch_size: int, seed: int, part: slice) -> Batch:
        """One process's part of a training step's batch."""
        pool = min(batch_size, POOL)
        steps_a_story = math.ceil(
            REUSE * self.seconds / self.rig.ping_interval / KEPT_EVERY * pool / batch_size
        )
        first = SAMPLE_STORIES + step // steps_a_story * pool
        keys = [(seed, first + place % pool) for place in range(batch_size)[part]]
        if not all(key in self._held for key in keys):
            self._held = {}  # before the next are made
            self._held = {key: self._story(*key) for key in set(keys)}
        shares = np.random.default_rng([seed, step]).random(batch_size)[part]
        rows = (
            as_batch(story, np.array([int(share * len(story["times"]))]), self.rig)
            for story, share in zip(map(self._held.__getitem__, keys), shares, strict=True)
        )
        return Batch(*map(np.concat, zip(*rows, strict=True)))

    def story(self, seed: int, index: int) -> Story:
        """One of the endless supply."""
        return random_story(index, seed=seed, seconds=self.seconds, rig=self.rig, mocap=self._repertoire)

    def _story(self, seed: int, number: int) -> Columns:
        """The kept pings that a network would be asked about. If a story has none, another is tried."""
        for index in range(_ATTEMPTS * number, _ATTEMPTS * (number + 1)):
            story = self.story(seed, index)
            with warnings.catch_warnings(
                action="ignore", category=UserWarning
            ):  # of the faults that it holds
                views = islice(
                    view_story(story, story.reference(), self.front_end),
                    number % KEPT_EVERY,
                    None,
                    KEPT_EVERY,
                )
                kept = [view for view in views if view.present]
            if kept:
                times = np.array([view.time for view in kept])
                truths = zip(kept, render_owners(story, times), story.truth(times).position, strict=True)
                rows = [item_row(view, np.packbits(owners), positions) for view, owners, positions in truths]
                return {name: np.array([row[name] for row in rows]) for name in rows[0]}
        raise ValueError("no story differs from the empty room with this rig; check its ranges")
