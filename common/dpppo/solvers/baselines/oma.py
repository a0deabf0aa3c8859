"""The yardstick for NOMA itself: `search`, with the users of a channel on orthogonal shares of it."""

from __future__ import annotations

import math

import numpy as np

from dpppo.core.errors import InputError
from dpppo.core.watch import Watch
from dpppo.radio.decision import silence
from dpppo.radio.link import nats_at
from dpppo.radio.rates import channel_quality, rated
from dpppo.radio.result import Allocation
from dpppo.radio.snapshot import SLACK, Snapshot
from dpppo.solvers.cell.building import build
from dpppo.solvers.coordination.plans import CLAIM, HAND_OVER, YIELD
from dpppo.solvers.coordination.solution import Solution

ROUNDS, KICKS_PER_CELL = 6, 3  # a kick costs a dozen of NOMA's. More would add under 1%.


def oma(s: Snapshot, watch: Watch | None = None, seed: int = 0) -> Allocation:
    """rate = B₀·share·log2(1 + power·G / share), if that is at least the rate that NOMA's floors give."""
    if refusal := why_not_oma(s):
        raise InputError(refusal)
    if not s.can_send:
        return rated(s, silence(s))
    solution = Solution(s, seed, watch, silent=build([s], orthogonal=True, watch=watch))
    solution.rounds(ROUNDS, price_harm=True)
    kicks = KICKS_PER_CELL * solution.cells
    solution.kick({YIELD: kicks // 2, CLAIM: kicks - kicks // 2, HAND_OVER: s.choose_ap * solution.working.users.size})
    solution.raise_minimum(price_harm=True)
    decision, share = solution.decision(), solution.shares()
    power_w = decision.channel_power_w.sum(axis=1)
    quality = channel_quality(s, np.arange(s.users), decision.serving_ap, decision.channel, power_w)
    nats = share * nats_at(power_w * quality / np.maximum(share, 1e-300))
    served = nats >= nats_at(s.floor_sinr) * (1 - SLACK)
    return Allocation.from_rates(s, decision, nats * served * s.bps_per_nat)


def why_not_oma(s: Snapshot) -> str | None:
    if s.multi_channel or s.proportional_fair or s.max_sinr < math.inf:
        return (
            "oma has no rates under multi_channel, proportional_fair or max_sinr_db: "
            "compare with ofdma, or with max_users_per_channel = 1."
        )
    return None
