"""The per-channel solver: power among the users of one channel. Every method reaches the link model through it.

Take the users strongest first, and give each just its floor (`stack`). Any further power x on the channel then acts
like a plain broadcast channel: a layer dx given to user i, with the weaker users lifted to stay on their floors, is
worth weight[i]·dx / (x + depth[i]). So each layer goes to the user who values it most, until that value falls to the
price of power (`pour`). This is optimal for any weights and floors. A user cap only cuts a user's layers short,
unless it stops one whom a stronger user yields to: those levels are then found numerically.

Where the rules allow no such closed form, the same two steps are taken by `ascent.py`, and under OMA by `oma.py`.
"""

from __future__ import annotations

import math

from dpppo.core.jit import inline, kernel, never_inline
from dpppo.solvers.cell.accounts import rate_value, set_layer
from dpppo.solvers.cell.ascent import CLOSE, EXACT, ROUGH, ascend, seat_marginal, stack_residual
from dpppo.solvers.cell.network import DEAF, Network, channel_count, disturbance, nats_at, power_budget, sinr_for
from dpppo.solvers.cell.oma import pour_shares, stack_shares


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
def leave_seat(net: Network, h: int, u: int) -> None:
    seats, kept = net.seats[h], 0
    for k in range(net.groups[h].count):
        if seats[k].user != u:
            seats[kept].user, seats[kept].noise = seats[k].user, seats[k].noise
            kept += 1
    net.groups[h].count = kept
    net.users[u].channel = -1


@inline
def planned_noise(net: Network, h: int, u: int, headroom: float) -> float:
    return net.noise[h, u] * headroom  # type: ignore[no-any-return]


@inline
def offer_terms(net: Network, a: int, h: int) -> None:
    """Tell group `h` what its power costs in cell `a`, or how much it is given."""
    channel, group = net.channels[a, h], net.groups[h]
    group.given_power = channel.given_power
    group.price = (channel.price + net.cells[a].budget_price) * channel.markup if group.given_power == math.inf else 0.0


@kernel
def load_channel(net: Network, a: int, h: int, headroom: float) -> None:
    """Under multi_channel, fill group `h` with the users of cell `a` who have a layer there."""
    net.groups[h].count, net.groups[h].relaxed = 0, False
    for u in range(net.cells[a].first, net.cells[a].end):
        if net.layers[h, u].power > 0:
            take_seat(net, h, u, planned_noise(net, h, u, headroom))


@kernel
def load_cell(net: Network, a: int, headroom: float) -> None:
    """Fill the scratch groups with cell `a`'s users."""
    never_inline()
    if net.rules.multi_channel:
        for h in range(channel_count(net)):
            load_channel(net, a, h, headroom)
        return
    for h in range(channel_count(net)):
        net.groups[h].count = 0
    for u in range(net.cells[a].first, net.cells[a].end):
        h = net.users[u].channel
        if h >= 0:
            take_seat(net, h, u, planned_noise(net, h, u, headroom))


@inline
def stack(net: Network, h: int) -> float:
    """The least power that serves all of group `h`, or infinity if someone would need more than its cap."""
    if net.rules.orthogonal:
        return stack_shares(net, h)
    if not net.rules.closed_form:
        return stack_residual(net, h)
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
def pour(net: Network, h: int, water: float, most_extra: float, exactly: bool) -> float:
    """Power the stacked group `h` at a price of 1/`water`, with at most `most_extra` above the floors.

    Sets each seat's power and the group's. Returns d(the group's power)/d(water), roughly so under caps. Unless
    `exactly`, it takes short cuts that lose little: no user yields to a weaker one whose weight is much the same.
    """
    if net.rules.orthogonal:
        return pour_shares(net, h, water, most_extra)
    if not net.rules.closed_form:
        return ascend(net, h, water, most_extra, ROUGH if not exactly else CLOSE if len(net.cells) > 1 else EXACT)
    by_weight = exactly or net.rules.mixed_weights or net.rules.multi_channel
    seats, count, yielded = net.seats[h], net.groups[h].count, False
    for k in range(count):
        weight = net.users[seats[k].user].weight
        seats[k].level = min(weight * water - seats[k].depth, most_extra)
        for j in range(k + 1, count if by_weight else 0):
            weaker_weight = net.users[seats[j].user].weight
            if weaker_weight > weight:
                crossing = (weight * seats[j].depth - weaker_weight * seats[k].depth) / (weaker_weight - weight)
                seats[k].level, yielded = min(seats[k].level, crossing), True
    slope, capped = _fill_to_levels(net, h)
    if capped and yielded:
        _find_levels_under_caps(net, h, water, most_extra)
        slope, _ = _fill_to_levels(net, h)
    return slope


