"""The order of the steps in `jra`, `search` and `policy`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np

from dpppo.ppo.policy import Policy
from dpppo.radio.decision import Decision
from dpppo.solvers import effort
from dpppo.solvers.cell.accounts import waive
from dpppo.solvers.coordination.plans import HAND_OVER, NUDGE, RESTART
from dpppo.solvers.coordination.solution import Solution
from dpppo.solvers.learned.pricing import play_episode


def jra(solution: Solution, start: Decision | None) -> None:
    solution.watch.planned_turns += effort.JRA_ROUNDS * solution.cells
    with _exploring(solution):
        _begin(solution, start, price_harm=False)
        solution.rounds(effort.JRA_ROUNDS, price_harm=False)
    _conclude(solution, price_harm=False)


def policy_alone(solution: Solution, policy: Policy) -> None:
    price_harm = policy.config["scenario"]["view"] == "network"
    solution.watch.planned_turns += policy.config["scenario"]["allocation_laps"] * solution.cells
    with _exploring(solution):
        _begin(solution, None, price_harm)
        play_episode(solution, policy)
    _conclude(solution, price_harm)


def search(solution: Solution, start: Decision | None, policy: Policy | None, kicks: int | None) -> None:
    """From `start`, or else from what `policy` finds if there is one."""
    plan, policy = effort.for_search(solution, kicks), policy if start is None else None
    solution.watch.planned_turns += plan.turns + (_laps_before_kicks(policy) * solution.cells if policy else 0)
    if is_jra_at_first(solution, policy):
        jra(solution, start)
        if solution.snapshot.multi_channel and solution.best.outcome["missed"][0]:
            _meet_guarantees(solution, plan.kicks_a_sweep)
    elif solution.snapshot.multi_channel:
        _search_by_channel(solution, start, policy, plan)
    else:
        _begin(solution, start, price_harm=True)
        if policy:
            play_episode(solution, policy, _laps_before_kicks(policy))
        solution.rounds(plan.rounds, price_harm=True)
        solution.raise_minimum(price_harm=True)
    _kick_cells(solution, plan)


def is_jra_at_first(solution: Solution, policy: Policy | None) -> bool:
    """One cell harms no one, so its priced rounds are `jra`'s."""
    return solution.cells == 1 and policy is None


def _laps_before_kicks(policy: Policy) -> int:
    """Half of them: the kicks make better use of the time that the rest would take."""
    return int(policy.config["scenario"]["allocation_laps"] + 1) // 2


@contextmanager
def _exploring(solution: Solution) -> Iterator[None]:
    """With one user a channel, if there are channels enough: pairs take most of the time, and change little."""
    rules = solution.working.rules
    depth = rules["depth"][0]
    if effort.pairs_come_last(solution):
        rules["depth"] = 1
    yield
    rules["depth"] = depth


def _chooses_by_channel(solution: Solution) -> bool:
    return solution.snapshot.choose_ap and solution.snapshot.multi_channel and solution.cells > 1


def _begin(solution: Solution, start: Decision | None, price_harm: bool) -> None:
    if start is not None:
        solution.start_from(start, price_harm)
    if _chooses_by_channel(solution):
        with solution.in_all_cells():
            solution.rounds(effort.CHOOSING_ROUNDS, price_harm)


def _conclude(solution: Solution, price_harm: bool) -> None:
    if solution.snapshot.multi_channel:
        solution.rounds(effort.closing_rounds(solution), price_harm)
    elif handovers := effort.handovers(solution):
        solution.kick({HAND_OVER: handovers}, price_harm)
    solution.raise_minimum(price_harm)


def _kick_cells(solution: Solution, plan: effort.Effort) -> None:
    before = solution.score
    solution.kick(plan.cell_kicks)
    if solution.score > before:
        solution.raise_minimum(price_harm=True)
    for _ in range(plan.fresh_starts):
        if solution.out_of_time:
            return
        with solution.fresh_start():
            solution.kick({RESTART: effort.RESTARTS})
            solution.kick(plan.cell_kicks)
            solution.raise_minimum(price_harm=True)
    if plan.last_nudges and not solution.out_of_time:
        solution.return_to_best()
        solution.rounds(plan.last_rounds, price_harm=True)
        solution.raise_minimum(price_harm=True)
        solution.kick({NUDGE: plan.last_nudges})


def _search_by_channel(solution: Solution, start: Decision | None, policy: Policy | None, plan: effort.Effort) -> None:
    with _exploring(solution):
        if start is not None:
            solution.start_from(start, price_harm=True)
        _sweep(solution, plan.choosing_sweeps, plan.kicks_a_sweep, choosing=True)
        if policy:
            play_episode(solution, policy, _laps_before_kicks(policy))
        _sweep(solution, plan.sweeps, plan.kicks_a_sweep, choosing=False)
        if solution.snapshot.min_rate_bps.any():
            _meet_guarantees(solution, plan.kicks_a_sweep * 2 // 3)
    _conclude(solution, price_harm=True)


def _sweep(solution: Solution, count: int, kicks: int, choosing: bool) -> None:
    """Kicks, then a round, `count` times. While `choosing` APs, users commit to one over the later half."""
    if choosing and not _chooses_by_channel(solution):
        return
    with solution.in_all_cells() if choosing else nullcontext():
        solution.rounds(1, price_harm=True)
        for left in range(count - 1, -1, -1):
            if solution.out_of_time:
                break
            solution.kick_channels(kicks)
            solution.rounds(1, price_harm=True)
            if choosing and left < count / 2:
                solution.leave_minor_cells(0.5 + left / count)


def _meet_guarantees(solution: Solution, kicks: int) -> None:
    """Boosts take time to settle. If that is not enough, choose APs again, and at last give up users one by one."""
    for attempt in range(effort.GUARANTEE_ATTEMPTS if kicks else 0):
        _sweep(solution, effort.GUARANTEE_SWEEPS, kicks, choosing=False)
        accounts = solution.working.accounts[0]
        short = accounts["nats"] < accounts["guarantee_nats"]
        hoped_for = short & ~accounts["waived"]
        if solution.out_of_time or solution.best.outcome["missed"][0] <= np.count_nonzero(short & ~hoped_for):
            return
        if attempt < effort.GUARANTEE_ATTEMPTS // 3:
            _sweep(solution, effort.GUARANTEE_SWEEPS, kicks, choosing=True)
        elif hoped_for.any():
            waive(accounts[np.argmax(accounts["boost"] * hoped_for)])
