"""Makes the shipped follow-net in a folder, alone or under `torchrun`. Run it again to resume."""

import argparse
import copy
from pathlib import Path

import torch

from usseg import Rig
from usseg.learn.cluster import launched_cluster
from usseg.learn.following.pools import course_pool
from usseg.learn.following.training import train_follower
from usseg.models import TrainedModel, build_model, load_model

# Each course's episodes, at first and in the end. Growing lets another process render ahead of the training.
TRACKER_EPISODES = {
    "story": (2160, 2160),
    "scene": (4800, 7000),
    "glimpse": (970, 1600),
    "brief": (100, 6500),
    "tumble": (20, 800),
    "desk": (208, 400),
    "vigil": (45, 45),
}
EXAMINER_EPISODES = {course: (last, last) for course, (_, last) in TRACKER_EPISODES.items()} | {
    "scene": (7400, 16000),
    "glimpse": (1700, 5000),
    "tumble": (850, 2000),
    "decoy": (200, 3500),
    "nap": (0, 900),
    "watch": (0, 150),
    "company": (100, 1300),
}
PRACTICE_EPISODES = {
    "scene": (3000, 4600),
    "glimpse": (600, 950),
    "brief": (900, 1370),
    "decoy": (600, 910),
    "company": (400, 640),
    "tumble": (300, 460),
    "story": (110, 170),
    "nap": (290, 450),
    "desk": (50, 70),
    "vigil": (8, 12),
    "watch": (16, 24),
}
REVISION_EPISODES = {
    "scene": (4400, 5800),
    "glimpse": (1300, 2750),
    "brief": (1700, 2580),
    "decoy": (1000, 1500),
    "company": (700, 1020),
    "tumble": (400, 560),
    "story": (160, 220),
    "evening": (120, 210),
    "nap": (280, 400),
    "desk": (100, 500),
    "vigil": (12, 18),
    "watch": (24, 36),
}
WIDE_EPISODES = REVISION_EPISODES | {"uma-16": (100, 1250)}
PRACTICES = (
    (PRACTICE_EPISODES, 6600, 1.3e-3),
    (REVISION_EPISODES, 11000, 1.2e-3),
    (WIDE_EPISODES, 18800, 1.4e-3),
)
"""Each round's episodes, steps and learning rate."""
KEPT = 0.6
"""The share of what practice changes. More did worse on the tuning set."""
CUT, FALL_BIAS = -0.5, 0.3
"""Chosen on the tuning set, as the level of the masks and to fit the threshold for falls."""
NOTE = {"note": "Trained on simulation only."}
GROWING = 0.75
"""The share of the steps over which they grow."""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("--share", type=float, default=1, help="of the steps and episodes, for a short trial")
args = parser.parse_args()


def trained(name, network, episodes, steps, batch_size, learning_rate, skipped=0):
    out, steps = args.folder / f"{name}.safetensors", round(args.share * steps)
    sizes = {course: tuple(round(args.share * size) for size in both) for course, both in episodes.items()}
    run = {"steps": steps, "batch_size": batch_size, "learning_rate": learning_rate}
    run |= {"mixed_precision": True, "seed": 0}
    if out.exists():
        return load_model(out).network
    pool = course_pool(args.folder / "episodes", sizes, round(GROWING * steps), cluster, skipped)
    train_follower(network, pool, out, run, None, 20, cluster.leads)
    if cluster.leads:
        made = NOTE | {"run": run, "episodes": sizes}
        TrainedModel(network.cpu().eval(), Rig(), made).save(out)
    return network


torch.set_flush_denormal(True)
with launched_cluster() as cluster:
    # The tracker first learns to draw as well, which teaches it what a body is.
    first = trained("tracker", build_model("follow-net", examines=False), TRACKER_EPISODES, 7500, 88, 5e-3)
    whole = build_model("follow-net")
    whole.load_state_dict(first.state_dict(), strict=False)
    whole = trained("examiner", whole, EXAMINER_EPISODES, 18000, 48, 4e-3)
    # Now it corrects the tracks, and practises on its own mistakes in episodes that it has not met.
    for number, (episodes, steps, rate) in enumerate(PRACTICES, 1):
        name, skipped = f"practice-{number}", 30_000 * number
        practised = trained(name, copy.deepcopy(whole), episodes, steps, 48, rate, skipped)
        with torch.no_grad():
            for weight, later in zip(whole.cpu().parameters(), practised.cpu().parameters(), strict=True):
                weight.lerp_(later, KEPT)
    with torch.no_grad():
        whole.cut.fill_(CUT)
        whole.examiner.judge[-1].bias[-1] += FALL_BIAS
    if cluster.leads:
        TrainedModel(whole.eval(), Rig(), NOTE).save(args.folder / "follow-net.safetensors")
