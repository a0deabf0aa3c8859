"""What an allocator decides, in either of its two forms, and whether that is valid."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from dpppo.core.arrays import Bools, Floats, Ints
from dpppo.core.errors import InputError
from dpppo.radio.snapshot import SLACK, Snapshot

Answer = tuple[ArrayLike, ArrayLike | None]  # (channel, power_w) or (channel_power_w, serving_ap)
FORMS = "(channel, power_w) or (channel_power_w, serving_ap)"


class Decision(NamedTuple):
    channel_power_w: Floats  # [users, channels]
    serving_ap: Ints
    channel: Ints  # with most power, or the one whose least number of users it makes up, or −1


def read_answer(snapshot: Snapshot, answer: Answer) -> Decision:
    """Checks the shapes and the numbers. A first array with two axes is `channel_power_w`."""
    first, second = (None if part is None else _numbers(part) for part in answer)
    if first is not None and first.ndim == 2:
        return _by_channel(snapshot, first, second)
    for name, array in (("channel", first), ("power_w", second)):
        if array is None or array.shape != (snapshot.users,):
            raise InputError(f"Invalid allocation: {name} must hold {snapshot.users} numbers, one for each user.")
    assert first is not None and second is not None
    _require(_is_index(first + 1, snapshot.channels + 1), "user {}'s channel is neither −1 nor one of the snapshot's")
    _require(np.isfinite(second) & (second >= 0), "user {}'s power is negative or not finite")
    _require((first >= 0) | (second == 0), "user {} has power but no channel")
    return on_one_channel(snapshot, first.astype(np.int64), second)


def _numbers(part: ArrayLike) -> Floats:
    try:
        array = np.asarray(part)
    except ValueError:
        raise InputError("Invalid allocation: its rows have different lengths.") from None
    if array.dtype.kind not in "iuf":
        raise InputError(f"Invalid allocation: it must be {FORMS}, and hold only numbers.")
    return np.array(array, np.float64, order="C")


def _is_index(array: Floats, count: int) -> Bools:
    return np.asarray((array >= 0) & (array < count) & (array == np.floor(array)))


def _by_channel(snapshot: Snapshot, power_w: Floats, ap: Floats | None) -> Decision:
    if power_w.shape != (snapshot.users, snapshot.channels):
        raise InputError(
            f"Invalid allocation: channel_power_w has shape {list(power_w.shape)}, and must be [users, channels], "
            f"{[snapshot.users, snapshot.channels]}."
        )
    _require(np.isfinite(power_w) & (power_w >= 0), "user {}'s power on channel {} is negative or not finite")
    if ap is None:
        return seated(snapshot, power_w, snapshot.serving_ap)
    if ap.shape != (snapshot.users,):
        raise InputError(f"Invalid allocation: serving_ap must hold {snapshot.users} numbers, one for each user.")
    _require(_is_index(ap, snapshot.aps), "user {}'s serving_ap is not one of the snapshot's APs")
    return seated(snapshot, power_w, ap.astype(np.int64))


def on_one_channel(snapshot: Snapshot, channel: Ints, power_w: Floats) -> Decision:
    channel_power_w = np.zeros((snapshot.users, snapshot.channels))
    channel_power_w[np.arange(snapshot.users), channel] = power_w
    return Decision(channel_power_w, snapshot.serving_ap, channel)


def silence(snapshot: Snapshot) -> Decision:
    return on_one_channel(snapshot, np.full(snapshot.users, -1), np.zeros(snapshot.users))


def seated(snapshot: Snapshot, channel_power_w: Floats, serving_ap: Ints) -> Decision:
    """Users with no power make up the least number on their AP's channels, as far as there are any."""
    channel = np.where(channel_power_w.any(axis=1), channel_power_w.argmax(axis=1), -1)
    decision = Decision(channel_power_w, serving_ap, channel)
    if snapshot.least_users > 1 and channel.min() < 0:
        _, lacking = _occupancy(snapshot, decision)
        for a in np.flatnonzero(lacking.any(axis=1)):
            places = np.repeat(np.arange(snapshot.channels), lacking[a])
            idle = np.flatnonzero((serving_ap == a) & (channel < 0))[: len(places)]
            channel[idle] = places[: len(idle)]
    return decision


def require_valid(snapshot: Snapshot, decision: Decision) -> None:
    """Raises `InputError`, with the cause."""
    s, power_w = snapshot, decision.channel_power_w.sum(axis=1)
    if not s.choose_ap:
        _require(decision.serving_ap == s.serving_ap, "user {} is not with its serving_ap, and choose_ap is off")
    if not s.multi_channel:
        held = (decision.channel_power_w > 0).sum(axis=1)
        _require(held <= 1, "user {} has power on several channels, and multi_channel is off")
    count, lacking = _occupancy(s, decision)
    _require(count <= s.max_users_per_channel, "AP {} has more than max_users_per_channel on channel {}")
    _require(lacking == 0, "AP {} has fewer than min_users_per_channel on channel {}")
    _require(power_w <= s.user_power_w * (1 + SLACK), "user {}'s power is above user_power_w")
    sent_w = np.bincount(decision.serving_ap, power_w, s.aps)
    _require(sent_w <= s.ap_power_w * (1 + SLACK), "AP {} sends more than ap_power_w")


def carry_over(snapshot: Snapshot, answer: Answer) -> Decision:
    """An earlier slot's allocation, less the channels that handovers have left with too few users or too many."""
    power_w, serving_ap, channel = read_answer(snapshot, answer)
    if not snapshot.multi_channel:
        power_w = power_w * (np.arange(snapshot.channels) == channel[:, None])
    serving_ap = serving_ap if snapshot.choose_ap else snapshot.serving_ap
    count, lacking = _occupancy(snapshot, Decision(power_w, serving_ap, channel))
    cleared = ((lacking > 0) | (count > snapshot.max_users_per_channel))[serving_ap]
    return seated(snapshot, np.where(cleared, 0.0, power_w), serving_ap)


def _occupancy(snapshot: Snapshot, decision: Decision) -> tuple[Ints, Ints]:
    """[APs, channels]: the number of users, and how many more a channel in use needs."""
    aps, channels, held = snapshot.aps, snapshot.channels, decision.channel_power_w > 0
    held[np.arange(snapshot.users), decision.channel] |= decision.channel >= 0
    user, channel = np.nonzero(held)
    count = np.bincount(decision.serving_ap[user] * channels + channel, minlength=aps * channels).reshape(aps, channels)
    least = np.minimum(np.bincount(decision.serving_ap, minlength=aps), snapshot.least_users)[:, None]
    return count, np.maximum(least - count, 0) * (count > 0)


def _require(holds: Bools, fault: str) -> None:
    if not holds.all():
        raise InputError(f"Invalid allocation: {fault.format(*np.argwhere(~holds)[0])}.")
