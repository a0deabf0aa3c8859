"""One channel under OMA, in place of `channel.py`'s closed form: each user takes an orthogonal share of it.

With share s and power p a user gets s·log(1 + p / (s·noise)) nats, and its floor is the rate that NOMA's floor gives.
At the best split all users would save the same power from a little more share. That *saving* fixes each user's nats
for a unit of share, floors then fix the shares, and what is left goes to the user who makes the most of it.
"""

from __future__ import annotations

import math

from dpppo.core.jit import inline, kernel, never_inline
from dpppo.solvers.cell.network import DEAF, Network, sinr_for


@inline
def _saving(efficiency: float, growth: float) -> float:
    """Over the noise, at `efficiency` nats for a unit of share. `growth` is exp(efficiency)."""
    return growth * (efficiency - 1) + 1 if efficiency > 1e-3 else efficiency**2 / 2


@inline
def _efficiency(saving: float) -> float:
    """The inverse of `_saving`, by Newton's method from above."""
    efficiency = min(math.sqrt(2 * saving), 1 + math.log1p(saving))
    for _ in range(12 if saving > 1e-6 else 0):
        step = (efficiency - 1 + (1 - saving) * math.exp(-efficiency)) / efficiency
        efficiency -= step
        if step < 1e-4 * efficiency:
            break
    return efficiency


@kernel
def stack_shares(net: Network, h: int) -> float:
    """The least power that serves all of group `h`, by Newton's method on the logarithms of the savings."""
    never_inline()
    seats, group, total_nats = net.seats[h, : net.groups[h].count], net.groups[h], 0.0
    for seat in seats:
        seat.floor_nats = net.users[seat.user].floor_utility / net.users[seat.user].cache_weight
        total_nats += seat.floor_nats
    for seat in seats:
        seat.floor_share = seat.floor_nats / total_nats
    for _ in range(30 if len(seats) > 1 else 0):
        pooled = pull = total = unsettled = 0.0
        for seat in seats:
            efficiency = min(seat.floor_nats / seat.floor_share, 200.0)
            growth = math.exp(efficiency)
            saving = _saving(efficiency, growth)
            seat.log_saving = math.log(seat.noise * saving)
            seat.share_slope = seat.floor_share * saving / (growth * efficiency**2)
            pooled, pull = pooled + seat.log_saving * seat.share_slope, pull + seat.share_slope
        for seat in seats:
            change = max(seat.share_slope * (seat.log_saving - pooled / pull), -0.6 * seat.floor_share)
            unsettled = max(unsettled, abs(change) / seat.floor_share)
            seat.floor_share += change
            total += seat.floor_share
        for seat in seats:
            seat.floor_share /= total
        if unsettled < 1e-2:
            break
    group.floor_power = 0.0
    for seat in seats:
        user, efficiency = net.users[seat.user], min(seat.floor_nats / seat.floor_share, 200.0)
        seat.floor_power = seat.floor_share * seat.noise * sinr_for(efficiency)
        seat.growth, seat.depth = seat.floor_power / seat.noise / user.floor_sinr, seat.noise * math.exp(efficiency)
        group.floor_power += seat.floor_power if seat.floor_power <= user.power_cap else math.inf
    return group.floor_power  # type: ignore[no-any-return]


@kernel
def pour_shares(net: Network, h: int, water: float, most_extra: float) -> float:
    """As `channel.pour`. Where a cap or `most_extra` is in the way, the water is lowered until it isn't."""
    never_inline()
    low, high = 1 / DEAF, min(water, DEAF)
    slope = _pour_at(net, h, high, most_extra)
    if slope >= 0:
        return slope
    for _ in range(40):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if _pour_at(net, h, middle, most_extra) >= 0 else (low, middle)
    _pour_at(net, h, low, most_extra)
    return 0.0


@kernel
def _pour_at(net: Network, h: int, water: float, most_extra: float) -> float:
    """Returns d(power)/d(water), roughly, or −1 if a limit is broken."""
    seats, group = net.seats[h, : net.groups[h].count], net.groups[h]
    head, saving, group.power = -1, 0.0, group.floor_power
    for k, seat in enumerate(seats):
        seat.share, seat.power, level = seat.floor_share, seat.floor_power, net.users[seat.user].weight * water
        if level > seat.depth and level * (math.log(level / seat.noise) - 1) + seat.noise > saving:
            head, saving = k, level * (math.log(level / seat.noise) - 1) + seat.noise
    if head < 0:
        return 0.0
    left = 1.0
    for k, seat in enumerate(seats):
        if k != head:
            seat.share = min(seat.floor_nats / _efficiency(saving / seat.noise), seat.floor_share)
            seat.power = seat.share * seat.noise * sinr_for(seat.floor_nats / seat.share)
            left -= seat.share
    weight = net.users[seats[head].user].weight
    seats[head].share, seats[head].power = left, left * (weight * water - seats[head].noise)
    group.power, within_caps = 0.0, True
    for seat in seats:
        group.power += seat.power
        within_caps &= seat.power <= net.users[seat.user].power_cap
    return weight if within_caps and group.power <= group.floor_power + most_extra else -1.0
