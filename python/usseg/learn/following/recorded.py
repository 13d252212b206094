"""A dataset's clips as episodes. Masks are enough, since the echoes give the depth."""

from collections.abc import Iterator

import numpy as np

from usseg.data.dataset import Dataset, Recording
from usseg.data.labels import Labels, read_labels
from usseg.learn.following.episode import (
    AT_EDGE,
    HIDDEN,
    IN_VIEW,
    LEAST_AREA,
    NEVER,
    UNLABELLED,
    Episode,
    widened,
)
from usseg.learn.following.pictures import Pictures
from usseg.reference.cues import FIELDS
from usseg.rig import Rig
from usseg.runtime.tracks import TRACKS

NEARBY_PINGS = 10
"""To either side, whose cues tell a person's depth."""
BEHIND_ECHOES = 0.1
"""Metres from the front of a body to its centre."""
SPAN, LONGEST_SPAN = 0.3, 1.2
"""The seconds over which a velocity is measured, and the most to which sparse labels may stretch them."""
FASTEST = 2.0
"""Metres a second, over which a patch of a mask has more likely passed to someone else."""
_MOVING, _FILLED = FIELDS.index("moving"), FIELDS.index("filled")


def clip_episodes(dataset: Dataset) -> Iterator[Episode]:
    """One for each clip."""
    for recording in dataset.recordings():
        yield _episode(recording, read_labels(recording.clip.masks, dataset.rig), dataset.rig)


def _episode(recording: Recording, labels: Labels, rig: Rig) -> Episode:
    times, inputs, items = (
        part[recording.present] for part in (recording.times, recording.inputs, recording.items)
    )
    frames = np.array([labels.nearest(time, within=np.inf) for time in times])
    people = labels.people.at(frames)
    position, posture = (
        widened(part[:, :TRACKS], TRACKS, rest)
        for part, rest in ((people.positions, np.nan), (people.postures, -1))
    )
    ids = np.pad(people.ids, [(0, 0), (0, TRACKS)], constant_values=-1)[:, :TRACKS]
    is_rough = ~np.isfinite(position[..., 0])
    whereabouts = np.full(ids.shape, UNLABELLED, np.int8)
    is_counted, pictures = np.ones(len(times), bool), {}
    for ping in np.flatnonzero(items >= 0).tolist():
        is_placed = ~is_rough[ping]
        owners, is_counted[ping] = _owners(labels, frames[ping], position[ping], rig)
        is_shown = (
            np.bincount(owners.ravel(), minlength=TRACKS + 1)[1 : TRACKS + 1] > LEAST_AREA * owners.size
        )
        cues = inputs[max(ping - NEARBY_PINGS, 0) : ping + NEARBY_PINGS + 1]
        for person in np.flatnonzero(is_shown & ~is_placed):
            position[ping, person] = _rough_position(owners == person + 1, cues, rig)
        if np.isfinite(position[ping, is_shown]).all():
            has_id = (ids[ping] >= 0) | is_shown & ~is_placed
            whereabouts[ping] = np.select(
                [is_shown & has_id, is_shown | has_id & is_placed], [IN_VIEW, AT_EDGE], HIDDEN * is_placed
            )
            pictures[ping] = Pictures.pack(owners)

    since_fall = np.full(ids.shape, np.nan if labels.events is None else NEVER, np.float32)
    for fall in (event for event in labels.events or () if event.kind == "fell"):
        # With no id, it is not known whose fall it was.
        is_theirs = (times > fall.start)[:, None] & ((ids == fall.id) | (fall.id < 0))
        since_fall = np.where(is_theirs, (times - fall.time).astype(np.float32)[:, None], since_fall)
    velocity, known = np.full_like(position, np.nan), np.flatnonzero(whereabouts[:, 0] != UNLABELLED)
    velocity[known] = _velocities(labels.times[frames[known]], position[known], ids[known], is_rough[known])
    told = position, velocity, posture, since_fall, is_counted
    camera = np.tile(np.float32(rig.camera), (len(times), 1))
    taken = Pictures.of(pictures, len(times), rig.image_size)
    return Episode(inputs.astype(np.float16, copy=False), whereabouts, *told, camera, taken)


def _velocities(
    times: np.ndarray, positions: np.ndarray, ids: np.ndarray, is_rough: np.ndarray
) -> np.ndarray:
    """From the labels to either side. NaN where those are far apart, or may be of different people."""
    before = (times.searchsorted(times - SPAN / 2, "right") - 1).clip(min=0)
    after = times.searchsorted(times + SPAN / 2).clip(max=len(times) - 1)
    spans = (times[after] - times[before])[:, None, None]
    is_timed = (spans > 0) & (spans < LONGEST_SPAN)
    velocities = (positions[after] - positions[before]) / np.where(is_timed, spans, np.nan)
    # A mask's patches are numbered from the left, so they change places when one comes or goes.
    counts = np.isfinite(positions[..., :1]).sum(axis=1)
    is_steady = (counts[before] == counts[after]) & (np.linalg.norm(velocities, axis=2) < FASTEST)
    is_one = (ids[before] == ids[after]) & (is_steady | ~(is_rough[before] | is_rough[after]))
    return np.where(is_one[..., None], velocities, np.nan)


def _owners(labels: Labels, frame: int, positions: np.ndarray, rig: Rig) -> tuple[np.ndarray, bool]:
    """Whose each pixel is, and whether that tells apart people who overlap."""
    if (owners := labels.owners(frame)) is not None:
        return owners.reshape(rig.image_size), True
    mask = np.unpackbits(labels.packed_mask(frame), count=np.prod(rig.image_size)).reshape(rig.image_size)
    if np.isfinite(positions).any():
        x, _, z = (positions - rig.camera).T
        return mask * (1 + np.nanargmin(np.abs(rig.pixel_slopes()[1][:, None] - x / z), axis=1)), True
    is_filled = mask.max(axis=0) > 0
    return mask * np.cumsum(is_filled & ~np.r_[False, is_filled[:-1]]), not mask.any()


def _rough_position(mask: np.ndarray, inputs: np.ndarray, rig: Rig) -> np.ndarray:
    """On the ray through the mask's middle, as deep as the cues that move there. NaN if there are none."""
    (rows, columns), (down, across) = mask.nonzero(), rig.pixel_slopes()
    cues = inputs.transpose(0, 2, 1)[inputs[:, _FILLED] > 0].astype(np.float32)
    x, _, z = (cues[:, :3] - rig.camera).T
    is_inside = (x >= z * across[columns.min()]) & (x <= z * across[columns.max()])
    if not is_inside.any():
        return np.full(3, np.nan)
    weights = np.exp(cues[is_inside, _MOVING] / 2)
    depth = np.quantile(z[is_inside], 0.5, weights=weights, method="inverted_cdf") + BEHIND_ECHOES
    return rig.camera + depth * np.array([across[columns].mean(), down[rows].mean(), 1])
