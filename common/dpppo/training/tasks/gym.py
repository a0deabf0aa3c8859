"""The task of any Gymnasium environment: its networks' shapes, and the returns that a policy earns."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from gymnasium import spaces

from dpppo.core.arrays import Floats
from dpppo.core.errors import InputError
from dpppo.core.seeds import Stream, generator
from dpppo.ppo.policy import Policy
from dpppo.ppo.spec import INPUT_LIMIT, ModelSpec
from dpppo.settings.fields import RunConfig
from dpppo.training.tasks.gym_actions import Actions
from dpppo.training.tasks.gym_environments import GymEnvironments, close, make

if TYPE_CHECKING:
    from dpppo.report.page import Section
    from dpppo.training.run_folder import RunFolder

MONITOR_EPISODES, REPORT_EPISODES = 4, 32
MAX_EVALUATION_STEPS = 10_000  # for an environment with no time limit of its own


class GymTask:
    defaults: ClassVar[Mapping[str, Any]] = {}

    def __init__(self, config: RunConfig) -> None:
        self._config = config

    @classmethod
    def scenario_keys(cls) -> Collection[str]:
        return ()

    @classmethod
    def resolve_scenario(cls, values: dict[str, Any]) -> dict[str, Any]:
        return {}

    def model_spec(self) -> ModelSpec:
        config, env = self._config, make(self._config)
        observed, acted = getattr(env, "observation_space", None), getattr(env, "action_space", None)
        close(env)
        if not (isinstance(observed, spaces.Space) and isinstance(acted, spaces.Space)):
            raise InputError(f"{config.env} needs an observation_space and an action_space from gymnasium.spaces.")
        try:
            features = spaces.flatdim(observed)
        except (ValueError, NotImplementedError):
            features = 0
        if not features:
            raise InputError(f"{config.env} needs observations of a fixed size, with at least one number.")
        actions = Actions(acted, config.fit_actions)
        distribution: Literal["categorical", "gaussian", "factored"] = "factored" if actions.choices else "gaussian"
        if isinstance(acted, spaces.Discrete):
            distribution = "categorical"
        return ModelSpec(
            features=features,
            actor_features=features,
            actions=actions.outputs,
            distribution=distribution,
            choices=actions.choices if distribution == "factored" else (),
            input_limit=INPUT_LIMIT if config.standardise else None,
            actor_hidden=config.actor_hidden,
            critic_hidden=config.critic_hidden,
        )

    def prepare(self, folder: RunFolder) -> None:
        pass

    def environments(self, count: int, variant: int, rng: np.random.Generator, data: bytes) -> GymEnvironments:
        return GymEnvironments(self._config, count, rng)

    def assess(self, policy: Policy, folder: RunFolder) -> dict[str, float]:
        returns, _ = self._play(policy, MONITOR_EPISODES, Stream.MONITOR)
        return {"return": float(returns.mean())}

    def report(self, policy: Policy, folder: RunFolder) -> list[Section]:
        from dpppo.core.table import Table
        from dpppo.report.page import Section

        notes = [f"{REPORT_EPISODES} fresh episodes of {self._config.env}, taking the likeliest action."]
        players = {"policy": policy}
        if self._config.init_policy and (initial := policy.initial()):
            players["initial"] = initial
        else:
            players["untrained"] = policy.untrained()
            if self._config.init_policy:
                notes.append("The run began from another policy, which it did not record.")
        figures, cut = [], 0
        for player in players.values():
            returns, unfinished = self._play(player, REPORT_EPISODES, Stream.REPORT)
            figures.append([float(returns.mean()), float(returns.min()), float(returns.max())])
            cut += unfinished
        if cut:
            notes.append(
                f"{cut} of these {len(players) * REPORT_EPISODES} episodes had not ended, and were cut at "
                f"{MAX_EVALUATION_STEPS:,} steps. To set a time limit, use --env-arg max_episode_steps=N."
            )
        spread = float(np.ptp(figures))
        rows = [[name, *(_shown(value, spread) for value in row)] for name, row in zip(players, figures, strict=True)]
        return [Section("Results", table=Table(["method", "mean return", "lowest", "highest"], rows, notes))]

    def _play(self, policy: Policy, episodes: int, stream: Stream) -> tuple[Floats, int]:
        """The episodes' returns, and how many of them had to be cut."""
        environments = GymEnvironments(self._config, episodes, generator(self._config.seed, stream))
        returns, running = np.zeros(episodes), np.ones(episodes, bool)
        for _ in range(MAX_EVALUATION_STEPS):
            seen = environments.observe()
            step = environments.step(policy.agent.likeliest(seen.rows, seen.row_counts))
            returns[running] += step.rewards[running]
            running &= ~(step.terminated | step.truncated)
            if not running.any():
                break
        return returns, int(running.sum())


def _shown(value: float, spread: float) -> str:
    """With three significant digits at least, of the value and of the differences in its table."""
    if value == 0 or not math.isfinite(value):
        return str(value)
    size = min(abs(value), max(spread, abs(value) * 1e-9)) if spread > 0 else abs(value)
    decimals = 2 - math.floor(math.log10(size))
    return str(round(value, max(decimals, 1) if size < 1e6 else decimals + 2))
