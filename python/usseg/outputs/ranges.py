"""Echo and motion against range and time, as arrays or as a picture."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from usseg._util.atomic import atomic_output
from usseg.dsp.motion import RangeRow

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_COLUMNS = 2000
SHOWN_DECIBELS = {"echo": 50, "motion": 30}


def write_ranges(path: Path, rows: Iterable[RangeRow], ranges: np.ndarray, interval: float) -> int:
    """Write a `.npz` of times, ranges, echo and motion, or a `.png` of the last two. Returns the pings."""
    if path.suffix.lower() not in (".npz", ".png"):
        raise ValueError(f"cannot write {path}; name a .npz file for the numbers, or a .png for a picture")
    with atomic_output(path) as scratch:
        times, echo, motion = map(np.array, zip(*rows, strict=True))
        with scratch.open("wb") as file:
            if path.suffix.lower() == ".npz":
                np.savez(file, times=times, ranges=ranges, echo=echo, motion=motion)
            else:
                _draw(times, ranges, interval, echo=echo, motion=motion).savefig(file, format="png", dpi=110)
    return len(times)


def _draw(times: np.ndarray, ranges: np.ndarray, interval: float, **amplitudes: np.ndarray) -> Figure:
    from matplotlib.figure import Figure

    # A long recording's columns show the most of several pings, and lost pings leave theirs blank.
    interval = float(np.median(np.diff(times))) if len(times) > 2 else interval
    width = interval * np.ceil((np.ptp(times) / interval + 1) / MOST_COLUMNS)
    columns = ((times - times[0] + interval / 2) / width).astype(int)
    figure = Figure((10, 7), layout="constrained")
    for axes, (name, values) in zip(figure.subplots(2, sharex=True), amplitudes.items(), strict=True):
        pooled = np.full((columns[-1] + 1, len(ranges)), np.nan)
        np.fmax.at(pooled, columns, 20 * np.log10(values + 1e-12))
        low, top = np.nanpercentile(pooled, [25, 99.9])
        extent = (times[0], times[0] + len(pooled) * width, ranges[0], ranges[-1])
        shown = axes.imshow(pooled.T, "magma", aspect="auto", origin="lower", extent=extent)
        # An empty room's noise is not stretched into something to see.
        low = max(low, top - SHOWN_DECIBELS[name])
        shown.set_clim(low, max(top, low + SHOWN_DECIBELS["motion"]))
        axes.set(title=name.capitalize(), ylabel="range (m)")
        figure.colorbar(shown, label="dB of full scale")
    axes.set_xlabel("time (s)")
    return figure
