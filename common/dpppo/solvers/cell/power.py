"""Power across a cell's channels, and its effect on the other cells."""

from __future__ import annotations

import math

import numpy as np

from dpppo.core.jit import inline, kernel, never_inline
from dpppo.solvers.cell.channel import leave_seat, load_cell, marginal_value, pour, stack, utility
from dpppo.solvers.cell.network import DEAF, LEAST_PRICE, Network, channel_count, power_budget

MAX_PRICE = 1e5
MAX_LIFTS = 25


@inline
def add_interference(net: Network, a: int, h: int, power: float) -> None:
    noise, cross_gain = net.noise[h], net.cross_gain[a, h]
    for u in range(len(noise)):
        noise[u] += power * cross_gain[u]


@inline
def send(net: Network, a: int, h: int, power: float) -> None:
    """Set a channel's power, and everyone else's noise with it."""
    change = power - net.channels[a, h].power
    if change != 0:
        net.channels[a, h].power = power
        add_interference(net, a, h, change)
        if change < 0 and net.rules.has_faint_noise:
            _sum_faint_noises(net, h)


@kernel
def _sum_faint_noises(net: Network, h: int) -> None:
    never_inline()
    noise, faint_noise, found = net.noise[h], net.faint_noise[h], 0
    for u in range(len(noise)):  # there are seldom any, and counting is far quicker than the loop below
        found += noise[u] < faint_noise[u]
    if found == 0:
        return
    for u in range(len(noise)):
        if noise[u] < faint_noise[u]:
            noise[u] = net.base_noise[h, u]
            for j in range(len(net.cells)):
                noise[u] += net.channels[j, h].power * net.cross_gain[j, h, u]


@inline
def harm(net: Network, a: int, h: int) -> float:
    """The value that other cells lose for one more unit of this channel's power."""
    sensitivity, cross_gain, total = net.sensitivity[h], net.cross_gain[a, h], np.float32(0)
    for u in range(len(sensitivity)):
        total += sensitivity[u] * cross_gain[u]
    return min(float(total), MAX_PRICE)


@inline
def _costliest(net: Network, h: int) -> tuple[int, float]:
    """The user of a stacked group who takes the most power for its value, and that ratio."""
    worst, worst_cost = -1, -1.0
    for k in range(net.groups[h].count):
        seat, user = net.seats[h, k], net.users[net.seats[h, k].user]
        cost = seat.floor_power * seat.growth / user.floor_value
        if not seat.floor_power <= user.power_cap:
            return seat.user, math.inf
        if cost > worst_cost:
            worst, worst_cost = seat.user, cost
    return worst, worst_cost


@kernel
def load_within_budget(net: Network, a: int) -> float:
    """Load and stack cell `a`, dropping users until all floors fit. Returns the power price that would drop them."""
    never_inline()
    load_cell(net, a, net.rules.headroom)
    dropping_price = 0.0
    while True:
        floor_power = 0.0
        for h in range(channel_count(net)):
            floor_power += stack(net, h)
        if floor_power <= power_budget(net):
            return dropping_price
        worst, worst_cost = -1, -1.0
        for h in range(channel_count(net)):
            u, cost = _costliest(net, h)
            if cost > worst_cost:
                worst, worst_cost = u, cost
        dropping_price = 1 / worst_cost - net.channels[a, net.users[worst].channel].price
        leave_seat(net, worst)


@kernel
def fill(net: Network, a: int) -> None:
    """Water-fill above the floors, at the channels' prices and within the budget, and send that power."""
    never_inline()
    dropping_price = load_within_budget(net, a)
    budget_price = _clear_budget(net, a)
    cell = net.cells[a]
    net.sensitivity[:, cell.first : cell.end] = 0
    for h, channel in enumerate(net.channels[a]):
        send(net, a, h, net.groups[h].power)
        _publish(net, h, (channel.price + max(budget_price, dropping_price)) * channel.markup)
    # Half a step, or matching and price chase each other.
    cell.budget_price += 0.5 * (min(max(budget_price, dropping_price), MAX_PRICE) - cell.budget_price)


@inline
def _clear_budget(net: Network, a: int) -> float:
    """Pour every channel at the least price of the budget that keeps within it, and return that price."""
    budget = power_budget(net)
    tolerance = budget * max(net.rules.headroom - 1, 1e-12) / 2
    low, high, tries = 0.0, math.inf, 0
    price: float = net.cells[a].budget_price
    least_price = LEAST_PRICE * net.cells[a].value_scale
    while True:
        excess, levels, fall = -budget, 0.0, 0.0
        for h, channel in enumerate(net.channels[a]):
            water = 1 / ((channel.price + price) * channel.markup)
            level = pour(net, h, water, math.inf, True) * water
            excess, levels, fall = excess + net.groups[h].power, levels + level, fall + level * water * channel.markup
        if excess <= 0 and (excess >= -tolerance or price <= max(least_price, low * (1 + 1e-12))):
            return price
        if excess > 0 and not price < DEAF:  # the floors fill the budget, up to rounding
            return price
        low, high = (price, high) if excess > 0 else (low, price)
        tries += 1
        # Newton's step on 1/levels, which is linear in the price when the channels' prices are equal.
        excess += tolerance / 2
        price = max(price + excess / fall * levels / (levels - excess), least_price) if fall else least_price
        if high <= low * (1 + 1e-12):
            price = high
        elif not low < price < high or (tries > 8 and tries % 2):
            price = math.sqrt(max(low, least_price) * high) if high < math.inf else 4 * low


