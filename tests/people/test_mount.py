"""The rig's height and tilt, from scripted walkers."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from usseg import Rig
from usseg.people.floor import levelling
from usseg.people.member import Reading
from usseg.people.mount import LEVEL, WAIST, MountWatch


def watched(
    watch, height, tilt, *, start=0, steps=100, waist=WAIST, along=1, posture=0, speed=1, who=0, at=2
):
    """After someone has paced to and fro in front of a rig that really hangs so."""
    rng, turn = np.random.default_rng(0), levelling(Rig(tilt=tilt))
    for step in range(start, start + steps):
        place = rng.normal([np.cos(step / 5), height - waist, at + along * np.sin(step / 5)], 0.05)
        reading = Reading(9, (place @ turn).tolist(), [speed, 0, 0], np.eye(3)[posture].tolist(), -6)
        mount = watch.update(0.2 * step, {who: reading})
    return mount


@given(height=st.floats(0.5, 3.5), tilt=st.floats(-20, 90), stated=st.sampled_from(["height", "tilt", None]))
@example(height=2, tilt=18, stated="height")
def test_whatever_is_missing_is_found(height, tilt, stated):
    rig = Rig(**{key: value for key, value in {"height": height, "tilt": tilt}.items() if key == stated})
    found = watched(MountWatch(rig), height, tilt)
    assert found.height == pytest.approx(height, abs=0.1 if found.tilt else 0.35)
    assert found.tilt == pytest.approx(tilt, abs=2) or (found.tilt == 0 and abs(tilt) < LEVEL + 1)


def test_a_rough_value_stands_even_for_a_child_but_a_wrong_one_does_not():
    assert watched(MountWatch(Rig(height=1.9, tilt=20)), 1.8, 30, waist=0.55) == (1.9, 20)
    assert watched(MountWatch(Rig(height=1, tilt=10)), 2.6, 80) == pytest.approx((2.6, 80), rel=0.03)


@pytest.mark.parametrize("mount", [(1.2, 10), (0.1, -50), (2.8, 90)])
@pytest.mark.parametrize("along", [0, 1])
def test_a_right_mount_stands_with_a_child_behind_an_adult(mount, along):
    watch = MountWatch(Rig(height=mount[0], tilt=mount[1]))
    for turn in range(8):
        child = {"waist": 0.55, "at": 2.7, "who": 1} if turn % 2 else {}
        assert watched(watch, *mount, start=100 * turn, along=along, **child) == mount


@pytest.mark.parametrize("walk", [{"along": 0}, {"posture": 2}, {"speed": 0}, {"steps": 2}])
def test_only_walking_upright_and_away_tells_anything(walk):
    assert watched(MountWatch(Rig()), 2, 30, **walk) == (None, 0)


def test_a_rig_that_is_hung_elsewhere_is_found_again():
    watched(watch := MountWatch(Rig()), 1, 0, steps=1000)
    assert watched(watch, 2.2, 40, start=1000, steps=3000) == pytest.approx((2.2, 40), rel=0.05)
