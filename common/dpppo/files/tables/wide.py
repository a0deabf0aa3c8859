"""A wide table: a row for each user, and a column for each AP among columns of other things."""

from __future__ import annotations

import numpy as np

from dpppo.core.errors import InputError
from dpppo.files.cells import number_names
from dpppo.files.columns import Column, Table, variety
from dpppo.files.headings import LABELS, QUANTITIES, kind_of, link_of, names_aps
from dpppo.files.options import KINDS
from dpppo.files.survey import listed
from dpppo.files.tables.ap_columns import find_aps
from dpppo.files.tables.readings import Meter
from dpppo.files.tables.roles import Roles
from dpppo.files.tables.snapshots import Links
from dpppo.files.tables.users import users_of_wide


def wide_links(table: Table, roles: Roles) -> Links:
    if roles.kind is None:
        raise table.unclear(
            "No headings name an AP and its value, as in a long table. If it is wide, with a row for each user and a "
            f"column for each AP, say what it holds with --values: one of {', '.join(KINDS)}."
        )
    meter = Meter(table, roles.kind)
    meter.read_ahead()
    aps = find_aps(table, roles.free, meter) if table.options.aps is None else _given_aps(table, roles.free)
    if not aps:
        raise table.unclear(f"None is an AP's column of {meter.kind}: name the APs' columns with --set aps=NAME,NAME")
    if unnamed := next((column for column in aps if not column.name), None):
        raise InputError(f"column {table.columns.index(unnamed) + 1} has numbers but no heading: name its AP.")
    ap, ap_names = number_names(np.array([column.name for column in aps], object), sort=False)
    if len(ap_names) < len(aps):
        raise InputError(f"it has two columns for the AP {ap_names[np.bincount(ap).argmax()]!r}.")
    taken = set(aps)
    spare = [column for column in roles.free if column not in taken]
    if table.options.aps is None:
        _refuse_if_long(table, meter, aps, spare)
    values, users = meter.readings(aps, "AP "), users_of_wide(table, roles, spare)
    notes = [f"Took these columns for APs: {listed(ap_names, 20)}.", *meter.notes(values)]
    if not table.has_header:
        after = ", after the users' names" if table.columns[0].name == "user" else ""
        notes[0] = f"Found no header, so the columns are numbered from 0{after}."
    return Links(meter.kind, values, np.broadcast_to(ap, values.shape), ap_names, users, aps, notes, is_wide=True)


def _given_aps(table: Table, free: list[Column]) -> list[Column]:
    aps = table.options.aps or ()
    chosen = {*table.named(aps, "aps"), *table.named(table.options.interferer, "interferer")}
    if taken := [column.name for column in chosen - set(free) if column.name in aps]:
        raise table.unclear(f"aps names {taken[0]}, which is ignored or has another role.")
    return [column for column in free if column in chosen]


def _refuse_if_long(table: Table, meter: Meter, aps: list[Column], spare: list[Column]) -> None:
    """A lone column of readings, or one headed just 'rsrp', may be of the APs that another column names."""
    bare = [column for column in aps if kind_of(column.name) and not link_of(column.name)]
    if len(aps) > 1 and not bare:
        return
    readings = (bare or aps)[0]
    if ignored := [c.name for c in table.named(table.options.ignore, "ignore") if names_aps(c.name)]:
        raise table.unclear(f"{ignored[0]} names the AP that {readings.name} is from: take it out of ignore.")
    ids = [c for c in spare if c.topic not in {*LABELS, *QUANTITIES, "measure"} and variety(c) > 1]
    ids = [c for c in ids if np.array_equal(c.numbers, c.numbers.round(), equal_nan=True)]
    ids = [c for c in ids if variety(c) < len(c.cells) or (bare and c is not table.columns[0])]
    if len(aps) == 1 and not ids:
        return
    # With `columns`, a first column of names is counted like any other.
    label = {column: column.name if table.has_header else str(i) for i, column in enumerate(table.columns)}
    entries = [f"ap:{label[ids[-1]] if ids else 'COLUMN'}", f"{meter.kind}:{label[readings]}"]
    if not table.has_header and not table.options.columns and ids[-1:] != table.columns[:1]:
        entries.insert(0, "user:0")
    raise table.unclear(
        f"If one of them names the AP that {readings.name} is from, say so, as in {table.advice('columns', entries)} "
        f"and if every row is of the same APs, add {table.advice('aps', [column.name for column in aps])}"
    )
