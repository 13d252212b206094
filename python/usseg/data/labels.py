"""A clip's masks file, and the pairing of its frames with pings."""

import math
import sys
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.lib import format as npy

from usseg.data.label_values import MaskReader, WrongLabels, check_seconds
from usseg.data.truth import EVENT_ARRAYS, MAX_PEOPLE, PEOPLE_ARRAYS, Event, People, read_events, read_people
from usseg.rig import Rig

# What zipfile and NumPy's header parser raise, by which byte is wrong.
_DAMAGE = (KeyError, ValueError, TypeError, EOFError, OSError, RuntimeError, SyntaxError, TokenError)


@dataclass(frozen=True)
class Labels:
    """A camera's frames, in order of time."""

    path: Path
    times: np.ndarray
    """Seconds, (frames,)."""
    people: People
    events: list[Event] | None
    tells_apart: bool
    """Whether it says who is there. If not, `people` takes each mask for one person."""
    _masks: list[bytes]
    _owners: list[bytes]

    def packed_mask(self, frame: int) -> np.ndarray:
        """A frame's flattened mask through `numpy.packbits`, as uint8."""
        return np.frombuffer(zlib.decompress(self._masks[frame]), np.uint8)

    def owners(self, frame: int) -> np.ndarray | None:
        """A frame's flattened pixels as uint8: 0 for nobody, or else 1 more than the person's column."""
        return np.frombuffer(zlib.decompress(self._owners[frame]), np.uint8) if self._owners else None

    def nearest(self, time: float, within: float) -> int | None:
        """The frame nearest to `time`, or None if there is none `within` so many seconds."""
        first = max(int(np.searchsorted(self.times, time)) - 1, 0)
        distances = np.abs(self.times[first : first + 2] - time)
        return first + int(distances.argmin()) if distances.size and distances.min() <= within else None

    def check_times(self, last_ping: float, paired: bool) -> None:
        """Refuse times that are not seconds, and warn if none was of use."""
        check_seconds(self.times, last_ping, f"{self.path}: times")
        latest = self.times.max(initial=last_ping)
        if self.events and np.median([event.time for event in self.events]) > 10 * (latest + 1):
            raise WrongLabels(f"{self.path}: event_times run far past the masks' times; give seconds")
        if not paired:
            warnings.warn(f"{self.path} has no mask near any ping, so its clip is left out", stacklevel=1)


def tells_story(path: Path) -> bool:
    """Whether a masks file holds more of the truth than masks and positions."""
    with _opened(path) as arrays:
        return any(name in arrays for name in {"owners", *PEOPLE_ARRAYS, *EVENT_ARRAYS} - {"positions"})


def read_labels(path: Path, rig: Rig) -> Labels:
    """Read an `.npz` of `masks`, `times` and whatever else docs/datasets.md lists."""
    with _opened(path) as arrays:
        times = _array(arrays, "times")
        times = times / np.timedelta64(1, "s") if times.dtype.kind == "m" else times
        given = {name: _array(arrays, name) for name in (*PEOPLE_ARRAYS, *EVENT_ARRAYS) if name in arrays}
        masks, owners, shown, reader = [], list[bytes](), [], MaskReader()
        for mask in map(reader.read, _frames(arrays, "masks", rig)):
            masks.append(zlib.compress(np.packbits(mask).data, 1))
            shown.append(mask.any())
        reader.finish()
        seen = np.reshape(shown, (-1, 1))
        if "owners" in arrays:
            pixels = np.zeros((len(masks), MAX_PEOPLE + 1), bool)
            for frame in map(_as_owners, _frames(arrays, "owners", rig)):
                if len(owners) < len(masks):
                    pixels[len(owners), frame] = True
                owners.append(zlib.compress(frame.data, 1))
            if len(owners) != len(masks):
                raise WrongLabels(f"owners has {len(owners)} frames, but masks has {len(masks)}")
            given["owners"] = seen = pixels[:, 1 : int(pixels.nonzero()[1].max(initial=0)) + 1]

    try:
        if times.shape != (len(masks),) or times.dtype.kind not in "iuf" or not np.isfinite(times).all():
            raise ValueError(f"times must hold {len(masks)} finite numbers of seconds, one for each mask")
        people, events = read_people(given, seen), read_events(given)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    order = np.argsort(times, kind="stable")
    pictures = ([frames[i] for i in order] if frames else [] for frames in (masks, owners))
    tells_apart = bool(given.keys() - set(EVENT_ARRAYS))
    return Labels(path, times[order].astype(float), people.at(order), events, tells_apart, *pictures)


@contextmanager
def _opened(path: Path) -> Iterator[np.lib.npyio.NpzFile]:
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            yield arrays
    except WrongLabels as error:
        raise ValueError(f"{path}: {error}") from None
    except FileNotFoundError, PermissionError:
        raise
    except (*_DAMAGE, OverflowError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"{path} is not a whole .npz file with `masks` and `times`: {error}") from error


def _array(arrays: Any, name: str) -> np.ndarray:
    # Indexing would hand over a damaged entry as bytes.
    with arrays.zip.open(f"{name}.npy") as entry:
        array = npy.read_array(entry)
    if (
        array.dtype.kind == "U"
        and np.frombuffer(array.tobytes(), f"{array.dtype.str[0]}u4").max(initial=0) > sys.maxunicode
    ):
        raise ValueError(f"{name} is not text")
    return array


def _frames(arrays: Any, name: str, rig: Rig) -> Iterator[np.ndarray]:
    """An array's (rows, columns) frames, one by one: an hour of them is 2 GB."""
    with arrays.zip.open(f"{name}.npy") as entry:
        read_header = (
            npy.read_array_header_1_0 if npy.read_magic(entry) == (1, 0) else npy.read_array_header_2_0
        )
        shape, by_columns, dtype = read_header(entry)
        if len(shape) == 4 and 1 in shape[1::2]:  # a channel axis, first or last
            shape = shape[:3] if shape[3] == 1 else (shape[0], *shape[2:])
        if shape[1:] != rig.image_size:
            raise WrongLabels(
                f"{name} have shape {shape}, not (frames, {rig.image_size[0]}, {rig.image_size[1]}); "
                "resize them, or set image_size in rig.toml"
            )
        if dtype.kind not in "biuf":
            raise WrongLabels(f"{name} must be boolean or whole numbers, not {dtype}")
        if by_columns:  # which spreads every frame over the whole stream
            yield from np.frombuffer(entry.read(), dtype).reshape(shape, order="F")
        for _ in range(0 if by_columns else shape[0]):
            yield np.frombuffer(entry.read(dtype.itemsize * math.prod(shape[1:])), dtype).reshape(shape[1:])


def _as_owners(frame: np.ndarray) -> np.ndarray:
    if frame.dtype.kind == "f" or frame.min() < 0 or frame.max() > MAX_PEOPLE:
        raise WrongLabels(
            f"owners must be integers from 0 to {MAX_PEOPLE}, not {frame.dtype} up to {frame.max():g}"
        )
    return frame.astype(np.uint8).ravel()
