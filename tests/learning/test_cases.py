"""What follow-net's examiner is trained on."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from usseg.frontend.cues import CONTEXT
from usseg.learn.following import turning
from usseg.learn.following.case_batches import CaseBook
from usseg.learn.following.curriculum import COURSES
from usseg.learn.following.episode import IN_VIEW
from usseg.learn.following.outlines import seen_in_windows
from usseg.learn.following.pictures import Pictures
from usseg.learn.following.simulated import render_episode
from usseg.learn.following.variation import seeded
from usseg.models import load_model
from usseg.models.follow_net.network import WINDOW
from usseg.models.range_net.windows import cell_offsets


@pytest.fixture(scope="module")
def scenes():
    return [render_episode(*COURSES["scene"](number)) for number in range(6)]


def drawn(*pools):
    book, rng = CaseBook(load_model().network, 0), np.random.default_rng(0)
    for episodes in pools:
        book.draw_from(episodes)
    with seeded(rng, torch.device("cpu")):
        return book, book.take(200, rng)


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.dictionaries(st.integers(0, 4), arrays(np.uint8, (3, 4), elements=st.integers(0, 2))))
def test_pictures_come_back_as_they_were_packed(by_ping):
    pictures = Pictures.of({ping: Pictures.pack(by_ping[ping]) for ping in sorted(by_ping)}, 5, (3, 4))
    for ping in range(5):
        np.testing.assert_array_equal(pictures.at(ping), by_ping.get(ping))


def test_a_turned_or_mirrored_case_keeps_its_cues_and_its_picture_on_the_person(scenes, monkeypatch):
    monkeypatch.setattr(turning, "PAN", 0.5)
    book, batch = drawn(scenes)
    rows = ((batch.whereabouts == IN_VIEW) & (batch.back[:, 0, 2].abs() > 0.2)).nonzero()[:, 0]
    centre = (batch.position - batch.camera)[rows]
    own = seen_in_windows(centre, book.shots(batch, rows))[0] == 1 + batch.whose[rows, None, None]
    middles = (own * cell_offsets(WINDOW, centre)[1]).sum((1, 2)) / own.sum((1, 2))
    cues = batch.history[rows, :4]
    apart = (cues[:, :, :3] - batch.position[rows, None, :, None]).norm(dim=2) + 9 * (1 - cues[:, :, -2])
    assert len(rows) > 15 and middles.abs().median() < 0.05
    assert apart.flatten(1).amin(1).median() < 0.2
    assert (batch.own[rows, 0, 1:4] - batch.position[rows]).norm(dim=1).median() < 0.2


def test_a_turn_keeps_heights_over_the_floor_and_leaves_the_rim_alone():
    def depths_below(places, tilts):
        return places[:, 1] * tilts.cos() + places[:, 2] * tilts.sin()

    context = torch.ones(100, len(CONTEXT))
    tilts = context[:, CONTEXT.index("tilt")] = torch.linspace(-0.2, 1.5, 100)
    places = torch.tensor([[0.3, -0.2, 2], [1.9, 0, 2]]).repeat(50, 1)
    with seeded(np.random.default_rng(0), torch.device("cpu")):
        turns, dipped = turning.random_turns(context, places)
    moved = (places[:, None] @ turns)[:, 0]
    torch.testing.assert_close(depths_below(moved, dipped), depths_below(places, tilts))
    assert (dipped != tilts)[::2].sum() > 25 and torch.equal(moved[1::2], places[1::2])


def test_a_pool_that_grew_or_was_replaced_gives_the_cases_of_one_that_was_always_so(scenes):
    whole = drawn(scenes)[1]
    for earlier in scenes[:3], scenes[3:]:
        # Tracking other episodes side by side changes the rounding, and so a few picks.
        batch = drawn(earlier, scenes)[1]
        is_same = (batch.history == whole.history).flatten(1).all(1) & (
            batch.first_pixel == whole.first_pixel
        )
        assert is_same.float().mean() > 0.8
