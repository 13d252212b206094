"""How the time from samples to people grows with their number."""

import pytest

from usseg import Segmenter
from usseg.simulate import Actor, Scene, render_signal

PLACES = (0, 1.5), (-1.1, 2.1), (1.1, 2.0), (-0.5, 2.8), (0.6, 2.7)
PINGS = 100


@pytest.mark.parametrize("people", range(len(PLACES) + 1))
def test_five_seconds_of_people_who_wave(benchmark, people):
    scene = Scene(tuple(Actor(motion="waving", place=place) for place in PLACES[:people]), pings=PINGS)
    segmenter, signal = Segmenter(reference=render_signal(scene.emptied())), render_signal(scene)

    def count():
        segmenter.reset()
        return len(segmenter.process(signal)[-1].people)

    benchmark.extra_info["found"] = benchmark.pedantic(count, rounds=9)
