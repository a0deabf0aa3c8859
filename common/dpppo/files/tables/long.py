"""A long table: a column names the AP, and another holds the value. A drive-test log has such a pair for each cell."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from dpppo.core.arrays import Floats, Ints
from dpppo.files.cells import BLANKS, name_key, number_names
from dpppo.files.columns import Column, Table, joined, matching, variety
from dpppo.files.headings import LABELS, QUANTITIES, ROLES, SENDERS, kind_of, link_of
from dpppo.files.options import KINDS, Kind
from dpppo.files.survey import counted, listed
from dpppo.files.tables.readings import Meter
from dpppo.files.tables.roles import Roles
from dpppo.files.tables.snapshots import Links
from dpppo.files.tables.users import users_of_long

_NEIGHBOUR = re.compile(r"n\d*|\d+n")


@dataclass(frozen=True)
class Pair:
    ap: Column | None  # None for a neighbour that the log doesn't name
    value: Column


def is_long(table: Table, roles: Roles) -> bool:
    """Whether a column names APs, and another holds their values."""
    if "ap" in roles.single or roles.given_values:
        return True
    measures = [c for c in roles.free if c.topic == "measure" and (kind_of(c.name) or _is_in_dbm(c))]
    names = {name_key(column.name) for column in table.columns}
    if not measures or (table.options.aps and all(name_key(name) in names for name in table.options.aps)):
        return False
    ids = _ids_by_link(roles.free)
    if len(measures) == 1 and kind_of(measures[0].name) and "" in ids:
        return True
    return any(link_of(column.name) in ids for column in measures)


def long_links(table: Table, roles: Roles) -> Links:
    meter = Meter(table, roles.kind or _kind_by_headings(table, roles))
    pairs = _given_pairs(table, roles) if len(roles.given_values) > 1 else _find_pairs(table, roles, meter)
    own = pairs[0].ap
    assert own is not None
    used = [column for pair in pairs for column in (pair.ap, pair.value) if column]
    spare = [column for column in roles.free if column not in used]
    if meter.signed and not _is_plain(own):
        _refuse_stray_readings(table, spare, meter)
    is_drive_log = len(pairs) > 1 or own.topic == "cell"
    # A row that lists its neighbours is a whole scan, so no other column need gather its links.
    users = users_of_long(table, roles, spare if len(pairs) == 1 else [], own, is_drive_log)
    values = meter.readings([pair.value for pair in pairs])
    if _is_plain(own) and len(pairs) == 1:
        ap, ap_names = number_names(own.filled("ap"), sort=True)
        ap, notes = ap[:, None], meter.notes(values)
    else:
        ap, ap_names, notes = _logged_aps(pairs, values)
        notes += meter.notes(values)

    unnamed = [pair.value.name for pair in pairs if pair.ap is None and pair.value.name in ap_names]
    if unnamed:
        notes.append(f"No column names the cell of {listed(unnamed)}, so it counts as an interferer.")
    if table.options.aps is not None:
        kept = matching([*table.options.aps, *table.options.interferer, *unnamed], ap_names, "aps")
        values[~np.isin(ap, kept)] = np.nan
        notes.append(f"Left out {counted(len(ap_names) - len(kept), 'AP')} that aps doesn't name.")
    if not (_is_plain(own) and users.column and users.column.key == "user" and len(pairs) == 1):
        links = listed([f"{pair.value.name} from {pair.ap.name}" for pair in pairs if pair.ap])
        notes.insert(0, f"Took {users.column.name if users.column else 'each row'} for a user, who hears {links}.")
    first_serves = len(pairs) > 1 and not link_of(own.name)
    return Links(meter.kind, values, ap, ap_names, users, used, notes, first_serves=first_serves, interferers=unnamed)


def _is_plain(ap: Column) -> bool:
    """Whether the table is in our own form, in which other columns are simply ignored."""
    return ROLES.get(ap.key) == "ap"


def _is_in_dbm(column: Column) -> bool:
    return bool(2 * np.sum(column.numbers < -20) > np.sum(np.isfinite(column.numbers)))


def _kind_by_headings(table: Table, roles: Roles) -> Kind:
    found = [kind for kind in KINDS if any(ROLES.get(column.key) == kind for column in roles.free)]
    found = found or [kind for kind in KINDS if any(kind_of(column.name) == kind for column in roles.free)]
    if len(found) > 1:
        raise table.unclear(f"It has {' and '.join(found)}: choose one, as in --values {found[0]}")
    if not found:
        raise table.unclear(f"It needs a column named one of {', '.join(KINDS)}, or --values to say which it holds.")
    return found[0]


def _given_pairs(table: Table, roles: Roles) -> list[Pair]:
    if len(roles.given_aps) != len(roles.given_values):
        raise table.unclear("The setting columns must name an ap for each column of values.")
    return [Pair(ap, value) for ap, value in zip(roles.given_aps, roles.given_values, strict=True)]


def _find_pairs(table: Table, roles: Roles, meter: Meter) -> list[Pair]:
    """The row's own link, then its neighbours. Headings pair an id with a value, as n1_pci with n1_rsrp."""
    ids = _ids_by_link(roles.free) | ({"": [roles.single["ap"]]} if "ap" in roles.single else {})
    values = _values_by_link(table, roles, meter, set(ids))
    links = sorted((link for link in values if link in ids), key=bool)
    if not links or ("" in values and "" not in ids):
        entries = ["ap:COLUMN"] if roles.given_values else ["ap:COLUMN", f"{meter.kind}:COLUMN"]
        raise table.unclear(f"Say which names the AP and which holds its value: {table.advice('columns', entries)}")

    own = _own_ids(table, ids[links[0]], [column for link in links[1:] for column in ids[link]])
    pairs = [Pair(own, values.pop(links[0]))]
    for link, value in values.items():
        is_neighbour = _NEIGHBOUR.fullmatch(link)
        if link in ids and (is_neighbour or link.isdigit() or not _is_plain(own)):
            pairs.append(Pair(max(ids[link], key=lambda column: _likeness(own, [column])), value))
        elif is_neighbour and not _is_plain(own):
            pairs.append(Pair(None, value))
    return pairs


