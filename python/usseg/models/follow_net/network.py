"""FollowNet: a tracker follows whatever echoes, and an examiner tells which is a person and draws them."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from usseg.frontend import SEQUENTIAL
from usseg.frontend.cues import SHAPE
from usseg.models.base import MaskModel
from usseg.models.follow_net.examiner import Examiner, Verdict
from usseg.models.follow_net.recall import COLUMNS, MARKS, TRAIL, lengthened, recall
from usseg.models.follow_net.senses import WIDTH, Senses, Surroundings
from usseg.models.follow_net.tracker import SIZES, SUMMARY, Tracker, corrected
from usseg.models.range_net.windows import NEAREST_DEPTH, project
from usseg.models.tracing import Stage
from usseg.runtime.model import BACKGROUND
from usseg.runtime.pacing import AGES
from usseg.runtime.tracks import SURROUNDINGS, TRACKS

WINDOW = (40, 32)


class Followed(NamedTuple):
    """After the tracker's step."""

    next_state: Tensor
    kept: Tensor
    """(batch, TRACKS): which of the report's rows the next report's first rows will follow."""
    report: Tensor
    """(batch, TRACKS + 1, columns): see `usseg.runtime.tracks.REPORT`."""
    summary: Tensor
    """Each one's trail for the examiner, or else what its outline is drawn from."""


