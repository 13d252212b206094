"""The air: its speed of sound, absorption and turbulence."""

import math
from dataclasses import dataclass

import numpy as np

from usseg.simulate.limits import check_ranges

_ZERO_CELSIUS = 273.15
_ROOM_KELVIN = 293.15
_EDDIES = 6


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

    def __post_init__(self) -> None:
        check_ranges(self, temperature=(-20, 50), drift=(-10, 10), humidity=(0, 100), turbulence=(0, 0.01))

    def speed_factor(self, times: np.ndarray) -> np.ndarray:
        """The speed of sound at each time in seconds, over its speed at 20 °C."""
        return np.sqrt((_ZERO_CELSIUS + self.temperature + self.drift * times / 60) / _ROOM_KELVIN)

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


class Eddies:
    """A random field of unit variance that changes over about half a metre and a second."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._wavenumbers = rng.normal(0, 2.5, (_EDDIES, 3)).astype(np.float32)
        self._rates = rng.normal(0, 2.0, (_EDDIES, 1))
        self._phases = rng.uniform(0, 2 * np.pi, (_EDDIES, 1))

    def at(self, points: np.ndarray, times: np.ndarray, pings: np.ndarray) -> np.ndarray:
        """Its value at (3, n) points, each at the time in seconds that its entry in `pings` indexes."""
        phases = ((self._rates * times + self._phases) % (2 * np.pi)).astype(np.float32)
        waves = np.cos(self._wavenumbers @ points + phases.take(pings, axis=1))
        return waves.sum(axis=0) * math.sqrt(2 / _EDDIES)
