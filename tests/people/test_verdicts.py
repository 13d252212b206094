"""Which tracks are examined, and what the examiner's word does to them."""

import torch

from usseg.models.follow_net.tracker import SIZES, Tracks, corrected
from usseg.runtime.verdicts import DISMISSED, RESPITE, Agenda, without_repeats


def judged(hunch, verdict):
    agenda = Agenda()
    agenda.note(3, hunch, verdict)
    agenda.keep([3])
    return agenda


def test_a_rejected_track_is_passed_over_until_its_time_is_up_or_the_tracker_thinks_better():
    agenda, due = judged(-3, -5), []
    assert agenda.is_due(0, -1) and agenda.is_due(1, -3)
    for _ in range(RESPITE + 1):
        due.append(agenda.is_due(0, -3))
        agenda.keep([0])
    assert due == [False] * RESPITE + [True]


def test_a_plausible_track_is_examined_whatever_the_tracker_thinks():
    assert judged(-3, 0).is_due(0, -8) and not judged(-3, -2).is_due(0, -8)


def test_the_likelier_of_two_tracks_on_one_person_takes_both_their_odds():
    likelier, repeat, other = without_repeats([[1.0, 0, 0, 2], [0.5, 0.2, 0, 2], [0.5, 1, 0, 2]])
    assert likelier[0] > 1.5 and repeat[0] == DISMISSED and other[0] == 0.5


def test_only_a_plausible_track_is_moved_to_where_the_examiner_puts_it():
    state, verdicts = torch.full((1, 2, sum(SIZES)), 0.1), torch.ones(1, 2, 11)
    verdicts[0, 1, 0] = -4
    after = corrected(state, verdicts)
    moved = Tracks(*after[0, 0].split(SIZES))
    torch.testing.assert_close(moved.centre, torch.ones(3))
    assert moved.belief > 0.7 and (moved.origin == 0.1).all() and torch.equal(after[0, 1], state[0, 1])
