"""Stories as they are heard and seen: each effect against a closed form or a measured figure."""

import json
import tracemalloc
from dataclasses import dataclass, replace
from unittest import mock

import numpy as np
import pytest
from scipy.signal import hilbert
from test_simulate_physics import ANECHOIC, BARE, IDEAL, decibels
from test_simulate_pulses import WIDE, compressed

from usseg import Rig
from usseg._core import simulate as core
from usseg.cli import main
from usseg.dsp import read_pings
from usseg.io.recordings import open_recording
from usseg.simulate import (
    Air,
    Clothing,
    Furniture,
    Hardware,
    Room,
    Scene,
    StoryPlan,
    ping_times,
    render_cells,
    render_masks,
    render_signal,
    render_source,
)
from usseg.simulate.air import MEASURED_AIR, Eddies
from usseg.simulate.shapes import Ellipsoids
from usseg.simulate.stories import Figure, Pose, make_story, random_story
from usseg.simulate.stories.disturbances import Clicks, Emitter, Jitter, Keys, LostSamples, Nudge, Tone
from usseg.simulate.stories.figure import MOVING

PAIR = Rig(mics=[[-0.002, 0, 0], [0.002, 0, 0]], image_size=[40, 60])
ONE = WIDE.replace(mics=[[0, 0, 0]], emitter=[0.03, 0, 0])
LOUD = replace(IDEAL, direct=0.5, colouring=0)
WALL = replace(ANECHOIC, back=2, wall_reflection=0.8)
EMPTY = make_story("empty", rig=PAIR)
MIRROR = Clothing(reflectance=1, specular=1, wrinkles=0)


def story_of(*disturbances, room=ANECHOIC, seconds=1.0, rig=PAIR, hardware=LOUD, air=BARE.air):
    home = replace(EMPTY.home, room=room)
    return replace(
        EMPTY, home=home, disturbances=disturbances, seconds=seconds, rig=rig, hardware=hardware, air=air
    )


@dataclass(frozen=True)
class Balls(Scene):
    """Each is its kind, place, velocity and radius. As many as `cast` are people."""

    balls: tuple = ()
    cast: int = 0
    clothing: Clothing = MIRROR
    hold: int = MOVING

    @property
    def people(self):
        return self.cast

    @property
    def figures(self):
        return tuple(
            Figure(kind, self.clothing, self.seed, np.full((1, 3), r)) for kind, _, _, r in self.balls
        )

    def poses(self, times):
        axes, held = np.tile(np.eye(3), (len(times), 1, 1, 1)), np.full(len(times), self.hold)
        return [
            Pose(
                Ellipsoids(
                    (place + np.outer(times, velocity))[:, None], axes, np.full((len(times), 1, 3), r)
                ),
                np.ones(len(times), bool),
                held,
            )
            for _, place, velocity, r in self.balls
        ]


def balls(*balls, **keys):
    return Balls(
        **{"room": ANECHOIC, "air": BARE.air, "hardware": replace(LOUD, direct=0), "rig": PAIR, "pings": 1}
        | keys,
        balls=balls,
    )


def still(kind, place, radius):
    return kind, np.array(place), np.zeros(3), radius


def cells(world, count=400, spacing=1 / 19_200):
    batches = render_cells(world, spacing=spacing, count=count, response=np.ones_like, reach=(0, 0))
    return np.concatenate([batch.values for batch in batches])


def other_sound(*sounds, **keys):
    """What they add to the analytic signal."""
    return hilbert(render_signal(story_of(*sounds, **keys)) - render_signal(story_of(**keys)), axis=0)


