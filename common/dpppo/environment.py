"""Our two episodes as Gymnasium environments, for a learner of your own.

gymnasium.make("dpppo.environment:dpppo/Noma-v0")      names prices, with continuous actions
gymnasium.make("dpppo.environment:dpppo/Assign-v0")    the paper's agent, with discrete actions
"""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from dpppo.core.arrays import Bools, Floats32
from dpppo.core.errors import InputError
from dpppo.evaluation.sources import Source, given_snapshots, load_cases, read_source
from dpppo.radio.decision import Answer
from dpppo.radio.reward import load_reward
from dpppo.radio.scenario import Scenario
from dpppo.radio.simulator import draw
from dpppo.radio.snapshot import Snapshot, require_snapshot
from dpppo.settings.agency import Agency
from dpppo.settings.gathering import flatten, validated
from dpppo.solvers.learned.assign_features import SEEN
from dpppo.solvers.learned.assigning import AssignEpisodes
from dpppo.solvers.learned.price_features import ACTIONS, seen_in
from dpppo.solvers.learned.pricing import PriceEpisodes

ACTION_SCALE = 3.0
FEATURE_BOUND = 10.0


class _RadioEnv(gymnasium.Env[Floats32, Any]):
    """An episode on one snapshot. The last step's info holds the `allocation` and its `snapshot`.

    `scenario` is a preset or a config to simulate, or a file or a list of snapshots to draw from.
    """

    features: tuple[str, ...]
    _episode: PriceEpisodes | AssignEpisodes

    def __init__(self, scenario: Source, settings: dict[str, Any], own_keys: tuple[str, ...]) -> None:
        self._source: Scenario | list[Snapshot]
        if isinstance(scenario, str | Path):
            resolved = read_source(scenario, None, settings, also_used=own_keys)
            self._values, measured = resolved.values, "data" in resolved.scenario
            self._source = load_cases(resolved, None).snapshots if measured else Scenario(**resolved.scenario)
        else:
            self._values = flatten(settings)
            changes = {key: value for key, value in self._values.items() if key not in own_keys}
            self._source = given_snapshots(scenario, None, changes)
        if "seed" in flatten(settings):
            raise InputError("seed is not a setting of the environment: give it to reset.")
        self._reward = load_reward(self._values.get("reward"))
        if isinstance(self._source, Scenario):
            self._channels = self._source.channels
        else:
            self._channels = self._source[0].channels
            for snapshot in self._source:
                self._require_fit(snapshot)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats32, dict[str, Any]]:
        """`options={"snapshot": snapshot}` plays that one."""
        if strays := sorted((options or {}).keys() - {"snapshot"}):
            raise InputError(f"reset takes no option but snapshot, not {strays[0]}: give settings to gymnasium.make.")
        super().reset(seed=seed)
        self._snapshot = require_snapshot(options["snapshot"]) if options else self._draw()
        self._require_fit(self._snapshot)
        self._episode = self._start(self._snapshot)
        return self._observation(), {}

    def step(self, action: Any) -> tuple[Floats32, float, bool, bool, dict[str, Any]]:
        self._require_episode()
        reward, done = self._act(action), self._episode.done
        info: dict[str, Any] = {}
        if done:
            info = {"allocation": self._episode.allocations()[0], "snapshot": self._snapshot}
        return self._observation(), reward, done, False, info

    def allocator(self, act: Callable[[Floats32], Any]) -> Callable[[Snapshot], Answer]:
        """A model as an allocator for `evaluate`. `act` gives its action for an observation."""

        def allocate(snapshot: Snapshot) -> Answer:
            observation, info = self.reset(options={"snapshot": snapshot})
            while not info:
                observation, _, _, _, info = self.step(act(observation))
            allocation = info["allocation"]
            if snapshot.multi_channel or snapshot.choose_ap:
                return allocation.channel_power_w, allocation.serving_ap
            return allocation.channel, allocation.power_w

        return allocate

    def _require_episode(self) -> None:
        if not hasattr(self, "_episode") or self._episode.done:
            raise gymnasium.error.ResetNeeded("No episode is under way: call reset().")

    def _draw(self) -> Snapshot:
        if isinstance(self._source, Scenario):
            return draw(self._source, self.np_random)
        return self._source[self.np_random.integers(len(self._source))]

    def _require_fit(self, snapshot: Snapshot) -> None:
        if snapshot.channels != self._channels:
            raise InputError(f"This environment has {self._channels} channels, and a snapshot has {snapshot.channels}.")
        if not snapshot.can_send:
            raise InputError("A snapshot has no user whose AP has power, and so nothing to decide.")

    def _observe_by_channel(self, features: tuple[str, ...]) -> None:
        self.features = features
        self.observation_space = spaces.Box(
            -FEATURE_BOUND, FEATURE_BOUND, (self._channels * len(features),), np.float32
        )

    def _observation(self) -> Floats32:
        return self._rows()[:, : len(self.features)].clip(-FEATURE_BOUND, FEATURE_BOUND).ravel()

    def _start(self, snapshot: Snapshot) -> PriceEpisodes | AssignEpisodes:
        raise NotImplementedError

    def _rows(self) -> Floats32:
        raise NotImplementedError

    def _act(self, action: Any) -> float:
        raise NotImplementedError


