"""Turns a table's links into snapshots. A measured network takes nothing about its radio from the paper's."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from dpppo.core.arrays import Bools, Floats, Ints
from dpppo.core.errors import InputError, unknown
from dpppo.files import kinds
from dpppo.files.assumptions import radio_notes
from dpppo.files.cells import name_key, number_names
from dpppo.files.columns import Column, Table
from dpppo.files.options import Kind, ReadOptions
from dpppo.files.survey import Survey, counted, indices, listed, unservable_notes
from dpppo.files.tables.positions import Positions
from dpppo.files.tables.users import Users
from dpppo.radio.scenario import thermal_noise_w
from dpppo.radio.snapshot import MAX_LINKS, MAX_SNAPSHOTS, Snapshot

DEFAULT_NOISE_FIGURE_DB = 7.0
# A snapshot holds a gain for every user and AP, heard or not, so a small file could ask for gigabytes.
MAX_SPARSE_LINKS, MAX_LINKS_A_READING = 2**24, 500


@dataclass(frozen=True, eq=False)
class Links:
    """Who heard which AP, and how well. A row has one link if it is long, and several if it is wide or a log's."""

    kind: Kind
    values: Floats  # [rows, links in a row], NaN for not heard
    ap: Ints  # like `values`
    ap_names: list[str]
    users: Users
    used: list[Column]
    notes: list[str]
    is_wide: bool = False
    first_serves: bool = False  # as in a log, which lists the serving cell before its neighbours
    interferers: list[str] = field(default_factory=list)


def as_survey(table: Table, columns: dict[str, Column], links: Links, positions: Positions | None) -> Survey:
    options, users = table.options, links.users
    slot, snapshot_names = _axis(table, columns, "snapshot")
    channel, channel_names = _axis(table, columns, "channel")
    if channel_names and options.channels not in (None, len(channel_names)):
        raise InputError(
            f"it has {counted(len(channel_names), 'channel')}, but channels is set to {options.channels}. If the gains "
            f"hold on every channel, add {table.advice('ignore', [columns['channel'].name])}"
        )
    channels = len(channel_names) if channel_names else options.channels or 1

    # A *member* is a user in one snapshot.
    members, member = np.unique(slot * len(users.names) + users.of_row, return_inverse=True)
    member_slot, member_user = np.divmod(members, len(users.names))
    fixed = _interferers(links, options)
    serving = _serving_aps(columns.get("serving_ap"), links, member, fixed)
    heard = np.bincount(links.ap[~np.isnan(links.values)], minlength=len(links.ap_names)) > 0
    aps = np.flatnonzero((heard | np.isin(np.arange(len(heard)), serving)) & ~fixed)
    if not heard[aps].any():
        raise InputError("no user hears any AP in it.")
    senders = np.concatenate([aps, np.flatnonzero(fixed)])
    _require_size(links, len(members), len(senders), channels, int(member_slot[-1]) + 1)

    sent_dbm = _by_ap(table, columns, links, "reference_power_dbm", senders) if links.kind in kinds.RECEIVED else None
    gain = np.broadcast_to(
        _gains(table, links, member, channel, senders, sent_dbm), (len(members), len(senders), channels)
    )
    power_w = _by_ap(table, columns, links, "ap_power_w", senders)
    strongest = (gain[:, : len(aps)].mean(axis=2) * power_w[: len(aps)]).argmax(axis=1)
    by_user = {
        "gain": gain[:, : len(aps)],
        "external_w": np.einsum("uah,a->uh", gain[:, len(aps) :], power_w[len(aps) :] / channels),
        "cache_weight": _by_user(table, columns, "cache_weight", 1.0, member),
        "min_rate_bps": _by_user(table, columns, "min_rate_bps", options.min_rate_bps or 0.0, member),
    }
    if (serving >= 0).any():  # which also turns the default choose_ap off
        by_user["serving_ap"] = np.where(serving >= 0, np.searchsorted(aps, serving), strongest)
    noise_figure_db = DEFAULT_NOISE_FIGURE_DB if options.noise_figure_db is None else options.noise_figure_db
    noise_w = thermal_noise_w(abs(options.channel_bandwidth_hz or 1), noise_figure_db)
    model = options.model or "practical"
    shared = {"noise_w": noise_w, "model": model} | options.scalars | {"ap_power_w": power_w[: len(aps)]}
    starts = np.flatnonzero(np.diff(member_slot, prepend=-1))
    spans = list(map(slice, starts, [*starts[1:], None]))
    snapshots = [Snapshot.from_dict(shared | {key: array[span] for key, array in by_user.items()}) for span in spans]

    user_names = [[users.names[user] for user in member_user[span]] for span in spans]
    notes = [
        f"Read {counted(len(snapshots), 'snapshot')} of {counted(len(users.names), 'user')}, "
        f"{counted(len(heard), 'AP')} ({heard.sum()} heard) and {counted(channels, 'channel')}, as {links.kind}."
    ]
    assumed = {
        "the same gain on every channel": not channel_names and channels > 1,
        "that repeated readings average as written, over the scans that heard the AP": options.repeats == "mean",
        f"each {'other ' * ('serving_ap' in by_user)}user with its strongest AP": (serving < 0).any()
        and not snapshots[0].choose_ap,
        f"noise of −174 dBm/Hz plus {noise_figure_db:g} dB, {noise_w:.3g} W a channel": options.noise_w is None,
    }
    if any(assumed.values()):
        notes.append(f"Assumed {'; '.join(what for what, applies in assumed.items() if applies)}.")
    in_file = {"noise_w", *columns.keys() - {"serving_ap"}, *by_user.keys() & {"serving_ap"}}
    notes += [*links.notes, *radio_notes(snapshots[0], model, in_file, options)]
    notes += unservable_notes(snapshots, user_names)
    ap_names = [links.ap_names[ap] for ap in aps]
    survey = Survey(snapshots, notes, snapshot_names, user_names, ap_names, channel_names or indices(channels), True)
    if positions is None:
        return survey
    member_m = np.empty((len(members), 2))
    member_m[member] = positions.of_row_m
    return replace(survey, user_position_m=[member_m[span] for span in spans], ap_position_m=positions.ap_m[aps])


