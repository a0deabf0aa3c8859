"""Steps environments under the actor, and turns what happened into samples to learn from."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from dpppo.core.arrays import Bools, Floats, Floats32, Ints
from dpppo.ppo.advantages import ValueUnits, estimate_advantages
from dpppo.ppo.agent import Agent
from dpppo.ppo.batch import Batch
from dpppo.ppo.moments import Moments, Reals
from dpppo.settings.fields import RunConfig
from dpppo.training.tasks import Environments, Observations, Transition


class Rollout(NamedTuple):
    batch: Batch  # its advantages and returns are still in the rewards' units
    observations: Moments
    rewards: Moments
    episodes: Moments  # of those that ended: their total reward, and their length


class Collector:
    """Episodes run on from one rollout into the next."""

    def __init__(self, environments: Environments, agent: Agent, rng: np.random.Generator) -> None:
        self._environments, self._agent, self._rng = environments, agent, rng
        self._seen = environments.observe()
        self.count = len(self._seen.row_counts)
        self._running = np.zeros((self.count, 2))  # each episode's total reward and length so far
        self._shortest_ended, self._longest = np.inf, 0.0
        self._steps: list[tuple[Observations, Floats32, Floats32, Any, Transition]] = []

    @property
    def rows_per_step(self) -> float:
        return len(self._seen.rows) / self.count

    @property
    def steps(self) -> int:
        return len(self._steps) * self.count

    def step(self) -> None:
        seen, inputs = self._seen, self._agent.actor_inputs(self._seen.rows)
        policy = self._agent.policy(inputs, seen.log_std)
        actions = self._agent.distribution.draw(policy, seen.row_counts, self._rng)
        self._steps.append((seen, inputs, policy, actions, self._environments.step(actions)))
        self._seen = self._environments.observe()

    def finish(self, config: RunConfig, units: ValueUnits, lengths_vary: bool) -> Rollout:
        """What has happened since the last call. `lengths_vary` is what the run knew of its episodes before."""
        seen, inputs, policies, actions, transitions = zip(*self._steps, strict=True)
        self._steps = []
        rewards, terminated, truncated = (np.array(part) for part in list(zip(*transitions, strict=True))[:3])
        ended = terminated | truncated
        episodes = self._ended_episodes(rewards, ended)
        rewards = rewards * np.float32(config.reward_scale)
        lengths_vary = lengths_vary or self._shortest_ended < self._longest
        centred_rewards, ending_value = units.centre(rewards, config.discount, lengths_vary)

        def value(critic_inputs: Floats32) -> Reals:
            return units.values(self._agent.values(critic_inputs).astype(rewards.dtype, copy=False))

        rows, row_counts = _joined([*seen, self._seen])
        critic_inputs = self._agent.critic_inputs(rows, row_counts)
        values, final_values = value(critic_inputs).reshape(-1, self.count), np.full_like(rewards, ending_value)
        if truncated.any():
            last = _joined([step.cut_short for step in transitions if step.cut_short])
            final_values[truncated] = value(self._agent.critic_inputs(*last))
        advantages = estimate_advantages(
            centred_rewards, values, ended, final_values, config.discount, config.gae_lambda
        )
        by_row = np.concatenate(inputs), np.concatenate(policies), np.concatenate(actions)
        returns = (advantages + values[:-1]).ravel()
        batch = Batch(row_counts[: -self.count], *by_row, critic_inputs[: -self.count], advantages.ravel(), returns)
        return Rollout(batch, Moments.of(rows), Moments.of(rewards.reshape(-1, 1)), Moments.of(episodes))

    def _ended_episodes(self, rewards: Reals, ended: Bools) -> Floats:
        """[episodes, 2]: the total reward and the length."""
        found = []
        for gained, end in zip(np.stack([rewards, np.ones_like(rewards)], axis=-1), ended, strict=True):
            self._running += gained
            found.append(self._running[end])
            self._running[end] = 0
        episodes = np.concatenate(found)
        self._shortest_ended = episodes[:, 1].min(initial=self._shortest_ended)
        self._longest = max(episodes[:, 1].max(initial=self._longest), self._running[:, 1].max())
        return episodes


def _joined(seen: list[Observations]) -> tuple[Reals, Ints]:
    return np.concatenate([part.rows for part in seen]), np.concatenate([part.row_counts for part in seen])
