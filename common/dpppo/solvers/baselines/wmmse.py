"""The usual baseline of papers: one user a channel, with scheduling and WMMSE power control in alternation.

For single antennas, and with a link's own gain as 1, the weighted minimum mean square error (WMMSE) update is
√p ← weight·√p / (noise × (its own sensitivity + its harm + the budget's price)).
At a high SINR that moves the power by a part in SINR, so each step is taken that many times over.
"""

from __future__ import annotations

import math

import numpy as np

from dpppo.core.arrays import Records, record_type
from dpppo.core.jit import entry, inline
from dpppo.radio.decision import Decision
from dpppo.solvers.baselines.ofdma import one_user_a_channel, schedule, spread_power_evenly
from dpppo.solvers.cell.accounts import marginal_rate_value, set_layer
from dpppo.solvers.cell.channel import load_cell
from dpppo.solvers.cell.network import DEAF, Network, layer_nats, pick, power_budget
from dpppo.solvers.cell.power import harm, send
from dpppo.solvers.coordination.solution import Solution

ALTERNATIONS, STEPS = 20, 4
MOST_STARTS, GAINS_FOR_ALL_STARTS = 8, 300_000
LINK = record_type(user=np.int64, power=float, worth=float, cost=float, stride=float, least=float, most=float)


def wmmse(first: Solution) -> Decision:
    """The best of several starts: even power with the snapshot's APs, then with APs that share the load, or random."""
    s, best = first.snapshot, first
    starts = max(2, min(MOST_STARTS, GAINS_FOR_ALL_STARTS // s.gain.size))
    first.watch.planned_turns = starts * (ALTERNATIONS + 6) * first.cells
    for start in range(starts):
        solution = first.afresh()
        one_user_a_channel(solution)
        spread_power_evenly(solution)
        if start > 1:
            given = solution.working.channels["given_power"]
            given *= first.rng.random(given.shape) ** 2
        if start and s.choose_ap and s.multi_channel:
            with solution.in_all_cells():
                schedule(solution)
        _alternate(solution)
        best = solution if solution.score >= best.score else best
    best.raise_minimum(price_harm=False)
    return best.decision()


def _alternate(solution: Solution) -> None:
    links = np.zeros(solution.channels, LINK)
    schedule(solution)
    for _ in range(ALTERNATIONS):
        _control_power(solution.working, links)
        solution.rounds(1, price_harm=False)


@entry
def _control_power(networks: Network, links: Records) -> None:
    net = pick(networks, 0)
    for _ in range(STEPS):
        for a in range(len(net.cells)):
            if net.watch.stopped:
                return
            _load_links(net, a, links)
            _apply(net, a, links, _budget_price(net, links))


@inline
def _load_links(net: Network, a: int, links: Records) -> None:
    load_cell(net, a, net.rules.headroom)
    for h, link in enumerate(links):
        link.user, link.power = -1, net.channels[a, h].power
        if net.groups[h].count == 0 or link.power == 0:
            continue
        link.user, noise = net.seats[h, 0].user, net.seats[h, 0].noise
        user = net.users[link.user]
        account, sinr, price = net.accounts[user.index], link.power / noise, harm(net, a, h)
        weight = marginal_rate_value(
            user.weight, account.fair_weight + account.boost, net.rules.fair_offset, account.nats
        )
        link.worth, link.cost = weight / noise, weight * sinr / (noise + link.power) + price
        link.stride = 2 * max((1 + min(sinr, 1e9)) / 3, 1.0)
        link.most = min(user.power_cap, net.rules.max_sinr * noise)
        # Down to its floor and no further, as long as it is worth its harm there.
        link.least = user.floor_sinr * noise if price * user.floor_sinr * noise < user.floor_value else 0.0


@inline
def _new_power(link: Records, budget_price: float) -> float:
    if link.user < 0:
        return 0.0
    log_step = min(link.stride * math.log(link.worth / (link.cost + budget_price)), 1.0)
    return min(max(link.power * math.exp(log_step), link.least), link.most)  # type: ignore[no-any-return]


@inline
def _power_at(links: Records, budget_price: float) -> float:
    power = 0.0
    for link in links:
        power += _new_power(link, budget_price)
    return power


@inline
def _budget_price(net: Network, links: Records) -> float:
    if _power_at(links, 0.0) <= power_budget(net):
        return 0.0
    low, high = 1 / DEAF, DEAF
    for _ in range(20):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if _power_at(links, middle) > power_budget(net) else (low, middle)
    return high


@inline
def _apply(net: Network, a: int, links: Records, budget_price: float) -> None:
    fitting = min(power_budget(net) / max(_power_at(links, budget_price), 1e-300), 1.0)  # the floors may not fit
    for h, link in enumerate(links):
        power = net.channels[a, h].given_power = _new_power(link, budget_price) * fitting
        send(net, a, h, power)
        if link.user >= 0:
            noise = net.noise[h, link.user]
            sensitivity = link.worth * power / (noise + power)
            if power >= link.most:  # more noise would cost it only the power to make up for it
                sensitivity = min(sensitivity, (harm(net, a, h) + budget_price) * power / noise)
            net.sensitivity[h, link.user] = min(sensitivity, DEAF)
            nats = layer_nats(power / noise, 0.0, net.rules.max_sinr)
            if net.rules.multi_channel:
                set_layer(net, h, link.user, power, nats)
            else:
                net.accounts[net.users[link.user].index].nats = nats
