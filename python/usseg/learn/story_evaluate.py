"""A model's scores on whole stories, simulated or recorded, in constant memory."""

import copy
import hashlib
import json
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from usseg._util.atomic import atomic_output
from usseg._util.version import __version__
from usseg._util.workers import map_in_processes
from usseg.data.clips import Clip
from usseg.data.labels import read_labels
from usseg.data.truth import People
from usseg.io.recordings import open_recording
from usseg.learn.story_report import report
from usseg.learn.story_tally import Scorer, Tally
from usseg.rig import Rig
from usseg.runtime import Model, ModelLike, open_model
from usseg.segmenter import Segmenter
from usseg.simulate import render_owners, render_source
from usseg.simulate.stories import Story

FORMAT_VERSION = 2
"""Of a kept tally. One of another version is made again."""
_FRAMES_AT_ONCE = 64


def evaluate_clips(
    model: ModelLike, clips: Sequence[Clip], rig: Rig, *, reference: bool = True
) -> dict[str, Any]:
    """The scores on a dataset's clips, whose `motion` is the kind of scene."""
    opened = open_model(model)
    progress = tqdm(clips, "scoring", unit="clip", disable=None, leave=False)
    return report((clip.motion or "unnamed", _tally_clip(opened, clip, rig, reference)) for clip in progress)


def evaluate_stories(
    model: ModelLike,
    stories: Sequence[Story],
    *,
    reference: bool = True,
    keep: Path | None = None,
    workers: int = 1,
) -> dict[str, Any]:
    """The scores on simulated stories, and under `refused` why any could not be run.

    Each story's tally goes in the folder `keep`, from which a run that was stopped carries on.
    """
    job = partial(_kept_outcome, open_model(model), reference, keep)
    done = map_in_processes(job, stories, workers) if workers > 1 else map(job, stories)
    outcomes = [
        *zip(
            stories, tqdm(done, "scoring", len(stories), unit="story", disable=None, leave=False), strict=True
        )
    ]
    refused = {story.name: outcome for story, outcome in outcomes if isinstance(outcome, str)}
    if refused and all(isinstance(outcome, str) for _, outcome in outcomes):
        raise ValueError(next(iter(refused.values())))
    scored = ((story.kind, outcome) for story, outcome in outcomes if not isinstance(outcome, str))
    return report(scored) | {"simulated": True, "refused": refused}


def _tally_clip(model: Model, clip: Clip, rig: Rig, reference: bool) -> Tally:
    labels, source = read_labels(clip.masks, rig), open_recording(clip.audio, rig)
    scorer = Scorer(knows_people=labels.tells_apart)
    segmenter = Segmenter(model, rig=source.rig, reference=clip.reference if reference else None)
    for frame in segmenter.read(source):
        if (row := labels.nearest(frame.time, within=rig.ping_interval)) is None:
            scorer.add_unlabelled(frame)
            continue
        mask = (
            np.unpackbits(labels.packed_mask(row), count=frame.mask.size).view(bool).reshape(rig.image_size)
        )
        owners = labels.owners(row)
        scorer.add(frame, labels.people.at(row), mask, None if owners is None else owners.reshape(mask.shape))
    tally = scorer.finish(labels.events, rig.ping_interval)
    labels.check_times(frame.time, tally["frames"] > 0)
    return tally


def _tally_story(model: Model, story: Story, reference: bool) -> Tally:
    model.check_rig(story.rig)
    source, scorer = render_source(story), Scorer()
    empty = render_source(story.reference()) if reference else None
    frames = Segmenter(model, rig=source.rig, reference=empty).read(source)
    for batch in batched(frames, _FRAMES_AT_ONCE, strict=False):
        times = np.array([frame.time for frame in batch])
        truth = story.truth(times)
        people = People(truth.id, truth.position, truth.posture, truth.breathing, truth.still_for)
        for row, (frame, owners) in enumerate(zip(batch, render_owners(story, times), strict=True)):
            scorer.add(frame, people.at(row), owners > 0, owners)
    return scorer.finish(story.events(), story.rig.ping_interval)


def _digest(model: Model, reference: bool, story: Story) -> str:
    """Of all that a tally depends on. Stories of one name and seed may differ in any of their parts."""
    parts = [getattr(story, part.name) for part in fields(story)]
    with np.printoptions(threshold=sys.maxsize):
        digest = hashlib.sha256(repr([FORMAT_VERSION, __version__, reference, parts]).encode())
    for part in (*model.graphs.values(), *(weight.tobytes() for weight in model.weights.values())):
        digest.update(part)
    return digest.hexdigest()[:16]


def _kept_outcome(model: Model, reference: bool, keep: Path | None, story: Story) -> dict[str, int] | str:
    """A story's tally, or why it was refused."""
    path = keep and keep / f"{story.name}.{_digest(model, reference, story)}.json"
    if path:
        with suppress(FileNotFoundError, ValueError):
            return json.loads(path.read_bytes())
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of the faults that it holds
            # A story holds on to what it has planned, which its copy takes away with it.
            tally = _tally_story(model, copy.copy(story), reference)
    except ValueError as error:
        return str(error)
    if path:
        with atomic_output(path) as scratch:
            scratch.write_text(json.dumps(tally))
    return tally