@pytest.mark.parametrize(
    "rig", [PAIR, ONE, ONE.replace(pulse_length=0.05)], ids=["burst", "chirp", "gapless"]
)
def test_cells_are_the_samples_of_the_long_way(rig):
    story = make_story("crossing", seconds=1, rig=rig, add="reverberant+tone+emitter+keys+jitter")
    story = replace(story, hardware=replace(story.hardware, noise=-300, gain=0.02))
    short, step = cells(story, 150, 7 / rig.sample_rate), 7 * np.arange(150)
    long = hilbert(render_signal(story), axis=0)[
        np.rint(ping_times(story) * rig.sample_rate).astype(int)[:, None] + step
    ]
    assert decibels((short - long)[1:-1], long) < -45


def test_cells_have_the_noise_that_their_filter_lets_through():
    scene = replace(BARE, rig=PAIR, hardware=replace(IDEAL, noise=-60), pings=30)
    half_band = render_cells(
        scene, spacing=3e-4, count=60, response=lambda f: 2.0 * (abs(f - 62e3) < 2500), reach=(0, 0)
    )
    assert decibels(next(half_band).values, 1) == pytest.approx(-60 + 6 - 3, abs=0.3)


def test_a_tone_has_its_level_pitch_direction_and_times():
    heard = other_sound(Tone(0.2, 0.8, 63_000, -40, (2, 2, 1), 0, False))
    steady = heard[48_000:144_000]
    assert np.abs(steady) == pytest.approx(0.5 * 0.01, rel=0.01)
    assert np.angle(np.vdot(steady[:-1], steady[1:])) == pytest.approx(2 * np.pi * 63 / 192, abs=1e-5)
    assert np.angle(np.vdot(*steady.T)) == pytest.approx(
        2 * np.pi * 63_000 * 0.004 * 0.5**0.5 / 343 - 2 * np.pi, abs=0.01
    )
    assert np.abs(heard[:36_000]).max() < 1e-5 > np.abs(heard[156_000:]).max()
    assert np.abs(other_sound(Tone(0, 1, 40_000, 0, (2, 2, 1), 0, False))).max() < 1e-6


def test_another_emitter_sweeps_at_its_own_interval_and_a_wall_repeats_it():
    other = Emitter(0.01, np.inf, 20_000, 6000, 0.005, 0.07, -1, -20, (0, 1, 1))
    envelope = compressed(other_sound(other, rig=ONE, room=WALL).real[:, 0], ONE.replace(pulse="downchirp"))
    trains = envelope[: 13 * 3360].reshape(13, 3360)
    assert trains.argmax(axis=1) == pytest.approx(480, abs=1)
    assert trains.max(axis=1) == pytest.approx(0.05, rel=0.1)
    assert 600 + trains[:, 600:].argmax(axis=1) == pytest.approx(480 + 2 / 343 * 48_000, abs=1)
    assert trains[:, 600:].max(axis=1) / trains.max(axis=1) == pytest.approx(0.8 / 3 * 0.89, rel=0.08)


@pytest.mark.parametrize(
    ("kind", "rate", "gap", "least", "most"), [(Clicks, 4, 0.004, 1e-4, 0.004), (Keys, 0.25, 0.6, 0.2, 1.5)]
)
def test_strikes_come_at_their_rate_and_level(kind, rate, gap, least, most):
    size = np.abs(other_sound(kind(0, np.inf, rate, -20, (0, 1, 1), 1), rig=ONE, seconds=40)[:, 0])
    loud = np.flatnonzero(size > 0.01)
    events = np.split(loud, np.flatnonzero(np.diff(loud) > gap * 48_000) + 1)
    assert len(events) == pytest.approx(40 * rate, abs=2 * np.sqrt(40 * rate))
    assert least < np.median([np.ptp(event) for event in events]) / 48_000 < most
    assert np.median([size[event].max() for event in events]) == pytest.approx(0.05, rel=0.5)


