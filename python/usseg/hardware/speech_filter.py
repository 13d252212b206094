"""Takes everything audible out of a stream, and leaves the rig's band as it was."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy import signal

from usseg.rig import Rig

AUDIBLE_BELOW = 20_000
STOP_DECIBELS = 120
_NARROWEST_SLOPE = 500


def speech_filter(rig: Rig) -> np.ndarray:
    """The taps of a symmetric filter, which has no delay once centred.

    It is flat to 1.5 bandwidths from the carrier, where imaging's own filter has long since fallen away, so
    filtering twice changes neither times nor levels.
    """
    stop = max(rig.carrier - 2 * rig.bandwidth, AUDIBLE_BELOW)
    slope = min(rig.bandwidth / 2, rig.carrier - 0.65 * rig.bandwidth - stop)
    if slope < min(_NARROWEST_SLOPE, rig.bandwidth / 2):
        raise ValueError(
            f"the rig's band reaches down to audible sound ({AUDIBLE_BELOW} Hz), so speech cannot be taken "
            "out; narrow its bandwidth, or pass --keep-audible"
        )
    count, beta = signal.kaiserord(STOP_DECIBELS, 2 * slope / rig.sample_rate)
    top = rig.carrier + 1.5 * rig.bandwidth + slope / 2
    cutoffs = [stop + slope / 2] + [top] * (top + slope < rig.sample_rate / 2)
    return signal.firwin(count | 1, cutoffs, window=("kaiser", beta), pass_zero=False, fs=rig.sample_rate)


def filter_chunks(chunks: Iterable[np.ndarray], taps: np.ndarray) -> Iterator[np.ndarray]:
    """Filter float32 (samples, channels) chunks with centred taps. Length, timing and NaN are kept."""
    half, kernel = len(taps) // 2, taps.astype(np.float32)[:, None]

    def filtered(padded: np.ndarray) -> np.ndarray:
        finite = np.isfinite(padded)
        if finite.all():
            return signal.fftconvolve(padded, kernel, "valid", axes=0)
        return np.where(finite[half:-half], filtered(np.where(finite, padded, 0)), np.nan)

    def continued(samples: np.ndarray, before: int, after: int) -> np.ndarray:
        # Zeros would cut a sound off with a click, and clicks reach the band.
        return np.pad(samples, [(before, after), (0, 0)], "reflect", reflect_type="odd")

    held = None
    for chunk in chunks:
        held = continued(chunk, half, 0) if held is None else np.concatenate([held, chunk])
        if len(held) > 2 * half:
            yield filtered(held)
            held = held[-2 * half :]
    if held is not None:
        yield filtered(continued(held, 0, half))
