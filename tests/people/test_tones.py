"""Steady tones leave a profile, and echoes stay."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from synthetic import recording

from usseg import Rig
from usseg.dsp import cells, range_profile, read_pings
from usseg.frontend.tones import LOOK, ToneFilter
from usseg.io.recordings import open_recording

ECHOES = [((0.4, 0.6, 1.0), 0.05), ((-1.2, 0.1, 1.8), 0.05), ((0.2, -0.1, 2.5), 3e-4)]
ARRAY, ONE = Rig(), Rig(mics=[[0, 0, 0]])


def profiles(rig, *tones):
    """Of one ping, without and with tones of (Hz, amplitude)."""
    block = recording(rig, [0], ECHOES, samples=rig.block_length, noise=1e-4, seed=0)
    times, rng = np.arange(len(block))[:, None] / rig.sample_rate, np.random.default_rng(0)
    whine = sum(
        size * np.cos(2 * np.pi * pitch * times + rng.uniform(0, 7, rig.mic_count)) for pitch, size in tones
    )
    return range_profile(block, rig=rig), range_profile((block + whine).astype(np.float32), rig=rig)


def usual(profile):
    return np.median(cells.cell_power(profile))


@settings(max_examples=12)
@given(rig=st.sampled_from([ARRAY, ONE]), pitch=st.floats(60_500, 63_500), size=st.floats(3e-4, 1e-2))
def test_a_tone_of_any_pitch_and_level_is_left_under_the_noise(rig, pitch, size):
    quiet, loud = profiles(rig, (pitch, size))
    assert usual(loud) > 30 * usual(quiet)
    assert usual(ToneFilter(rig).clean(loud) - quiet) < usual(quiet)


def test_two_tones_go_too():
    _, loud = profiles(ARRAY, (61_000, 3e-3), (62_700, 1e-3))
    assert usual(ToneFilter(ARRAY).clean(loud)) < 0.01 * usual(loud)


@pytest.mark.parametrize("rig", [ARRAY, ONE])
def test_echoes_silence_and_a_long_ringing_are_left_alone(rig):
    quiet, _ = profiles(rig)
    ringing = quiet + np.exp((0.7j - 0.12) * np.arange(len(quiet)))[:, None].astype(np.complex64)
    for profile in quiet, ringing, np.zeros_like(quiet):
        assert ToneFilter(rig).clean(profile) is profile


def test_a_tone_that_starts_late_is_soon_found():
    (quiet, loud), tones = profiles(ARRAY, (62_300, 1e-3)), ToneFilter(ARRAY)
    tones.clean(quiet)
    heard = [tones.clean(loud) for _ in range(round(LOOK / ARRAY.ping_interval) + 3)]
    assert all(usual(profile) < 2 * usual(quiet) for profile in heard[-4:])


@pytest.mark.parametrize("name", ["recording.wav", "recording2.wav"])
def test_a_real_phones_echoes_are_no_tone(name, shared_data):
    source = open_recording(
        shared_data / "phone-chirp" / name, Rig.load(shared_data / "phone-chirp/rig.toml")
    )
    for ping in read_pings(source):
        profile = range_profile(ping.block, rig=source.rig)
        assert ToneFilter(source.rig).clean(profile) is profile
