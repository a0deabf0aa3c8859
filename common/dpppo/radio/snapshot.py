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
)
KEYS = PER_SNAPSHOT_KEYS + SCALAR_KEYS
SLACK = 1e-6  # relative, in every comparison with a cap or a floor
_LARGEST_SNR = 1e280
_LARGEST = 1e100  # products of three inputs stay finite


class Snapshot:
    """Gains, budgets and rules for `users` × `aps` × `channels`. docs/model.md describes every key.

    A scalar given for an array applies to all its entries. A snapshot is read-only: `replace` makes a new one.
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
        min_sinr_db: float = 0.0,
        min_rate_bps: ArrayLike = 0.0,
        min_users_per_channel: int = 1,
        max_users_per_channel: int = 4,
        sum_weight: float = 1.0,
        fairness_weight: float = 1.0,
        outage_penalty: float = 3.0,
    ) -> None:
        self.gain = _gains(gain)
        users, aps, channels = self.gain.shape
        self.users: int = users
        self.aps: int = aps
        self.channels: int = channels
        self.external_w = _array("external_w", external_w, {"users": users, "channels": channels})
        self.cache_weight = _array("cache_weight", cache_weight, {"users": users}, positive=True)
        self.ap_power_w = _array("ap_power_w", ap_power_w, {"APs": aps})
        self.min_rate_bps = _array("min_rate_bps", min_rate_bps, {"users": users})
        self.serving_ap: Ints = (
            (self.gain.mean(axis=2) * self.ap_power_w).argmax(axis=1)
            if serving_ap is None
            else _serving_aps(serving_ap, users, aps)
        )
        self.noise_w = _scalar("noise_w", noise_w, positive=True)
        self.channel_bandwidth_hz = _scalar("channel_bandwidth_hz", channel_bandwidth_hz, positive=True)
        uncapped = user_power_w is None or np.array_equal(user_power_w, math.inf)
        self.user_power_w = math.inf if uncapped else _scalar("user_power_w", user_power_w, positive=True)
        self.min_sinr_db = _scalar("min_sinr_db", min_sinr_db, signed=True)
        self.min_users_per_channel = _count("min_users_per_channel", min_users_per_channel)
        self.max_users_per_channel = _count("max_users_per_channel", max_users_per_channel)
        self.sum_weight = _scalar("sum_weight", sum_weight)
        self.fairness_weight = _scalar("fairness_weight", fairness_weight)
        self.outage_penalty = _scalar("outage_penalty", outage_penalty)
        for key in (*PER_SNAPSHOT_KEYS, "ap_power_w", "min_rate_bps"):
            getattr(self, key).flags.writeable = False
        if abs(self.min_sinr_db) > 200:
            raise InputError(f"min_sinr_db is {self.min_sinr_db:g}, outside ±200 dB: is it linear, not dB?")
        if self.min_users_per_channel > self.max_users_per_channel:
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
            if key not in KEYS:
                raise unknown("snapshot key", key, KEYS)
        if "gain" not in values:
            raise InputError("A snapshot needs the key 'gain', of shape [users, APs, channels].")
        return cls(**values)

    def agrees_with(self, other: Snapshot, keys: Iterable[str] = KEYS) -> bool:
        return all(np.array_equal(getattr(self, key), getattr(other, key)) for key in keys)

    def to_dict(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in KEYS}

    def replace(self, **changes: Any) -> Snapshot:
        """A copy with some keys changed. Users keep their APs."""
        return Snapshot.from_dict(self.to_dict() | changes)

    @property
    def floor_sinr(self) -> Floats:
        """[users]: the SINR that meets both `min_sinr_db` and `min_rate_bps`."""
        floor_bits = np.minimum(self.min_rate_bps / self.channel_bandwidth_hz, 500)
        return np.maximum(10 ** (self.min_sinr_db / 10), sinr_for(floor_bits * NATS_PER_BIT))

    @property
    def own_gain(self) -> Floats:
        """[users, channels]: from each user's own AP."""
        return self.gain[np.arange(self.users), self.serving_ap]

    @cached_property
    def effective_noise_w(self) -> float:
        """`noise_w`, unless it is so near 0 that a ratio to it would overflow."""
        return max(self.noise_w, float(self.own_gain.max() * max(self.ap_power_w.max(), 1)) / _LARGEST_SNR)

    @cached_property
    def servable(self) -> Bools:
        """[users]: whether the user could meet its floors with the network to itself."""
        most_w = np.minimum(self.ap_power_w, self.user_power_w)[self.serving_ap]
        best_snr = (self.own_gain / (self.external_w + self.effective_noise_w)).max(axis=1) * most_w
        return np.asarray(best_snr >= self.floor_sinr * (1 - SLACK))

    @property
    def heard(self) -> Bools:
        """[users]: whether any AP reaches the user at all."""
        return np.asarray(self.gain.any(axis=(1, 2)))

    @property
    def users_without_seat(self) -> int:
        """How many users outnumber the seats on their AP's channels, so that no method can serve them."""
        seats = self.channels * self.max_users_per_channel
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
