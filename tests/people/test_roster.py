"""Ids and events, from scripted tracks."""

import pytest

from usseg import Rig
from usseg.people.member import PATIENCE
from usseg.people.roster import SETTLING_IN, Roster

INTERVAL = 0.05
STANDING, SITTING, LYING, UNSURE = (9, 0, 0), (0, 9, 0), (0, 0, 9), (1, 1, 0)


def track(presence=9, x=0, speed=0, postures=STANDING, fell=-6):
    return [presence, x, 0, 2, speed, 0, 0, *postures, fell]


GONE = track(-9)


class Play:
    def __init__(self, **rig):
        self.roster, self.time, self.events = Roster(Rig(**rig)), 0, []

    def __call__(self, seconds, *tracks, kept=None):
        for _ in range(round(seconds / INTERVAL)):
            members, events = self.roster.update(self.time, INTERVAL, tracks)
            shown = [(member.id, member.reading.centre[0], member.posture) for member in members]
            self.roster.keep(range(len(tracks)) if kept is None else kept)
            self.time += INTERVAL
            self.events += [(event.id, event.kind) for event in events]
        return shown


def test_ids_follow_their_tracks_when_those_change_rows():
    play = Play()
    play(INTERVAL, track(x=-1), track(-5), track(x=1), kept=[2, 0])
    assert play(1, track(x=1), track(x=-1)) == [(0, -1, "standing"), (1, 1, "standing")]
    assert play.events == [(0, "entered"), (1, "entered")]


def test_a_flicker_or_a_lasting_doubt_is_nobody_but_lasting_evidence_is_someone():
    play = Play()
    play(SETTLING_IN, track(-5))
    assert not play(0.1, track(5)) and not play(20, track(2)) and not play.events
    assert play(15, track(4))


@pytest.mark.parametrize(
    ("seen", "other", "is_someone"),
    [
        (track(5), -5, False),
        (track(5), 9, True),
        (track(5, speed=1), -5, True),
        (track(5, fell=4), -5, True),
        (track(5, postures=LYING), -5, True),
    ],
)
def test_an_empty_room_is_not_filled_by_a_door_that_seems_to_breathe_for_a_moment(seen, other, is_someone):
    play = Play()
    play(SETTLING_IN, track(-5), track(other, x=1))
    assert any(x == 0 for _, x, _ in play(3, seen, track(other, x=1))) == is_someone


def test_one_microphone_shows_someone_whom_it_finds_late_without_that_wait():
    play = Play(base="laptop")
    play(SETTLING_IN, track(-5))
    assert play(3, track(5))


@pytest.mark.parametrize(
    ("since", "seen", "is_someone"),
    [
        (1, track(2), True),
        (SETTLING_IN, track(2), False),
        (SETTLING_IN, track(2, speed=1), True),
        (SETTLING_IN, track(4, postures=LYING), False),
        (SETTLING_IN, track(6, postures=LYING), True),
    ],
)
def test_what_turns_up_without_moving_needs_more_and_most_if_it_lies(since, seen, is_someone):
    play = Play()
    play(since, track(-5))
    assert bool(play(30, seen)) == is_someone


def test_what_was_never_sure_is_not_held():
    play = Play()
    assert play(9, track(2)) and not play(30, track(-9))


def test_a_new_track_on_someone_is_a_part_of_them():
    assert len(Play()(5, track(), track(x=0.5))) == 1 and len(Play()(5, track(), track(x=0.7))) == 2


def test_whatever_is_shown_at_first_sight_goes_if_no_evidence_follows():
    play = Play()
    assert play(INTERVAL, track(0.8)) and not play(10, track(0.8))
    assert play.events == [(0, "entered"), (0, "left")]


def test_a_walker_who_is_lost_and_found_keeps_their_id_until_they_have_left():
    play = Play()
    play(3, track(speed=1), track(-5))
    assert not play(1.5, track(-5), track(-5))
    assert play(2, track(-5), track(x=0.3, speed=1, postures=UNSURE)) == [(0, 0.3, None)]
    play(1 + PATIENCE, track(-5), track(-5))
    play(1, track(speed=1), track(-5))
    assert play.events == [(0, "entered"), (0, "left"), (1, "entered")]


def test_someone_who_came_to_rest_is_held_for_ten_minutes_unless_at_the_rim_or_pings_stop():
    sitter, at_rim, unplugged = Play(), Play(), Play()
    sitter(15, track()), at_rim(15, track(x=1.9)), unplugged(15, track())
    assert sitter(600, track(-9, x=1)) == [(0, 0, "standing")]
    assert not sitter(120, track(-9)) and sitter.events[-1] == (0, "left")
    assert not at_rim(12, track(-9, x=1.9))
    unplugged.roster.start_afresh()
    assert not unplugged(INTERVAL, track(-9))


@pytest.mark.parametrize("postures", [STANDING, SITTING, LYING])
def test_someone_who_is_held_and_walks_off_leaves_no_ghost(postures):
    play = Play()
    play(15, track(postures=postures), track(-9))
    play(60, track(-9), track(-9))
    assert play(1, track(-9), track(x=1.2, speed=1)) == [(0, 1.2, "standing")]
    assert not play(2, track(-9), track(-9, x=1.2))


def test_whoever_has_fallen_is_not_soon_said_to_have_left():
    play = Play()
    play(3, track(postures=LYING, fell=4))
    play.roster.start_afresh()
    assert not play(60, track(-9))
    assert play(1, track(postures=LYING)) == [(0, 0, "lying")]
    assert play.events == [(0, "entered"), (0, "fell")]


