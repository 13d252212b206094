"""The checks that `doctor` and the running stream share."""

import json
import re
import tomllib

import numpy as np
import pytest
from captures import REFLECTOR, RIG, bearing_error, capture, random_healthy, room_capture, save

from usseg import Rig
from usseg.dsp import PingStream, read_pings
from usseg.dsp.health.spectra import without_tones
from usseg.hardware.calibration import calibrate
from usseg.hardware.doctor import diagnose
from usseg.io.recordings import array_source, open_recording

UMA = Rig.load("uma-16")
LAPTOP = Rig.load("laptop")
GAPLESS = LAPTOP.replace(pulse_length=0.05)
QUICK = LAPTOP.replace(ping_interval=0.01, ranges=[0.2, 1.5])
ODD, LAST_FOUR = np.arange(16) % 2 == 1, np.arange(16) >= 12


def coded(seed):
    """Noise in the UMA's band, as a WAV pulse."""
    spectrum = np.fft.rfft(np.random.default_rng(seed).standard_normal(480))
    samples = np.fft.irfft(spectrum * (np.abs(np.fft.rfftfreq(480, 1 / 48_000) - 20_000) < 2500))
    return {"sample_rate": 48_000, "samples": samples / np.abs(samples).max()}


def in_room(rig, **keys):
    return room_capture(rig, **{"colouring": 4, "reverberation": 0.01, "taper": 0.05} | keys)


def findings(signal, rig):
    return diagnose(array_source(signal, rig, "capture")).findings


def stopping_fault(signal, rig):
    """The doctor's one finding, which must also stop the stream before any ping."""
    (finding,) = findings(signal, rig)
    with pytest.raises(ValueError) as caught:
        next(read_pings(array_source(signal, rig, "capture")))
    assert finding.message[:20] in str(caught.value)
    return finding


def test_200_random_healthy_rigs_have_no_finding():
    for seed in range(200):
        rig, signal = random_healthy(seed)
        diagnosis = diagnose(array_source(signal, rig, "capture"))
        assert diagnosis.findings == [], seed
        assert len(diagnosis.survey.times) >= 3
        assert seed % 7 or len(PingStream(rig).push(signal)) >= 3


@pytest.mark.parametrize("rig", [UMA.replace(pulse=coded(1)), UMA.replace(pulse="none"), GAPLESS, QUICK])
def test_any_pulse_is_healthy_as_itself(rig):
    assert findings(in_room(rig), rig) == findings(room_capture(rig, pings=20), rig) == []


@pytest.mark.parametrize("name", ["recording", "recording2"])
def test_a_real_phone_is_healthy_and_its_chirp_is_named_to_a_laptops_rig(shared_data, name):
    path, rig = shared_data / f"phone-chirp/{name}.wav", Rig.load(shared_data / "phone-chirp/rig.toml")
    assert diagnose(open_recording(path, rig)).findings == []
    (finding,) = diagnose(open_recording(path, LAPTOP)).findings
    assert finding.kind == "pulse"
    assert diagnose(open_recording(path, LAPTOP.replace(**suggested(finding)))).findings == []


def suggested(finding):
    return tomllib.loads("\n".join(re.findall(r'\w+ = [\w."]+', finding.message)))


@pytest.mark.parametrize(
    ("rig", "sent"),
    [
        (RIG, {"pulse": "upchirp", "pulse_length": 0.001}),
        (RIG, {"pulse": "downchirp", "pulse_length": 0.02}),
        (RIG, {"cycles": 60}),
        (RIG, {"cycles": 600}),
        (UMA, {"pulse": "downchirp"}),
        (UMA, {"pulse_length": 0.0065}),
        (UMA, {"carrier": 18_000}),
        (UMA, {"carrier": 12_000}),
        (UMA, {"bandwidth": 3000}),
        (UMA, {"pulse": "burst"}),
        (UMA, {"pulse": "burst", "cycles": 100}),
        (UMA.replace(pulse=coded(1)), {"pulse": "upchirp"}),
        (LAPTOP, {"pulse_length": 0.05}),
        (GAPLESS, {"pulse": "downchirp"}),
        (GAPLESS, {"pulse_length": 0.01}),
    ],
)
def test_another_pulse_stops_the_stream_and_the_named_keys_mend_it(rig, sent):
    signal = in_room(rig.replace(**sent), pings=8)
    finding = stopping_fault(signal, rig)
    assert finding.kind == "pulse"
    keys = suggested(finding)
    for key, value in sent.items():
        assert keys[key] == (value if key == "pulse" else pytest.approx(value, rel=0.25))
    assert findings(signal, rig.replace(**keys)) == []


