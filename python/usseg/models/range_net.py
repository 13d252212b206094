"""RangeNet: judges, locates and outlines each cluster of recent reflectors. See docs/range-net.md."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from usseg.data.candidates import CANDIDATES
from usseg.data.points import CAMERA, EDGES, FIELDS, PLACES
from usseg.models.augment import augmented
from usseg.models.base import Lesson, MaskModel, Prediction, Terms
from usseg.models.matching import match_people
from usseg.models.parts import convolutions
from usseg.models.point_layers import FEATURES, Summary, describe_offsets, describe_points, splat
from usseg.models.windows import NOBODY, to_image, window_places

GRID = (20, 16)
SUBPIXELS = 2
TRAINING_IMAGE = (60, 90)
CLOSEST = 0.4
"""Metres over the floor between two people's centres."""
JUDGED_SHARE = 0.3
"""Of the later candidates that are nobody, how many a training step looks at."""

Array = TypeVar("Array", Tensor, np.ndarray)


class Judgement(NamedTuple):
    """What the point layers make of each candidate. Positions are metres from the camera."""

    presence: Tensor
    """(n,) logits."""
    position: Tensor
    """(n, 3): the person's centre."""
    centre: Tensor
    """(n, 3): a first estimate of it, at which the window hangs."""
    summary: Tensor
    points: Tensor
    """(n, points, width)."""
    offsets: Tensor
    """(n, 3, points): from `centre`, with the person's travel since each point's ping taken out."""
    filled: Tensor
    edges: Tensor
    """(n, 2): the x/z and y/z of the image's edges."""

    def select(self, chosen: Tensor) -> "Judgement":
        """Only the candidates with these indices."""
        return Judgement(*(part.index_select(0, chosen) for part in self))


