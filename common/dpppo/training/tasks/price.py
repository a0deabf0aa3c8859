"""The default task: a policy that names each AP's prices."""

from __future__ import annotations

from functools import partial

import numpy as np

from dpppo.ppo.spec import ModelSpec
from dpppo.settings.agency import Agency
from dpppo.solvers.learned.price_features import ACTIONS, FEATURES, seen_in
from dpppo.training.tasks import Environments
from dpppo.training.tasks.radio import RadioTask


class PriceTask(RadioTask):
    own_settings = Agency

    def model_spec(self) -> ModelSpec:
        return ModelSpec(
            features=len(FEATURES),
            actor_features=len(seen_in(Agency.model_validate(self._config.scenario).view)),
            actions=len(ACTIONS),
            distribution="scheduled",
            actor_hidden=self._config.actor_hidden,
            critic_hidden=self._config.critic_hidden,
        )

    def environments(self, count: int, variant: int, rng: np.random.Generator, data: bytes) -> Environments:
        from dpppo.core.jit import compile_once
        from dpppo.solvers.learned.price_episode import advance
        from dpppo.solvers.learned.pricing import PriceEpisodes
        from dpppo.training.tasks.radio_environments import RadioEnvironments

        start = partial(PriceEpisodes, laps=Agency.model_validate(self._config.scenario).laps, reward=self._reward)
        with compile_once(advance):
            return RadioEnvironments(start, count, *self._training_draw(variant, rng, data))
