"""One time slot of a network, checked once so that everything downstream can trust it."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dpppo.core.arrays import Bools, Floats, Ints
from dpppo.core.errors import InputError, unknown
from dpppo.radio.link import NATS_PER_BIT, sinr_for
from dpppo.radio.models import WEIGHTED_SCORE_KEYS, model_defaults

MAX_LINKS = 2**28  # users × APs × channels: 2 GiB of gains
MAX_CHANNELS = 10_000
MAX_SNAPSHOTS = 200_000
PER_SNAPSHOT_KEYS = ("gain", "serving_ap", "external_w", "cache_weight")
SCALAR_KEYS = (
    "noise_w",
    "channel_bandwidth_hz",
    "ap_power_w",
    "user_power_w",
    "min_sinr_db",
    "min_rate_bps",
    "min_users_per_channel",
    "max_users_per_channel",
    "sum_weight",
    "fairness_weight",
    "outage_penalty",
    "multi_channel",
    "choose_ap",
    "proportional_fair",
    "link_efficiency",
    "max_sinr_db",
    "sic_residual",
    "margin_db",
)
KEYS = PER_SNAPSHOT_KEYS + SCALAR_KEYS
SWITCHES = ("multi_channel", "choose_ap", "proportional_fair")
WEIGHTED_SCORE_DEFAULTS = {"sum_weight": 1.0, "fairness_weight": 1.0, "outage_penalty": 3.0}
SLACK = 1e-6  # relative, in every comparison with a cap or a floor
FAIR_OFFSET = 0.001  # bit/s/Hz over the whole band
_LARGEST_SNR = 1e280
_LARGEST = 1e100  # products of three inputs stay finite


class Snapshot:
    """Gains, budgets and rules for `users` × `aps` × `channels`. docs/model.md describes every key.

    A scalar given for an array applies to all its entries. A snapshot is read-only: `replace` makes a new one.
    Keys that are None take their defaults, some of which depend on `model`. Infinity lifts `max_sinr_db`.
    """

    def __init__(
        self,
        gain: ArrayLike,
        *,
        serving_ap: ArrayLike | None = None,
        external_w: ArrayLike = 0.0,
        cache_weight: ArrayLike = 1.0,
        noise_w: float = 1e-13,
        channel_bandwidth_hz: float = 50e3,
        ap_power_w: ArrayLike = 12.0,
        user_power_w: float | None = None,
        min_sinr_db: float | None = None,
        min_rate_bps: ArrayLike = 0.0,
        min_users_per_channel: int = 1,
        max_users_per_channel: int | None = None,
        sum_weight: float | None = None,
        fairness_weight: float | None = None,
        outage_penalty: float | None = None,
        model: str = "paper",
        multi_channel: bool | None = None,
        choose_ap: bool | None = None,
        proportional_fair: bool | None = None,
        link_efficiency: float | None = None,
        max_sinr_db: float | None = None,
        sic_residual: float | None = None,
        margin_db: float | None = None,
    ) -> None:
        given = {key: value for key, value in locals().items() if value is not None}
        rules = WEIGHTED_SCORE_DEFAULTS | model_defaults(model, given) | given
        self.gain = _gains(gain)
        users, aps, channels = self.gain.shape
        self.users: int = users
        self.aps: int = aps
        self.channels: int = channels
        self.external_w = _array("external_w", external_w, {"users": users, "channels": channels})
        self.cache_weight = _array("cache_weight", cache_weight, {"users": users}, positive=True)
        self.ap_power_w = _array("ap_power_w", ap_power_w, {"APs": aps})
        self.min_rate_bps = _array("min_rate_bps", min_rate_bps, {"users": users})
        self.serving_ap: Ints = self.strongest_ap if serving_ap is None else _serving_aps(serving_ap, users, aps)
        self.noise_w = _scalar("noise_w", noise_w, positive=True)
        self.channel_bandwidth_hz = _scalar("channel_bandwidth_hz", channel_bandwidth_hz, positive=True)
        self.user_power_w = _limit("user_power_w", user_power_w, positive=True)
        self.min_sinr_db = _scalar("min_sinr_db", rules["min_sinr_db"], signed=True)
        self.max_sinr_db = _limit("max_sinr_db", rules["max_sinr_db"], signed=True)
        self.min_users_per_channel = _count("min_users_per_channel", min_users_per_channel)
        self.max_users_per_channel = _count("max_users_per_channel", rules["max_users_per_channel"])
        self.sum_weight = _scalar("sum_weight", rules["sum_weight"])
        self.fairness_weight = _scalar("fairness_weight", rules["fairness_weight"])
        self.outage_penalty = _scalar("outage_penalty", rules["outage_penalty"])
        self.multi_channel = _switch("multi_channel", rules["multi_channel"])
        self.choose_ap = _switch("choose_ap", rules["choose_ap"])
        self.proportional_fair = _switch("proportional_fair", rules["proportional_fair"])
        self.link_efficiency = _scalar("link_efficiency", rules["link_efficiency"], positive=True)
        self.sic_residual = _scalar("sic_residual", rules["sic_residual"], signed=True)
        self.margin_db = _scalar("margin_db", rules["margin_db"])
        for key in (*PER_SNAPSHOT_KEYS, "ap_power_w", "min_rate_bps"):
            getattr(self, key).flags.writeable = False
        self._require_consistent()

    def _require_consistent(self) -> None:
        if abs(self.min_sinr_db) > 200:
            raise InputError(f"min_sinr_db is {self.min_sinr_db:g}, outside ±200 dB: is it linear, not dB?")
        if self.max_sinr_db < self.min_sinr_db:
            raise InputError(f"max_sinr_db ({self.max_sinr_db:g}) is under min_sinr_db ({self.min_sinr_db:g}).")
        if not 1e-3 <= self.link_efficiency <= 1:
            raise InputError(f"link_efficiency is {self.link_efficiency:g}, and must be a share from 0.001 to 1.")
        if not 0 <= self.sic_residual <= 1:
            raise InputError(f"sic_residual is {self.sic_residual:g}, and must be a share from 0 to 1: −20 dB is 0.01.")
        if self.margin_db > 200:
            raise InputError(f"margin_db is {self.margin_db:g}, and must be from 0 to 200.")
        if self.least_users > self.max_users_per_channel:
            raise InputError(
                f"min_users_per_channel ({self.min_users_per_channel}) is above "
                f"max_users_per_channel ({self.max_users_per_channel})."
            )
        if self.sum_weight == self.fairness_weight == 0:
            raise InputError("sum_weight and fairness_weight are both 0, which leaves no rate to maximise.")

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Snapshot:
        """The constructor, with an `InputError` for an unknown or missing key."""
        for key in values:
            if key not in KEYS and key != "model":
                raise unknown("snapshot key", key, KEYS)
        if "gain" not in values:
            raise InputError("A snapshot needs the key 'gain', of shape [users, APs, channels].")
        return cls(**values)

    def agrees_with(self, other: Snapshot, keys: Iterable[str] = KEYS) -> bool:
        return all(np.array_equal(getattr(self, key), getattr(other, key)) for key in keys)

    def to_dict(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in KEYS}

    def replace(self, **changes: Any) -> Snapshot:
        """A copy with some keys changed. Users keep their APs. `model` resets all the keys of its column."""
        kept = self.to_dict()
        if "model" in changes:
            kept |= model_defaults(changes["model"], changes)
        elif any(changes.get(key) is not None for key in WEIGHTED_SCORE_KEYS):
            kept["proportional_fair"] = False
        return Snapshot.from_dict(kept | changes)

    @property
    def min_sinr(self) -> float:
        return float(10 ** (self.min_sinr_db / 10))

    @property
    def max_sinr(self) -> float:
        return float(10 ** (self.max_sinr_db / 10)) if self.max_sinr_db < 3000 else math.inf

    @property
    def margin(self) -> float:
        return float(10 ** (self.margin_db / 10))

    @property
    def bps_per_nat(self) -> float:
        """What a modem makes of a nat of Shannon's rate on one channel."""
        return self.link_efficiency * self.channel_bandwidth_hz / NATS_PER_BIT

    @property
    def fair_offset_bps(self) -> float:
        return FAIR_OFFSET * self.channels * self.channel_bandwidth_hz

    @property
    def least_users(self) -> int:
        """On a channel in use. Where users hold many channels, there is no such rule."""
        return 1 if self.multi_channel else self.min_users_per_channel

    def guarantee_met(self, rate_bps: Floats) -> Bools:
        return rate_bps >= self.min_rate_bps * (1 - SLACK)

    @property
    def floor_sinr(self) -> Floats:
        """[users]: the SINR that meets both `min_sinr_db` and `min_rate_bps` on one channel."""
        return np.maximum(self.min_sinr, sinr_for(np.minimum(self.min_rate_bps / self.bps_per_nat, 350)))

    @cached_property
    def strongest_ap(self) -> Ints:
        """[users]: by mean gain × budget."""
        return np.asarray((self.gain.mean(axis=2) * self.ap_power_w).argmax(axis=1))

    @property
    def can_send(self) -> bool:
        """Whether any user may use an AP that has power."""
        return bool((self.ap_power_w if self.choose_ap else self.ap_power_w[self.serving_ap]).any())

    @property
    def own_gain(self) -> Floats:
        """[users, channels]: from each user's own AP."""
        return self.gain[np.arange(self.users), self.serving_ap]

    @cached_property
    def effective_noise_w(self) -> float:
        """`noise_w`, unless it is so near 0 that a ratio to it would overflow."""
        usable_gain = self.gain if self.choose_ap else self.own_gain
        return max(self.noise_w, float(usable_gain.max() * max(self.ap_power_w.max(), 1)) / _LARGEST_SNR)

    @cached_property
    def servable(self) -> Bools:
        """[users]: whether the user could meet its floors with the network to itself."""
        most_w, noise_w = np.minimum(self.ap_power_w, self.user_power_w), self.external_w + self.effective_noise_w
        if self.choose_ap:
            signal_w = (self.gain * most_w[:, None]).max(axis=1)
        else:
            signal_w = self.own_gain * most_w[self.serving_ap, None]
        best_sinr = np.minimum((signal_w / noise_w).max(axis=1) / self.margin, self.max_sinr)
        servable: Bools = best_sinr >= self.floor_sinr * (1 - SLACK)
        if self.multi_channel and len(short := np.flatnonzero(~servable & (self.min_rate_bps > 0))):
            from dpppo.radio.alone import rate_alone_bps  # it needs numba, which a reader of snapshots may not

            servable[short] = rate_alone_bps(self, short) >= self.min_rate_bps[short] * (1 - SLACK)
        return servable

    @property
    def heard(self) -> Bools:
        """[users]: whether any AP reaches the user at all."""
        return np.asarray(self.gain.any(axis=(1, 2)))

    @property
    def users_without_seat(self) -> int:
        """How many users outnumber the seats on their AP's channels, so that no method can serve them."""
        seats = self.channels * self.max_users_per_channel
        if self.choose_ap:
            return max(self.users - seats * self.aps, 0)
        return int(np.maximum(np.bincount(self.serving_ap) - seats, 0).sum())

    def __repr__(self) -> str:
        return f"Snapshot(users={self.users}, aps={self.aps}, channels={self.channels})"


