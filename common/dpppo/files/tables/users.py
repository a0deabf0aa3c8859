"""Finds which rows of a table belong to one user."""

from __future__ import annotations

import re
from collections.abc import Container
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dpppo.core.arrays import Ints
from dpppo.core.errors import InputError
from dpppo.files.cells import counts_up, number_names
from dpppo.files.columns import Column, Table, groups, joined, variety
from dpppo.files.headings import LABELS, NAMES, QUANTITIES, SUMMARY, has_side_word, heading_key, names_aps
from dpppo.files.survey import indices
from dpppo.files.tables.roles import Roles

# Means over a column's values. Two rows may share a time or a position by chance.
_APS_AT_A_PLACE, _APS_IN_A_SCAN = 1.2, 1.5


@dataclass(frozen=True, eq=False)
class Users:
    of_row: Ints
    names: list[str]
    column: Column | None  # None if each row is a user


def users_of_wide(table: Table, roles: Roles, spare: list[Column]) -> Users:
    """`spare` is the columns that are no AP's."""
    column = roles.single.get("user") or _names_of_rows(table, roles, spare)
    if column is None:
        return _each_row(table, roles)
    if "user" not in roles.single and names_aps(column.name):
        raise table.unclear(
            f"{column.name} seems to name APs, but a wide table has a row for each user: swap its rows and columns "
            f"or, if those are users, add {table.advice('columns', [f'user:{column.name}'])}"
        )
    _refuse_summaries(column)
    users = Users(*number_names(column.filled("user"), sort=False), column)
    return _separated(users, roles.axes) if table.options.repeats == "separate" else users


def _names_of_rows(table: Table, roles: Roles, spare: list[Column]) -> Column | None:
    """The first column of names that tells the rows apart or, where rows repeat, that says which go together."""
    first = table.columns[0]
    labels = [c for c in _about(spare, NAMES) if c is first or c.is_text]
    if first in spare and (first.is_text or counts_up(first.numbers, 3)):
        labels.append(first)
    texts = [column for column in spare if column.is_text and column.topic not in LABELS | QUANTITIES]
    names = labels or [column for column in texts if not (has_side_word(column.name) or names_aps(column.name))]
    # Fingerprint sets end in the number of whoever carried the phone, which names users only if it tells rows apart.
    ids = [column for column in spare if column.key == "userid"]
    telling = [column for column in ids + names if variety(column, *roles.axes) == len(column.cells)]
    if table.options.repeats == "mean":
        repeating = [column for column in names + _places(spare) if column not in telling]
        return next(iter(repeating + telling), None)
    if telling:
        return telling[0]
    return labels[0] if labels and (first in labels or table.options.repeats or roles.axes) else None


def users_of_long(table: Table, roles: Roles, spare: list[Column], ap: Column, is_drive_log: bool) -> Users:
    """A user is a place, a device or a time: the first of them under which the rows list several APs."""
    times = _about(spare, {"scan", "time"})
    scans = [column for column in times if _is_scan(column, ap)]
    # One phone, or a car that stands still, meets several cells, but not in one scan.
    is_moving = is_drive_log and bool(times)
    candidates = _about(spare, {"place"}) + scans if is_moving else _places(spare) + _about(spare, {"owner"}) + times
    gathering = (column for column in candidates if variety(column, ap) >= _APS_AT_A_PLACE * variety(column))
    column = roles.single.get("user") or next(gathering, None)
    if column is None:
        if not is_moving and table.options.repeats != "separate":
            _refuse_unknown_users(table, spare, ap, is_drive_log)
        return _each_row(table, roles)
    users = Users(*number_names(column.filled("user"), sort=True), column)
    if table.options.repeats != "separate":
        return users
    if scans:
        return _of_scans(users, groups(*(scan.codes for scan in scans)))
    return _separated(users, roles.axes if is_moving else [*roles.axes, ap])


def _refuse_unknown_users(table: Table, spare: list[Column], ap: Column, is_drive_log: bool) -> None:
    """No known column gathers a user's links. Only in a drive-test log does that make each row a user."""
    likely = [c.name for c in spare if c.topic not in QUANTITIES and c.is_text and _is_scan(c, ap)]
    if likely or not is_drive_log:
        entry = f"user:{likely[0] if likely else 'COLUMN'}"
        raise table.unclear(
            f"Say which names the user or the place, as in {table.advice('columns', [entry])} or, if each row is a "
            "user who hears no other AP, add --set repeats=separate"
        )


def _each_row(table: Table, roles: Roles) -> Users:
    if "channel" in roles.single:
        raise table.unclear(
            "With a column 'channel' it also needs a column 'user'. If the gains hold on every channel, add "
            + table.advice("ignore", [roles.single["channel"].name])
        )
    if table.options.repeats == "mean":
        raise table.unclear(f"Say which rows to average, with {table.advice('columns', ['user:COLUMN'])}")
    _refuse_summaries(table.columns[0])
    return Users(np.arange(len(table.body.lines)), indices(len(table.body.lines)), None)


def _refuse_summaries(column: Column) -> None:
    summaries = [name for name in pd.unique(column.cells) if re.fullmatch(SUMMARY, heading_key(name))]
    if summaries:
        raise InputError(
            f"line {column.lines[np.argmax(column.cells == summaries[0])]}, {summaries[0]!r}, looks like a summary: "
            "delete it or, if it is a user, rename it."
        )


def _about(columns: list[Column], topics: Container[str | None]) -> list[Column]:
    return [column for column in columns if column.topic in topics]


def _places(spare: list[Column]) -> list[Column]:
    """Names of places, then positions. Either may recur on another floor."""
    places = [[column] for column in _about(spare, {"place"})]
    by_topic = {column.topic: column for column in reversed(spare)}
    for across, up in (("x", "y"), ("latitude", "longitude")):
        if across in by_topic and up in by_topic:
            places.append([by_topic[across], by_topic[up]])
    for parts in places:
        for storey in _about(spare, {"storey"}):
            if variety(*parts, storey) > variety(*parts):
                parts.append(storey)
    return [joined(parts) for parts in places]


def _is_scan(column: Column, ap: Column) -> bool:
    """Whether the rows that agree in this column list several APs, and seldom one twice."""
    return variety(column, ap) >= max(_APS_IN_A_SCAN * variety(column), 0.9 * len(column.cells))


def _separated(users: Users, within_scan: list[Column]) -> Users:
    """A user's next scan begins where a row repeats an earlier one in every column `within_scan`."""
    return _of_scans(users, _occurrence(groups(users.of_row, *(column.codes for column in within_scan))))


def _occurrence(key: Ints) -> Ints:
    """How many earlier rows have the same key."""
    return np.asarray(pd.Series(key).groupby(key).cumcount(), np.int64)


def _of_scans(users: Users, scan: Ints) -> Users:
    """A user for each scan of a user: 'porch #1' and 'porch #2'."""
    pairs, of_row = np.unique(users.of_row * (scan.max() + 1) + scan, return_inverse=True)
    owners = pairs // (scan.max() + 1)
    scans = np.bincount(owners)
    names = [
        f"{users.names[owner]} #{earlier + 1}" if scans[owner] > 1 else users.names[owner]
        for owner, earlier in zip(owners, _occurrence(owners), strict=True)
    ]
    return Users(of_row, names, users.column)
