"""Random networks with every kind of limit, and the model read literally."""

import math
from itertools import combinations, product

import numpy as np

from dpppo import Snapshot

# Each key of the practical model alone, and then all of them.
WIDER = {
    "multi_channel": {"multi_channel": 1},
    "choose_ap": {"choose_ap": 1},
    "proportional_fair": {"proportional_fair": 1},
    "link_efficiency": {"link_efficiency": 0.6},
    "max_sinr_db": {"max_sinr_db": 12},
    "sic_residual": {"sic_residual": 0.03},
    "margin_db": {"margin_db": 4},
    "practical": {"model": "practical", "choose_ap": 1, "proportional_fair": 1},
}


def random_keys(rng):
    """Any mix of them."""
    keys = {key: rng.integers(2) for key in ("multi_channel", "choose_ap", "proportional_fair")}
    maybe = {
        "link_efficiency": rng.uniform(0.2, 1),
        "max_sinr_db": rng.uniform(10, 30),
        "sic_residual": rng.choice([1e-4, 0.01, 0.2, 1]),
        "margin_db": rng.uniform(0, 10),
    }
    return keys | {key: value for key, value in maybe.items() if rng.random() < 0.5}


def random_snapshot(rng, aps=None, users=None, channels=None, **fixed):
    aps, users, channels = aps or rng.integers(1, 5), users or rng.integers(1, 15), channels or rng.integers(1, 5)
    scale, most = 10 ** rng.uniform(-12, 3), int(rng.integers(1, 5))
    gain = scale * 10 ** rng.normal(0, 1, (users, aps, channels)) * (rng.random((users, aps, channels)) > 0.1)
    if users > 1 and rng.random() < 0.3:
        gain[1] = gain[0]  # a tie
    maybe = {
        "serving_ap": rng.integers(aps, size=users),
        "external_w": scale * 0.1 * rng.exponential(size=(users, channels)),
        "cache_weight": 1 + rng.random(users) * rng.choice([0.05, 1, 5]),
        "ap_power_w": rng.uniform(0.5, 12, aps) * (rng.random(aps) > 0.1),
        "user_power_w": rng.uniform(0.1, 4),
        "min_sinr_db": rng.uniform(-10, 10),
        "min_rate_bps": rng.uniform(0, 150e3, users),
        "min_users_per_channel": rng.integers(1, most + 1),
        "outage_penalty": rng.choice([0, 1, 30]),
    }
    values = {key: value for key, value in maybe.items() if rng.random() < 0.5}
    values["sum_weight"], values["fairness_weight"] = [(1, 0), (0, 1), (1, 1), (0.2, 3)][rng.integers(4)]
    values |= {"noise_w": scale * 10 ** rng.uniform(-4, 0), "max_users_per_channel": most}
    return Snapshot(gain, **values | fixed)


def literal_rates(s, channel_power_w, serving_ap):
    def quality(u, h):
        a, others = serving_ap[u], [v for v in range(s.users) if serving_ap[v] != serving_ap[u]]
        sent_w = {j: sum(channel_power_w[v, h] for v in others if serving_ap[v] == j) for j in range(s.aps) if j != a}
        heard_w = sum(power_w * s.gain[u, j, h] for j, power_w in sent_w.items()) + s.external_w[u, h] + s.noise_w
        return s.gain[u, a, h] / heard_w / 10 ** (s.margin_db / 10)

    rates = [0.0] * s.users
    for h in range(s.channels):
        power_w = channel_power_w[:, h]
        g = {u: quality(u, h) for u in range(s.users) if power_w[u] > 0}
        for u in g:
            mates = [v for v in g if v != u and serving_ap[v] == serving_ap[u]]
            stronger = [v for v in mates if g[v] > g[u] or (g[v] == g[u] and v < u)]
            weaker_w = sum(power_w[v] for v in mates if v not in stronger)
            sinr = power_w[u] * g[u] / (1 + g[u] * (sum(power_w[stronger]) + s.sic_residual * weaker_w))
            if sinr >= 10 ** (s.min_sinr_db / 10):
                top = 10 ** (s.max_sinr_db / 10)
                rates[u] += s.link_efficiency * s.channel_bandwidth_hz * math.log2(1 + min(sinr, top))
    return [
        rate if s.proportional_fair or rate >= least else 0.0 for rate, least in zip(rates, s.min_rate_bps, strict=True)
    ]


