"""The actor θ and the critic φ: what they do, and their losses."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from dpppo.core import user_code
from dpppo.core.arrays import Floats32, Ints
from dpppo.ppo.batch import Batch, first_rows
from dpppo.ppo.distributions import Terms, distribution_of
from dpppo.ppo.moments import Moments, Reals
from dpppo.ppo.networks import Networks
from dpppo.ppo.spec import ModelSpec

MAX_LOG_RATIO = 20.0  # exp() of more could overflow a gradient


class ActorLoss(NamedTuple):
    loss: Tensor
    entropy: Tensor


class Agent:
    """Arrays come and go in NumPy, and whatever lies between happens on `device`."""

    def __init__(self, spec: ModelSpec, device: str = "cpu") -> None:
        self.spec, self.distribution = spec, distribution_of(spec)
        self.normaliser: Reals = Moments.empty(spec.features).normaliser(1.0)
        self.bfloat16 = False  # change it only between rollouts, so that the old and the new policy are computed alike
        self._networks, self._device = Networks(spec, device=device), torch.device(device)

    def set_parameters(self, parameters: Floats32) -> None:
        """θ, or θ and then φ."""
        self._networks.flat[: len(parameters)] = torch.tensor(parameters)

    # Acting.

    def actor_inputs(self, rows: Reals) -> Floats32:
        return self._normalised(rows[:, : self.spec.actor_features])

    def critic_inputs(self, rows: Reals, row_counts: Ints) -> Floats32:
        if len(rows) > len(row_counts):
            rows = np.add.reduceat(rows, first_rows(row_counts))
            rows /= row_counts[:, None]
        return self._normalised(rows)

    def _normalised(self, rows: Reals) -> Floats32:
        """Computed in the rows' own precision."""
        mean, scale = self.normaliser[:, : rows.shape[1]].astype(rows.dtype, copy=False)
        inputs: Reals = rows - mean
        inputs *= scale
        if limit := self.spec.input_limit:
            inputs.clip(-limit, limit, out=inputs)
        return inputs.astype(np.float32, copy=False)

    @torch.inference_mode()
    def outputs(self, actor_inputs: Floats32) -> Floats32:
        return self._run(self._networks.actor, actor_inputs).numpy(force=True)

    @torch.inference_mode()
    def policy(self, actor_inputs: Floats32, scheduled_log_std: Floats32 | None = None) -> Floats32:
        """The parameters of each row's action distribution."""
        return self._policy(actor_inputs, scheduled_log_std).numpy(force=True)

    def likeliest(self, rows: Reals, row_counts: Ints) -> Any:
        return self.distribution.draw(self.policy(self.actor_inputs(rows)), row_counts, None)

    @torch.inference_mode()
    def values(self, critic_inputs: Floats32) -> Floats32:
        return self._run(self._networks.critic, critic_inputs)[:, 0].numpy(force=True)

    # Learning.

    def actor_loss(self, batch: Batch, kl_coef: float, clip_range: float | None, entropy_coef: float) -> ActorLoss:
        """−mean(ratio·advantage − ξ·KL(old ‖ new) + entropy_coef·entropy), with the ratio clipped if asked."""
        terms, advantages = self._compare(batch), self._tensor(batch.advantages)
        ratio = terms.log_ratio.clamp(max=MAX_LOG_RATIO).exp()
        gain = ratio * advantages
        if clip_range is not None:
            gain = torch.minimum(gain, ratio.clamp(1 - clip_range, 1 + clip_range) * advantages)
        loss, entropy = (kl_coef * terms.kl - gain).mean(), terms.entropy.mean()
        return ActorLoss(loss - entropy_coef * entropy if entropy_coef else loss, entropy)

    def critic_loss(self, batch: Batch) -> Tensor:
        """mean((V − return)²)."""
        values = self._run(self._networks.critic, batch.critic_inputs)
        return nn.functional.mse_loss(values, self._tensor(batch.returns[:, None]))

    def gradient(self, loss: Tensor) -> Floats32:
        """With respect to θ and then φ."""
        return self._networks.gradient(loss).numpy(force=True)

    @torch.inference_mode()
    def kl(self, batch: Batch) -> float:
        """Mean KL(old ‖ new) over the samples."""
        return self._compare(batch).kl.mean().item()

    def _compare(self, batch: Batch) -> Terms:
        """For each sample, the policy as it is now against the one that acted."""
        old_log_std = batch.old_policy[:, self.spec.actions :]
        new = self._policy(batch.actor_inputs, old_log_std if self.spec.distribution == "scheduled" else None)
        sample_of_row = self._tensor(np.arange(len(batch)).repeat(batch.row_counts))
        by_row = self.distribution.compare(
            new, self._tensor(batch.old_policy), self._tensor(batch.actions), sample_of_row
        )
        if len(new) == len(batch):
            return by_row
        return Terms(*(term.new_zeros(len(batch)).scatter_add(0, sample_of_row, term) for term in by_row))

    def _policy(self, actor_inputs: Floats32, scheduled_log_std: Floats32 | None) -> Tensor:
        outputs = self._run(self._networks.actor, actor_inputs)
        if scheduled_log_std is not None:
            return torch.cat([outputs, self._tensor(scheduled_log_std).expand_as(outputs)], dim=1)
        if self.spec.learned_spreads:
            return torch.cat([outputs, self._networks.log_std.expand(len(outputs), -1)], dim=1)
        return outputs

    def _run(self, network: nn.Module, inputs: Floats32) -> Tensor:
        with torch.autocast(self._device.type, torch.bfloat16, enabled=self.bfloat16):
            if self.spec.network:
                with user_code.blamed(f"The network {self.spec.network} failed"):
                    outputs: Tensor = network(self._tensor(inputs.copy()))  # it may change them in place
            else:
                outputs = network(self._tensor(inputs))
        return outputs.float()

    def _tensor(self, array: Any) -> Tensor:
        return torch.as_tensor(array, device=self._device)
