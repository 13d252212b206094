"""A simulated world's cues and truth, as an episode."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from usseg.data.story_views import render_profiles
from usseg.dsp import range_profile, read_pings
from usseg.frontend.cues import Cues, stride
from usseg.frontend.tones import ToneFilter
from usseg.learn.following.episode import HIDDEN, IN_VIEW, LEAST_AREA, NEVER, Episode, widened
from usseg.learn.following.pictures import Pictures
from usseg.room import RoomModel
from usseg.simulate import render_source
from usseg.simulate.camera import label_batches
from usseg.simulate.stories import Story
from usseg.simulate.stories.cast import MAX_CAST
from usseg.simulate.stories.disturbances import Emitter, LostSamples
from usseg.simulate.world import World

MASK_PERIOD = 5
"""Pings from one kept mask to the next."""


def heard_cues(world: World, reference: World | None) -> tuple[np.ndarray, np.ndarray]:
    """The times of the pings that follow-net would hear, and their float16 inputs."""
    rig = world.rig.in_mic_order.replace(height=world.hardware.height, tilt=world.hardware.tilt)
    empty = (profile for _, profile, _ in render_profiles(reference)) if reference else ()
    room, tones = RoomModel(rig, map(ToneFilter(rig).clean, empty)), ToneFilter(rig)
    cues, moments, inputs = Cues(rig, reference is not None), [], []
    cleaned = ((time, tones.clean(heard), after_gap) for time, heard, after_gap in _profiles(world))
    for time, profile, after_gap in islice(cleaned, 0, None, stride(rig)):
        room.core.cancel(profile)
        moments.append(time)
        inputs.append(cues.add(room, profile, after_gap).astype(np.float16))
    return np.array(moments), np.array(inputs)


def render_episode(world: World, reference: World | None) -> Episode:
    """What the front end makes of a world, and what is true of it."""
    rig, (times, inputs) = world.rig, heard_cues(world, reference)
    step = MASK_PERIOD if isinstance(world, Story) else 1
    _, *labels = zip(*label_batches(world, times[::step]), strict=True)
    owners, position = (np.concatenate(batches) for batches in labels)
    areas = np.stack([(owners == person + 1).mean(axis=(1, 2)) for person in range(MAX_CAST)], axis=1)
    is_shown = (areas > LEAST_AREA).repeat(step, axis=0)[: len(times)]

    def cast(values: np.ndarray, rest: float) -> np.ndarray:
        return widened(values, MAX_CAST, rest)

    since_fall, nobody = np.full((len(times), MAX_CAST), NEVER, np.float32), np.empty((len(times), 0))
    if isinstance(world, Story):
        truth = world.truth(times)
        whereabouts = np.where(cast(truth.id, -1) >= 0, IN_VIEW, cast(truth.in_room, 0) * (HIDDEN + is_shown))
        position, velocity, posture = (
            cast(truth.position, np.nan),
            cast(truth.velocity, np.nan),
            truth.posture,
        )
        for fall in (event for event in world.events() if event.kind == "fell"):
            for person in np.flatnonzero((truth.id == fall.id).any(axis=0)):
                is_after = times > fall.start
                since_fall[is_after, person] = times[is_after] - fall.time
    else:
        position, owners, posture = cast(position, np.nan), owners[::MASK_PERIOD], nobody
        whereabouts = np.where(is_shown, IN_VIEW, HIDDEN * np.isfinite(position[..., 0]))
        velocity = np.gradient(position, times, axis=0).astype(np.float32)
    people = position, velocity, cast(posture, -1), since_fall
    packed = {MASK_PERIOD * number: Pictures.pack(picture) for number, picture in enumerate(owners)}
    seen = np.ones(len(times), bool), np.tile(np.float32(rig.camera), (len(times), 1))
    pictures = Pictures.of(packed, len(times), rig.image_size)
    return Episode(inputs, whereabouts.astype(np.int8), *people, *seen, pictures)


def _profiles(world: World) -> Iterator[tuple[float, np.ndarray, bool]]:
    """By the short way, unless something may mislead the search for pings."""
    if any(isinstance(disturbance, Emitter | LostSamples) for disturbance in world.disturbances):
        rig = world.rig.in_mic_order
        return (
            (p.time, range_profile(p.block, rig=rig), p.after_gap) for p in read_pings(render_source(world))
        )
    return render_profiles(world)
