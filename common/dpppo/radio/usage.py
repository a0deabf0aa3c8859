"""What an allocation gives each user and takes of each AP, in an engineer's units."""

from __future__ import annotations

import numpy as np

from dpppo.core.arrays import Floats, Ints
from dpppo.radio.rates import layers_of
from dpppo.radio.result import Allocation
from dpppo.radio.snapshot import Snapshot

_RATE_UNITS = {"Mbit/s": 1e6, "kbit/s": 1e3}


def dbm(power_w: Floats) -> Floats:
    """NaN where there is no power."""
    return np.asarray(10 * np.log10(np.where(power_w > 0, power_w, np.nan)) + 30)


def rate_unit(rate_bps: float) -> tuple[str, float]:
    """The unit that suits a rate, and its size in bit/s."""
    return next(((unit, size) for unit, size in _RATE_UNITS.items() if rate_bps >= size), ("bit/s", 1.0))


def rate_text(rate_bps: float) -> str:
    unit, size = rate_unit(rate_bps)
    return f"{rate_bps / size:,.2f} {unit}"


def sinr_db(s: Snapshot, allocation: Allocation) -> tuple[Floats, Floats]:
    """[users]: the mean in dB over a user's channels, and the lowest. NaN for a user with no power."""
    layers = layers_of(s, allocation.channel_power_w, allocation.serving_ap)
    layer_db = 10 * np.log10(np.maximum(layers.sinr, 1e-30))
    count, lowest_db = np.bincount(layers.user, minlength=s.users), np.full(s.users, np.nan)
    np.fmin.at(lowest_db, layers.user, layer_db)
    return np.bincount(layers.user, layer_db, s.users) / np.where(count > 0, count, np.nan), lowest_db


def sent_w(s: Snapshot, allocation: Allocation) -> Floats:
    """[APs, channels]"""
    total_w = np.zeros((s.aps, s.channels))
    np.add.at(total_w, allocation.serving_ap, allocation.channel_power_w)
    return total_w


def users_on_channels(s: Snapshot, allocation: Allocation) -> Ints:
    """[APs, channels]: those with power there."""
    user, channel = np.nonzero(allocation.channel_power_w)
    count = np.bincount(allocation.serving_ap[user] * s.channels + channel, minlength=s.aps * s.channels)
    return count.reshape(s.aps, s.channels)
