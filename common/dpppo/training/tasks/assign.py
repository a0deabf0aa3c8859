"""The paper's own task: a policy that gives each user a channel."""

from __future__ import annotations

from functools import partial

import numpy as np

from dpppo.ppo.spec import ModelSpec
from dpppo.settings.presets import SMALL_NETWORKS
from dpppo.solvers.learned.assign_features import FEATURES, SEEN
from dpppo.training.tasks import Environments
from dpppo.training.tasks.radio import RadioTask


class AssignTask(RadioTask):
    defaults = SMALL_NETWORKS | {
        "iterations": 220,
        "batch_steps": 8192,
        "horizon": 16,
        "epochs": 2,
        "gae_lambda": 0.7,
        # With less, the agent settles early, and never learns to leave a good channel for the last and weakest user.
        "entropy_coef": 0.4,
        "variety": "off",
    }

    def model_spec(self) -> ModelSpec:
        return ModelSpec(
            features=len(FEATURES),
            actor_features=len(SEEN),
            actions=1,
            distribution="row",
            actor_hidden=self._config.actor_hidden,
            critic_hidden=self._config.critic_hidden,
        )

    def environments(self, count: int, variant: int, rng: np.random.Generator, data: bytes) -> Environments:
        from dpppo.core.jit import compile_once
        from dpppo.solvers.learned.assign_episode import advance
        from dpppo.solvers.learned.assigning import AssignEpisodes, compile_assigning
        from dpppo.training.tasks.radio_environments import RadioEnvironments

        with compile_once(advance):
            compile_assigning()
        start = partial(AssignEpisodes, reward=self._reward)
        return RadioEnvironments(start, count, *self._training_draw(variant, rng, data))
