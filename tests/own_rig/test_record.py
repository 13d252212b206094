import signal as signals
import subprocess
import time
from contextlib import closing

import numpy as np
import pytest
import soundfile
from captures import RIG, USSEG, capture, save, times_and_maps
from scipy.signal import freqz, lfilter

from usseg import Rig
from usseg.hardware.recorder import record
from usseg.hardware.speech_filter import speech_filter
from usseg.io.growing_wav import GrowingWav
from usseg.io.recordings import array_source, open_recording
from usseg.io.source import Source


def speech(length):
    """Voiced pulses through a formant, and hiss up to 20 kHz, already under way at both ends."""
    pulses = np.arange(length) % 1500 == 0
    voice = lfilter([1], [1, -2 * 0.998 * np.cos(2 * np.pi * 700 / RIG.sample_rate), 0.998**2], pulses)
    spectrum = np.fft.rfft(voice / voice.std() + 0.5 * np.random.default_rng(0).standard_normal(length))
    spectrum[np.fft.rfftfreq(length, 1 / RIG.sample_rate) > 20_000] = 0
    return np.tile(0.1 * np.fft.irfft(spectrum, length)[:, None], 16)


def test_speech_is_80_db_down_unless_it_is_asked_for(tmp_path, cli, healthy):
    talk = speech(len(healthy))
    path = save(tmp_path / "in.wav", healthy + talk)
    cli("record", path, "--out", tmp_path / "talk.wav")
    cli("record", save(tmp_path / "quiet.wav", healthy), "--out", tmp_path / "no-talk.wav")
    left = soundfile.read(tmp_path / "talk.wav")[0] - soundfile.read(tmp_path / "no-talk.wav")[0]
    assert np.mean(left**2) < 1e-8 * np.mean(talk**2)
    cli("record", path, "--out", tmp_path / "all.wav", "--keep-audible")
    np.testing.assert_array_equal(soundfile.read(tmp_path / "all.wav")[0], soundfile.read(path)[0])


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"carrier": 40e3},
        {"sample_rate": 136e3},
        {"carrier": 37.5e3, "bandwidth": 25e3, "sample_rate": 450e3},
    ],
)
def test_the_filter_stops_everything_audible(keys):
    rig = Rig(**keys)
    band = rig.carrier + np.linspace(-0.5, 0.5, 50) * rig.bandwidth
    taps = speech_filter(rig)
    assert np.abs(freqz(taps, worN=np.linspace(0, 20_000, 2000), fs=rig.sample_rate)[1]).max() < 1e-5
    np.testing.assert_allclose(np.abs(freqz(taps, worN=band, fs=rig.sample_rate)[1]), 1, atol=1e-4)


def test_an_audible_band_is_refused():
    with pytest.raises(ValueError, match="--keep-audible"):
        speech_filter(Rig(carrier=18_000, bandwidth=4000))


@pytest.mark.parametrize("rig", [RIG, Rig(carrier=40_000)])
def test_the_stored_band_gives_the_same_pings_and_maps(tmp_path, rig):
    source = array_source(capture(rig), rig, "capture")
    record(source, tmp_path / "a.wav")
    stored = open_recording(tmp_path / "a.wav", rig)
    assert stored.length == source.length
    (times, maps), (stored_times, stored_maps) = times_and_maps(source), times_and_maps(stored)
    np.testing.assert_allclose(stored_times, times, atol=0.1 / rig.sample_rate)
    np.testing.assert_allclose(stored_maps, maps, atol=1e-4 * maps.max())


def test_nothing_is_overwritten_unasked(tmp_path, cli, healthy):
    path, out = save(tmp_path / "in.wav", healthy), tmp_path / "out.wav"
    out.write_text("precious")
    assert "--overwrite" in cli("record", path, "--out", out, status=2).err
    assert "also an input" in cli("record", path, "--out", path, "--overwrite", status=2).err
    with pytest.raises(ValueError, match="no samples"):
        record(Source("nothing", RIG, None, lambda: iter(())), out, overwrite=True)
    assert out.read_text() == "precious"
    cli("record", path, "--out", out, "--overwrite", "--seconds", 0.25)
    assert soundfile.info(out).duration == 0.25


def test_overruns_and_clipping_are_reported(tmp_path, healthy):
    signal = healthy.copy()
    signal[19_000:20_000] = signal[50_000:50_500] = np.nan
    signal[-3:, 0] = -1
    with pytest.warns(UserWarning, match=r"overrun at 0\.(10|26) s"):
        take = record(array_source(signal, RIG, "capture"), tmp_path / "a.wav")
    assert (take.overruns, take.clipped) == (2, 3)
    np.testing.assert_array_equal(np.isnan(soundfile.read(tmp_path / "a.wav")[0]), np.isnan(signal))


def test_a_file_grows_past_4_gib(tmp_path, healthy):
    with closing(GrowingWav(tmp_path / "a.wav", RIG)) as file:
        file.append(healthy[:1000])
        assert soundfile.info(tmp_path / "a.wav").format == "WAV"
        file.length = (1 << 26) - 1000  # a hole, which takes no time and no disk
        file.append(healthy)
    assert (tmp_path / "a.wav").stat().st_size > 1 << 32
    assert open_recording(tmp_path / "a.wav", RIG).length == file.length
    tail, _ = soundfile.read(tmp_path / "a.wav", start=-len(healthy), dtype="float32")
    np.testing.assert_array_equal(tail, healthy)


@pytest.mark.parametrize(("stop", "status"), [(signals.SIGINT, 0), (signals.SIGKILL, -9)])
def test_a_stopped_recording_is_readable(tmp_path, healthy, stop, status):
    out = tmp_path / "a.wav"
    with subprocess.Popen(
        [*USSEG, "record", "-", "--raw", "f32le", "--out", out], stdin=subprocess.PIPE
    ) as process:
        process.stdin.write(healthy.tobytes())
        process.stdin.flush()
        while process.poll() is None and (not out.exists() or out.stat().st_size < 0.9 * healthy.nbytes):
            time.sleep(0.02)
        process.send_signal(stop)
        assert process.wait() == status
    times, _ = times_and_maps(open_recording(out, RIG))
    np.testing.assert_allclose(times[:6], 0.003 + 0.05 * np.arange(6), atol=3e-5)
