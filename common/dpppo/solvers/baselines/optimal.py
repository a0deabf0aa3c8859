"""Every assignment of one small cell, each with its best powers."""

from __future__ import annotations

import math

import numpy as np

from dpppo.core.arrays import Ints
from dpppo.core.errors import InputError
from dpppo.core.jit import entry, inline, kernel
from dpppo.core.watch import Watch
from dpppo.radio.decision import Decision
from dpppo.radio.snapshot import Snapshot
from dpppo.solvers.cell.accounts import set_floors
from dpppo.solvers.cell.building import build, working_shape
from dpppo.solvers.cell.channel import load_cell, stack
from dpppo.solvers.cell.network import (
    Network,
    channel_count,
    copy_state,
    fork,
    pick,
    power_budget,
)
from dpppo.solvers.cell.power import fill, share_out
from dpppo.solvers.coordination.solution import extract

MAX_ASSIGNMENTS = 5_000_000
_GOLDEN = (5**0.5 - 1) / 2


def optimal(snapshot: Snapshot, watch: Watch) -> Decision:
    if refusal := why_not_optimal(snapshot):
        raise InputError(refusal)
    users, _, channels, depth, *_ = working_shape(snapshot)
    watch.planned_turns = _count_assignments(users, channels, depth)
    networks = build([snapshot], watch=watch)
    bests = fork(networks)
    _try_all(networks, bests, np.full(networks.users.shape[1], -1))
    return extract(bests, snapshot)


def why_not_optimal(snapshot: Snapshot, limit: int = MAX_ASSIGNMENTS) -> str | None:
    users, cells, channels, depth, *_ = working_shape(snapshot)
    if snapshot.multi_channel:
        return "optimal gives each user one channel, and this snapshot has multi_channel: use search."
    if cells > 1:
        return f"optimal solves one cell, and this snapshot has {cells} APs with users: use search."
    limit = int(limit / max(users / 16, 1) ** 2)  # trying one assignment is quadratic in the users
    if _count_assignments(users, channels, depth) > limit:
        return f"{users} users on {channels} channels is past optimal's {limit:,} assignments: use search."
    return None


def exactness(snapshot: Snapshot) -> str:
    """What `optimal` proves for this snapshot, in a sentence."""
    if snapshot.proportional_fair or snapshot.sic_residual or snapshot.max_sinr < math.inf:
        return "optimal is not proven here: it tries every assignment, but this model's powers have no closed form."
    plain_sum = snapshot.fairness_weight == 0 and np.ptp(snapshot.cache_weight) == 0
    if snapshot.user_power_w >= snapshot.ap_power_w.max():
        return "optimal is exact here for the sum, max-min and joint objectives."
    if plain_sum or snapshot.sum_weight == 0:
        return "optimal is exact here: under user_power_w it is so for max-min, and for the sum with equal weights."
    return "optimal is not proven here: under user_power_w it is exact only for max-min, or the sum with equal weights."


def _count_assignments(users: int, channels: int, depth: int) -> int:
    """Ways to put some of the users on channels that hold `depth` each, counted no further than the limit."""
    ways = {0: 1}  # by the number of users placed
    for _ in range(channels):
        before, ways = ways, {}
        for placed, count in before.items():
            for size in range(min(depth, users - placed, 30) + 1):
                ways[placed + size] = ways.get(placed + size, 0) + count * math.comb(users - placed, size)
        if sum(ways.values()) > MAX_ASSIGNMENTS:
            break
    return sum(ways.values())


@entry
def _try_all(networks: Network, bests: Network, choice: Ints) -> None:
    """Counts through `choice` like an odometer, skipping every assignment that overfills a channel."""
    net, best = pick(networks, 0), pick(bests, 0)
    while not net.watch.stopped:
        net.watch.turns += 1
        if _is_valid(net, choice):
            _try_assignment(net, best, choice)
        u = len(choice) - 1
        while not _next_channel(net, choice, u):
            choice[u] = -1
            u -= 1
            if u < 0:
                return


@inline
def _users_on(choice: Ints, h: int) -> int:
    count = 0
    for chosen in choice:
        count += chosen == h
    return count


@inline
def _next_channel(net: Network, choice: Ints, u: int) -> bool:
    for h in range(choice[u] + 1, channel_count(net)):
        if _users_on(choice, h) < net.seats.shape[1]:
            choice[u] = h
            return True
    return False


@inline
def _is_valid(net: Network, choice: Ints) -> bool:
    """Whether there are enough unserved users to fill the channels that are under the least number."""
    places = 0
    for u, h in enumerate(choice):
        if h >= 0 and _users_on(choice[:u], h) == 0:
            places += max(_users_on(choice, h), min(net.rules.min_users, len(choice)))
    return places <= len(choice)


@kernel
def _score_at(net: Network, best: Network, choice: Ints, min_utility: float) -> float:
    """The score with the best powers that give everyone `min_utility`, or −infinity if there are none."""
    for u, user in enumerate(net.users):
        user.channel = choice[u]
    set_floors(net, min_utility)
    load_cell(net, 0, 1.0)
    floor_power = 0.0
    for h in range(channel_count(net)):
        floor_power += stack(net, h)
    if not floor_power <= power_budget(net):
        return -math.inf
    fill(net, 0)
    share_out(net)
    if net.outcome.score > best.outcome.score:
        copy_state(net, best)
    return net.outcome.score  # type: ignore[no-any-return]


@kernel
def _try_assignment(net: Network, best: Network, choice: Ints) -> None:
    """The score is concave in the minimum utility, so a golden-section search finds its peak."""
    score, fairness = _score_at(net, best, choice, 0.0), net.rules.fairness_weight
    if score == -math.inf or fairness == 0 or net.outcome.served == 0:
        return
    # Raising the minimum can only lower the sum, so it has to reach at least `low` to beat the best.
    low = net.outcome.min_utility + max(best.outcome.score - score, 0.0) / fairness
    at_low = _score_at(net, best, choice, low)
    if max(_score_at(net, best, choice, low * (1 + 1e-7)), _score_at(net, best, choice, low * 1.01)) <= at_low:
        return
    high = 2 * low
    while _score_at(net, best, choice, high) > at_low:
        high *= 2
    while high - low > 1e-11 * high:
        left, right = high - _GOLDEN * (high - low), low + _GOLDEN * (high - low)
        if _score_at(net, best, choice, left) >= _score_at(net, best, choice, right):
            high = right
        else:
            low = left
