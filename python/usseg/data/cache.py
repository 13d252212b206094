"""Every labelled ping of a dataset, preprocessed once and then memory-mapped.

A cache is a folder of raw columns and an index. Its name is a hash of all that it was made from, so a changed
rig, file or format simply names another folder.
"""

import hashlib
import json
import math
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
from filelock import FileLock
from platformdirs import user_cache_path
from tqdm import tqdm

from usseg._util.atomic import atomic_output
from usseg._util.version import __version__
from usseg.data.clips import Clip
from usseg.data.front_end import view_clips
from usseg.data.items import item_row
from usseg.data.labels import read_labels
from usseg.frontend import SEQUENTIAL
from usseg.rig import Rig

FORMAT_VERSION = 6
FOLDER_NAME = ".usseg-cache"


class Cache(dict[str, np.ndarray]):
    """A finished cache's read-only columns. It pickles as its path, so workers map the same pages."""

    def __init__(self, path: Path) -> None:
        self.path = path
        index = json.loads((path / "index.json").read_text())
        self.digest: str = index["digest"]
        """A hash of the contents, which stays the same when the dataset is copied."""
        self.update({name: _mapped(path / name, *layout) for name, layout in index["columns"].items()})

    def __reduce__(self) -> tuple[type[Cache], tuple[Path]]:
        return Cache, (self.path,)


def open_cache(folder: Path, clips: Sequence[Clip], rig: Rig, front_end: str) -> Cache:
    """The cache of a dataset folder, built first if it is missing, stale or damaged."""
    name = f"{front_end}.{_fingerprint(folder, clips, rig)}"
    with suppress(OSError, ValueError, KeyError):
        return Cache(folder / FOLDER_NAME / name)
    root = _writable_root(folder)
    with FileLock(root / f"{front_end}-lock"):
        # Another process may have built it while this one waited.
        with suppress(OSError, ValueError, KeyError):
            return Cache(root / name)
        for leftover in [*root.glob(f"{front_end}.*"), *root.glob(f".{front_end}.*.partial")]:
            shutil.rmtree(leftover, ignore_errors=True)
        with atomic_output(root / name) as scratch:
            _write(scratch, _rows(clips, rig, front_end))
        return Cache(root / name)


def _mapped(path: Path, dtype: str, shape: list[int]) -> np.ndarray:
    if np.dtype(dtype).kind not in "biuf" or path.stat().st_size != np.dtype(dtype).itemsize * math.prod(
        shape
    ):
        raise ValueError(f"{path} is damaged")
    return np.asarray(np.memmap(path, dtype, "r", shape=tuple(shape)))


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def _fingerprint(folder: Path, clips: Sequence[Clip], rig: Rig) -> str:
    def stamp(path: Path) -> tuple[str, int, int, int]:
        # The change time catches a replacement that kept its size and its modification time.
        status = path.stat()
        return os.path.relpath(path, folder), status.st_size, status.st_mtime_ns, status.st_ctime_ns

    files = [[stamp(path) for path in clip.files] for clip in clips]
    return _hash([FORMAT_VERSION, __version__, rig.to_dict(), files])


def _writable_root(folder: Path) -> Path:
    root = folder / FOLDER_NAME
    with suppress(OSError):
        root.mkdir(exist_ok=True)
        if os.access(root, os.W_OK):
            return root
    root = user_cache_path("usseg") / _hash(str(folder))
    root.mkdir(parents=True, exist_ok=True)
    return root


def _rows(clips: Sequence[Clip], rig: Rig, front_end: str) -> Iterator[dict[str, np.ndarray]]:
    progress = tqdm(clips, "preprocessing", unit="clip", disable=None, leave=False)
    for number, views in enumerate(view_clips(progress, rig, front_end)):
        clip, paired = clips[number], False
        labels = read_labels(clip.masks, rig)
        for view in views:
            frame = labels.nearest(view.time, within=rig.ping_interval)
            paired |= frame is not None
            whose = {"clips": np.array(number, np.int32), "labelled": np.array(frame is not None)}
            if frame is not None:
                yield whose | item_row(view, labels.packed_mask(frame), labels.people.positions[frame])
            elif front_end == SEQUENTIAL:
                yield whose | item_row(view, np.packbits(np.zeros(rig.image_size, bool)), np.empty((0, 3)))
        labels.check_times(view.time, paired)


def _write(path: Path, rows: Iterator[dict[str, np.ndarray]]) -> None:
    path.mkdir()
    digest, count, labelled = hashlib.sha256(), 0, False
    with ExitStack() as stack:
        for row in rows:
            if count == 0:
                files = {name: stack.enter_context((path / name).open("wb")) for name in row}
            for name, value in row.items():
                data = value.tobytes()
                files[name].write(data)
                digest.update(data)
            count, labelled = count + 1, labelled or bool(row["labelled"])
    if not labelled:
        raise ValueError("no ping has a mask within a ping interval; give times in seconds from the start")
    columns = {name: [value.dtype.str, [count, *value.shape]] for name, value in row.items()}
    (path / "index.json").write_text(json.dumps({"digest": digest.hexdigest(), "columns": columns}))