@pytest.mark.filterwarnings("ignore:.*(lost|missing|gap)")
@pytest.mark.parametrize("compact", [False, True])
def test_jittered_pings_are_where_the_schedule_says(compact):
    story = story_of(Jitter(0.001, 0), hardware=replace(LOUD, noise=-80), seconds=4)
    times = ping_times(story)
    offsets = times - 0.05 * np.arange(len(times))
    assert (np.ptp(offsets), np.std(offsets)) == pytest.approx((0.002, 0.001 / np.sqrt(3)), rel=0.15)
    found = [ping.time for ping in read_pings(render_source(story, compact=compact))]
    assert found[: len(times)] == pytest.approx(times, abs=1e-5)


def test_lost_samples_are_cut_out_and_the_truth_keeps_the_recordings_clock():
    story = story_of(LostSamples(0.1, 0.9, 4, 0.03, 2), room=WALL)
    damaged, whole = render_signal(story), render_signal(story_of(room=WALL, seconds=1.3))
    times = ping_times(story)
    assert len(damaged) == 192_000
    steps = np.diff(times)
    after_gap = next(
        render_cells(story, spacing=1e-4, count=9, response=np.ones_like, reach=(0, 0))
    ).after_gap
    assert after_gap.any() and np.array_equal(after_gap[1:], np.abs(steps - 0.05) > 1e-6)
    first = round(times[0] * 192_000)
    for time in times:
        assert damaged[round(time * 192_000) :][:60] == pytest.approx(whole[first:][:60], abs=2e-3)


def test_a_nudge_shortens_the_path_to_a_wall_by_twice_its_size():
    echoes = cells(story_of(Nudge(0.5, (0, 0, 0.001), (0, 0, 0)), room=WALL))[:, 200:260]
    assert echoes[9] == pytest.approx(echoes[0], abs=0.003 * float(np.abs(echoes).max()))
    assert np.angle(np.vdot(echoes[9], echoes[10])) == pytest.approx(
        2 * np.pi * 0.002 / PAIR.wavelength, abs=0.02
    )


def test_measured_air_spoils_cancellation_as_it_did_in_a_real_room():
    lags, point, changes = np.array([0, 0.2, 60, 600, 3600]), np.array([0, 0, 4]), []
    for seed in range(600):
        eddies = Eddies(MEASURED_AIR, np.random.default_rng(seed))
        sizes, cycles = eddies.at(lags).T
        wander = 2 * (sizes.T * np.cos(2 * np.pi * (cycles.T + eddies.wavenumbers @ point))).sum(axis=1)
        changes.append(wander + 4 / MEASURED_AIR.speed_factor(lags))
    echoes = np.exp(2j * np.pi * np.array(changes) / PAIR.wavelength)
    cancelled = [-decibels(echoes[:, lag] - echoes[:, 0], 1) for lag in range(1, 5)]
    assert cancelled[:3] == pytest.approx([19, 12, 7], abs=1)
    assert cancelled[3] < 0.5
    assert np.std(changes, axis=0)[0] == pytest.approx(135e-6, rel=0.1)
    assert MEASURED_AIR.speed_factor(lags)[4] - 1 == pytest.approx(280e-6, rel=0.03)


def test_that_wander_reaches_the_recording_and_drift_turns_back():
    echoes = cells(story_of(room=WALL, air=MEASURED_AIR, seconds=30), 230)[:, 226]
    assert decibels(echoes[4:] - echoes[:-4], echoes) == pytest.approx(-19, abs=2)
    assert Air(drift=1, swing=2).speed_factor(np.arange(86_400.0)).max() == pytest.approx(
        np.sqrt(295.15 / 293.15)
    )


def test_the_direct_wave_flutters_and_settles_as_a_laptops_did():
    direct = cells(story_of(hardware=replace(LOUD, flutter=0.08), seconds=40), 8)[:, 5, 0]
    assert decibels(direct - direct.mean(), direct.mean()) == pytest.approx(-22, abs=1)
    direct = cells(story_of(hardware=replace(LOUD, settling=0.5)), 8)[:, 5, 0]
    errors = np.abs(direct / direct[-1] - 1)
    assert errors[0] > 0.4 and errors[10:].max() < 0.01


