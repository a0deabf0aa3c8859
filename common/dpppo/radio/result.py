"""An allocation with what it achieves."""

from __future__ import annotations

from dataclasses import dataclass

from dpppo.core.arrays import Bools, Floats, Ints
from dpppo.radio.snapshot import Snapshot


@dataclass(frozen=True, eq=False)
class Allocation:
    """A channel (−1 for none) and a power for each user, with what they achieve."""

    channel: Ints
    power_w: Floats
    rate_bps: Floats
    score_bps: float

    @classmethod
    def from_rates(cls, snapshot: Snapshot, channel: Ints, power_w: Floats, rate_bps: Floats) -> Allocation:
        """Equations 2 to 5: score = sum_weight·Σ w·rate + fairness_weight·min w·rate − penalty·B₀·unserved.

        While a servable user is unserved, the second term is at most one penalty, so that it never pays for a drop.
        """
        served = rate_bps > 0
        utility_bps = (snapshot.cache_weight * rate_bps)[served]
        penalty_bps = snapshot.outage_penalty * snapshot.channel_bandwidth_hz
        unserved = snapshot.users - len(utility_bps)
        fairness_bps = snapshot.fairness_weight * utility_bps.min() if served.any() else 0.0
        if unserved and fairness_bps > penalty_bps and snapshot.servable[~served].any():
            fairness_bps = penalty_bps
        score_bps = snapshot.sum_weight * utility_bps.sum() + fairness_bps - penalty_bps * unserved
        return cls(channel, power_w, rate_bps, float(score_bps))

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