@pytest.mark.parametrize("rig", [UMA, UMA.replace(pulse=coded(1))])
def test_an_unknown_waveform_asks_for_its_file(rig):
    assert "WAV" in stopping_fault(in_room(UMA.replace(pulse=coded(2))), rig).message


def test_a_tone_of_any_frequency_is_taken_out_before_the_checks():
    signal = room_capture(UMA)
    for hertz in np.random.default_rng(0).uniform(16_000, 23_000, 20):
        tone = signal.max() * np.sin(2 * np.pi * hertz / UMA.sample_rate * np.arange(len(signal)))[:, None]
        assert (without_tones(signal + tone.astype(np.float32), UMA) - signal).std() < 0.03 * tone.std()


def test_a_stream_that_never_ends_stops_on_a_pulse_that_gives_no_pings():
    stream = PingStream(LAPTOP)
    with pytest.raises(ValueError, match="downchirp"):
        stream.push(in_room(LAPTOP.replace(pulse="downchirp"), pings=45))


def test_a_stream_waits_through_noise_and_clatter_for_its_emitter():
    rng = np.random.default_rng(0)
    noise = 1e-4 * rng.standard_normal((150_000, 1))
    noise[rng.integers(0, 140_000, 12)] = 0.5
    assert len(PingStream(LAPTOP).push(np.vstack([noise, in_room(LAPTOP)]))) == 6


@pytest.mark.parametrize("command", ["image", "ranges", "segment", "live"])
def test_a_chirp_stops_each_command(tmp_path, cli, healthy, command):
    path = save(tmp_path / "a.wav", in_room(RIG.replace(pulse="upchirp"), pings=3))
    options = ["--reference", save(tmp_path / "b.wav", healthy)] * (command != "ranges") + [
        "--out",
        tmp_path / "a.npz",
    ] * (command != "live")
    printed = cli(command, path, *options, status=2)
    assert 'pulse = "upchirp"' in printed.err
    assert not printed.out and not (tmp_path / "a.npz").exists()


@pytest.mark.parametrize("rig", [RIG, UMA], ids=["burst", "chirp"])
@pytest.mark.parametrize(("group", "late"), [(ODD, 0), (LAST_FOUR, 0), (ODD, 1), (LAST_FOUR, 2), (ODD, 5)])
def test_late_or_inverted_channels_are_named(rig, group, late):
    signal = room_capture(rig, gains=np.exp(1j * np.random.default_rng(0).uniform(-0.3, 0.3, 16)))
    finding = stopping_fault(np.where(group, np.roll(signal, late, 0) if late else -signal, signal), rig)
    assert finding.kind == ("channel_skew" if late else "channel_polarity")
    assert finding.channels == np.flatnonzero(group).tolist()
    assert not late or f"late by {late} sample" in finding.message


@pytest.mark.parametrize("rig", [RIG, UMA], ids=["burst", "chirp"])
@pytest.mark.parametrize("fault", [np.negative, lambda x: np.roll(x, 1, 0)], ids=["inverted", "late"])
def test_calibration_mends_them(rig, fault):
    place = np.array([-0.5, 0.2, 1.8])
    board, target = (room_capture(rig, place=at) for at in (REFLECTOR, place))
    board, target = (np.where(ODD, fault(signal), signal) for signal in (board, target))
    mended = calibrate(array_source(board, rig, "capture"), REFLECTOR).rig
    assert findings(target, mended) == []
    assert bearing_error(target, mended, place) < 0.5


@pytest.mark.parametrize("rig", [RIG, UMA], ids=["burst", "chirp"])
def test_shuffled_channels_stop_the_stream(rig):
    order = np.random.default_rng(0).permutation(16)
    assert stopping_fault(room_capture(rig)[:, order], rig).kind == "channel_order"


def test_left_and_right_swapped_on_every_data_line_is_named(healthy):
    assert "swapped in pairs" in stopping_fault(healthy[:, np.arange(16) ^ 1], RIG).message


