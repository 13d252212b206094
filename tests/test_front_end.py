"""The native front end against its NumPy twin, and the twin against what it should find."""

from functools import cache
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from synthetic import recording

from usseg import Rig, _core
from usseg.dsp import cells, range_peaks, range_profile
from usseg.frontend import FRONT_ENDS, points
from usseg.frontend.points import (
    AGE,
    CLUTTER,
    COHERENCE,
    CONTEXT,
    LAYOUTS,
    LEVEL,
    MIRRORED,
    PLACES,
    SHAPES,
    STEP,
    XYZ,
    RecentPoints,
    wavefront_modes,
)
from usseg.reference.clusters import find_candidates
from usseg.reference.points import PointHistory, describe_wavefronts, find_points
from usseg.reference.room import Room
from usseg.rig.geometry import grid
from usseg.room import UNKNOWN_CELLS, RoomModel

# Slow pings, so that a few of them see the room searched for and adapted.
SLOW = Rig(ping_interval=1, ranges=[0.5, 2.4])
BUMPS = np.random.default_rng(0).normal(0, 4e-4, (9, 3))
RIGS = [SLOW, SLOW.replace(unused_channels=[5]), SLOW.replace(mics=grid(3, 3) + BUMPS)]
WALLS = [((0.4, 0.6, 1.0), 0.05), ((-1.2, 0.1, 1.8), 0.05)]
CHAIR = ((0.1, 0.3, 0.6), 0.02)


@cache
def profiles(rig, pings=20):
    """Of the empty room twice, and then of two clouds of reflectors that cross it as it warms."""
    cloud = np.random.default_rng(1).normal(0, [0.1, 0.3, 0.06], (10, 3))

    def profile(reflectors, warmer, seed):
        heard = rig.replace(speed_of_sound=343 + 0.6 * warmer)
        block = recording(heard, [0], WALLS + reflectors, samples=3000, ringing=3, seed=seed, noise=1e-3)
        return range_profile(block, rig=rig)

    def movers(ping):
        centres = [(0.02 * ping - 0.8, 0, 1.6), (0.7, 0, 2.1 - 0.01 * ping)]
        return [(point + centre, 0.01) for point in cloud for centre in centres]

    walk = [profile([CHAIR, *movers(ping)], 2 + 0.05 * ping, ping) for ping in range(pings)]
    return [profile([], 0, 100), profile([], 0, 101), *walk]


@pytest.mark.parametrize("references", [0, 2])
@pytest.mark.parametrize("rig", RIGS)
def test_the_room_model_matches_its_twin(instruction_set, rig, references):
    heard = profiles(rig)
    native = RoomModel(rig, heard[:references])
    with mock.patch.object(_core.frontend, "Room", Room):
        twin = RoomModel(rig, heard[:references])
    columns = np.arange(len(rig.used_channels))
    for ping, profile in enumerate(heard[references:]):
        if ping == 15:
            columns = columns[2:]
            native.keep_channels(columns), twin.keep_channels(columns)
        if ping == 2:
            native.spare(0.3), twin.spare(0.3)
        got, wanted = native.cancel(profile.take(columns, 1)), twin.cancel(profile.take(columns, 1))
        np.testing.assert_allclose(got.parts, wanted.parts, atol=2e-5)
        np.testing.assert_allclose(native.core.powers(), twin.core.powers(), rtol=1e-2, atol=1e-8)
        assert ping < 2 or got.noise == pytest.approx(wanted.noise, rel=1e-3)


