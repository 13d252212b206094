"""Times whole commands on a small input and on one ten times as long, for docs/limits.md."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import soundfile

from usseg import simulate as sim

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


def main(root: Path) -> None:
    scene = sim.Scene((sim.Actor(motion="walking"),), pings=SMALL)
    sim.write_recording(replace(scene.emptied(), pings=10), root / "empty.wav")
    sim.write_recording(scene, root / "walk.wav")
    sizes = (SMALL, 10 * SMALL)
    for pings in sizes:
        (root / str(pings)).mkdir()
        with soundfile.SoundFile(root / f"{pings}/walk.wav", "w", 192_000, 16, "PCM_24") as file:
            for _ in range(pings // SMALL):
                for chunk in soundfile.blocks(root / "walk.wav", 9600, frames=SMALL * 9600):
                    file.write(chunk)
    print(f"| Command | {sizes[0]} pings | {sizes[1]:,} pings |\n|---|---|---|")
    for name, command in GROWING.items():
        cells = (measure(command.format(pings=pings), root / str(pings)) for pings in sizes)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    for name, command in FIXED.items():
        print(f"| {name} | {measure(command, root)} | |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
