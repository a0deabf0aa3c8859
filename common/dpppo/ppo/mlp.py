"""A ReLU network and its backward pass on flat buffers: matrix products and two fused loops, and nothing else."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from dpppo.core.arrays import Floats32
from dpppo.core.jit import entry
from dpppo.ppo.spec import layers


class Mlp(Protocol):
    def forward(self, inputs: Floats32) -> Floats32: ...

    def backward(self, output_gradient: Floats32) -> None:
        """Write the gradient of the last `forward`'s parameters."""


def make_mlp(widths: Sequence[int], parameters: Floats32, gradient: Floats32, device: str) -> Mlp:
    """A network that reads `parameters` and writes `gradient` in place."""
    if device == "cpu":
        return NumpyMlp(widths, parameters, gradient)
    from dpppo.ppo.torch_mlp import TorchMlp

    return TorchMlp(widths, parameters, gradient, device.removeprefix("torch:"))


class NumpyMlp:
    def __init__(self, widths: Sequence[int], parameters: Floats32, gradient: Floats32) -> None:
        self._layers = list(layers(parameters, widths))
        self._gradients = list(layers(gradient, widths))
        self._widths = widths
        self._buffers: list[Floats32] = [np.empty((0, width), np.float32) for width in widths[1:-1]]
        self._spare = np.empty(0, np.float32)
        self._activations: list[Floats32] = []

    def forward(self, inputs: Floats32) -> Floats32:
        rows = len(inputs)
        if self._buffers and rows > len(self._buffers[0]):
            self._buffers = [np.empty((rows, width), np.float32) for width in self._widths[1:-1]]
            self._spare = np.empty(rows * max(self._widths), np.float32)
        self._activations = [inputs]
        for (weights, biases), buffer in zip(self._layers, self._buffers, strict=False):
            hidden = np.matmul(self._activations[-1], weights, out=buffer[:rows])
            _add_and_rectify(hidden, biases)
            self._activations.append(hidden)
        weights, biases = self._layers[-1]
        outputs: Floats32 = self._activations[-1] @ weights
        outputs += biases
        return outputs

    def backward(self, output_gradient: Floats32) -> None:
        delta = output_gradient
        delta.sum(axis=0, out=self._gradients[-1][1])
        for depth in range(len(self._layers) - 1, -1, -1):
            below = self._activations[depth]
            np.matmul(below.T, delta, out=self._gradients[depth][0])
            if depth:
                unmasked = np.dot(delta, self._layers[depth][0].T, out=self._spare[: below.size].reshape(below.shape))
                _mask_and_sum(unmasked, below, self._gradients[depth - 1][1])
                delta = below


@entry
def _add_and_rectify(hidden: Floats32, biases: Floats32) -> None:
    for row in range(len(hidden)):
        for j in range(len(biases)):
            hidden[row, j] = max(hidden[row, j] + biases[j], np.float32(0))


@entry
def _mask_and_sum(delta: Floats32, activations: Floats32, bias_gradient: Floats32) -> None:
    """Back through ReLU. The result takes the place of `activations`, which are no longer needed."""
    bias_gradient[:] = 0
    for row in range(len(delta)):
        for j in range(len(bias_gradient)):
            value = delta[row, j]
            value = value if activations[row, j] > 0 else np.float32(0)
            activations[row, j] = value
            bias_gradient[j] += value
