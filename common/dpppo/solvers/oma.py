"""The yardstick for NOMA itself: the same channels, but each user takes an orthogonal share of its channel.

With share s and power p, rate = B₀·s·log2(1 + p·G/s), and the floor is the rate that NOMA's floors give. At the best
split of a channel all users would save the same power from a little more share. That one number fixes every user's
spectral efficiency, floors fix the shares, and what is left goes to the user who makes the most of it.
"""

from __future__ import annotations

import math

import numpy as np

from dpppo.arrays import Bools, Floats, Ints, Records
from dpppo.jit import entry, inline, kernel
from dpppo.radio.rates import SLACK, channel_quality
from dpppo.radio.result import Allocation
from dpppo.radio.snapshot import Snapshot

ROUNDS = 60
_LINK = np.dtype(
    [
        (name, float)
        for name in ("noise_w", "weight", "floor_nats", "price", "least_saving", "saving", "share", "power_w")
    ]
)


def oma(snapshot: Snapshot, channel: Ints) -> Allocation:
    """Shares, powers and admission for the given channels, with each cell paying for its harm as in `search`."""
    best = _coordinate(snapshot, channel, channel >= 0, 0.0)
    first_step = step = 0.1 * _min_utility(snapshot, best)
    while snapshot.fairness_weight and step > 2e-3 * _min_utility(snapshot, best) > 0:
        trial = _coordinate(snapshot, channel, best.served, _min_utility(snapshot, best) + step)
        if trial.score_bps > best.score_bps:
            best, step = trial, 2 * step
        elif step == first_step and snapshot.sum_weight >= snapshot.fairness_weight:
            break
        else:
            step /= 3
    return best


def _min_utility(s: Snapshot, allocation: Allocation) -> float:
    utilities = (s.cache_weight * allocation.rate_bps)[allocation.served] * math.log(2) / s.channel_bandwidth_hz
    return float(utilities.min()) if len(utilities) else 0.0


def _coordinate(s: Snapshot, channel: Ints, admitted: Bools, min_utility: float) -> Allocation:
    seated = np.flatnonzero(admitted)
    users = seated[np.lexsort((channel[seated], s.serving_ap[seated]))]
    ap, h = s.serving_ap[users], channel[users]
    bounds = np.append(np.flatnonzero(np.diff(ap * s.channels + h, prepend=-1)), len(users))
    cell_bounds = np.searchsorted(ap[bounds[:-1]], np.arange(s.aps + 1))
    relative_gain = s.gain[users, :, h] / np.maximum(s.gain[users, ap, h], 1e-300)[:, None]
    relative_gain[np.arange(len(users)), ap] = 0
    qos_nats, on_channel = np.log1p(s.floor_sinr), np.eye(s.channels)[h] if s.aps > 1 else None
    links = np.zeros(len(users), _LINK)
    links["weight"] = max(s.sum_weight, 1e-9 * s.fairness_weight) * s.cache_weight[users]
    links["floor_nats"] = np.maximum(qos_nats, min_utility / s.cache_weight)[users] * (1 + 1e-9)
    power_w, share, sensitivity = np.zeros(s.users), np.zeros(s.users), np.zeros(len(users))
    best = Allocation.from_rates(s, channel, power_w.copy(), np.zeros(s.users))
    for turn in range(ROUNDS + 1 if s.aps > 1 else 2):
        quality = channel_quality(s.gain, s.serving_ap, s.external_w, s.noise_w, channel, power_w)
        nats = share * np.log1p(power_w * quality / np.maximum(share, 1e-300))
        rate_bps = nats * (nats >= qos_nats * (1 - SLACK)) * s.channel_bandwidth_hz / math.log(2)
        best = max(best, Allocation.from_rates(s, channel, power_w.copy(), rate_bps), key=lambda a: a.score_bps)
        headroom = 1 + 0.05 * 0.9**turn * (s.aps > 1)  # cells move at once, so each plans for a little more noise
        links["noise_w"] = headroom / np.maximum(quality[users], 1e-100)
        if on_channel is not None:
            links["price"] += 0.5 * ((relative_gain.T @ (sensitivity[:, None] * on_channel))[ap, h] - links["price"])
        penalty = s.outage_penalty * math.log(2) if turn >= 8 or s.aps == 1 else math.inf  # prices settle first
        _solve_cells(links, bounds, cell_bounds, s.ap_power_w, s.user_power_w, penalty, sensitivity)
        power_w[users], share[users] = links["power_w"], links["share"]
    return best


