"""Arrays of any layout, wrong arguments, threads, forks and signals, at the edge of the C++ core."""

import multiprocessing
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from synthetic import LAYOUTS, echo_block, recording, rigs

import usseg
from usseg import Rig, _core
from usseg.dsp import focusing
from usseg.dsp.cells import cell_ranges
from usseg.dsp.compression import echo_compression
from usseg.dsp.definition import ping_timing
from usseg.dsp.plans.compressor import as_floats
from usseg.dsp.plans.steering import plan_beamformer
from usseg.frontend.points import LAYOUTS as LAYOUTS_OF_POINTS
from usseg.frontend.points import RecentPoints
from usseg.room import RoomModel

FUNCTIONS = [
    usseg.bandpass,
    usseg.find_pings,
    usseg.split_blocks,
    usseg.beamform,
    usseg.echoes,
    usseg.range_volume,
]


@settings(max_examples=60)
@given(
    rigs(),
    st.sampled_from([*LAYOUTS]),
    st.sampled_from(["float32", "float64", "int16", "int32"]),
    st.booleans(),
)
def test_any_type_and_layout_gives_what_a_plain_copy_does(instruction_set, rig, layout, dtype, turned):
    whole = (recording(rig, [rig.ping_interval / 9], noise=1e-3) * 32768).astype(np.int16)
    plain = whole / np.float32(32768)
    typed = {"int16": whole, "int32": whole.astype(np.int32) << 16}.get(dtype, plain.astype(dtype))
    given_array = LAYOUTS[layout](typed).T if turned else LAYOUTS[layout](typed)
    for function in FUNCTIONS:
        result = function(given_array, rig=rig)
        result = result.T if turned and function is usseg.bandpass else result
        np.testing.assert_array_equal(result, function(plain, rig=rig))


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize(
    ("argument", "error", "message"),
    [
        (np.zeros((9600, 8)), ValueError, "16 microphones"),
        (np.zeros(9600), ValueError, "shape"),
        (np.zeros((9600, 16), complex), TypeError, "complex128"),
        (np.zeros((9600, 16), np.uint8), TypeError, "uint8"),
        ("walk.wav", TypeError, "not str"),
        (None, TypeError, "NoneType"),
    ],
)
def test_a_wrong_signal_is_named(function, argument, error, message):
    with pytest.raises(error, match=message):
        function(argument)


def test_other_wrong_arguments_are_named():
    block = np.zeros((9600, 16))
    with pytest.raises(ValueError, match="need 3918"):
        usseg.beamform(block[:3000])
    with pytest.raises(ValueError, match="threads"):
        usseg.beamform(block, threads=0)
    with pytest.raises(TypeError, match="threads"):
        usseg.beamform(block, threads=1.5)
    with pytest.raises(TypeError, match=r"Rig\.load"):
        usseg.beamform(block, rig="rig.toml")


