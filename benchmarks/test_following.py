"""How the time from samples to people grows with their number."""

import pytest

from usseg import Segmenter
from usseg.simulate import render_signal
from usseg.simulate.stories import make_story
from usseg.simulate.stories.cast import MAX_CAST


@pytest.mark.parametrize("people", range(MAX_CAST + 1))
def test_ten_seconds_of_a_lived_in_room(benchmark, people):
    story = make_story("empty", people=people, seconds=10)
    segmenter, signal = Segmenter(reference=render_signal(story.reference())), render_signal(story)

    def most_shown():
        segmenter.reset()
        return max(len(frame.people) for frame in segmenter.process(signal))

    benchmark.extra_info["most_shown"] = benchmark.pedantic(most_shown, rounds=9)
