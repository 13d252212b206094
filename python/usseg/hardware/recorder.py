"""Storing a stream."""

import warnings
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
from tqdm import tqdm

from usseg.hardware.doctor import FULL_SCALE
from usseg.hardware.speech_filter import filter_chunks, speech_filter
from usseg.hardware.survey import runs
from usseg.io.growing_wav import GrowingWav
from usseg.io.source import Source
from usseg.io.streams import float_chunks, read_ahead

BACKLOG_SECONDS = 5
CHUNK_SECONDS = 0.1


@dataclass
class Take:
    """How a recording went."""

    seconds: float = 0.0
    overruns: int = 0
    """Places where samples were lost. They are stored as NaN, and imaging drops the pings that they touch."""
    clipped: int = 0
    """Samples that arrived at full scale. Filtering hides them, so they are counted before it."""


def record(source: Source, path: Path, *, keep_audible: bool = False, overwrite: bool = False) -> Take:
    """Store a source as a float WAV until it ends or Ctrl-C is pressed. The file is readable throughout."""
    rig, take = source.rig, Take()
    if path.suffix.lower() != ".wav":
        raise ValueError(f"{path} must end in .wav")
    if path.exists() and not overwrite:
        raise ValueError(f"{path} already exists; choose another name, or pass --overwrite")
    taps = None if keep_audible else speech_filter(rig)
    if source.length is None:
        source = read_ahead(source, BACKLOG_SECONDS)
    chunks = _watched(source, take)
    chunks = chunks if taps is None else filter_chunks(chunks, taps)
    # An older file stays until there is something to put in its place.
    first = next(chunks, None)
    if first is None:
        raise ValueError(f"{source.name} gave no samples; check that it is sending")
    path.parent.mkdir(parents=True, exist_ok=True)
    progress = tqdm(bar_format="recording: {n:.1f} s (Ctrl-C stops)", disable=None, leave=False)
    with closing(GrowingWav(path, rig, overwrite=overwrite)) as file, progress, suppress(KeyboardInterrupt):
        for chunk in chain([first], chunks):
            file.append(chunk)
            progress.update(len(chunk) / rig.sample_rate)
    take.seconds = file.length / rig.sample_rate
    return take


def _watched(source: Source, take: Take) -> Iterator[np.ndarray]:
    rate = source.rig.sample_rate
    position, was_lost = 0, False
    for chunk in float_chunks(source, round(CHUNK_SECONDS * rate)):
        lost = np.isnan(chunk[:, 0])
        lost[lost] = np.isnan(chunk[lost]).all(axis=1)
        for start in runs(lost)[int(was_lost and lost[0]) :, 0]:
            take.overruns += 1
            warnings.warn(f"overrun at {(position + start) / rate:.2f} s: samples were lost", stacklevel=2)
        sizes = np.abs(chunk)
        take.clipped += int(np.count_nonzero((sizes >= FULL_SCALE) & (sizes <= 1)))
        position, was_lost = position + len(chunk), bool(lost[-1])
        yield chunk