@pytest.mark.parametrize(("pulse", "sign"), [("upchirp", 1), ("downchirp", -1)])
def test_a_long_sweep_finds_what_moves_where_doppler_shift_puts_it(pulse, sign):
    rig = ONE.replace(pulse=pulse, pulse_length=0.04)
    scene = balls(("robot", np.array([0, 2, 1]), np.array([0, -0.5, 0]), 0.1), rig=rig)
    (sent,) = scene.ping_times()
    times = np.arange(scene.length) / 48_000
    delayed = times - sent - 2 * (1.9 - 0.5 * times) / (343 - 0.5)
    exact = np.interp(delayed, np.arange(76_800) / 1_920_000, rig.emitted.samples(1_920_000), 0, 0)
    found, expected = (compressed(signal, rig).argmax() for signal in (render_signal(scene)[:, 0], exact))
    assert found == pytest.approx(expected, abs=1)
    assert sign * ((sent + 3.8 / 343) * 48_000 - found) > 10


@pytest.mark.parametrize(
    ("law", "share"), [("woven", 2 / 3), ("fibrous", 1), ("matte", 0.9), ("napped", 2 / 3)]
)
def test_a_rough_ball_returns_what_its_law_integrates_to(law, share):
    clothing = Clothing(reflectance=1, specular=0, sheen=0, wrinkles=0, law=law)
    energy = [
        np.sum(np.abs(cells(balls(still("person", (0, 3, 1), 0.1), clothing=clothing, seed=s))) ** 2)
        for s in range(40)
    ]
    mirror = np.sum(np.abs(cells(balls(still("person", (0, 3, 1), 0.1)))) ** 2)
    # From afar a mirror ball returns r²/4, and a rough one its law summed over the near half, over π.
    assert np.mean(energy) / mirror == pytest.approx(4 * share, rel=0.25)


def test_things_hide_people_from_the_array_and_the_camera_and_are_in_no_mask():
    person, near = still("person", (0, 3, 1), 0.2), still("person", (0.25, 2, 1), 0.2)
    alone, screened = (
        cells(balls(person, *things))[:, 300:] for things in ((), (still("dog", (0, 1, 1), 0.2),))
    )
    assert decibels(screened, alone) < -40
    whole = render_masks(balls(person, cast=1), [0])[0, 0]
    assert whole.sum() == pytest.approx(np.pi * (30 * 0.2 / 3) ** 2, rel=0.25)
    assert not render_masks(balls(person, still("dog", (0, 1, 1), 0.2), cast=1), [0]).any()
    behind, before = render_masks(balls(person, near, cast=2), [0])[0]
    assert np.array_equal(before, render_masks(balls(near, cast=1), [0])[0, 0])
    assert np.array_equal(behind, whole & ~before) and 0 < behind.sum() < whole.sum()


def test_nobody_is_heard_or_seen_through_a_wall():
    outside = balls(still("person", (0, 3, 1), 0.2), cast=1, room=replace(ANECHOIC, back=2.5))
    assert np.abs(cells(outside)).max() < 1e-9 and not render_masks(outside, [0]).any()


def test_a_ceiling_rig_hears_the_floor_and_the_wall_behind_it():
    room = Room(3, 3, 3, 2.5, behind=1.0, wall_roughness=0, floor_roughness=0)
    scene = replace(
        BARE, rig=PAIR.replace(height=2.5, tilt=90), room=room, hardware=replace(IDEAL, beam_width=360)
    )
    sizes = np.abs(cells(scene))[0, :, 0]
    assert sizes[:100].max() < 1e-4
    for path, factor in ((5, 0.7), (2, 0.8 / 2 * scene.hardware.beam(0))):
        echo = sizes[round(path / 343 * 19_200) :][:8].max()
        assert echo == pytest.approx(factor / path * 10 ** (-Air().absorption(62e3) * path / 20), rel=0.15)


