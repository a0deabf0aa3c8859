"""Which users go on which channel of one cell, if a user may hold many: at given prices, each channel picks its own."""

from __future__ import annotations

import math

from dpppo.core.jit import inline, kernel, never_inline
from dpppo.solvers.cell.accounts import clear_layers, marginal_rate_value, rate_value, set_floor
from dpppo.solvers.cell.ascent import best_nats
from dpppo.solvers.cell.channel import (
    best_value,
    load_channel,
    offer_terms,
    planned_noise,
    price_noise,
    record_group,
    surplus,
    take_seat,
)
from dpppo.solvers.cell.network import (
    MOST_NATS,
    Network,
    disturbance,
    nats_at,
    power_budget,
    sinr_for,
    trial_group,
)

LEAST_GAIN = 1e-7


@kernel
def pick_users(net: Network, a: int, h: int) -> None:
    """Leave the best group that is found in group `h`, poured, and in the layers.

    Groups are grown one user at a time: from nothing, and from the present group with or without one of its users.
    """
    never_inline()
    best, base, former = net.groups[h], trial_group(net) + 1, trial_group(net) + 2
    load_channel(net, a, h, net.rules.headroom)
    _copy_group(net, h, former, -1)
    clear_layers(net, a, h)
    offer_terms(net, a, h)
    if net.rules.has_targets:
        _set_floors_for(net, a, h)
    best.count, best.power, best.value = 0, 0.0, net.channels[a, h].charge
    count = net.groups[former].count if net.rules.depth > 1 else 0
    for left_out in range(-1, count if count > 1 else count - 1):
        _copy_group(net, former, base, left_out)
        _grow(net, a, h)
    net.groups[base].count = 0
    _grow(net, a, h)
    record_group(net, h)


@inline
def _set_floors_for(net: Network, a: int, h: int) -> None:
    """A user that this one channel can bring up to its target must get that much, and is worth that much more."""
    group = net.groups[h]
    for u in range(net.cells[a].first, net.cells[a].end):
        user = net.users[u]
        account = net.accounts[user.index]
        sinr, value = user.qos_sinr, 0.0
        if user.present and account.target_value > 0 and (account.nats == 0 or account.nats < account.target_nats):
            needed = max(sinr_for(min(account.target_nats - account.nats, MOST_NATS)), sinr)
            power = needed * planned_noise(net, h, u, net.rules.headroom)
            in_reach = needed <= net.rules.max_sinr and power <= min(_most_power(net, h), user.power_cap)
            if in_reach and group.price * power < account.target_value + user.weight * account.target_nats:
                sinr, value = needed, account.target_value
        if sinr != user.floor_sinr or value != user.admission_value:
            set_floor(net, user, sinr, value)


@inline
def _most_power(net: Network, h: int) -> float:
    return min(net.groups[h].given_power, power_budget(net))


@kernel
def _copy_group(net: Network, source: int, target: int, left_out: int) -> None:
    kept = 0
    for k in range(net.groups[source].count):
        if k != left_out:
            net.seats[target, kept] = net.seats[source, k]
            kept += 1
    net.groups[target].count, net.groups[target].power = kept, net.groups[source].power


@kernel
def _grow(net: Network, a: int, h: int) -> None:
    """Add the best user to the base group for as long as that gains. Group `h` keeps the best group that is met."""
    trial, base, best = trial_group(net), trial_group(net) + 1, net.groups[h]
    net.groups[trial].given_power = net.groups[base].given_power = best.given_power
    net.groups[base].power = 0.0
    value = best_value(net, base, best.price) if net.groups[base].count else 0.0
    while value > -math.inf:
        if value > best.value + LEAST_GAIN and net.groups[base].count:
            _copy_group(net, base, h, -1)
            best.value = value
        if net.groups[base].count >= net.rules.depth:
            return
        price_noise(net, base, best.price)
        joiner = _best_joiner(net, a, h, value)
        if joiner < 0:
            return
        take_seat(net, base, joiner, planned_noise(net, h, joiner, net.rules.headroom))
        if _same_users(net, base, h):
            return
        before, value = value, best_value(net, base, best.price)
        if value <= before + LEAST_GAIN:
            return


@inline
def _same_users(net: Network, group: int, other: int) -> bool:
    same: bool = net.groups[group].count == net.groups[other].count
    for k in range(net.groups[group].count):
        same = same and net.seats[group, k].user == net.seats[other, k].user
    return same


@inline
def _best_joiner(net: Network, a: int, h: int, value: float) -> int:
    """To the base group, of that value. Where the closed form makes it cheap, each likely user is tried in full."""
    trial, base = trial_group(net), trial_group(net) + 1
    is_first = net.groups[base].count == 0
    joiner, most = -1, LEAST_GAIN if is_first or net.rules.closed_form else -math.inf
    for u in range(net.cells[a].first, net.cells[a].end):
        if not net.users[u].present:
            continue
        gain = _sure_gain(net, h, u, most if is_first else LEAST_GAIN)
        # A floor may cost less than it seems to, once the others give way.
        if gain > LEAST_GAIN or (gain > -math.inf and net.users[u].admission_value > 0):
            if net.rules.closed_form and not is_first:
                _copy_group(net, base, trial, -1)
                take_seat(net, trial, u, planned_noise(net, h, u, net.rules.headroom))
                gain = best_value(net, trial, net.groups[h].price) - value
            if gain > most:
                joiner, most = u, gain
    return joiner


@inline
def _sure_gain(net: Network, h: int, u: int, to_beat: float) -> float:
    """From user `u`'s joining the base group, if the others keep their rates. It is exact for an empty group.

    It is −infinity if the user can't join, or plainly wouldn't gain `to_beat`.
    """
    user, rules, base = net.users[u], net.rules, trial_group(net) + 1
    account = net.accounts[user.index]
    if account.waived and rules.total_fair_weight == 0:
        return -math.inf
    noise, stronger = planned_noise(net, h, u, rules.headroom), 0.0
    price = net.groups[h].price + (account.toll / user.power_cap if account.toll else 0.0)
    for seat in net.seats[base, : net.groups[base].count]:
        if seat.user == u:
            return -math.inf
        is_stronger = seat.noise < noise
        stronger += seat.power * is_stronger
        price += seat.noise_cost * (rules.sic_residual if is_stronger else 1.0)
    heard = disturbance(noise, stronger, max(net.groups[base].power - stronger, 0.0), rules.sic_residual)
    top = min(rules.max_sinr, min(_most_power(net, h), user.power_cap) / noise)
    fair_weight, base_nats = account.fair_weight + account.boost, rules.fair_offset + account.nats
    first_value, cost = marginal_rate_value(user.weight, fair_weight, base_nats, 0.0), price * heard
    to_beat -= user.admission_value
    if user.floor_sinr > top or first_value * rules.max_nats <= to_beat or (first_value <= cost and to_beat >= 0):
        return -math.inf
    if cost > 0 and surplus(first_value, cost) <= to_beat:
        return -math.inf
    nats = best_nats(user.weight, fair_weight, base_nats, cost, min(rules.max_nats, MOST_NATS))
    sinr = sinr_for(nats) if nats < rules.max_nats else rules.max_sinr
    if not user.floor_sinr <= sinr <= top:
        sinr = min(max(sinr, user.floor_sinr), top)
        nats = nats_at(sinr)
    return user.admission_value + rate_value(user.weight, fair_weight, base_nats, nats) - cost * sinr  # type: ignore[no-any-return]
