"""The labels: exact silhouettes from the rig's camera, and where each person is."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from usseg._core import simulate as core
from usseg.rig import Rig
from usseg.simulate.room import Room
from usseg.simulate.room_echoes import furniture_boxes
from usseg.simulate.scene import MAX_PEOPLE
from usseg.simulate.schedule import Schedule
from usseg.simulate.world import Mounting, World, stretches

FRAME_RATE = 30
_BATCH_PIXELS, _BATCH_FRAMES = 1 << 22, 128
_HORIZON = 100.0


class Label(NamedTuple):
    """The truth at one moment."""

    time: float
    """In seconds from the recording's start."""
    mask: np.ndarray
    """(rows, columns) bool: where the camera sees a person."""
    positions: np.ndarray
    """(3 or more, 3) float32: each person's centre of volume in the array's frame, or NaN."""


def frame_times(world: World) -> np.ndarray:
    """When the camera takes each frame, in seconds."""
    return np.arange(int(Schedule(world).length / world.rig.sample_rate * FRAME_RATE) + 1) / FRAME_RATE


def render_labels(world: World, times: ArrayLike | None = None) -> Iterator[Label]:
    """Yield the label at each time in seconds; by default, at the camera's 30 frames a second."""
    for moments, owners, positions in label_batches(world, frame_times(world) if times is None else times):
        yield from map(Label, moments.tolist(), owners > 0, positions, strict=True)


def render_owners(world: World, times: ArrayLike) -> np.ndarray:
    """Which person each pixel shows, counted from 1, or 0: (times, rows, columns) uint8."""
    nothing = np.zeros((0, *world.rig.image_size), np.uint8)
    return np.concatenate([nothing, *(owners for _, owners, _ in label_batches(world, times))])


def render_masks(world: World, times: ArrayLike) -> np.ndarray:
    """Each person's mask, less whatever hides them, as (times, people, rows, columns) bool."""
    return (
        render_owners(world, times)[:, None] == np.arange(1, world.people + 1, dtype=np.uint8)[:, None, None]
    )


def label_batches(world: World, times: ArrayLike) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Some of the times, with their owners as `render_owners` gives them and their positions."""
    rig, times = world.rig, np.asarray(times, float)
    batch = int(np.clip(_BATCH_PIXELS // np.prod(rig.image_size), 1, _BATCH_FRAMES))
    for start in range(0, len(times), batch):
        moments = times[start : start + batch]
        poses = world.poses(moments) if world.people else []
        owners = np.zeros((len(moments), *rig.image_size), np.uint8)
        positions = np.full((len(moments), max(world.people, MAX_PEOPLE), 3), np.nan, np.float32)
        for stretch in stretches(world, moments) if any(p.shapes for p in poses[: world.people]) else ():
            span, room, mounting = stretch
            solids, labels = [], []
            for index, pose in enumerate(map(stretch.of, poses)):
                if pose.shapes is None:
                    continue
                solids.append(mounting.solids(pose))
                labels += [(index + 1) * (index < world.people)] * solids[-1].shape[1]
                if index < world.people:
                    centres = pose.shapes.centroid() @ mounting.turn.T + mounting.shift
                    positions[span, index][pose.present] = centres[pose.present]
            if any(labels):
                depths = _depths(room, mounting)
                owners[span] = core.draw(
                    np.hstack(solids), np.array(labels), depths, rig.focal_length, rig.camera
                )
        yield moments, owners, positions


@lru_cache(maxsize=2)
def _rays(rig: Rig) -> np.ndarray:
    down, across = np.meshgrid(*rig.pixel_slopes(), indexing="ij")
    return np.stack([across.ravel(), down.ravel(), np.ones(down.size)], dtype=np.float32)


@lru_cache(maxsize=2)
def _depths(room: Room, mounting: Mounting) -> np.ndarray:
    """How far ahead of the camera each pixel meets furniture or a wall, (rows, columns)."""
    rig, walls = mounting.rig, mounting.walls(room)
    rays, normals = _rays(rig), walls[:, :3]
    depths = core.first_hit(
        furniture_boxes(room, mounting), rig.camera, (rays + rig.camera[:, None])[None], _HORIZON
    )
    gaps = walls[:, 3] - normals @ rig.camera
    closing = (normals[gaps > 0] / gaps[gaps > 0, None]).astype(np.float32) @ rays
    return np.minimum(depths, 1 / closing.max(axis=0, initial=1 / _HORIZON)).reshape(rig.image_size)
