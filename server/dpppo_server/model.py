"""All that the server has learned, which is all that a checkpoint holds."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from dpppo.arrays import Floats32
from dpppo.config import RunConfig
from dpppo.errors import InputError
from dpppo.policy import Policy
from dpppo.ppo.moments import Moments
from dpppo.ppo.optimiser import adam_step
from dpppo.ppo.spec import MAX_PARAMETERS, ModelSpec, initial_parameters


@dataclass
class Progress:
    kl_coef: float
    iteration: int = 0
    env_steps: int = 0
    elapsed_seconds: float = 0.0
    adam_steps: list[int] = field(default_factory=lambda: [0, 0])  # of the actor and of the critic
    starts: int = 0  # of the server, which keeps the workers' seeds fresh
    finished_under: list[float | None] | None = None  # the limits that ended the run


@dataclass(eq=False)
class Model:
    spec: ModelSpec
    parameters: Floats32  # θ, then φ
    adam: Floats32  # [2, parameters]
    observations: Moments
    progress: Progress

    @classmethod
    def initial(cls, spec: ModelSpec, config: RunConfig) -> Model:
        if spec.size > MAX_PARAMETERS:
            raise InputError(f"The networks have {spec.size:,} parameters, and the limit is {MAX_PARAMETERS:,}.")
        parameters, observations = initial_parameters(spec, config.seed), Moments.empty(spec.features)
        if config.init_policy:
            start = Policy.load(config.init_policy)
            if (start.spec.actor_widths, start.spec.features) != (spec.actor_widths, spec.features):
                raise InputError(f"init_policy has layers {start.spec.actor_widths}, but this run {spec.actor_widths}.")
            parameters[: spec.actor_size] = start.actor
            mean, scale = start.normaliser.astype(np.float64)
            observations = Moments(1e15, mean, scale**-2)  # so heavy that the actor's inputs stay as it knows them
        return cls(spec, parameters, np.zeros((2, spec.size), np.float32), observations, Progress(config.kl_coef))

    def step(self, gradient: Floats32, config: RunConfig, actor: bool, critic: bool) -> None:
        """One step of Adam for each network that is named."""
        decay = 1 - (1 - config.final_lr_share) * self.progress.iteration / config.iterations
        split = self.spec.actor_size
        networks = ((actor, slice(split), config.actor_lr * decay), (critic, slice(split, None), config.critic_lr))
        for i, (named, part, rate) in enumerate(networks):
            if named:
                self.progress.adam_steps[i] += 1
                count, first, second = self.progress.adam_steps[i], self.adam[0, part], self.adam[1, part]
                adam_step(self.parameters[part], first, second, gradient[part], count, rate, config.max_grad_norm)

    def copy(self) -> Model:
        progress = replace(self.progress, adam_steps=list(self.progress.adam_steps))
        return replace(self, parameters=self.parameters.copy(), adam=self.adam.copy(), progress=progress)

    def policy(self, config: RunConfig) -> Policy:
        actor, normaliser = (
            self.parameters[: self.spec.actor_size],
            self.observations.normaliser(config.min_feature_std),
        )
        return Policy(self.spec, actor, normaliser, config.model_dump(mode="json"), self.progress.env_steps)
