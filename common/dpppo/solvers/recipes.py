"""The order of the steps in `jra`, `search` and `policy`, and how many of each."""

from __future__ import annotations

import math
from contextlib import contextmanager

from dpppo.ppo.policy import Policy
from dpppo.radio.decision import Decision
from dpppo.solvers.cell.network import NEIGHBOURHOOD
from dpppo.solvers.coordination.plans import *
from dpppo.solvers.coordination.solution import Solution
from dpppo.solvers.learned.pricing import play_episode

JRA_ROUNDS = 10
T = dict(relaxed=12, sweeps=12, per=2.0, pairs=6, sil=24, sq=100, sqp=3, nu=2, fin=4, cellk=600, solo=1, rounds=12)


def jra(solution: Solution, start: Decision | None) -> None:
    with _exploring(solution):
        _begin(solution, start, False)
        solution.rounds(JRA_ROUNDS, False)
    if solution.snapshot.multi_channel:
        solution.rounds(T["pairs"], False)
    _hand_over(solution, False)
    solution.raise_minimum(False)


@contextmanager
def _exploring(solution):
    s, rules = solution.snapshot, solution.working.rules
    depth = rules["depth"][0]
    if T["solo"] and s.multi_channel and s.proportional_fair and s.users < solution.cells * solution.channels / 2:
        rules["depth"] = 1
    yield
    rules["depth"] = depth


def policy_alone(solution: Solution, policy: Policy) -> None:
    price_harm = policy.config["scenario"]["view"] == "network"
    _begin(solution, None, price_harm)
    play_episode(solution, policy)
    _hand_over(solution, price_harm)
    solution.raise_minimum(price_harm)


def search(solution: Solution, start: Decision | None, policy: Policy | None, kicks: int | None) -> None:
    s = solution.snapshot
    if s.multi_channel:
        _search_many(solution, start, policy, kicks)
        return
    _begin(solution, start, True)
    if policy and start is None:
        play_episode(solution, policy)
    solution.rounds(priced_rounds(solution.cells), True)
    solution.raise_minimum(True)
    _kick_cells(solution, kicks)


def _kick_cells(solution: Solution, kicks: int | None) -> None:
    cells, channels = solution.cells, solution.channels
    usual = default_kicks(cells, channels)
    effort = 1.0 if kicks is None else kicks / usual
    silences = int(effort * T["sil"] * cells / channels**3) if cells > 1 else 0
    squeezes = int(effort * T["sq"] * cells / channels**T["sqp"]) if cells > 1 and not solution.snapshot.multi_channel else 0
    half = round(effort * usual / 2)
    solution.kick({YIELD: half, CLAIM: half, SILENCE: silences, SQUEEZE: squeezes, NUDGE: int(squeezes * T["nu"]), HAND_OVER: round(effort * _handovers(solution))})
    if silences:
        solution.return_to_best()
        solution.rounds(20, True)
        solution.raise_minimum(True)
        solution.kick({NUDGE: int(silences * T["fin"])})
    solution.raise_minimum(True)


def _search_many(solution: Solution, start: Decision | None, policy: Policy | None, kicks: int | None) -> None:
    s, rules = solution.snapshot, solution.working.rules
    depth, sweep = rules["depth"][0], math.ceil(T["per"] * solution.channels * max(solution.cells / NEIGHBOURHOOD, 1))
    if start is not None:
        solution.start_from(start, True)
    if solution.cells > 1:
        if T["solo"] and s.proportional_fair and s.users < solution.cells * solution.channels / 2:
            rules["depth"] = 1
        if s.choose_ap and start is None:
            solution.admit_everywhere()
            solution.rounds(2, True)
            for step in range(T["relaxed"]):
                solution.kick_channels(sweep)
                solution.rounds(1, True)
                if (left := 2 * (T["relaxed"] - 1 - step) / T["relaxed"]) < 1:
                    solution.keep_best_cells(0.5 + 0.5 * left if left else 0)
        if policy and start is None:
            play_episode(solution, policy)
        solution.rounds(2, True)
        for _ in range(T["sweeps"]):
            solution.kick_channels(sweep)
            solution.rounds(1, True)
        rules["depth"] = depth
    solution.rounds(T["pairs"], True)
    solution.raise_minimum(True)
    if s.gain.size < T["cellk"] and solution.cells > 1:
        _kick_cells(solution, kicks)


def _begin(solution: Solution, start: Decision | None, price_harm: bool) -> None:
    if start is not None:
        solution.start_from(start, price_harm)
    elif solution.snapshot.choose_ap and solution.snapshot.multi_channel:
        solution.admit_everywhere()
        solution.rounds(6, price_harm)
        solution.keep_best_cells(0.0)


def _handovers(solution: Solution) -> int:
    return solution.working.users.size if solution.snapshot.choose_ap and solution.cells > 1 else 0


def _hand_over(solution: Solution, price_harm: bool) -> None:
    if not solution.snapshot.multi_channel and _handovers(solution):
        solution.kick({HAND_OVER: _handovers(solution)}, price_harm)


def priced_rounds(cells: int) -> int:
    """Prices take longer to settle across a large network."""
    return min(max(cells // 3, 4), 32)


def default_kicks(cells: int, channels: int) -> int:
    """One cell has no neighbours to be stuck with, and many channels average out each other's bad luck."""
    return 3 * cells * min(max(channels, 4), 8) if cells > 1 else 8