@inline
def _cap_level(net: Network, h: int, k: int, stronger_level: float) -> float:
    """The level at which seat `k` has its cap, if the stronger users stop at `stronger_level`."""
    seat, user = net.seats[h, k], net.users[net.seats[h, k].user]
    return stronger_level / (1 + user.floor_sinr) + seat.growth * (user.power_cap - seat.floor_power)  # type: ignore[no-any-return]


@inline
def _ceiling(net: Network, h: int, k: int) -> float:
    """The level past which a weaker user would need more than its cap just to stay on its floor."""
    ceiling = math.inf
    if net.users[net.seats[h, k].user].power_cap < math.inf:
        for j in range(k + 1, net.groups[h].count):
            ceiling = min(ceiling, _cap_level(net, h, j, 0.0) * (1 + 1 / net.users[net.seats[h, j].user].floor_sinr))
    return ceiling


@inline
def _fill_to_levels(net: Network, h: int) -> tuple[float, bool]:
    """Each seat takes the layers up to its level. Returns the last taker's weight, and whether a cap was met."""
    extra = below = slope = 0.0
    capped = False
    for k in range(net.groups[h].count):
        seat, user = net.seats[h, k], net.users[net.seats[h, k].user]
        seat.power = user.floor_sinr * (below + seat.noise)
        if seat.level > extra:
            reach = seat.level
            if user.power_cap < math.inf:
                reach = max(min(reach, _ceiling(net, h, k), _cap_level(net, h, k, extra)), extra)
            slope, capped = user.weight if reach == seat.level else 0.0, capped or reach < seat.level
            seat.power += (reach - extra) / seat.growth
            extra = reach
        below += seat.power
    net.groups[h].power = below
    return slope, capped


@kernel
def _find_levels_under_caps(net: Network, h: int, water: float, most_extra: float) -> None:
    """From the weakest seat up, its best level given the weaker seats' response. It may have two peaks."""
    never_inline()
    seats = net.seats[h]
    for k in range(net.groups[h].count - 2, -1, -1):
        reachable = 0.0
        for j in range(k + 1):
            reachable = min(_cap_level(net, h, j, reachable), _ceiling(net, h, j), most_extra, power_budget(net))
        top = nats_at(max(reachable, 0.0) / seats[k].depth)
        best, best_value, spacing = top / 2, -math.inf, top / 12
        for zoom in range(22):
            centre = best
            for step in range(-6, 7) if zoom == 0 else range(-1, 2, 2):
                nats = min(max(centre + step * spacing, 0.0), top)
                value = _value_from(net, h, k, seats[k].depth * sinr_for(nats), water)
                if value > best_value:
                    best, best_value = nats, value
            spacing /= 2
        seats[k].level = seats[k].depth * sinr_for(best)


@inline
def _value_from(net: Network, h: int, k: int, level: float, water: float) -> float:
    """Up to a constant, the group's value if seat `k` stops at `level` and the weaker seats make for their own."""
    seats = net.seats[h]
    value = net.users[seats[k].user].weight * nats_at(level / seats[k].depth)
    for j in range(k + 1, net.groups[h].count):
        reach = max(min(seats[j].level, _cap_level(net, h, j, level)), level)
        value += net.users[seats[j].user].weight * nats_at((reach - level) / (level + seats[j].depth))
        level = reach
    return value - level / water  # type: ignore[no-any-return]