@pytest.mark.parametrize(
    ("rig", "name"), [*zip(RIGS, ["recent-points", "wavefronts", "wavefronts"], strict=True)]
)
def test_the_points_match_their_twin(instruction_set, rig, name):
    layout, heard = LAYOUTS[name], profiles(rig)
    room, native = RoomModel(rig, heard[:2]), RecentPoints(rig, layout)
    twin = PointHistory(layout.points, layout.ages, [*cells.view_edges(rig), *rig.camera])
    modes = wavefront_modes(rig) if layout.shapes else np.empty(0)
    got, wanted = [], []
    for ping, profile in enumerate(heard[2:]):
        found = find_points(*room.cancel(profile), rig, modes, UNKNOWN_CELLS)
        got.append(native.add(room, rig, 0.12 * ping, ping == 7)[0])
        wanted.append(twin.add(found, 0.12 * ping, ping == 7)[0])
    assert np.count_nonzero(wanted[-1][CONTEXT, PLACES]) >= 6 and np.count_nonzero(wanted[-1][0]) > 100
    assert np.array_equal(got, np.float16(got))
    np.testing.assert_allclose(got, wanted, rtol=4e-3, atol=4e-3)


@pytest.mark.parametrize(
    "rig", [Rig(pulse="upchirp"), Rig.load("uma-16"), Rig(mics=20 * grid(4, 4), cycles=21)]
)
def test_a_chirp_or_a_wide_array_gives_points_at_a_newcomer_and_none_at_the_walls(rig):
    def heard(reflectors, pings):
        return recording(rig, 0.01 + rig.ping_interval * np.arange(pings), reflectors, noise=1e-3, seed=pings)

    place = np.array([0.3, -0.2, 1.4])
    front_end = FRONT_ENDS["recent-points"](rig, heard(WALLS, 10))
    inputs = [*front_end.process(heard([*WALLS, (place, 0.01)], 4))][-1].inputs
    strong = inputs[:, (inputs[LEVEL] > 5) & (inputs[AGE] == 0)]
    assert np.linalg.norm(strong[XYZ].T + rig.camera - place, axis=1).min() < 0.03
    np.testing.assert_allclose(
        np.linalg.norm(strong[XYZ].T + rig.camera, axis=1), np.linalg.norm(place), atol=0.15
    )
    assert strong[COHERENCE, 0] > -0.4 and strong[CLUTTER, 0] < -4 and strong[STEP, 0] < -3


def test_rounding_to_half_is_numpys(instruction_set):
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float32)
    ties = (halves[1:] + halves[:-1]) / 2
    values = np.array([ties, -ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), halves[1:]])
    assert np.array_equal(_core.frontend.round_to_half(values), values.astype(np.float16))


def test_points_described_from_given_peaks_are_those_that_the_core_finds():
    room, heard, view = RoomModel(SLOW, profiles(SLOW)[:2]), profiles(SLOW)[2:4], np.zeros(5)
    parts = [room.cancel(profile).parts for profile in heard][-1]
    finder = points._finder(SLOW, LAYOUTS["points"]).__self__
    found = range_peaks(
        parts[0], finder.floors(room.core), SLOW, first=cells.volume_cells(SLOW).start, margin=0.2
    )
    beams = np.abs(np.sum(parts[1:, found.cells] * cells.steering(SLOW, found.directions), axis=2)) ** 2
    given, own = (
        _core.frontend.PointHistory(32, [0], False, view).add(ping, 0, False)
        for ping in (finder.describe(room.core, np.column_stack(found[:-1]), beams), finder.find(room.core))
    )
    assert own[1] > 8
    np.testing.assert_allclose(given[0], own[0], atol=4e-3)


@pytest.mark.parametrize(
    ("name", "rig", "message"),
    [
        ("wavefronts", Rig.load("uma-16"), "too wide"),
        ("recent-points", Rig(mics=[[0, 0, 0]]), "one microphone"),
        ("recent-points", Rig(pulse="none"), "only listens"),
    ],
)
def test_a_rig_that_a_front_end_cannot_serve_is_refused_by_name(name, rig, message):
    with pytest.raises(ValueError, match=message):
        FRONT_ENDS[name](rig, None)


def test_recent_points_are_the_wavefronts_input_without_its_shapes():
    rig = Rig()
    empty = recording(rig, 0.01 + 0.05 * np.arange(10), WALLS)
    signal = recording(rig, 0.01 + 0.05 * np.arange(3), [*WALLS, CHAIR])
    plain, shaped = (
        [*FRONT_ENDS[name](rig, empty).process(signal)][-1] for name in ("recent-points", "wavefronts")
    )
    assert plain.present and np.array_equal(plain.inputs, np.delete(shaped.inputs, np.s_[8:-3], axis=0))


