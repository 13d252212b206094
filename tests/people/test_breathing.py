"""Breathing rates, from scripted cues."""

import numpy as np
import pytest

from usseg.frontend.cues import SHAPE
from usseg.people.breathing import HOLD, BreathCounter
from usseg.people.vouching import VOUCHED, Voucher
from usseg.reference.cues import FIELDS

CHEST, FAN = (0, 0, 2), (1.6, 0, 1.2)


def breathe(turns, interval=0.05, pace=0, lost=()):
    """`turns` maps a place to the radians by which its echo turns at each ping."""
    cues = np.zeros((len(next(iter(turns.values()))), *SHAPE), np.float32)
    for column, (place, radians) in enumerate(turns.items()):
        cues[:, :3, column] = place
        for name, value in {"moving": 5, "heard": 5, "turn": radians, "drift": radians, "filled": 1}.items():
            cues[:, FIELDS.index(name), column] = value
    counter, pings = BreathCounter(interval), [n for n in range(len(cues)) if n not in lost]
    return [counter.update(n * interval, [pace * n * interval, 0, 2], cues[n]) for n in pings]


def breaths(rate, seconds=32, interval=0.05):
    phases = 2 * np.pi * rate / 60 * np.arange(0, seconds, interval)
    return (
        0.5 * np.sin(phases)
        + 0.15 * np.sin(2 * phases)
        + np.random.default_rng(0).normal(0, 0.3, len(phases))
    )


@pytest.mark.parametrize(("rate", "interval"), [(6, 0.05), (12.6, 0.05), (17, 0.2), (35, 0.025)])
def test_a_rate_is_right_through_noise_a_harmonic_and_lost_pings(rate, interval):
    rates = breathe({CHEST: breaths(rate, interval=interval)}, interval, lost=range(50, 60))
    assert rates[len(rates) // 4] is None and rates[-1] == pytest.approx(rate, abs=0.3)


def test_what_sways_at_the_same_range_but_elsewhere_does_not_count():
    assert breathe({CHEST: 0.3 * breaths(14), FAN: breaths(25)})[-1] == pytest.approx(14, abs=0.3)


def test_a_rate_outlasts_a_pause_but_not_an_end():
    rates = breathe({CHEST: np.r_[breaths(15, 40), np.zeros(round(20 * (32 + HOLD)))]})
    assert rates[20 * 50] == pytest.approx(15, abs=0.7) and rates[-1] is None


def test_a_rate_is_counted_afresh_after_a_long_absence():
    rates = breathe({CHEST: breaths(15, 260)}, lost=range(300, 4700))
    assert not any(rates[:600]) and rates[-1] == pytest.approx(15, abs=0.5)


def test_noise_silence_and_a_walker_have_no_rate():
    noise = np.random.default_rng(0).normal(0, 0.5, 2400)
    assert not any(
        breathe({CHEST: noise}) + breathe({CHEST: 0 * noise}) + breathe({CHEST: breaths(15)}, pace=0.3)
    )


def test_slow_noise_seldom_passes_for_breathing():
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(0, 1, 12_000))
    rates = breathe({CHEST: np.fft.irfft(spectrum * (60 * np.fft.rfftfreq(12_000, 0.05) < 55))})
    assert np.mean([rate is not None for rate in rates]) < 0.1


def test_someone_may_breathe_until_they_have_been_still_for_long_with_no_rate():
    counter, silence = BreathCounter(0.2), np.zeros(SHAPE, np.float32)
    told = [counter.update(0.2 * n, [n // 400, 0, 2], silence) or counter.may_breathe for n in range(420)]
    assert told[200] and not told[300] and told[410]


@pytest.mark.parametrize(
    ("logit", "is_breathing", "told"), [(0, True, VOUCHED), (0, False, 0), (-2, True, -2)]
)
def test_plain_breathing_speaks_only_for_a_track_that_is_in_doubt(logit, is_breathing, told):
    voucher, cues = Voucher(0.05), np.zeros(SHAPE, np.float32)
    cues[[FIELDS.index(name) for name in ("z", "moving", "heard", "filled")], 0] = 0.5, 5, 5, 1
    turns = breaths(15, 20) if is_breathing else np.random.default_rng(0).normal(0, 0.5, 400)
    for ping, turn in enumerate(turns):
        cues[[FIELDS.index("turn"), FIELDS.index("drift")], 0] = turn
        voucher.hear(0.05 * ping, cues.copy())
        voucher.vouch(tracks := [[-9, 0, 0, 2], [logit, 0, 0, 0.5]])
    assert [track[0] for track in tracks] == [-9, told]
