"""What is drawn: its variety and independence, and the fixed benchmark."""

import collections
import dataclasses
import itertools

import numpy as np
import pytest

from usseg import Rig
from usseg.rig.file import built_in_names
from usseg.simulate import Plan
from usseg.simulate.stories import (
    EVERY_FAMILY,
    EXTRAS,
    KINDS,
    NOT_FALLS,
    TRAINING_FAMILIES,
    benchmark,
    random_rig,
    random_story,
    tuning_set,
)
from usseg.simulate.stories.falls import FALLS
from usseg.simulate.stories.families import RESERVED, Streams


@pytest.fixture(scope="module")
def training():
    return [random_story(index) for index in range(80)]


def unmounted(rig):
    return rig.replace(height=None, tilt=0)


def numbers(value):
    """Every float in a dataclass, however deep."""
    if dataclasses.is_dataclass(value):
        value = tuple(getattr(value, field.name) for field in dataclasses.fields(value))
    if isinstance(value, tuple):
        return [number for part in value for number in numbers(part)]
    return [value] if isinstance(value, float) and np.isfinite(value) else []


def test_random_rigs_cover_the_stated_ranges_and_the_built_in_ones():
    rigs = [random_rig(np.random.default_rng(seed)) for seed in range(250)]
    built_in = {unmounted(Rig(base=name)) for name in built_in_names() if Rig(base=name).pulse != "none"}
    drawn = [rig for rig in rigs if rig not in built_in]
    assert built_in <= set(rigs) and {rig.pulse for rig in drawn} == {"burst", "upchirp", "downchirp"}
    counts = [rig.mic_count for rig in drawn]
    edges = [rig.carrier + side * rig.bandwidth / 2 for rig in drawn for side in (-1, 1)]
    assert min(counts) == 1 and 55 < max(counts) <= 64
    assert 17_000 <= min(edges) < 17_500 and 76_000 < max(edges) <= 80_000
    pitches = [
        np.linalg.norm(rig.mics[1:] - rig.mics[0], axis=1).min() / rig.wavelength
        for rig in drawn
        if rig.mic_count > 1
    ]
    assert min(pitches) < 0.5 and max(pitches) > 3


def test_no_part_of_a_story_predicts_another(training):
    def parts(story):
        person, room = story.cast[0].person, story.home.room
        return {
            "body": [person.height, person.girth],
            "clothing": [np.log(person.clothing.reflectance), person.clothing.specular],
            "law": [len(person.clothing.law)],
            "breath": [person.breath_rate],
            "furniture": [
                room.furniture[0].reflection,
                len(room.furniture) / (room.left + room.right) / (room.back + (room.behind or 0)),
            ],
            "room": [room.wall_reflection, room.ceiling],
            "rig": [story.rig.carrier, np.log(story.rig.mic_count)],
            "things": [len(story.roamers) + len(story.fixtures) + len(story.disturbances)],
        }

    table = [parts(story) for story in training if story.people]
    for a, b in itertools.combinations(table[0], 2):
        left, right = (np.array([row[part] for row in table]).T for part in (a, b))
        # Children breathe faster, which is meant.
        if {a, b} != {"body", "breath"}:
            assert np.abs(np.corrcoef(left, right)[: len(left), len(left) :]).max() < 3.5 / np.sqrt(
                len(table)
            ), (a, b)


def test_changing_one_parts_family_leaves_the_others_as_they_were(training):
    story = next(story for story in training if story.people)
    index, person = story.streams.index, story.cast[0].person
    child = random_story(index, families=TRAINING_FAMILIES.only(body="child", law="matte"))
    assert child.home == story.home and child.rig == story.rig
    assert child.cast[0].person.clothing == dataclasses.replace(person.clothing, law="matte")
    elsewhere = random_story(index, families=TRAINING_FAMILIES.only(room="large", layout="ring"))
    assert elsewhere.cast == story.cast and elsewhere.home != story.home


def test_training_has_every_count_and_family_but_the_reserved(training):
    cast = [character for story in training for character in story.cast]
    names = {
        name for c in cast for name in (c.build, c.gait, c.person.outfit, c.person.clothing.law, *c.falls)
    }
    families = TRAINING_FAMILIES
    assert names == {*families.body, *families.gait, *families.outfit, *families.law, *families.fall}
    assert names.isdisjoint(RESERVED) and {story.people for story in training} == set(range(6))
    rates = [60 * character.person.breath_rate for character in cast]
    assert 6 <= min(rates) < 8 and 33 < max(rates) <= 35
    assert {story.kind for story in training} <= set(KINDS)


