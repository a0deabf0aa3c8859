"""The radio task: a policy that names each AP's prices. Solvers load only in the processes that run them."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import ValidationError

from dpppo.core.errors import invalid_settings
from dpppo.core.seeds import Stream
from dpppo.evaluation import scenarios
from dpppo.ppo.policy import Policy
from dpppo.ppo.spec import ModelSpec
from dpppo.settings.agency import Agency
from dpppo.settings.fields import RunConfig
from dpppo.solvers.learned.features import ACTIONS, FEATURES, LOCAL, SHARED
from dpppo.training.tasks import Environments
from dpppo.training.tasks.radio_sources import Measured, Simulated, Source

if TYPE_CHECKING:
    from dpppo.report.page import Section
    from dpppo.training.run_folder import RunFolder

MONITOR_SNAPSHOTS, REPORT_SNAPSHOTS = 16, 48


def _source_class(scenario: dict[str, Any]) -> type[Source]:
    return Measured if scenario.get("data") else Simulated


class RadioTask:
    def __init__(self, config: RunConfig) -> None:
        self._config, self._agency = config, Agency.model_validate(config.scenario)
        own = {key: value for key, value in config.scenario.items() if key not in Agency.model_fields}
        self.source = _source_class(own)(own, config.seed)
        self._monitored: tuple[list[Any], float] | None = None

    @staticmethod
    def scenario_keys() -> Collection[str]:
        return {*Agency.model_fields, *scenarios.SCENARIO_KEYS}

    @staticmethod
    def resolve_scenario(values: dict[str, Any]) -> dict[str, Any]:
        own = {key: value for key, value in values.items() if key not in Agency.model_fields}
        try:
            return scenarios.resolve_scenario(own) | Agency.model_validate(values).model_dump()
        except ValidationError as error:
            raise invalid_settings(error) from None

    def model_spec(self) -> ModelSpec:
        return ModelSpec(
            features=len(FEATURES),
            actor_features=len(LOCAL) + (len(SHARED) if self._agency.view == "network" else 0),
            actions=len(ACTIONS),
            distribution="scheduled",
            actor_hidden=self._config.actor_hidden,
            critic_hidden=self._config.critic_hidden,
        )

    def prepare(self, folder: RunFolder) -> None:
        self.source.prepare(folder)

    def environments(self, count: int, variant: int, rng: np.random.Generator, data: bytes) -> Environments:
        from dpppo.core.jit import compile_once
        from dpppo.solvers.learned.price_episode import advance
        from dpppo.training.tasks.radio_environments import RadioEnvironments

        draw, group_size = self.source.training_draw(self._agency.variety, variant, rng, data)
        with compile_once(advance):
            return RadioEnvironments(draw, count, group_size, self._agency.laps)

    def assess(self, policy: Policy, folder: RunFolder) -> dict[str, float]:
        from dpppo.solvers.allocation import allocate

        if self._monitored is None:
            snapshots = self.source.unseen(MONITOR_SNAPSHOTS, Stream.MONITOR, folder).snapshots
            self._monitored = snapshots, float(np.mean([allocate(s, "jra").score_bps for s in snapshots]))
        snapshots, jra_bps = self._monitored
        results = [allocate(snapshot, "policy", policy=policy) for snapshot in snapshots]
        names = ("score_bps", "sum_rate_bps", "min_rate_bps", "served_share")
        figures = {name: float(np.mean([getattr(result, name) for result in results])) for name in names}
        # Scores can be negative, so the ratio is 1 plus the relative gain.
        return figures | {"jra_ratio": 1 + (figures["score_bps"] - jra_bps) / max(abs(jra_bps), 1e-9)}

    def report(self, policy: Policy, folder: RunFolder) -> list[Section]:
        from dpppo.evaluation.methods import compare
        from dpppo.report.radio import comparison_sections

        cases = self.source.unseen(REPORT_SNAPSHOTS, Stream.REPORT, folder)
        return comparison_sections(compare(cases, policy, self._config.seed))
