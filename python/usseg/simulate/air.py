"""The air: its speed of sound, absorption and turbulence."""

import math
from dataclasses import dataclass

import numpy as np

from usseg.simulate.limits import check_ranges

_ZERO_CELSIUS = 273.15
_ROOM_KELVIN = 293.15
_EDDIES = 6
# Air that creeps has this many quick tones in each eddy, so that none stands out as breathing would, and as
# many slow ones, between these rates in radians a second.
_TONES, _SLOW_RATES = 16, (1 / 1800, 0.3)


@dataclass(frozen=True)
class Air:
    """The air during one recording."""

    temperature: float = 20.0
    """°C at the start. The rig's `speed_of_sound` is taken to hold at 20 °C."""
    drift: float = 0.0
    """°C a minute."""
    humidity: float = 50.0
    """Relative, in percent."""
    turbulence: float = 40e-6
    """The RMS wander of a 1 m path's length, in metres. It grows with the root of the length."""
    gusts: float = 2.0
    """How fast it wanders: the RMS of its spectrum's rates, in radians a second."""
    creep: float = 0.0
    """The RMS change of a 1 m path's length in ten minutes, beyond that: a random walk that levels off."""
    swing: float = 30.0
    """°C from the start at which the drift turns back."""

    @classmethod
    def lived_in(cls, rng: np.random.Generator) -> Air:
        """Indoor air, drawn around `MEASURED_AIR`."""
        unrest, pace, slow, warming = rng.lognormal(0, [0.45, 0.3, 0.45, 0.9]).tolist()
        return cls(
            rng.uniform(16, 28),
            float(rng.choice([-1, 1])) * warming * MEASURED_AIR.drift,
            rng.uniform(25, 75),
            unrest * MEASURED_AIR.turbulence,
            pace * MEASURED_AIR.gusts,
            slow * MEASURED_AIR.creep,
            rng.uniform(0.5, 4),
        )

    def __post_init__(self) -> None:
        check_ranges(self, temperature=(-20, 50), drift=(-10, 10), humidity=(0, 100), turbulence=(0, 0.01))
        check_ranges(self, gusts=(0, 100), creep=(0, 0.01), swing=(0.01, 30))

    def speed_factor(self, times: np.ndarray) -> np.ndarray:
        """The speed of sound at each time in seconds, over its speed at 20 °C."""
        warming = self.swing * np.sin(self.drift * times / 60 / self.swing)
        return np.sqrt((_ZERO_CELSIUS + self.temperature + warming) / _ROOM_KELVIN)

    def absorption(self, frequency: float) -> float:
        """Attenuation in dB/m at a frequency in Hz, by ISO 9613-1 at sea level."""
        kelvin = _ZERO_CELSIUS + self.temperature
        warmth = kelvin / _ROOM_KELVIN
        vapour = self.humidity * 10 ** (4.6151 - 6.8346 * (273.16 / kelvin) ** 1.261)
        oxygen = 24 + 4.04e4 * vapour * (0.02 + vapour) / (0.391 + vapour)
        nitrogen = (9 + 280 * vapour * math.exp(-4.170 * (warmth ** (-1 / 3) - 1))) / math.sqrt(warmth)
        relaxation = sum(
            weight * math.exp(-energy / kelvin) / (corner + frequency**2 / corner)
            for weight, energy, corner in ((0.01275, 2239.1, oxygen), (0.1068, 3352.0, nitrogen))
        )
        return 8.686 * frequency**2 * (1.84e-11 * math.sqrt(warmth) + relaxation / warmth**2.5)


MEASURED_AIR = Air(drift=0.0027, turbulence=67.5e-6, gusts=4.0, creep=152e-6)
"""Fitted to one still room, in which a 4 m path wandered by 135 µm and drifted by 280 ppm an hour."""


class Wavering:
    """Sums of complex tones with random phases, along the last axis of `rates` in radians a second."""

    def __init__(self, rates: np.ndarray, sizes: np.ndarray, rng: np.random.Generator) -> None:
        self._rates, self._sizes, self._phases = rates, sizes, rng.uniform(0, 2 * np.pi, rates.shape)

    def at(self, times: np.ndarray) -> np.ndarray:
        """Each sum at (times,) seconds, with time as the first axis."""
        angles = ((np.multiply.outer(times, self._rates) + self._phases) % (2 * np.pi)).astype(np.float32)
        return np.vecdot(self._sizes, np.cos(angles)) + 1j * np.vecdot(self._sizes, np.sin(angles))


class Eddies:
    """How much longer a 1 m path is, as plane waves about half a metre across that waver."""

    def __init__(self, air: Air, rng: np.random.Generator) -> None:
        self.wavenumbers = (rng.normal(0, 2.5, (_EDDIES, 3)) / (2 * np.pi)).astype(np.float32)
        """(eddies, 3), in cycles a metre."""
        tones = _TONES if air.creep else 1
        sizes = np.full(tones, air.turbulence / math.sqrt(tones))
        self._quick = Wavering(rng.normal(0, air.gusts, (_EDDIES, tones)), sizes, rng)
        # A random walk's power in each step of the rate's logarithm falls as the rate.
        step = math.log(_SLOW_RATES[1] / _SLOW_RATES[0]) / tones
        rates = _SLOW_RATES[0] * np.exp(step * (np.arange(tones) + rng.random((_EDDIES, tones))))
        self._slow = Wavering(rates, air.creep * np.sqrt(step / rates / (np.pi * 600)), rng)
        self._start = self._slow.at(np.zeros(1))

    def at(self, times: np.ndarray) -> np.ndarray:
        """Each wave's amplitude in metres and phase in cycles, (times, eddies, 2) float32."""
        waves = (self._quick.at(times) + self._slow.at(times) - self._start) * math.sqrt(2 / _EDDIES)
        return np.stack([np.abs(waves), np.angle(waves) / (2 * np.pi)], axis=-1, dtype=np.float32)
