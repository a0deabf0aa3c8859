"""What networks do today: the strongest AP, even power, and one user a channel, shared out for the score."""

from __future__ import annotations

import math

import numpy as np

from dpppo.radio.decision import Decision
from dpppo.solvers.coordination.solution import Solution

ROUNDS_ON_ONE_CHANNEL, ROUNDS_ON_MANY, ROUNDS_FOR_GUARANTEES = 2, 6, 30


def ofdma(solution: Solution) -> Decision:
    solution.serve_from(solution.snapshot.strongest_ap)
    one_user_a_channel(solution)
    solution.working.rules["useful_sinr"] = math.inf
    spread_power_evenly(solution)
    schedule(solution)
    solution.raise_minimum(price_harm=False)
    return solution.decision()


def one_user_a_channel(solution: Solution) -> None:
    rules = solution.working.rules
    rules["depth"], rules["min_users"], rules["sic_residual"] = 1, 1, 0.0


def spread_power_evenly(solution: Solution) -> None:
    """Over all channels, or over as many as an AP has users if each may hold only one."""
    present = np.maximum(solution.working.cells[0]["present"], 1)
    in_use = solution.channels if solution.snapshot.multi_channel else np.minimum(present, solution.channels)[:, None]
    solution.working.channels["given_power"] = solution.channels / in_use


def schedule(solution: Solution) -> None:
    s = solution.snapshot
    on_many = ROUNDS_FOR_GUARANTEES if s.min_rate_bps.any() or s.user_power_w < math.inf else ROUNDS_ON_MANY
    solution.rounds(on_many if s.multi_channel else min(solution.cells, ROUNDS_ON_ONE_CHANNEL), price_harm=False)