@kernel
def publish_as_is(net: Network, a: int) -> None:
    """Publish cell `a`'s sensitivities at the power that it already sends."""
    load_within_budget(net, a)
    for h, channel in enumerate(net.channels[a]):
        pour(net, h, math.inf, channel.power - net.groups[h].floor_power, True)
        _publish(net, h, marginal_value(net, h, net.groups[h].power))


@inline
def _publish(net: Network, h: int, price: float) -> None:
    """Record how the poured group's value and floors depend on each user's noise."""
    above, price_here = net.groups[h].power, price
    for k in range(net.groups[h].count - 1, -1, -1):
        seat, user = net.seats[h, k], net.users[net.seats[h, k].user]
        sinr = seat.power / (max(above - seat.power, 0.0) + seat.noise)
        # A user at its cap can't make up for noise with power, and loses rate.
        net.sensitivity[h, seat.user] = min(sinr * max(price_here, user.weight / (above + seat.noise)), DEAF)
        if net.rules.orthogonal:
            net.sensitivity[h, seat.user] = min(price * seat.power / seat.noise, DEAF)
        user.floor_cost = user.floor_sinr * seat.growth
        above, price_here = max(above - seat.power, 0.0), price_here * (1 + sinr)


@kernel
def settle(net: Network) -> None:
    """Lift the channels that neighbours have pushed under their floors, share out each channel's power, and score."""
    never_inline()
    for _ in range(MAX_LIFTS):
        lifted = False
        for a in range(len(net.cells)):
            lifted |= _lift(net, a)
        if not lifted:
            break
    share_out(net)


@inline
def _lift(net: Network, a: int) -> bool:
    channels, groups = net.channels[a], net.groups
    for h in range(len(channels)):
        groups[h].floor_power = 0.0
    for u in range(net.cells[a].first, net.cells[a].end):
        h = net.users[u].channel
        if h >= 0:
            groups[h].floor_power += net.users[u].floor_cost * net.noise[h, u]
    short, total, floor_total = False, 0.0, 0.0
    for h, channel in enumerate(channels):
        under = channel.power < groups[h].floor_power * (1 - 1e-13)
        groups[h].floor_power *= net.rules.headroom
        groups[h].power = groups[h].floor_power if under else channel.power
        short |= under
        total += groups[h].power
        floor_total += min(groups[h].floor_power, groups[h].power)
    budget = power_budget(net)
    if not short or floor_total > budget:
        return False
    # Any excess over the budget comes out of what the other channels have above their floors.
    cut = (total - budget) / (total - floor_total) if total > budget else 0.0
    for h in range(len(channels)):
        send(net, a, h, groups[h].power - cut * max(groups[h].power - groups[h].floor_power, 0.0))
    return True


@kernel
def share_out(net: Network) -> bool:
    """Split each channel's power among its users, dropping those it can't carry, and record the outcome.

    Returns whether some power found no taker and was withdrawn, which leaves the outcome a little pessimistic.
    """
    never_inline()
    value, min_utility, served, withdrawn = 0.0, math.inf, 0, False
    for a in range(len(net.cells)):
        load_cell(net, a, 1.0)
        for h, channel in enumerate(net.channels[a]):
            group = net.groups[h]
            while not stack(net, h) <= channel.power * (1 + 1e-12):
                leave_seat(net, _costliest(net, h)[0])
            pour(net, h, math.inf, channel.power - group.floor_power, True)
            if group.power < channel.power * (1 - 1e-9):
                send(net, a, h, group.power)
                withdrawn = True
            below = 0.0
            for k in range(group.count):
                user, user_utility = net.users[net.seats[h, k].user], utility(net, h, k, below)
                user.power, user.share = net.seats[h, k].power, net.seats[h, k].share
                below += user.power
                value += user.weight / user.cache_weight * user_utility
                min_utility = min(min_utility, user_utility)
            served += group.count
    net.outcome.served, net.outcome.min_utility = served, min_utility if served else 0.0
    fairness = net.rules.fairness_weight * net.outcome.min_utility
    if served < net.rules.servable:
        fairness = min(fairness, net.rules.outage_penalty)
    net.outcome.score = value + fairness - net.rules.outage_penalty * (len(net.users) - served)
    return withdrawn
