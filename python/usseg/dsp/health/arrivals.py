"""When, how strongly and in what phase one sound reaches each channel."""

from typing import NamedTuple

import numpy as np

from usseg.dsp.compression import matched_gains
from usseg.dsp.health.spectra import band_spectra, in_time, matched_filter, rig_band
from usseg.rig import Rig

_SPARE_CELLS = 8


class Arrival(NamedTuple):
    """One value a channel, each relative to a common but arbitrary origin."""

    levels: np.ndarray
    """Amplitudes."""
    phases: np.ndarray
    """How late the carrier is, in its periods: precise, but known only up to whole periods."""
    lags: np.ndarray
    """How late the envelope is, in periods of the carrier: coarse, but unambiguous."""
    clutter: np.ndarray
    """Against each level, the greatest within reach that is not part of the same peak."""


def wrapped(periods: np.ndarray) -> np.ndarray:
    """Periods less the nearest whole number."""
    return periods - np.round(periods)


def mean_phase(periods: np.ndarray) -> np.ndarray:
    """The circular mean along the last axis, in periods."""
    angles = (2 * np.pi * wrapped(periods)).astype(np.float32)  # whose sines are ten times as fast
    return np.arctan2(np.sin(angles).sum(axis=-1), np.cos(angles).sum(axis=-1)) / (2 * np.pi)


def centred_phases(periods: np.ndarray) -> np.ndarray:
    """Phases in periods, from −0.5 to 0.5 about their circular mean along the last axis."""
    return wrapped(periods - mean_phase(periods)[..., None])


def flight(rig: Rig, sources: np.ndarray) -> np.ndarray:
    """Periods of the carrier that sound takes from (..., 3) points to each microphone."""
    squares = (
        np.vecdot(sources, sources)[..., None] + np.vecdot(rig.mics, rig.mics) - 2 * sources @ rig.mics.T
    )
    return np.sqrt(np.maximum(squares, 0)) / rig.wavelength


def crossing_time(rig: Rig) -> float:
    """The most seconds by which two channels can differ on one sound."""
    return float(np.linalg.norm(np.ptp(rig.mics, axis=0)) / rig.speed_of_sound + np.ptp(rig.mic_delays))


def compress(blocks: np.ndarray, rig: Rig) -> tuple[np.ndarray, np.ndarray]:
    """Seconds, and the matched filter's `baseband`, summed over (pings, samples, channels)."""
    if rig.emitted.is_coded and blocks.shape[1] == rig.block_length:
        # The echoes of a long pulse end in the next block, as the last one's do in this.
        blocks = np.tile(blocks, (2, 1))
    frequencies, spectra = band_spectra(blocks, rig, *rig_band(rig))
    if rig.emitted.is_coded:
        gains = matched_gains(rig.emitted, frequencies)[0][:, None]
    else:
        # Soft edges keep one arrival's sidelobes off the next.
        gains = matched_filter(rig, frequencies) * np.sqrt(np.hanning(len(frequencies) + 2)[1:-1, None])
    # A ping starts anywhere within its first sample, which turns its carrier.
    turns = np.exp(-1j * np.angle(np.einsum("pfc,fc->p", spectra, spectra[0].conj())))
    return baseband(frequencies, np.tensordot(turns, spectra, 1) * gains, rig)


def baseband(frequencies: np.ndarray, spectra: np.ndarray, rig: Rig) -> tuple[np.ndarray, np.ndarray]:
    """Seconds, and a band's complex (times, channels) with the carrier taken out."""
    times, waves = in_time(frequencies, spectra)
    return times, waves * np.exp(2j * np.pi * (frequencies[0] - rig.carrier) * times)[:, None]


def find_arrival(times: np.ndarray, waves: np.ndarray, rig: Rig, due: float, reach: float) -> Arrival:
    """Each channel's first strong peak in `baseband` waves, within `reach` seconds of `due`."""
    near = np.abs(times - due) <= reach
    times, waves, levels = times[near], waves[near], np.abs(waves[near])
    before, level, after = levels[:-2], levels[1:-1], levels[2:]
    peaks = np.argmax((level >= np.maximum(before, after)) & (level >= 0.6 * level.max(axis=0)), axis=0)
    at = peaks, np.arange(rig.mic_count)
    bend = np.maximum(2 * level[at] - before[at] - after[at], 1e-30)
    offsets = np.clip((after[at] - before[at]) / (2 * bend), -0.5, 0.5)
    turns = np.angle(waves[1:][at]) + offsets * np.angle(waves[2:][at] * waves[at].conj()) / 2
    seconds = times[peaks + 1] + offsets * (times[1] - times[0])
    width = 2 / rig.bandwidth + (0 if rig.emitted.is_coded else rig.emitted.duration)
    clutter = np.max(levels * (np.abs(times[:, None] - seconds) > width), axis=0) / (level[at] + 1e-30)
    return Arrival(level[at] + bend * offsets**2 / 2, -turns / (2 * np.pi), seconds * rig.carrier, clutter)


def measure_direct(blocks: np.ndarray, rig: Rig, due: float | None = None) -> Arrival:
    """The direct wave in blocks that start at emission, or else with it near `due` seconds."""
    due = flight(rig, rig.emitter).mean() / rig.carrier if due is None else due
    reach = crossing_time(rig) + _SPARE_CELLS / rig.bandwidth
    end = round((due + 2 * reach + rig.emitted.duration) * rig.sample_rate)
    return find_arrival(*compress(blocks[:, :end], rig), rig, due, reach)