@entry
def _solve_cells(
    links: Records, bounds: Ints, cell_bounds: Ints, budget_w: Floats, cap_w: float, penalty: float, sensitivity: Floats
) -> None:
    """A link whose floor is 0 has been dropped for good."""
    for a in range(len(budget_w)):
        groups = bounds[cell_bounds[a] : cell_bounds[a + 1] + 1]
        while True:
            for g in range(len(groups) - 1):
                _find_least_saving(links[groups[g] : groups[g + 1]])
            low, high = 1e-6 / (budget_w[a] + 1e-30), 1e12 / (budget_w[a] + 1e-30)
            for _ in range(40 if _spend(links, groups, low, cap_w) > budget_w[a] else 0):
                middle = math.sqrt(low * high)
                low, high = (middle, high) if _spend(links, groups, middle, cap_w) > budget_w[a] else (low, middle)
            budget_price = low if _spend(links, groups, low, cap_w) <= budget_w[a] else high
            affordable = _spend(links, groups, budget_price, cap_w) <= budget_w[a]
            worst, worst_net = -1, 0.0 if affordable else math.inf
            for i in range(groups[0], groups[-1]):
                link = links[i]
                price = link.price + budget_price
                sensitivity[i] = min(price * link.power_w / link.noise_w, 1e100)
                cost = price * (link.power_w + link.share * link.saving)
                nats = link.share * math.log1p(link.power_w / (link.noise_w * link.share + 1e-300))
                net = -cost if not affordable else link.weight * nats + penalty - cost
                net = -math.inf if nats < link.floor_nats * (1 - 1e-9) else net
                if link.floor_nats > 0 and net < worst_net:
                    worst, worst_net = i, net
            if worst < 0:
                break
            links[worst].floor_nats = 0.0


@inline
def _efficiency(saving: float) -> float:
    """The nats ρ for each unit of share at which more share saves this much power: e^ρ(ρ − 1) + 1, over the noise."""
    nats = min(math.sqrt(2 * saving), 1 + math.log1p(saving))
    for _ in range(6 if saving > 1e-8 else 0):
        nats -= (nats - 1 + (1 - saving) * math.exp(-nats)) / nats
    return nats


@kernel
def _find_least_saving(group: Records) -> None:
    """The saving at which the floors' shares just fill the channel."""
    low, high = 1e-150, 1e250
    for _ in range(44):
        middle, shares = math.sqrt(low) * math.sqrt(high), 0.0
        for link in group:
            shares += link.floor_nats / _efficiency(min(middle / link.noise_w, 1e250)) if link.floor_nats else 0.0
        low, high = (middle, high) if shares > 1 else (low, middle)
    for link in group:
        link.least_saving = high


@kernel
def _spend(links: Records, groups: Ints, budget_price: float, cap_w: float) -> float:
    total_w = 0.0
    for g in range(len(groups) - 1):
        group = links[groups[g] : groups[g + 1]]
        head, head_saving, left = -1, -1.0, 1.0
        for i, link in enumerate(group):
            level_w = link.weight / (link.price + budget_price)
            saving = level_w * (math.log(level_w / link.noise_w) - 1) + link.noise_w if level_w > link.noise_w else 0.0
            if link.floor_nats and saving > head_saving:
                head, head_saving = i, saving
        for link in group:
            link.saving = max(head_saving, link.least_saving)
            link.share = link.floor_nats and link.floor_nats / _efficiency(min(link.saving / link.noise_w, 1e250))
            left -= link.share
        for i, link in enumerate(group):
            density_w = link.noise_w * math.expm1(link.floor_nats / link.share) if link.share else 0.0
            link.share += left if i == head else 0.0
            link.power_w = min(link.share * density_w, cap_w)
            total_w += link.power_w
    return total_w
