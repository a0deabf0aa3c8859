"""The base of a user's own radio task, whose episode is written as one generator."""

from __future__ import annotations

import copy
from collections.abc import Generator, Mapping
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from dpppo.core import user_code
from dpppo.core.arrays import Floats
from dpppo.core.errors import InputError
from dpppo.ppo.policy import Policy
from dpppo.ppo.spec import INPUT_LIMIT, ModelSpec
from dpppo.radio.decision import FORMS, Answer
from dpppo.radio.result import Allocation
from dpppo.radio.reward import Reward
from dpppo.radio.snapshot import Snapshot
from dpppo.training.tasks import Observations, Transition
from dpppo.training.tasks.radio import RadioTask
from dpppo.training.tasks.radio_sources import Draw

MAX_STEPS = 1_000_000  # of one episode, which ends an endless one


class EpisodeTask(RadioTask):
    """Subclass it, set `features` and `actions`, and write `episode`. Training and allocating both play that."""

    features: ClassVar[int]  # numbers in a row
    actions: ClassVar[int] = 1  # the network's outputs for a row
    distribution: ClassVar[Literal["gaussian", "categorical", "row"]] = "gaussian"
    defaults: ClassVar[Mapping[str, Any]] = {
        "standardise": True,
        "variety": "off",
        "iterations": 100,
        "batch_steps": 2048,
        "epochs": 4,
        "minibatches": 4,
    }

    def episode(self, snapshot: Snapshot) -> Generator[ArrayLike, Any, Answer]:
        """Yields [rows, features] for each decision, is sent the actions, and returns the allocation.

        The actions are [rows, actions] numbers if `distribution` is "gaussian", an index under `actions` for each row
        if it is "categorical", and the index of one row if it is "row". The allocation is (channel, power_w) or
        (channel_power_w, serving_ap).
        """
        raise NotImplementedError("write the method `episode`")

    def model_spec(self) -> ModelSpec:
        with user_code.blamed(f"The task {self._config.task} needs `features`, `actions` and `distribution`"):
            if self.distribution not in ("gaussian", "categorical", "row"):
                raise InputError("distribution is gaussian, categorical or row.")
            return ModelSpec(
                features=self.features,
                actor_features=self.features,
                actions=1 if self.distribution == "row" else self.actions,
                distribution=self.distribution,
                input_limit=INPUT_LIMIT if self._config.standardise else None,
                actor_hidden=self._config.actor_hidden,
                critic_hidden=self._config.critic_hidden,
            )

    def environments(self, count: int, variant: int, rng: np.random.Generator, data: bytes) -> _Environments:
        draw, _ = self._training_draw(variant, rng, data)
        return _Environments(self, count, draw, self._reward or _score_bits_per_hz)

    def allocate(self, snapshot: Snapshot, policy: Policy) -> Allocation:
        """With the likeliest actions."""
        if (self.features, self.distribution) != (policy.spec.features, policy.spec.distribution):
            raise InputError(f"The task {self._config.task} has other features or actions than when it was trained.")
        play = _Play(self, snapshot)
        while play.allocation is None:
            play.send(policy.agent.likeliest(play.rows, np.array([len(play.rows)])))
        return play.allocation


def _score_bits_per_hz(snapshot: Snapshot, allocation: Allocation) -> float:
    return allocation.score_bps / snapshot.channel_bandwidth_hz


class _Play:
    """One episode. It has `rows` to decide on until it has an `allocation`."""

    rows: Floats

    def __init__(self, task: EpisodeTask, snapshot: Snapshot) -> None:
        self._task, self.snapshot, self._steps = task, snapshot, 0
        self._failed = f"The episode of {type(task).__name__} failed"
        self.allocation: Allocation | None = None
        with user_code.blamed(self._failed):
            self._episode = copy.copy(task).episode(snapshot)  # so that it may keep its state on `self`
            if not isinstance(self._episode, Generator):
                raise InputError("It must yield the rows of each decision.")
            self._resume(None)

    def send(self, actions: Any) -> None:
        with user_code.blamed(self._failed):
            # A copy, as the rollout keeps the actions.
            self._resume(int(actions.argmax()) if self._task.distribution == "row" else actions.copy())

    def _resume(self, actions: Any) -> None:
        from dpppo.radio.rates import score

        try:
            rows = self._episode.send(actions)
        except StopIteration as end:
            if not isinstance(end.value, tuple | list) or len(end.value) != 2:
                raise InputError(f"It must return {FORMS}.") from None
            self.allocation = score(self.snapshot, *end.value)
            return
        self.rows, self._steps = np.array(rows, np.float64, ndmin=2), self._steps + 1
        if self.rows.shape[1:] != (self._task.features,) or not len(self.rows):
            raise InputError(f"It yielded {list(self.rows.shape)}, and must yield [rows, {self._task.features}].")
        if not np.isfinite(self.rows).all():
            raise InputError("It yielded a feature that is not finite.")
        if self._steps > MAX_STEPS:
            raise InputError(f"It has not ended after {MAX_STEPS:,} steps.")


class _Environments:
    def __init__(self, task: EpisodeTask, count: int, draw: Draw, reward: Reward) -> None:
        self._task, self._draw, self._reward = task, draw, reward
        self._plays = [self._new_play() for _ in range(count)]

    def observe(self) -> Observations:
        rows = [play.rows for play in self._plays]
        return Observations(np.concatenate(rows), np.array([len(part) for part in rows]))

    def step(self, actions: Any) -> Transition:
        rewards, terminated, first_row = np.zeros(len(self._plays)), np.zeros(len(self._plays), bool), 0
        for i, play in enumerate(self._plays):
            own_actions, first_row = actions[first_row : first_row + len(play.rows)], first_row + len(play.rows)
            play.send(own_actions)
            if play.allocation:
                rewards[i], terminated[i] = self._reward(play.snapshot, play.allocation), True
                self._plays[i] = self._new_play()
        return Transition(rewards, terminated, np.zeros_like(terminated), None)

    def _new_play(self) -> _Play:
        """A snapshot that leaves nothing to decide teaches nothing."""
        for _ in range(1000):
            play = _Play(self._task, self._draw(1)[0])
            if play.allocation is None:
                return play
        raise InputError(f"The episode of {type(self._task).__name__} ends before its first decision, every time.")