def require_snapshot(given: object) -> Snapshot:
    if not isinstance(given, Snapshot):
        raise InputError(
            f"A Snapshot is needed, not {type(given).__name__}: take one of dpppo.load(path).snapshots or of "
            "dpppo.simulate(), or make one with dpppo.Snapshot(gain)."
        )
    return given


def as_array(key: str, value: object) -> NDArray[Any]:
    try:
        array = np.asarray(value)
    except ValueError:
        raise InputError(f"{key} has rows of different lengths.") from None
    if array.dtype.kind == "b" and key in SWITCHES:
        return array.astype(np.int64)
    if array.dtype.kind == "c":
        raise InputError(f"{key} is complex: give the power, abs(h)**2, not the channel coefficient.")
    if array.dtype.kind not in "iuf":
        raise InputError(f"{key} must be numeric.")
    return array


def _numbers(key: str, value: object, *, positive: bool = False, signed: bool = False) -> Floats:
    array = as_array(key, value)
    if array.size > MAX_LINKS:
        raise InputError(f"{key} has {array.size:,} entries, and the limit is {MAX_LINKS:,}.")
    if array.size == 0:
        raise InputError(f"{key} is empty: its shape is {list(array.shape)}.")
    array = np.array(array, dtype=np.float64, order="C")
    low, high = (array.min(), array.max()) if array.ndim else (array.item(),) * 2
    if not -_LARGEST < low <= high < _LARGEST:
        raise InputError(f"{_first(key, array, ~(np.abs(array) < _LARGEST))}, and must be finite and under 1e100.")
    if not signed and (low < 0 or (positive and low == 0)):
        in_decibels = low < 0 and (key == "gain" or key.endswith("_w"))
        hint = f": is it in {'dB, not linear' if key == 'gain' else 'dBm, not watts'}?" if in_decibels else "."
        raise InputError(
            f"{_first(key, array, array == low)}, and must be {'above' if positive else 'at least'} 0{hint}"
        )
    return array


