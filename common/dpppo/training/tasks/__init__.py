"""What is learned. The server and the workers know a task only through the interfaces here."""

from __future__ import annotations

import importlib
from collections.abc import Collection
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    import numpy as np

    from dpppo.core.arrays import Bools, Ints
    from dpppo.ppo.moments import Reals
    from dpppo.ppo.policy import Policy
    from dpppo.ppo.spec import ModelSpec
    from dpppo.report.page import Section
    from dpppo.settings.fields import RunConfig
    from dpppo.training.run_folder import RunFolder


class Observations(NamedTuple):
    rows: Reals  # [rows, features]: each environment's rows in turn
    row_counts: Ints  # [environments]


class Transition(NamedTuple):
    rewards: Reals
    terminated: Bools
    truncated: Bools  # by a time limit, and not terminated
    cut_short: Observations | None  # the true last observations of the truncated episodes


class Environments(Protocol):
    """Many environments stepped together. One whose episode ends starts its next at once."""

    def observe(self) -> Observations: ...

    def step(self, actions: Any) -> Transition:
        """Takes an action for each row."""


class Task(Protocol):
    def __init__(self, config: RunConfig) -> None:
        """Opens no file, since a worker gets `config` from the server."""

    @staticmethod
    def scenario_keys() -> Collection[str]: ...

    @staticmethod
    def resolve_scenario(values: dict[str, Any]) -> dict[str, Any]:
        """Check the task's settings, and fill in their defaults."""

    def model_spec(self) -> ModelSpec: ...

    def prepare(self, folder: RunFolder) -> None:
        """Write the run's data files, if it trains on the user's data."""

    def environments(self, count: int, variant: int, rng: np.random.Generator, data: bytes) -> Environments: ...

    def assess(self, policy: Policy, folder: RunFolder) -> dict[str, float]:
        """Quick figures on fixed cases, for monitoring."""

    def report(self, policy: Policy, folder: RunFolder) -> list[Section]:
        """The task's part of the final report. The first section's table is the run's summary."""


def task_class(env: str | None) -> type[Task]:
    module, name = ("gym", "GymTask") if env else ("radio", "RadioTask")
    found: type[Task] = getattr(importlib.import_module(f"{__name__}.{module}"), name)
    return found


def load_task(config: RunConfig) -> Task:
    return task_class(config.env)(config)