def test_families_are_held_out_by_name():
    assert "tall" not in EVERY_FAMILY.without("tall", "fibrous").body
    with pytest.raises(ValueError, match=r"unknown family 'huge'.*child"):
        EVERY_FAMILY.without("huge")
    with pytest.raises(ValueError, match="no mount"):
        EVERY_FAMILY.without("desk", "wall", "ceiling")


def test_the_benchmark_shares_nothing_with_training_or_tuning(training):
    def parts(stories):
        people = {character.person.height for story in stories for character in story.cast}
        rooms = {story.home.room.left for story in stories}
        motions = {story.streams.of("life").random() for story in stories}
        return people | rooms | motions | ({unmounted(story.rig) for story in stories} - {Rig()})

    for a, b in itertools.combinations(map(parts, (benchmark(), tuning_set(), training)), 2):
        assert a.isdisjoint(b)
    # No seed or index of training's reaches the benchmark's streams.
    assert (
        Streams("training", 0, 3).of("body").bit_generator.seed_seq.spawn_key[0]
        != benchmark()[3].streams.of("body").bit_generator.seed_seq.spawn_key[0]
    )
    cast = [character for story in benchmark() for character in story.cast]
    assert set(RESERVED[:4]) <= {name for c in cast for name in (c.build, c.gait, c.person.outfit, *c.falls)}
    assert not any(story.repertoire.movements for story in benchmark() + tuning_set())
    everyone = [character for story in (*benchmark(), *tuning_set(), *training) for character in story.cast]
    assert {one.person.clothing.law for one in everyone} == {"woven", "fibrous", "creased", "matte"}


def test_the_benchmark_has_every_kind_of_scene_and_is_affordable():
    seconds = collections.Counter()
    for story in benchmark():
        seconds[story.kind] += story.seconds
    assert set(seconds) == set(KINDS) == {story.kind for story in tuning_set()}
    assert all(seconds[f"empty/{extra}"] >= 360 for extra in EXTRAS)
    assert sum(story.seconds for story in benchmark() if not story.people) >= 7200
    assert 3.3 < seconds.total() / 3600 < 3.7
    assert (
        0.7
        < sum(story.seconds for story in benchmark() if unmounted(story.rig) == Rig()) / seconds.total()
        < 0.85
    )
    for story in (story for story in benchmark() if story.seconds > 600):
        truth = story.truth([story.seconds])
        assert truth.still_for[0, 0] >= 600 and truth.id[0, 0] >= 0
        assert (truth.asleep[0, 0], truth.fallen[0, 0]) == (story.kind == "asleep", story.kind == "fallen")
    assert {story.cast[0].falls for story in benchmark() if story.kind == "fall"} == {(way,) for way in FALLS}


def test_the_benchmark_is_pinned():
    """Scores compare only while these hold. A change to them is a new benchmark, to be scored afresh."""
    stories = benchmark()
    events = [event for story in stories if story.people for event in story.events()]
    kinds = collections.Counter(event.kind for event in events)
    drawn = [
        numbers((s.home, s.cast, s.roamers, s.fixtures, s.disturbances, s.air, s.hardware)) for s in stories
    ]
    places = [pose.shapes.centres.sum() for story in stories for pose in story.poses([15]) if pose.shapes]
    sums = [sum(event.time for event in events), np.arcsinh(np.concatenate(drawn)).sum(), sum(places)]
    sums.append(sum(story.rig.carrier * np.abs(story.rig.mics).sum() for story in stories))
    counts = (len(stories), kinds["fell"], sum(kinds[kind] for kind in NOT_FALLS), kinds["crossed"])
    assert counts == (142, 50, 124, 84)
    assert sums == pytest.approx([10290.393, 15191.958, 4584.696, 1774167.778], abs=0.01)


def test_the_presets_draw_the_scenes_that_they_always_have():
    scenes = [Plan(preset)[index].scene for preset in ("wide", "paper", "shifted") for index in (1, 8)]
    total = sum(
        s.room.boxes().centres.sum() + sum(b.centres.sum() for b in s.bodies(np.ones(1))) for s in scenes
    )
    assert total == pytest.approx(836.7182449, abs=1e-6)