def _axis(table: Table, columns: dict[str, Column], role: str) -> tuple[Ints, list[str] | None]:
    if role not in columns:
        return np.zeros(len(table.body.lines), np.int64), None
    cells = columns[role].filled(role)
    return number_names(cells, sort=role == "channel" or all(cell.isdigit() for cell in pd.unique(cells)))


def _require_size(links: Links, users: int, aps: int, channels: int, snapshots: int) -> None:
    if users * aps * channels > MAX_LINKS or snapshots > MAX_SNAPSHOTS:
        raise InputError(
            f"it is over the limit of {MAX_LINKS:,} users × APs × channels in {MAX_SNAPSHOTS:,} snapshots."
        )
    readings = np.count_nonzero(~np.isnan(links.values))
    if users * aps * channels > MAX_SPARSE_LINKS and users * aps > MAX_LINKS_A_READING * readings:
        raise InputError(
            f"its {users:,} users and {aps:,} APs have only {readings:,} readings between them, and so sparse a table "
            f"may have at most {MAX_SPARSE_LINKS:,} users × APs × channels: split it by area, or keep some of the APs "
            "with --set aps=NAME,NAME"
        )


def _gains(table: Table, links: Links, member: Ints, channel: Ints, senders: Ints, sent_dbm: Floats | None) -> Floats:
    """[members, senders, the table's own channels]"""
    shape = (int(member.max()) + 1, len(senders), int(channel.max()) + 1)
    sender = np.zeros(len(links.ap_names), np.int64)
    sender[senders] = np.arange(len(senders))
    rows, in_row = np.nonzero(~np.isnan(links.values))
    sender, values = sender[links.ap[rows, in_row]], links.values[rows, in_row]
    if sent_dbm is not None:
        values = values - sent_dbm[sender]
        if (values > 0).any():
            line = table.body.lines[rows[values.argmax()]]
            raise InputError(f"on line {line} more is received than reference_power_dbm.")
    link, places = pd.factorize(np.ravel_multi_index((member[rows], sender, channel[rows]), shape))
    if table.options.repeats == "mean":
        values = np.bincount(link, values) / np.bincount(link)
    else:
        what = f"the same link. {_repeats_advice(table, links)}"
        values = _gather(link, values, table.body.lines[rows], len(places), what)
    gain = np.zeros(shape)
    gain.flat[places] = kinds.linear_gain(links.kind, values)
    return gain


