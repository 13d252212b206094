"""The room model, on echoes worked out from path lengths."""

import numpy as np
import pytest
from synthetic import recording

from usseg import Rig
from usseg.dsp import range_profile
from usseg.dsp.cells import cell_power, cell_ranges
from usseg.room import SETTLING, WARM_UP, RoomModel

# Slow pings, so that minutes take few of them.
RIG = Rig(ping_interval=0.5)
WALLS = [((0.4, 0.6, 1.0), 0.05), ((-1.2, 0.1, 2.2), 0.05), ((0, 0, 3.2), 0.03)]
SEAT = np.array([0.2, 0.1, 1.6])


def profile(reflectors, seed, *, warmer=0.0, gain=1.0):
    rig = RIG.replace(speed_of_sound=343 + 0.6 * warmer)
    # Blocks start on a whole sample, so each ping is early or late by a fraction of one.
    emission = np.random.default_rng(seed).uniform(-0.5, 0.5) / rig.sample_rate
    return range_profile(
        gain * recording(rig, [emission], reflectors, samples=4100, seed=seed, ringing=3), rig=RIG
    )


def room(reflectors=WALLS):
    return RoomModel(RIG, [profile(reflectors, seed) for seed in range(1000, 1004)])


def decibels(residual, reach=None):
    """The strongest echo left, near a range or anywhere, against the room's strongest."""
    cells = cell_ranges(RIG) > 0.5 if reach is None else np.abs(cell_ranges(RIG) - reach) < 0.1
    return 10 * np.log10(cell_power(residual.echoes)[cells].max() / cell_power(residual.room)[40:].max())


@pytest.mark.parametrize(
    ("warmer", "gain", "left"), [(0, 1, -30), (3, 50, -20), (-3, 1e-3, -20), (6, 1, -12)]
)
def test_the_room_cancels_at_another_temperature_and_gain(warmer, gain, left):
    assert decibels(room().cancel(profile(WALLS, 0, warmer=warmer, gain=gain))) < left


def test_follows_a_drifting_temperature():
    model = room()
    residuals = [model.cancel(profile(WALLS, ping, warmer=0.01 * ping)) for ping in range(300)]
    assert max(map(decibels, residuals)) < -22


def test_a_faint_newcomer_at_a_walls_range_is_kept():
    newcomer = np.linalg.norm(WALLS[1][0]) * np.array([0.6, 0, 0.8])
    residual = room().cancel(profile([*WALLS, (newcomer, 0.015)], 0, warmer=2))
    assert decibels(residual) == pytest.approx(20 * np.log10(0.015 / 0.05), abs=1.5)


def test_furniture_that_moves_is_taken_in_once_it_has_settled():
    model, moved = room([*WALLS, (SEAT + 0.2, 0.05)]), [*WALLS, (SEAT, 0.05)]
    model.cancel(profile([*WALLS, (SEAT + 0.2, 0.05)], 99))
    levels = [decibels(model.cancel(profile(moved, ping))) for ping in range(80)]
    assert levels[int(SETTLING / RIG.ping_interval)] > -3
    assert levels[-1] < -25


def test_someone_who_only_breathes_is_never_taken_in_nor_are_their_still_knees():
    model, knees = room(), SEAT * 0.8
    breaths = [
        profile([*WALLS, (SEAT * (1 + 0.001 * np.sin(np.pi * i / 4)), 0.02), (knees, 0.02)], i)
        for i in range(8)
    ]
    for ping in range(round(600 / RIG.ping_interval)):
        residual = model.cancel(breaths[ping % 8])
    for part in (SEAT, knees):
        assert decibels(residual, np.linalg.norm(part)) == pytest.approx(20 * np.log10(0.02 / 0.05), abs=1)


def test_what_is_spared_is_kept_while_furniture_elsewhere_is_taken_in():
    model, changed = room(), profile([*WALLS, (SEAT, 0.05), (SEAT * 1.7, 0.05)], 0)
    for _ in range(80):
        residual = model.cancel(changed)
        model.spare(np.linalg.norm(SEAT) + 0.2), model.spare(99)
    assert decibels(residual, np.linalg.norm(SEAT)) > -3
    assert decibels(residual, 1.7 * np.linalg.norm(SEAT)) < -25


def test_with_no_reference_the_room_is_learned_in_the_warm_up():
    model = RoomModel(RIG)
    for ping in range(round(WARM_UP / RIG.ping_interval)):
        model.cancel(profile(WALLS, ping))
    residual = model.cancel(profile([*WALLS, (SEAT, 0.05)], 50))
    assert decibels(residual, np.linalg.norm(SEAT)) == pytest.approx(0, abs=1)
    assert decibels(residual, 3.2) < -30