class RangeNet(MaskModel):
    """Maps the `points` front end's (batch, fields, points) to logits. `published` doubles its widths."""

    def __init__(self, *, size: str = "small") -> None:
        super().__init__(size)
        scale = 1 if size == "small" else 2
        self.front_end, self.learning_rate = "points", 6e-3 / scale
        point, width, fine, coarse = (scale * width for width in (48, 96, 16, 32))

        self.each_point = nn.Sequential(
            nn.Linear(FEATURES, point), nn.ReLU(inplace=True), nn.Linear(point, point), nn.ReLU(inplace=True)
        )
        self.first_look = Summary(point, 4, width)
        self.travel = _head(nn.Linear(width, 6))
        self.to_points = nn.Linear(width, point)
        self.placed = nn.Linear(9, point, bias=False)
        self.again = nn.Sequential(nn.ReLU(inplace=True), nn.Linear(point, point), nn.ReLU(inplace=True))
        self.second_look = Summary(point, 8, width)
        self.norm = nn.LayerNorm(width)
        self.verdict = _head(nn.Linear(width, 4))

        self.marks = nn.Linear(point, fine)
        self.pose = nn.Linear(width, GRID[0] * GRID[1] // 16 * coarse)
        self.down = nn.ModuleList(convolutions(inputs, coarse, 1, stride=2) for inputs in (fine, coarse))
        self.up = nn.ModuleList(convolutions(width, width, 1) for width in (coarse, coarse, fine))
        self.narrow = nn.Conv2d(coarse, fine, 1)
        self.mask = _head(nn.Conv2d(fine, SUBPIXELS**2, 1), -2.0)

    def hidden_weights(self) -> list[nn.Parameter]:
        return [
            weight
            for weight in self.parameters()
            if weight.ndim > 1 and min(weight.shape[:2]) >= 16 and weight is not self.pose.weight
        ]

    def judge(self, inputs: Tensor, places: Tensor) -> Judgement:
        """Look at (n, 3) candidates, each with its own ping's (n, fields, points)."""
        seen = describe_points(inputs, places)
        points = self.each_point(seen.features)
        summary = self.first_look(points, seen.filled)
        shift, velocity = self.travel(summary).float()[..., None].chunk(2, dim=1)
        offsets = seen.offsets.sub(shift, alpha=0.3).addcmul_(velocity, seen.ages.clamp(max=0.6))
        placed = self.placed(*describe_offsets(offsets))
        points = self.again(placed.add_(points).add_(self.to_points(summary)[:, None]))
        summary = self.norm(self.second_look(points, seen.filled, summary))
        verdict, centre = self.verdict(summary).float(), places.add(shift[..., 0], alpha=0.3)
        position = centre.add(verdict[:, 1:], alpha=0.1)
        return Judgement(
            verdict[:, 0], position, centre, summary, points, offsets, seen.filled, inputs[:, -1, EDGES]
        )

    def draw(self, judged: Judgement, image_size: Sequence[int]) -> Tensor:
        """Each candidate's logits, (n, rows, columns)."""
        marks = self.marks(judged.points)
        fine = splat(marks.float(), window_places(judged.offsets, judged.centre), judged.filled, GRID)
        middle = self.down[0](fine.to(marks.dtype))  # (n, width, 10, 8)
        pose = self.pose(judged.summary).unflatten(1, (GRID[0] // 4, GRID[1] // 4, -1)).permute(0, 3, 1, 2)
        x = self.up[0](self.down[1](middle) + pose)
        x = self.up[1](functional.interpolate(x, scale_factor=2) + middle)
        x = self.up[2](functional.interpolate(self.narrow(x), scale_factor=2) + fine)
        window = functional.pixel_shuffle(self.mask(x), SUBPIXELS)[:, 0]
        return to_image(window, judged.centre.detach(), judged.edges, image_size)

    def forward(self, inputs: Tensor, image_size: Sequence[int] | None = None) -> Tensor:
        """Logits, (batch, 1, rows, columns) at `image_size`, which by default is 60×90."""
        if inputs.ndim != 3 or inputs.shape[1] != len(FIELDS):
            raise ValueError(f"inputs must be (batch, {len(FIELDS)}, points), not {tuple(inputs.shape)}")
        places, used = _candidates(inputs)
        # Spare candidates run too, so that every shape is fixed, as ONNX needs.
        repeated = inputs[:, None].expand(-1, used.shape[1], -1, -1).flatten(0, 1)
        judged = self.judge(repeated, places.flatten(0, 1))
        logits = self.draw(judged, image_size or TRAINING_IMAGE) - self.cut
        shown = used.flatten() & (judged.presence > 0)
        return (
            torch.where(shown[:, None, None], logits, NOBODY).unflatten(0, used.shape).amax(1, keepdim=True)
        )

    @torch.inference_mode()
    def predict(self, inputs: np.ndarray, image_size: Sequence[int]) -> Prediction:
        """Masks and positions for a batch of the front end's inputs, in float32."""
        # The bookkeeping is in NumPy, whose small steps cost a fraction of PyTorch's.
        inputs, device = inputs.astype(np.float32), self.cut.device
        places, used = _candidates(inputs)
        owners = used.nonzero()[0]
        judged = self.judge(*(torch.from_numpy(part).to(device) for part in (inputs[owners], places[used])))
        presence = judged.presence.cpu().numpy()
        surest = np.argsort(-presence, kind="stable")[: np.count_nonzero(presence > 0)]
        logits = np.full((len(inputs), *image_size), NOBODY, np.float32)
        people: list[list[np.ndarray]] = [[] for _ in inputs]
        if len(surest):
            judged, owners = judged.select(torch.from_numpy(surest).to(device)), owners[surest]
            drawn = self.draw(judged, image_size).sub_(self.cut).cpu().numpy()
            positions = judged.position.cpu().numpy() + inputs[owners, -1, CAMERA]
            for owner, image, position in zip(owners, drawn, positions, strict=True):
                np.maximum(logits[owner], image, out=logits[owner])
                if image.max() > 0 and all(np.hypot(*(position - p)[::2]) >= CLOSEST for p in people[owner]):
                    people[owner].append(position)
        return Prediction(torch.from_numpy(logits), [np.array(p, np.float32).reshape(-1, 3) for p in people])

    def loss(self, lesson: Lesson) -> Terms:
        inputs, masks, people = augmented(lesson, TRAINING_IMAGE)
        (places, used), edges = _candidates(inputs), inputs[:, -1, EDGES]
        wanted = match_people(places, used, people, masks, edges)
        real = wanted[..., 0].isfinite()
        shares = torch.where(real, 1.0, JUDGED_SHARE)
        shares[:, 0] = 1
        asked = used & (torch.rand(used.shape, generator=lesson.generator, device=used.device) < shares)
        owners, real, wanted = asked.nonzero()[:, 0], real[asked], wanted[asked]
        judged = self.judge(inputs[owners], places[asked])
        presence = functional.binary_cross_entropy_with_logits(
            judged.presence, real.float(), 1 / shares[asked], reduction="sum"
        )

        # The first is always drawn, so that every weight has a gradient in every process.
        drawn = real.index_fill(0, owners.new_zeros(1), True).nonzero()[:, 0]
        judged, owners, real, wanted = judged.select(drawn), owners[drawn], real[drawn], wanted[drawn]
        windows = torch.where(real[:, None, None], self.draw(judged, TRAINING_IMAGE), NOBODY)
        masks = masks[:, 0]
        logits = torch.full_like(masks, 2 * NOBODY).scatter_reduce(
            0, owners[:, None, None].expand_as(windows), windows, "amax"
        )
        area, probabilities = masks.sum(dim=(1, 2)), logits.sigmoid()
        shared = (probabilities * masks).sum(dim=(1, 2))
        overlap = (shared + 1e-3) / (probabilities.sum(dim=(1, 2)) + area - shared + 1e-3)
        pixels = functional.binary_cross_entropy_with_logits(logits, masks, reduction="none")
        errors = (judged.centre - wanted.nan_to_num()).abs() + (judged.position - wanted.nan_to_num()).abs()
        terms = {
            # Over the person's area, so that near and far people count alike, as they do in a mean IoU.
            "cross_entropy": 0.5 * ((pixels * (logits > NOBODY / 2)).sum(dim=(1, 2)) / (area + 30)).mean(),
            "overlap": (1 - overlap).mean(),
            "presence": 0.5 * presence / len(inputs),
            "position": 0.3 * (errors * real[:, None]).sum() / len(inputs),
        }
        return {"loss": torch.stack(list(terms.values())).sum()} | terms


def _candidates(inputs: Array) -> tuple[Array, Array]:
    """Their (batch, candidates, 3) places, and which of those are in use."""
    places = inputs[:, -1, PLACES].reshape(-1, CANDIDATES, 3)
    return places, places[..., 2] != 0


def _head(layer: nn.Linear | nn.Conv2d, start: float = 0.0) -> nn.Module:
    assert layer.bias is not None
    nn.init.zeros_(layer.weight)
    nn.init.constant_(layer.bias, start)
    return layer
