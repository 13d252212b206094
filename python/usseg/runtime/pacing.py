"""When follow-net takes a step, and what it then looks at. Training and running both go by this."""

import numpy as np

STEP = 0.2
"""Seconds from one step to the next. In between, people move on at their velocity."""
FIRST_STEPS = 3
"""A recording's first pings are all steps, since each adds much to the little that is known."""
AGES = (0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.55, 0.75, 1.0, 1.3, 1.7, 2.1, 2.6, 3.2, 3.9)
"""Seconds, of the pings whose cues the examiner is given."""
WORTH_A_LOOK = -4.5
"""The tracker's logit from which a track is examined."""


def pace(interval: float) -> int:
    """The pings in a step, for pings so many seconds apart."""
    return max(round(STEP / interval), 1)


def is_step(ping: int, pings_a_step: int) -> bool:
    """For a ping's number, from 0."""
    return ping < FIRST_STEPS or ping % pings_a_step == 0


def lookbacks(interval: float | np.ndarray) -> np.ndarray:
    """`AGES` in whole pings, no two alike. `interval` may be (n, 1)."""
    order = np.arange(len(AGES))
    return np.maximum.accumulate(np.rint(np.array(AGES) / interval).astype(int) - order, axis=-1) + order
