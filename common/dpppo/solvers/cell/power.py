"""Power across a cell's channels, and its effect on the other cells."""

from __future__ import annotations

import math

import numpy as np

from dpppo.core.jit import inline, kernel, never_inline
from dpppo.solvers.cell.accounts import clear_layers, record_outcome, score_accounts, set_layer
from dpppo.solvers.cell.channel import (
    leave_seat,
    load_cell,
    load_channel,
    marginal_value,
    pour,
    price_noise,
    record_group,
    seat_nats,
    stack,
)
from dpppo.solvers.cell.network import (
    DEAF,
    LEAST_PRICE,
    Network,
    channel_count,
    disturbance,
    keeps_accounts,
    layer_nats,
    power_budget,
)

MAX_PRICE = 1e5
MAX_LIFTS = 25
MAX_LIFTS_OF_MANY = 4  # where a user holds many channels, each lift costs more and one layer matters less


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
        if not seat.floor_power <= min(user.power_cap, DEAF):
            return seat.user, math.inf
        if not cost <= worst_cost:
            worst, worst_cost = seat.user, cost
    return worst, worst_cost


@kernel
def _stack_within(net: Network, h: int, most_power: float) -> float:
    """Stack group `h`, asking less of it and then dropping users until its floors fit."""
    never_inline()
    while not stack(net, h) <= most_power:
        if net.rules.multi_channel and not net.groups[h].relaxed:
            net.groups[h].relaxed = True
        else:
            leave_seat(net, h, _costliest(net, h)[0])
    return net.groups[h].floor_power  # type: ignore[no-any-return]


@kernel
def load_within_budget(net: Network, a: int) -> float:
    """Load and stack cell `a`, dropping users until all floors fit. Returns the power price that would drop them."""
    never_inline()
    load_cell(net, a, net.rules.headroom)
    dropping_price, relaxed = 0.0, not net.rules.multi_channel
    while True:
        floor_power = 0.0
        for h, channel in enumerate(net.channels[a]):
            floor_power += _stack_within(net, h, min(channel.given_power, DEAF))
        if floor_power <= power_budget(net):
            return dropping_price
        if not relaxed:
            relaxed = True
            for group in net.groups:
                group.relaxed = True
            continue
        worst, worst_channel, worst_cost = -1, -1, -1.0
        for h in range(channel_count(net)):
            u, cost = _costliest(net, h)
            if not cost <= worst_cost:
                worst, worst_channel, worst_cost = u, h, cost
        dropping_price = 1 / worst_cost - net.channels[a, worst_channel].price
        leave_seat(net, worst_channel, worst)


@kernel
def fill(net: Network, a: int) -> None:
    """Water-fill above the floors, at the channels' prices and within the budget, and send that power."""
    never_inline()
    dropping_price = load_within_budget(net, a)
    budget_price = _pour_given(net, a) if is_given(net, a) else _clear_budget(net, a)
    cell = net.cells[a]
    for h, channel in enumerate(net.channels[a]):
        send(net, a, h, net.groups[h].power)
        publish(net, a, h, (channel.price + max(budget_price, dropping_price)) * channel.markup)
    if net.rules.multi_channel:
        _record_layers(net, a)
    # Half a step, or matching and price chase each other.
    cell.budget_price += 0.5 * (min(max(budget_price, dropping_price), MAX_PRICE) - cell.budget_price)


@kernel
def _record_layers(net: Network, a: int) -> None:
    """Only once all the channels are poured, since each was solved against the accounts as they stood."""
    never_inline()
    for h in range(channel_count(net)):
        clear_layers(net, a, h)
        record_group(net, h)


@inline
def is_given(net: Network, a: int) -> bool:
    """Whether the cell's powers are set from outside, as a baseline's are."""
    return net.channels[a, 0].given_power < math.inf  # type: ignore[no-any-return]


@inline
def _pour_given(net: Network, a: int) -> float:
    for h, channel in enumerate(net.channels[a]):
        pour(net, h, math.inf, channel.given_power - net.groups[h].floor_power, True)
    return 0.0


@inline
def _clear_budget(net: Network, a: int) -> float:
    """Pour every channel at the least price of the budget that keeps within it, and return that price."""
    budget = power_budget(net)
    tolerance = budget * max(net.rules.headroom - 1, 1e-12 if net.rules.closed_form else 1e-5) / 2
    low, high, tries = 0.0, math.inf, 0
    most_tries = 200 if net.rules.closed_form else 12  # an ascent's power may jump, or differ at the same price
    price: float = net.cells[a].budget_price
    least_price = LEAST_PRICE * net.cells[a].value_scale
    while True:
        excess, levels, fall = -budget, 0.0, 0.0
        for h, channel in enumerate(net.channels[a]):
            water = 1 / ((channel.price + price) * channel.markup)
            level = pour(net, h, water, math.inf, True) * water
            excess, levels, fall = excess + net.groups[h].power, levels + level, fall + level * water * channel.markup
        if excess <= 0 and (excess >= -tolerance or price <= max(least_price, low * (1 + 1e-12)) or tries > most_tries):
            if excess < -tolerance and low > 0 and not net.rules.closed_form:
                _spend_the_rest(net, a, low, -excess)
            return price
        if excess > 0 and not price < DEAF:  # the floors fill the budget, up to rounding
            return price
        low, high = (price, high if price < high else math.inf) if excess > 0 else (low, price)
        tries += 1
        # Newton's step on 1/levels, which is linear in the price when the channels' prices are equal.
        excess += tolerance / 2
        price = max(price + excess / fall * levels / (levels - excess), least_price) if fall else least_price
        if high <= low * (1 + 1e-12):
            price = high
        elif not low < price < high or (tries > 8 and tries % 2):
            price = math.sqrt(max(low, least_price) * high) if high < math.inf else 4 * low


