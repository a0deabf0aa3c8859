"""Turns a stored array, with its axes in any order and its values of any kind, into linear gains."""

from __future__ import annotations

from typing import Any

import numpy as np

from dpppo.core.arrays import Floats
from dpppo.core.errors import InputError
from dpppo.files import kinds
from dpppo.files.options import AXES, Kind, ReadOptions
from dpppo.radio.snapshot import MAX_LINKS, as_array

_DEFAULT_AXES = {2: ("users", "aps"), 3: ("users", "aps", "channels"), 4: AXES}


def linear_gains(name: str, stored: Any, kind: Kind, options: ReadOptions, physical: bool) -> Floats:
    is_complex = isinstance(stored, np.ndarray) and stored.dtype.kind == "c"
    if is_complex and not options.square:
        raise InputError(
            f"{name} is complex. If it holds channel coefficients h, take abs(h)**2 with --set square=true"
        )
    if options.square and kind != "gain":
        raise InputError(f"square is for channel coefficients, not for {kind}.")
    values: Floats = np.asarray(np.abs(stored) if is_complex else as_array(name, stored), np.float64)
    if options.square:
        return values**2
    if options.missing is not None:
        values = np.where(values == _marker(options.missing), 0.0 if kind == "gain" else np.nan, values)
    if kind == "gain":
        if values.size and (values < 0).mean() > 0.9:
            raise InputError(
                f"{name} is negative, so it is no linear gain. If it is in dB, add --values gain_db and if it is "
                "received power in dBm, --values rssi_dbm"
            )
        return values
    faulty = kinds.impossible(kind, values, physical)
    if faulty.any():
        marker = f" If it means 'not heard', add --missing {values[faulty][0]:g}"
        is_marker = np.ptp(values[faulty]) == 0 and not faulty.all()
        raise InputError(f"{name} holds {values[faulty][0]:g}, but {kinds.RULES[kind]}{marker if is_marker else ''}")
    if kind in kinds.RECEIVED:
        if options.reference_power_dbm is None:
            raise InputError("received power needs the power that was sent: give it with --set reference_power_dbm=X")
        values = np.where(values <= kinds.UNHEARD_DBM, np.nan, values - options.reference_power_dbm)
    return np.nan_to_num(kinds.linear_gain(kind, values))


def _marker(missing: str) -> float:
    try:
        return float(missing)
    except ValueError:
        raise InputError(f"missing is {missing!r}, but an array holds only numbers.") from None


def stored_axes(name: str, shape: tuple[int, ...], options: ReadOptions, from_matlab: bool) -> tuple[str, ...]:
    axes = options.axes or _DEFAULT_AXES.get(len(shape))
    if axes is None or len(axes) < len(shape) or (len(axes) > len(shape) and not from_matlab):
        raise InputError(
            f"{name} has shape {list(shape)}: name each axis, from {', '.join(AXES)}, with --set axes=NAME,NAME"
        )
    return axes


def in_order(gain: Floats, axes: tuple[str, ...]) -> Floats:
    """[users, APs, channels], after an axis of snapshots if there is one."""
    wanted = AXES if "snapshots" in axes else AXES[1:]
    padded = [*axes, *(axis for axis in wanted if axis not in axes)]
    gain = gain.reshape(gain.shape + (1,) * (len(padded) - gain.ndim))
    return gain.transpose([padded.index(axis) for axis in wanted])


def on_channels(gain: Floats, channels: int | None) -> Floats:
    """The gains of one channel repeat on each."""
    if channels is None or channels == gain.shape[-1]:
        return gain
    if gain.shape[-1] > 1:
        raise InputError(f"it has {gain.shape[-1]} channels on its last axis, but channels is set to {channels}.")
    if gain.size * channels > MAX_LINKS:
        raise InputError(
            f"on {channels} channels it has {gain.size * channels:,} gains, and the limit is {MAX_LINKS:,}."
        )
    return np.broadcast_to(gain, (*gain.shape[:-1], channels))
