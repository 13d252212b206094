"""Times whole commands on a small input and on one ten times as long, for docs/limits.md."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

SMALL = 100
GROWING = {
    "`image` to `.npz`": "image walk.wav --reference ../empty.wav --out images.npz",
    "`image` to `.gif`": "image walk.wav --reference ../empty.wav --out images.gif",
    "`image` to `.mp4`": "image walk.wav --reference ../empty.wav --out images.mp4",
    "`image` to PNGs": "image walk.wav --reference ../empty.wav --out images",
    "`segment` to `.npz`": "segment walk.wav --reference ../empty.wav --out masks.npz",
    "`segment` to `.gif`": "segment walk.wav --reference ../empty.wav --out masks.gif",
    "`segment --model clpu-net`": "segment walk.wav --reference ../empty.wav --model clpu-net --out clpu.npz",
    "`doctor --plot`": "doctor walk.wav --plot doctor.png",
    "`record`, from a file": "record walk.wav --out band.wav",
    "`simulate --workers 1`": "simulate data --pings {pings} --workers 1",
    "`evaluate`, building the cache": "evaluate data",
    "`evaluate`, cached": "evaluate data",
    "`train --steps 20`, cached": "train data --steps 20 --out model.safetensors",
}
FIXED = {"`demo`": "demo", "`export`": "export --out model.onnx"}


def measure(command: str, folder: Path) -> str:
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "usseg", *shlex.split(command)], cwd=folder, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return f"{time.perf_counter() - start:.2f} s, {usage.ru_maxrss / 1024:.0f} MB"


def write_recordings(root: Path, sizes: tuple[int, ...]) -> None:
    from usseg import simulate as sim

    for pings in sizes:
        scene = sim.Scene((sim.Actor(motion="walking"),), pings=pings)
        (root / str(pings)).mkdir()
        sim.write_recording(scene, root / f"{pings}/walk.wav")
    sim.write_recording(scene.emptied(pings=10), root / "empty.wav")


def main(root: Path) -> None:
    sizes = (SMALL, 10 * SMALL)
    # Apart, since a child's peak memory starts at its parent's.
    with ProcessPoolExecutor(1) as pool:
        pool.submit(write_recordings, root, sizes).result()
    print(f"| Command | {sizes[0]} pings | {sizes[1]:,} pings |\n|---|---|---|")
    for name, command in GROWING.items():
        cells = (measure(command.format(pings=pings), root / str(pings)) for pings in sizes)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    for name, command in FIXED.items():
        print(f"| {name} | {measure(command, root)} | |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