def test_a_held_pose_casts_its_shadows_once_and_sounds_the_same():
    room = replace(WALL, furniture=(Furniture(),))
    moving = balls(
        still("person", (0.1, 1.2, 1), 0.2), room=room, pings=200, clothing=Clothing(), hardware=Hardware()
    )
    with mock.patch.object(core, "clearance", wraps=core.clearance) as clearance:
        held = cells(replace(moving, hold=3))
    assert {len(call.args[0]) for call in clearance.call_args_list} == {1} and clearance.call_count <= 14
    assert np.array_equal(held, cells(moving))


def test_a_story_repeats_and_its_memory_does_not_grow():
    def peak(seconds):
        tracemalloc.start()
        total = sum(
            float(chunk.sum())
            for chunk in render_source(make_story("robot", seconds=seconds, rig=ONE)).chunks()
        )
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return total, most

    (first, _), (again, short), (_, long) = map(peak, (12, 12, 100))
    assert first == again and long < 1.3 * short


def test_a_story_goes_wherever_a_recording_does(tmp_path, capsys):
    assert main(["live", "story:fall,seconds=1"]) == 0
    output = capsys.readouterr()
    assert json.loads(output.out.splitlines()[-1])["present"] and "reference" not in output.err
    for name, reference in (("own", []), ("empty", ["--reference", "story:empty,seed=1"])):
        assert (
            main(["image", "story:fall,seconds=1,layout=ring", *reference, "--out", f"{tmp_path}/{name}.npz"])
            == 0
        )
    assert np.array_equal(*(np.load(tmp_path / f"{name}.npz")["images"] for name in ("own", "empty")))
    assert main(["doctor", "story:empty", "--seconds", "1", "--rig", "uma-16"]) == 0
    capsys.readouterr()
    for text, choice in (("story:fal", "crossing"), ("story:fall,sed=1", "seconds"), ("story:", "sleep")):
        assert main(["live", text]) == 2
        (line,) = capsys.readouterr().err.splitlines()
        assert choice in line


@pytest.mark.parametrize(
    "arguments",
    [
        ["--story", "crossing,seconds=3", "--story", "story:lost-samples,seconds=3"],
        ["--preset", "stories", "--pings", "40"],
    ],
)
def test_stories_are_written_as_a_dataset_with_their_truth(tmp_path, arguments):
    (tmp_path / "rig.toml").write_text(PAIR.to_toml())
    for _ in range(2):
        assert main(["simulate", str(tmp_path / "set"), *arguments, "--rig", str(tmp_path / "rig.toml")]) == 0
    story = (
        make_story("crossing", seconds=3, rig=PAIR)
        if "--story" in arguments
        else random_story(0, seconds=2, rig=PAIR)
    )
    with np.load(min(tmp_path.glob("set/clips/*.npz"))) as labels:
        times = labels["times"]
        assert np.array_equal(times, ping_times(story))
        assert np.array_equal(labels["masks"], render_masks(story, times).any(axis=1))
        assert np.array_equal(labels["owners"] == 1, render_masks(story, times)[:, 0])
        assert np.array_equal(labels["positions"], story.truth(times).position, equal_nan=True)
        assert labels["event_kinds"].tolist() == [event.kind for event in story.events()]
    pings = read_pings(
        open_recording(min(tmp_path.glob("set/clips/*.usclip")), Rig.load(tmp_path / "set/rig.toml"))
    )
    assert [ping.time for ping in pings] == pytest.approx(times, abs=1e-4)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"named": ("empty,seconds=0.01",)}, "too short"),
        ({"named": ("empty", "empty,layout=ring")}, "different rigs"),
        ({"named": ("empty",), "seed": 1}, "its own length and seed"),
        ({"pings": 3}, "pings must be"),
    ],
)
def test_stories_that_make_no_dataset_are_refused(keys, message):
    with pytest.raises(ValueError, match=message):
        StoryPlan(**keys)
