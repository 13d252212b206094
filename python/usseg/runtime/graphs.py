"""Running a stored graph with ONNX Runtime, on the calling thread alone."""

import os
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from usseg.runtime.schema import FLOAT, IR_VERSION, OPERATORS, OPSET, GraphProto, ModelProto

# Its builds report their use to Microsoft unless this is set before they load (its Privacy.md).
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime

onnxruntime.disable_telemetry_events()  # in case the caller loaded it first
_SILENT = 4


def onnx_model(graph: bytes, weights: Mapping[str, np.ndarray], **metadata: str) -> bytes:
    """A whole ONNX file, from a stored graph and the weights that are among its inputs."""
    try:
        parsed = GraphProto.FromString(graph)
    except DecodeError as error:
        raise ValueError("its graph is not ONNX") from error
    size = parsed.ByteSize()
    parsed.DiscardUnknownFields()
    if parsed.ByteSize() != size:
        raise ValueError(
            "its graph holds external data, a subgraph or a custom operator, which are never run"
        )
    for operator in sorted({node.op_type for node in parsed.node} - OPERATORS):
        raise ValueError(f"its graph holds the operator {operator!r}, which is never run")
    for value in [value for value in parsed.input if value.name in weights]:
        parsed.input.remove(value)
        weight = weights[value.name].astype("<f4", copy=False)
        parsed.initializer.add(name=value.name, dims=weight.shape, data_type=FLOAT, raw_data=weight.tobytes())
    return ModelProto(
        ir_version=IR_VERSION,
        graph=parsed,
        opset_import=[{"version": OPSET}],
        metadata_props=[{"key": key, "value": value} for key, value in metadata.items()],
    ).SerializeToString()


class Session:
    """An `onnx_model`, as a function from arrays to a list of arrays. Threads may share it, and forks too."""

    def __init__(self, model: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_reuse = False  # Faster for many small operators, and memory is still recycled.
        options.log_severity_level = _SILENT
        options.add_session_config_entry("session.load_model_format", "ONNX")
        # ONNX Runtime's errors have no closer base class.
        try:
            self._session = onnxruntime.InferenceSession(
                model, options, ["CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:
            raise ValueError(f"its graph does not fit its weights: {error}") from error
        self._inputs = [value.name for value in self._session.get_inputs()]
        self._outputs = [value.name for value in self._session.get_outputs()]

    def __call__(self, *inputs: np.ndarray, **offered: np.ndarray) -> list[Any]:
        """Its first inputs in order. It takes the rest by name, from those that are offered."""
        try:
            rest = (offered[name] for name in self._inputs[len(inputs) :])
            return self._session.run(self._outputs, dict(zip(self._inputs, (*inputs, *rest), strict=True)))
        except Exception as error:
            raise ValueError(f"the model file is damaged, or these are not its inputs: {error}") from error


@lru_cache(maxsize=8)
def shared_session(model: bytes) -> Session:
    """A session holds no state, and takes most of the time to open a model, so the latest few are kept."""
    return Session(model)
