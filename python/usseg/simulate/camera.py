"""The labels: exact silhouettes from the rig's camera, and where each person is."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from usseg.rig import Rig
from usseg.simulate.scene import MAX_PEOPLE, Scene
from usseg.simulate.shapes import Ellipsoids

_BATCH_PIXELS = 1 << 20


class Label(NamedTuple):
    """The truth at one moment."""

    time: float
    """In seconds from the recording's start."""
    mask: np.ndarray
    """(rows, columns) bool: where the camera sees a person."""
    positions: np.ndarray
    """(3, 3) float32: each person's centre of volume in the array's frame, or NaN."""


def render_labels(scene: Scene, times: np.ndarray | None = None) -> Iterator[Label]:
    """Yield the label at each time in seconds; by default, at the camera's 30 frames a second."""
    rig = scene.rig
    times = scene.frame_times() if times is None else np.asarray(times, float)
    batch = int(np.clip(_BATCH_PIXELS // np.prod(rig.image_size), 1, 64))
    down, across = np.meshgrid(*rig.pixel_slopes(), indexing="ij")
    pixels = np.stack([across.ravel(), down.ravel(), np.ones(down.size)]) + rig.camera[:, None]
    for room, group in itertools.groupby(times, scene.room.at):
        span = np.fromiter(group, float)
        if scene.actors:
            furniture_depth = room.boxes().moved(*scene.hardware.placement()).first_hit(rig.camera, pixels)
        for start in range(0, len(span), batch):
            moments = span[start : start + batch]
            masks = np.zeros((len(moments), *rig.image_size), bool)
            positions = np.full((len(moments), MAX_PEOPLE, 3), np.nan, np.float32)
            for index, parts in enumerate(scene.bodies(moments)):
                _draw(masks, parts, rig, furniture_depth)
                positions[:, index] = parts.centroid()
            yield from map(Label, moments.tolist(), masks, positions)


def _draw(masks: np.ndarray, parts: Ellipsoids, rig: Rig, furniture_depth: np.ndarray) -> None:
    """Set the pixels of (times, rows, columns) masks in which an ellipsoid is nearer than the furniture."""
    rows, columns = rig.image_size
    slopes = rig.pixel_slopes()[0]
    unit = parts.to_unit()
    metric = unit.swapaxes(-1, -2) @ unit
    offsets = (parts.centres - rig.camera)[..., None]
    pull = metric @ offsets
    outside = (pull * offsets).sum(axis=-2, keepdims=True) - 1
    # A ray d meets an ellipsoid where dᵀ·cone·d ≥ 0, which along one row is a quadratic in x.
    cone = (pull * pull.swapaxes(-1, -2) - outside * metric)[..., None]
    a = cone[:, :, 0, 0]
    b = cone[:, :, 0, 1] * slopes + cone[:, :, 0, 2]
    c = (cone[:, :, 1, 1] * slopes + 2 * cone[:, :, 1, 2]) * slopes + cone[:, :, 2, 2]
    discriminant = b * b - a * c
    frame, part, row = crossed = np.nonzero((discriminant > 0) & (a < 0))
    a = a[frame, part, 0]
    middle, half = -b[crossed] / a, -np.sqrt(discriminant[crossed]) / a

    ray = np.stack([middle, slopes[row], np.ones(len(row))], axis=1)
    along = (pull[frame, part, :, 0] * ray).sum(axis=1)
    depth = outside[frame, part, 0, 0] / (np.abs(along) + half * np.sqrt(-a))
    first = np.ceil(np.clip((columns - 1) / 2 + rig.focal_length * (middle - half), 0, columns))
    last = np.floor(np.clip((columns - 1) / 2 + rig.focal_length * (middle + half), -1, columns - 1))
    counts = np.where(along > 0, last - first + 1, 0).astype(int)

    starts = row * columns + first.astype(int) - (np.cumsum(counts) - counts)
    pixel = np.repeat(starts, counts) + np.arange(counts.sum())
    seen = np.repeat(depth, counts) < furniture_depth[pixel]
    masks.reshape(-1)[(np.repeat(frame * (rows * columns), counts) + pixel)[seen]] = True