@inline
def _spend_the_rest(net: Network, a: int, budget_price: float, rest: float) -> None:
    """Where a channel's power jumps with the price, no price spends the budget. At this one they wanted too much."""
    for h, channel in enumerate(net.channels[a]):
        most = net.groups[h].power + rest
        pour(net, h, 1 / ((channel.price + budget_price) * channel.markup), most - stack(net, h), True)
        rest = max(most - net.groups[h].power, 0.0)


@kernel
def publish_as_is(net: Network, a: int) -> None:
    """Publish cell `a`'s sensitivities at the power that it already sends."""
    load_within_budget(net, a)
    for h, channel in enumerate(net.channels[a]):
        pour(net, h, math.inf, channel.power - net.groups[h].floor_power, True)
        publish(net, a, h, marginal_value(net, h, net.groups[h].power))


@inline
def publish(net: Network, a: int, h: int, price: float) -> None:
    """Record how the poured group's value and floors depend on each user's noise."""
    for u in range(net.cells[a].first, net.cells[a].end):
        net.sensitivity[h, u] = 0
    price_noise(net, h, price)
    for seat in net.seats[h, : net.groups[h].count]:
        net.sensitivity[h, seat.user] = seat.noise_cost
        net.users[seat.user].floor_cost = net.users[seat.user].floor_sinr * seat.growth


@kernel
def rate_channel(net: Network, h: int) -> None:
    """Under multi_channel, bring the rates of all the layers on a channel up to date with the noise."""
    never_inline()
    for a in range(len(net.cells)):
        if net.channels[a, h].power > 0:
            load_channel(net, a, h, 1.0)
            stronger = 0.0
            for seat in net.seats[h, : net.groups[h].count]:
                power = net.layers[h, seat.user].power
                weaker = max(net.channels[a, h].power - stronger - power, 0.0)
                sinr = power / disturbance(seat.noise, stronger, weaker, net.rules.sic_residual)
                set_layer(net, h, seat.user, power, layer_nats(sinr, net.rules.min_sinr * 0.99, net.rules.max_sinr))
                stronger += power


@kernel
def settle(net: Network) -> None:
    """Lift the channels that neighbours have pushed under their floors, share out each channel's power, and score."""
    never_inline()
    for _ in range(MAX_LIFTS_OF_MANY if net.rules.multi_channel else MAX_LIFTS):
        lifted = False
        for a in range(len(net.cells)):
            lifted |= not is_given(net, a) and _lift(net, a)
        if not lifted:
            break
    share_out(net)


@inline
def _find_floor_powers(net: Network, a: int) -> None:
    if net.rules.multi_channel:
        load_cell(net, a, 1.0)
        for h in range(channel_count(net)):
            _stack_within(net, h, power_budget(net))
        return
    for h in range(channel_count(net)):
        net.groups[h].floor_power = 0.0
    for u in range(net.cells[a].first, net.cells[a].end):
        h = net.users[u].channel
        if h >= 0:
            net.groups[h].floor_power += net.users[u].floor_cost * net.noise[h, u]


@inline
def _lift(net: Network, a: int) -> bool:
    channels, groups = net.channels[a], net.groups
    _find_floor_powers(net, a)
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
    if keeps_accounts(net) and not net.rules.multi_channel:
        for account in net.accounts:
            account.nats = 0.0
    for a in range(len(net.cells)):
        load_cell(net, a, 1.0)
        for h, channel in enumerate(net.channels[a]):
            group = net.groups[h]
            pour(net, h, math.inf, channel.power - _stack_within(net, h, channel.power * (1 + 1e-12)), True)
            if group.power < channel.power * (1 - 1e-9):
                send(net, a, h, group.power)
                withdrawn = True
            if net.rules.multi_channel:
                continue
            below = 0.0
            for k in range(group.count):
                user, nats = net.users[net.seats[h, k].user], seat_nats(net, h, k, below)
                user.power, user.share = net.seats[h, k].power, net.seats[h, k].share
                below += user.power
                value, min_utility = value + user.weight * nats, min(min_utility, user.cache_weight * nats)
                net.accounts[user.index].nats = nats
            served += group.count
        if net.rules.multi_channel:
            _record_layers(net, a)
    if keeps_accounts(net):
        score_accounts(net)
    else:
        record_outcome(net, value, served, min_utility)
    return withdrawn