def damaged(value, random):
    if isinstance(value, np.ndarray):
        flat = value.ravel().copy()
        flat[random.integers(len(flat))] = random.choice([-1, 0, 3, 1000])
        return flat[: random.choice([0, 1, len(flat) // 2, len(flat) - 1, len(flat), len(flat)])]
    return type(value)(random.choice([-1, 0, 1, 2, 7, value + 1, value * 2, 2**40]))


@pytest.mark.parametrize(
    "name", ["BurstSpectrum", "DirectSteering", "LatticeSteering", "Beamformer", "PingFinder"]
)
def test_damaged_tables_are_refused_or_harmless(name):
    random = np.random.default_rng(0)
    steering = "LatticeSteering" if name == "LatticeSteering" else "DirectSteering"
    mics = Rig().mics + (name == "LatticeSteering") * random.normal(0, [1e-3, 1e-3, 0], (16, 3))
    rig = Rig(image_size=(30, 45), mics=mics)
    with mock.patch.multiple(
        _core, **dict.fromkeys(["BurstSpectrum", steering, "Beamformer"], mock.DEFAULT)
    ) as made:
        plan_beamformer(rig)
    tables = {part: calls.call_args.kwargs for part, calls in made.items()}
    tables["PingFinder"] = ping_timing(rig)._asdict()
    block, refused = recording(rig, [0.001]), 0
    for _ in range(200):
        key = random.choice([key for key in tables[name] if key not in ("spectrum", "steering", "expansion")])
        use = tables | {name: tables[name] | {key: damaged(tables[name][key], random)}}
        try:
            _core.PingFinder(**use["PingFinder"]).scan(block, 0, True)
            parts = {
                "spectrum": _core.BurstSpectrum(**use["BurstSpectrum"]),
                "steering": getattr(_core, steering)(**use[steering]),
            }
            _core.Beamformer(**use["Beamformer"] | parts).maps(block, 1)
        except ValueError:
            refused += 1
    assert 20 < refused < 200


@pytest.mark.parametrize("name", ["Compressor", "CodedSpectrum", "Aperture", "ReflectorSearch"])
def test_damaged_tables_for_chirps_and_true_delays_are_refused_or_harmless(name):
    random, refused = np.random.default_rng(0), 0
    rig = Rig(base="uma-8", ranges=[0.3, 0.8], image_size=(6, 9))
    plan, search = echo_compression(rig), focusing.search(rig)
    tables = {
        "Compressor": plan._asdict()
        | {"channels": 7, "used": np.arange(7), "weights": as_floats(plan.weights)},
        "CodedSpectrum": {"gate": np.ones(14 * plan.cells), "bins": np.arange(32), "gains": np.ones(32)},
        "Aperture": focusing.aperture(rig)._asdict(),
        "ReflectorSearch": search._asdict() | {"envelope": as_floats(search.envelope)},
    }
    block = echo_block(rig, (0.1, 0, 0.5), noise=0.01)
    profile = usseg.range_profile(block, rig=rig).view(np.float32)
    for _ in range(150):
        key = random.choice([key for key in tables[name] if key != "edges"])
        use = tables | {name: tables[name] | {key: damaged(tables[name][key], random)}}
        try:
            compressor = _core.Compressor(**use["Compressor"])
            compressor.profile(block[: random.integers(len(block))])
            _core.CodedSpectrum(compressor, **use["CodedSpectrum"])
            aperture, spoiled = (
                _core.Aperture(**use["Aperture"]),
                profile * random.choice([1, 1, 1e30, np.nan]),
            )
            aperture.beams(spoiled, random.choice([np.nan, -1e9, 0.3, 1e9], (4, 3)))
            _core.ReflectorSearch(**use["ReflectorSearch"]).find(
                aperture, spoiled, np.zeros(len(profile)), 0, 512
            )
        except ValueError, TypeError:
            refused += 1
    assert 20 < refused < 150


def test_a_damaged_room_is_refused_or_harmless():
    random, refused = np.random.default_rng(0), 0
    with mock.patch.object(_core.frontend, "Room") as made:
        RoomModel(Rig())
    rules = made.call_args.kwargs
    profiles = random.normal(size=(3, rules["cells"], 32)).astype(np.float32).view(np.complex64)
    for _ in range(150):
        key = random.choice([*rules])
        try:
            room = _core.frontend.Room(**rules | {key: damaged(rules[key], random)})
            room.learn(profiles[0])
            for profile in profiles:
                room.cancel(profile)
            room.spare(damaged(5, random) if random.random() < 0.2 else 5)
            room.keep_channels(damaged(np.arange(16), random))
        except ValueError:
            refused += 1
    assert 20 < refused < 150


@pytest.mark.parametrize("value", [0, 1e30, np.inf, np.nan])
def test_a_room_and_the_clusters_survive_any_numbers(value):
    room, spoiled = RoomModel(Rig()), np.full((len(cell_ranges(Rig())), 16), value, np.complex64)
    points = RecentPoints(Rig(), LAYOUTS_OF_POINTS["wavefronts"])
    noise = np.random.default_rng(0).normal(size=(len(spoiled), 32)).astype(np.float32).view(np.complex64)
    for ping in range(205):
        assert room.cancel(noise if ping % 9 < 2 else spoiled).echoes.shape == spoiled.shape
        assert points.add(room, Rig(), value, False)[1] <= 384


def test_threads_share_a_rig():
    rig = Rig(speed_of_sound=341.5)
    blocks = [echo_block(rig, (x, 0, 2)) for x in np.linspace(-1, 1, 8)] * 10
    with ThreadPoolExecutor(4) as pool:
        maps = list(pool.map(lambda block: usseg.beamform(block, rig=rig), blocks))
    np.testing.assert_array_equal(maps, usseg.beamform(blocks, rig=rig))


def test_a_filter_shared_by_threads_takes_each_chunk_whole_or_refuses_it():
    chunk, shared, alone = recording(Rig(), [0.1], noise=1), usseg.Bandpass(), usseg.Bandpass()

    def process(_):
        try:
            return shared.process(chunk).tobytes()
        except ValueError as error:
            assert "another thread" in str(error)

    with ThreadPoolExecutor(4) as pool:
        taken = list(filter(None, pool.map(process, range(12))))
    assert sorted(taken) == sorted(alone.process(chunk).tobytes() for _ in taken)


def beamform_on_two_threads(blocks):
    return usseg.beamform(blocks, threads=2)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_use_threads_too():
    blocks = np.stack([echo_block(Rig(), (0, 0, 2))] * 4)
    expected = beamform_on_two_threads(blocks)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(beamform_on_two_threads, [blocks]).get(60), expected)


def test_a_signal_stops_a_call_that_would_take_hours():
    def stop(*_):
        raise KeyboardInterrupt

    rig = Rig(image_size=(1, 1), ping_interval=1, ranges=(0, 150))
    blocks = np.broadcast_to(np.zeros((192_000, 16), np.float32), (10**7, 192_000, 16))
    usseg.beamform(blocks[0], rig=rig)
    previous = signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    with pytest.raises(KeyboardInterrupt):
        usseg.beamform(blocks, rig=rig, threads=2)
    signal.signal(signal.SIGALRM, previous)


def test_importing_loads_no_heavy_library():
    program = (
        "import sys, usseg, usseg.cli; sys.exit(bool({'torch', 'scipy', 'matplotlib'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
