"""How methods did on the same snapshots, with paired confidence intervals."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from dpppo.core.arrays import Floats
from dpppo.core.table import Table
from dpppo.radio.cases import Cases
from dpppo.radio.result import Allocation
from dpppo.radio.reward import Reward

BASELINE = "jra"


class Estimate(NamedTuple):
    mean: float
    margin: float  # half the width of the 95% interval, or NaN from one sample

    @classmethod
    def of(cls, samples: Floats) -> Estimate:
        count = len(samples)
        margin = stdtrit(count - 1, 0.975) * samples.std(ddof=1) / count**0.5 if count > 1 else math.nan
        return cls(float(samples.mean()), float(margin))

    def text(self, scale: float, form: str) -> str:
        margin = "" if math.isnan(self.margin) else f" ± {self.margin * scale:{form.lstrip('+')}}"
        return f"{self.mean * scale:{form}}{margin}"


def figures_of(allocation: Allocation) -> dict[str, float]:
    """Jain's index and the 5th percentile count unserved users, at a rate of 0."""
    rates, power_w = allocation.rate_bps, float(allocation.power_w.sum())
    return {
        "score_bps": allocation.score_bps,
        "sum_rate_bps": allocation.sum_rate_bps,
        "min_rate_bps": allocation.min_rate_bps,
        "served_share": allocation.served_share,
        "jain_index": float(rates.sum() ** 2 / (len(rates) * (rates @ rates))) if rates.any() else 0.0,
        "p5_rate_bps": float(np.percentile(rates, 5)),
        "power_w": power_w,
        "bits_per_joule": allocation.sum_rate_bps / power_w if power_w else 0.0,
    }


@dataclass(frozen=True, eq=False)
class Comparison:
    cases: Cases
    allocations: dict[str, list[Allocation]]  # by method, one for each snapshot
    seconds: dict[str, list[float]]
    notes: list[str]
    settings: dict[str, Any] = field(default_factory=dict)
    began_as: str = "untrained"  # the method that is the policy before its training
    reward: Reward | None = None  # a user's own

    @cached_property
    def figures(self) -> dict[str, dict[str, Floats]]:
        """By method, then by the names of `figures_of`, "seconds" and any "reward": a value for each snapshot."""
        by_method = {
            method: [figures_of(one) for one in allocations] for method, allocations in self.allocations.items()
        }
        figures = {
            method: {name: np.array([row[name] for row in rows]) for name in rows[0]}
            | {"seconds": np.array(self.seconds[method])}
            for method, rows in by_method.items()
        }
        if self.reward:
            for method, allocations in self.allocations.items():
                figures[method]["reward"] = np.array(list(map(self.reward, self.cases.snapshots, allocations)))
        return figures

    def mean(self, method: str, figure: str = "score_bps") -> Estimate:
        return self._estimate(self.figures[method][figure])

    def difference(self, method: str, other: str = BASELINE, figure: str = "score_bps") -> Estimate:
        """`method` less `other`, paired by snapshot."""
        return self._estimate(self.figures[method][figure] - self.figures[other][figure])

    def table(self) -> Table:
        columns = [
            "method",
            "sum rate\nMbit/s",
            "min rate\nkbit/s",
            "served\n%",
            "score\nMbit/s",
            f"over {BASELINE}\nMbit/s, 95%",
            "time\nms",
        ]
        shown = (
            ("sum_rate_bps", 1e-6, ",.3f"),
            ("min_rate_bps", 1e-3, ",.1f"),
            ("served_share", 100, ".1f"),
            ("score_bps", 1e-6, ",.3f"),
        )
        rows = [
            [
                method,
                *(format(self.mean(method, name).mean * scale, form) for name, scale, form in shown),
                "" if method == BASELINE else self.difference(method).text(1e-6, "+,.3f"),
                f"{np.median(self.seconds[method]) * 1e3:,.2f}",
            ]
            for method in self.allocations
        ]
        if self.reward:
            columns.insert(1, "your reward")
            for row, method in zip(rows, self.allocations, strict=True):
                row.insert(1, f"{self.mean(method, 'reward').mean:,.7g}")
        return Table(columns, rows, [*self.cases.notes, *self.notes, *self._what_training_adds()])

    def fairness_table(self) -> Table:
        shown = (("jain_index", 1, ".3f"), ("p5_rate_bps", 1e-3, ",.1f"), ("bits_per_joule", 1e-3, ",.1f"))
        rows = [
            [method, *(self.mean(method, name).text(scale, form) for name, scale, form in shown)]
            for method in self.allocations
        ]
        return Table(["method", "Jain's index", "5th-percentile rate\nkbit/s", "energy efficiency\nkbit/J sent"], rows)

    def __str__(self) -> str:
        return str(self.table())

    def _estimate(self, values: Floats) -> Estimate:
        """The slots of one drop of users are alike, so together they count as one sample."""
        drop = np.arange(len(values)) // self.cases.slots_per_drop
        return Estimate(float(values.mean()), Estimate.of(np.bincount(drop, values) / np.bincount(drop)).margin)

    def _what_training_adds(self) -> list[str]:
        if not {"policy", self.began_as} <= self.allocations.keys():
            return []
        if self.reward:
            gain = self.difference("policy", self.began_as, "reward").text(1, "+,.6g")
            return [f"Training adds {gain} to your reward for the policy that it began from ({self.began_as})."]
        gain = self.difference("policy", self.began_as).text(1e-6, "+,.3f")
        return [f"Training adds {gain} Mbit/s to the score of the policy that it began from ({self.began_as})."]
