"""Times usseg beside a peer, and prints the ratios.

Each comparison runs in several rounds, with the two sides taking turns, so that a machine whose speed
wanders treats both alike.
"""

import itertools
import os
import statistics
import time
from collections import defaultdict

# One thread for everyone. These are read when the libraries load.
os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"))

import pytest

import usseg

ROUNDS = 9
SECONDS_A_TURN = 0.05
results = defaultdict(lambda: ([], []))


def median_time(function, inputs):
    """The median over as many calls as fit in a turn."""
    times = []
    while sum(times) < SECONDS_A_TURN:
        argument = next(inputs)
        start = time.perf_counter()
        function(argument)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


@pytest.fixture
def compare(benchmark):
    """Time `ours` and `peer` on `inputs` in rotation. pytest-benchmark records `ours`, with the ratio."""

    def run(what, against, ours, peer, inputs, rounds=ROUNDS):
        rotation = itertools.cycle(inputs)
        our_times, peer_times = results[what, against]
        ours(next(rotation)), peer(next(rotation))
        for _ in range(rounds):
            our_times.append(median_time(ours, rotation))
            peer_times.append(median_time(peer, rotation))
        benchmark.extra_info.update(against=against, ratio=statistics.median(ratios(our_times, peer_times)))
        calls = max(1, round(SECONDS_A_TURN / our_times[-1]))
        benchmark.pedantic(ours, setup=lambda: ((next(rotation),), {}), rounds=calls)

    return run


def ratios(our_times, peer_times):
    return [peer / ours for ours, peer in zip(our_times, peer_times, strict=True)]


def duration(seconds):
    unit, scale = ("µs", 1e6) if seconds < 1e-3 else ("ms", 1e3) if seconds < 1 else ("s", 1)
    return f"{figure(seconds * scale)} {unit}"


def figure(value):
    return f"{float(f'{value:.3g}'):,g}"


def pytest_terminal_summary(terminalreporter):
    write = terminalreporter.write_line
    write(f"\nusseg {usseg.__version__} on {usseg.instruction_set()}; above 1×, usseg is faster\n")
    write("| What | usseg | Against | Its time | Ratio | Lowest to highest |\n|---|---|---|---|---|---|")
    for (what, against), times in results.items():
        ours, peer = (duration(statistics.median(side)) for side in times)
        each = ratios(*times)
        spread = f"{figure(min(each))} to {figure(max(each))}"
        write(f"| {what} | {ours} | {against} | {peer} | **{figure(statistics.median(each))}×** | {spread} |")
