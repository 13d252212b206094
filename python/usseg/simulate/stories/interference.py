"""Drawing a story's disturbances."""

import numpy as np
from numpy.random import Generator

from usseg.rig import Rig
from usseg.simulate.room import Room
from usseg.simulate.sampling import log_uniform, new_seed
from usseg.simulate.stories.disturbances import (
    Clicks,
    Disturbance,
    Emitter,
    Jitter,
    Keys,
    LostSamples,
    Nudge,
    Tone,
)
from usseg.simulate.stories.floor import corners
from usseg.simulate.stories.keys import Place

DISTURBANCES = ("tone", "emitter", "clicks", "keys", "lost-samples", "jitter", "nudge")


def random_disturbance(rng: Generator, kind: str, rig: Rig, room: Room, seconds: float) -> Disturbance:
    """One of `DISTURBANCES`, within the rig's band. It is there from the start, or begins early on."""
    x, y = Place(heading=room.yaw).carry(rng.uniform(*corners(room))).tolist()
    position = (x, y if np.hypot(x, y) > 0.5 else y + 1, rng.uniform(0.2, 2))
    late = rng.uniform(0.05, 0.3) * seconds
    start = late if rng.random() < 0.5 else 0.0
    frequency = rig.carrier + rig.bandwidth * rng.uniform(-0.45, 0.45)
    match kind:
        case "tone":
            return Tone(
                start,
                np.inf,
                frequency,
                rng.uniform(-70, -30),
                position,
                float(rng.choice([0, log_uniform(rng, 1, 100)])),
                not start and rng.random() < 0.7,
            )
        case "emitter":
            level = rng.uniform(-55, -15)
            if rng.random() < 0.4:
                # The hardest is a rig of the same make, whose pings slide slowly past ours.
                sweep = {"upchirp": 1, "downchirp": -1}.get(rig.emitted.kind, 0)
                interval = rig.ping_interval * (1 + rng.choice([-1, 1]) * log_uniform(rng, 1e-4, 1e-2))
                return Emitter(
                    start,
                    np.inf,
                    rig.carrier,
                    rig.bandwidth,
                    rig.emitted.duration or 1e-3,
                    interval,
                    sweep,
                    level,
                    position,
                )
            sweep = int(rng.integers(-1, 2))
            duration = log_uniform(rng, 1e-3, 1e-2) if sweep else rng.uniform(8, 40) / frequency
            bandwidth = min(rig.bandwidth, rig.sample_rate - 2 * frequency)
            return Emitter(
                start,
                np.inf,
                frequency,
                bandwidth,
                duration,
                log_uniform(rng, 0.025, 0.3),
                sweep,
                level,
                position,
            )
        case "clicks":
            return Clicks(
                start, np.inf, log_uniform(rng, 0.3, 8), rng.uniform(-45, -5), position, new_seed(rng)
            )
        case "keys":
            return Keys(
                start, np.inf, log_uniform(rng, 0.05, 0.5), rng.uniform(-40, -5), position, new_seed(rng)
            )
        case "lost-samples":
            return LostSamples(
                start, np.inf, log_uniform(rng, 0.02, 0.3), log_uniform(rng, 0.002, 0.1), new_seed(rng)
            )
        case "jitter":
            return Jitter(log_uniform(rng, 1e-4, 1e-3), new_seed(rng))
    (right, down, ahead), (pitch, yaw, roll) = (
        rng.normal(0, [[0.01, 0.002, 0.01], [0.7, 2, 0.4]]) * log_uniform(rng, 0.3, 2)
    ).tolist()
    return Nudge(late, (right, down, ahead), (pitch, yaw, roll))
