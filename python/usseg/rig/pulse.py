"""What the emitter sends: the simulator, the player, the ping finder and the matched filter start here."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

KINDS = ("burst", "upchirp", "downchirp", "none")
MAX_PULSE_SAMPLES = 1 << 20
SILENCE = 1e-3
"""Of a file's peak, under which its tail is silence. Dither in a 16-bit file stays below it."""
# A chirp's spectrum is summed from samples this much closer than its band needs, which errs by under 0.1%.
_OVERSAMPLING = 32


@dataclass(frozen=True, eq=False)
class Waveform:
    """A pulse given as samples, which a rig carries with it, so that it needs no other file."""

    sample_rate: float
    samples: np.ndarray

    @classmethod
    def read(cls, path: Path) -> Waveform:
        """The loudest channel of a sound file, less its trailing silence."""
        import soundfile

        if not path.is_file():
            raise ValueError(f"pulse must be {', '.join(KINDS)} or a WAV file, and there is no file {path}")
        try:
            sound, rate = soundfile.read(path, MAX_PULSE_SAMPLES + 1, always_2d=True)
        except soundfile.LibsndfileError as error:
            raise ValueError(f"pulse {path} cannot be read as sound; save it as a WAV file") from error
        if len(sound) > MAX_PULSE_SAMPLES:
            raise ValueError(f"pulse {path} is over {MAX_PULSE_SAMPLES:,} samples long; keep one pulse")
        if not (np.isfinite(sound).all() and sound.any()):
            raise ValueError(f"pulse {path} is silent or holds NaN; it must hold one pulse")
        samples = sound[:, np.square(sound).sum(axis=0).argmax()]
        sounding = np.flatnonzero(np.abs(samples) > SILENCE * np.abs(samples).max())
        return cls(rate, samples[: sounding[-1] + 1])


@dataclass(frozen=True, eq=False)
class Pulse:
    """One ping's sound, from time 0 to `duration` seconds, with a peak of 1. `Rig.emitted` is a rig's."""

    kind: str
    """One of `KINDS`, or "waveform"."""
    duration: float
    carrier: float
    bandwidth: float
    given: Waveform | None = None
    taper: float = 0
    """Seconds over which a chirp fades in, and out. A hard edge would click, and cast false echoes."""

    @property
    def is_coded(self) -> bool:
        """Whether it must be compressed before its echoes can be told apart: a chirp, or a waveform."""
        return self.kind not in ("burst", "none")

    @property
    def description(self) -> str:
        """For messages, as in "a 20-cycle burst at 62000 Hz"."""
        low, high = self.carrier - self.bandwidth / 2, self.carrier + self.bandwidth / 2
        length = f"{1e3 * self.duration:.3g} ms"
        return {
            "burst": f"a {self.duration * self.carrier:g}-cycle burst at {self.carrier:g} Hz",
            "upchirp": f"a {length} chirp from {low:g} to {high:g} Hz",
            "downchirp": f"a {length} chirp from {high:g} to {low:g} Hz",
            "waveform": f"a {length} waveform within {low:g} to {high:g} Hz",
            "none": "no pulse",
        }[self.kind]

    def samples(self, sample_rate: float) -> np.ndarray:
        """The sound at this rate."""
        count = math.ceil(self.duration * sample_rate - 1e-6)
        if self.given is None:
            times = np.arange(count) / sample_rate
            return self._envelope(times) * np.sin(
                2 * np.pi * (self.carrier * times + self._swept_cycles(times))
            )
        size = 2 * count + 2
        frequencies = np.fft.rfftfreq(size, 1 / sample_rate)
        return np.fft.irfft(self.spectrum(frequencies) * sample_rate / 2, size)[:count]

    def spectrum(self, frequencies: np.ndarray) -> np.ndarray:
        """The analytic pulse's Fourier transform, in seconds, at positive frequencies in Hz."""
        offsets = np.asarray(frequencies, float) - self.carrier
        if self.given is not None:
            samples, rate = self.given.samples / np.abs(self.given.samples).max(), self.given.sample_rate
            cycles = (offsets + self.carrier) / rate
            return 2 / rate * _transform(samples, cycles) * (cycles <= 0.5)
        if not self.is_coded:
            return (
                -1j * self.duration * np.sinc(offsets * self.duration) * _turn(-offsets * self.duration / 2)
            )
        count = math.ceil(_OVERSAMPLING * (self.duration * self.bandwidth + 2))
        step = self.duration / count
        times = (np.arange(count) + 0.5) * step
        baseband = -1j * step * self._envelope(times) * _turn(self._swept_cycles(times))
        cycles = offsets * step
        return _transform(baseband, cycles) * _turn(-cycles / 2) * (np.abs(cycles) < 0.5)

    def _envelope(self, times: np.ndarray) -> np.ndarray | float:
        inside = np.minimum(times, self.duration - times)
        return np.sin(np.pi / 2 * (inside / self.taper).clip(0, 1)) ** 2 if self.taper else 1.0

    def _swept_cycles(self, times: np.ndarray) -> np.ndarray:
        """By how many cycles the pulse is ahead of a steady carrier."""
        sweep = {"upchirp": self.bandwidth, "downchirp": -self.bandwidth}.get(self.kind, 0)
        return sweep / 2 * times * (times / (self.duration or 1) - 1)


def _turn(cycles: np.ndarray) -> np.ndarray:
    return np.exp(2j * np.pi * cycles)


def _transform(samples: np.ndarray, cycles: np.ndarray) -> np.ndarray:
    """Σ samples[n] · exp(−2πi · n · cycles) at any frequencies: a series about the nearest bin of an FFT."""
    size = 4 << len(samples).bit_length()
    bins = np.rint(cycles * size)
    middle = (len(samples) - 1) / 2
    rest, places = cycles * size - bins, (np.arange(len(samples)) - middle) / size
    # The phases that are left stay under π/8, so seven terms leave 3e-7.
    terms = np.fft.fft(samples * np.vander(places, 7, increasing=True).T, size)[:, bins.astype(int) % size]
    total = terms[6]
    for n in range(6, 0, -1):
        total = terms[n - 1] + total * (-2j * np.pi / n * rest)
    return total * _turn(-rest * middle / size)
