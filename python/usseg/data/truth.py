"""What may be known of a clip's people besides their masks. docs/datasets.md gives the arrays."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from usseg.simulate.stories.truth import NOT_FALLS, POSTURES, Event

MAX_PEOPLE = 16
PEOPLE_ARRAYS = ("ids", "positions", "postures", "breathing", "still_for")
EVENT_ARRAYS = ("event_times", "event_ids", "event_kinds", "event_starts")
EVENT_KINDS = ("entered", "left", "fell", "got_up", "crossed", *NOT_FALLS)
FARTHEST = 50
"""Metres, far past any echo. A typical position beyond it is in another unit."""
_LARGEST = 2.0**53
"""Whole numbers are exact up to here."""


class People(NamedTuple):
    """Arrays of (frames, people, ...), with one column for each person. NaN or −1 is nobody, or unknown."""

    ids: np.ndarray
    """One for each visit to the view. Someone with a position but no id is in the room, out of view."""
    positions: np.ndarray
    postures: np.ndarray
    """Indices into `POSTURES`."""
    breathing: np.ndarray
    """Breaths a minute."""
    still_for: np.ndarray
    """Seconds."""

    def at(self, frames: int | np.ndarray) -> People:
        """Only these frames."""
        return People(*(part[frames] for part in self))


def read_people(arrays: Mapping[str, np.ndarray], shown: np.ndarray) -> People:
    """`shown` is (frames, people): whose mask holds a pixel. It stands in for ids, after any positions."""
    given = {name: arrays[name] for name in PEOPLE_ARRAYS if name in arrays}
    for name, array in given.items():
        if array.shape == (len(shown), *(3,) * (name == "positions")):  # of one person
            given[name] = array[:, None]
    width = next((array.shape[1] for array in given.values() if array.ndim > 1), shown.shape[1])
    if "postures" in given and given["postures"].dtype.kind in "US":
        given["postures"] = _choices(given["postures"], "postures", ("", *POSTURES)) - 1
    for name, array in given.items():
        axes = (3,) * (name == "positions")
        if array.shape != (len(shown), width, *axes) or array.dtype.kind not in "iuf" or width > MAX_PEOPLE:
            raise ValueError(
                f"{name} must be numbers, (frames, people{', 3' * len(axes)}), for the same {MAX_PEOPLE} "
                f"people at most in every array; it is {array.dtype} {array.shape}, with {len(shown)} masks"
            )
        if (huge := array[np.isfinite(array) & (np.abs(array.astype(float)) > _LARGEST)]).size:
            raise ValueError(f"{name} holds {huge[0]:g}; give NaN for nobody, or unknown")
    if "owners" in arrays and shown.shape[1] > width:
        raise ValueError(f"owners go up to {shown.shape[1]}, but the other arrays hold {width} people")
    unknown = np.full((len(shown), width), np.nan)
    positions = given.get("positions", np.dstack([unknown] * 3)).astype(np.float32)
    # Nobody stands inside the array, so zeros are padding, as −1 is.
    positions[
        ~positions.any(axis=2) | (positions == -1).all(axis=2) | ~np.isfinite(positions).all(axis=2)
    ] = np.nan
    reach = np.linalg.norm(positions, axis=2)
    if np.count_nonzero(reach > FARTHEST) > np.count_nonzero(reach <= FARTHEST):
        unit = "millimetres" if np.nanmedian(reach) > 10 * FARTHEST else "centimetres"
        raise ValueError(f"positions reach {np.nanmax(reach):g}, which looks like {unit}; give metres")

    seen = np.isfinite(reach) if "positions" in given else np.pad(shown, [(0, 0), (0, width)])[:, :width]
    ids = _whole(given.get("ids", np.where(seen, np.arange(width), -1)), "ids", np.inf)
    if ((np.diff(ordered := np.sort(ids), axis=1) == 0) & (ordered[:, 1:] >= 0)).any():
        raise ValueError("ids names one person twice in a frame; give -1 for nobody")
    depths = positions[(ids >= 0) & np.isfinite(reach), 2]
    if np.count_nonzero(depths <= 0) > len(depths) / 2:
        raise ValueError("positions are not in front of the array; give x right, y down and z forward")
    breaths = given.get("breathing", unknown)
    if (rates := breaths[breaths > 0]).size and np.median(rates) < 2:
        raise ValueError(f"breathing is about {np.median(rates):g}, which looks like hertz; give it a minute")
    postures = _whole(given.get("postures", unknown), "postures", len(POSTURES))
    still = given.get("still_for", unknown)
    return People(
        ids, positions, postures, np.where(breaths > 0, breaths, np.nan), np.where(still >= 0, still, np.nan)
    )


def read_events(arrays: Mapping[str, np.ndarray]) -> list[Event] | None:
    """In order of time, or None if the file does not say what happened."""
    if not any(name in arrays for name in EVENT_ARRAYS):
        return None
    if "event_times" not in arrays or "event_kinds" not in arrays:
        raise ValueError("events need both event_times and event_kinds")
    times, kinds = arrays["event_times"], _choices(arrays["event_kinds"], "event_kinds", EVENT_KINDS)
    ids, starts = arrays.get("event_ids", np.full(times.shape, -1)), arrays.get("event_starts", times)
    numbers = (times, ids, starts, kinds)
    if not all(x.shape == (times.size,) and x.dtype.kind in "iuf" and np.isfinite(x).all() for x in numbers):
        raise ValueError(f"{', '.join(EVENT_ARRAYS)} must each hold one finite value for every event")
    rows = sorted(zip(*(part.tolist() for part in numbers), strict=True))
    return [Event(time, int(who), EVENT_KINDS[kind], start) for time, who, start, kind in rows]


def _choices(names: np.ndarray, what: str, choices: tuple[str, ...]) -> np.ndarray:
    spellings, places = np.unique(names.astype(str), return_inverse=True)
    words = [spelling.strip().lower().replace(" ", "_") for spelling in spellings.tolist()]
    for word in set(words).difference(choices):
        raise ValueError(f"{what} holds {word!r}; use {', '.join(map(repr, choices))}")
    return np.array([choices.index(word) for word in words], int)[places].reshape(names.shape)


def _whole(values: np.ndarray, what: str, stop: float) -> np.ndarray:
    numbers = np.where(np.isnan(values), -1.0, values)
    if (wrong := numbers[(numbers != np.floor(numbers)) | (numbers < -1) | (numbers >= stop)]).size:
        limit = f" under {stop}" if np.isfinite(stop) else ""
        raise ValueError(f"{what} holds {wrong[0]:g}; use whole numbers{limit}, and -1 for nobody or unknown")
    return numbers.astype(np.int64)