class FollowNet(MaskModel):
    """It has a memory, so it takes a recording's pings in order. `usseg.learn.following` trains it."""

    learning_rate, gradient_limit = 5e-3, 2.0

    def __init__(self, *, size: str = "small", examines: bool = True) -> None:
        """Unless it `examines`, the tracker has the last word, at every ping, and draws from its memory."""
        super().__init__(size, examines=examines)
        self.front_end, self.learning_rate = SEQUENTIAL, FollowNet.learning_rate  # at either size
        self.senses, self.tracker = Senses(), Tracker()
        self.examiner = Examiner() if examines else None
        if not examines:
            self.drawer = nn.Sequential(
                nn.Linear(SUMMARY + WIDTH + 3, 224),
                nn.ReLU(),
                nn.Linear(224, 112),
                nn.ReLU(),
                nn.Linear(112, WINDOW[0] * WINDOW[1]),
            )

    @property
    def has_learnt(self) -> bool:
        """Whether it has been trained at all."""
        return bool(self.tracker.judge[-1].weight.any())  # type: ignore[operator]

    def hidden_weights(self) -> list[nn.Parameter]:
        last = self.tracker.judge[-1].weight
        return [
            w
            for w in self.parameters()
            if w.requires_grad and w.ndim > 1 and min(w.shape[:2]) >= 16 and w is not last
        ]

    def blank_state(self, count: int) -> Tensor:
        """For so many recordings that have yet to start. With an examiner, it holds the trails too."""
        return functional.pad(self.tracker.blank, (0, TRAIL if self.examiner else 0)).repeat(count, TRACKS, 1)

    def follow(self, inputs: Tensor, state: Tensor, around: Surroundings) -> Followed:
        """The tracker's step on a ping, (batch, fields, cues), `around.interval` after its last."""
        if not self.examiner:
            return Followed(*self.tracker(state, self.senses(inputs, around), around)[:4])
        state, trails = state.split([sum(SIZES), TRAIL], 2)
        step = self.tracker(state, self.senses(inputs, around), around)
        trails, marks = lengthened(trails, step.report, step.kept)
        return Followed(torch.cat([step.state, trails], 2), step.kept, step.report, marks)

    def examine(
        self, history: Tensor, ages: Tensor, trail: Tensor, own: Tensor, tracks: Tensor, around: Surroundings
    ) -> Verdict:
        """See `recall` and `Examiner`."""
        assert self.examiner
        return self.examiner(recall(history, ages, trail, around), trail, own, tracks, around, self.senses)

    def windows(self, summary: Tensor, rig: Tensor, centre: Tensor) -> Tensor:
        """(n, *WINDOW) logits, from each person's summary, their rig's features and their (n, 3) centre."""
        sideways, depth = centre.split([2, 1], 1)
        depth = depth.clamp(min=NEAREST_DEPTH)
        described = torch.cat([summary, rig, 2 * (sideways / depth).clamp(-2, 2), 2 / depth - 1], 1)
        return self.drawer(described).float().reshape(-1, *WINDOW) - 2

    def drawn(self, window: Tensor, centre: Tensor, down: Tensor, across: Tensor) -> Tensor:
        """Each window in the image, given its (n, 3) centre from the camera and `Rig.pixel_slopes`."""
        return project(window - BACKGROUND, centre[:, :, None], down, across) + (BACKGROUND - self.cut)

    def stages(self, image_size: Sequence[int]) -> dict[str, Stage]:
        def survey(inputs: Tensor) -> tuple[Tensor, ...]:
            return *self.senses.survey(inputs[:, -1]), self.blank_state(1)

        def follow(inputs: Tensor, state: Tensor, *parts: Tensor) -> tuple[Tensor, ...]:
            return tuple(self.follow(inputs, state, Surroundings(*parts)))

        def follow_on(inputs: Tensor, state: Tensor, verdicts: Tensor, *parts: Tensor) -> tuple[Tensor, ...]:
            return follow(inputs, corrected(state, verdicts), *parts)

        def draw(summary: Tensor, rig: Tensor, centre: Tensor, down: Tensor, across: Tensor) -> Tensor:
            return self.drawn(self.windows(summary, rig[0], centre), centre, down, across)

        inputs = torch.ones(1, *SHAPE)
        *parts, state = (part.detach() for part in survey(inputs))
        around = dict(zip(SURROUNDINGS, parts, strict=True))
        placing = {
            "centre": torch.ones(1, 3),
            "down": torch.ones(image_size[0]),
            "across": torch.ones(image_size[1]),
        }
        stages = {"survey": Stage(survey, {"inputs": inputs}, [*around, "state"])}
        given, names = {"inputs": inputs, "state": state}, [*Followed._fields]
        if self.examiner:
            given["verdicts"] = torch.ones(1, TRACKS, COLUMNS)
            stages["follow"] = Stage(follow_on, given | around, names)
            stages |= self._examining_stages(self.examiner, around)
            drawer, drawing = self.drawn, {"window": torch.ones(1, *WINDOW)}
        else:
            stages["follow"] = Stage(follow, given | around, names)
            drawer, drawing = draw, {"summary": torch.ones(1, SUMMARY), "rig": around["rig"]}  # type: ignore[assignment]
        return stages | {"draw": Stage(drawer, drawing | placing, ["logits"], free=("down", "across"))}

    def _examining_stages(self, examiner: Examiner, around: dict[str, Tensor]) -> dict[str, Stage]:
        def examine(*parts: Tensor) -> tuple[Tensor, ...]:
            report, _, *rest = self.examine(*parts[:5], Surroundings(*parts[5:]))  # type: ignore[call-arg, arg-type]
            return report, *rest

        shapes = {"history": (len(AGES), *SHAPE), "ages": (len(AGES), 1), "trail": (len(MARKS), COLUMNS)}
        shapes |= {"own": (1, COLUMNS), "tracks": (TRACKS + 1, COLUMNS)}
        given, names = (
            {name: torch.ones(1, *shape) for name, shape in shapes.items()} | around,
            Verdict._fields[2:],
        )
        found = {name: part.detach() for name, part in zip(names, examine(*given.values())[1:], strict=True)}
        found |= {"centre": torch.ones(1, 3), "camera": torch.zeros(1, 3)}
        return {
            "examine": Stage(examine, given, ["report", *names]),
            "outline": Stage(examiner.outline, found, ["window"]),
        }
