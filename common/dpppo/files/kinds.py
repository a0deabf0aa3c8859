"""The five kinds of value that describe a link: what each can be, and its linear gain."""

from __future__ import annotations

import numpy as np

from dpppo.core.arrays import Bools, Floats
from dpppo.core.errors import InputError
from dpppo.files.options import Kind

RECEIVED = ("rsrp_dbm", "rssi_dbm")
UNHEARD_DBM = -200  # no receiver hears this little, so files use it for "not heard"
_USUAL = {
    "gain": (1e-30, 1e-3),
    "gain_db": (-250, -20),
    "path_loss_db": (30, 250),
    "rsrp_dbm": (-199, -20),
    "rssi_dbm": (-199, -20),
}
RULES = {
    "gain": "a linear gain is never negative. Is it gain_db, or received power in dBm?",
    "gain_db": "a gain in dB is negative. Is it linear, or path_loss_db?",
    "path_loss_db": "a path loss is at least 10 dB. Is it gain, gain_db or rssi_dbm?",
    "rsrp_dbm": "received power is under 0 dBm.",
    "rssi_dbm": "received power is under 0 dBm.",
}


def in_watts(noise_w: float | None) -> bool:
    """Whether the noise is a real receiver's. Beside a larger one, such as 1, gains may be on any scale."""
    return noise_w is None or noise_w < 1e-9


def impossible(kind: Kind, values: Floats, physical: bool) -> Bools:
    """Where the values break the kind's entry in `RULES`."""
    if kind == "gain":
        return values < 0
    if kind in RECEIVED:
        return values >= 0
    return (values >= 0 if kind == "gain_db" else values < 10) & physical


def usual(kind: Kind, values: Floats, physical: bool) -> Bools:
    """Where the values are like a real link's."""
    if not physical and kind not in RECEIVED:
        return np.isfinite(values) & ~impossible(kind, values, physical)
    low, high = _USUAL[kind]
    return (low <= values) & (values <= high)


def linear_gain(kind: Kind, values: Floats) -> Floats:
    """Received power must already be relative to what was sent."""
    if kind == "gain":
        return values
    return 10 ** (np.minimum(-values if kind == "path_loss_db" else values, 2000) / 10)


def refuse_losses_as_gains(gain: Floats) -> None:
    """Only for gains beside a noise that is `in_watts`."""
    heard = gain[gain > 0]
    if heard.size and 20 <= heard.min() <= heard.max() <= 300:
        raise InputError(
            f"gain runs from {heard.min():g} to {heard.max():g}, like a path loss in dB. If it is one, add "
            "--values path_loss_db and if it is linear and relative to the noise, --set noise_w=1"
        )
