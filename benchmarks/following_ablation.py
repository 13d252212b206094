"""What each of follow-net's rules and inputs earns, on the tuning set's stories of the paper's rig.

Each row takes one away from the shipped model, with no new training. Every figure is simulated.
"""

import copy
import warnings
from contextlib import ExitStack
from types import SimpleNamespace
from unittest import mock

import numpy as np

from usseg import Rig
from usseg.data.truth import People
from usseg.frontend.cues import CONTEXT
from usseg.learn.following.simulated import heard_cues
from usseg.learn.story_report import report
from usseg.learn.story_tally import Scorer
from usseg.people import member, mount, roster
from usseg.reference.cues import FIELDS, STILL_CUES
from usseg.runtime import open_model
from usseg.runtime.following import Follower
from usseg.runtime.tracks import ExaminedTracks, Tracks
from usseg.runtime.verdicts import DISMISSED
from usseg.simulate.stories import tuning_set

FILLED, NO_MASK = FIELDS.index("filled"), np.zeros((1, 1), bool)
MOUNT = np.s_[:, -1, [CONTEXT.index("height"), CONTEXT.index("tilt")]]
BARS = "MOVING", "STILL_AT_FIRST", "STILL_LATER", "LYING"


def uncorrected(tracks, elapsed, verdicts):
    return Tracks._follow(tracks, elapsed, np.full_like(verdicts, DISMISSED))


WITHOUT = {  # the constants that change, and the inputs that become 0
    "nothing": ([], np.s_[:0]),
    "holding those at rest": ([(member, "FADING", member.SWAY)], np.s_[:0]),
    "the high logits to enter": ([(roster, bar, 0) for bar in BARS], np.s_[:0]),
    "the examiner's corrections": ([(ExaminedTracks, "_follow", uncorrected)], np.s_[:0]),
    "still cues": ([], np.s_[:, FILLED, :STILL_CUES]),
    "moving cues": ([], np.s_[:, FILLED, STILL_CUES:]),
    "height and tilt": ([], MOUNT),
    "those, and finding them": ([(mount, "EXTENT", np.inf)], MOUNT),
}


def tally(story, rig, times, inputs, truth):
    follower, scorer = Follower(model, rig.replace(image_size=[2, 3])), Scorer()
    for ping, time in enumerate(times.tolist()):
        sight = follower.follow(time, inputs[ping])
        scorer.add(SimpleNamespace(time=time, mask=NO_MASK, **sight._asdict()), truth.at(ping), NO_MASK, None)
    return story.kind, scorer.finish(story.events(), story.rig.ping_interval)


warnings.simplefilter("ignore", UserWarning)  # of the faults that the stories hold on purpose
model, tallies = open_model("follow-net"), {name: [] for name in WITHOUT}
for story in (copy.copy(story) for story in tuning_set() if np.array_equal(story.rig.mics, Rig().mics)):
    times, inputs = heard_cues(story, story.reference())
    told = story.truth(times)
    truth = People(told.id, told.position, told.posture, told.breathing, told.still_for)
    for name, (constants, zeroed) in WITHOUT.items():
        with ExitStack() as patches:
            for constant in constants:
                patches.enter_context(mock.patch.object(*constant))
            changed = inputs.astype(np.float32)
            changed[zeroed] = 0
            rig = story.rig.replace(height=None, tilt=0) if zeroed is MOUNT else story.rig
            tallies[name].append(tally(story, rig, times, changed, truth))

columns = ("missed", "phantom", "count_right", "posture_right")
print("| Without |", " | ".join(columns), "|\n" + "|---" * 5 + "|")
for name, parts in tallies.items():
    scores = report(parts)
    print(f"| {name} |", " | ".join(f"{scores[column]:.1%}" for column in columns), "|")
