import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from synthetic import recording, rigs

import usseg
from usseg import Rig
from usseg.dsp import PingStream

pytestmark = [pytest.mark.usefixtures("instruction_set"), pytest.mark.filterwarnings("error::UserWarning")]
RIG = Rig()
ROOM = [((0.3, 0.1, 0.85), 0.1), ((-0.5, 0.2, 2), 0.05), ((0, 0, 3.3), 0.02)]
EMISSIONS = 0.0123456 + 0.05 * np.arange(5)


def assert_finds(signal, emissions, rig=RIG, samples=2):
    filtered = usseg.bandpass(signal, rig=rig)
    times = usseg.find_pings(filtered, rig=rig)
    np.testing.assert_allclose(times * rig.sample_rate, np.multiply(emissions, rig.sample_rate), atol=samples)
    np.testing.assert_allclose(usseg.reference.find_pings(filtered, rig=rig), times, atol=1e-8)


@pytest.mark.parametrize("gain", [1e-6, 1, 1e6])
def test_finds_each_emission_whatever_the_gain(gain):
    assert_finds(gain * recording(RIG, EMISSIONS, ROOM), EMISSIONS, samples=0.7)


@pytest.mark.parametrize("ringing", [1, 2, 4, 8])
def test_a_ringing_emitter_is_timed_from_its_start(ringing):
    assert_finds(recording(RIG, EMISSIONS, ROOM, ringing=ringing), EMISSIONS)


@pytest.mark.parametrize("ppm", [-200, 200])
def test_follows_a_drifting_clock(ppm):
    emissions = 0.001 + 0.05 * (1 + ppm * 1e-6) * np.arange(40)
    assert_finds(recording(RIG, emissions, ROOM), emissions, samples=1)


@pytest.mark.parametrize("late", [5, 30, 60, 85, 120, 700, 2000, 3700, 9550])
def test_a_partial_first_ping_is_left_out(late):
    emissions = 0.05 * np.arange(4) - late / 192_000
    assert_finds(recording(RIG, emissions, ROOM), emissions[1:])


def test_a_clipped_burst():
    signal = np.clip(recording(RIG, EMISSIONS, ROOM, direct=5, ringing=2) * 32768, -32768, 32767).astype(
        np.int16
    )
    assert signal.min() == -32768
    assert_finds(signal, EMISSIONS)


@pytest.mark.parametrize("start", [0, 3000])
@pytest.mark.parametrize("amplitude", [0.45, 1.2])
def test_an_echo_as_loud_as_the_direct_wave_or_louder(amplitude, start):
    signal = recording(RIG, EMISSIONS, [((0, 0, 1), amplitude), *ROOM])[start:]
    assert_finds(signal, (EMISSIONS - start / 192_000)[start > 0 :])


@pytest.mark.parametrize("lost", [40, 1000, 4000, 7000])
def test_lost_samples_are_flagged_and_the_next_ping_is_in_step(lost):
    signal = np.delete(recording(RIG, EMISSIONS, ROOM), np.s_[13_500 : 13_500 + lost], axis=0)
    with pytest.warns(UserWarning, match="lost in 1 place"):
        assert_finds(signal, EMISSIONS - lost / 192_000 * (np.arange(5) > 1))


def test_an_emitter_that_starts_late_and_skips_pings():
    emissions = 0.13 + 0.05 * np.array([0, 1, 3, 7, 8])
    with pytest.warns(UserWarning, match="lost in 2 places"):
        assert_finds(recording(RIG, emissions, ROOM), emissions)


@pytest.mark.parametrize("step", [0.1, 0.6, 5])
def test_a_change_of_gain(step):
    signal = recording(RIG, EMISSIONS, ROOM)
    signal[19_000:] *= step
    assert_finds(signal, EMISSIONS)


@pytest.mark.parametrize(("samples", "count"), [(9600, 1), (3950, 1), (3900, 0), (10, 0), (0, 0)])
def test_a_single_ping_counts_once_its_gate_is_complete(samples, count):
    assert_finds(recording(RIG, [0], ROOM)[:samples], [0] * count)


@pytest.mark.parametrize("ping", [0, 2])
@pytest.mark.parametrize("where", [np.s_[2000:2001], np.s_[40:41], np.s_[0:200]])
def test_a_ping_with_nan_is_dropped_and_counted(ping, where):
    signal = recording(RIG, EMISSIONS, ROOM)
    signal[round(EMISSIONS[ping] * 192_000) :][where] = np.nan
    with pytest.warns(UserWarning, match="dropped 1 ping"):
        assert_finds(signal, np.delete(EMISSIONS, ping))


@pytest.mark.parametrize("kind", ["silence", "noise", "tone"])
def test_nothing_is_found_without_bursts(kind):
    signal = recording(RIG, [0.2], direct=0, noise=kind == "noise")
    assert_finds(signal + (kind == "tone") * np.sin(np.arange(len(signal)) * 2.03)[:, None], [])


