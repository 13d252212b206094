"""PyTorch layers that also take NumPy arrays, using the same weights in place. Channels come last."""

from weakref import WeakKeyDictionary

import numpy as np
from torch import Tensor, nn

from usseg.models.arrays import Array, as_numpy

_VIEWS: WeakKeyDictionary[nn.Module, tuple[list[int], list[np.ndarray]]] = WeakKeyDictionary()


class _Layer(nn.Module):
    """Tensors go to `forward`, and arrays to `in_numpy`, with the layer's weight and any bias."""

    def __call__(self, inputs: Array) -> Array:
        if not isinstance(inputs, np.ndarray):
            return super().__call__(inputs)
        tensors = [tensor for tensor in self._parameters.values() if tensor is not None]
        # Views follow training by themselves, and are made again only if a tensor has moved.
        places, known = [tensor.data_ptr() for tensor in tensors], _VIEWS.get(self)
        if known is None or known[0] != places:
            known = _VIEWS[self] = places, [as_numpy(tensor) for tensor in tensors]
        return self.in_numpy(inputs, *known[1])

    def in_numpy(self, inputs: np.ndarray, *weights: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class Linear(_Layer, nn.Linear):
    def in_numpy(self, inputs: np.ndarray, *weights: np.ndarray) -> np.ndarray:
        # Transposed in memory, so that NumPy's inner loops run along the points, which are many.
        outputs = weights[0] @ inputs.mT
        for bias in weights[1:]:
            outputs += bias[:, None]
        return outputs.mT


class Convolution(_Layer, nn.Conv2d):
    """On (batch, rows, columns, channels), padded so that only `stride` changes the size."""

    def __init__(self, inputs: int, outputs: int, side: int, stride: int = 1) -> None:
        super().__init__(inputs, outputs, side, stride, side // 2)

    def forward(self, images: Tensor) -> Tensor:
        return super().forward(images.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)

    def in_numpy(self, inputs: np.ndarray, *weights: np.ndarray) -> np.ndarray:
        (kernels, bias), (batch, rows, columns, width) = weights, inputs.shape
        side, stride = self.kernel_size[0], self.stride[0]
        shape = batch, -(-rows // stride), -(-columns // stride)
        if side > 1 or stride > 1:
            padded = np.zeros((batch, rows + side - 1, columns + side - 1, width), inputs.dtype)
            padded[:, side // 2 : side // 2 + rows, side // 2 : side // 2 + columns] = inputs
            image, row, pixel, value = padded.strides
            strides = image, stride * row, stride * pixel, row, value
            inputs = np.ndarray((*shape, side, side * width), padded.dtype, padded, strides=strides)
        kernels = kernels.transpose(0, 2, 3, 1).reshape(len(bias), -1)
        outputs = inputs.reshape(batch, -1, kernels.shape[1]) @ kernels.T
        outputs += bias
        return outputs.reshape(*shape, -1)


class LayerNorm(_Layer, nn.LayerNorm):
    def in_numpy(self, inputs: np.ndarray, *weights: np.ndarray) -> np.ndarray:
        scale, bias = weights
        centred = inputs - np.add.reduce(inputs, axis=-1, keepdims=True) / len(bias)
        return centred / np.sqrt(np.vecdot(centred, centred) / len(bias) + self.eps)[..., None] * scale + bias


class SiLU(_Layer, nn.SiLU):
    def in_numpy(self, inputs: np.ndarray, *weights: np.ndarray) -> np.ndarray:
        half = inputs / 2
        return half + half * np.tanh(half)


class ReLU(nn.Module):
    """In place."""

    def forward(self, inputs: Array) -> Array:
        # Three times as fast as np.maximum with a number.
        return inputs.clip(0, np.inf, out=inputs) if isinstance(inputs, np.ndarray) else inputs.relu_()
