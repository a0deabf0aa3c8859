"""The simple answers that a search must never fall under."""

from __future__ import annotations

from dpppo.radio.decision import Decision, seated
from dpppo.radio.rates import rated
from dpppo.radio.result import Allocation
from dpppo.solvers import recipes
from dpppo.solvers.baselines.ofdma import ofdma
from dpppo.solvers.baselines.simple import greedy
from dpppo.solvers.coordination.solution import Solution


def at_least_the_simple_answers(solution: Solution, found: Allocation, with_jra: bool, kicks: int | None) -> Allocation:
    """If `greedy`, `ofdma` or `jra` does better than what was found, the search starts again from there."""
    snapshot = solution.snapshot
    answers = [rated(snapshot, seated(snapshot, *greedy(snapshot)[:2]))]
    if snapshot.least_users == 1:  # ofdma doesn't keep to a greater number
        answers.append(rated(snapshot, ofdma(solution.afresh())))
    if with_jra:
        recipes.jra(selfish := solution.afresh(), None)
        answers.append(rated(snapshot, selfish.decision()))
    rival = best_of(answers)
    if rival.score_bps <= found.score_bps + 1e-6 * abs(found.score_bps):
        return best_of([found, rival])
    recipes.search(
        again := solution.afresh(), Decision(rival.channel_power_w, rival.serving_ap, rival.channel), None, kicks
    )
    return best_of([rated(snapshot, again.decision()), rival])


def best_of(allocations: list[Allocation]) -> Allocation:
    return max(allocations, key=lambda allocation: allocation.score_bps)
