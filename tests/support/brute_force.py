"""The best score of a tiny network, over every choice of APs and a grid of powers, by none of the solvers' code."""

from itertools import product

import numpy as np

from dpppo import Snapshot


def tiny_network(rng, **keys):
    """Two cells that hear each other well, three users and two channels."""
    gain = 10 ** rng.normal(1, 0.6, (3, 2, 1)) * rng.exponential(1, (3, 2, 2))
    rules = {"cache_weight": 1 + rng.random(3) * rng.choice([0, 2]), "max_users_per_channel": 2}
    rules["min_rate_bps"] = rng.uniform(0.5, 2.5, 3) * (rng.random(3) < 0.3)
    return Snapshot(
        gain, serving_ap=[0, 1, rng.integers(2)], noise_w=1, channel_bandwidth_hz=1, ap_power_w=2, **rules | keys
    )


def best_score(s):
    choices = product(range(s.aps), repeat=s.users) if s.choose_ap else [s.serving_ap]
    power_w = _power_grid(s)
    return max(_scores(s, np.array(serving_ap), power_w).max() for serving_ap in choices)


def _power_grid(s):
    """[users, channels, allocations]"""
    shares = [0, 0.1, 0.25, 0.5, 0.75, 1] if s.multi_channel else [0, 0.02, 0.05, *np.arange(1, 11) / 10]
    rows = [row for row in product(shares, repeat=s.channels) if sum(row) <= 1 and (s.multi_channel or not all(row))]
    chosen = np.indices([len(rows)] * s.users).reshape(s.users, -1)
    return (np.array(rows) * min(s.ap_power_w.max(), s.user_power_w))[chosen].transpose(0, 2, 1)


def _scores(s, serving_ap, power_w):
    sent_w = np.array([power_w[serving_ap == a].sum(axis=0) for a in range(s.aps)])
    seated = np.array([(power_w[serving_ap == a] > 0).sum(axis=0) for a in range(s.aps)])
    valid = (sent_w.sum(axis=1) <= s.ap_power_w[:, None] + 1e-9).all(axis=0)
    valid &= (seated <= s.max_users_per_channel).all(axis=(0, 1))
    power_w, sent_w, g = power_w[..., valid], sent_w[..., valid], []
    for u, a in enumerate(serving_ap):
        heard_w = sum(sent_w[j] * s.gain[u, j, :, None] for j in range(s.aps) if j != a) + s.noise_w
        g.append(s.gain[u, a, :, None] / heard_w / 10 ** (s.margin_db / 10))
    rates = []
    for u, a in enumerate(serving_ap):
        mates = [v for v in range(s.users) if v != u and serving_ap[v] == a]
        sinr = power_w[u] / (1 / g[u] + sum(power_w[v] * np.where(g[v] > g[u], 1, s.sic_residual) for v in mates))
        layers = np.log2(1 + np.minimum(sinr, 10 ** (s.max_sinr_db / 10))) * (sinr >= 10 ** (s.min_sinr_db / 10))
        rates.append(s.link_efficiency * layers.sum(axis=0))
    rates, weight = np.array(rates), s.cache_weight[:, None]
    short = rates < s.min_rate_bps[:, None]
    if s.proportional_fair:
        offset = 0.001 * s.channels
        fair_mean = np.exp((weight * np.log(rates + offset)).sum(axis=0) / weight.sum()) - offset
        return s.users * fair_mean / (1 + short.sum(axis=0))
    served = ~short & (rates > 0)
    fairness = s.fairness_weight * np.where(served, weight * rates, 1e30).min(axis=0)
    fairness[~served.any(axis=0)] = 0
    fairness = np.where((~served[s.servable]).any(axis=0), np.minimum(fairness, s.outage_penalty), fairness)
    return s.sum_weight * (weight * rates * served).sum(axis=0) + fairness - s.outage_penalty * (~served).sum(axis=0)
