"""RangeNet: detects, locates and outlines a person in each cluster of recent reflectors."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from usseg.frontend.points import CAMERA, CANDIDATES, CONTEXT, EDGES, HISTORY, LAYOUTS, PLACES
from usseg.models.base import MaskModel, Terms, TrainingBatch
from usseg.models.range_net.augment import augmented
from usseg.models.range_net.drawer import WindowDrawer, silent_head
from usseg.models.range_net.matching import match_people
from usseg.models.range_net.point_layers import (
    ABSENT,
    FEATURES,
    AttentionPool,
    PointLinear,
    describe_offsets,
    describe_points,
    nearest_points,
)
from usseg.models.range_net.windows import to_image
from usseg.models.tracing import Stage
from usseg.runtime.model import BACKGROUND

TRAINING_IMAGE = (60, 90)
AIM_UNIT = 0.2
"""As x/z. It sets how fast the aim is learned."""
NEGATIVE_SHARE = 0.3
"""Of the later candidates that are nobody, how many a training step looks at."""


class Detections(NamedTuple):
    """What the point layers make of each of n candidates. Positions are metres from the camera."""

    presence: Tensor
    """(n,) logits."""
    position: Tensor
    """(n, 3): the person's centre."""
    centre: Tensor
    """(n, 3, 1): a first estimate of it, at which the window hangs."""
    summary: Tensor
    """(n, width)."""
    points: Tensor
    """(n, width, points)."""
    offsets: Tensor
    """(n, 3, points): from `centre`, with the person's travel since each point's ping taken out."""
    filled: Tensor
    """(n, 1, points)."""
    edges: Tensor
    """(n, 2, 1): the x/z and y/z of the image's edges."""

    def select(self, chosen: Tensor) -> Detections:
        """Only these candidates."""
        return Detections(*(part[chosen] for part in self))


