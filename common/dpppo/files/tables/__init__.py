"""Tables of measurements. A long or a wide one becomes `Links`, and those become snapshots."""

from __future__ import annotations

from pathlib import Path

from dpppo.core.errors import InputError
from dpppo.files import kinds
from dpppo.files.columns import Table, groups, read_columns
from dpppo.files.options import ARRAY_ONLY, ReadOptions
from dpppo.files.survey import Survey, listed
from dpppo.files.tables.long import is_long, long_links
from dpppo.files.tables.positions import Positions, find_positions
from dpppo.files.tables.roles import Roles, find_roles
from dpppo.files.tables.snapshots import Links, as_survey
from dpppo.files.tables.weights import require_one_weight_each, weight_notes, with_weights
from dpppo.files.tables.wide import wide_links


def read_table(path: Path, options: ReadOptions) -> Survey:
    if misplaced := options.given(ARRAY_ONLY):
        raise InputError(f"{misplaced[0]} is a setting for arrays, not for a table.")
    table = read_columns(path, options, may_begin_with_users=True)
    roles, weights = with_weights(table, find_roles(table))
    links = long_links(table, roles) if is_long(table, roles) else wide_links(table, roles)
    if weights:
        require_one_weight_each(table, roles, weights, links)
    slot = roles.single["snapshot"].codes if "snapshot" in roles.single else 0 * links.users.of_row
    used = set(links.used)
    positions = find_positions(
        table,
        [column for column in roles.free if column not in used],
        groups(slot, links.users.of_row),
        None if links.is_wide else links.ap[:, 0],
        len(links.ap_names),
    )
    links.notes.extend([*weight_notes(table, roles, weights), *_column_notes(table, roles, links, positions)])
    _require_radio(roles, links, options)
    return as_survey(table, roles.single, links, positions)


def _column_notes(table: Table, roles: Roles, links: Links, positions: Positions | None) -> list[str]:
    mapped = positions.columns if positions else []
    used = [*links.used, *roles.single.values(), *filter(None, [links.users.column]), *mapped]
    parts = {part for column in used for part in column.parts or [column]}
    ignored = [column.name for column in table.columns if column.name and column not in parts]
    overruled = [role for role in roles.single if getattr(table.options, role, None) is not None]
    notes = [f"Took {listed([column.name for column in mapped])} for the report's map."] if mapped else []
    if ignored:
        notes.append(f"Ignored the columns {listed(ignored, 20)}.")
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
