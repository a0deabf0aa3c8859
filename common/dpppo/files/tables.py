"""Turns a table's links into snapshots. A measured network takes nothing about its radio from the paper's."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dpppo.arrays import Bools, Floats, Ints
from dpppo.errors import InputError, unknown
from dpppo.files.grid import name_key, number_names, read_grid, read_quantities
from dpppo.files.layouts import Links, filled, find_links
from dpppo.files.options import ReadOptions
from dpppo.files.survey import Survey, counted, describe, in_watts, indices, listed, refuse_losses_as_gains
from dpppo.radio.scenario import thermal_noise_w
from dpppo.radio.snapshot import MAX_LINKS, MAX_SNAPSHOTS, Snapshot

DEFAULT_NOISE_FIGURE_DB = 7.0
_RECEIVED = ("rsrp_dbm", "rssi_dbm")


def read_table(path: Path, options: ReadOptions) -> Survey:
    links = find_links(read_grid(path), options)
    _require_radio(links, options)
    _refuse_implausible(links, options)
    slot, snapshot_names = _axis(links, "snapshot")
    channel, channel_names = _axis(links, "channel")
    if channel_names and options.channels not in (None, len(channel_names)):
        raise InputError(f"it has {len(channel_names)} channels, but channels is set to {options.channels}.")
    channels = len(channel_names or ()) or options.channels or 1

    # A *member* is a user in one snapshot.
    members, member = np.unique(slot * len(links.user_names) + links.user, return_inverse=True)
    member_slot, member_user = np.divmod(members, len(links.user_names))
    serving = _serving_aps(links, member, len(members))
    fixed = _interferers(links, options, serving)
    heard = np.bincount(links.ap[~np.isnan(links.values)], minlength=len(links.ap_names)) > 0
    aps = np.flatnonzero((heard | np.isin(np.arange(len(heard)), serving)) & ~fixed)
    if not heard[aps].any():
        raise InputError("no user hears any AP in it.")
    senders = np.concatenate([aps, np.flatnonzero(fixed)])
    if len(members) * len(senders) * channels > MAX_LINKS or member_slot[-1] >= MAX_SNAPSHOTS:
        raise InputError(
            f"it is over the limit of {MAX_LINKS:,} users × APs × channels in {MAX_SNAPSHOTS:,} snapshots."
        )
    gain = _gains(links, options, member, channel, senders, (len(members), len(senders), len(channel_names or "1")))
    gain = np.broadcast_to(gain, (*gain.shape[:2], channels))
    power_w = _by_ap(links, "ap_power_w", options, senders)
    external_w = np.einsum("uah,a->uh", gain[:, len(aps) :], power_w[len(aps) :] / channels)
    strongest = (gain[:, : len(aps)].mean(axis=2) * power_w[: len(aps)]).argmax(axis=1)
    by_user = {
        "gain": gain[:, : len(aps)],
        "serving_ap": np.where(serving >= 0, np.searchsorted(aps, serving), strongest),
        "external_w": external_w,
        "cache_weight": _by_user(links, "cache_weight", 1.0, options, member),
        "min_rate_bps": _by_user(links, "min_rate_bps", options.min_rate_bps or 0.0, options, member),
    }
    noise_figure_db = DEFAULT_NOISE_FIGURE_DB if options.noise_figure_db is None else options.noise_figure_db
    noise_w = thermal_noise_w(abs(options.channel_bandwidth_hz or 1), noise_figure_db)
    shared = {"noise_w": noise_w} | options.scalars | {"ap_power_w": power_w[: len(aps)]}
    spans = np.split(np.arange(len(members)), np.flatnonzero(np.diff(member_slot)) + 1)
    snapshots = [Snapshot.from_dict(shared | {key: array[span] for key, array in by_user.items()}) for span in spans]

    user_names = [[links.user_names[user] for user in member_user[span]] for span in spans]
    notes = [
        f"Read {counted(len(snapshots), 'snapshot')} of {counted(len(links.user_names), 'user')}, "
        f"{counted(len(heard), 'AP')} ({heard.sum()} heard) and {counted(channels, 'channel')}, as {links.kind}."
    ]
    assumed = {
        "no header, with APs numbered from 0 at the first column of values": not links.has_header,
        "the same gain on every channel": not channel_names and channels > 1,
        "each user with its strongest AP": (serving < 0).any(),
        f"noise of −174 dBm/Hz plus {noise_figure_db:g} dB, {noise_w:.3g} W a channel": options.noise_w is None,
    }
    if any(assumed.values()):
        notes.append(f"Assumed {'; '.join(what for what, applies in assumed.items() if applies)}.")
    if links.has_header and "ap" not in links.columns:
        notes.append(f"Took these columns for APs: {listed(links.ap_names, 20)}.")
    if overruled := [key for key in links.columns if getattr(options, key, None) is not None]:
        notes.append(f"Took {listed(overruled)} from the table. The setting applies only where it is blank.")
    if links.ignored:
        notes.append(f"Ignored the columns {listed(links.ignored, 20)}.")
    notes += describe(snapshots, user_names, {*shared, *links.columns})
    ap_names = [links.ap_names[ap] for ap in aps]
    return Survey(snapshots, notes, snapshot_names, user_names, ap_names, channel_names or indices(channels), True)


def _require_radio(links: Links, options: ReadOptions) -> None:
    needed = ["channel_bandwidth_hz", "ap_power_w", *(["channels"] * ("channel" not in links.columns))]
    needed += ["reference_power_dbm"] * (links.kind in _RECEIVED)
    if missing := [key for key in needed if getattr(options, key) is None and key not in links.columns]:
        raise InputError(f"a table of measurements doesn't say {', '.join(missing)}: give each with --set KEY=VALUE.")


def _refuse_implausible(links: Links, options: ReadOptions) -> None:
    values, marker = links.values, "If it means 'not heard', say so with --missing"
    physical = in_watts(options.noise_w)
    faulty, likely_cause = {
        "gain": (values < 0, "a linear gain is never negative. Is it gain_db, or received power in dBm?"),
        "gain_db": ((values >= 0) & physical, f"a gain in dB is negative. Is it linear, or path_loss_db? {marker}."),
        "path_loss_db": ((values < 10) & physical, f"a path loss is at least 10 dB. Is it gain or gain_db? {marker}."),
    }.get(
        links.kind, (values >= 0, f"received power is under 0 dBm. {marker}; if it isn't an AP, use --set ignore=NAME.")
    )
    for row, column in np.argwhere(faulty)[:1]:
        where = (
            f"line {links.body.lines[row]} has {values[row, column]:g} for AP {links.ap_names[links.ap[row, column]]}"
        )
        raise InputError(f"{where}, but {likely_cause}")
    if links.kind == "gain" and physical:
        refuse_losses_as_gains(np.nan_to_num(values))


def _axis(links: Links, name: str) -> tuple[Ints, list[str] | None]:
    if name not in links.columns:
        return np.zeros(len(links.user), np.int64), None
    cells = filled(links.body, links.columns[name], name)
    return number_names(cells, sort=name == "channel" or all(cell.isdigit() for cell in pd.unique(cells)))


def _gains(
    links: Links, options: ReadOptions, member: Ints, channel: Ints, senders: Ints, shape: tuple[int, ...]
) -> Floats:
    rows, columns = np.nonzero(~np.isnan(links.values))
    sender = np.zeros(len(links.ap_names), np.int64)
    sender[senders] = np.arange(len(senders))
    sender, values = sender[links.ap[rows, columns]], links.values[rows, columns]
    if links.kind in _RECEIVED:
        values = values - _by_ap(links, "reference_power_dbm", options, senders)[sender]
        if (values > 0).any():
            raise InputError(
                f"on line {links.body.lines[rows[values.argmax()]]} more is received than reference_power_dbm."
            )
    if links.kind != "gain":
        values = 10 ** (np.minimum(-values if links.kind == "path_loss_db" else values, 2000) / 10)
    place = np.ravel_multi_index((member[rows], sender, channel[rows]), shape)
    fault = "the same link: average repeated readings, or tell them apart with a column 'snapshot' or 'channel'"
    return np.nan_to_num(_gather(place, values, links.body.lines[rows], int(np.prod(shape)), fault)).reshape(shape)


def _gather(place: Ints, values: Floats, lines: Ints, size: int, what: str) -> Floats:
    """One value for each place, or NaN. A value may be repeated, but not contradicted."""
    given = ~np.isnan(values)
    place, values, lines = place[given], values[given], lines[given]
    gathered = np.full(size, np.nan)
    gathered[place] = values
    for first in np.flatnonzero(gathered[place] != values)[:1]:
        raise InputError(
            f"lines {lines[first]} and {lines[place == place[first]][-1]} give different values for {what}."
        )
    return gathered


def _by_user(links: Links, name: str, default: float, options: ReadOptions, member: Ints) -> Floats:
    if name not in links.columns:
        return np.full(member.max() + 1, default)
    values = read_quantities(links.body, links.columns[name], name, options.decimal)
    return np.nan_to_num(_gather(member, values, links.body.lines, member.max() + 1, f"one user's {name}"), nan=default)


def _by_ap(links: Links, name: str, options: ReadOptions, senders: Ints) -> Floats:
    """The column's value for each sender, or else the setting's."""
    values = np.full(len(links.ap_names), np.nan)
    if name in links.columns:
        column, width = read_quantities(links.body, links.columns[name], name, options.decimal), links.ap.shape[1]
        values = _gather(
            links.ap.ravel(), column.repeat(width), links.body.lines.repeat(width), len(values), f"one AP's {name}"
        )
    default: Any = getattr(options, name)
    for ap in senders[np.isnan(values[senders])][: int(default is None)]:
        raise InputError(f"the AP {links.ap_names[ap]!r} has no {name}: fill it in, or give a default with --set.")
    return np.asarray(np.nan_to_num(values[senders], nan=default or 0.0))


def _serving_aps(links: Links, member: Ints, members: int) -> Ints:
    """−1 where the table doesn't say."""
    if "serving_ap" not in links.columns:
        return np.full(members, -1)
    index = {name_key(name): float(i) for i, name in enumerate(links.ap_names)} | {"": np.nan}
    codes, names = number_names(links.body.cells[:, links.columns["serving_ap"]], sort=False)
    for code, name in enumerate(names):
        if name_key(name) not in index:
            raise InputError(
                f"line {links.body.lines[np.argmax(codes == code)]} has serving_ap {name[:40]!r}, which is not one of "
                f"the APs ({listed(links.ap_names)}): it must be a name, not a position counted from 0 or 1."
            )
    chosen = np.array([index[name_key(name)] for name in names])[codes]
    return np.nan_to_num(_gather(member, chosen, links.body.lines, members, "one user's serving_ap"), nan=-1).astype(
        np.int64
    )


def _interferers(links: Links, options: ReadOptions, serving: Ints) -> Bools:
    index = {name_key(name): i for i, name in enumerate(links.ap_names)}
    fixed = np.zeros(len(index), bool)
    for name in options.interferer:
        if name_key(name) not in index:
            raise unknown("interferer", name, links.ap_names[:50])
        if index[name_key(name)] in serving:
            raise InputError(f"{name!r} is an interferer, so it can't also be a serving_ap.")
        fixed[index[name_key(name)]] = True
    return fixed
