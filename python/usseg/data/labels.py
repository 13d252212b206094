"""A clip's masks file, and the pairing of its frames with pings."""

import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from usseg.rig import Rig

MAX_PEOPLE = 3


@dataclass(frozen=True)
class Labels:
    """A camera's frames, in order of time."""

    times: np.ndarray
    """Seconds, (frames,)."""
    packed_masks: np.ndarray
    """Uint8 (frames, bytes): each flattened mask through `numpy.packbits`."""
    positions: np.ndarray
    """Float32 (frames, MAX_PEOPLE, 3) in metres; NaN for nobody, or if the file has none."""

    def nearest(self, time: float, within: float) -> int | None:
        """The frame nearest to `time`, or None if there is none `within` so many seconds."""
        first = max(int(np.searchsorted(self.times, time)) - 1, 0)
        distances = np.abs(self.times[first : first + 2] - time)
        return first + int(distances.argmin()) if distances.size and distances.min() <= within else None


def read_labels(path: Path, rig: Rig) -> Labels:
    """Read an `.npz` of `masks`, `times` and, optionally, `positions`."""
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as arrays:
            masks, times, positions = arrays["masks"], arrays["times"], arrays.get("positions")
    except (KeyError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"{path} is not a whole .npz file with `masks` and `times`: {error}") from error

    if masks.shape[1:] != rig.image_size:
        raise ValueError(
            f"{path}: masks have shape {masks.shape}, not (frames, {rig.image_size[0]}, "
            f"{rig.image_size[1]}); resize them, or set image_size in rig.toml"
        )
    if masks.dtype.kind not in "biuf" or (masks.dtype.kind == "f" and not np.isin(masks, (0, 1, 255)).all()):
        raise ValueError(f"{path}: masks must be boolean or whole numbers; threshold probabilities first")
    if times.shape != masks.shape[:1] or times.dtype.kind not in "iuf" or not np.isfinite(times).all():
        raise ValueError(f"{path}: times must hold {len(masks)} finite numbers of seconds, one for each mask")
    padded = np.full((len(masks), MAX_PEOPLE, 3), np.nan, np.float32)
    if positions is not None:
        shapes = [(len(masks), people, 3) for people in range(MAX_PEOPLE + 1)]
        if positions.shape not in shapes or positions.dtype.kind not in "iuf":
            raise ValueError(f"{path}: positions must be (frames, up to {MAX_PEOPLE} people, 3) in metres")
        padded[:, : positions.shape[1]] = positions

    order = np.argsort(times, kind="stable")
    flat = masks.astype(bool, copy=False).reshape(len(masks), rig.image_size[0] * rig.image_size[1])
    return Labels(times[order].astype(float), np.packbits(flat, axis=1)[order], padded[order])
