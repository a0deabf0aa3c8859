"""The most that a user could get with the network to itself."""

from __future__ import annotations

import numpy as np

from dpppo.core.arrays import Floats, Ints
from dpppo.core.jit import exact, inline
from dpppo.radio import link
from dpppo.radio.snapshot import SLACK, Snapshot

_layer_nats = inline(link.layer_nats)


def rate_alone_bps(s: Snapshot, users: Ints) -> Floats:
    """With the whole budget, or its cap, of the best AP that it may use, on as many channels as it may hold."""
    most_w = np.minimum(s.ap_power_w, s.user_power_w)
    nats = np.zeros(len(users))
    for i, u in enumerate(users):
        aps = slice(None) if s.choose_ap else slice(s.serving_ap[u], s.serving_ap[u] + 1)
        snr = s.gain[u, aps] * most_w[aps, None] / ((s.external_w[u] + s.effective_noise_w) * s.margin)
        best_snr = snr.max(axis=1)
        for a in np.argsort(-best_snr):
            held = s.channels if s.multi_channel else 1
            if held * link.layer_nats(best_snr[a] / held, 0.0, s.max_sinr) <= nats[i]:
                break
            best_first = -np.sort(-snr[a])[:held]
            nats[i] = max(nats[i], _most_nats(best_first, s.min_sinr * (1 - SLACK), s.max_sinr))
    return nats * s.bps_per_nat


@exact
def _most_nats(snr: Floats, min_sinr: float, max_sinr: float) -> float:
    """Of one unit of power. Using one more channel pays up to some number, and never after it."""
    low, high = 1, len(snr)
    while low < high:
        count = (low + high) // 2
        if _water_fill(snr[: count + 1], min_sinr, max_sinr) > _water_fill(snr[:count], min_sinr, max_sinr):
            low = count + 1
        else:
            high = count
    return _water_fill(snr[:low], min_sinr, max_sinr)


@exact
def _water_fill(snr: Floats, min_sinr: float, max_sinr: float) -> float:
    """With every channel at `min_sinr` or more. It is 0 if the power doesn't reach."""
    floor_power = 0.0
    for one in snr:
        floor_power += min_sinr / one
    if not floor_power <= 1:
        return 0.0
    low, high = 0.0, 1 + (1 / snr[-1] - 1 / snr[0])  # the best channel's power, if it had no limits
    while high - low > 1e-12 * max(low, 1e-20):
        middle, power = (low + high) / 2, 0.0
        for one in snr:
            power += min(max((middle + (1 / snr[0] - 1 / one)) * one, min_sinr), max_sinr) / one
        low, high = (middle, high) if power <= 1 else (low, middle)
    nats = 0.0
    for one in snr:
        nats += _layer_nats(max((low + (1 / snr[0] - 1 / one)) * one, min_sinr), min_sinr, max_sinr)
    return nats
