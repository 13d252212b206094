"""A trained network, ready to run."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from usseg.people import Event, Person
from usseg.rig import Rig
from usseg.runtime.binding import check_limits, check_rig
from usseg.runtime.graphs import Session, onnx_model, shared_session

BACKGROUND = -30.0
"""The logit of a pixel where nobody is drawn."""
CLOSEST = 0.4
"""Metres over the floor between two people's centres."""


class Prediction(NamedTuple):
    """A model's answer for one ping."""

    logits: np.ndarray
    """Float32 (rows, columns), above 0 on a person."""
    positions: np.ndarray | None
    """Float32 (people, 3) metres in the array's frame, surest first. None if the model does not locate."""
    parts: Sequence[np.ndarray] = ()
    """Each of those people's own logits."""

    def probability(self) -> np.ndarray:
        """Float32 (rows, columns), from 0 to 1."""
        return 1 / (1 + np.exp(-self.logits.clip(-80, 80)))


class Sight(NamedTuple):
    """What a model makes of a ping, given the ones before."""

    people: list[Person]
    events: list[Event]
    drawn: Prediction | None
    present: bool
    crowded: bool


@dataclass(eq=False)
class Model:
    """All that a model file holds. PyTorch builds on `name` and `settings`, and ONNX Runtime on `graphs`."""

    name: str
    settings: dict[str, Any]
    front_end: str
    rig: Rig
    training: dict[str, Any]
    weights: dict[str, np.ndarray]
    graphs: dict[str, bytes]
    """`draw` gives (1, rows, columns) logits from a front end's inputs, unless there is a `detect`. That
    gives each candidate's score, its position and the inputs of `draw`. A model with a memory has a `follow`
    instead, for `usseg.runtime.following`."""

    def __post_init__(self) -> None:
        models = {name: onnx_model(graph, self.weights) for name, graph in self.graphs.items()}
        sessions = {name: shared_session(model) for name, model in models.items()}
        self._detect, self._draw = sessions.get("detect"), sessions["draw"]
        self._sessions = sessions

    @property
    def sessions(self) -> dict[str, Session]:
        """Its graphs, ready to call."""
        return self._sessions

    @property
    def has_memory(self) -> bool:
        """Whether it follows people from ping to ping, and so must be given whole recordings."""
        return "follow" in self.graphs

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, tuple(value for name, value in vars(self).items() if not name.startswith("_"))

    def check_rig(self, rig: Rig) -> None:
        """Raise `ValueError`, naming what differs, unless the model serves `rig`."""
        if self.has_memory:
            check_limits(rig)
        else:
            check_rig(rig, trained_on=self.rig)

    def check_locates(self) -> None:
        """Raise `ValueError` if the model gives masks alone."""
        if self.graphs.keys() == {"draw"}:
            raise ValueError(
                f"{self.name} locates nobody, so it gives no zones or rows of people; use the default model"
            )

    def predict(self, inputs: np.ndarray) -> Prediction:
        """Run on one ping's inputs. A batch would round differently, and so depend on the chunking."""
        if self.has_memory:
            raise ValueError(f"{self.name} follows people through whole recordings; use Segmenter")
        inputs = np.asarray(inputs[None], np.float32)
        if self._detect is None:
            return Prediction(self._logits(inputs), None)
        scores, positions, *features = self._detect(inputs)
        logits, people, parts = None, list[list[float]](), list[np.ndarray]()
        for score, index in sorted(zip((-scores).tolist(), range(len(scores)), strict=True)):
            if score < 0:
                drawn = self._logits(*(part[index : index + 1] for part in features))
                logits = drawn if logits is None else np.maximum(logits, drawn)
                position = positions[index].tolist()
                gaps = [math.dist(position[::2], other[::2]) for other in people]
                if min(gaps, default=CLOSEST) < CLOSEST:
                    same = gaps.index(min(gaps))
                    parts[same] = np.maximum(parts[same], drawn)
                elif drawn.max() > 0:
                    people.append(position)
                    parts.append(drawn)
        if logits is None:
            logits = np.full(self.rig.image_size, BACKGROUND, np.float32)
        return Prediction(logits, np.array(people, np.float32).reshape(-1, 3), parts)

    def _logits(self, *inputs: np.ndarray) -> np.ndarray:
        logits = self._draw(*inputs)[0]
        if logits.shape != (1, *self.rig.image_size):
            raise ValueError(f"the model file is damaged: it draws {logits.shape}, not its rig's image_size")
        return logits[0]
