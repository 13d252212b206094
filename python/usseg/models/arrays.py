"""Code written once for PyTorch's tensors and NumPy's arrays.

On one ping a step's overhead outweighs its arithmetic, and NumPy's is a fraction of PyTorch's.
"""

from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeAlias

import numpy as np
import torch

Array: TypeAlias = Any
"""A tensor, or a float32 NumPy array. Everything in one call is of the same library."""


def library(array: Array) -> Any:
    """`numpy` or `torch`, for the functions that they name alike."""
    return np if isinstance(array, np.ndarray) else torch


def as_numpy(array: Array) -> np.ndarray:
    """The same values on the CPU, without a copy if they are there already."""
    return array if isinstance(array, np.ndarray) else array.numpy(force=True)


def as_float32(array: Array) -> Array:
    """Out of the 16-bit floats that training may use."""
    return array if isinstance(array, np.ndarray) else array.float()


def full_precision(like: Array) -> AbstractContextManager[object]:
    """A context in which products stay in float32."""
    return nullcontext() if isinstance(like, np.ndarray) else torch.autocast(like.device.type, enabled=False)


def detached(array: Array) -> Array:
    """The same values, through which no gradient flows."""
    return array if isinstance(array, np.ndarray) else array.detach()


def softmax(logits: Array) -> Array:
    """Along the last axis."""
    if not isinstance(logits, np.ndarray):
        return logits.softmax(dim=-1)
    # The floor keeps out denormal numbers, whose products are slow.
    shares = np.exp(np.maximum(logits - logits.max(axis=-1, keepdims=True), -60))
    return shares / shares.sum(axis=-1, keepdims=True)


def best_columns(array: Array, costs: Array, count: int) -> Array:
    """The (n, rows, count) of (n, rows, columns) whose (n, columns) costs are least, in any order."""
    if isinstance(array, np.ndarray):
        chosen = np.empty((*array.shape[:2], count), array.dtype)
        for whole, best, out in zip(array, costs.argpartition(count - 1)[:, :count], chosen, strict=True):
            whole.take(best, axis=1, out=out, mode="clip")
        return chosen
    best = costs.topk(count, largest=False, sorted=False).indices
    return array.gather(2, best[:, None].expand(-1, array.shape[1], -1))


def sum_into(count: int, slots: Array, shares: Array, values: Array) -> Array:
    """(n, count, width) sums of (n, points, width) values, each shared among its (n, points, k) slots."""
    batch, points, width = values.shape
    if isinstance(values, np.ndarray):
        spread = np.zeros((batch, points, count), values.dtype)
        rows = count * np.arange(batch * points).reshape(batch, points, 1)
        spread.put(rows + slots.astype(int), shares)
        return spread.mT @ values
    parts = (shares[..., None] * values[:, :, None]).flatten(1, 2)
    return parts.new_zeros(batch, count, width).scatter_add_(
        1, slots.long().flatten(1)[..., None].expand_as(parts), parts
    )