def test_a_fall_is_told_once_and_lying_down_is_not_one():
    play = Play()
    play(2, track(postures=LYING))
    play(2, track(fell=4))
    play(3, track())
    assert play.events == [(0, "entered")]
    for fell in (4, -6, 4, -6):
        play(3, track(postures=LYING, fell=fell))
    play(3, track())
    assert play.events[1:] == [(0, "fell"), (0, "got_up")]


def test_whoever_has_fallen_keeps_their_id_through_an_outage():
    play = Play()
    play(3, track(postures=LYING, fell=4))
    play.roster.start_afresh()
    play(1, track(2, postures=LYING)), play(4, track())
    assert play.events == [(0, "entered"), (0, "fell"), (0, "got_up")]


def test_less_evidence_is_needed_beside_someone_else():
    alone, beside = Play(), Play()
    alone(SETTLING_IN, track(-5), track(-5)), beside(SETTLING_IN, track(), track(-5))
    assert not alone(9, track(-5), track(2.4, x=1))
    assert len(beside(9, track(), track(2.4, x=1))) == 2


def settled(postures, x=0):
    play = Play()
    play(SETTLING_IN, GONE, GONE)
    play(3, track(x=x, postures=postures, fell=4), GONE)
    play(20, track(x=x, postures=postures), GONE)
    return play


@pytest.mark.parametrize(("postures", "faint"), [(LYING, -9), (SITTING, -9), (STANDING, -2)])
def test_a_newcomer_does_not_take_the_place_of_someone_faint(postures, faint):
    shown = settled(postures)(3, track(faint), track(x=1.4, speed=-1))
    assert [(identity, x) for identity, x, _ in shown] == [(0, 0), (1, 1.4)]


def test_a_faint_carer_who_walks_up_to_someone_fallen_is_someone_else():
    play = settled(LYING)
    for step in range(25):
        play(INTERVAL, GONE, track(3, x=1.9 - step * INTERVAL, speed=-1))
    assert play(3, GONE, track(x=0.7)) == [(0, 0, "lying"), (1, 0.7, "standing")]
    # The carer's track starts afresh, nearer to the fallen than to where the carer was.
    play(INTERVAL, GONE, GONE, kept=[0])
    assert play(3, GONE, track(x=0.3)) == [(0, 0, "lying"), (1, 0.3, "standing")]
    assert play.events == [(0, "entered"), (0, "fell"), (1, "entered")]


def test_nobody_gets_up_for_someone_who_fell_at_the_rim_and_is_no_longer_shown():
    play = settled(LYING, x=1.9)
    assert not play(20, GONE, GONE)
    play(3, GONE, track(x=-0.5, speed=1))
    assert play.events == [(0, "entered"), (0, "fell"), (1, "entered")]


def test_what_lies_beside_someone_still_needs_more_than_what_sits():
    counts = [len(settled(STANDING)(30, track(), track(2.7, x=-1, postures=p))) for p in (LYING, SITTING)]
    assert counts == [1, 2]


@pytest.mark.parametrize(
    ("then", "is_held"),
    [
        (track(4), True),
        (track(2.5), False),
        (track(9, speed=0.3), False),
        (track(2.5, postures=LYING, fell=4), True),
    ],
    ids=["plainly stops", "lingers", "slows", "falls"],
)
def test_a_walker_is_held_only_after_a_plain_stop_or_a_fall(then, is_held):
    play = settled(STANDING)
    play(2, track(speed=1), GONE), play(3, then, GONE)
    assert bool(play(30, GONE, GONE)) == is_held


@pytest.mark.parametrize(
    ("postures", "logit", "is_held"), [(STANDING, 2.5, False), (STANDING, 0, True), (SITTING, 2.5, True)]
)
def test_one_quick_reading_undoes_a_hold_only_if_it_is_trusted_and_they_stand(postures, logit, is_held):
    play = settled(postures)
    play(INTERVAL, track(logit, speed=0.5), GONE), play(5, track(1, postures=postures), GONE)
    assert bool(play(30, GONE, GONE)) == is_held


@pytest.mark.parametrize(
    ("postures", "strays_to", "count"), [(STANDING, 0.6, 1), (SITTING, 1.1, 0), (LYING, 1.1, 1)]
)
def test_a_doubtful_track_that_strays_is_not_held_unless_they_lay(postures, strays_to, count):
    play = settled(postures)
    play(2, track(0.5, x=strays_to, postures=postures), GONE)
    assert len(play(30, GONE, GONE)) == count


@pytest.mark.parametrize(("presence", "ends_at"), [(1, 0), (3, 1)])
def test_only_a_trusted_track_draws_someone_faint_a_metre_off(presence, ends_at):
    assert settled(LYING)(0.5, GONE, track(presence, x=1, postures=LYING)) == [(0, ends_at, "lying")]


def test_a_crowd_that_dwindles_may_still_hide_someone_for_half_a_minute():
    play, walkers = Play(), [track(x=x, speed=1) for x in (-1, 0, 1)]
    assert len(play(3, *walkers[:2], track(-9))) == 2 and not play.roster.is_crowded
    assert len(play(3, *walkers)) == 3 and play.roster.is_crowded
    assert len(play(25, *walkers[:2], track(-9))) == 2 and play.roster.is_crowded
    assert len(play(10, *walkers[:2], track(-9))) == 2 and not play.roster.is_crowded
    play(3, *walkers)
    assert not play(3, *[track(-9)] * 3) and not play.roster.is_crowded


def test_at_first_sight_what_lies_beside_someone_needs_more():
    lying = track(1, x=1, postures=LYING)
    assert len(Play()(INTERVAL, lying)) == len(Play()(INTERVAL, track(), lying)) == 1
    assert len(Play()(INTERVAL, track(), track(1, x=1))) == 2
