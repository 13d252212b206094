"""A world small enough to learn in seconds: a "person" is one reflector, and their mask a box around it."""

import numpy as np
import soundfile

from usseg import Rig

RIG = Rig(ping_interval=0.0125, ranges=[0.5, 2.0], image_size=[31, 45])
FURNITURE = np.array([0.6, 0.4, 1.6])
LEAD_IN = 0.002
PINGS = 24


def record(places, rig=RIG, *, seed=0, speed=343.0, strength=0.01):
    """One ping for each entry of `places`: where the person is, or None."""
    time = np.arange(rig.block_length)[:, None] / rig.sample_rate - LEAD_IN

    def burst(paths):
        phase = (time - paths / speed) * rig.carrier
        return np.sin(2 * np.pi * phase) * ((phase >= 0) & (phase < rig.cycles))

    def echo(point):
        return burst(np.linalg.norm(point - rig.emitter) + np.linalg.norm(point - rig.mics, axis=1))

    room = 0.5 * burst(np.linalg.norm(rig.mics - rig.emitter, axis=1)) + 0.02 * echo(FURNITURE)
    signal = np.concatenate([room if place is None else room + strength * echo(place) for place in places])
    signal = np.pad(signal, ((0, round(LEAD_IN * rig.sample_rate)), (0, 0)))
    return (signal + np.random.default_rng(seed).normal(0, 2e-4, signal.shape)).astype(np.float32)


def outline(place, rig=RIG):
    row, column = rig.project(place)
    rows, columns = np.ogrid[: rig.image_size[0], : rig.image_size[1]]
    return (np.abs(rows - row) < 7) & (np.abs(columns - column) < 4)


def random_places(count, seed):
    return np.random.default_rng(seed).uniform([-0.6, -0.2, 1.0], [0.6, 0.2, 1.6], (count, 3))


def write_dataset(folder, clips):
    """`clips` holds a (person, room, motion) for each recording."""
    folder.mkdir()
    (folder / "rig.toml").write_text(RIG.to_toml())
    soundfile.write(folder / "empty.wav", record([None] * 10, seed=99), RIG.sample_rate, "FLOAT")
    rows = ["audio,masks,reference,person,room,motion"]
    for number, labels in enumerate(clips):
        places = random_places(PINGS, number)
        soundfile.write(folder / f"{number}.wav", record(places, seed=number), RIG.sample_rate, "FLOAT")
        np.savez(
            folder / f"{number}.npz",
            masks=np.stack([outline(place) for place in places]),
            times=LEAD_IN + np.arange(PINGS) * RIG.ping_interval,
            positions=places[:, None],
        )
        rows.append(",".join([f"{number}.wav", f"{number}.npz", "empty.wav", *labels]))
    (folder / "clips.csv").write_text("\n".join(rows) + "\n")
    return folder