def _repeats_advice(table: Table, links: Links) -> str:
    if table.options.repeats:
        return "They are in one scan, so average them with --set repeats=mean"
    column = links.users.column.name if links.users.column else "user"
    return (
        f"Add --set repeats=separate to make each scan a user or, if rows with the same {column} were measured in one "
        "place, --set repeats=mean"
    )


def _gather(place: Ints, values: Floats, lines: Ints, size: int, what: str) -> Floats:
    """One value for each place, or NaN. A value may be repeated, but not contradicted."""
    given = ~np.isnan(values)
    place, values, lines = place[given], values[given], lines[given]
    gathered = np.full(size, np.nan)
    gathered[place] = values
    contradicted = gathered[place] != values
    if contradicted.any():
        first = contradicted.argmax()
        raise InputError(
            f"lines {lines[first]} and {lines[place == place[first]][-1]} give different values for {what}"
        )
    return gathered


def _by_user(table: Table, columns: dict[str, Column], role: str, default: float, member: Ints) -> Floats:
    if role not in columns:
        return np.full(member.max() + 1, default)
    values = table.quantities(columns[role], role)
    return np.nan_to_num(
        _gather(member, values, table.body.lines, member.max() + 1, f"one user's {role}."), nan=default
    )


def _by_ap(table: Table, columns: dict[str, Column], links: Links, role: str, senders: Ints) -> Floats:
    """The column's value for each sender, or else the setting's."""
    values = np.full(len(links.ap_names), np.nan)
    if role in columns:
        # In a log, a row's figure is that of its own AP and not of its neighbours.
        ap = links.ap if links.is_wide else links.ap[:, :1]
        column = np.where(ap[:, 0] < 0, np.nan, table.quantities(columns[role], role)).repeat(ap.shape[1])
        values = _gather(ap.ravel(), column, table.body.lines.repeat(ap.shape[1]), len(values), f"one AP's {role}.")
    values, default = values[senders], getattr(table.options, role)
    if default is None and np.isnan(values).any():
        name = links.ap_names[senders[np.isnan(values).argmax()]]
        raise InputError(f"the AP {name!r} has no {role}: fill it in, or give a default with --set.")
    return np.asarray(np.nan_to_num(values, nan=default or 0.0))


def _serving_aps(column: Column | None, links: Links, member: Ints, fixed: Bools) -> Ints:
    """For each member, or −1 where the table doesn't say."""
    serving = np.full(member.max() + 1, -1)
    if column is None:
        if links.first_serves and len(serving) == len(member):  # a user's rows may differ in it
            first = links.ap[:, 0]
            serving[member] = np.where(np.isnan(links.values[:, 0]) | fixed[first], -1, first)
        return serving
    index = {name_key(name): float(i) for i, name in enumerate(links.ap_names)} | {"": np.nan}
    codes, names = number_names(column.cells, sort=False)
    stranger = next((code for code, name in enumerate(names) if name_key(name) not in index), None)
    if stranger is not None:
        raise InputError(
            f"line {column.lines[np.argmax(codes == stranger)]} has serving_ap {names[stranger][:40]!r}, which is not "
            f"one of the APs ({listed(links.ap_names)}): it must be a name, not a position counted from 0 or 1."
        )
    chosen = np.array([index[name_key(name)] for name in names])[codes]
    gathered = _gather(member, chosen, column.lines, len(serving), "one user's serving_ap.")
    serving = np.nan_to_num(gathered, nan=-1).astype(np.int64)
    if len(both := np.intersect1d(serving, np.flatnonzero(fixed))):
        raise InputError(f"{links.ap_names[both[0]]!r} is an interferer, so it can't also be a serving_ap.")
    return serving


def _interferers(links: Links, options: ReadOptions) -> Bools:
    index = {name_key(name): i for i, name in enumerate(links.ap_names)}
    fixed = np.zeros(len(index), bool)
    for name in (*options.interferer, *links.interferers):
        if name_key(name) not in index:
            raise unknown("interferer", name, links.ap_names[:50])
        fixed[index[name_key(name)]] = True
    return fixed
