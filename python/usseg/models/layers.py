"""PyTorch layers that also take NumPy arrays, using the same weights in place. Channels come last."""

from weakref import WeakKeyDictionary

import numpy as np
from torch import nn

from usseg.models.arrays import Array, as_numpy

_VIEWS: WeakKeyDictionary[nn.Module, tuple[list[int], list[np.ndarray]]] = WeakKeyDictionary()


def _views(layer: nn.Module) -> list[np.ndarray]:
    """Its weight and any bias. Views follow training by themselves, and are remade if a tensor has moved."""
    tensors = [tensor for tensor in layer._parameters.values() if tensor is not None]
    places = [tensor.data_ptr() for tensor in tensors]
    known = _VIEWS.get(layer)
    if known is None or known[0] != places:
        known = _VIEWS[layer] = places, [as_numpy(tensor) for tensor in tensors]
    return known[1]


class Linear(nn.Linear):
    def forward(self, inputs: Array) -> Array:
        if not isinstance(inputs, np.ndarray):
            return super().forward(inputs)
        # Transposed in memory, so that NumPy's inner loops run along the points, which are many.
        weight, *bias = _views(self)
        outputs = weight @ inputs.mT
        if bias:
            outputs += bias[0][:, None]
        return outputs.mT


class Convolution(nn.Conv2d):
    """On (batch, rows, columns, channels), padded so that only `stride` changes the size."""

    def __init__(self, inputs: int, outputs: int, side: int, stride: int = 1) -> None:
        super().__init__(inputs, outputs, side, stride, side // 2)

    def forward(self, images: Array) -> Array:
        if not isinstance(images, np.ndarray):
            return super().forward(images.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        (batch, rows, columns, width), side, stride = images.shape, self.kernel_size[0], self.stride[0]
        padded = np.zeros((batch, rows + side - 1, columns + side - 1, width), images.dtype)
        padded[:, side // 2 : side // 2 + rows, side // 2 : side // 2 + columns] = images
        shape = batch, -(-rows // stride), -(-columns // stride)
        image, row, pixel, value = padded.strides
        strides = image, stride * row, stride * pixel, row, value
        patches = np.ndarray((*shape, side, side * width), padded.dtype, padded, strides=strides)
        kernels, bias = _views(self)
        kernels = kernels.transpose(0, 2, 3, 1).reshape(self.out_channels, -1)
        outputs = patches.reshape(batch, -1, kernels.shape[1]) @ kernels.T
        outputs += bias
        return outputs.reshape(*shape, -1)


class LayerNorm(nn.LayerNorm):
    def forward(self, inputs: Array) -> Array:
        if not isinstance(inputs, np.ndarray):
            return super().forward(inputs)
        centred = inputs - inputs.sum(axis=-1, keepdims=True) / inputs.shape[-1]
        deviation = np.sqrt(np.vecdot(centred, centred) / inputs.shape[-1] + self.eps)
        weight, bias = _views(self)
        return centred / deviation[..., None] * weight + bias


class ReLU(nn.Module):
    """In place."""

    def forward(self, inputs: Array) -> Array:
        # Three times as fast as np.maximum with a number.
        return inputs.clip(0, np.inf, out=inputs) if isinstance(inputs, np.ndarray) else inputs.relu_()


class SiLU(nn.SiLU):
    def forward(self, inputs: Array) -> Array:
        if not isinstance(inputs, np.ndarray):
            return super().forward(inputs)
        half = inputs / 2
        return half + half * np.tanh(half)
