"""Model files. Opening one runs no code of its choosing and reads no other file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from usseg._util.extras import needs_extra
from usseg.frontend import FRONT_ENDS
from usseg.rig import Rig
from usseg.rig.pulse import KINDS
from usseg.runtime.model import Model
from usseg.runtime.store import Format

MODEL_FORMAT = Format("model", 4, "pass a file that `usseg train` wrote")
WEIGHTS = Path(__file__).parents[1] / "weights"
DEFAULT_MODEL = "follow-net"
GRAPH_PREFIX = "graph/"
"""Before the names of the byte arrays that hold graphs. The other arrays are the weights."""


class _Trained(Protocol):
    def compiled(self) -> Model: ...


type ModelLike = str | os.PathLike[str] | Model | _Trained | None
"""A shipped model's name, a file, a `Model`, a `usseg.models.TrainedModel`, or None for the default."""


def model_path(model: str | os.PathLike[str] | None) -> Path:
    """The file behind a shipped model's name, or a path; None is the default model."""
    model = DEFAULT_MODEL if model is None else model
    shipped = {path.stem: path for path in sorted(WEIGHTS.glob("*.safetensors"))}
    path = shipped.get(model, Path(model)) if isinstance(model, str) else Path(model)
    if not path.is_file():
        raise ValueError(
            f"{model} is neither a model file nor a shipped model ({', '.join(shipped)}); "
            "`usseg train DIR --model NAME --out FILE` makes others"
        )
    return path


def open_model(model: ModelLike = None) -> Model:
    """Get a model ready to run. Only a file of version 1 or 2 needs PyTorch, which makes its graphs."""
    if isinstance(model, Model):
        return model
    if hasattr(model, "compiled"):
        return model.compiled()  # type: ignore[union-attr]
    path = model_path(model)
    parts = read_model(path)
    if parts["graphs"]:
        with blaming_model_file(path):
            if parts["front_end"] not in FRONT_ENDS:
                raise ValueError(f"it reads the unknown front end {parts['front_end']!r}")
            return Model(**parts)
    with needs_extra("train", f"{path} is from usseg 0.3 or earlier, so opening it"):
        from usseg.models.files import load_model
    return load_model(path).compiled()


def write_model(path: Path, model: Model) -> None:
    """Write the newest version."""
    graphs = {GRAPH_PREFIX + name: np.frombuffer(graph, np.uint8) for name, graph in model.graphs.items()}
    header = {key: getattr(model, key) for key in ("name", "settings", "front_end", "training")}
    MODEL_FORMAT.write(path, model.weights | graphs, header | {"rig": model.rig.to_dict()})


def read_model(path: Path) -> dict[str, Any]:
    """The fields of a `Model`, from any file. Before version 3, it has no graphs or front end."""
    weights, header = MODEL_FORMAT.read(path)
    with blaming_model_file(path):
        if header["format_version"] == 1 and header["name"] == "range-net":
            header["settings"] |= {"front_end": "points", "points": 256}
            weights["aim"] = np.zeros((), np.float32)
        if header["format_version"] == 3 and header["name"] == "follow-net":
            header["settings"]["examines"] = False
        stored = [name for name in weights if name.startswith(GRAPH_PREFIX)]
        graphs = {name.removeprefix(GRAPH_PREFIX): weights.pop(name).tobytes() for name in stored}
        if not all(np.isfinite(weight).all() for weight in weights.values()):
            raise ValueError("its weights are not finite")
        rig = dict(header["rig"])
        if isinstance(rig["mics"], str) or not (isinstance(p := rig.get("pulse", {}), dict) or p in KINDS):
            raise ValueError("its rig names another file, which is never read")
        return {
            "name": header["name"],
            "settings": dict(header["settings"]),
            "front_end": header.get("front_end"),
            "rig": Rig(**rig),
            "training": dict(header["training"]),
            "weights": weights,
            "graphs": graphs,
        }


@contextmanager
def blaming_model_file(path: Path) -> Iterator[None]:
    """Make a complaint about a file's contents name the file."""
    try:
        yield
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged, or from a newer usseg: {error}") from error