class NomaEnv(_RadioEnv):
    """In each step one AP is given a log price and a charge for each channel, and the reward is the change in score.

    Observations are [channels × features] and actions [channels × 2], both flat.
    """

    _episode: PriceEpisodes

    def __init__(self, scenario: Source = "hetnet", render_mode: None = None, **settings: Any) -> None:
        super().__init__(scenario, settings, ("reward", "laps", "view"))
        self._agency = validated(Agency, self._values)
        self._observe_by_channel(seen_in(self._agency.view))
        self.action_space = spaces.Box(-1, 1, (self._channels * len(ACTIONS),), np.float32)

    def _start(self, snapshot: Snapshot) -> PriceEpisodes:
        return PriceEpisodes([snapshot], self._agency.laps, self._reward)

    def _rows(self) -> Floats32:
        return self._episode.rows

    def _act(self, action: Any) -> float:
        action = np.asarray(action, np.float32)
        if action.shape != self.action_space.shape or not np.isfinite(action).all():
            raise InputError(f"An action must be finite, with shape {self.action_space.shape}.")
        return float(self._episode.step(action * np.float32(ACTION_SCALE))[0])


class AssignEnv(_RadioEnv):
    """Each step gives the next user a channel, and the one reward comes when all are placed.

    Observations are [channels × features], flat, and all zeros for a channel with no room. An action is a channel. If
    that has no room, the user gets the next one that has.
    """

    _episode: AssignEpisodes

    def __init__(self, scenario: Source = "cell", render_mode: None = None, **settings: Any) -> None:
        super().__init__(scenario, settings, ("reward",))
        self._observe_by_channel(SEEN)
        self.action_space = spaces.Discrete(self._channels)

    def action_masks(self) -> Bools:
        """The channels with room, or all if the user has none to choose from."""
        if not hasattr(self, "_episode"):
            self._require_episode()
        has_room: Bools = self._episode.has_room[0]
        return has_room if has_room.any() else ~has_room

    def _start(self, snapshot: Snapshot) -> AssignEpisodes:
        return AssignEpisodes([snapshot], self._reward)

    def _rows(self) -> Floats32:
        rows: Floats32 = self._episode.all_rows[0] * self._episode.has_room[0, :, None]
        return rows

    def _act(self, action: Any) -> float:
        if not self.action_space.contains(action):
            raise InputError(f"An action must be a whole number from 0 to {self._channels - 1}.")
        with_room = np.flatnonzero(self._episode.has_room[0])
        channel = with_room[np.searchsorted(with_room, action) % len(with_room)] if len(with_room) else -1
        return float(self._episode.place(np.array([channel]))[0])


gymnasium.register("dpppo/Noma-v0", entry_point=f"{__name__}:NomaEnv")
gymnasium.register("dpppo/Assign-v0", entry_point=f"{__name__}:AssignEnv")
