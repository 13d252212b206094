"""Whole processes, start-up included, and the first call with a rig."""

import itertools
import subprocess
import sys

import numpy as np
import numpy_forms
import pytest
import scenes
import soundfile

import usseg


def python(*arguments):
    return lambda _: subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


@pytest.fixture(scope="module")
def minute(tmp_path_factory):
    path, second = tmp_path_factory.mktemp("recording") / "minute.wav", scenes.blocks(usseg.Rig(), 20)
    with soundfile.SoundFile(path, "w", 192_000, 16, "PCM_24") as file:
        for _ in range(60):
            file.write(second.reshape(-1, 16))
    yield path
    path.unlink()


def test_image_command(compare, minute):
    out = minute.with_suffix(".npz")
    ours = python("-m", "usseg", "image", minute, "--out", out)
    read = python("-c", "import sys, soundfile; soundfile.read(sys.argv[1], dtype='float32')", minute)
    compare("`usseg image`, 60 s of 24-bit WAV", "only reading it with soundfile", ours, read, [None])
    assert len(np.load(out)["times"]) == 1200


@pytest.mark.parametrize(
    ("what", "arguments"),
    [("`import usseg`", ["-c", "import usseg"]), ("`usseg --help`", ["-m", "usseg", "--help"])],
)
def test_start_up(compare, what, arguments):
    compare(what, "`import numpy`", python(*arguments), python("-c", "import numpy"), [None])


def test_first_call(compare):
    block = scenes.blocks(usseg.Rig(), 1)[0]
    new_rigs = (usseg.Rig(speed_of_sound=343 + count / 1000) for count in itertools.count())
    ours = lambda rig: usseg.beamform(block, rig=rig)  # noqa: E731
    peer = lambda rig: numpy_forms.beamformer(rig)(block)  # noqa: E731
    compare("`beamform`, first call with a rig", "tuned NumPy/BLAS, with its table", ours, peer, new_rigs)
