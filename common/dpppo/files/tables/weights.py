"""A column `weight` or `priority` is `cache_weight`, unless it shows signs of being something else."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from dpppo.core.errors import InputError
from dpppo.files.cells import TEXT
from dpppo.files.columns import Column, Table, groups
from dpppo.files.headings import WEIGHT_NAMES
from dpppo.files.tables.long import is_long
from dpppo.files.tables.readings import Meter
from dpppo.files.tables.roles import Roles
from dpppo.files.tables.snapshots import Links


def with_weights(table: Table, roles: Roles) -> tuple[Roles, Column | None]:
    """The roles with that column among them, and the column. The paper's model reads only `cache_weight`."""
    found = [column for column in roles.free if column.key in WEIGHT_NAMES]
    if not found or "cache_weight" in roles.single or table.options.model == "paper":
        return roles, None
    is_wide = not is_long(table, roles)
    if is_wide and table.options.aps:
        aps = table.named([*table.options.aps, *table.options.interferer], "aps")
        found = [column for column in found if column not in aps]
    if not found:
        return roles, None
    column = found[0]
    if len(found) > 1:
        choices = " or ".join(_advice_to_take(table, one) for one in found)
        raise table.unclear(f"Say which holds each user's weight, with {choices}")
    if is_wide and roles.kind and Meter(table, roles.kind).has_mostly_readings(column):
        raise table.unclear(
            f"{column.name} may hold each user's weight or an AP's {roles.kind}. For a weight, add "
            f"{_advice_to_take(table, column)} and for an AP, name all the APs with --set aps=NAME,NAME and for "
            f"neither, add {table.advice('ignore', [column.name])}"
        )
    if (faulty := (column.numbers == TEXT) | (column.numbers <= 0)).any():
        row = faulty.argmax()
        raise _not_weights(table, column, f"line {column.lines[row]} has {column.cells[row][:40]!r}")
    free = [other for other in roles.free if other is not column]
    return replace(roles, single=roles.single | {"cache_weight": column}, free=free), column


def require_one_weight_each(table: Table, roles: Roles, column: Column, links: Links) -> None:
    """One that differs between a user's rows is a link's or an AP's."""
    given = ~np.isnan(column.numbers)
    if not given.any():
        return
    user = groups(links.users.of_row, *(axis.codes for axis in roles.axes if axis is roles.single.get("snapshot")))
    values = np.unique(column.numbers[given], return_inverse=True)[1]
    if len(np.unique(groups(user[given], values))) > len(np.unique(user[given])):
        raise _not_weights(table, column, "one user's rows differ")


def weight_notes(table: Table, roles: Roles, taken: Column | None) -> list[str]:
    if taken:
        remedy = table.advice("ignore", [taken.name])
        return [f"Took {taken.name} for each user's weight, so larger counts for more. If it is not that, add {remedy}"]
    passed_over = [column for column in roles.free if column.key in WEIGHT_NAMES]
    if passed_over and table.options.model == "paper" and "cache_weight" not in roles.single:
        return [f"To weight the users in the paper's model too, add {_advice_to_take(table, passed_over[0])}"]
    return []


def _advice_to_take(table: Table, column: Column) -> str:
    return table.advice("columns", [f"cache_weight:{column.name}"])


def _not_weights(table: Table, column: Column, fault: str) -> InputError:
    return InputError(
        f"{column.name} is taken for each user's weight, which is one number above 0, but {fault} there. If it is "
        f"something else, add {table.advice('ignore', [column.name])}"
    )
