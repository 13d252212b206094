"""Geometry written once for both array libraries. On one ping, NumPy's steps cost less than PyTorch's."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
import torch
from torch import Tensor


def in_cheaper_library(function: Callable[..., tuple[Any, ...]]) -> Callable[..., tuple[Tensor, ...]]:
    """Call `function(xp, *arrays, **options)` on tensors, with NumPy as `xp` for plain inference."""

    @wraps(function)
    def run(*tensors: Tensor, **options: object) -> tuple[Tensor, ...]:
        is_recorded = torch.compiler.is_compiling() or torch.jit.is_tracing()
        is_plain = all(tensor.is_cpu and tensor.dtype == torch.float32 for tensor in tensors)
        if is_recorded or not is_plain or not torch.is_inference_mode_enabled():
            return function(torch, *tensors, **options)
        return tuple(map(torch.from_numpy, function(np, *(tensor.numpy() for tensor in tensors), **options)))

    return run
