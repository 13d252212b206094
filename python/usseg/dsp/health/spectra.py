"""The transforms that the checks share. A cell is 1/bandwidth seconds, the finest detail in the band."""

from functools import lru_cache
from itertools import pairwise

import numpy as np

from usseg.rig import Rig

OVERSAMPLING = 4
_FRAME_CELLS = 32
_MOST_TONES = 3


def band_spectra(samples: np.ndarray, rig: Rig, low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
    """The frequencies in a band, and there the padded transforms of (..., samples, channels), at most 1."""
    size = max(_padded(2 * samples.shape[-2]), _padded(16 * rig.sample_rate / (high - low)))
    frequencies = np.fft.rfftfreq(size, 1 / rig.sample_rate)
    band = slice(*np.searchsorted(frequencies, [low, high]))
    spectra = np.fft.rfft(samples, size, axis=-2)[..., band, :]
    # Scaled, or float32 would overflow in their fourth powers.
    return frequencies[band], spectra / (np.abs(spectra).max() or 1)


def rig_band(rig: Rig) -> tuple[float, float]:
    """Its edges in Hz."""
    return rig.carrier - rig.bandwidth / 2, rig.carrier + rig.bandwidth / 2


def matched_filter(rig: Rig, frequencies: np.ndarray) -> np.ndarray:
    """What compresses the rig's pulse at `band_spectra`'s frequencies: (frequencies, 1), at most 1."""
    return _matched_filter(rig.in_mic_order, frequencies[0], frequencies[-1], len(frequencies))


@lru_cache(maxsize=16)
def _matched_filter(rig: Rig, low: float, high: float, count: int) -> np.ndarray:
    spectrum = rig.emitted.spectrum(np.linspace(low, high, count)).conj()
    return (spectrum / np.abs(spectrum).max()).astype(np.complex64)[:, None]


def in_time(frequencies: np.ndarray, spectra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Seconds, from negative to positive, and a band's complex (times, channels), shifted down to 0 Hz."""
    size = _padded(OVERSAMPLING * len(spectra))
    times = (np.arange(size) - size // 2) / size / (frequencies[1] - frequencies[0])
    return times, np.fft.fftshift(np.fft.ifft(spectra, size, axis=0), axes=0)


def power_in_time(frequencies: np.ndarray, spectra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`in_time`'s power, summed over the channels."""
    times, waves = in_time(frequencies, spectra)
    return times, np.einsum("ij,ij->i", waves, waves.conj()).real


def power_spectra(samples: np.ndarray, rig: Rig) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Frequencies, and the raw samples' power against a full-scale sine: its mean, and its steady part."""
    size = min(
        _padded(_FRAME_CELLS * rig.sample_rate / rig.bandwidth), min(rig.block_length, len(samples)) // 8
    )
    window = np.hanning(max(size, 4) + 2)[1:-1].astype(np.float32)
    padded = np.pad(samples, [(0, max(len(window) - len(samples), 0)), (0, 0)])
    frames = np.lib.stride_tricks.sliding_window_view(padded, len(window), axis=0)[:: len(window) // 2]
    power = np.abs(np.fft.rfft(frames * (window * 2 / window.sum()))) ** 2  # (frames, channels, frequencies)
    # Pulses barely lift a geometric mean, and Euler's constant makes it noise's true power.
    steady = np.exp(np.log(power + 1e-30).mean(axis=0) + np.euler_gamma)
    return np.fft.rfftfreq(len(window), 1 / rig.sample_rate), power.mean(axis=(0, 1)), steady.mean(axis=0)


def without_tones(samples: np.ndarray, rig: Rig) -> np.ndarray:
    """(samples, channels) less the strongest steady tones near the band."""
    cleaned, seconds = samples.copy(), np.arange(len(samples)) / rig.sample_rate
    stretches = min(7 * (1 + len(samples) // rig.block_length), len(samples))
    edges = np.linspace(0, len(samples), stretches + 1).astype(int)
    for _ in range(_MOST_TONES * bool(len(samples))):
        loudest = cleaned[:, [np.einsum("ij,ij->j", cleaned, cleaned).argmax()]]
        frequency = _peak(*band_spectra(loudest, rig, rig.carrier / 2, rig.carrier + rig.bandwidth))
        angles = (2 * np.pi * (frequency * seconds % 1)).astype(np.float32)
        waves = np.stack([np.cos(angles), np.sin(angles)])
        # The median stretch holds the tone, but no pulse.
        parts = [waves[:, a:b] @ cleaned[a:b] * (2 / (b - a)) for a, b in pairwise(edges.tolist())]
        cleaned -= waves.T @ np.median(parts, axis=0)
    return cleaned


def _peak(frequencies: np.ndarray, spectra: np.ndarray) -> float:
    """The strongest frequency, between bins: the top of a parabola through three."""
    levels = np.pad(np.abs(spectra[:, 0]), 1, "reflect")
    best = int(levels[1:-1].argmax())
    before, top, after = levels[best : best + 3].tolist()
    shift = (after - before) / (2 * (2 * top - before - after) or 1)
    return float(np.interp(best + shift, np.arange(len(frequencies)), frequencies))


def _padded(count: float) -> int:
    return 1 << (int(count) - 1).bit_length()
