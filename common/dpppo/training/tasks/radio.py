"""What every radio task has: a source of snapshots, and a policy that is judged by how it allocates.

Solvers load only in the processes that run them.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from dpppo.core.seeds import Stream
from dpppo.evaluation import scenarios
from dpppo.ppo.policy import Policy
from dpppo.radio.reward import load_reward
from dpppo.settings.agency import Variety
from dpppo.settings.fields import RunConfig
from dpppo.settings.gathering import validated
from dpppo.training.tasks.radio_sources import Draw, Measured, Simulated, Source

if TYPE_CHECKING:
    from dpppo.report.page import Section
    from dpppo.training.run_folder import RunFolder

MONITOR_SNAPSHOTS, REPORT_SNAPSHOTS = 16, 48


class RadioTask:
    """A subclass adds `model_spec` and `environments`."""

    defaults: ClassVar[Mapping[str, Any]] = {}
    own_settings: ClassVar[type[Variety]] = Variety

    def __init__(self, config: RunConfig) -> None:
        self._config, self._reward = config, load_reward(config.reward)
        scenario = {key: value for key, value in config.scenario.items() if key in scenarios.SCENARIO_KEYS}
        self._source: Source = (Measured if "data" in scenario else Simulated)(scenario, config.seed)
        self._monitored: tuple[list[Any], float] | None = None

    @classmethod
    def scenario_keys(cls) -> Collection[str]:
        return {*cls.own_settings.model_fields, *scenarios.SCENARIO_KEYS}

    @classmethod
    def resolve_scenario(cls, values: dict[str, Any]) -> dict[str, Any]:
        scenario = {key: value for key, value in values.items() if key not in cls.own_settings.model_fields}
        return scenarios.resolve_scenario(scenario) | validated(cls.own_settings, values).model_dump()

    def prepare(self, folder: RunFolder) -> None:
        self._source.prepare(folder)

    def _training_draw(self, variant: int, rng: np.random.Generator, data: bytes) -> tuple[Draw, int]:
        return self._source.training_draw(Variety.model_validate(self._config.scenario).variety, variant, rng, data)

    def assess(self, policy: Policy, folder: RunFolder) -> dict[str, float]:
        from dpppo.solvers.allocation import allocate

        if self._monitored is None:
            snapshots = self._source.unseen(MONITOR_SNAPSHOTS, Stream.MONITOR, folder).snapshots
            self._monitored = snapshots, float(np.mean([allocate(s, "jra").score_bps for s in snapshots]))
        snapshots, jra_bps = self._monitored
        results = [allocate(snapshot, "policy", policy=policy) for snapshot in snapshots]
        names = ("score_bps", "sum_rate_bps", "min_rate_bps", "served_share")
        figures = {name: float(np.mean([getattr(result, name) for result in results])) for name in names}
        if self._reward:
            figures["reward"] = float(np.mean(list(map(self._reward, snapshots, results))))
        # Scores can be negative, so the ratio is 1 plus the relative gain.
        return figures | {"jra_ratio": 1 + (figures["score_bps"] - jra_bps) / max(abs(jra_bps), 1e-9)}

    def report(self, policy: Policy, folder: RunFolder) -> list[Section]:
        from dpppo.evaluation.methods import compare
        from dpppo.report.radio import comparison_sections

        cases = self._source.unseen(REPORT_SNAPSHOTS, Stream.REPORT, folder)
        return comparison_sections(compare(cases, policy, self._config.seed, reward=self._reward))
