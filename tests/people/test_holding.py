"""What breathing does for those who are held, with scripted tracks and cues."""

from types import SimpleNamespace

import numpy as np
import pytest

from usseg import Rig
from usseg.frontend import View
from usseg.frontend.cues import SHAPE
from usseg.reference.cues import FIELDS
from usseg.runtime import following

RIG, STANDING, LYING = Rig(ping_interval=0.25, image_size=[2, 3]), (9, 0, 0), (0, 0, 9)


@pytest.fixture
def vigil(monkeypatch):
    def watch(*, plain_for=5, postures=LYING, breathes=True, glimpsed=True, company=False, plain=9):
        """Someone plain at first and then faint: whether they show in the end, and when last spared."""

        def step(elapsed):
            logit = plain if time < plain_for else -0.4 if glimpsed and time % 100 == 0 else -9
            other = [9 if company else -9, 1.3, 0, 2, 1, 0, 0, *STANDING, -6]
            return [[logit, 0, 0, 2, 0, 0, 0, *postures, -6], other], [0, 1]

        idle = dict.fromkeys(["start", "hear", "remount"], lambda _: None)
        tracks = SimpleNamespace(pace=1, step=step, outline=lambda row: lambda at: np.ones((2, 3)), **idle)
        monkeypatch.setattr(following, "Tracks", lambda *_: tracks)
        follower, spared = following.Follower(SimpleNamespace(graphs={}), RIG), {}
        for time in np.arange(0, 420, 0.25).tolist():
            cues, turn = np.zeros(SHAPE, np.float32), breathes * 0.5 * np.sin(1.5 * time)
            cues[[*map(FIELDS.index, ("z", "moving", "filled", "turn"))], 0] = 2, 5, 1, turn
            sight = follower.see(
                View(time, False, None, cues, True, None, lambda at, t=time: spared.update({at: t}))
            )
        return any(person.id == 0 for person in sight.people), spared[2]

    return watch


def test_a_faint_sleeper_is_held_and_spared_while_they_breathe(vigil):
    is_shown, spared = vigil()
    assert is_shown and spared > 419


@pytest.mark.parametrize("breathes", [True, False])
def test_breathing_holds_a_sleeper_who_was_never_plain(vigil, breathes):
    assert vigil(plain=2.9, plain_for=40, breathes=breathes)[0] == breathes


def test_with_no_breathing_the_room_takes_them_in_after_a_minute(vigil):
    is_shown, spared = vigil(breathes=False)
    assert not is_shown and spared == pytest.approx(50, abs=1)


@pytest.mark.parametrize("doubt", [{"postures": STANDING}, {"glimpsed": False}, {"company": True}])
def test_what_may_be_something_elses_breathing_holds_nobody(vigil, doubt):
    assert not vigil(**doubt)[0]
