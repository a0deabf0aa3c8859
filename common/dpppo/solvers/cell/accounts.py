"""What a user's rate is worth, and what it is owed.

Under `multi_channel` a target rate and a cap on power tie a user's channels together. Each then gets a price, the
*boost* and the *toll*, so that the channels can still be solved one at a time.
"""

from __future__ import annotations

import math

from dpppo.core.arrays import Record
from dpppo.core.jit import inline, kernel, never_inline
from dpppo.solvers.cell.network import MOST_NATS, Network, nats_at, sinr_for

AIM = 1.02  # times the target: a user that only its floors hold there needs more of a boost
MOST_BOOST_STEP = 0.5  # in its logarithm


@inline
def rate_value(weight: float, fair_weight: float, base_nats: float, nats: float) -> float:
    return weight * nats + (fair_weight * nats_at(nats / base_nats) if fair_weight > 0 else 0.0)


@inline
def marginal_rate_value(weight: float, fair_weight: float, base_nats: float, nats: float) -> float:
    return weight + fair_weight / (base_nats + nats)


@inline
def guarantee_value(net: Network) -> float:
    """Under proportional fairness, of missing one guarantee fewer."""
    return net.rules.total_fair_weight * math.log1p(1 / max(net.outcome.missed, 1))  # type: ignore[no-any-return]


@inline
def target_margin(net: Network) -> float:
    """A rate over many channels can't be held exactly while the neighbours move."""
    return net.rules.headroom * net.rules.rounding_margin**2  # type: ignore[no-any-return]


@inline
def set_floor(net: Network, user: Record, sinr: float, admission_value: float) -> None:
    """To seat the user is to give it this SINR or more, which is worth `admission_value` beyond its rate."""
    if sinr != user.floor_sinr:
        user.floor_sinr, user.floor_utility = sinr, user.cache_weight * nats_at(sinr)
    nats, fair_weight = user.floor_utility / user.cache_weight, net.accounts[user.index].fair_weight
    user.admission_value = admission_value
    user.floor_value = rate_value(user.weight, fair_weight, net.rules.fair_offset, nats) + admission_value


@inline
def hold_to_guarantee(net: Network, user: Record, held: bool) -> None:
    """With one channel a user, proportional fairness lets a user be served under its guarantee."""
    if held and net.accounts[user.index].guarantee_nats > 0:
        set_floor(net, user, user.qos_sinr, guarantee_value(net))
    else:
        set_floor(net, user, net.rules.min_sinr, 0.0)


@kernel
def set_floors(net: Network, min_utility: float) -> None:
    """From now on, serving a user means meeting its QoS and cache_weight × rate ≥ `min_utility`."""
    never_inline()
    # Leaving a user out also forfeits whatever the minimum is worth beyond one penalty.
    admission_value = max(net.rules.admission_value, net.rules.fairness_weight * min_utility)
    for user in net.users:
        account, fair_nats = net.accounts[user.index], min_utility / user.cache_weight
        if net.rules.multi_channel:
            account.target_nats = 0.0 if account.waived else max(account.guarantee_nats * target_margin(net), fair_nats)
            has_guarantee = net.rules.total_fair_weight > 0 and account.target_nats > 0
            account.target_value = guarantee_value(net) if has_guarantee else admission_value
            set_floor(net, user, user.qos_sinr, account.target_value)
        elif net.rules.total_fair_weight > 0:
            hold_to_guarantee(net, user, account.servable)
        else:
            fair_sinr = sinr_for(min(fair_nats, MOST_NATS)) if min_utility else 0.0
            set_floor(net, user, max(user.qos_sinr, fair_sinr), admission_value)


@inline
def set_layer(net: Network, h: int, u: int, power: float, nats: float) -> None:
    layer, user = net.layers[h, u], net.users[u]
    account = net.accounts[user.index]
    account.layers += int(power > 0) - int(layer.power > 0)
    account.nats = max(account.nats + (nats - layer.nats), 0.0) if account.layers else 0.0
    account.cap_spent = max(account.cap_spent + (power - layer.power) / user.power_cap, 0.0) if account.layers else 0.0
    layer.power, layer.nats = power, nats


@inline
def clear_layers(net: Network, a: int, h: int) -> None:
    for u in range(net.cells[a].first, net.cells[a].end):
        if net.layers[h, u].power > 0:
            set_layer(net, h, u, 0.0, 0.0)


@inline
def is_waiting(net: Network, u: int) -> bool:
    """Whether the user is in its cell, and has no channel."""
    user = net.users[u]
    seated = net.accounts[user.index].layers > 0 if net.rules.multi_channel else user.channel >= 0
    return user.present and not seated


