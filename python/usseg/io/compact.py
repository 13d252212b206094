"""The `.usclip` file: each ping's complex baseband, from just before emission to just past the range gate.

After `MAGIC` come the format version and the header's length (little-endian uint32), a JSON header, and one
record a ping: the sample at which its window starts (int64), then (samples, channels, 2) float16.
Windows add where they overlap, so they may instead tile the recording, fading into each other; the header's
`pings` counts windows.
"""

import dataclasses
import json
import math
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from usseg._core import simulate as core
from usseg._util.atomic import atomic_output
from usseg.io.source import Source, fit_rig
from usseg.rig import MAX_BLOCK_SAMPLES, Rig

MAGIC = b"USCLIP\r\n"
FORMAT_VERSION = 1
_PREFIX = struct.Struct("<8sII")
# Puts full scale high in float16's range, which keeps 11 bits down to 165 dB below it.
_SCALE = 4096.0
# Room for a rig that carries the longest pulse as samples.
_LONGEST_HEADER = 1 << 25

Window = tuple[int, np.ndarray]
"""The sample at which a ping's window starts, and its (samples, channels) complex64 baseband."""


@dataclasses.dataclass(frozen=True)
class Band:
    """How a window's baseband stands for a waveform: as the FFT bins around `centre_bin`."""

    samples: int
    """Complex samples in a window."""
    decimation: int
    """Waveform samples for each complex sample."""
    centre_bin: int
    """The bin of the window's waveform that the baseband holds at 0 Hz."""

    @property
    def span(self) -> int:
        """Waveform samples in a window."""
        return self.samples * self.decimation

    def waveform(self, baseband: np.ndarray) -> np.ndarray:
        """The (span, channels) float32 waveform of a (samples, channels) complex64 baseband."""
        # NumPy would take an unscaled transform in double precision.
        bins = np.fft.fftshift(np.fft.fft(baseband, axis=0, norm="forward"), axes=0) * np.float32(
            self.span / 2
        )
        first = self.centre_bin - self.samples // 2
        low, high = max(first, 1), min(first + self.samples, (self.span + 1) // 2)
        spectrum = np.zeros((self.span // 2 + 1, baseband.shape[1]), np.complex64)
        spectrum[low:high] = bins[low - first : high - first]
        return np.fft.irfft(spectrum, self.span, axis=0)


def join_windows(windows: Iterable[Window], band: Band, length: int) -> Iterator[np.ndarray]:
    """Yield `length` samples as (samples, channels) float32 chunks: the windows, with silence between."""
    position, pending = 0, None
    for start, baseband in windows:
        waveform = band.waveform(baseband)
        pending = waveform[:0] if pending is None else pending
        yield from _padded(pending, start - position)
        overlap = pending[start - position :]
        waveform[: len(overlap)] += overlap
        position, pending = start, waveform
    if pending is not None:
        yield from _padded(pending, length - position)


def _padded(samples: np.ndarray, count: int) -> Iterator[np.ndarray]:
    if count and len(samples):
        yield samples[:count]
    if count > len(samples):
        yield np.zeros((count - len(samples), samples.shape[1]), np.float32)


def recorded_channels(rig: Rig) -> int:
    """The fewest channels that a recording from this rig can have."""
    return rig.mic_count if rig.channels is None else max(rig.channels) + 1


def spread_channels(chunks: Iterable[np.ndarray], rig: Rig) -> Iterator[np.ndarray]:
    """The microphones' samples on the rig's `channels`, with silence on any others."""
    for chunk in chunks:
        if rig.channels is None:
            yield chunk
        else:
            spread = np.zeros((len(chunk), recorded_channels(rig)), chunk.dtype)
            spread[:, rig.channels] = chunk
            yield spread


def write_compact(
    path: Path, windows: Iterable[Window], *, rig: Rig, band: Band, pings: int, length: int
) -> None:
    """Stream `pings` windows, of a recording `length` samples long, to a `.usclip` file."""
    fields = {"rig": rig.to_dict(), "band": dataclasses.asdict(band), "pings": pings, "length": length}
    header = json.dumps(fields).encode()
    with atomic_output(path) as scratch, scratch.open("wb") as file:
        file.write(_PREFIX.pack(MAGIC, FORMAT_VERSION, len(header)) + header)
        for start, baseband in windows:
            parts = np.ascontiguousarray(baseband, np.complex64).view(np.float32).ravel()
            file.write(struct.pack("<q", start) + core.to_halves(parts, _SCALE).tobytes())


def open_compact(path: Path, rig: Rig) -> Source:
    """A `.usclip` file as an ordinary recording, silent from each range gate's end to the next ping."""
    path = Path(path)
    stored, band, pings, length, offset = _read_header(path)
    rig = fit_rig(rig, str(path), sample_rate=stored.sample_rate, channels=recorded_channels(stored))
    _check_coverage(path, rig, stored)
    record = np.dtype([("start", "<i8"), ("parts", "<f2", (band.samples, 2 * stored.mic_count))])
    if path.stat().st_size != offset + pings * record.itemsize:
        raise _damaged(path)

    longest_step = 3 * stored.block_length + band.span

    def windows() -> Iterator[Window]:
        previous = 0
        with path.open("rb") as file:
            file.seek(offset)
            for index in range(pings):
                ping = np.frombuffer(file.read(record.itemsize), record)[0]
                start, parts = int(ping["start"]), ping["parts"].astype(np.float32)
                latest = length if index == pings - 1 else start
                if not previous <= start <= latest <= min(length, previous + longest_step):
                    raise _damaged(path)
                previous = start
                if not np.isfinite(parts).all():
                    raise _damaged(path)
                yield previous, (parts / np.float32(_SCALE)).view(np.complex64)

    return Source(
        str(path), rig, length, lambda: spread_channels(join_windows(windows(), band, length), stored)
    )


def _damaged(path: Path) -> ValueError:
    return ValueError(f"{path} is cut short or damaged; copy or simulate it again")


def _read_header(path: Path) -> tuple[Rig, Band, int, int, int]:
    with path.open("rb") as file:
        prefix = file.read(_PREFIX.size)
        if not MAGIC.startswith(prefix[: len(MAGIC)]):
            raise ValueError(f"{path} is not a .usclip file; `usseg simulate` writes those")
        if len(prefix) < _PREFIX.size:
            raise _damaged(path)
        _, version, size = _PREFIX.unpack(prefix)
        if version != FORMAT_VERSION:
            raise ValueError(f"{path} has format version {version}, not {FORMAT_VERSION}; upgrade usseg")
        try:
            header = json.loads(file.read(min(size, _LONGEST_HEADER)))
            rig, band = Rig(**header["rig"]), Band(**header["band"])
            counts = [header["pings"], header["length"], *dataclasses.astuple(band)]
        except (KeyError, TypeError, ValueError, RecursionError) as error:
            raise _damaged(path) from error
    if not all(isinstance(count, int) and count > 0 for count in counts):
        raise _damaged(path)
    if band.span > 4 * MAX_BLOCK_SAMPLES or band.centre_bin > band.span // 2:
        raise _damaged(path)
    return rig, band, header["pings"], header["length"], _PREFIX.size + size


def _check_coverage(path: Path, rig: Rig, stored: Rig) -> None:
    """Refuse a rig that would image what the file left out, and so take silence for an empty room."""
    band_edge = abs(rig.carrier - stored.carrier) + rig.bandwidth / 2
    if band_edge > 0.6 * stored.bandwidth or rig.gate[1] > math.ceil(1.02 * stored.gate[1]):
        raise ValueError(
            f"{path} holds only {stored.carrier:g} ± {stored.bandwidth / 2:g} Hz, out to "
            f"{stored.ranges[1]:g} m; pass the --rig that it was simulated with"
        )
