"""Tables of measurements. A long or a wide one becomes `Links`, and those become snapshots."""

from __future__ import annotations

from pathlib import Path

from dpppo.core.errors import InputError
from dpppo.files import kinds
from dpppo.files.columns import Table, read_columns
from dpppo.files.options import ARRAY_ONLY, ReadOptions
from dpppo.files.survey import Survey, listed
from dpppo.files.tables.long import is_long, long_links
from dpppo.files.tables.roles import Roles, find_roles
from dpppo.files.tables.snapshots import Links, as_survey
from dpppo.files.tables.wide import wide_links


def read_table(path: Path, options: ReadOptions) -> Survey:
    if misplaced := options.given(ARRAY_ONLY):
        raise InputError(f"{misplaced[0]} is a setting for arrays, not for a table.")
    table = read_columns(path, options, may_begin_with_users=True)
    roles = find_roles(table)
    links = long_links(table, roles) if is_long(table, roles) else wide_links(table, roles)
    links.notes.extend(_column_notes(table, roles, links))
    _require_radio(roles, links, options)
    return as_survey(table, roles.single, links)


def _column_notes(table: Table, roles: Roles, links: Links) -> list[str]:
    used = [*links.used, *roles.single.values(), *filter(None, [links.users.column])]
    parts = {part for column in used for part in column.parts or [column]}
    ignored = [column.name for column in table.columns if column.name and column not in parts]
    overruled = [role for role in roles.single if getattr(table.options, role, None) is not None]
    notes = [f"Ignored the columns {listed(ignored, 20)}."] if ignored else []
    if overruled:
        notes.append(f"Took {listed(overruled)} from the table. The setting applies only where it is blank.")
    return notes


def _require_radio(roles: Roles, links: Links, options: ReadOptions) -> None:
    needed = ["channel_bandwidth_hz", "ap_power_w"]
    if "channel" not in roles.single:
        needed.append("channels")
    if links.kind in kinds.RECEIVED:
        needed.append("reference_power_dbm")
    if missing := [key for key in needed if getattr(options, key) is None and key not in roles.single]:
        raise InputError(f"a table of measurements doesn't say {', '.join(missing)}: give each with --set KEY=VALUE.")
