"""The yardstick for NOMA itself: `search`, with the users of a channel on orthogonal shares of it."""

from __future__ import annotations

import numpy as np

from dpppo.core.seeds import Stream, generator
from dpppo.core.watch import Watch
from dpppo.radio.decision import on_one_channel
from dpppo.radio.link import nats_at
from dpppo.radio.rates import channel_quality, score
from dpppo.radio.result import Allocation
from dpppo.radio.snapshot import SLACK, Snapshot
from dpppo.solvers.coordination.solution import Solution

ROUNDS, KICKS_PER_CELL = 6, 3  # a kick costs a dozen of NOMA's. More would add under 1%.


def oma(s: Snapshot, watch: Watch | None = None, seed: int = 0) -> Allocation:
    """rate = B₀·share·log2(1 + power·G / share), if that is at least the rate that NOMA's floors give."""
    if not s.ap_power_w[s.serving_ap].any():
        return score(s, np.full(s.users, -1), np.zeros(s.users))
    solution = Solution(s, generator(seed, Stream.SOLVE), orthogonal=True, watch=watch)
    solution.rounds(ROUNDS, price_harm=True)
    solution.kick(KICKS_PER_CELL * solution.cells)
    solution.raise_minimum(price_harm=True)
    channel, power_w = solution.allocation()
    share = solution.shares()
    quality = channel_quality(s, np.arange(s.users), s.serving_ap, channel, power_w)
    nats = share * nats_at(power_w * quality / np.maximum(share, 1e-300))
    served = nats >= nats_at(s.floor_sinr) * (1 - SLACK)
    return Allocation.from_rates(s, on_one_channel(s, channel, power_w), nats * served * s.bps_per_nat)
