"""Takes steady tones, such as a power supply's whine, out of each ping's profile.

A tone would raise the noise in every cell and bury faint people. It runs through all the cells, as no echo
does, so the cells that hold no echo give its pitch and each channel's share of it.
"""

import math

import numpy as np

from usseg.dsp import cells
from usseg.rig import Rig

LOOK = 0.5
"""Seconds between searches, while no tone is heard."""
MOST_TONES, REFINEMENTS = 3, 3
CHANCE, CHANCE_OF_ONE = 4.0, 20.0
"""How many echo lengths a tone must fill: the first, and the second over the root of the channels."""
LASTING = 0.7
"""The share of that which is enough for a tone that the last ping had too."""
WORTHWHILE = 0.75
"""The most of the power that may be left. An emitter's ringing fills many cells too, but dies away."""


class ToneFilter:
    """Takes one recording's profiles in order."""

    def __init__(self, rig: Rig) -> None:
        self._period, self._wait = math.ceil(LOOK / rig.ping_interval), 0
        self._echo_cells, self._tones = cells.pulse_length(rig) / cells.cell_seconds(rig), 0

    def clean(self, profile: np.ndarray) -> np.ndarray:
        """The (cells, channels) profile without its tones. With none, it is the same array."""
        if self._wait:
            self._wait -= 1
            return profile
        least = (CHANCE + CHANCE_OF_ONE / math.sqrt(profile.shape[1])) * self._echo_cells
        earlier, self._tones = self._tones, 0
        while self._tones < MOST_TONES:
            pitch, filled = _strongest(profile)
            if not filled > least * (LASTING if self._tones < earlier else 1):
                break
            rest = _without(profile, pitch)
            if _usual_power(rest) > WORTHWHILE * _usual_power(profile):
                break
            profile, self._tones = rest, self._tones + 1
        self._wait = 0 if self._tones or earlier else self._period - 1
        return profile


def _strongest(profile: np.ndarray) -> tuple[float, float]:
    """The likeliest tone's radians a cell, and how many cells' worth it makes up, each counting alike."""
    even = profile / np.sqrt(cells.cell_power(profile) + 1e-36)[:, None]
    size = 2 << len(profile).bit_length()
    power = cells.cell_power(np.ascontiguousarray(np.fft.fft(even, size, axis=0)))
    return 2 * np.pi * int(power.argmax()) / size, float(power.max()) / len(profile)


def _usual_power(profile: np.ndarray) -> float:
    return math.exp(np.log(cells.cell_power(profile) + 1e-36).mean())


def _without(profile: np.ndarray, pitch: float) -> np.ndarray:
    """Least squares for a tone near that pitch, in which a cell counts less the more else it holds."""
    numbers, rest = np.arange(len(profile), dtype=np.float32), profile
    for refinement in range(REFINEMENTS + 1):
        power = np.convolve(cells.cell_power(rest), np.ones(5, np.float32), "same")
        weights = 1 / (power + np.partition(power, len(power) // 4)[len(power) // 4] + 1e-36)
        weights /= weights.sum()
        offsets = numbers - weights @ numbers
        wave = np.exp(np.complex64(1j * pitch) * offsets)
        shares, slopes = (weights * wave.conj() * [np.ones_like(offsets), offsets]) @ profile
        if refinement < REFINEMENTS:
            step = np.vdot(shares, slopes).imag / (
                np.vdot(shares, shares).real * (weights @ offsets**2) + 1e-36
            )
            pitch += float(step)
        rest = profile - wave[:, None] * shares
    return rest