@kernel
def priced_worth(net: Network) -> float:
    """Of all the accounts under multi_channel, as the cells see it: with boosts and tolls."""
    never_inline()
    worth = 0.0
    for account in net.accounts:
        worth += rate_value(account.weight, account.fair_weight + account.boost, net.rules.fair_offset, account.nats)
        served = account.nats > 0 and account.nats * net.rules.headroom >= account.target_nats
        worth += account.target_value * served - account.toll * account.cap_spent
    return worth


@kernel
def adjust_prices(net: Network, a: int) -> None:
    """Move the boosts and tolls of cell `a`'s users, and give up on the one whose guarantee has cost too much."""
    never_inline()
    cell, hopeless, most_overrun = net.cells[a], -1, 1.0
    patience = 10 if net.rules.total_fair_weight > 0 else 2  # boosts overshoot while the neighbours adapt
    for user in net.users[cell.first : cell.end]:
        account = net.accounts[user.index]
        if not user.present or account.adjusted:
            continue
        account.adjusted = True
        _adjust_boost(net, account)
        if user.power_cap < math.inf:
            _adjust_toll(net, account, cell.budget_price * user.power_cap)
        if account.nats < account.guarantee_nats and not account.waived:
            overrun = account.boost / (patience * account.target_value + account.weight * account.guarantee_nats)
            if overrun > most_overrun:
                hopeless, most_overrun = user.index, overrun
    if hopeless >= 0:
        waive(net.accounts[hopeless])


@inline
def waive(account: Record) -> None:
    account.waived, account.target_nats, account.target_value, account.boost = True, 0.0, 0.0, 0.0


@inline
def _adjust_boost(net: Network, account: Record) -> None:
    """In proportion to the shortfall, and more boldly for as long as that keeps its sign."""
    if account.target_nats == 0 and account.boost == 0:
        return
    shortfall = math.log(max(AIM * account.target_nats, 1e-300) / max(account.nats, 1e-300))
    gain = abs(account.boost_gain) * (1.2 if shortfall * account.boost_gain > 0 else 0.7) or 0.7
    account.boost_gain = math.copysign(min(max(gain, 0.3), 3.0), shortfall)
    step = min(max(abs(account.boost_gain) * shortfall, -MOST_BOOST_STEP), MOST_BOOST_STEP)
    base = account.fair_weight + 0.2 * account.weight * account.target_nats + 0.01 * net.rules.typical_nats
    account.boost = min(max((base + account.boost) * math.exp(step) - base, 0.0), 1e3 * base)


@inline
def _adjust_toll(net: Network, account: Record, price_of_cap: float) -> None:
    """At a high SINR, a user's power is in inverse proportion to its whole price."""
    if account.cap_spent > 1:
        fair_weight = account.fair_weight + account.boost
        one_layer = marginal_rate_value(account.weight, fair_weight, net.rules.fair_offset, account.nats)
        account.toll = max(account.toll, 0.3 * one_layer - price_of_cap)
    account.toll = max((account.toll + price_of_cap) * max(account.cap_spent, 0.3) ** 0.7 - price_of_cap, 0.0)


@inline
def score_accounts(net: Network) -> None:
    """Record the outcome from each user's whole rate."""
    value, min_utility, served, missed = 0.0, math.inf, 0, 0
    for account in net.accounts:
        met = account.nats >= account.guarantee_nats
        missed, account.adjusted = missed + (not met), False
        if account.nats > 0 and (met or net.rules.total_fair_weight > 0):
            value += rate_value(account.weight, account.fair_weight, net.rules.fair_offset, account.nats)
            served, min_utility = served + 1, min(min_utility, account.cache_weight * account.nats)
    net.outcome.missed = missed
    record_outcome(net, value, served, min_utility)


@inline
def record_outcome(net: Network, value: float, served: int, min_utility: float) -> None:
    """`value` is the sum of the served users' `rate_value`. The score rises and falls with the model's."""
    rules, outcome = net.rules, net.outcome
    outcome.served, outcome.min_utility = served, min_utility if served else 0.0
    if rules.total_fair_weight > 0:
        fair_mean = math.expm1(value / rules.total_fair_weight)  # in units of the offset
        outcome.score = rules.total_fair_weight * math.log1p(fair_mean / (1 + outcome.missed))
        return
    fairness = rules.fairness_weight * outcome.min_utility
    if served < rules.servable:
        fairness = min(fairness, rules.outage_penalty)
    outcome.score = value + fairness - rules.outage_penalty * (rules.users - served)
