"""Which person each pixel shows, from 1, kept as runs of equal pixels."""

from typing import NamedTuple

import numpy as np

Runs = tuple[np.ndarray, np.ndarray]
"""The pixel at which each starts, row by row, and whose it is."""


class Pictures(NamedTuple):
    """At some of a recording's pings. Pixels are numbered on from one ping to the next."""

    starts: np.ndarray
    owners: np.ndarray
    is_taken: np.ndarray
    """(pings,)."""
    size: np.ndarray

    @classmethod
    def of(cls, by_ping: dict[int, Runs], pings: int, size: tuple[int, int]) -> Pictures:
        """From `pack`'s results, in the order of their pings."""
        starts = [ping * size[0] * size[1] + runs[0] for ping, runs in by_ping.items()]
        return cls(
            np.concatenate([np.empty(0, np.int64), *starts]),
            np.concatenate([np.empty(0, np.uint8), *(runs[1] for runs in by_ping.values())]),
            np.isin(np.arange(pings), list(by_ping)),
            np.array(size),
        )

    @staticmethod
    def pack(owners: np.ndarray) -> Runs:
        """One picture."""
        pixels = owners.astype(np.uint8).ravel()
        starts = np.flatnonzero(np.append(True, pixels[1:] != pixels[:-1]))
        return starts, pixels[starts]

    def at(self, ping: int) -> np.ndarray | None:
        """Uint8 (rows, columns)."""
        if not self.is_taken[ping]:
            return None
        bounds = self.size.prod() * np.array([ping, ping + 1])
        own = slice(*self.starts.searchsorted(bounds))
        return self.owners[own].repeat(np.diff(self.starts[own], append=bounds[1])).reshape(self.size)
