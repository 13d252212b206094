"""Each kernel's time by Linux's `perf`, beside one core's limits, for docs/performance.md."""

import itertools
import os
import re
import subprocess
import sys
import tempfile
import time
import timeit

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import scenes

import usseg

SAMPLES_A_SECOND = 5_000
# For the paper's rig: a kernel's symbols, and from its loops, its operations (a fused one is two) and the
# bytes that it must bring from or send to main memory.
KERNELS = {
    "beamform": {
        "spectra": ("spectra|fft|read_as", 1.28e6, 215e3),
        "moments": ("moments|weigh_|LaneSums", 0.4e6, 0),
        "steer": ("steer", 0.21e6, 0),
        "expand": ("expand|widen", 0.42e6, 0),
    },
    "bandpass": {"bandpass": ("bandpass|read_as", 3.2e6, 614e3)},
    "range_volume": {
        "focus": ("focus", 7.6e6, 0),
        "expand": ("expand|widen", 33e6, 0),
        "copy_past_cache": ("Focuser::image", 0, 9.4e6),
    },
    "echoes": {"profile": ("profile|read_as", 1.38e6, 250e3), "locate": ("locate", 8e6, 0)},
}


def call_in_rotation(name: str) -> None:
    function, blocks = getattr(usseg, name), itertools.cycle(scenes.blocks(usseg.Rig()))
    calls, end = 0, time.perf_counter() + 2
    while time.perf_counter() < end:
        function(next(blocks))
        calls += 1
    print(calls)


def seconds_by_symbol(name: str) -> dict[str, float]:
    with tempfile.NamedTemporaryFile() as data:
        # The buffer holds a whole run, since a lost sample would flatter a kernel.
        record = f"perf record -q -m 16M -e cpu-clock -F {SAMPLES_A_SECOND} -o".split()
        calls = int(subprocess.check_output([*record, data.name, sys.executable, __file__, name]))
        report = subprocess.check_output(["perf", "report", "-i", data.name, "-F", "sample,sym"], text=True)
    found = re.findall(r"^\s*(\d+)\s.*?(usseg::.*)", report, re.MULTILINE)
    return {symbol: int(count) / SAMPLES_A_SECOND / calls for count, symbol in found}


def main() -> None:
    square, pool = np.ones((1536, 1536), np.float32), scenes.blocks(usseg.Rig())
    arithmetic = 2 * len(square) ** 3 / min(timeit.repeat(lambda: square @ square, number=1, repeat=20))
    memory = pool.nbytes / min(timeit.repeat(pool.max, number=1, repeat=20))
    print(f"BLAS: {arithmetic / 1e9:.0f} GFLOP/s; reading memory: {memory / 1e9:.0f} GB/s\n")
    print(
        "| Function | Kernel | Time | MFLOP | Of the arithmetic limit | Of the memory limit |\n"
        + "|---" * 6
        + "|"
    )
    for function, kernels in KERNELS.items():
        runs = [seconds_by_symbol(function) for _ in range(3)]
        for kernel, (pattern, operations, traffic) in kernels.items():
            seconds = min(sum(t for symbol, t in run.items() if re.search(pattern, symbol)) for run in runs)
            bound = f"{traffic / seconds / memory:.0%}" if traffic else "in cache"
            print(
                f"| `{function}` | `{kernel}` | {seconds * 1e6:.1f} µs | {operations / 1e6:g} "
                f"| {operations / seconds / arithmetic:.0%} | {bound} |"
            )


if __name__ == "__main__":
    call_in_rotation(sys.argv[1]) if len(sys.argv) > 1 else main()
