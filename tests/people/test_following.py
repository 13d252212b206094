"""The shipped follow-net, from samples to people."""

import pickle
from dataclasses import astuple, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from usseg import Rig, Segmenter, Zone, simulate
from usseg.frontend.base import FrontEnd
from usseg.io.recordings import open_recording
from usseg.learn.story_evaluate import evaluate_stories
from usseg.room import RoomModel
from usseg.runtime import following
from usseg.runtime.tracks import Tracks
from usseg.simulate import Actor, Scene, render_signal, render_source
from usseg.simulate.stories import make_story
from usseg.simulate.stories.disturbances import Tone

WALKER = Actor(motion="walking", place=(0.3, 1.8))


def run(segmenter, *chunks):
    segmenter.reset()
    return [frame for chunk in chunks for frame in segmenter.process(chunk)] + segmenter.finish()


def watch(story):
    return list(Segmenter(rig=story.rig).read(render_source(story)))


@pytest.fixture(scope="module")
def walk():
    scene = Scene((WALKER,), pings=12)
    return Segmenter(reference=render_signal(scene.emptied())), render_signal(scene)


def test_someone_in_plain_view_has_a_mask_and_one_id_from_the_first_ping(walk):
    frames = run(*walk)
    assert [(event.id, event.kind) for frame in frames for event in frame.events] == [(0, "entered")]
    for frame in frames:
        (person,) = frame.people
        assert frame.mask.any() and np.array_equal(person.mask, frame.mask) and not frame.crowded
        assert np.array_equal(frame.positions, [person.position])
    assert pickle.loads(pickle.dumps(frames[-1])).people[0].posture == "standing"


@settings(max_examples=5)
@given(cuts=st.lists(st.integers(0, 12 * 9600), max_size=12))
def test_any_chunking_gives_the_very_same_frames(walk, cuts):
    segmenter, signal = walk
    whole, pieces = run(segmenter, signal), run(segmenter, *np.split(signal, sorted(cuts)))
    np.testing.assert_equal(list(map(astuple, pieces)), list(map(astuple, whole)))


def test_the_room_model_spares_someone_before_the_next_ping_even_within_a_chunk(monkeypatch):
    scene, calls, view = Scene((WALKER,), pings=30), [], FrontEnd.view
    monkeypatch.setattr(RoomModel, "spare", lambda self, reach: calls.append(reach))
    monkeypatch.setattr(FrontEnd, "view", lambda self, ping: calls.append(None) or view(self, ping))
    frames = run(Segmenter(reference=render_signal(scene.emptied())), render_signal(scene))
    assert calls[-3:] == [None, pytest.approx(frames[-2].people[0].range), None]


def test_a_ceiling_rig_with_no_height_or_tilt_finds_them(monkeypatch):
    story, told, remount = make_story("crossing", seed=2, seconds=30, mount="ceiling"), [], Tracks.remount
    monkeypatch.setattr(Tracks, "remount", lambda self, mount: told.append(mount) or remount(self, mount))
    source = replace(render_source(story), rig=story.rig.replace(height=None, tilt=0))
    list(Segmenter(rig=source.rig).read(source))
    assert told[-1].tilt == pytest.approx(story.rig.tilt, abs=12)
    assert told[-1].height == pytest.approx(story.rig.height, abs=0.4)


def test_a_wide_array_draws_a_walker_better_for_looking_at_every_ping(monkeypatch):
    scene = Scene((WALKER,), rig=Rig(base="uma-16"), pings=40)
    segmenter = Segmenter(rig=scene.rig, reference=render_signal(scene.emptied()))
    signal = render_signal(scene)

    def overlap():
        frames = run(segmenter, signal)
        truth = simulate.render_masks(scene, [frame.time for frame in frames])[:, 0]
        masks = np.array([frame.mask for frame in frames])
        return (masks & truth).sum() / (masks | truth).sum()

    looking = overlap()
    monkeypatch.setattr(following, "is_wide", lambda rig: False)
    assert looking > overlap() > 0.5


def test_from_three_people_on_it_says_that_there_may_be_more():
    places = (-1.1, 2.1), (0, 1.5), (1.1, 2.0)
    scene = Scene(tuple(Actor(motion="waving", place=place) for place in places), pings=60)
    frames = run(Segmenter(reference=render_signal(scene.emptied())), render_signal(scene))
    assert {(len(frame.people) >= 3, frame.crowded) for frame in frames} == {(False, False), (True, True)}