@pytest.mark.parametrize("side", [1, 2, 8])
def test_the_heat_front_end_takes_noise_for_nobody_on_few_microphones_or_many(side):
    rig = Rig(mics=grid(side, max(side, 2)), ping_interval=0.025, image_size=(8, 12))
    times = 0.002 + 0.025 * np.arange(30)
    front_end = FRONT_ENDS["heat"](rig, recording(rig, times[:10], WALLS, noise=1e-3, seed=1))
    assert not any(view.present for view in front_end.process(recording(rig, times, WALLS, noise=1e-3)))
    front_end.reset()
    assert next(
        front_end.process(recording(rig, times[:3], [*WALLS, ((0, 0, 1.6), 0.003)], noise=1e-3))
    ).present


def test_candidates_are_the_clusters_strongest_first_and_a_stray_point_is_none():
    rng = np.random.default_rng(0)
    centres = np.array([[-0.8, 0, 1.5], [0.9, 0.2, 2.5]])
    xyz = np.vstack([*(centre + rng.normal(0, 0.05, (12, 3)) for centre in centres), [[2, 0, 3.2]]]).T
    level = np.repeat([3.0, 8, 3], [12, 12, 1])
    np.testing.assert_allclose(find_candidates(xyz, level, 0 * level, 0 * level), centres[::-1], atol=0.05)
    assert find_candidates(xyz[:, :0], *np.empty((3, 0))).shape == (0, 3)


def shapes(heard, rig):
    """Of (3, channels) cells, for a point straight ahead."""
    steered = heard * cells.steering(rig, np.array([0, 0, 1.0]))
    return dict(
        zip(SHAPES, describe_wavefronts(steered[:, None], wavefront_modes(rig), 1e-9)[:, 0], strict=True)
    )


def waves(rig, *reflectors):
    """Three equal cells that hold reflectors of some (x, y, amplitude)."""
    return np.ones((3, 1)) * sum(
        a / cells.steering(rig, cells.unit_vectors(np.array([x, y]))) for x, y, a in reflectors
    )


@pytest.mark.parametrize("rig", [Rig(), Rig(unused_channels=[0, 5]), Rig(mics=grid(1, 2))])
def test_one_reflector_has_a_plane_wavefront(rig):
    for name, value in shapes(waves(rig, (0, 0, 3j)), rig).items():
        floor = np.log(0.02) + 2 if name.startswith(("lean", "bend", "rough")) else 0
        assert value == pytest.approx(floor, abs=1e-3)


def test_two_reflectors_within_the_beam_show_along_their_own_axis():
    rig = Rig()
    beside = shapes(waves(rig, (0.05, 0, 1), (-0.05, 0, 1j)), rig)
    above = shapes(waves(rig, (0, 0.05, 1), (0, -0.05, 1j)), rig)
    # The phase that the offset gives a microphone at the root-mean-square distance from the middle.
    lean = 2 * np.pi * 0.05 * cells.mic_wavelengths(rig)[:, 0].std()
    assert beside["lean x"] == pytest.approx(np.log(lean + 0.02) + 2, abs=0.02)
    assert beside["lean y"] < -1.9 and beside["curve x"] < -0.05
    assert (above["lean y"], above["lean x"]) == pytest.approx((beside["lean x"], beside["lean y"]), abs=1e-3)


@given(st.integers(0, 1000))
def test_a_mirror_changes_the_sign_of_only_the_mirrored_shapes(seed):
    rig, random = Rig(), np.random.default_rng(seed)
    heard = 1 + 0.3 * random.normal(size=(3, 4, 8)).view(complex)
    plain, mirrored = (np.array([*shapes(x.reshape(3, 16), rig).values()]) for x in (heard, heard[..., ::-1]))
    plain[:MIRRORED] *= -1
    np.testing.assert_allclose(mirrored, plain, atol=1e-4)
