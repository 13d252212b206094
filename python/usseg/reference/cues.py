"""A ping's still and moving reflectors, for any array. The core's `CueFinder` does it for a dense one."""

from collections.abc import Callable, Sequence

import numpy as np

from usseg.dsp import cells

FIELDS = (
    *("x", "y", "z"),  # metres in the array's frame
    *("residual", "moving", "heard", "step"),  # the ln of each part's power there, over the noise
    *("turn", "drift"),  # radians since the last ping, of the moving part and of all that is heard
    "coherence",  # its share of its cell's power
    "share",  # its power against its likeliest rival's
    "level",  # the ln of its own power over the noise
    "is_moving",  # 1 if it was found in the moving part, and 0 in the room's residual
    "filled",  # 1 for a reflector, and 0 for a spare column
)
STILL_CUES, MOVING_CUES = 28, 20
OVER_NOISE = 7
UNCANCELLED, WAVERING = 0.014, 0.001
"""Of the room's power in a cell and of the power heard in five, which the air and a ping's timing leave."""
VIEW_MARGIN = 0.2
"""In a unit vector's x and y. Someone just outside the image may reach into it."""
NEIGHBOURHOOD, CROWDING = 0.5, 0.4
"""Each clearer peak within so many metres costs a peak so much of its ln power, so that a faint person keeps
a few columns beside a loud one."""
RIVAL, UNLIKELY = 1.2, 14
"""What it costs not to be a reflector's likeliest direction, and each ln of power by which it falls short.
Or else the loudest few reflectors' grating lobes would take every column."""
MOST_PEAKS = 128
LEAST_POWER = 0.1

FindPeaks = Callable[[np.ndarray, np.ndarray], cells.RangePeaks]
"""From a profile and each cell's floor."""
Steer = Callable[[np.ndarray, cells.RangePeaks], np.ndarray]
"""From a stack of profiles and some peaks, to (profiles, peaks) beams."""


def find_cues(
    parts: np.ndarray,
    explained: np.ndarray,
    noise: Sequence[float],
    unknown_cells: int,
    find_peaks: FindPeaks,
    steer: Steer,
) -> tuple[np.ndarray, list[int]]:
    """(fields + 1, cues) with the last row free, and how many peaks of each kind there were to choose from.

    `parts` are (4, cells, channels), in the fields' order, and `explained` is the room's power in each cell.
    `noise` is one channel's in the residual and in the moving part, and the one that levels are over.
    """
    *floors, unit = np.array(noise) / parts.shape[2]
    around = np.convolve(np.pad(cells.cell_power(parts[2]), 2), np.ones(5), "valid")
    floors = OVER_NOISE * np.c_[floors] + [UNCANCELLED * explained, WAVERING * around]
    floors[:, floors.shape[1] - unknown_cells :] = np.inf
    cues, counts = np.zeros((len(FIELDS) + 1, STILL_CUES + MOVING_CUES), np.float32), []
    for is_moving, (start, most) in enumerate([(0, STILL_CUES), (STILL_CUES, MOVING_CUES)]):
        found = find_peaks(parts[is_moving], floors[is_moving])
        counts.append(len(found.cells))
        if not counts[-1]:
            continue
        found = found.take(_choose(found, floors[is_moving], most))
        beams, ones = steer(parts, found), np.ones(len(found.cells))
        powers, turning = np.abs(beams) ** 2, beams[1:3]
        cues[:-1, start : start + len(ones)] = [
            *found.positions.T,
            *np.log(powers / unit + LEAST_POWER),
            *np.angle(turning * (turning - beams[3]).conj() + 1e-36),
            np.minimum(powers[is_moving] / (cells.cell_power(parts[is_moving, found.cells]) + 1e-36), 1),
            found.rivalry.shares if found.rivalry else ones,
            np.log(found.powers / unit + LEAST_POWER),
            is_moving * ones,
            ones,
        ]
    return cues, counts


def _choose(found: cells.RangePeaks, floors: np.ndarray, most: int) -> np.ndarray:
    faintness = np.log(floors[found.cells] / found.powers)
    if found.rivalry:
        faintness += RIVAL * (found.rivalry.shares < 1) - UNLIKELY * np.log(found.rivalry.shares)
    rows = faintness.argsort(kind="stable")[:MOST_PEAKS]
    if len(rows) <= most:
        return rows
    places = found.positions[rows]
    squares = np.vecdot(places, places)
    crowds = np.tril(squares[:, None] + squares - 2 * places @ places.T < NEIGHBOURHOOD**2, -1).sum(axis=1)
    return rows[(faintness[rows] + CROWDING * crowds).argsort(kind="stable")[:most]]
