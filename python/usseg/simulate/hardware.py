"""What a real rig has beyond its `Rig` file: a mounting, an imperfect emitter and imperfect microphones."""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np

from usseg.rig import Rig
from usseg.simulate.limits import check_ranges
from usseg.simulate.shapes import rotation

SIDELOBES = 0.03
"""The emitter's relative pressure far from its axis."""
_RING_DOWN_CYCLES = 64
_RESONANCES = 5


def lead_time(rig: Rig) -> float:
    """Seconds before its emission at which a band-limited pulse first shows on any channel."""
    return 6 / rig.bandwidth + max(0.0, -float(rig.mic_delays.min()))


def ring_time(rig: Rig) -> float:
    """Seconds after a pulse's end by which the emitter is still, and the sound has crossed the array."""
    across = 1.2 * np.linalg.norm(rig.mics, axis=1).max() / rig.speed_of_sound + max(rig.mic_delays.max(), 0)
    return float(across) + (16 / rig.bandwidth if rig.emitted.is_coded else _RING_DOWN_CYCLES / rig.carrier)


@dataclass(frozen=True)
class Hardware:
    """One built and mounted rig. Pressures are relative to the burst's, on axis at 1 m."""

    height: float = 1.0
    """Metres from the floor to the array."""
    tilt: float = 0.0
    """Degrees that it looks down."""
    roll: float = 0.0
    """Degrees about its line of sight."""
    beam_width: float = 80.0
    """The emitter's full width at half pressure, in degrees."""
    ringing: float = 12.0
    """The emitter's quality factor; 0 gives a square burst."""
    detuning: float = 0.0
    """The emitter's resonance above the carrier, as a fraction of it."""
    direct: float = 1.5
    """The direct wave's pressure at the nearest microphone."""
    gain: float = 0.2
    """The recorded amplitude of unit pressure, where full scale is 1."""
    noise: float = -70.0
    """Each microphone's noise within the rig's band, in dB."""
    gain_spread: float = 1.0
    """The standard deviation of the microphones' sensitivities, in dB."""
    phase_spread: float = 6.0
    """The standard deviation of their phases, in degrees."""
    dead_channels: tuple[int, ...] = ()
    """Channels that record only noise."""
    clock_error: float = 30.0
    """Parts per million by which the ping interval is long."""
    seed: int = 0
    """Chooses each microphone's error, and the speaker's colouring."""
    colouring: float = 4.0
    """A coded pulse's speaker has peaks and dips with this standard deviation in dB, and no `ringing`."""
    flutter: float = 0.0
    """The direct wave's RMS fluctuation, over its mean."""
    settling: float = 0.0
    """Seconds at the start of a stream for which its gain is wrong."""

    def __post_init__(self) -> None:
        check_ranges(self, height=(0, 30), beam_width=(5, 360), ringing=(0, 30), clock_error=(-5000, 5000))
        check_ranges(self, gain=(0, 10), noise=(-300, 0), tilt=(-90, 90), colouring=(0, 20))
        check_ranges(self, flutter=(0, 1), settling=(0, 60))

    def mounted_as(self, rig: Rig) -> Hardware:
        """With the height and the tilt that the rig states, where it does."""
        if rig.height is not None:
            return dataclasses.replace(self, height=rig.height, tilt=rig.tilt)
        return dataclasses.replace(self, tilt=rig.tilt) if rig.tilt else self

    def placement(self) -> tuple[np.ndarray, np.ndarray]:
        """The 3 × 3 rotation, and the shift after it, from the room's frame to the array's."""
        turn = rotation(2, self.roll) @ rotation(0, 90 + self.tilt)
        return turn, -turn[:, 2] * self.height

    def ping_clock(self, rig: Rig, seed: int) -> tuple[float, float]:
        """When a recording's first ping leaves, and the true interval, in seconds."""
        interval = rig.ping_interval * (1 + 1e-6 * self.clock_error)
        return lead_time(rig) + np.random.default_rng([seed, 0]).uniform(0.04, 0.2) * interval, interval

    @property
    def sharpness(self) -> float:
        """How fast the beam's logarithm falls with the cosine to its axis."""
        return math.log((1 - SIDELOBES) / (0.5 - SIDELOBES)) / (
            1 - math.cos(math.radians(self.beam_width / 2))
        )

    def beam(self, cosines: np.ndarray) -> np.ndarray:
        """The emitter's relative pressure in directions with these cosines to its axis."""
        return SIDELOBES + (1 - SIDELOBES) * np.exp(self.sharpness * (cosines - 1))

    def emitter_response(self, rig: Rig, frequencies: np.ndarray) -> np.ndarray:
        """The complex gain at frequencies in Hz: a resonator's for a burst, a speaker's for a coded pulse."""
        if not rig.emitted.is_coded:
            return 1 / (1 + 2j * self.ringing * (frequencies / rig.carrier - 1 - self.detuning))
        rng = np.random.default_rng([self.seed, 1])
        centres = rig.carrier + rig.bandwidth * rng.uniform(-0.6, 0.6, (_RESONANCES, 1))
        widths = rig.bandwidth * rng.uniform(0.15, 0.6, (_RESONANCES, 1))
        roots = 10 ** (self.colouring * rng.standard_normal((_RESONANCES, 1)) / 40)

        def equaliser(at: np.ndarray) -> np.ndarray:
            """Minimum-phase, as a real speaker nearly is."""
            away = 2j * (at - centres) / widths
            return np.prod((roots + away) / (1 / roots + away), axis=0)

        in_band = equaliser(rig.carrier + rig.bandwidth * np.linspace(-0.5, 0.5, 64))
        return equaliser(frequencies) / np.abs(in_band).max()

    def sensitivities(self, rig: Rig) -> np.ndarray:
        """Each channel's complex gain, including the one that the rig's calibration states."""
        if not set(self.dead_channels) <= set(range(rig.mic_count)):
            raise ValueError(f"dead_channels must be from 0 to {rig.mic_count - 1}, not {self.dead_channels}")
        level, phase = np.random.default_rng(self.seed).standard_normal((2, rig.mic_count))
        gains = 10 ** (self.gain_spread * level / 20) * np.exp(1j * np.radians(self.phase_spread * phase))
        gains[list(self.dead_channels)] = 0
        return self.gain * rig.mic_gains * gains

    def noise_level(self, rig: Rig, bandwidth: float) -> float:
        """The recorded RMS noise in `bandwidth` Hz."""
        return self.gain * 10 ** (self.noise / 20) * math.sqrt(bandwidth / rig.bandwidth / 2)
