"""The native motion and cues against their NumPy twins, and the cues against what they should find."""

from functools import partial
from unittest import mock

import numpy as np
import pytest
from synthetic import recording

from usseg import Rig, _core
from usseg.dsp import cells, range_peaks, range_profile
from usseg.frontend import cues
from usseg.reference.cues import FIELDS, STILL_CUES, VIEW_MARGIN, find_cues
from usseg.reference.motion import Motion
from usseg.room import UNKNOWN_CELLS, RoomModel

NEAR = Rig(ranges=[0.5, 2.4])
WALLS = [((0.4, 0.6, 1.0), 0.05), ((-1.2, 0.1, 1.8), 0.05)]
CHEST = np.array([0.2, -0.1, 1.5])


def profile(rig, reflectors, seed, gain=1):
    block = recording(rig, [0], WALLS + reflectors, samples=rig.block_length, noise=1e-4, seed=seed)
    return (gain * range_profile(block, rig=rig)).astype(np.complex64)


def crowd(rig, pings=5):
    cloud = np.random.default_rng(1).normal([0, 0, 1.5], [0.3, 0.3, 0.35], (60, 3))
    return [
        profile(rig, [(at + 0.01 * n, 0.003) for at in cloud], n, np.exp(0.1 * n + 1j * n))
        for n in range(pings)
    ]


def watch(rig, profiles, reference=()):
    room, viewer = RoomModel(rig, reference), cues.Cues(rig, bool(reference))
    for heard in profiles:
        room.core.cancel(heard)
        inputs = viewer.add(room, heard, False)
    return inputs


@pytest.mark.parametrize("rig", [NEAR, NEAR.replace(unused_channels=[5]), NEAR.replace(mics=[[0, 0, 0]])])
def test_motion_equals_its_twin(rig, instruction_set):
    rules = len(rig.used_channels), len(cells.cell_ranges(rig)), 0, 5, 36, 0.3
    native, twin = _core.frontend.Motion(*rules), Motion(*rules)
    for heard in crowd(rig):
        native.take(heard), twin.take(heard)
        np.testing.assert_allclose(native.parts(), twin.parts(), atol=1e-5)
    assert native.quartile == pytest.approx(twin.quartile, rel=1e-2) and np.abs(twin.parts()[1]).max() > 1e-3


@pytest.mark.parametrize("rig", [NEAR, NEAR.replace(unused_channels=[5])])
def test_cues_equal_their_twins(rig, instruction_set):
    def twin(room, motion, noise):
        heard, moving, step = motion.parts()
        parts = np.array([room.parts()[0], moving, heard, step])
        peaks = partial(range_peaks, rig=rig, first=cells.volume_cells(rig).start, margin=VIEW_MARGIN)

        def steer(parts, found):
            return np.sum(cells.steering(rig, found.directions) * parts[:, found.cells], axis=2)

        return find_cues(parts, room.powers()[1], noise, UNKNOWN_CELLS, peaks, steer)

    profiles, reference = crowd(rig), [profile(rig, [], 9)]
    native = watch(rig, profiles, reference)
    with mock.patch.object(cues, "_finder", lambda _: twin):
        np.testing.assert_allclose(native, watch(rig, profiles, reference), atol=2e-3)
    assert native[-1, cues.CONTEXT.index("still_peaks")] > STILL_CUES


@pytest.mark.parametrize("name", ["paper", "uma-16", "laptop"])
def test_a_chest_that_was_there_from_the_start_is_the_clearest_motion_and_turns_as_it_rises(name):
    rig, step = Rig(base=name).in_mic_order, 0.03
    towards = -CHEST / np.linalg.norm(CHEST)
    profiles = [profile(rig, [(CHEST + n * step * rig.wavelength * towards, 0.004)], n) for n in range(8)]
    cue = dict(zip(FIELDS, watch(rig, profiles)[:, STILL_CUES], strict=False))
    place = CHEST if rig.mic_count > 1 else [0, 0, np.linalg.norm(CHEST)]
    np.testing.assert_allclose([cue[axis] for axis in "xyz"], place, atol=0.04)
    assert 0.5 < cue["drift"] / (4 * np.pi * step) < 1.1  # The recent mean takes a share.


def test_a_loud_bodys_grating_lobes_leave_columns_for_a_faint_reflector():
    ranges = np.repeat(np.linspace(1, 1.4, 6), 9)
    slopes = np.tile(np.linspace(-0.8, 0.8, 9), 6)
    shares = np.where(slopes == 0, 1, 0.9)
    ranges, slopes, shares = np.append(ranges, 3), np.append(slopes, 0.1), np.append(shares, 1)
    powers, directions = np.where(ranges < 2, 100, 10) * shares, cells.unit_vectors(np.c_[slopes, 0 * slopes])
    rivalry = cells.Rivalry(np.arange(55) // 9, shares)
    found = cells.RangePeaks(
        np.zeros(55, int), ranges, powers, powers**0.5, directions, ranges[:, None] * directions, rivalry
    )
    parts, beams = np.ones((4, 8, 2), complex), lambda _, peaks: np.ones((4, len(peaks.cells)), complex)
    inputs, _ = find_cues(parts, np.zeros(8), (1, 1, 1), 0, lambda *_: found, beams)
    kept = inputs[FIELDS.index("share"), STILL_CUES:] == 1
    assert kept.sum() == 7 and inputs[FIELDS.index("z"), STILL_CUES:].max() > 2.9
