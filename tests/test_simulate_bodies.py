"""Bodies, their motion and the camera's labels."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from usseg import Rig
from usseg.simulate import (
    MOTIONS,
    Actor,
    Air,
    Clothing,
    Furniture,
    Hardware,
    Mocap,
    Person,
    Room,
    Scene,
    chair_under,
    load_mocaps,
    render_labels,
)
from usseg.simulate.body import CHEST, FOOT, FOREARM, SEAT

TIMES = np.arange(0, 6, 0.05)


def label(scene, time=0.0):
    return next(render_labels(scene, [time]))


def tops(parts):
    return (2 * parts.centres[..., 2] - parts.lowest()).max(axis=1)


def ray_cast(scene, time):
    """The mask, one ellipsoid at a time, from the pinhole formula."""
    rig = scene.rig
    rays, mask = rig.pixel_directions(), np.zeros(rig.image_size, bool)
    for parts in scene.bodies(np.array([time])):
        for centre, axes, radii in zip(parts.centres[0], parts.axes[0], parts.radii[0], strict=True):
            eye, way = (rig.camera - centre) @ axes / radii, rays @ axes / radii
            mask |= (way @ eye < 0) & ((way @ eye) ** 2 >= (way**2).sum(axis=-1) * (eye @ eye - 1))
    return mask


@given(
    st.sampled_from(list(MOTIONS)), st.floats(-2, 2), st.floats(1.2, 3), st.floats(0, 360), st.floats(-10, 25)
)
def test_masks_match_ray_casting(motion, x, y, heading, tilt):
    rig = Rig(image_size=[61, 81], camera=[0.1, 0.05, 0], field_of_view=100)
    scene = Scene(
        (Actor(motion=motion, place=(x, y), heading=heading),), hardware=Hardware(tilt=tilt), rig=rig
    )
    assert np.count_nonzero(label(scene, 1.3).mask != ray_cast(scene, 1.3)) <= 1


def test_a_standing_person_spans_their_height_and_is_where_the_label_says():
    scene = Scene((Actor(Person(height=1.8), place=(1, 2.5)),), hardware=Hardware(height=1.2))
    _, mask, positions = label(scene)
    rows, columns = np.nonzero(mask)
    assert rows.min() == pytest.approx(59.5 + 90 * (1.2 - 1.8 - 0.035) / 2.5, abs=2)
    assert rows.max() == pytest.approx(59.5 + 90 * (1.2 - 0.035) / 2.4, abs=2)
    assert columns.mean() == pytest.approx(89.5 + 90 / 2.5, abs=2)
    assert positions[0] == pytest.approx([1, 1.2 - 0.56 * 1.8, 2.5], abs=0.08)
    assert np.isnan(positions[1:]).all()
    tilted = label(replace(scene, hardware=Hardware(height=1.2, tilt=10)))
    assert np.nonzero(tilted.mask)[0].min() < rows.min() - 10


def test_furniture_hides_a_person_only_from_in_front():
    scene = Scene((Actor(),))
    whole = label(scene).mask
    before, behind = (
        label(replace(scene, room=Room(furniture=(Furniture("cabinet", (0, y), size=(1, 0.3, 1)),)))).mask
        for y in (1.4, 2.6)
    )
    assert np.array_equal(behind, whole)
    assert np.array_equal(before[:55], whole[:55])
    assert whole[60:].any() and not before[60:].any()


@pytest.mark.parametrize("motion", MOTIONS)
@pytest.mark.parametrize("seed", range(3))
def test_every_motion_is_smooth_grounded_whole_and_the_same_however_it_is_sampled(motion, seed):
    actor = Actor(motion=motion, place=(0, 3), seed=seed)
    parts = actor.body(TIMES)
    assert np.all(np.abs(parts.lowest().min(axis=1) - 0.04) < 0.0401)
    assert np.linalg.norm(np.diff(parts.centres, axis=0), axis=-1).max() < 0.6
    assert actor.body(TIMES[70:71]).centres[0] == pytest.approx(parts.centres[70])
    mask = label(Scene((actor,), rig=Rig(image_size=[240, 360])), 2).mask
    assert ndimage.label(mask, np.ones((3, 3)))[1] == 1


@pytest.mark.parametrize("seed", range(5))
def test_each_motion_does_what_its_name_says(seed):
    parts = {motion: Actor(motion=motion, seed=seed).body(TIMES) for motion in MOTIONS}
    top = {motion: tops(body) for motion, body in parts.items()}
    speed = {
        m: np.linalg.norm(np.diff(b.centroid()[:, :2], axis=0), axis=1).mean() / 0.05
        for m, b in parts.items()
    }
    assert top["standing"] == pytest.approx(1.72, abs=0.05)
    assert top["sitting"] == pytest.approx(1.3, abs=0.1)
    assert top["crouching"].min() < 1.4
    assert top["lying"].max() < 0.7
    assert top["falling"][0] > 1.6 and top["falling"][-1] < 0.7
    assert 0 < speed["standing"] < 0.05 and 0.6 < speed["walking"] < 1.1 < speed["running"]
    assert np.ptp(parts["waving"].centres, axis=0).max() > 0.25


def test_a_walker_faces_the_way_they_go():
    for seed in range(4):
        parts = Actor(motion="walking", heading=40, seed=seed).body(TIMES)
        steps = np.gradient(parts.centres[:, SEAT, :2], axis=0)
        cosines = (steps * parts.axes[:, SEAT, :2, 1]).sum(axis=1) / np.linalg.norm(steps, axis=1)
        assert cosines.min() > 0.95


def test_a_calm_sitter_only_breathes_on_a_chair_that_fits():
    sitter = Actor(Person(breath_depth=0.006), "sitting", heading=70, restlessness=0)
    parts = sitter.body(np.arange(590, 600, 0.1))
    chest_front = parts.centres[:, 0] + parts.axes[:, 0, :, 1] * parts.radii[:, 0, 1:2]
    assert np.linalg.norm(np.ptp(chest_front, axis=0)) == pytest.approx(0.006, rel=0.02)
    assert np.ptp(parts.centres[:, 6:], axis=0).max() < 1e-9
    chair = chair_under(sitter)
    assert chair.size[2] == pytest.approx(parts.lowest()[0, SEAT], abs=0.03)
    assert np.linalg.norm(chair.place - parts.centres[0, SEAT, :2]) < 0.12


@pytest.mark.parametrize(
    "build",
    [
        lambda: Person(height=172),
        lambda: Clothing(law="tweed"),
        lambda: Clothing(reflectance=float("nan")),
        lambda: Actor(motion="flying"),
        lambda: Furniture("piano"),
        lambda: Room(back=-1),
        lambda: Air(humidity=150),
        lambda: Hardware(beam_width=0),
        lambda: Scene((Actor(),) * 4),
        lambda: Scene(pings=0),
    ],
)
def test_impossible_settings_are_refused(build):
    with pytest.raises(ValueError, match=r"must be|unknown|at most|at least"):
        build()


def test_both_mocap_dialects_give_upright_bodies_without_their_t_pose(shared_data):
    paths = sorted((shared_data / "mocap").glob("*.bvh"))
    for path, mocap in zip(paths, load_mocaps(shared_data / "mocap"), strict=True):
        segments = mocap.segments(np.arange(len(mocap.bones) + 20) * mocap.frame_time)
        assert np.linalg.det(segments) == pytest.approx(1)
        assert np.median(segments[:, CHEST, 2, 2]) > 0.9, path
        assert np.abs(segments[0, FOREARM : FOREARM + 2, 0, 2]).min() < 0.9, path
        assert np.abs(np.diff(segments[:, :FOOT, :, 2], axis=0)).max() < 0.3, path
        assert (mocap.speed > 1) == (not path.name.startswith("wave")), path
        # A mirrored or reversed body's soles would face up.
        assert np.percentile(segments[:, FOOT, 2, 2], 90) > 0.95, path
        parts = Actor(motion=mocap).body(TIMES)
        assert np.median(tops(parts)) == pytest.approx(1.75, abs=0.2), path


def test_bvh_files_read_the_same_however_they_were_saved(shared_data, tmp_path):
    original = shared_data / "mocap" / "run_09_01.bvh"
    text = original.read_text().replace("JOINT ", "JOINT rig:").replace("\n", "\r\n")
    (tmp_path / "RUN.BVH").write_bytes(text.encode("utf-16"))
    (tmp_path / "._RUN.BVH").write_bytes(b"\0\5\26\7")
    (mocap,) = load_mocaps(tmp_path)
    assert np.array_equal(mocap.bones, Mocap.load(original).bones)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:-400], "not a whole BVH"),
        (lambda text: text[:1000], "not a whole BVH"),
        (lambda text: text.replace("LeftForeArm", "lradius"), "no joint 'leftforearm'"),
    ],
)
def test_a_bad_bvh_file_is_named(shared_data, tmp_path, spoil, message):
    (tmp_path / "bad.bvh").write_text(spoil((shared_data / "mocap" / "run_09_01.bvh").read_text()))
    with pytest.raises(ValueError, match=rf"bad\.bvh.*{message}"):
        load_mocaps(tmp_path)
