"""How many of each step a method takes. The numbers were chosen on simulated networks."""

from __future__ import annotations

import math
from typing import NamedTuple

from dpppo.solvers.cell.network import NEIGHBOURHOOD
from dpppo.solvers.coordination.plans import CLAIM, HAND_OVER, NUDGE, SILENCE, SQUEEZE, YIELD
from dpppo.solvers.coordination.solution import Solution

JRA_ROUNDS = 10
CHOOSING_ROUNDS = 4
RESTARTS = 4  # the best of them begins a fresh start
GUARANTEE_ATTEMPTS, GUARANTEE_SWEEPS = 12, 5
CHOOSING_SWEEPS, SWEEPS = 6, 4
SMALL = 12  # cells × channels, up to which one AP's choice on one channel can decide the whole score
FEW_CHANNELS = 3
MANY_CELLS = 16  # every kick scores the whole network, so the many small ones stop growing here


class Effort(NamedTuple):
    rounds: int
    cell_kicks: dict[int, int]  # by kind
    fresh_starts: int
    last_rounds: int
    last_nudges: int
    # Under multi_channel.
    kicks_a_sweep: int
    choosing_sweeps: int
    sweeps: int
    turns: int  # roughly, for showing progress


def for_search(solution: Solution, kicks: int | None) -> Effort:
    """`kicks` counts the commonest kinds, and the others keep in proportion to it."""
    cells, channels, multi_channel = solution.cells, solution.channels, solution.snapshot.multi_channel
    is_small = cells * channels <= SMALL
    by_channel = multi_channel and not is_small
    usual_sweep = math.ceil(3 * channels * max(cells / NEIGHBOURHOOD, 1))
    usual = usual_sweep * (CHOOSING_SWEEPS + SWEEPS) if by_channel else _priced_kicks(cells, channels)
    scale = 1.0 if kicks is None else kicks / usual

    cell_kicks = {} if by_channel else {kind: round(scale * count) for kind, count in _cell_kicks(solution).items()}
    fresh_starts = int(min(scale, 1) * _fresh_starts(solution)) if is_small else 0
    nudges = (200 if is_small else 4) * min(cells, MANY_CELLS) * min(channels, 8)
    rounds = min(max(cells // 3, 4), 32)  # prices take longer to settle across a large network
    choosing_sweeps, sweeps = (max(round(scale * count), 2) for count in (CHOOSING_SWEEPS, SWEEPS))

    laps = JRA_ROUNDS + (choosing_sweeps + sweeps + CHOOSING_ROUNDS if multi_channel else rounds)
    rematching = sum(cell_kicks.get(kind, 0) for kind in (YIELD, CLAIM, SILENCE, HAND_OVER)) * (1 + fresh_starts)
    return Effort(
        rounds=rounds,
        cell_kicks=cell_kicks,
        fresh_starts=fresh_starts,
        last_rounds=20 if is_small else 3,
        last_nudges=0 if cells == 1 or by_channel else int(scale * nudges),
        kicks_a_sweep=round(usual_sweep * scale * SWEEPS / sweeps),
        choosing_sweeps=choosing_sweeps,
        sweeps=sweeps,
        turns=laps * cells + 2 * min(cells, NEIGHBOURHOOD) * rematching,
    )


def _fresh_starts(solution: Solution) -> float:
    """Of a small network. A lone cell with a closed form is all but solved by its matching."""
    if solution.cells == 1 and solution.working.rules["closed_form"][0] and not solution.snapshot.multi_channel:
        return 0
    return 160 / max(solution.cells * solution.channels, 4) ** 2


def _priced_kicks(cells: int, channels: int) -> int:
    """One cell has no neighbours to be stuck with, and many channels average out each other's bad luck."""
    return 3 * cells * min(max(channels, 4), 8) if cells > 1 else 24


def _cell_kicks(solution: Solution) -> dict[int, float]:
    """With few channels a user has nowhere else to go, and it takes the bolder kinds."""
    cells, channels = solution.cells, solution.channels
    half = _priced_kicks(cells, channels) / 2
    counts = {YIELD: half, CLAIM: half, HAND_OVER: handovers(solution)}
    if cells > 1 and channels <= FEW_CHANNELS:
        bold = min(cells, MANY_CELLS) / channels**3
        counts[SILENCE], counts[NUDGE] = 24 * bold, 200 * bold
        counts[SQUEEZE] = 0 if solution.snapshot.multi_channel else counts[NUDGE]
    return counts


def handovers(solution: Solution) -> int:
    """One for each cell that lists each user, unless they far outnumber the seats."""
    if not solution.snapshot.choose_ap or solution.cells == 1:
        return 0
    seats = solution.cells * solution.channels * int(solution.working.rules["depth"][0])
    return min(int(solution.working.users.size), 6 * seats)


def pairs_come_last(solution: Solution) -> bool:
    s = solution.snapshot
    return s.multi_channel and s.proportional_fair and 2 * s.users < solution.cells * solution.channels


def closing_rounds(solution: Solution) -> int:
    """Under multi_channel. The prices of guarantees and of caps take longer to settle."""
    if solution.snapshot.min_rate_bps.any() or solution.snapshot.user_power_w < math.inf:
        return 8 if solution.cells > 1 else 40
    return 2 if pairs_come_last(solution) else 0