def _first(key: str, array: Floats, faulty: Any) -> str:
    index = [int(i) for i in np.unravel_index(np.argmax(faulty), array.shape)]
    value = array[tuple(index)]
    return f"{key}{index or ''} is {'NaN' if np.isnan(value) else format(value, 'g')}"


def _gains(value: ArrayLike) -> Floats:
    gain = _numbers("gain", value)
    if gain.ndim != 3:
        raise InputError(f"gain has shape {list(gain.shape)}, and must be [users, APs, channels].")
    if gain.shape[2] > MAX_CHANNELS:
        raise InputError(f"gain has {gain.shape[2]:,} channels, and the limit is {MAX_CHANNELS:,}.")
    return gain


def _array(key: str, value: ArrayLike, axes: dict[str, int], *, positive: bool = False) -> Floats:
    array, shape = _numbers(key, value, positive=positive), tuple(axes.values())
    if array.ndim == 0:
        return np.full(shape, array)
    if array.shape != shape:
        raise InputError(f"{key} has shape {list(array.shape)}, but gain makes [{', '.join(axes)}] {list(shape)}.")
    return array


def _scalar(key: str, value: object, *, positive: bool = False, signed: bool = False) -> float:
    array = _numbers(key, value, positive=positive, signed=signed)
    if array.size != 1:
        raise InputError(f"{key} has shape {list(array.shape)}, and must be one number.")
    return float(array.item())


def _limit(key: str, value: object, *, positive: bool = False, signed: bool = False) -> float:
    if value is None or np.array_equal(np.ravel(as_array(key, value)), [math.inf]):
        return math.inf
    return _scalar(key, value, positive=positive, signed=signed)


def _switch(key: str, value: object) -> bool:
    if isinstance(value, bool):
        return value
    number = _scalar(key, value, signed=True)
    if number not in (0, 1):
        raise InputError(f"{key} is {number:g}, and must be 0 or 1.")
    return bool(number)


def _count(key: str, value: object) -> int:
    number = _scalar(key, value, positive=True)
    if not number.is_integer():
        raise InputError(f"{key} is {number:g}, and must be a whole number.")
    return min(int(number), MAX_LINKS)


def _serving_aps(value: ArrayLike, users: int, aps: int) -> Ints:
    array = _array("serving_ap", value, {"users": users})
    faulty = (array >= aps) | (array != np.floor(array))
    if faulty.any():
        hint = ": is it counted from 1?" if array.min() >= 1 and array.max() == aps else "."
        raise InputError(f"{_first('serving_ap', array, faulty)}, and must be a whole number from 0 to {aps - 1}{hint}")
    return array.astype(np.int64)