def test_blocks_line_up_with_the_raw_signal_and_the_last_is_padded():
    signal = recording(RIG, EMISSIONS, ROOM)[:45_000]
    filtered = usseg.bandpass(signal)
    blocks = usseg.split_blocks(filtered)
    assert (blocks.shape, blocks.dtype) == ((5, 9600, 16), np.float32)
    np.testing.assert_array_equal(blocks, usseg.reference.split_blocks(filtered))
    assert blocks[-1, 4200].all() and not blocks[-1, 4230:].any()
    raw = signal[round(EMISSIONS[0] * 192_000) :]
    centres = [np.average(np.arange(400), weights=np.sum(x[:400] ** 2, axis=1)) for x in (raw, blocks[0])]
    assert centres[1] == pytest.approx(centres[0], abs=1.5)


@given(rigs(), st.floats(0, 1))
def test_any_rig(rig, phase):
    emissions = rig.ping_interval * (phase + np.arange(3))
    signal = recording(rig, emissions, [((0, 0, rig.ranges[1] / 2), 0.1)])
    slack = 0.15 * rig.sample_rate / rig.bandwidth + 2 * np.abs(rig.mic_delays).max() * rig.sample_rate
    if phase > 0.05:
        assert_finds(signal, emissions, rig, samples=2 + slack)


@given(st.lists(st.integers(0, 48_000)), st.integers(0, 9000), st.integers(0, 47_000), st.integers(0, 47_000))
def test_any_chunking_gives_the_whole_signals_pings(cuts, lost, gap, spoiled):
    signal = recording(RIG, EMISSIONS, ROOM)
    signal[spoiled, 3] = np.nan
    signal = np.delete(signal, np.s_[gap : gap + lost], axis=0)
    stream, filtered = PingStream(), usseg.bandpass(signal)
    with warnings.catch_warnings(action="ignore"):
        pings = [
            ping for chunk in np.split(signal, sorted(cuts)) for ping in stream.push(chunk)
        ] + stream.finish()
        times, blocks = usseg.find_pings(filtered), usseg.split_blocks(filtered)
    assert [ping.time for ping in pings] == times.tolist()
    np.testing.assert_array_equal([ping.block for ping in pings], blocks[:, : RIG.gate[1]])
    np.testing.assert_allclose(usseg.reference.find_pings(filtered), times, atol=1e-8)


def test_a_ping_comes_out_as_soon_as_its_gate_is_complete():
    signal, stream = recording(RIG, 0.05 * np.arange(3), ROOM), PingStream()
    assert [len(stream.push(chunk)) for chunk in np.split(signal, [9600, 13_500, 13_550])] == [1, 0, 1, 1]


def test_dead_and_noisy_channels_are_named_and_left_out():
    signal = recording(RIG, EMISSIONS, ROOM) * np.random.default_rng(0).uniform(0.6, 1.6, 16)
    assert {ping.rig for ping in PingStream().push(signal)} == {RIG}
    signal[:, 2] = 0
    signal[:, 9] += 0.01 * np.random.default_rng(1).standard_normal(len(signal))
    with pytest.warns(UserWarning) as caught:
        assert {ping.rig.unused_channels for ping in PingStream().push(signal)} == {(2, 9)}
    assert [str(warning.message)[:17] for warning in caught] == ["channel 2 is dead", "channel 9 is nois"]


@pytest.mark.parametrize("zeros", [1024, 30_000])
@pytest.mark.parametrize("after_burst", [250, 700, 1500, 3000, 5000])
@pytest.mark.parametrize("ping", [0, 1])
def test_echoes_whose_direct_wave_was_zeroed_are_no_ping(ping, after_burst, zeros):
    signal = recording(RIG, EMISSIONS, [*ROOM, ((0, 0, 5.5), 0.02)])
    start = round(EMISSIONS[ping] * 192_000)
    signal[max(start - zeros, 0) : start + after_burst] = 0
    kept = np.delete(EMISSIONS, np.s_[ping if zeros < 9600 else 0 : ping + 1])
    with warnings.catch_warnings(action="ignore"):
        assert_finds(signal, kept)
        stream = PingStream()
        times = [found.time for chunk in np.array_split(signal, 40) for found in stream.push(chunk)]
    np.testing.assert_allclose(times, kept, atol=1e-5)


def test_a_rhythm_that_is_not_the_rigs_gets_one_warning():
    with pytest.warns(UserWarning, match="every 55.0 ms, but the rig says 50 ms") as caught:
        assert len(PingStream().push(recording(RIG, 0.01 + 0.055 * np.arange(9), ROOM))) == 9
    assert len(caught) == 1


@pytest.mark.parametrize("bursts", [2, 3, 5])
@pytest.mark.parametrize("chunks", [1, 77])
def test_bursts_that_divide_the_rigs_interval_get_the_same_warning(bursts, chunks):
    signal, stream = recording(RIG, 0.001 + 0.05 / bursts * np.arange(6 * bursts)), PingStream()
    with pytest.warns(UserWarning, match=f"every {50 / bursts:.1f} ms, but the rig says 50 ms") as caught:
        for chunk in np.array_split(signal, chunks):
            stream.push(chunk)
    assert len(caught) == 1


def test_a_channel_that_dies_is_left_out_from_the_next_ping():
    signal = recording(RIG, EMISSIONS, ROOM)
    signal[19_000:, 4] = 0
    with pytest.warns(UserWarning, match="channel 4 is dead"):
        assert [ping.rig.unused_channels for ping in PingStream().push(signal)] == [()] * 2 + [(4,)] * 3