@pytest.mark.parametrize("change", [lambda x: np.roll(x, 2, 1), lambda x: x * (1 - 2 * ODD)])
def test_a_fault_that_starts_midway_gives_no_ping_until_it_is_mended(change):
    signal, stream = capture(pings=14), PingStream()
    before, after = np.split(signal, [7 * RIG.block_length])
    assert len(stream.push(before)) == 7
    assert stream.push(change(after[: 4 * RIG.block_length])) == []
    with pytest.raises(ValueError, match=r"rotated by 2|inverted"):
        stream.push(change(after[4 * RIG.block_length :]))
    mended = stream.push(before)
    assert [ping.after_gap for ping in mended] == [True] + [False] * 6


def test_a_slip_just_after_lost_samples_is_seen_at_once():
    signal = np.delete(capture(pings=9), np.s_[35_000:36_000], axis=0)
    signal[45_000:] = np.roll(signal[45_000:], 2, 1)
    assert len(PingStream().push(signal)) == 5


def test_copied_channels_are_named(healthy):
    assert stopping_fault(healthy[:, [0] * 16], RIG)[:2] == ("duplicate_channel", list(range(16)))
    assert stopping_fault(healthy[:, [*range(15), 4]], RIG)[:2] == ("duplicate_channel", [4, 15])
    assert stopping_fault(healthy[:, np.arange(16) // 2 * 2], RIG)[:2] == (
        "duplicate_channel",
        list(range(16)),
    )


def test_half_the_channels_gone_stops_the_stream(healthy):
    late = np.where(ODD, np.roll(healthy, 256, 0), healthy)
    assert stopping_fault(late, RIG)[:2] == ("dead_channel", np.flatnonzero(ODD).tolist())


@pytest.mark.parametrize("rig", [RIG, UMA], ids=["burst", "chirp"])
@pytest.mark.parametrize("place", [(0.5, -0.3, 2.0), (-0.9, 0.3, 0.8)])
def test_pings_are_not_timed_from_an_echo(rig, place):
    signal = room_capture(rig.replace(emitter=place), place=(0, 0, 3.0))
    finding = stopping_fault(signal, rig)
    assert finding.kind == "geometry" and "from an echo" in finding.message


SQUARE = Rig.load("respeaker-4").replace(channels=None)


@pytest.mark.parametrize(
    ("rig", "change", "what"),
    [
        (RIG, lambda x: x[:, np.arange(16) ^ 3], "mirrored left to right"),
        (SQUARE, lambda x: x * np.float32([1, 1, -1, -1]), "inverted"),
        (SQUARE, lambda x: np.where([0, 1, 1, 0], np.roll(x, 1, 0), x), "late"),
    ],
)
def test_what_the_rig_cannot_tell_shows_against_the_reference_or_the_first_ping(rig, change, what):
    gains = np.exp(1j * np.random.default_rng(0).uniform(-0.5, 0.5, rig.mic_count))
    empty, signal = (
        room_capture(rig, gains=gains),
        room_capture(rig, gains=gains, place=(0, 0.2, 0.7), seed=1),
    )
    reference = PingStream(rig).push(empty)[0]
    assert len(PingStream(rig, reference=reference).push(signal)) == 6
    with pytest.raises(ValueError, match=f"since the reference.*{what}"):
        PingStream(rig, reference=reference).push(change(signal))
    with pytest.raises(ValueError, match=f"since the first ping.*{what}"):
        PingStream(rig).push(np.vstack([signal, change(signal)]))


@pytest.mark.parametrize("scale", [100, 1 / 0.0254, 10, 1 / 0.3048, 2.54])
def test_positions_in_another_unit_do_not_fit(healthy, scale):
    assert stopping_fault(healthy, RIG.replace(mics=RIG.mics * scale)).kind == "geometry"


def test_a_speaker_somewhere_else_is_located_and_only_warned_of():
    signal = room_capture(UMA.replace(emitter=[0.16, 0.05, 0]))
    (finding,) = findings(signal, UMA)
    assert finding.kind == "geometry"
    place = json.loads(re.search(r"\[.*\]", finding.message)[0])
    np.testing.assert_allclose(place, [0.16, 0.05, 0], atol=0.02)
    with pytest.warns(UserWarning, match="measure emitter"):
        assert len(PingStream(UMA).push(signal)) == 6


def test_a_speaker_so_far_off_that_ranges_would_be_wrong_stops_the_stream():
    assert "measure emitter" in stopping_fault(room_capture(UMA.replace(emitter=[0.3, 0.05, 0])), UMA).message


@pytest.mark.parametrize("rig", [RIG, LAPTOP], ids=["burst", "chirp"])
def test_a_steady_tone_is_interference(rig):
    signal, frequency = room_capture(rig), rig.carrier - 1234
    tone = 4e-4 * np.sin(2 * np.pi * frequency * np.arange(len(signal)) / rig.sample_rate)
    (finding,) = findings(signal + tone[:, None], rig)
    assert finding.kind == "interference"
    assert float(re.search(r"(\d+) Hz", finding.message)[1]) == pytest.approx(frequency, abs=200)


def test_a_tone_half_as_loud_as_the_direct_wave_withholds_no_ping():
    signal = in_room(UMA)
    tone = np.sin(2 * np.pi * 19_321 * np.arange(len(signal))[:, None] / 48_000 + np.arange(16))
    signal += np.abs(signal).max() / 2 * tone
    assert len(PingStream(UMA).push(signal)) == len(PingStream(UMA, strict=False).push(signal)) >= 5


def test_samples_in_volts_do_not_clip(healthy):
    assert findings(20 * healthy, RIG) == []


@pytest.mark.parametrize("pulse", ["upchirp", "none"])
def test_dead_and_noisy_channels_are_named_with_any_pulse(pulse):
    rig = UMA.replace(pulse=pulse)
    signal = in_room(rig)
    signal[:, 5] *= 1e-3
    signal[:, 10] += (0.05 if pulse == "upchirp" else 0.9) * np.random.default_rng(1).standard_normal(
        len(signal)
    )
    assert [finding[:2] for finding in findings(signal, rig)] == [
        ("dead_channel", [5]),
        ("noisy_channel", [10]),
    ]


@pytest.mark.parametrize("rig", [LAPTOP, GAPLESS])
def test_lost_samples_and_another_interval_show_with_chirps(rig):
    (finding,) = findings(np.delete(in_room(rig, pings=10), np.s_[11_000:11_300], axis=0), rig)
    assert finding.kind == "dropout"
    (finding,) = findings(in_room(rig.replace(ping_interval=0.08)), rig)
    assert (finding.kind, suggested(finding)) == ("ping_interval", {"ping_interval": 0.08})


@pytest.mark.parametrize(
    "keys",
    [{}, {"pulse_length": 0.05}, {"pulse": coded(1)}, {"pulse": "none"}],
    ids=["chirp", "gapless", "WAV", "none"],
)
def test_a_wide_array_is_calibrated(keys):
    rng, rig = np.random.default_rng(2), UMA.replace(**keys)
    gains = 10 ** (rng.uniform(-3, 3, 16) / 20) * np.exp(1j * rng.uniform(-0.3, 0.3, 16))
    order = np.arange(16)[::-1] if rig.pulse == "none" else rng.permutation(16)
    signal = room_capture(rig, gains=gains, colouring=4)[:, order]
    result = calibrate(array_source(signal, rig, "capture"), np.add(REFLECTOR, [0.02, -0.01, 0.03]))
    assert result.order.tolist() == order.tolist()
    errors = result.rig.mic_gains * np.exp(-2j * np.pi * rig.carrier * result.rig.mic_delays) / gains[order]
    assert np.abs(errors / errors.mean() - 1).max() < (0.15 if keys else 0.1)


@pytest.mark.parametrize("rig", [LAPTOP, GAPLESS])
def test_one_microphone_of_two_channels_is_checked_drawn_and_calibrated(tmp_path, cli, rig):
    (tmp_path / "rig.toml").write_text(rig.replace(channels=[1]).to_toml())
    path = save(tmp_path / "a.wav", in_room(rig, place=(0, 0, 0.8)) * [0, 1], 48_000)
    options = path, "--rig", tmp_path / "rig.toml"
    cli("doctor", *options, "--plot", tmp_path / "a.png")
    printed = cli("calibrate", *options, "--reflector", 0, 0, 0.88, "--out", tmp_path / "b.toml").out
    assert float(re.search(r"(\S+) m away", printed)[1]) == pytest.approx(0.8, abs=0.02)
    assert Rig.load(tmp_path / "b.toml") == Rig.load(tmp_path / "rig.toml")
