"""Many episodes played side by side, a stretch at a time, each varied afresh whenever it starts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from usseg.learn.following.episode import Episode
from usseg.learn.following.variation import Variation, as_heard, random_variations, vary

LIFE = 130
"""The mean pings for which a long episode is played. Any longer, and its scene is learnt by heart."""
FALLING = (-1.0, 6.0)
"""Seconds after an impact at which no play starts, since the fall could not be told."""


class Stretch(NamedTuple):
    """Each starts with the axes (pings, streams). The truth is as in an `Episode`."""

    inputs: Tensor
    whereabouts: Tensor
    position: Tensor
    velocity: Tensor
    posture: Tensor
    since_fall: Tensor
    is_counted: Tensor
    camera: Tensor
    is_first: Tensor
    """Whether a play starts here."""
    owners: dict[tuple[int, int], np.ndarray]
    """By ping and stream, for those that have them."""

    def to(self, device: torch.device) -> Stretch:
        """With its tensors on that device."""
        return Stretch._make(part.to(device) if isinstance(part, Tensor) else part for part in self)


class _Playing(NamedTuple):
    episode: Episode
    variation: np.ndarray
    first: int
    start: int
    end: int


class Streams:
    """`count` endless successions of episodes."""

    def __init__(self, episodes: Sequence[Episode], count: int, rng: np.random.Generator) -> None:
        self._rng = rng
        self._episodes: Sequence[Episode] = ()
        self._playing: list[_Playing | None] = [None] * count
        self.draw_from(episodes)

    def draw_from(self, episodes: Sequence[Episode]) -> None:
        """Change the episodes that follow those now playing."""
        if episodes is not self._episodes:
            weights = np.sqrt([max(len(one.inputs) / LIFE, 1) for one in episodes])
            self._episodes, self._chances = episodes, (weights / weights.sum()).cumsum()

    def take(self, chosen: Sequence[int], pings: int) -> Stretch:
        """The next so many pings of some of them. PyTorch's generator has a part in it."""
        streams, owners = [], {}
        for column, stream in enumerate(chosen):
            pieces, filled = [], 0
            while filled < pings:
                episode, variation, first, start, end = playing = self._playing[stream] or self._begin()
                stop = min(start + pings - filled, end)
                for number in range(start, stop):
                    if (picture := episode.pictures.at(number)) is not None:
                        owners[filled + number - start, column] = picture[:, :: int(variation[0])]
                pieces.append(
                    [
                        *(part[start:stop] for part in episode[:-1]),
                        np.arange(start, stop) == first,
                        [variation] * (stop - start),
                    ]
                )
                filled += stop - start
                self._playing[stream] = playing._replace(start=stop) if stop < end else None
            streams.append([np.concatenate(parts) for parts in zip(*pieces, strict=True)])
        *columns, variations = (np.stack(parts, axis=1) for parts in zip(*streams, strict=True))
        arrays = dict(zip(Stretch._fields, columns, strict=False))
        vary(inputs := torch.from_numpy(arrays["inputs"]).float(), by := Variation.of(variations))
        arrays["inputs"], factors = inputs.numpy(), by.factors.numpy()
        moving = (arrays[name] * factors[:, :, None] for name in ("position", "velocity"))
        arrays["position"], arrays["velocity"] = as_heard(*moving, context=arrays["inputs"][:, :, -1])  # type: ignore[misc]
        arrays["camera"] *= factors
        return Stretch._make([*map(torch.from_numpy, arrays.values()), owners])

    def _begin(self) -> _Playing:
        rng = self._rng
        episode = self._episodes[self._chances[:-1].searchsorted(rng.random())]
        pings = len(episode.inputs)
        life = round(LIFE * rng.gamma(3, 1 / 3)) + 1 if pings > LIFE else pings
        first = (
            int(np.clip(rng.integers(-life // 2, pings + 1 - life // 2), 0, max(pings - life, 0)))
            if life < pings
            else 0
        )
        while (
            first
            and ((episode.since_fall[first] > FALLING[0]) & (episode.since_fall[first] < FALLING[1])).any()
        ):
            first -= 1
        return _Playing(episode, random_variations(1, rng)[0], first, first, min(first + life, pings))
