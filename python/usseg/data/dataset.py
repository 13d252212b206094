"""A dataset folder as pairs of network input and mask."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from usseg.data.cache import open_cache
from usseg.data.clips import Clip, name_key, read_clips, read_rig
from usseg.data.items import Items
from usseg.rig import Rig, rig_or_default
from usseg.rig.file import rig_files

SPLITS = ("person", "room")


class Recording(NamedTuple):
    """All that a dataset holds of one clip, in order. Each array has a row for each ping."""

    clip: Clip
    times: np.ndarray
    inputs: np.ndarray
    present: np.ndarray
    items: np.ndarray
    """Its index in the dataset, or −1."""


class Dataset(Items):
    """The labelled pings of a folder that holds a `clips.csv`, ready for a `torch.utils.data.DataLoader`.

    An item is float32 `(inputs, mask)`. With the default front end both are (1, rows, columns) and `inputs`
    is the ultrasound image; pass a model's `front_end` for exactly what that model reads.
    `rig` stands in for the folder's `rig.toml`.
    """

    def __init__(
        self, folder: str | os.PathLike[str], *, front_end: str = "heat", rig: Rig | None = None
    ) -> None:
        super().__init__(front_end)
        self.folder = Path(folder).resolve()
        self.clips = read_clips(self.folder)
        self.rig = read_rig(self.folder) if rig is None else rig_or_default(rig)
        self._columns = self._cache = open_cache(self.folder, self.clips, self.rig, front_end)
        self._rows = np.flatnonzero(self._columns["labelled"])

    @property
    def files(self) -> list[Path]:
        """Every file that the dataset is read from."""
        tables = [self.folder / "clips.csv", *rig_files(self.folder / "rig.toml")]
        return tables + [path for clip in self.clips for path in clip.files]

    @property
    def times(self) -> np.ndarray:
        """Each item's time in seconds from the start of its clip."""
        return self._columns["times"][self._rows]

    @property
    def clip_numbers(self) -> np.ndarray:
        """Each item's index in `clips`."""
        return self._columns["clips"][self._rows]

    @property
    def ranges(self) -> np.ndarray:
        """Each item's distance to the nearest person in metres, NaN where none is known."""
        return np.fmin.reduce(np.linalg.norm(self._columns["positions"][self._rows], axis=2), axis=1)

    @property
    def digest(self) -> str:
        """A hash of the items, by which a resumed run knows its data."""
        return hashlib.sha256(self._cache.digest.encode() + self._rows.tobytes()).hexdigest()[:16]

    def recordings(self) -> Iterator[Recording]:
        """The clips that have items. With the "cues" front end, they hold their unlabelled pings too."""
        items = np.full(len(self._columns["clips"]), -1)
        items[self._rows] = np.arange(len(self))
        for number in np.unique(self.clip_numbers):
            rows = slice(*self._columns["clips"].searchsorted([number, number + 1]))
            parts = (self._columns[name][rows] for name in ("times", "inputs", "present"))
            yield Recording(self.clips[number], *parts, items[rows])  # type: ignore[call-arg]

    def some_clips(self, count: int) -> Dataset:
        """About `count` items: the starts of up to 20 evenly spaced clips."""
        numbers = np.unique(self.spaced(20).clip_numbers)
        starts = [np.flatnonzero(self.clip_numbers == number)[: count // len(numbers)] for number in numbers]
        return self.subset(np.concatenate(starts))

    def names(self, by: str) -> list[str]:
        """The people or the rooms that have items, in the order of `clips.csv`."""
        return list_names((self.clips[number] for number in np.unique(self.clip_numbers)), by)

    def split(self, by: str, names: str | Iterable[str]) -> tuple[Dataset, Dataset]:
        """(rest, held out): every clip with one of these people, or in one of these rooms, is held out."""
        held_names = find_names(names, self.names(by), by, self.folder)
        held = np.array([not held_names.isdisjoint(clip.names(by)) for clip in self.clips])[self.clip_numbers]
        return self.subset(~held), self.subset(held)


def list_names(clips: Iterable[Clip], by: str) -> list[str]:
    """The clips' people or rooms, each once and in order."""
    if by not in SPLITS:
        raise ValueError(f"splits go by {' or '.join(SPLITS)}, not by {by!r}")
    return list(dict.fromkeys(name for clip in clips for name in clip.names(by)))


def find_names(asked: str | Iterable[str], known: Sequence[str], by: str, folder: Path) -> set[str]:
    """Those that were asked for, as `known` spells them."""
    spellings = {name_key(name): name for name in known}
    found = {spellings.get(name_key(name), name) for name in ([asked] if isinstance(asked, str) else asked)}
    for name in found.difference(known):
        raise ValueError(f"{folder} has no {by} {name!r}; it has {', '.join(known) or 'none'}")
    return found
