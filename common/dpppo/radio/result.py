"""An allocation with what it achieves."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from dpppo.core.arrays import Bools, Floats, Ints
from dpppo.radio.decision import Decision
from dpppo.radio.snapshot import Snapshot


@dataclass(frozen=True, eq=False)
class Allocation:
    """Each user's AP and its power on each channel, with what they achieve."""

    channel: Ints  # −1 for none. Of several, the one with most power.
    power_w: Floats  # over all of a user's channels
    rate_bps: Floats
    score_bps: float
    channel_power_w: Floats  # [users, channels]
    serving_ap: Ints

    @classmethod
    def from_rates(cls, snapshot: Snapshot, decision: Decision, rate_bps: Floats) -> Allocation:
        score_bps = (_fair_score if snapshot.proportional_fair else _weighted_score)(snapshot, rate_bps)
        power_w = decision.channel_power_w
        return cls(decision.channel, power_w.sum(axis=1), rate_bps, score_bps, power_w, decision.serving_ap)

    @property
    def served(self) -> Bools:
        return self.rate_bps > 0

    @property
    def served_share(self) -> float:
        return float(self.served.mean())

    @property
    def sum_rate_bps(self) -> float:
        return float(self.rate_bps.sum())

    @property
    def min_rate_bps(self) -> float:
        """The lowest rate among served users, or 0 if there are none."""
        return float(self.rate_bps[self.served].min()) if self.served.any() else 0.0


def fair_mean_bps(snapshot: Snapshot, rate_bps: Floats) -> float:
    """The weighted geometric mean of the rates. A small offset keeps one unserved user from making it 0."""
    offset_bps, weight = snapshot.fair_offset_bps, snapshot.cache_weight
    return float(offset_bps * np.expm1(weight @ np.log1p(rate_bps / offset_bps) / weight.sum()))


def _fair_score(snapshot: Snapshot, rate_bps: Floats) -> float:
    missed = snapshot.users - int(np.count_nonzero(snapshot.guarantee_met(rate_bps)))
    return snapshot.users * fair_mean_bps(snapshot, rate_bps) / (1 + missed)


def _weighted_score(snapshot: Snapshot, rate_bps: Floats) -> float:
    """Equations 2 to 5: score = sum_weight·Σ w·rate + fairness_weight·min w·rate − penalty·B₀·unserved.

    While a servable user is unserved, the second term is at most one penalty, so that it never pays for a drop.
    """
    served = rate_bps > 0
    utility_bps = (snapshot.cache_weight * rate_bps)[served]
    penalty_bps = snapshot.outage_penalty * snapshot.channel_bandwidth_hz
    unserved = snapshot.users - len(utility_bps)
    fairness_bps = snapshot.fairness_weight * utility_bps.min() if len(utility_bps) else 0.0
    if unserved and fairness_bps > penalty_bps and snapshot.servable[~served].any():
        fairness_bps = penalty_bps
    return float(snapshot.sum_weight * utility_bps.sum() + fairness_bps - penalty_bps * unserved)
