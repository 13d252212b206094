"""Which episodes a training draws from."""

import warnings
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from pathlib import Path

from tqdm import tqdm

from usseg.data.dataset import Dataset
from usseg.data.stories import StoryStream
from usseg.learn.cluster import Cluster
from usseg.learn.following.curriculum import COURSES
from usseg.learn.following.episode import Episode
from usseg.learn.following.recorded import clip_episodes
from usseg.learn.following.simulated import render_episode
from usseg.simulate.world import World

Pool = Callable[[int], Sequence[Episode]]
"""The episodes from which one process draws at a step."""
ROUND = 250
"""The steps for which a pool stays the same."""


def dataset_pool(dataset: Dataset) -> Pool:
    """All its clips, at every step."""
    episodes = list(clip_episodes(dataset))
    return lambda step: episodes


def story_pool(stories: StoryStream, count: int, seed: int, cluster: Cluster) -> Pool:
    """`count` fresh stories a round, shared among the processes."""

    @lru_cache(maxsize=1)
    def rendered(number: int) -> list[Episode]:
        own = range(number * count, (number + 1) * count)[cluster.rank :: cluster.size]
        drawn = (stories.story(seed, index) for index in own)
        return [one for story in drawn if (one := _rendered(story, story.reference()))]

    return lambda step: rendered(step // ROUND)


def course_pool(
    folder: Path, sizes: dict[str, tuple[int, int]], steps: int, cluster: Cluster, skipped: int = 0
) -> Pool:
    """Each course's episodes after the first `skipped`, kept in `folder`.

    Their number grows between two `sizes` over `steps`.
    """

    @cache
    def kept(course: str, number: int) -> Episode | None:
        path = folder / f"{course}-{number:05}.npz"
        if path.exists():
            return Episode.load(path)
        if episode := _rendered(*COURSES[course](number)):
            episode.save(path)
        return episode

    # In the order in which they join, so that a grown pool starts with the one before.
    queue = sorted(
        (max(number + 1 - first, 0) / max(last - first, 1), course, skipped + number)
        for course, (first, last) in sizes.items()
        for number in range(cluster.rank, last, cluster.size)
    )

    @lru_cache(maxsize=1)
    def grown(share: float) -> list[Episode]:
        wanted = [key for joins, *key in queue if joins <= share]
        return [one for key in tqdm(wanted, "rendering", disable=None, leave=False) if (one := kept(*key))]

    period = max(ROUND, steps // 20)
    return lambda step: grown(min(step // period * period / max(steps, 1), 1))


def _rendered(world: World, reference: World | None) -> Episode | None:
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of the faults that it holds
            return render_episode(world, reference)
    except ValueError:  # A few hold one at which usseg stops.
        return None
