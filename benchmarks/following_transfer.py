"""follow-net on the same stories with each scattering law, of which training never draws `napped`.

Every figure is simulated.
"""

from usseg.learn.story_evaluate import evaluate_stories
from usseg.simulate.body import LAWS
from usseg.simulate.stories import make_story

STORIES, SEEDS, SECONDS = ("fall", "sleep", "chores", "crossing"), range(4), 45
COLUMNS = ("missed", "count_right", "posture_right", "iou")

print("| Law |", " | ".join(COLUMNS), "|\n" + "|---" * 5 + "|")
for law in LAWS:
    stories = [make_story(name, seed=seed, seconds=SECONDS, law=law) for name in STORIES for seed in SEEDS]
    scores = evaluate_stories("follow-net", stories)
    print(f"| {law} |", " | ".join(f"{scores[column]:.3f}" for column in COLUMNS), "|")
