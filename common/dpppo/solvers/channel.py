"""Power among the users of one channel, in closed form.

Take the users strongest first, and give each just its floor (`stack`). Any further power x on the channel then acts
like a plain broadcast channel: a layer dx given to user i, with the weaker users lifted to stay on their floors, is
worth weight[i]·dx / (x + depth[i]). So each layer goes to the user who values it most, until that value falls to the
price of power (`pour`). This is optimal for any weights and floors, and under a user cap for equal weights.
"""

from __future__ import annotations

import math

from dpppo.jit import inline, kernel, never_inline
from dpppo.solvers.network import DEAF, Network


@inline
def take_seat(net: Network, h: int, u: int, noise: float) -> None:
    """Add user `u` to group `h` in SIC order. As in the model, the lower index is the stronger on a tie."""
    seats, k = net.seats[h], net.groups[h].count
    net.groups[h].count = k + 1
    while k > 0 and (seats[k - 1].noise > noise or (seats[k - 1].noise == noise and seats[k - 1].user > u)):
        seats[k].user, seats[k].noise = seats[k - 1].user, seats[k - 1].noise
        k -= 1
    seats[k].user, seats[k].noise = u, noise


@inline
def leave_seat(net: Network, u: int) -> None:
    h = net.users[u].channel
    seats, kept = net.seats[h], 0
    for k in range(net.groups[h].count):
        if seats[k].user != u:
            seats[kept].user, seats[kept].noise = seats[k].user, seats[k].noise
            kept += 1
    net.groups[h].count = kept
    net.users[u].channel = -1


@inline
def planned_noise(net: Network, h: int, u: int, headroom: float) -> float:
    return max(net.noise[h, u], 1 / DEAF) * headroom  # type: ignore[no-any-return]  # sums can round below zero


@inline
def load_cell(net: Network, a: int, headroom: float) -> None:
    """Fill the scratch groups with cell `a`'s users."""
    for h in range(len(net.noise)):
        net.groups[h].count = 0
    for u in range(net.cells[a].first, net.cells[a].end):
        h = net.users[u].channel
        if h >= 0:
            take_seat(net, h, u, planned_noise(net, h, u, headroom))


@inline
def stack(net: Network, h: int) -> float:
    """The least power that serves all of group `h`, or infinity if someone would need more than its cap."""
    seats, group = net.seats[h], net.groups[h]
    below, within_caps = 0.0, True
    for k in range(group.count):
        seat, user = seats[k], net.users[seats[k].user]
        seat.floor_power = user.floor_sinr * (below + seat.noise)
        within_caps &= seat.floor_power <= user.power_cap
        below += seat.floor_power
        seat.depth = below + seat.noise
    growth = 1.0
    for k in range(group.count - 1, -1, -1):
        seats[k].growth = growth
        seats[k].depth *= growth
        growth *= 1 + net.users[seats[k].user].floor_sinr
    group.floor_power = below if within_caps else math.inf
    return group.floor_power  # type: ignore[no-any-return]


@kernel
def pour(net: Network, h: int, water: float, most_extra: float) -> float:
    """Power the stacked group `h` at a price of 1/`water`, with at most `most_extra` above the floors.

    Sets each seat's power and the group's. Returns d(the group's power)/d(water).
    """
    seats, group = net.seats[h], net.groups[h]
    extra = below = slope = 0.0
    for k in range(group.count):
        seat, user = seats[k], net.users[seats[k].user]
        floor_power = user.floor_sinr * (below + seat.noise)
        level = min(user.weight * water - seat.depth, most_extra)
        seat.power = floor_power
        if level > extra:
            reach = min(_yielding_level(net, h, k, level), extra + seat.growth * (user.power_cap - floor_power))
            slope = user.weight if reach == level else 0.0
            if reach > extra:
                seat.power += (reach - extra) / seat.growth
                extra = reach
        below += seat.power
    group.power = below
    return slope


@inline
def _yielding_level(net: Network, h: int, k: int, level: float) -> float:
    """Where seat `k` stops short of `level`: a weaker user values the next layer more, or would pass its cap."""
    seats, weight = net.seats[h], net.users[net.seats[h, k].user].weight
    handover = ceiling = level
    weaker_room = 0.0
    for j in range(k + 1, net.groups[h].count):
        weaker = net.users[seats[j].user]
        if weaker.weight > weight:
            crossing = (weight * seats[j].depth - weaker.weight * seats[k].depth) / (weaker.weight - weight)
            handover = min(handover, crossing)
        if weaker.power_cap < math.inf:
            room = seats[j].growth * (weaker.power_cap - seats[j].floor_power)
            ceiling = min(ceiling, room * (1 + 1 / weaker.floor_sinr))
            weaker_room += room
        else:
            weaker_room = math.inf
    return min(max(handover, level - weaker_room), ceiling)


@inline
def marginal_value(net: Network, h: int, power: float) -> float:
    """What one more unit of power would be worth to the stacked group `h`, caps aside."""
    value = 0.0
    for seat in net.seats[h, : net.groups[h].count]:
        value = max(value, net.users[seat.user].weight / (seat.depth + power - net.groups[h].floor_power))
    return value


@inline
def utility(net: Network, h: int, k: int, below: float) -> float:
    """cache_weight × rate of a poured seat, given the power of the stronger users."""
    seat, user = net.seats[h, k], net.users[net.seats[h, k].user]
    if seat.power <= user.floor_sinr * (below + seat.noise) * (1 + 1e-14):
        return user.floor_utility  # type: ignore[no-any-return]
    return user.cache_weight * math.log(1 + seat.power / (below + seat.noise))  # type: ignore[no-any-return]


@kernel
def best_value(net: Network, h: int, price: float) -> float:
    """The most that group `h` can make of its channel: rates and penalties avoided, less price × power."""
    never_inline()
    if stack(net, h) > len(net.noise):
        return -math.inf
    pour(net, h, 1 / price, math.inf)
    value = below = 0.0
    for k in range(net.groups[h].count):
        user = net.users[net.seats[h, k].user]
        value += user.weight / user.cache_weight * utility(net, h, k, below) + net.rules.outage_penalty
        below += net.seats[h, k].power
    return value - price * below


@inline
def surplus(weight: float, first_layer_cost: float) -> float:
    """What one user gains from all the power above the floors, net of its price. The cost is price × depth."""
    if weight <= first_layer_cost:
        return 0.0
    return weight * (math.log(weight / first_layer_cost) - 1) + first_layer_cost
