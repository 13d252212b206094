import json
import os
import signal as signals
import subprocess
import time
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
from captures import RIG, USSEG, capture, save
from PIL import ImageGrab
from virtual_devices import clocked_device, file_device, running, screen

from usseg import Segmenter
from usseg.dsp import PingStream
from usseg.hardware.live import LiveRun
from usseg.io.recordings import array_source
from usseg.simulate import Actor, Hardware, Scene, render_signal

SCENE = Scene((Actor(place=(0.5, 1.8)),), hardware=Hardware(clock_error=0), pings=10)


@pytest.fixture(scope="module")
def standing():
    """Whole ping intervals, so that it can be played in a loop."""
    return render_signal(SCENE)[: SCENE.pings * RIG.block_length]


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    return save(tmp_path_factory.mktemp("live") / "empty.wav", render_signal(SCENE.emptied()))


def test_a_replay_prints_the_segmenters_frames(tmp_path, cli, standing, empty, monkeypatch):
    monkeypatch.setattr("usseg.hardware.live.BACKLOG_PINGS", 1000)
    printed = cli("live", save(tmp_path / "a.wav", standing), "--reference", empty)
    frames = Segmenter(reference=empty).process(standing)
    lines = [json.loads(line) for line in printed.out.splitlines()]
    assert printed.err == "10 frames, 0 pings dropped\n"
    for line, frame in zip(lines, frames, strict=True):
        assert (line["time"], line["present"]) == (pytest.approx(frame.time, abs=1e-6), frame.present)
        np.testing.assert_allclose(np.reshape(line["positions"], (-1, 3)), frame.positions, atol=1e-3)
    assert lines[-1]["present"]


def test_falling_behind_drops_whole_pings_and_counts_them():
    signal, stream = capture(pings=20), PingStream(RIG)
    whole = {round(ping.time, 3): ping.block for ping in PingStream(RIG).push(signal)}
    live = LiveRun(array_source(signal, RIG, "a"), SimpleNamespace(process=stream.push, finish=stream.finish))
    seen = []
    for pings in live.steps():
        if pings and not seen:
            time.sleep(0.5)
        seen += pings
    assert live.dropped >= 5
    assert live.frames + live.dropped == 1 + round((seen[-1].time - seen[0].time) / RIG.ping_interval)
    for ping in seen:
        np.testing.assert_allclose(ping.block, whole[round(ping.time, 3)], atol=2e-4)


def test_silence_is_an_error(tmp_path, cli, empty):
    path = save(tmp_path / "a.wav", np.zeros((20_000, 16)))
    assert "no usable ping" in cli("live", path, "--reference", empty, status=2).err


def test_a_device_is_recorded_through_portaudio(tmp_path, healthy):
    environment = os.environ | file_device(tmp_path, healthy)
    command = [*USSEG, "image", "device:array", "--seconds", "0.3", "--out", tmp_path / "a.npz"]
    subprocess.run(command, env=environment, check=True)
    np.testing.assert_allclose(np.load(tmp_path / "a.npz")["times"], 0.003 + 0.05 * np.arange(6), atol=3e-5)
    command[command.index("device:array")] = "device:other"
    refusal = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert refusal.returncode == 2
    assert "the inputs are: 0 'array'" in refusal.stderr


def test_a_clocked_device_reaches_the_window(standing, empty):
    command = [*USSEG, "live", "device:array", "--reference", empty, "--window"]
    with (
        screen() as display,
        clocked_device(standing) as device,
        running(command, env=os.environ | display | device, stdout=subprocess.PIPE) as live,
    ):
        lines = [json.loads(line) for line in islice(live.stdout, 20)]
        picture = np.asarray(ImageGrab.grab(xdisplay=display["DISPLAY"]))
        live.send_signal(signals.SIGINT)
        assert live.wait() == 0
    assert len(lines) == 20
    assert any(line["present"] for line in lines)
    heat, mask = picture[40:280, :370].astype(int), picture[40:280, 380:740]
    assert (heat[..., 0] - heat[..., 2] > 100).any()
    assert 0.005 < (mask == 255).all(axis=2).mean() < 0.3
