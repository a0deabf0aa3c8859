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
T = dict(relaxed=6, sweeps=4, per=3.0, pairs=2, gper=2, attempts=12, patience=6, reopen=4, re=4, runs=200, part=0.7, sil=24, sq=100, sqp=3, nu=2, fin=60, cellk=600, solo=1, rounds=12)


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
    half = round(effort * usual / 2)
    counts = {YIELD: half, CLAIM: half, HAND_OVER: round(effort * _handovers(solution))}
    if cells > 1:
        counts[SILENCE] = int(effort * T["sil"] * cells / channels**3)
        counts[SQUEEZE] = 0 if solution.snapshot.multi_channel else int(effort * T["sq"] * cells / channels**3)
        counts[NUDGE] = int(T["nu"] * effort * T["sq"] * cells / channels**3)
    solution.kick(counts)
    solution.raise_minimum(True)
    runs = int(effort * T["runs"] / max(cells * channels, 4) ** 2) if cells > 1 else 0
    for _ in range(runs):
        with solution.fresh_start():
            solution.kick({RESTART: T["re"]})
            solution.kick({k: int(v * T["part"]) for k, v in counts.items()})
            solution.raise_minimum(True)
    if channels < 3 and cells > 1:
        solution.return_to_best()
        solution.rounds(20, True)
        solution.raise_minimum(True)
        solution.kick({NUDGE: int(T["fin"] * cells * channels)})


def _search_many(solution: Solution, start: Decision | None, policy: Policy | None, kicks: int | None) -> None:
    s = solution.snapshot
    sweep = math.ceil(solution.channels * max(solution.cells / NEIGHBOURHOOD, 1))
    if start is not None:
        solution.start_from(start, True)
    if solution.cells > 1:
        with _exploring(solution):
            if start is None:
                _choose_cells(solution, T["relaxed"], int(T["per"] * sweep))
            if policy and start is None:
                play_episode(solution, policy)
            solution.rounds(1, True)
            _sweep(solution, T["sweeps"], int(T["per"] * sweep))
            _meet(solution, int(T["gper"] * sweep))
    solution.rounds(T["pairs"], True)
    solution.raise_minimum(True)
    if s.gain.size < T["cellk"] and solution.cells > 1:
        _kick_cells(solution, kicks)


def _sweep(solution, count, kicks):
    for _ in range(count):
        solution.kick_channels(kicks)
        solution.rounds(1, True)


def _choose_cells(solution, count, kicks):
    if solution.snapshot.choose_ap:
        with solution.in_all_cells():
            solution.rounds(1, True)
            for step in range(count):
                _sweep(solution, 1, kicks)
                if (left := 2 * (count - 1 - step) / count) < 1:
                    solution.leave_minor_cells(0.5 + 0.5 * left)


def _meet(solution, kicks):
    import numpy as np
    from dpppo.solvers.cell.accounts import waive
    if not solution.snapshot.min_rate_bps.any():
        return
    for attempt in range(T["attempts"]):
        for _ in range(T["patience"]):
            _sweep(solution, 1, kicks)
        accounts = solution.working.accounts[0]
        short = (accounts["nats"] < accounts["guarantee_nats"]) & ~accounts["waived"]
        if solution.best.outcome["missed"][0] <= np.count_nonzero(accounts["waived"] & (accounts["guarantee_nats"] > accounts["nats"])):
            return
        if attempt < T["reopen"]:
            _choose_cells(solution, 4, kicks)
        elif short.any():
            waive(accounts[np.argmax(accounts["boost"] * short)])


def _begin(solution: Solution, start: Decision | None, price_harm: bool) -> None:
    if start is not None:
        solution.start_from(start, price_harm)
    elif solution.snapshot.choose_ap and solution.snapshot.multi_channel:
        with solution.in_all_cells():
            solution.rounds(4, price_harm)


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
