"""A clip's masks file, and the pairing of its frames with pings."""

import math
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError
from typing import IO

import numpy as np
from numpy.lib import format as npy

from usseg.rig import Rig

MAX_PEOPLE = 3
_NOT_MASKS = "masks must be boolean or whole numbers; threshold probabilities first"
# What zipfile and NumPy's header parser raise, by which byte is wrong.
_DAMAGE = (
    KeyError,
    ValueError,
    EOFError,
    OSError,
    RuntimeError,
    SyntaxError,
    TokenError,
    zipfile.BadZipFile,
    zlib.error,
)


@dataclass(frozen=True)
class Labels:
    """A camera's frames, in order of time."""

    times: np.ndarray
    """Seconds, (frames,)."""
    _compressed_masks: list[bytes]
    positions: np.ndarray
    """Float32 (frames, MAX_PEOPLE, 3) in metres; NaN for nobody, or if the file has none."""

    def packed_mask(self, frame: int) -> np.ndarray:
        """A frame's flattened mask through `numpy.packbits`, as uint8."""
        return np.frombuffer(zlib.decompress(self._compressed_masks[frame]), np.uint8)

    def nearest(self, time: float, within: float) -> int | None:
        """The frame nearest to `time`, or None if there is none `within` so many seconds."""
        first = max(int(np.searchsorted(self.times, time)) - 1, 0)
        distances = np.abs(self.times[first : first + 2] - time)
        return first + int(distances.argmin()) if distances.size and distances.min() <= within else None


def read_labels(path: Path, rig: Rig) -> Labels:
    """Read an `.npz` of `masks`, `times` and, optionally, `positions`."""
    try:
        with zipfile.ZipFile(path) as archive, archive.open("masks.npy") as entry, np.load(path) as arrays:
            times, positions = arrays["times"], arrays.get("positions")
            masks = [zlib.compress(np.packbits(mask).data, 1) for mask in _read_masks(entry, rig)]
    except _WrongMasks as error:
        raise ValueError(f"{path}: {error}") from None
    except (FileNotFoundError, PermissionError):
        raise
    except _DAMAGE as error:
        raise ValueError(f"{path} is not a whole .npz file with `masks` and `times`: {error}") from error

    if times.shape != (len(masks),) or times.dtype.kind not in "iuf" or not np.isfinite(times).all():
        raise ValueError(f"{path}: times must hold {len(masks)} finite numbers of seconds, one for each mask")
    padded = np.full((len(masks), MAX_PEOPLE, 3), np.nan, np.float32)
    if positions is not None:
        shapes = [(len(masks), people, 3) for people in range(MAX_PEOPLE + 1)]
        if positions.shape not in shapes or positions.dtype.kind not in "iuf":
            raise ValueError(f"{path}: positions must be (frames, up to {MAX_PEOPLE} people, 3) in metres")
        padded[:, : positions.shape[1]] = positions

    order = np.argsort(times, kind="stable")
    return Labels(times[order].astype(float), [masks[frame] for frame in order], padded[order])


class _WrongMasks(Exception):
    """The file is whole, but its masks are of no use."""


def _read_masks(entry: IO[bytes], rig: Rig) -> Iterator[np.ndarray]:
    """An `.npy` stream's frames as boolean (rows, columns), one by one: an hour of them is 2 GB."""
    first_version = npy.read_magic(entry) == (1, 0)
    shape, by_columns, dtype = (npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0)(
        entry
    )
    if shape[1:] != rig.image_size:
        raise _WrongMasks(
            f"masks have shape {shape}, not (frames, {rig.image_size[0]}, {rig.image_size[1]}); "
            "resize them, or set image_size in rig.toml"
        )
    if dtype.kind not in "biuf":
        raise _WrongMasks(_NOT_MASKS)
    frame_bytes = dtype.itemsize * math.prod(rig.image_size)
    # Fortran order spreads every frame over the whole stream.
    frames = (
        np.frombuffer(entry.read(), dtype).reshape(shape, order="F")
        if by_columns
        else (np.frombuffer(entry.read(frame_bytes), dtype).reshape(shape[1:]) for _ in range(shape[0]))
    )
    for frame in frames:
        if dtype.kind == "f" and not np.isin(frame, (0, 1, 255)).all():
            raise _WrongMasks(_NOT_MASKS)
        yield frame.astype(bool, copy=False)
