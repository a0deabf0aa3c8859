"""The policy's episode as a Gymnasium environment: gymnasium.make("dpppo.environment:dpppo/Noma-v0")."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from dpppo.core.arrays import Floats32
from dpppo.core.errors import InputError
from dpppo.evaluation.scenarios import SIMULATED_KEYS
from dpppo.radio.rates import score
from dpppo.radio.scenario import Scenario
from dpppo.radio.simulator import draw
from dpppo.settings.gathering import flatten
from dpppo.solvers.coordination.solution import extract
from dpppo.solvers.learned.features import ACTIONS, FEATURES, LOCAL, SHARED
from dpppo.solvers.learned.pricing import Episodes
from dpppo.training.configure import load_settings

ENV_ID = "dpppo/Noma-v0"
ACTION_SCALE = 3.0
FEATURE_BOUND = 10.0


class NomaEnv(gymnasium.Env[Floats32, Floats32]):
    """In each step one AP is given a log price and a charge for each channel, and the reward is the change in score.

    Observations are [channels × features] and actions [channels × 2], both flat. The last step's info holds the best
    `allocation` of the episode and its `snapshot`.
    """

    def __init__(self, scenario: str | Path = "hetnet", render_mode: None = None, **settings: Any) -> None:
        values = load_settings(scenario, settings).scenario
        if "aps" not in values:
            raise InputError(f"{scenario} has no radio scenario to simulate.")
        if unused := sorted(flatten(settings).keys() - {*SIMULATED_KEYS, "preset", "laps", "view"}):
            raise InputError(f"{unused[0]} is not a setting of the environment, and would change nothing here.")
        self._scenario, self._laps = Scenario(**{key: values[key] for key in Scenario.model_fields}), values["laps"]
        self.features = FEATURES[: len(LOCAL) + (len(SHARED) if values["view"] == "network" else 0)]
        channels = self._scenario.channels
        self.observation_space = spaces.Box(-FEATURE_BOUND, FEATURE_BOUND, (channels * len(self.features),), np.float32)
        self.action_space = spaces.Box(-1, 1, (channels * len(ACTIONS),), np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats32, dict[str, Any]]:
        if options:
            raise InputError(f"reset takes no options, not {', '.join(options)}: give settings to gymnasium.make.")
        super().reset(seed=seed)
        self._snapshot = draw(self._scenario, self.np_random)
        self._episode = Episodes([self._snapshot], self._laps)
        return self._observation(), {}

    def step(self, action: Floats32) -> tuple[Floats32, float, bool, bool, dict[str, Any]]:
        action = np.asarray(action, np.float32)
        if self._episode.done:
            raise gymnasium.error.ResetNeeded("The episode has ended: call reset().")
        if action.shape != self.action_space.shape or not np.isfinite(action).all():
            raise InputError(f"An action must be finite, with shape {self.action_space.shape}.")
        reward = float(self._episode.step(action * np.float32(ACTION_SCALE))[0])
        info: dict[str, Any] = {}
        if self._episode.done:
            allocation = score(self._snapshot, *extract(self._episode.bests, self._snapshot.users))
            info = {"allocation": allocation, "snapshot": self._snapshot}
        return self._observation(), reward, self._episode.done, False, info

    def _observation(self) -> Floats32:
        return self._episode.rows[:, : len(self.features)].clip(-FEATURE_BOUND, FEATURE_BOUND).ravel()


gymnasium.register(ENV_ID, entry_point=f"{__name__}:{NomaEnv.__name__}")
