"""A model's network as one ONNX file, for use outside usseg."""

import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from usseg._util.atomic import atomic_output
from usseg._util.extras import needs_extra

with needs_extra("train", "exporting"):
    import torch

from usseg.frontend import FRONT_ENDS
from usseg.models import FollowNet, TrainedModel
from usseg.models.follow_net.whole import whole_step
from usseg.models.tracing import Stage, trace
from usseg.runtime import Model
from usseg.runtime.graphs import Session, onnx_model
from usseg.simulate import Actor, Scene, render_signal, render_source

TOLERANCE = 1e-4
_CHECKED_PINGS = 4
Check = Callable[[Session], Iterator[np.ndarray]]
"""How far an exported graph is off, on each of some pings."""


def export_onnx(trained: TrainedModel, path: str | os.PathLike[str]) -> float:
    """Write one file that maps float32 `inputs`, a batch of one, to `probabilities`, (1, rows, columns).

    follow-net's takes a `state` too: see `whole_step`.
    It is written only if it agrees with the network on some simulated pings. Returns their greatest
    difference. The rig and the name of the front end, which makes the inputs, are in its metadata.
    """
    model = trained.compiled()
    stage, check = (_step if model.has_memory else _single_ping)(trained, model)
    metadata = {"front_end": model.front_end, "rig": json.dumps(model.rig.to_dict())}
    exported = onnx_model(trace(trained.network, stage), model.weights, **metadata)
    error = float(np.abs([*check(Session(exported))]).max())
    if not error <= TOLERANCE:
        raise ValueError(f"the exported probabilities are off by {error:.1e}; upgrade onnxruntime and torch")
    with atomic_output(Path(path)) as scratch:
        scratch.write_bytes(exported)
    return error


def _single_ping(trained: TrainedModel, model: Model) -> tuple[Stage, Check]:
    def check(session: Session) -> Iterator[np.ndarray]:
        for inputs in example_inputs(model):
            yield session(inputs[None])[0] - model.predict(inputs).probability()

    network, size = trained.network, trained.rig.image_size
    examples = {"inputs": network.blank_inputs(size)}
    return Stage(lambda inputs: network(inputs, size)[:, 0].sigmoid(), examples, ["probabilities"]), check


def _step(trained: TrainedModel, model: Model) -> tuple[Stage, Check]:
    def check(session: Session) -> Iterator[np.ndarray]:
        state = stage.examples["state"].numpy()
        for inputs in example_inputs(model):
            expected = stage.function(torch.from_numpy(inputs[None]), torch.from_numpy(state))[0]
            probabilities, _, state, _ = session(inputs[None], state)
            yield probabilities - expected.numpy(force=True)

    assert isinstance(trained.network, FollowNet)
    stage = whole_step(trained.network, model.rig)
    return stage, check


def example_inputs(model: Model, seed: int = 0) -> list[np.ndarray]:
    """The network's float32 inputs for a few pings of a simulated walker."""
    walker = Actor(motion="walking", place=(0, sum(model.rig.ranges) / 2), seed=seed)
    scene = Scene((walker,), rig=model.rig, pings=_CHECKED_PINGS)
    front_end = FRONT_ENDS[model.front_end](model.rig, render_signal(scene.emptied()))
    return [view.inputs for view in front_end.read(render_source(scene))]