@inline
def marginal_value(net: Network, h: int, power: float) -> float:
    """What one more unit of power would be worth to the stacked group `h`, caps aside."""
    value = 0.0
    for seat in net.seats[h, : net.groups[h].count]:
        weight = net.users[seat.user].weight
        if not net.rules.closed_form:
            weight = seat_marginal(net, seat, nats_at(power / seat.noise))
        value = max(value, weight / (seat.depth + power - net.groups[h].floor_power))
    return value


@inline
def seat_nats(net: Network, h: int, k: int, below: float) -> float:
    """The rate of a poured seat, given the power of the stronger users."""
    seat, user = net.seats[h, k], net.users[net.seats[h, k].user]
    if net.rules.orthogonal:
        return seat.share * nats_at(seat.power / (seat.share * seat.noise))  # type: ignore[no-any-return]
    if not net.rules.closed_form:
        return seat.nats  # type: ignore[no-any-return]
    if seat.power <= user.floor_sinr * (below + seat.noise) * (1 + 1e-14):
        return user.floor_utility / user.cache_weight  # type: ignore[no-any-return]
    return nats_at(seat.power / (below + seat.noise))


@inline
def record_group(net: Network, h: int) -> None:
    """Under multi_channel, give each user of the poured group `h` its layer."""
    below = 0.0
    for k in range(net.groups[h].count):
        seat = net.seats[h, k]
        set_layer(net, h, seat.user, seat.power, seat_nats(net, h, k, below))
        below += seat.power


@kernel
def best_value(net: Network, h: int, price: float) -> float:
    """The most that group `h` can make of its channel: rates and penalties avoided, less price × power."""
    never_inline()
    group = net.groups[h]
    most = min(group.given_power, power_budget(net))
    if not stack(net, h) <= most:
        return -math.inf
    is_limited = net.rules.multi_channel or group.given_power < math.inf
    pour(net, h, 1 / price if price else math.inf, most - group.floor_power if is_limited else math.inf, False)
    value = below = 0.0
    for k in range(group.count):
        seat, user, nats = net.seats[h, k], net.users[net.seats[h, k].user], seat_nats(net, h, k, below)
        if net.rules.closed_form:
            value += user.weight * nats
        else:
            value += rate_value(user.weight, seat.fair_weight, seat.base_nats, nats) - seat.toll * seat.power
        value += user.admission_value
        below += seat.power
    return value - price * below


@kernel
def price_noise(net: Network, h: int, price: float) -> None:
    """Set each poured seat's `noise_cost`: it makes up for noise with power, or at its cap loses rate."""
    weaker, price_here = 0.0, price
    for k in range(net.groups[h].count - 1, -1, -1):
        seat = net.seats[h, k]
        stronger = max(net.groups[h].power - weaker - seat.power, 0.0)
        heard, marginal = disturbance(seat.noise, stronger, weaker, net.rules.sic_residual), net.users[seat.user].weight
        if not net.rules.closed_form:
            heard = seat.disturbance
            marginal = seat_marginal(net, seat, seat.nats) * (seat.power < heard * net.rules.max_sinr * 0.999999)
        seat.noise_cost = min(seat.power / heard * max(price_here, marginal / (heard + seat.power)), DEAF)
        if net.rules.orthogonal:
            seat.noise_cost = min(price * seat.power / seat.noise, DEAF)
        weaker, price_here = weaker + seat.power, price_here + seat.noise_cost


@inline
def surplus(weight: float, first_layer_cost: float) -> float:
    """What one user gains from all the power above the floors, net of its price. The cost is price × depth."""
    if weight <= first_layer_cost:
        return 0.0
    return weight * (math.log(weight / first_layer_cost) - 1) + first_layer_cost