def test_a_fall_is_told_with_no_reference():
    story = make_story("fall", seconds=30)
    frames, fell = watch(story), next(event for event in story.events() if event.kind == "fell")
    told = [event for frame in frames for event in frame.events]
    assert [event.kind for event in told] == ["entered", "fell", "got_up"]
    assert 0 < told[1].time - fell.time < 5


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_id_outlasts_seconds_with_no_ping(walk):
    segmenter, signal = walk
    frames = run(segmenter, signal, np.zeros((60 * 9600, 16), np.float32), signal)
    assert frames[-1].time > 4 and [person.id for person in frames[-1].people] == [0]
    assert [event.kind for frame in frames for event in frame.events] == ["entered"]


def test_a_sleeper_is_kept_and_their_breaths_are_counted():
    scores = evaluate_stories(None, [make_story("sleep", seconds=60, breathing=14)])
    assert scores["missed"] < 0.03 and scores["posture_right"] > 0.9
    assert scores["breathing_given"] > 0.8 and scores["breathing_error"]["median"] < 0.5


@pytest.mark.parametrize("extra", ["fan", "robot", "opened-door", "tone"])
def test_an_empty_room_stays_empty_after_a_first_glance(extra):
    story = make_story(extra, seconds=8)
    frames = Segmenter(rig=story.rig, reference=render_source(story.reference())).read(render_source(story))
    assert {frame.present for frame in frames if frame.time > 0.5} == {False}


@pytest.mark.parametrize("interval", [0.01, 0.04])
def test_one_microphone_with_gapless_sweeps_gives_range_and_breathing_alone(interval):
    rig = Rig(
        base="laptop", ping_interval=interval, pulse_length=interval, ranges=[0.2, 1], field_of_view=140
    )
    story = make_story("sit", seconds=40, seed=3, breathing=15, rig=rig.replace(height=0.9))
    frames = watch(story)
    (person,), truth = frames[-1].people, story.truth([frames[-1].time])
    assert len(frames) == pytest.approx(40 / interval, rel=0.02)
    assert person.range == pytest.approx(np.linalg.norm(truth.position[0, 0]), abs=0.25)
    assert person.breathing == pytest.approx(truth.breathing[0, 0], abs=1.5)
    assert not pickle.loads(pickle.dumps(frames[-1])).image.any()
    assert person.position is person.place is person.posture is None and not frames[-1].mask.any()


def test_a_real_phone_recording_gives_ranges_alone(shared_data):
    source = open_recording(
        shared_data / "phone-chirp/recording2.wav", Rig.load(shared_data / "phone-chirp/rig.toml")
    )
    frames = list(Segmenter(rig=source.rig).read(source))
    assert len(frames) == 53 and not any(frame.mask.any() or len(frame.positions) for frame in frames)


def test_another_array_and_picture_get_an_outline():
    rig = Rig(mics=0.0042 * (Rig().mics / 0.00325), carrier=40_000, image_size=[200, 160], field_of_view=70)
    scene = Scene((WALKER,), rig=rig, pings=20)
    frame = run(Segmenter(rig=rig, reference=render_signal(scene.emptied())), render_signal(scene))[-1]
    (truth,) = simulate.render_masks(scene, [frame.time])
    assert (frame.mask & truth).sum() > 0.4 * (frame.mask | truth).sum()


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"ping_interval": 0.5}, "ping_interval from"),
        ({"ranges": [1, 8.3]}, "ranges that end within"),
        ({"mics": [[0, -0.003, 0], [0, 0.003, 0]]}, "a level row"),
        ({"pulse": "none"}, 'pulse = "none"'),
    ],
)
def test_a_rig_outside_the_limits_is_refused_by_name(keys, named):
    with pytest.raises(ValueError, match=named):
        Segmenter(rig=Rig(**keys))


def test_one_microphone_takes_no_zone_with_corners():
    with pytest.raises(ValueError, match="no direction"):
        Segmenter(rig=Rig(base="laptop"), zones=[Zone("Desk", [(0, 0), (1, 1)])])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_an_array_of_which_one_column_is_left_alive_is_refused():
    rig = Rig(mics=Rig().mics[[0, 4, 8, 12, 5]])
    signal = render_signal(Scene((WALKER,), rig=rig, pings=12))
    signal[:, 4] = 0
    with pytest.raises(ValueError, match=r"without channels 4: .* a level row"):
        run(Segmenter(rig=rig), signal)


def test_a_loud_tone_does_not_hide_anyone():
    story = make_story("sit", seconds=8)
    story = replace(story, disturbances=(Tone(0, np.inf, 62_700, -25, (1, 1, 1), 20, True),))
    assert evaluate_stories(None, [story])["missed"] < 0.3


def test_channels_that_were_rearranged_since_the_reference_stop_the_run(walk):
    segmenter, signal = walk
    with pytest.raises(ValueError, match="reference"):
        run(segmenter, signal[:, np.arange(16).reshape(4, 4)[:, ::-1].ravel()])
