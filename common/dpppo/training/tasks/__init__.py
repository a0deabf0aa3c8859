"""What is learned. The server and the workers know a task only through the interfaces here."""

from __future__ import annotations

import pkgutil
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

from dpppo.core import user_code
from dpppo.core.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from dpppo.core.arrays import Bools, Floats32, Ints
    from dpppo.ppo.moments import Reals
    from dpppo.ppo.policy import Policy
    from dpppo.ppo.spec import ModelSpec
    from dpppo.report.page import Section
    from dpppo.settings.fields import RunConfig
    from dpppo.training.run_folder import RunFolder

_OURS = {
    "price": "dpppo.training.tasks.price:PriceTask",
    "assign": "dpppo.training.tasks.assign:AssignTask",
    "gym": "dpppo.training.tasks.gym:GymTask",
}


class Observations(NamedTuple):
    rows: Reals  # [rows, features]: each environment's rows in turn
    row_counts: Ints  # [environments]
    log_std: Floats32 | None = None  # [rows, 1]: of the actions' noise, if the task schedules it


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
    defaults: ClassVar[Mapping[str, Any]]  # settings that replace the preset's

    def __init__(self, config: RunConfig) -> None:
        """Opens no file, since a worker gets `config` from the server."""

    @classmethod
    def scenario_keys(cls) -> Collection[str]: ...

    @classmethod
    def resolve_scenario(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Check the task's settings, and fill in their defaults."""

    def model_spec(self) -> ModelSpec: ...

    def prepare(self, folder: RunFolder) -> None:
        """Write the run's data files, if it trains on the user's data."""

    def environments(self, count: int, variant: int, rng: np.random.Generator, data: bytes) -> Environments: ...

    def assess(self, policy: Policy, folder: RunFolder) -> dict[str, float]:
        """Quick figures on fixed cases, for monitoring."""

    def report(self, policy: Policy, folder: RunFolder) -> list[Section]:
        """The task's part of the final report. The first section's table is the run's summary."""


def task_class(name: str) -> type[Task]:
    """Ours are named in the same way as a user's, and only the one in use is imported."""
    found: type[Task] = pkgutil.resolve_name(_OURS[name]) if name in _OURS else user_code.load(name, "task")
    if missing := [member for member in ("defaults", "model_spec", "environments") if not hasattr(found, member)]:
        raise InputError(f"The task {name} has no `{missing[0]}`: make it a subclass of dpppo.EpisodeTask.")
    return found


def load_task(config: RunConfig) -> Task:
    task = task_class(config.task_name)
    if config.task_name in _OURS:
        return task(config)
    with user_code.blamed(f"The task {config.task} can't be made from the run's config"):
        return task(config)


def task_defaults(task: type[Task]) -> dict[str, Any]:
    """A subclass adds to those of its bases."""
    return {key: value for base in reversed(task.__mro__) for key, value in vars(base).get("defaults", {}).items()}


def networks_for(task: Task, config: RunConfig) -> ModelSpec:
    if not config.network:
        return task.model_spec()
    from dpppo.ppo.networks import with_network

    return with_network(task.model_spec(), config.network)