class RangeNet(MaskModel, WindowDrawer):
    """Maps a point front end's (batch, fields, points) to logits. `published` doubles its widths."""

    def __init__(self, *, size: str = "small", front_end: str = "recent-points", points: int = 160) -> None:
        """`points` is how many of the input's each candidate looks at."""
        super().__init__(size, front_end=front_end, points=points)
        if front_end not in LAYOUTS:
            raise ValueError(f"front_end must be {' or '.join(LAYOUTS)}, not {front_end!r}")
        self.layout = LAYOUTS[front_end]
        scale = 1 if size == "small" else 2
        self.front_end, self.learning_rate = front_end, 1.2e-2 / scale**2
        point, width, fine, coarse = (scale * width for width in (48, 96, 16, 32))

        self.each_point = nn.Sequential(
            PointLinear(FEATURES + self.layout.shapes, point),
            nn.ReLU(True),
            PointLinear(point, point),
            nn.ReLU(True),
        )
        self.first_look = AttentionPool(point, 4, width)
        self.travel = silent_head(nn.Linear(width, 6))
        self.to_points = nn.Linear(width, point)
        self.placed = PointLinear(9, point, bias=False)
        self.again = nn.Sequential(nn.ReLU(True), PointLinear(point, point), nn.ReLU(True))
        self.second_look = AttentionPool(point, 8, width)
        self.norm = nn.LayerNorm(width)
        self.verdict = silent_head(nn.Linear(width, 4))

        self._add_drawer(point, width, fine, coarse)
        self.aim = nn.Parameter(torch.zeros(()))
        """How far to the right of its echoes the camera sees a person, in units of AIM_UNIT.

        Unmatched microphones or a turned camera cause this, and mirrored batches hide it from other weights.
        """

    def hidden_weights(self) -> list[nn.Parameter]:
        return [
            weight
            for weight in self.parameters()
            if weight.ndim > 1 and min(weight.shape[:2]) >= 16 and weight is not self.pose.weight
        ]

    def detect(self, inputs: Tensor, places: Tensor, owners: Tensor) -> Detections:
        """Look at (n, 3) candidates, each in the ping `inputs[owner]`."""
        places, context = places[:, :, None], inputs[:, CONTEXT, : CAMERA.start, None][owners]
        nearest = nearest_points(inputs, owners, places, int(self.settings["points"]))
        seen = describe_points(nearest, places, context[:, HISTORY])
        points, bias = self.each_point(seen.features), ABSENT * seen.filled  # (n, width, points)
        summary = self.first_look(points, bias)
        shift, velocity = self.travel(summary).float()[:, :, None].split([3, 3], 1)
        shift = 0.3 * shift
        offsets = seen.offsets - shift + velocity * seen.ages.clamp(max=0.6)
        points = self.again(
            self.placed(describe_offsets(offsets)) + points + self.to_points(summary)[:, :, None]
        )
        summary = self.norm(self.second_look(points, bias, summary))
        verdict, centre = self.verdict(summary).float(), places + shift
        position = centre[:, :, 0] + 0.1 * verdict[:, 1:]
        return Detections(
            verdict[:, 0], position, centre, summary, points, offsets, seen.filled, context[:, EDGES]
        )

    def draw(self, found: Detections, image_size: Sequence[int], aim: Tensor, cut: Tensor | float) -> Tensor:
        """Each candidate's logits less `cut`, (n, rows, columns)."""
        window = self.window(found.summary, found.points, found.filled, found.offsets, found.centre)
        centre = _aimed(found.centre.detach(), aim)
        return to_image(window - BACKGROUND, centre, found.edges, image_size) + (BACKGROUND - cut)

    def forward(self, inputs: Tensor, image_size: Sequence[int] | None = None) -> Tensor:
        """Logits, (batch, 1, rows, columns) at `image_size`, which by default is 60×90."""
        if inputs.ndim != 3 or inputs.shape[1] != self.layout.fields:
            raise ValueError(
                f"inputs must be (batch, {self.layout.fields}, points) from front_end={self.front_end!r}, "
                f"not {tuple(inputs.shape)}"
            )
        (places, used), size = _candidates(inputs), image_size or TRAINING_IMAGE
        owners = torch.arange(int(inputs.shape[0]) * CANDIDATES, device=inputs.device) // CANDIDATES
        found = self.detect(inputs, places.flatten(0, 1), owners)
        shown = used.flatten() & (found.presence > 0)
        if torch.jit.is_tracing():
            # Every candidate is drawn, so that the shapes in an exported file are fixed.
            logits = torch.where(shown[:, None, None], self.draw(found, size, self.aim, self.cut), BACKGROUND)
        else:
            logits = self.cut.new_full((len(shown), *size), BACKGROUND)
            logits[shown] = self.draw(found.select(shown), size, self.aim, self.cut)
        return logits.reshape(-1, CANDIDATES, *size).amax(1, keepdim=True)

    def blank_inputs(self, image_size: Sequence[int]) -> Tensor:
        return self.cut.new_zeros(1, self.layout.fields, self.layout.points)

    def stages(self, image_size: Sequence[int]) -> dict[str, Stage]:
        def detect(inputs: Tensor) -> tuple[Tensor, ...]:
            places, used = _candidates(inputs)
            owners, slots = used.nonzero().unbind(1)
            found = self.detect(inputs, places[0][slots], owners)
            return tuple(found._replace(position=found.position + inputs[:, CONTEXT, CAMERA]))

        def draw(*parts: Tensor) -> Tensor:
            return self.draw(Detections(unused, unused, *parts), image_size, self.aim, self.cut)

        inputs, names, unused = self.blank_inputs(image_size), list(Detections._fields), torch.empty(0)
        inputs[:, CONTEXT, PLACES] = 1
        parts = {name: part[:1].detach() for name, part in zip(names[2:], detect(inputs)[2:], strict=True)}
        return {"detect": Stage(detect, {"inputs": inputs}, names), "draw": Stage(draw, parts, ["logits"])}

    def loss(self, batch: TrainingBatch) -> Terms:
        inputs, masks, people, zooms = augmented(batch, TRAINING_IMAGE)
        (places, used), edges = _candidates(inputs), inputs[:, CONTEXT, EDGES]
        wanted = match_people(places, used, people, masks, edges)
        real = wanted[..., 0].isfinite()
        shares = torch.where(real, 1.0, NEGATIVE_SHARE)
        shares[:, 0] = 1
        asked = used & (torch.rand(used.shape, generator=batch.generator, device=used.device) < shares)
        owners, real, wanted = asked.nonzero()[:, 0], real[asked], wanted[asked]
        found = self.detect(inputs, places[asked], owners)
        presence = functional.binary_cross_entropy_with_logits(
            found.presence, real.float(), 1 / shares[asked], reduction="sum"
        )

        # The first is always drawn, so that every weight has a gradient in every process.
        drawn = real.index_fill(0, owners.new_zeros(1), True).nonzero()[:, 0]
        found, owners, real, wanted = found.select(drawn), owners[drawn], real[drawn], wanted[drawn]
        aims = self.aim * zooms[owners, None]
        windows = torch.where(real[:, None, None], self.draw(found, TRAINING_IMAGE, aims, 0), BACKGROUND)
        masks = masks[:, 0]
        logits = torch.full_like(masks, 2 * BACKGROUND).scatter_reduce(
            0, owners[:, None, None].expand_as(windows), windows, "amax"
        )
        area, probabilities = masks.sum(dim=(1, 2)), logits.sigmoid()
        shared = (probabilities * masks).sum(dim=(1, 2))
        overlap = (shared + 1e-3) / (probabilities.sum(dim=(1, 2)) + area - shared + 1e-3)
        pixels = functional.binary_cross_entropy_with_logits(logits, masks, reduction="none")
        cross_entropy = (pixels * (logits > BACKGROUND / 2)).sum(dim=(1, 2))
        heard = _aimed(wanted.nan_to_num()[..., None], -aims.detach())[..., 0]
        errors = (found.centre[..., 0] - heard).abs() + (found.position - heard).abs()
        terms = {
            # Over the person's area, so that near and far people count alike, as they do in a mean IoU.
            "cross_entropy": 0.5 * (cross_entropy / (area + 30)).mean(),
            "overlap": (1 - overlap).mean(),
            "presence": 0.5 * presence / len(inputs),
            "position": 0.3 * (errors * real[:, None]).sum() / len(inputs),
        }
        return {"loss": torch.stack(list(terms.values())).sum()} | terms


def _candidates(inputs: Tensor) -> tuple[Tensor, Tensor]:
    """Their (batch, candidates, 3) places, and which of those are in use."""
    places = inputs[:, CONTEXT, PLACES].reshape(-1, CANDIDATES, 3)
    return places, places[..., 2] != 0


def _aimed(positions: Tensor, aim: Tensor) -> Tensor:
    """(n, 3, 1) positions as the camera has them, for one aim or (n, 1, 1)."""
    x, y, z = positions.split([1, 1, 1], 1)
    return torch.cat([x + AIM_UNIT * aim * z, y, z], 1)
