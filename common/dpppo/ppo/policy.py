"""A trained actor with all that is needed to run it, and its file."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from dpppo.core.arrays import Floats32
from dpppo.core.errors import InputError
from dpppo.core.storage import Tensors, load_tensors, save_tensors
from dpppo.core.user_code import modules_of, require_allowed
from dpppo.ppo.first_weights import initial_parameters
from dpppo.ppo.moments import Reals
from dpppo.ppo.spec import ModelSpec, layers
from dpppo.settings.fields import CodeNames, Trusting
from dpppo.settings.gathering import from_environment, validated

if TYPE_CHECKING:
    from dpppo.ppo.agent import Agent

FILE_NAME = "policy.safetensors"
KIND, FORMAT_VERSION = "dpppo policy", 2  # 2 added the start, and spec keys whose defaults describe a file of 1
SHIPPED = Path(__file__).with_name(FILE_NAME)


def policy_file(path: str | Path) -> Path:
    file = SHIPPED if str(path) == "shipped" else Path(path)
    return file / FILE_NAME if file.is_dir() else file


def is_trained(file: Path) -> bool:
    return file.exists() and bool(load_tensors(file, KIND, FORMAT_VERSION)[1]["env_steps"])


class Start(NamedTuple):
    """The actor and the normaliser that a run took from its `init_policy`."""

    actor: Floats32
    normaliser: Reals

    @classmethod
    def read(cls, tensors: Tensors) -> Start | None:
        return cls(tensors["start_actor"], tensors["start_normaliser"]) if "start_actor" in tensors else None

    def tensors(self) -> Tensors:
        return {"start_actor": self.actor, "start_normaliser": self.normaliser}


@dataclass(frozen=True, eq=False)
class Policy:
    spec: ModelSpec
    actor: Floats32  # θ
    normaliser: Reals  # [2, features]: mean and scale
    config: dict[str, Any]  # the settings of the run that trained it
    env_steps: int
    start: Start | None = None

    @classmethod
    def load(cls, path: str | Path, allow_modules: str | Iterable[str] = ()) -> Policy:
        """From a policy file or a run folder. The name `shipped` means the policy that comes with dpppo.

        A policy with a user's network or task is refused unless `allow_modules` or DPPPO_ALLOW_MODULES has its module.
        """
        file = policy_file(path)
        if not file.is_file():
            raise InputError(f"There is no policy at {file}: give a run folder or a {FILE_NAME} file.")
        tensors, about = load_tensors(file, KIND, FORMAT_VERSION)
        spec = ModelSpec.model_validate(about["spec"])
        sources = ({"allow_modules": allow_modules}, from_environment())
        allowed = [module for source in sources for module in validated(Trusting, source).allow_modules]
        require_allowed(modules_of([spec.network, about["config"].get("task")]), allowed, str(file))
        policy = cls(
            spec, tensors["actor"], tensors["normaliser"], about["config"], about["env_steps"], Start.read(tensors)
        )
        for weights in (policy, policy.start or policy):
            if weights.actor.shape != (spec.actor_size,) or weights.normaliser.shape != (2, spec.features):
                raise InputError(f"{file} is damaged: its weights don't fit its description.")
        return policy

    def save(self, path: Path) -> None:
        about = {"spec": self.spec.model_dump(), "config": self.config, "env_steps": self.env_steps}
        tensors: Tensors = {"actor": self.actor, "normaliser": self.normaliser}
        save_tensors(path, KIND, FORMAT_VERSION, tensors | (self.start.tensors() if self.start else {}), about)

    def initial(self) -> Policy | None:
        """The policy that training began from. None if that was an `init_policy` which this file doesn't record."""
        if self.start:
            return replace(self, actor=self.start.actor, normaliser=self.start.normaliser, env_steps=0)
        return None if self.config.get("init_policy") else self.untrained()

    def untrained(self) -> Policy:
        """The same network with the first weights of a run that has no `init_policy`."""
        return replace(self, actor=initial_parameters(self.spec, self.config["seed"])[: len(self.actor)], env_steps=0)

    @cached_property
    def task(self) -> str:
        """The name of the task that it was trained on."""
        return CodeNames.model_validate(self.config).task_name

    @cached_property
    def id(self) -> str:
        """Tells policies apart."""
        return hashlib.sha256(self.actor.tobytes() + self.normaliser.tobytes()).hexdigest()[:12]

    @cached_property
    def agent(self) -> Agent:
        """The actor in PyTorch, which this imports."""
        from dpppo.ppo.agent import Agent

        agent = Agent(self.spec)
        agent.set_parameters(self.actor)
        agent.normaliser = self.normaliser
        return agent

    @cached_property
    def actor_on_raw_features(self) -> Floats32:
        """A stock network's θ with the normaliser folded into the first layer."""
        actor = self.actor.copy()
        weights, biases = next(layers(actor, self.spec.actor_widths))
        mean, scale = self.normaliser[:, : self.spec.actor_features]
        weights *= scale[:, None]
        biases -= mean @ weights
        return actor
