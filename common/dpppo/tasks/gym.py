"""Any Gymnasium environment, with discrete or continuous actions."""

from __future__ import annotations

import weakref
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import gymnasium
import numpy as np
from gymnasium import spaces

from dpppo.config import RunConfig
from dpppo.errors import InputError
from dpppo.policy import Policy
from dpppo.ppo.spec import ModelSpec
from dpppo.seeds import Stream, generator
from dpppo.tasks import Observations, Transition

if TYPE_CHECKING:
    from dpppo.report.page import Section
    from dpppo.run_folder import RunFolder

MONITOR_EPISODES, REPORT_EPISODES = 4, 32
MAX_EVALUATION_STEPS = 10_000  # for an environment with no time limit of its own


def _make(env_id: str) -> gymnasium.Env[Any, Any]:
    try:
        return gymnasium.make(env_id, disable_env_checker=True)
    except (gymnasium.error.Error, ImportError, ValueError) as error:
        raise InputError(f"Gymnasium can't make {env_id!r}: {str(error).splitlines()[0]}") from None


class GymEnvironments:
    """Resets each environment itself, so that no autoreset mode can hide an episode's last observation."""

    def __init__(self, env_id: str, count: int, rng: np.random.Generator) -> None:
        self._envs = [_make(env_id) for _ in range(count)]
        for env in self._envs:
            weakref.finalize(self, env.close)
        self._observation_space, self._action_space = self._envs[0].observation_space, self._envs[0].action_space
        self._observations = [env.reset(seed=int(rng.integers(2**63)))[0] for env in self._envs]

    def observe(self) -> Observations:
        return self._as_rows(self._observations)

    def step(self, actions: Any) -> Transition:
        results = [env.step(action) for env, action in zip(self._envs, self._in_space(actions), strict=True)]
        observations, rewards, terminated, truncated, _ = zip(*results, strict=True)
        self._observations, ended = list(observations), np.array([terminated, truncated], bool)
        timed_out = ended[1] & ~ended[0]
        cut_short = self._as_rows([observations[i] for i in np.flatnonzero(timed_out)]) if timed_out.any() else None
        for i in np.flatnonzero(ended[0] | ended[1]):  # only now, as a reset may overwrite the last observation
            self._observations[i] = self._envs[i].reset()[0]
        return Transition(np.array(rewards, np.float32).reshape(-1), ended[0], timed_out, cut_short)

    def _as_rows(self, observations: list[Any]) -> Observations:
        if not isinstance(self._observation_space, spaces.Box):
            observations = [spaces.flatten(self._observation_space, observation) for observation in observations]
        count = len(observations)
        return Observations(np.array(observations, np.float32).reshape(count, -1), np.ones(count, np.int64))

    def _in_space(self, actions: Any) -> Any:
        """A continuous action of ±1 is at the bounds, where there are any."""
        space = self._action_space
        if isinstance(space, spaces.Discrete):
            return actions + space.start
        assert isinstance(space, spaces.Box)
        actions = actions.reshape(-1, *space.shape)
        if space.is_bounded():
            actions = (space.high / 2 + space.low / 2) + (space.high / 2 - space.low / 2) * actions
        return actions.clip(space.low, space.high).astype(space.dtype)


class GymTask:
    def __init__(self, config: RunConfig) -> None:
        self._config, self._env_id = config, str(config.env)

    @staticmethod
    def scenario_keys() -> Collection[str]:
        return ()

    @staticmethod
    def resolve_scenario(values: dict[str, Any]) -> dict[str, Any]:
        return {}

    def model_spec(self) -> ModelSpec:
        with _make(self._env_id) as env:
            observed, acted = env.observation_space, env.action_space
        if not isinstance(acted, spaces.Discrete | spaces.Box) or not observed.is_np_flattenable:
            raise InputError(f"{self._env_id} needs Discrete or Box actions, and observations of a fixed size.")
        return ModelSpec(
            features=spaces.flatdim(observed),
            actor_features=spaces.flatdim(observed),
            actions=spaces.flatdim(acted),
            distribution="categorical" if isinstance(acted, spaces.Discrete) else "gaussian",
            actor_hidden=self._config.actor_hidden,
            critic_hidden=self._config.critic_hidden,
        )

    def prepare(self, folder: RunFolder) -> None:
        pass

    def environments(self, count: int, variant: int, rng: np.random.Generator, data: bytes) -> GymEnvironments:
        return GymEnvironments(self._env_id, count, rng)

    def assess(self, policy: Policy, folder: RunFolder) -> dict[str, float]:
        return {"return": float(self._returns(policy, MONITOR_EPISODES, Stream.MONITOR).mean())}

    def report(self, policy: Policy, folder: RunFolder) -> list[Section]:
        from dpppo.report.page import Section
        from dpppo.report.table import Table

        rows = []
        for name, player in (("policy", policy), ("untrained", policy.untrained())):
            returns = self._returns(player, REPORT_EPISODES, Stream.REPORT)
            rows.append([name, *(f"{value:.1f}" for value in (returns.mean(), returns.min(), returns.max()))])
        note = f"{REPORT_EPISODES} fresh episodes of {self._env_id}, taking the likeliest action."
        return [Section("Results", table=Table(["method", "mean return", "lowest", "highest"], rows, [note]))]

    def _returns(self, policy: Policy, episodes: int, stream: Stream) -> Any:
        from dpppo.ppo.agent import Agent

        agent, spec = Agent(policy.spec), policy.spec
        agent.parameters[: spec.actor_size], agent.normaliser[:] = policy.actor, policy.normaliser
        environments = GymEnvironments(self._env_id, episodes, generator(self._config.seed, stream))
        returns, running = np.zeros(episodes), np.ones(episodes, bool)
        for _ in range(MAX_EVALUATION_STEPS):
            rows = environments.observe().rows
            outputs = agent.policy(agent.actor_inputs(rows), rows[:, -1:])
            step = environments.step(
                outputs.argmax(axis=1) if spec.distribution == "categorical" else outputs[:, : spec.actions]
            )
            returns += step.rewards * running
            running &= ~(step.terminated | step.truncated)
            if not running.any():
                break
        return returns
