"""The actor and the critic as PyTorch modules, ours or a user's, with all their parameters in one flat vector."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain, pairwise

import torch
from torch import Tensor, nn

from dpppo.core import user_code
from dpppo.core.errors import InputError
from dpppo.ppo.spec import ModelSpec


class Mlp(nn.Module):
    """The stock network: layers of ReLUs. Weights are [inputs, outputs], as files and compiled code hold them."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        # Pairs in a plain list, as calling a module for each layer would take longer than a small batch's products.
        self._layers = [
            (nn.Parameter(torch.zeros(inputs, outputs)), nn.Parameter(torch.zeros(outputs)))
            for inputs, outputs in pairwise(widths)
        ]
        self.weights_and_biases = nn.ParameterList(chain.from_iterable(self._layers))

    def forward(self, values: Tensor) -> Tensor:
        for weights, biases in self._layers[:-1]:
            values = torch.addmm(biases, values, weights).relu_()
        weights, biases = self._layers[-1]
        # bfloat16 has three digits, too few for the small changes of output that PPO's ratio is made of.
        with torch.autocast(values.device.type, enabled=False):
            # With so few outputs, BLAS is five times as fast on the transpose.
            return nn.functional.linear(values.float(), weights.T.contiguous(), biases)


class Networks:
    """Every tensor of theirs is a view of `flat`: the actor's, its learned log σ, then the critic's."""

    def __init__(self, spec: ModelSpec, seed: int = 0, device: str = "cpu") -> None:
        self.actor, self.critic = _build(spec, seed, device)
        if spec.network_sizes not in (None, _sizes(self.actor, self.critic)):
            raise InputError(f"The network {spec.network} has changed since it was trained: its size is another.")
        self.log_std = nn.Parameter(torch.zeros(spec.learned_spreads, device=device))
        self._tensors = [*_state(self.actor), self.log_std, *_state(self.critic)]
        self.flat = torch.cat([tensor.detach().reshape(-1) for tensor in self._tensors])
        nn.utils.vector_to_parameters(self.flat, self._tensors)

    def gradient(self, loss: Tensor) -> Tensor:
        """With respect to `flat`. It is 0 for what the loss doesn't depend on, and for what is not to be trained."""
        trained = [tensor for tensor in self._tensors if tensor.requires_grad]
        slopes = iter(torch.autograd.grad(loss, trained, materialize_grads=True))
        parts = [next(slopes) if tensor.requires_grad else torch.zeros_like(tensor) for tensor in self._tensors]
        return torch.cat([part.reshape(-1) for part in parts])


def with_network(spec: ModelSpec, network: str) -> ModelSpec:
    """The same inputs and outputs, on a user's network."""
    own = spec.model_copy(update={"network": network, "actor_hidden": (), "critic_hidden": ()})
    return own.model_copy(update={"network_sizes": _sizes(*_build(own, 0, "cpu"))})


def _build(spec: ModelSpec, seed: int, device: str) -> tuple[nn.Module, nn.Module]:
    if not spec.network:
        with torch.device(device):
            return Mlp(spec.actor_widths), Mlp(spec.critic_widths)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        actor, critic = _users(spec.network, spec.actor_features, spec.actions), _users(spec.network, spec.features, 1)
    return actor.to(device), critic.to(device)


def _users(reference: str, inputs: int, outputs: int) -> nn.Module:
    """In evaluation mode for good: under dropout, the policy that learns would not be the one that acted."""
    make, what = user_code.load(reference, "network"), f"The network {reference}({inputs}, {outputs})"
    with user_code.blamed(f"{what} failed"):
        network = make(inputs, outputs)
        if not isinstance(network, nn.Module):
            raise InputError(f"It must be a torch.nn.Module, not {type(network).__name__}.")
        network, rows = network.float().eval(), torch.randn(3, inputs)
        together = network(rows.clone())
        if not isinstance(together, Tensor) or together.shape != (3, outputs):
            raise InputError(f"Given [rows, {inputs}], it must return one tensor of [rows, {outputs}].")
        if not torch.allclose(network(rows[-1:]), together[-1:], rtol=1e-3, atol=1e-4):
            raise InputError("A row's outputs must be finite and depend on that row alone, as batches mix networks.")
        if not any(parameter.requires_grad for parameter in network.parameters()):
            raise InputError("It has no parameter to train.")
        together.sum().backward()  # type: ignore[no-untyped-call]
        network.zero_grad()
    return network


def _state(network: nn.Module) -> list[Tensor]:
    """Buffers too, or one that is drawn at random would differ between the server, its workers and a later use."""
    return [*network.parameters(), *(buffer for buffer in network.buffers() if buffer.is_floating_point())]


def _sizes(actor: nn.Module, critic: nn.Module) -> tuple[int, int]:
    return sum(map(Tensor.numel, _state(actor))), sum(map(Tensor.numel, _state(critic)))
