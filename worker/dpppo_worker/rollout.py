"""Steps environments under the actor, and turns what happened into samples to learn from."""

from __future__ import annotations

from typing import Any

import numpy as np

from dpppo.arrays import Floats, Floats32
from dpppo.config import RunConfig
from dpppo.ppo.advantages import estimate_advantages
from dpppo.ppo.agent import Agent, Batch
from dpppo.ppo.moments import Moments
from dpppo.tasks import Environments, Observations, Transition


class Collector:
    """Episodes run on from one rollout into the next."""

    def __init__(self, environments: Environments, agent: Agent, rng: np.random.Generator) -> None:
        self._environments, self._agent, self._rng = environments, agent, rng
        self._seen = environments.observe()
        self.count = len(self._seen.row_counts)
        self._running_returns = np.zeros(self.count)
        self._steps: list[tuple[Observations, Floats32, Floats32, Any, Transition]] = []

    @property
    def steps(self) -> int:
        return len(self._steps) * self.count

    def step(self) -> None:
        seen, inputs = self._seen, self._agent.actor_inputs(self._seen.rows)
        policy = self._agent.policy(inputs, seen.rows[:, -1:])
        actions = self._agent.distribution.sample(policy, self._rng)
        self._steps.append((seen, inputs, policy, actions, self._environments.step(actions)))
        self._seen = self._environments.observe()

    def finish(self, config: RunConfig) -> tuple[Batch, Moments, Floats]:
        """The samples since the last call, the moments of their observations, and the returns of ended episodes."""
        seen, inputs, policies, actions, transitions = zip(*self._steps, strict=True)
        self._steps = []
        rows, row_counts = (np.concatenate(part) for part in zip(*seen, self._seen, strict=True))
        critic_inputs = self._agent.critic_inputs(rows, row_counts)
        values = self._agent.values(critic_inputs).reshape(-1, self.count)
        rewards, terminated, truncated = (np.array(part) for part in list(zip(*transitions, strict=True))[:3])
        final_values = np.zeros_like(rewards)
        if truncated.any():
            last = zip(*(step.cut_short for step in transitions if step.cut_short), strict=True)
            final_values[truncated] = self._agent.values(self._agent.critic_inputs(*map(np.concatenate, last)))
        ended, scaled_rewards = terminated | truncated, rewards * np.float32(config.reward_scale)
        advantages = estimate_advantages(
            scaled_rewards, values, ended, final_values, config.discount, config.gae_lambda
        )
        by_row = np.concatenate(inputs), np.concatenate(policies), np.concatenate(actions)
        returns = (advantages + values[:-1]).ravel()
        batch = Batch(row_counts[: -self.count], *by_row, critic_inputs[: -self.count], advantages.ravel(), returns)
        return batch, Moments.of(rows), self._episode_returns(rewards, ended)

    def _episode_returns(self, rewards: Floats32, ended: Any) -> Floats:
        returns = []
        for reward, end in zip(rewards, ended, strict=True):
            self._running_returns += reward
            returns.append(self._running_returns[end])
            self._running_returns[end] = 0
        return np.concatenate(returns)
