"""The actor θ and the critic φ: what they do, and the gradients of their losses."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from dpppo.core.arrays import Floats32, Ints
from dpppo.ppo.distributions import Categorical, Distribution, Factored, Gaussian
from dpppo.ppo.mlp import make_mlp
from dpppo.ppo.moments import Moments, Reals
from dpppo.ppo.spec import ModelSpec, parameter_count

MAX_LOG_RATIO = 20.0  # exp() of more could overflow a gradient


@dataclass(eq=False)
class Batch:
    """Samples to learn from. Sample i owns the next `row_counts[i]` entries of the arrays that are by row."""

    row_counts: Ints
    actor_inputs: Floats32  # by row
    old_policy: Floats32  # by row: the parameters of the distribution that drew the action
    actions: Any  # by row
    critic_inputs: Floats32
    advantages: Reals
    returns: Reals

    def __len__(self) -> int:
        return len(self.row_counts)

    def select(self, samples: Ints) -> Batch:
        counts = self.row_counts[samples]
        shift = first_rows(self.row_counts)[samples] - first_rows(counts)
        rows = np.repeat(shift, counts) + np.arange(counts.sum())
        by_row = (array.take(rows, axis=0) for array in (self.actor_inputs, self.old_policy, self.actions))
        by_sample = (array.take(samples, axis=0) for array in (self.critic_inputs, self.advantages, self.returns))
        return Batch(counts, *by_row, *by_sample)


class ActorLoss(NamedTuple):
    loss: float
    entropy: float


def first_rows(row_counts: Ints) -> Ints:
    return np.cumsum(row_counts) - row_counts


def _distribution(spec: ModelSpec) -> Distribution:
    if spec.distribution == "categorical":
        return Categorical()
    return Factored(spec.choices) if spec.distribution == "factored" else Gaussian()


class Agent:
    """Write `parameters` and `normaliser` in place. The loss methods write their part of `gradient`."""

    def __init__(self, spec: ModelSpec, device: str = "cpu") -> None:
        self.spec = spec
        self.parameters, self.gradient = np.zeros((2, spec.size), np.float32)
        self.normaliser = Moments.empty(spec.features).normaliser(1.0).astype(np.float64)
        self.distribution = _distribution(spec)
        actor, critic = slice(parameter_count(spec.actor_widths)), slice(spec.actor_size, None)
        self._log_std = slice(actor.stop, spec.actor_size)
        self._actor = make_mlp(spec.actor_widths, self.parameters[actor], self.gradient[actor], device)
        self._critic = make_mlp(spec.critic_widths, self.parameters[critic], self.gradient[critic], device)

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

    def policy(self, actor_inputs: Floats32, scheduled_log_std: Reals) -> Floats32:
        """The parameters of each row's action distribution."""
        spec, outputs = self.spec, self._actor.forward(actor_inputs)
        if spec.distribution == "categorical":
            return outputs
        scheduled = spec.distribution == "scheduled"
        spreads = spec.actions if scheduled else spec.learned_spreads
        parameters = np.empty((len(outputs), spec.actions + spreads), np.float32)
        parameters[:, : spec.actions] = outputs
        parameters[:, spec.actions :] = scheduled_log_std if scheduled else self.parameters[self._log_std]
        return parameters

    def values(self, critic_inputs: Floats32) -> Floats32:
        return self._critic.forward(critic_inputs)[:, 0]

    def kl(self, batch: Batch) -> float:
        """Mean KL(old ‖ new) over the samples."""
        new = self.policy(batch.actor_inputs, batch.old_policy[:, -1:])
        return float(self.distribution.compare(new, batch.old_policy, batch.actions)[0].kl.sum()) / len(batch)

    def actor_loss(self, batch: Batch, kl_coef: float, clip_range: float | None, entropy_coef: float) -> ActorLoss:
        """−mean(ratio·advantage − ξ·KL(old ‖ new) + entropy_coef·entropy), with the ratio clipped if asked."""
        new = self.policy(batch.actor_inputs, batch.old_policy[:, -1:])
        terms, slopes = self.distribution.compare(new, batch.old_policy, batch.actions)
        ratio = np.exp(np.minimum(np.add.reduceat(terms.log_ratio, first_rows(batch.row_counts)), MAX_LOG_RATIO))
        gain = gain_slope = ratio * batch.advantages
        if clip_range is not None:
            clipped = ratio.clip(1 - clip_range, 1 + clip_range) * batch.advantages
            gain, gain_slope = np.minimum(gain, clipped), gain * (gain <= clipped)
        slope = kl_coef * slopes.kl - np.repeat(gain_slope, batch.row_counts)[:, None] * slopes.log_ratio
        if entropy_coef:
            slope -= entropy_coef * slopes.entropy
        slope /= len(batch)
        self._actor.backward(np.ascontiguousarray(slope[:, : self.spec.actions]))
        if self.spec.learned_spreads:
            self.gradient[self._log_std] = slope[:, self.spec.actions :].sum(axis=0)
        kl, entropy = float(terms.kl.sum()) / len(batch), float(terms.entropy.sum()) / len(batch)
        return ActorLoss(kl_coef * kl - float(gain.mean()) - entropy_coef * entropy, entropy)

    def critic_loss(self, batch: Batch) -> float:
        """mean((V − return)²)."""
        error = self.values(batch.critic_inputs) - batch.returns.astype(np.float32, copy=False)
        self._critic.backward(error[:, None] * np.float32(2 / len(batch)))
        return float(error @ error) / len(batch)
