"""Runs of minutes, outside the default run: set USSEG_LONG_RUNS=1. With -s they print their figures."""

import dataclasses
import itertools
import json
import os
import subprocess
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from captures import RIG, USSEG, save
from simulated_rig import HARDWARE, WALK
from virtual_devices import clocked_device, running

from usseg import Segmenter
from usseg.hardware.live import LiveRun
from usseg.io.device import open_device
from usseg.io.streams import first_seconds
from usseg.learn.following.simulated import render_episode
from usseg.runtime import open_model
from usseg.runtime.following import Follower
from usseg.simulate import render_signal
from usseg.simulate.stories import make_story

pytestmark = [
    pytest.mark.skipif(not os.environ.get("USSEG_LONG_RUNS"), reason="set USSEG_LONG_RUNS=1 to run"),
    pytest.mark.timeout(3600),
]
STEADY = dataclasses.replace(WALK, hardware=dataclasses.replace(HARDWARE, clock_error=0), pings=40)


def resident_megabytes(process):
    return int(Path(f"/proc/{process}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


@pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="reads Linux's /proc")
def test_an_hour_of_pings_with_flat_memory_no_drift_and_no_socket(tmp_path):
    # One sample short, so that the emitter's clock gains on the converter's.
    loop = (render_signal(STEADY)[: STEADY.pings * RIG.block_length - 1] * 32767).astype("<i2")
    empty = save(tmp_path / "empty.wav", render_signal(STEADY.emptied()))
    command = [*USSEG, "live", "-", "--raw", "s16le", "--reference", empty]
    with running(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as live:

        def feed():
            with live.stdin:
                live.stdin.writelines(loop.data for _ in range(1800))

        threading.Thread(target=feed, daemon=True).start()
        times, megabytes, process = [], [], Path(f"/proc/{live.pid}")
        for line in map(json.loads, live.stdout):
            times.append(line["time"])
            if len(times) % 1000 == 500:
                megabytes.append(resident_megabytes(live.pid))
                assert not any(
                    "socket" in os.readlink(fd) for fd in (process / "fd").iterdir() if int(fd.name) > 2
                )
    truth = (np.arange(1800)[:, None] * len(loop) / RIG.sample_rate + STEADY.ping_times()).ravel()
    errors = times - truth[np.searchsorted(truth, np.subtract(times, 0.01))]
    print(
        f"{len(times)} frames, {min(megabytes):.0f} to {max(megabytes):.0f} MB, drift {np.ptp(errors):.1e} s"
    )
    assert len(times) > 0.999 * len(truth)
    assert np.ptp(errors) < 1 / RIG.sample_rate
    assert max(megabytes) - megabytes[0] < 10


@pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="reads Linux's /proc")
def test_a_day_of_people_who_come_and_go_with_flat_memory():
    story = make_story("daily", seconds=600)
    cues = render_episode(story, story.reference()).inputs.astype(np.float32)
    follower, megabytes = Follower(open_model(None), story.rig), []
    pings, entries = itertools.count(), 0
    for hour in range(24):
        start = time.process_time()
        for inputs in itertools.chain(*[cues] * 6):
            sight = follower.follow(next(pings) * story.rig.ping_interval, inputs)
            entries += sum(event.kind == "entered" for event in sight.events)
        megabytes.append(resident_megabytes("self"))
        print(f"hour {hour}: {time.process_time() - start:.1f} s, {megabytes[-1]:.1f} MB, {entries} entered")
    assert entries > 24 * 6 and max(megabytes) - megabytes[0] < 10


def test_how_soon_a_frame_follows_its_ping(monkeypatch):
    segmenter = Segmenter(reference=render_signal(STEADY.emptied()))
    lags, delays = [], []
    with clocked_device(render_signal(STEADY)[: STEADY.pings * RIG.block_length]) as environment:
        monkeypatch.setenv(*environment.popitem())
        device = first_seconds(open_device("array", RIG, prompt=True), 30)

        def chunks():
            position = 0
            for chunk in device.chunks():
                position += len(chunk)
                lags.append(time.monotonic() - position / RIG.sample_rate)
                yield chunk

        live = LiveRun(dataclasses.replace(device, chunks=chunks), segmenter)
        for frames in live.steps():
            # The promptest recent chunk ties the device's clock to ours.
            delays += [time.monotonic() - min(lags[-200:]) - frame.time for frame in frames]
    print(f"ms from emission (median, 99%, most): {1e3 * np.percentile(delays, [50, 99, 100])}")
    print(
        f"{live.frames} frames, {live.dropped} dropped, {np.sum(np.array(delays) > RIG.ping_interval)} late"
    )
    assert live.frames > 300