def literal_score(s, rates):
    if s.proportional_fair:
        offset = 0.001 * s.channels * s.channel_bandwidth_hz
        mean_log = sum(w * math.log(rate + offset) for w, rate in zip(s.cache_weight, rates, strict=True))
        fair_mean = math.exp(mean_log / sum(s.cache_weight)) - offset
        return s.users * fair_mean / (1 + sum(rate < least for rate, least in zip(rates, s.min_rate_bps, strict=True)))
    weighted = [w * rate for w, rate in zip(s.cache_weight, rates, strict=True) if rate > 0]
    unserved = s.users - len(weighted)
    fairness, penalty = s.fairness_weight * min(weighted, default=0), s.outage_penalty * s.channel_bandwidth_hz
    if fairness > penalty and any(rate == 0 and is_servable(s, u) for u, rate in enumerate(rates)):
        fairness = penalty
    return s.sum_weight * sum(weighted) + fairness - penalty * unserved


def is_servable(s, u):
    """Whether it is served when no one else has any power, on some set of channels, by the best split of a budget."""
    sets = [
        held
        for size in range(s.channels if s.multi_channel else 1)
        for held in combinations(range(s.channels), size + 1)
    ]
    for ap, held in product(range(s.aps) if s.choose_ap else [s.serving_ap[u]], map(list, sets)):
        snr = s.gain[u, ap, held] / (s.external_w[u, held] + s.noise_w) / 10 ** (s.margin_db / 10)
        budget_w, power_w = min(s.ap_power_w[ap], s.user_power_w), np.zeros((s.users, s.channels))
        if not snr.all() or (s.min_sinr / snr).sum() > budget_w:
            continue
        low, high = 0, budget_w + 1 / snr.min()
        for _ in range(60):
            level = (low + high) / 2
            split_w = np.clip(level * snr - 1, s.min_sinr * (1 + 1e-12), s.max_sinr) / snr
            low, high = (level, high) if split_w.sum() <= budget_w else (low, level)
        power_w[u, held] = split_w
        if literal_rates(s, power_w, np.full(s.users, ap))[u] >= max(s.min_rate_bps[u], 1e-300):
            return True
    return False


def assert_valid(s, result, least_users=None):
    by_channel_w, serving_ap, channel = result.channel_power_w, result.serving_ap, result.channel
    power_w = by_channel_w.sum(axis=1)
    assert np.isfinite(by_channel_w).all() and (by_channel_w >= 0).all() and (power_w[channel < 0] == 0).all()
    assert np.array_equal(power_w, result.power_w) and (power_w <= s.user_power_w * (1 + 1e-6)).all()
    assert np.array_equal(by_channel_w[np.arange(s.users), channel], by_channel_w.max(axis=1))
    assert s.choose_ap or np.array_equal(serving_ap, s.serving_ap)
    assert s.multi_channel or (np.count_nonzero(by_channel_w, axis=1) <= 1).all()
    least = least_users or (1 if s.multi_channel else s.min_users_per_channel)
    for a in range(s.aps):
        mine = serving_ap == a
        assert power_w[mine].sum() <= s.ap_power_w[a] * (1 + 1e-6)
        for h in range(s.channels):
            count = (mine & ((channel == h) | (by_channel_w[:, h] > 0))).sum()
            assert count == 0 or min(least, mine.sum()) <= count <= s.max_users_per_channel
