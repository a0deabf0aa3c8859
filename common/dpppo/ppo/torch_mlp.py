"""The network of `mlp.py` on a PyTorch device, for learning on a GPU."""

from __future__ import annotations

from collections.abc import Sequence

from dpppo.core.arrays import Floats32
from dpppo.core.errors import RunError
from dpppo.ppo.spec import layers

try:
    import torch
except ImportError:
    raise RunError("A device other than 'cpu' needs PyTorch: install dpppo with its 'torch' extra.") from None


class TorchMlp:
    def __init__(self, widths: Sequence[int], parameters: Floats32, gradient: Floats32, device: str) -> None:
        torch.set_num_threads(1)
        try:
            torch.zeros(1, device=device)
        except (RuntimeError, AssertionError) as error:
            raise RunError(f"PyTorch can't use the device {device!r}: {str(error).splitlines()[0]}") from None
        self._widths, self._device = widths, device
        self._parameters, self._gradient = torch.from_numpy(parameters), torch.from_numpy(gradient)

    def forward(self, inputs: Floats32) -> Floats32:
        self._leaf = self._parameters.to(self._device).detach().requires_grad_()
        values = torch.from_numpy(inputs).to(self._device)
        for depth, (weights, biases) in enumerate(layers(self._leaf, self._widths)):
            values = torch.addmm(biases, values.relu() if depth else values, weights)
        self._outputs = values
        return values.detach().cpu().numpy()

    def backward(self, output_gradient: Floats32) -> None:
        (gradient,) = torch.autograd.grad(self._outputs, self._leaf, torch.from_numpy(output_gradient).to(self._device))
        self._gradient.copy_(gradient)
