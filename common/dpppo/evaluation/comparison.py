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
from dpppo.radio.result import Allocation, fair_mean_bps
from dpppo.radio.reward import Reward
from dpppo.radio.snapshot import Snapshot

BASELINE = "jra"
TODAY = "ofdma"  # what networks do


class Column(NamedTuple):
    figure: str
    heading: str
    scale: float
    form: str


_REWARD = Column("reward", "your reward", 1, ",.7g")
_FAIR_MEAN = Column("fair_mean_bps", "fair mean\nkbit/s", 1e-3, ",.1f")
_GUARANTEES = Column("guarantees_met_share", "guarantees\nmet, %", 100, ".1f")
_SCORE = Column("score_bps", "score\nMbit/s", 1e-6, ",.3f")
_RATES = (
    Column("sum_rate_bps", "sum rate\nMbit/s", 1e-6, ",.3f"),
    Column("min_rate_bps", "min rate\nkbit/s", 1e-3, ",.1f"),
    Column("served_share", "served\n%", 100, ".1f"),
)
_FAIRNESS = (
    Column("jain_index", "Jain's index", 1, ".3f"),
    Column("p5_rate_bps", "5th-percentile rate\nkbit/s", 1e-3, ",.1f"),
    Column("bits_per_joule", "energy efficiency\nkbit/J sent", 1e-3, ",.1f"),
)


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


def guarantees_met_share(snapshot: Snapshot, rate_bps: Floats) -> float:
    """Of the users who have a guaranteed rate, or 1 if none has."""
    met = snapshot.guarantee_met(rate_bps)[snapshot.min_rate_bps > 0]
    return float(met.mean()) if len(met) else 1.0


_OF_RATES = {_FAIR_MEAN.figure: fair_mean_bps, _GUARANTEES.figure: guarantees_met_share}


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
        """By method, then by the figure's name, as in `snapshots.csv`: a value for each snapshot."""
        by_method = {
            method: [figures_of(one) for one in allocations] for method, allocations in self.allocations.items()
        }
        figures = {
            method: {name: np.array([row[name] for row in rows]) for name in rows[0]}
            | {"seconds": np.array(self.seconds[method])}
            for method, rows in by_method.items()
        }
        for method, allocations in self.allocations.items():
            if self.reward:
                figures[method]["reward"] = np.array(list(map(self.reward, self.cases.snapshots, allocations)))
            rates_bps = [allocation.rate_bps for allocation in allocations]
            for name, figure in _OF_RATES.items():
                figures[method][name] = np.array(list(map(figure, self.cases.snapshots, rates_bps)))
        return figures

    def mean(self, method: str, figure: str = "score_bps") -> Estimate:
        return self._estimate(self.figures[method][figure])

    def difference(self, method: str, other: str = BASELINE, figure: str = "score_bps") -> Estimate:
        """`method` less `other`, paired by snapshot."""
        return self._estimate(self.figures[method][figure] - self.figures[other][figure])

    def gain(self, method: str, other: str = TODAY) -> Estimate:
        """The paired difference in score, as a share of `other`'s mean."""
        size_bps = abs(self.mean(other).mean) or math.nan
        return Estimate(*(part / size_bps for part in self.difference(method, other)))

    def table(self) -> Table:
        methods, snapshots = list(self.allocations), self.cases.snapshots
        guarantees = [_GUARANTEES] if any(snapshot.min_rate_bps.any() for snapshot in snapshots) else []
        shown = [_FAIR_MEAN, *guarantees, *_RATES] if self._is_fair else [*_RATES, *guarantees]
        columns = {"method": methods}
        for column in [*([_REWARD] if self.reward else []), *shown, _SCORE]:
            means = (self.mean(method, column.figure).mean for method in methods)
            columns[column.heading] = [format(mean * column.scale, column.form) for mean in means]
        columns[f"over {BASELINE}\nMbit/s, 95%"] = [
            "" if method == BASELINE else self.difference(method).text(1e-6, "+,.3f") for method in methods
        ]
        if TODAY in methods and self.mean(TODAY).mean and any(snapshot.multi_channel for snapshot in snapshots):
            columns[f"over {TODAY}\n%, 95%"] = [
                "" if method == TODAY else self.gain(method).text(100, "+,.1f") for method in methods
            ]
        columns["time\nms"] = [f"{np.median(self.seconds[method]) * 1e3:,.2f}" for method in methods]
        rows = [list(row) for row in zip(*columns.values(), strict=True)]
        return Table(list(columns), rows, [*self.cases.notes, *self.notes, *self._what_training_adds()])

    def fairness_table(self) -> Table:
        shown = _FAIRNESS if self._is_fair else (*_FAIRNESS, _FAIR_MEAN)
        rows = [
            [method, *(self.mean(method, column.figure).text(column.scale, column.form) for column in shown)]
            for method in self.allocations
        ]
        return Table(["method", *(column.heading for column in shown)], rows)

    @property
    def _is_fair(self) -> bool:
        return all(snapshot.proportional_fair for snapshot in self.cases.snapshots)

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
