"""A breathing rate, from how the echoes around a still person turn from ping to ping."""

import math
from collections.abc import Sequence

import numpy as np

from usseg.reference.cues import FIELDS

WINDOW, SHORTEST = 30.0, 16.0
"""Seconds of stillness that a rate is taken over, and the fewest that give one."""
PERIOD, HOLD = 2.0, 20.0
"""Seconds between estimates, and for which a clear one stands, as through a pause."""
WANDER = 0.5
"""Metres by which a still person's centre may seem to move."""
SLOWEST, FASTEST = 5.0, 42.0
"""Breaths a minute."""
CLEAR = 0.36
"""The share of the motion's power that must lie near one rate."""
OVER_NOISE, OVER_RIVALS = 5, 3
"""How many times the median, and the mean at other rates of breathing, the power there must be. Noise alone
often has that share in the wide band around a high rate."""
REACH, SLICE, SLICES = 0.45, 0.15, 60
"""Metres around a centre in which cues count, and of a slice of range that shares a mean; and the slices."""
_RATES = 4096
_TURNS = [FIELDS.index(name) for name in ("turn", "drift")]
_LEVELS = [FIELDS.index(name) for name in ("moving", "heard")]
_FILLED = FIELDS.index("filled")


class BreathCounter:
    """One person's."""

    def __init__(self, interval: float, clear: float = CLEAR) -> None:
        self._interval, self._clear = interval, clear
        self._anchor: Sequence[float] = (math.inf,) * 3
        self._last = self._settled = self._until = -math.inf
        self._rate = 0.0

    def update(self, time: float, centre: Sequence[float], cues: np.ndarray) -> float | None:
        """Take the next ping's cues, and return the `rate`."""
        unheard, self._last = time - self._last, time
        if unheard > SHORTEST / 2 or math.dist(centre, self._anchor) > WANDER:
            self._anchor, self._settled, self._due, self._until = centre, time, time + SHORTEST, -math.inf
            self._times, self._speeds, self._waiting = np.empty(0), np.empty((0, 2 * SLICES)), []
        self._waiting.append((time, cues))
        if time >= self._due:
            self._anchor, self._due = centre, time + PERIOD
            if rate := self._estimate(time):
                self._rate, self._until = rate, time + HOLD
        return self.rate

    @property
    def rate(self) -> float | None:
        """Breaths a minute at the last ping, or None if that is not clear."""
        return self._rate if self._last < self._until else None

    @property
    def may_breathe(self) -> bool:
        """Whether there is a rate, or has been too little stillness to expect one."""
        return self._last < max(self._until, self._settled + WINDOW + HOLD)

    def _estimate(self, time: float) -> float | None:
        times, cues = zip(*self._waiting, strict=True)
        is_recent, self._waiting = self._times > time - WINDOW, []
        self._times = np.append(self._times[is_recent], times)
        self._speeds = np.vstack([self._speeds[is_recent], radial_speeds(np.array(cues), self._anchor)])
        # Pings that were lost stay 0.
        rows = np.rint((self._times - self._times[0]) / self._interval).astype(int)
        heard = self._speeds[:, self._speeds.any(axis=0)]
        even = np.zeros((rows[-1] + 1, heard.shape[1]))
        even[rows] = heard - heard.mean(axis=0)
        return breathing_rate(even, self._interval, self._clear) if even.any() else None


def radial_speeds(cues: np.ndarray, centre: Sequence[float]) -> np.ndarray:
    """(pings, 2 SLICES), in any unit: each slice's mean turn and drift, from (pings, fields, cues)."""
    pings, columns = np.nonzero(cues[:, _FILLED])
    found = cues[pings, :, columns]  # (n, fields)
    nearness = np.exp(-np.sum((found[:, :3] - centre) ** 2, axis=1, keepdims=True) / (2 * REACH**2))
    weights = nearness * (nearness > 0.1) * np.exp(found[:, _LEVELS].clip(max=12) / 2)
    slices = (np.linalg.norm(found[:, :3], axis=1) / SLICE).astype(int).clip(max=SLICES - 1)
    places = (2 * (SLICES * pings + slices)[:, None] + [0, 1]).ravel()
    turned, mass = (
        np.bincount(places, part.ravel(), 2 * SLICES * len(cues))
        for part in (weights * np.sin(found[:, _TURNS]), weights)
    )
    return (turned / (mass + 2)).reshape(len(cues), -1)


def breathing_rate(speeds: np.ndarray, interval: float, clear: float = CLEAR) -> float | None:
    """Breaths a minute, from (evenly spaced pings, places) speeds. None if no one rate stands out."""
    spectrum = np.fft.rfft(_shared_motion(speeds, interval), _RATES)
    rates = 60 * np.fft.rfftfreq(_RATES, interval)
    is_heard = (rates > 0.6 * SLOWEST) & (rates < 2 * FASTEST)
    power = np.abs(spectrum) ** 2 * is_heard
    peak = rates[power.argmax()]
    is_near = np.abs(rates - peak) < max(peak / 4, 2.5)
    if not SLOWEST <= peak <= FASTEST or not power[is_near].sum() > clear * power.sum():
        return None
    rivals = power[is_heard & (rates < FASTEST) & ~is_near].mean()
    if power[is_near].mean() < max(OVER_NOISE * np.median(power[is_heard]), OVER_RIVALS * rivals):
        return None
    # Breaths are uneven, so they are counted by the phase of what lies around the peak.
    middle = np.average(rates[is_near], weights=power[is_near])
    turning = np.fft.ifft(spectrum * np.exp(-(((rates - middle) / max(middle / 4, 2)) ** 2) / 2), _RATES)
    steps = turning[1 : len(speeds)] * turning[: len(speeds) - 1].conj()
    weights = np.minimum(np.abs(steps), np.median(np.abs(steps)))
    return float(np.average(np.angle(steps), weights=weights) * 60 / (2 * np.pi * interval))


def _shared_motion(speeds: np.ndarray, interval: float) -> np.ndarray:
    """The mix of the places that stands highest over their noise, at the rates of breathing."""
    spectra, rates = np.fft.rfft(speeds, axis=0), 60 * np.fft.rfftfreq(len(speeds), interval)
    power = np.abs(spectra) ** 2
    noise = (
        np.median(power[(rates > 0.6 * SLOWEST) & (rates < 2 * FASTEST)], axis=0) + 1e-3 * power.mean(0).max()
    )
    whitened = spectra[(rates > 0.6 * SLOWEST) & (rates < FASTEST)] / np.sqrt(noise)
    return speeds @ (np.linalg.eigh((whitened.conj().T @ whitened).real)[1][:, -1] / np.sqrt(noise))
