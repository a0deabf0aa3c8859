"""Adam on θ and φ. Its tensors share the model's memory, so a checkpoint of the model holds all of its state."""

from __future__ import annotations

import torch

from dpppo.core.arrays import Floats32
from dpppo.settings.fields import RunConfig
from dpppo_server.model import Model


class Optimiser:
    def __init__(self, model: Model, config: RunConfig) -> None:
        torch.set_num_threads(1)
        self._progress, self._config = model.progress, config
        self._parts = slice(model.spec.actor_size), slice(model.spec.actor_size, None)
        self._networks = actor, critic = [torch.from_numpy(model.parameters[part]) for part in self._parts]
        groups = [{"params": [actor], "lr": config.actor_lr}, {"params": [critic], "lr": config.critic_lr}]
        self._adam = torch.optim.Adam(groups, fused=True)
        for network, part, steps in zip(self._networks, self._parts, model.progress.adam_steps, strict=True):
            first, second = torch.from_numpy(model.adam[:, part])
            self._adam.state[network] = {"step": torch.tensor(float(steps)), "exp_avg": first, "exp_avg_sq": second}

    def step(self, gradient: Floats32, actor: bool, critic: bool) -> None:
        """One step for each network that is named, with its gradient clipped. `gradient` is used up."""
        config, progress = self._config, self._progress
        decay = 1 - (1 - config.final_lr_share) * progress.iteration / config.iterations
        self._adam.param_groups[0]["lr"] = config.actor_lr * decay
        for i, named in enumerate((actor, critic)):
            self._networks[i].grad = self._clipped(torch.from_numpy(gradient[self._parts[i]])) if named else None
            progress.adam_steps[i] += named
        torch.set_flush_denormal(True)  # a dead unit's moments decay into denormal numbers, which are slow
        self._adam.step()
        torch.set_flush_denormal(False)

    def _clipped(self, slopes: torch.Tensor) -> torch.Tensor:
        norm = slopes.dot(slopes).item() ** 0.5
        if norm > self._config.max_grad_norm:
            slopes *= self._config.max_grad_norm / norm
        return slopes