def _ids_by_link(columns: list[Column]) -> dict[str, list[Column]]:
    ids: dict[str, list[Column]] = {}
    for column in columns:
        if column.topic in SENDERS and not _is_in_dbm(column):
            ids.setdefault(link_of(column.name), []).append(column)
    return ids


def _values_by_link(table: Table, roles: Roles, meter: Meter, links: set[str]) -> dict[str, Column]:
    """A heading that names the kind comes before one such as 'level', whose values must bear it out."""
    measures = [column for column in roles.free if column.topic == "measure"]
    exact = [column for column in measures if ROLES.get(column.key) == meter.kind]
    named = [column for column in measures if kind_of(column.name) == meter.kind]
    vague = [column for column in measures if not kind_of(column.name) and meter.has_readings(column)]
    values = {"": roles.given_values[0]} if roles.given_values else {}
    for column in exact + named + vague:
        values.setdefault(link_of(column.name), column)
    if "" in values or "" not in links:
        return values
    values = {link: column for link, column in values.items() if link in links or _NEIGHBOUR.fullmatch(link)}
    rest = _readings_among([column for column in roles.free if column not in values.values()], meter)
    if len(rest) != 1:
        raise table.unclear(
            f"Say which holds the row's {meter.kind}, with {table.advice('columns', [f'{meter.kind}:COLUMN'])} (a wide "
            "table has a row for each user and a column for each AP, not the other way round, and no 'ap')."
        )
    return values | {"": rest[0]}


def _readings_among(columns: list[Column], meter: Meter) -> list[Column]:
    fitting = [column for column in columns if kind_of(column.name) in (None, "gain", meter.kind)]
    return [c for c in fitting if c.topic not in LABELS | QUANTITIES and meter.has_mostly_readings(c)]


def _own_ids(table: Table, candidates: list[Column], neighbours: list[Column]) -> Column:
    """A log often names a cell in several ways, and some name only its mast or its sector."""
    if neighbours:
        return max(candidates, key=lambda column: _likeness(column, neighbours))
    candidates = [column for column in candidates if column.key == "bssid"] or candidates
    if any(column.topic == "station" for column in candidates) and variety(*candidates) > min(map(variety, candidates)):
        choices = " or ".join(table.advice("columns", [f"ap:{column.name}"]) for column in candidates)
        raise table.unclear(f"Say which names the AP, with {choices}")
    finest = max(candidates, key=lambda column: (variety(column), column.topic == "cell"))
    return finest if variety(finest) == variety(*candidates) else joined(candidates)


def _likeness(own: Column, others: list[Column]) -> tuple[int, bool, int]:
    """Columns that number cells in the same way share values, and often a word."""
    shared = {name_key(cell) for column in others for cell in set(column.cells)} & set(map(name_key, set(own.cells)))
    same_word = any(("pci" in own.key) == ("pci" in column.key) for column in others)
    return len(shared - BLANKS), same_word, max(map(variety, others)) + variety(own)


def _refuse_stray_readings(table: Table, spare: list[Column], meter: Meter) -> None:
    """They may be neighbours under headings that we don't know."""
    if stray := [column.name for column in _readings_among(spare, meter)]:
        raise table.unclear(
            f"These look like {meter.kind} too, but no column names their AP: {listed(stray)}. To leave them out, add "
            f"{table.advice('ignore', stray)} and otherwise name each pair, with --set columns=ap:COLUMN,"
            f"{meter.kind}:COLUMN,ap:COLUMN,{meter.kind}:COLUMN"
        )


def _logged_aps(pairs: list[Pair], values: Floats) -> tuple[Ints, list[str], list[str]]:
    """Each reading's AP, the APs' names, and notes. Readings of no AP, or of one twice in a row, become NaN."""
    names = np.stack([p.ap.cells if p.ap else np.full(len(values), p.value.name, object) for p in pairs], axis=1)
    blanks = {name for name in set(names.flat) if name.casefold() in BLANKS}
    nameless = np.array([name in blanks for name in names.flat]).reshape(names.shape) & ~np.isnan(values)
    values[nameless] = np.nan
    heard, ap = ~np.isnan(values), np.full(values.shape, -1)
    ap[heard], ap_names = number_names(names[heard], sort=True)
    for link in range(1, len(pairs)):  # the same id on another carrier
        values[((ap[:, :link] == ap[:, [link]]) & heard[:, :link]).any(axis=1), link] = np.nan
    notes = [f"Left out {counted(int(nameless.sum()), 'reading')} with no AP."] if nameless.any() else []
    neighbours = heard & [bool(link and pair.ap) for link, pair in enumerate(pairs)]
    if neighbours.any() and not np.isin(ap[neighbours], ap[heard[:, 0], 0]).any():
        notes.append("No neighbour is ever a row's own AP: check that their columns number the cells in the same way.")
    return ap, ap_names, notes
