"""Training follow-net on a user's clips, and scoring it on them."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from usseg import Dataset, Segmenter, simulate
from usseg.io.recordings import open_recording
from usseg.learn import count_pixels, evaluate, summarise
from usseg.learn.cluster import Cluster
from usseg.learn.curves import read_curve
from usseg.learn.following.episode import IN_VIEW, UNLABELLED
from usseg.learn.following.examining import ExaminingObjective
from usseg.learn.following.pools import course_pool
from usseg.learn.following.recorded import clip_episodes
from usseg.learn.following.simulated import render_episode
from usseg.learn.following.tracking import TrackingObjective
from usseg.learn.loop import checkpoint_path
from usseg.learn.train import TrainConfig, train
from usseg.models import build_model, load_model
from usseg.runtime import open_model

SHIFT = 18
EARLIER = Path(__file__).parents[1] / "fixtures/follow-net-v3.safetensors"


@pytest.fixture(scope="module")
def exact(tmp_path_factory):
    folder = tmp_path_factory.mktemp("follow") / "exact"
    simulate.write_dataset(folder, simulate.Plan("paper", people=3, pings=120, seed=5))
    return folder


def relabelled(folder, out, change):
    shutil.copytree(folder, out, ignore=shutil.ignore_patterns(".*"))
    for clip in Dataset(out, front_end="cues").clips:
        with np.load(clip.masks) as labels:
            masks, times = change(labels["masks"], labels["times"])
        np.savez(clip.masks, masks=masks, times=times)
    return Dataset(out, front_end="cues")


def test_masks_alone_give_positions_and_unlabelled_pings_keep_their_place(exact, tmp_path):
    sparse = relabelled(exact, tmp_path / "sparse", lambda masks, times: (masks[::8], times[::8]))
    for rough, true in zip(
        clip_episodes(sparse), clip_episodes(Dataset(exact, front_end="cues")), strict=True
    ):
        np.testing.assert_array_equal(rough.inputs, true.inputs)
        shown = rough.whereabouts[:, 0] == IN_VIEW
        assert shown.any() and 0.5 < np.mean(rough.whereabouts == UNLABELLED) < 0.9
        assert np.median(np.linalg.norm(rough.position[shown, 0] - true.position[shown, 0], axis=1)) < 0.3


def test_clips_teach_velocities_unless_their_labels_are_far_apart(tmp_path):
    def walk(clips):
        return next(clip_episodes(clips)).velocity[:, 0]

    simulate.write_dataset(tmp_path / "exact", plan := simulate.Plan("wide", people=1, pings=50, seed=5))
    true = render_episode(plan[0].scene, plan[0].reference).velocity[:, 0]
    assert (speed := np.linalg.norm(true, axis=1).mean()) > 0.5
    masks_alone = relabelled(tmp_path / "exact", tmp_path / "rough", lambda masks, times: (masks, times))
    for clips, most in (Dataset(tmp_path / "exact", front_end="cues"), 0.25), (masks_alone, 0.5):
        assert np.linalg.norm(walk(clips) - true, axis=1).mean() < most * speed
    sparse = relabelled(tmp_path / "exact", tmp_path / "few", lambda masks, times: (masks[::40], times[::40]))
    assert np.isnan(walk(sparse)).all()


def test_a_patch_that_joins_a_mask_lends_nobody_a_velocity(exact, tmp_path):
    def joined(masks, times):
        masks = np.zeros_like(masks)
        masks[:, 30:90, 92:110], masks[len(masks) // 2 :, 30:90, 70:88] = 1, 1
        return masks, times

    for episode in clip_episodes(relabelled(exact, tmp_path / "joined", joined)):
        assert np.nanmax(np.abs(episode.velocity[..., 0])) < 0.2


def test_evaluate_scores_the_masks_that_a_segmenter_gives_between_sparse_labels(command, exact, tmp_path):
    sparse = relabelled(exact, tmp_path / "sparse", lambda masks, times: (masks[::8], times[::8]))
    masks = []
    for number, clip in enumerate(sparse.clips):
        frames = Segmenter(reference=clip.reference).read(open_recording(clip.audio, sparse.rig))
        masks += [frame.mask for frame in frames if frame.time in sparse.times[sparse.clip_numbers == number]]
    expected = summarise(count_pixels(np.array(masks), sparse.batch(slice(None)).masks[:, 0]))
    assert json.loads(command("evaluate", sparse.folder, "--json")) == expected and expected["iou"] > 0.4


def test_fine_tuning_on_masks_alone_learns_a_turned_camera_and_keeps_postures(exact, tmp_path):
    def postures(model):
        clip = turned.clips[0]
        frames = Segmenter(model, reference=clip.reference).read(open_recording(clip.audio, turned.rig))
        return [person.posture for frame in frames for person in frame.people][-10:]

    turned = relabelled(exact, tmp_path / "turned", lambda masks, times: (np.roll(masks, SHIFT, 1), times))
    tuned = train(load_model().network, turned, tmp_path / "tuned", TrainConfig(40, 4, 3e-3))
    assert evaluate(tuned, turned)["iou"] > evaluate(None, turned)["iou"] + 0.04
    assert postures(tuned) == postures(None) == ["standing"] * 10


def test_the_examiner_trains_in_bfloat16(exact, tmp_path, monkeypatch):
    monkeypatch.setattr(Cluster, "fast_dtype", torch.bfloat16)
    tuned = train(
        load_model().network, Dataset(exact, front_end="cues"), tmp_path / "tuned", TrainConfig(1, 1)
    )
    assert not torch.equal(tuned.network.examiner.third.weight, load_model().network.examiner.third.weight)


def test_a_stopped_run_resumes_from_its_step(exact, tmp_path, monkeypatch):
    def forward(self, step):
        if steps == [0, 1]:
            steps.append("stopped")
            raise KeyboardInterrupt
        steps.append(step)
        return real(self, step)

    real, steps, out = ExaminingObjective.forward, [], tmp_path / "model"
    monkeypatch.setattr(ExaminingObjective, "forward", forward)
    training, held_out = Dataset(exact, front_end="cues").split("person", "paper5-person0")
    with pytest.raises(KeyboardInterrupt):
        train(load_model().network, training, out, TrainConfig(3, 2), checkpoint_seconds=0)
    train(load_model().network, training, out, TrainConfig(3, 2), validation=held_out)
    assert steps == [0, 1, "stopped", 2] and not checkpoint_path(out).exists()
    assert read_curve(out)[-1]["validation_iou"] == pytest.approx(evaluate(out, held_out)["iou"], abs=1e-6)


def test_two_processes_train_on_fresh_stories(tmp_path):
    launcher = "-m torch.distributed.run --nproc-per-node 2 --rdzv-backend c10d --rdzv-endpoint 127.0.0.1:0"
    launch = [sys.executable, *launcher.split(), "--local-addr", "127.0.0.1"]
    arguments = ["story:random,seconds=1", "--init", "follow-net", "--steps=2", "--batch-size=3"]
    subprocess.run([*launch, "-m", "usseg", "train", *arguments, "--out", tmp_path / "model"], check=True)
    before, after = (load_model(model).network for model in (None, tmp_path / "model"))
    assert 0 < (after.examiner.third.weight - before.examiner.third.weight).abs().max() < 0.1
    assert torch.equal(after.tracker.join.weight, before.tracker.join.weight)


def test_a_new_network_trains_its_tracker_first_and_resumes_to_the_same_weights(exact, tmp_path, monkeypatch):
    def stopping(self, step):
        if step == 3:
            raise KeyboardInterrupt
        return real(self, step)

    def trained(name):
        return train(
            build_model("follow-net"), clips, tmp_path / name, TrainConfig(5, 2), checkpoint_seconds=0
        )

    clips, real = Dataset(exact, front_end="cues"), ExaminingObjective.forward
    whole = trained("whole").network
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ExaminingObjective, "forward", stopping)
        trained("stopped")
    monkeypatch.setattr(TrackingObjective, "forward", None)
    torch.testing.assert_close(trained("stopped").network.state_dict(), whole.state_dict(), rtol=0, atol=0)
    assert whole.has_learnt and whole.examiner.mask.weight.any()
    assert {path.name for path in tmp_path.iterdir()} == {
        "whole",
        "stopped",
        "whole.curve.csv",
        "stopped.curve.csv",
    }


def test_a_stored_model_with_no_examiner_runs_and_trains_on(exact, tmp_path):
    clips = Dataset(exact, front_end="cues")
    assert (stored := evaluate(EARLIER, clips)["iou"]) > 0.45
    tuned = train(load_model(EARLIER).network, clips, tmp_path / "tuned", TrainConfig(2, 2))
    assert 0 < abs(evaluate(tuned, clips)["iou"] - stored) < 0.05
    assert "examine" not in open_model(tmp_path / "tuned").graphs


def test_courses_are_kept_and_grow(tmp_path):
    sizes = {"story": (0, 1), "scene": (1, 2), "glimpse": (0, 1), "desk": (1, 1)}
    pool = course_pool(tmp_path, sizes, 250, Cluster(torch.device("cpu"), 0, 1))
    assert len(pool(0)) == 2 and len(pool(250)) == 5 == len([*tmp_path.iterdir()])
    assert all(np.isfinite(episode.inputs).all() for episode in pool(250))
