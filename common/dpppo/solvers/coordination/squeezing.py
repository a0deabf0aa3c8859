"""Kicks for a channel that is nearly full, where prices are a poor guide: all its APs have to move at once."""

from __future__ import annotations

import math

from dpppo.core.arrays import Floats32, Ints, Record
from dpppo.core.jit import inline, kernel, never_inline
from dpppo.solvers.cell.accounts import set_floors
from dpppo.solvers.cell.channel import load_cell, stack
from dpppo.solvers.cell.matching import spare_users
from dpppo.solvers.cell.network import Network, power_budget
from dpppo.solvers.cell.power import send

BALANCING_STEPS = 12


@kernel
def squeeze_in(net: Network, kick: Record, noise: Floats32) -> bool:
    """Seat a waiting user of the kicked cell, perhaps at another's expense. Returns whether all floors can be met."""
    h, region = kick.channel, net.neighbours[kick.cell]
    newcomer = _nth_user(net, kick.cell, -1, kick.other)
    if newcomer < 0:
        return False
    for rank, a in enumerate(region):
        if noise[rank, h, 0] > kick.spared or (rank == 0 and not _has_room(net, a, h)):
            leaver = _nth_user(net, a, h, int(abs(noise[rank, h, 1]) * 1e3))
            if leaver >= 0:
                net.users[leaver].channel = -1
    net.users[newcomer].channel = h
    load_cell(net, kick.cell, 1.0)
    if spare_users(net, kick.cell) < 0:
        return False
    set_floors(net, 0.0)
    if not _balance(net, h, region, -1):
        return False
    favourite = kick.other // 1000 % (len(region) + 1) - 1
    return favourite < 0 or _balance(net, h, region, region[favourite])


@kernel
def _balance(net: Network, h: int, region: Ints, favourite: int) -> bool:
    """The favourite cell, or every cell if that is −1, sends as large a multiple of its floors as the budgets allow."""
    never_inline()
    multiple = 1.0
    for _ in range(BALANCING_STEPS if favourite < 0 else 3 * BALANCING_STEPS):
        fullest = 0.0
        for a in region:
            load_cell(net, a, 1.0)
            power = stack(net, h) * (multiple if favourite in (a, -1) else net.rules.headroom)
            if not power < 1e3 * power_budget(net):
                return False
            send(net, a, h, power)
            fullest = max(fullest, power / max(_available(net, a, h), 1e-9))
        if fullest == 0:
            return False
        for a in region:
            send(net, a, h, net.channels[a, h].power / fullest)
        multiple /= fullest**0.5 if favourite < 0 else fullest
    return multiple >= 1


@inline
def _nth_user(net: Network, a: int, h: int, n: int) -> int:
    """Of cell `a`'s users on channel `h`, counting round and round, or −1 if there are none."""
    count = 0
    for user in net.users[net.cells[a].first : net.cells[a].end]:
        count += user.present and user.channel == h
    left = n % max(count, 1)
    for u in range(net.cells[a].first, net.cells[a].end):
        if net.users[u].present and net.users[u].channel == h:
            if left == 0:
                return u
            left -= 1
    return -1


@inline
def _has_room(net: Network, a: int, h: int) -> bool:
    load_cell(net, a, 1.0)
    return net.groups[h].count < net.rules.depth  # type: ignore[no-any-return]


@inline
def _available(net: Network, a: int, h: int) -> float:
    """To channel `h`, with the others as they are."""
    left = power_budget(net)
    for other, channel in enumerate(net.channels[a]):
        left -= channel.power if other != h else 0.0
    return max(left, 0.0)


@kernel
def nudge(net: Network, kick: Record, noise: Floats32) -> None:
    """Small random changes to the powers on one channel, and to the minimum rate."""
    h, size = kick.channel, math.exp(1.5 * kick.spared - 2.5)
    for rank, a in enumerate(net.neighbours[kick.cell]):
        if rank == 0 or noise[rank, h, 1] > 0:
            send(net, a, h, min(net.channels[a, h].power * math.exp(size * noise[rank, h, 0]), _available(net, a, h)))
    if net.rules.fairness_weight > 0:
        set_floors(net, net.outcome.min_utility * math.exp(0.3 * size * noise[0, h, 1]))
