"""All that the server has learned, which is all that a checkpoint holds."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from dpppo.core.arrays import Floats32
from dpppo.core.errors import InputError
from dpppo.ppo.advantages import ValueUnits
from dpppo.ppo.first_weights import initial_parameters
from dpppo.ppo.moments import Moments, Reals
from dpppo.ppo.policy import Policy, Start
from dpppo.ppo.spec import MAX_PARAMETERS, ModelSpec
from dpppo.settings.fields import OUR_TASKS, RunConfig


@dataclass
class Progress:
    kl_coef: float
    iteration: int = 0
    env_steps: int = 0
    elapsed_seconds: float = 0.0
    adam_steps: list[int] = field(default_factory=lambda: [0, 0])  # of the actor and of the critic
    starts: int = 0  # of the server, which keeps the workers' seeds fresh
    finished_under: list[float | None] | None = None  # the limits that ended the run
    reward_origin: float | None = None  # the mean reward of the first rollout, if the run measures rewards


@dataclass(eq=False)
class Model:
    spec: ModelSpec
    parameters: Floats32  # θ, then φ
    adam: Floats32  # [2, parameters]
    observations: Moments
    progress: Progress
    returns: Moments = field(default_factory=lambda: Moments.empty(1))  # the critic's targets
    episodes: Moments = field(default_factory=lambda: Moments.empty(2))  # their total reward, and their length
    start: Start | None = None

    @classmethod
    def initial(cls, spec: ModelSpec, config: RunConfig, allow_modules: tuple[str, ...] = ()) -> Model:
        if spec.size > MAX_PARAMETERS:
            raise InputError(f"The networks have {spec.size:,} parameters, and the limit is {MAX_PARAMETERS:,}.")
        parameters, adam = initial_parameters(spec, config.seed), np.zeros((2, spec.size), np.float32)
        model = cls(spec, parameters, adam, Moments.empty(spec.features), Progress(config.kl_coef))
        if config.init_policy:
            model._start_from(Policy.load(config.init_policy, config.modules + allow_modules), config)
        return model

    def _start_from(self, policy: Policy, config: RunConfig) -> None:
        ours, theirs = self.spec, policy.spec
        if policy.task != config.task_name and {policy.task, config.task_name} <= set(OUR_TASKS):
            raise InputError(
                f"init_policy was trained on the task {policy.task}, and this run's is {config.task_name}."
            )
        if (theirs.network, theirs.network_sizes) != (ours.network, ours.network_sizes):
            raise InputError(f"init_policy has another network than this run: {theirs.network or 'the stock one'}.")
        if (theirs.actor_widths, theirs.features) != (ours.actor_widths, ours.features):
            raise InputError(f"init_policy has layers {theirs.actor_widths}, but this run {ours.actor_widths}.")
        if (theirs.distribution, theirs.choices) != (ours.distribution, ours.choices):
            raise InputError("init_policy was trained for another kind of action than this run's.")
        self.parameters[: ours.actor_size] = policy.actor
        if config.standardise:
            self.start = Start(policy.actor, policy.normaliser)
        else:
            mean, scale = policy.normaliser.astype(np.float64)
            variance = np.where(scale > 0, scale, 1) ** -2
            self.observations = Moments(1e15, mean, variance)  # so heavy that the actor's inputs stay as it knows them
            self.start = Start(policy.actor, self.normaliser(config))

    def normaliser(self, config: RunConfig) -> Reals:
        if not config.standardise:
            return self.observations.normaliser(config.min_feature_std)
        return self.start.normaliser if self.start else self.observations.standardiser()

    def value_units(self, config: RunConfig) -> ValueUnits:
        if not config.measures_rewards:
            return ValueUnits()
        return ValueUnits(self.progress.reward_origin or 0.0, float(self.returns.mean[0]), float(self.returns.std[0]))

    @property
    def lengths_vary(self) -> bool:
        return bool(self.episodes.variance[1])

    def copy(self) -> Model:
        progress = replace(self.progress, adam_steps=list(self.progress.adam_steps))
        return replace(self, parameters=self.parameters.copy(), adam=self.adam.copy(), progress=progress)

    def policy(self, config: RunConfig) -> Policy:
        actor, settings = self.parameters[: self.spec.actor_size], config.model_dump(mode="json")
        return Policy(self.spec, actor, self.normaliser(config), settings, self.progress.env_steps, self.start)
