"""The rig: its geometry, its pulse and the image's axes."""

import dataclasses
import math
import os
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from usseg.rig.file import FORMAT_VERSION, blaming_rig_file, find_rig_file, read_keys
from usseg.rig.keys import DEFAULTS, OPTIONAL, frozen, override, parse_keys
from usseg.rig.pulse import KINDS, Pulse, Waveform

MAX_BLOCK_SAMPLES = 1 << 20
MAX_BLOCK_VALUES = 1 << 24
MAX_APERTURE = 2.5
MAX_APERTURE_WAVELENGTHS = 500


@dataclasses.dataclass(frozen=True, eq=False, init=False, repr=False)
class Rig:
    """An immutable description of the hardware and the image. `Rig()` is the paper's.

    Units are SI and degrees. Seen from behind the array, x is right, y down and z forward.

    >>> Rig(carrier=40_000, image_size=[60, 90]).block_length
    9600
    """

    sample_rate: float
    carrier: float
    bandwidth: float
    cycles: float
    ping_interval: float
    speed_of_sound: float
    ranges: tuple[float, float]
    field_of_view: float
    image_size: tuple[int, int]
    mics: np.ndarray
    emitter: np.ndarray
    camera: np.ndarray
    mic_gains: np.ndarray
    """Each channel's relative sensitivity, which imaging divides out."""
    mic_delays: np.ndarray
    """How many seconds late each channel's signal is, which imaging takes out."""
    unused_channels: tuple[int, ...]
    """Microphones, by their place in `mics`, that are recorded but left out of imaging."""
    pulse: str | Waveform
    pulse_length: float
    channels: tuple[int, ...] | None
    """Which of a recording's channels is each of `mics`. None: all of them, in order."""
    height: float | None
    tilt: float

    def __init__(self, **keys: Any) -> None:
        for name, value in parse_keys(keys).items():
            object.__setattr__(self, name, value)
        self._check_timing()
        self._check_pulse()
        self._check_geometry()

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Rig:
        """Read a TOML file of flat keys, or a built-in rig. `mics` and `pulse` may name files beside it."""
        keys = read_keys(find_rig_file(Path(path)))
        with blaming_rig_file(Path(path)):
            return cls(**keys)

    def to_dict(self) -> dict[str, Any]:
        """The keys as plain numbers and lists that name no file, so that `Rig(**rig.to_dict()) == rig`."""
        names = [name for name in DEFAULTS if name not in OPTIONAL or getattr(self, name) != DEFAULTS[name]]
        return {name: _plain(getattr(self, name)) for name in names}

    def to_toml(self) -> str:
        """The text of a file that `Rig.load` reads."""
        import tomli_w

        return tomli_w.dumps({"format_version": FORMAT_VERSION} | self.to_dict())

    def replace(self, **keys: Any) -> Rig:
        """A copy with some keys changed. New `mics` start without calibration."""
        if "base" in keys:
            raise ValueError("a rig's base cannot be replaced; make a new one with Rig(base=...)")
        return Rig(**override({name: getattr(self, name) for name in DEFAULTS}, keys))

    def without(self, channels: Iterable[int]) -> Rig:
        """This rig with some more channels left out of imaging."""
        unused = {*self.unused_channels, *channels}
        return (
            self if len(unused) == len(self.unused_channels) else self.replace(unused_channels=sorted(unused))
        )

    @cached_property
    def mic_count(self) -> int:
        """The number of microphones."""
        return len(self.mics)

    @cached_property
    def emitted(self) -> Pulse:
        """The sound of one ping."""
        if isinstance(self.pulse, Waveform):
            duration = len(self.pulse.samples) / self.pulse.sample_rate
            return Pulse("waveform", duration, self.carrier, self.bandwidth, self.pulse)
        if self.pulse in ("burst", "none"):
            duration = self.cycles / self.carrier if self.pulse == "burst" else 0
            return Pulse(self.pulse, duration, self.carrier, self.bandwidth)
        # Long enough to keep an edge's sound away from the band's middle, and to leave most of the sweep.
        taper = min(max(3 / self.bandwidth, self.pulse_length / 20), self.pulse_length / 4)
        return Pulse(self.pulse, self.pulse_length, self.carrier, self.bandwidth, taper=taper)

    @cached_property
    def in_mic_order(self) -> Rig:
        """This rig, for samples whose `channels` have already been picked."""
        return self if self.channels is None else self.replace(channels=None)

    @cached_property
    def used_channels(self) -> np.ndarray:
        """The indices of the channels that imaging uses."""
        return frozen(np.delete(np.arange(self.mic_count), self.unused_channels))

    @cached_property
    def block_length(self) -> int:
        """Samples in one ping's block."""
        return round(self.ping_interval * self.sample_rate)

    @cached_property
    def gate(self) -> tuple[int, int]:
        """The range gate in a block: its first sample, and one past its last. With no pulse, all of it."""
        if self.pulse == "none":
            return 0, self.block_length
        start, stop = (round(2 * reach / self.speed_of_sound * self.sample_rate) for reach in self.ranges)
        return start, stop

    @property
    def wavelength(self) -> float:
        """The carrier's wavelength in metres."""
        return self.speed_of_sound / self.carrier

    @property
    def focal_length(self) -> float:
        """The pinhole's focal length in pixels."""
        return self.image_size[1] / 2 / math.tan(math.radians(self.field_of_view) / 2)

    def pixel_slopes(self) -> tuple[np.ndarray, np.ndarray]:
        """y/z for each row, and x/z for each column."""
        rows, columns = ((np.arange(n) - (n - 1) / 2) / self.focal_length for n in self.image_size)
        return rows, columns

    def pixel_directions(self) -> np.ndarray:
        """The unit vector through each pixel, (rows, columns, 3)."""
        return directions(*self.pixel_slopes())

    def project(self, points: np.ndarray) -> np.ndarray:
        """Fractional (row, column) of (..., 3) points, given relative to the viewpoint."""
        points = np.asarray(points, float)
        centre = (np.array(self.image_size) - 1) / 2
        return centre + self.focal_length * points[..., [1, 0]] / points[..., 2:]

    def _check_timing(self) -> None:
        # The band's skirts need a little room beyond its edges. A coded pulse's lie within them.
        reach = (0.5 if self.emitted.is_coded else 0.52) * self.bandwidth
        low, high = self.carrier - 0.52 * self.bandwidth, self.carrier + reach
        if low <= 0:
            raise ValueError(f"bandwidth {self.bandwidth:g} Hz is too wide for a {self.carrier:g} Hz carrier")
        if 2 * high > self.sample_rate:
            raise ValueError(
                f"the sample rate, {self.sample_rate:g} Hz, is too low for a {self.carrier:g} Hz carrier; "
                f"record at {math.ceil(2 * high)} Hz or more"
            )
        if self.bandwidth < self.sample_rate / 2000:
            raise ValueError(f"bandwidth must be at least {self.sample_rate / 2000:g} Hz at this sample rate")
        if self.carrier < self.sample_rate / 250:
            raise ValueError("the sample rate is over 250 times the carrier; decimate the recording first")
        if self.block_length > MAX_BLOCK_SAMPLES:
            raise ValueError(
                f"ping_interval {self.ping_interval:g} s makes blocks of {self.block_length:,} samples, "
                f"over the limit of {MAX_BLOCK_SAMPLES:,}; it is in seconds"
            )
        if self.block_length * self.mic_count > MAX_BLOCK_VALUES:
            raise ValueError(
                f"blocks of {self.block_length:,} samples on {self.mic_count} channels are over the limit of "
                f"{MAX_BLOCK_VALUES:,} values; shorten ping_interval, or record at a lower rate"
            )
        start, stop = self.gate
        if self.ranges[0] < 0 or start >= stop:
            raise ValueError(f"ranges must be [near, far] with 0 <= near < far, not {list(self.ranges)}")
        if stop > self.block_length:
            raise ValueError(
                f"ranges end at {self.ranges[1]:g} m, but the next ping leaves when echoes from "
                f"{self.ping_interval * self.speed_of_sound / 2:.2f} m arrive; shorten them or the ping rate"
            )

    def _check_pulse(self) -> None:
        pulse = self.emitted
        if pulse.kind == "burst" and pulse.duration > self.ping_interval / 4:
            raise ValueError(f"a burst of {self.cycles:g} cycles fills over a quarter of ping_interval")
        if pulse.duration > self.ping_interval + 1 / self.sample_rate:
            cure = "trim the file to one pulse" if pulse.given else "pulse_length is in seconds"
            raise ValueError(
                f"the pulse lasts {pulse.duration:g} s, but ping_interval is {self.ping_interval:g} s; {cure}"
            )
        if pulse.given:
            samples, rate = pulse.given.samples, pulse.given.sample_rate
            power = np.abs(np.fft.rfft(samples, 4 * len(samples))) ** 2
            frequencies = np.fft.rfftfreq(4 * len(samples), 1 / rate)
            if power[np.abs(frequencies - self.carrier) <= self.bandwidth / 2].sum() < 0.01 * power.sum():
                low, high = frequencies[np.searchsorted(power.cumsum() / power.sum(), [0.01, 0.99])]
                raise ValueError(
                    f"the pulse's sound lies from {low:.0f} to {high:.0f} Hz, outside the rig's band; "
                    f"set carrier = {(low + high) / 2:.0f} and bandwidth = {high - low:.0f}"
                )

    def _check_geometry(self) -> None:
        aperture = np.ptp(self.mics, axis=0).max()
        spacing = np.linalg.norm(self.mics[:, None] - self.mics, axis=2)[
            np.triu_indices(self.mic_count, 1)
        ].min(initial=aperture)
        # A tiny array in millimetres would pass for a wide one, but for having no two microphones close.
        too_sparse = spacing >= max(1, 50 * self.wavelength)
        if too_sparse or aperture > min(MAX_APERTURE, MAX_APERTURE_WAVELENGTHS * self.wavelength):
            raise ValueError(f"mics span {aperture:g} m: they look like millimetres; give them in metres")
        if aperture == 0 and self.mic_count > 1:
            raise ValueError("mics are all in one place; give each its own position")
        for name in ("mics", "emitter", "camera"):
            if np.abs(getattr(self, name)).max() > MAX_APERTURE:
                raise ValueError(
                    f"{name} reaches over {MAX_APERTURE} m from the array's centre: "
                    "the numbers look like millimetres; give them in metres"
                )
        if not np.all((self.mic_gains >= 1e-3) & (self.mic_gains <= 1e3)):
            raise ValueError(
                "mic_gains must be factors from 0.001 to 1000; list dead ones in unused_channels"
            )
        if np.abs(self.mic_delays).max() > 10 / self.carrier:
            raise ValueError("mic_delays must be in seconds, and within ten periods of the carrier")
        if not set(self.unused_channels) <= set(range(self.mic_count)) or not len(self.used_channels):
            raise ValueError(f"unused_channels must be from 0 to {self.mic_count - 1}, and leave one in use")

    @cached_property
    def _identity(self) -> bytes:
        values = [getattr(self, name) for name in DEFAULTS if name != "pulse"]
        values += vars(self.pulse).values() if isinstance(self.pulse, Waveform) else [KINDS.index(self.pulse)]
        parts = [np.ravel([] if value is None else value) for value in values]
        # Adding zero makes −0.0 and 0.0 the same bytes.
        return (np.concatenate([[len(part) for part in parts], *parts]) + 0.0).tobytes()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rig) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild, (self.to_dict(),)

    def __repr__(self) -> str:
        plain = PAPER_RIG.to_dict() | {"mic_gains": [1] * self.mic_count, "mic_delays": [0] * self.mic_count}
        return f"Rig({', '.join(f'{k}={v}' for k, v in self.to_dict().items() if v != plain.get(k))})"


def directions(row_slopes: np.ndarray, column_slopes: np.ndarray) -> np.ndarray:
    """Unit vectors, (rows, columns, 3), for every pairing of a y/z with an x/z."""
    x, y = np.meshgrid(column_slopes, row_slopes, sparse=True)
    vectors = np.stack(np.broadcast_arrays(x, y, 1.0), axis=-1)
    vectors /= np.sqrt(1 + x * x + y * y)[..., None]
    return vectors


def rig_or_default(rig: Rig | None) -> Rig:
    """Resolve an optional `rig` argument."""
    if rig is None:
        return PAPER_RIG
    if not isinstance(rig, Rig):
        raise TypeError(f"rig must be a usseg.Rig, not {type(rig).__name__}; Rig.load(path) reads a file")
    return rig


def _plain(value: Any) -> Any:
    if isinstance(value, Waveform):
        return {"sample_rate": value.sample_rate, "samples": value.samples.tolist()}
    return np.asarray(value).tolist()


def _rebuild(keys: dict[str, Any]) -> Rig:
    return Rig(**keys)


PAPER_RIG = Rig()
