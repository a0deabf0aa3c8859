"""Steps a user's Gymnasium environments. Whatever goes wrong in them becomes one line with the cause."""

from __future__ import annotations

import weakref
from contextlib import suppress
from copy import deepcopy
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from dpppo.core.arrays import Floats
from dpppo.core.errors import InputError
from dpppo.core.user_code import FAULTS, failure, import_from_here, one_line
from dpppo.settings.fields import RunConfig
from dpppo.training.tasks import Observations, Transition
from dpppo.training.tasks.gym_actions import Actions

SEED_LIMIT = 2**31  # environments pass their seed on to np.random.seed, and to C
_RESET_API = "Gymnasium needs reset(*, seed=None, options=None) to return (observation, info)"
_STEP_API = "Gymnasium needs step to return (observation, reward, terminated, truncated, info)"
# What to add when Python's own message holds these words.
_ADVICE = {
    "(expected 5, got 4)": f"It has the old Gym interface. {_STEP_API}",
    "reset() got an unexpected keyword": f"It has the old Gym interface. {_RESET_API}",
    "__init__() missing": "Give its arguments with --env-arg KEY=VALUE",
    "` doesn't exist": "If a package registers it, name its module too: --env MODULE:ID",
}

Env = gymnasium.Env[Any, Any]


class GymEnvironments:
    """Resets each environment itself, so that no autoreset mode can hide an episode's last observation."""

    def __init__(self, config: RunConfig, count: int, rng: np.random.Generator) -> None:
        self._id = str(config.env)
        self._envs = [make(config) for _ in range(count)]
        for env in self._envs:
            weakref.finalize(self, close, env)
        self._observation_space = self._envs[0].observation_space
        self._features = spaces.flatdim(self._observation_space)
        self._actions = Actions(self._envs[0].action_space, config.fit_actions)
        self._observations = [self._reset(env, int(rng.integers(SEED_LIMIT))) for env in self._envs]

    def observe(self) -> Observations:
        return self._as_rows(self._observations)

    def step(self, actions: Any) -> Transition:
        in_space = self._actions.in_space(actions)
        try:
            results = [env.step(action) for env, action in zip(self._envs, in_space, strict=True)]
            observations, rewards, terminated, truncated, _ = zip(*results, strict=True)
        except FAULTS as error:
            raise failure(f"{self._id} failed in step", error, _ADVICE) from None
        ended = self._numbers(terminated + truncated, "terminated and truncated").reshape(2, -1) != 0
        timed_out = ended[1] & ~ended[0]
        cut_short = self._as_rows([observations[i] for i in np.flatnonzero(timed_out)]) if timed_out.any() else None
        transition = Transition(self._numbers(rewards, "the reward"), ended[0], timed_out, cut_short)
        self._observations = list(observations)
        for i in np.flatnonzero(ended[0] | ended[1]):  # only now, as a reset may overwrite the last observation
            self._observations[i] = self._reset(self._envs[i], None)
        return transition

    def _reset(self, env: Env, seed: int | None) -> Any:
        try:
            result: object = env.reset(seed=seed)
        except FAULTS as error:
            raise failure(f"{self._id} failed in reset", error, _ADVICE) from None
        if not (isinstance(result, tuple) and len(result) == 2):
            raise InputError(f"{self._id} has the old Gym interface. {_RESET_API}.")
        return result[0]

    def _numbers(self, values: tuple[Any, ...], what: str) -> Floats:
        with suppress(ValueError, TypeError):
            return np.array(values, np.float64).reshape(len(values))
        raise InputError(f"{self._id} must give one number for {what}, and gave a {type(values[0]).__name__}.")

    def _as_rows(self, observations: list[Any]) -> Observations:
        count, space = len(observations), self._observation_space
        try:
            if not isinstance(space, spaces.Box):
                observations = [spaces.flatten(space, observation) for observation in observations]
            rows = np.array(observations, np.float64).reshape(count, self._features)
        except Exception:
            raise InputError(f"{self._id} gave an observation that doesn't fit {one_line(space)}.") from None
        if not np.isfinite(rows).all():
            row, feature = np.argwhere(~np.isfinite(rows))[0]
            raise InputError(
                f"{self._id} gave an observation whose feature {feature} is {rows[row, feature]}: keep it finite."
            )
        return Observations(rows, np.ones(count, np.int64))


def make(config: RunConfig) -> Env:
    if config.modules:
        import_from_here()
    try:
        return gymnasium.make(str(config.env), disable_env_checker=True, **deepcopy(config.env_args))
    except FAULTS as error:
        raise failure(f"Gymnasium can't make {config.env!r}", error, _ADVICE) from None


def close(env: Env) -> None:
    with suppress(*FAULTS):  # its work is done
        env.close()
