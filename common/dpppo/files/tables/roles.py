"""The columns whose job the options or a plain heading give."""

from __future__ import annotations

from dataclasses import dataclass

from dpppo.core.errors import InputError
from dpppo.files.columns import Column, Table, joined
from dpppo.files.headings import ROLES, WEIGHT_NAMES
from dpppo.files.options import KINDS, Kind


@dataclass(frozen=True, eq=False)
class Roles:
    single: dict[str, Column]  # `user`, `ap` and the optional columns
    given_aps: list[Column]  # the columns of APs and of values in the option `columns`, in its order
    given_values: list[Column]
    kind: Kind | None
    free: list[Column]  # left to be judged

    @property
    def axes(self) -> list[Column]:
        """What tells one user's rows apart."""
        return [self.single[role] for role in ("snapshot", "channel") if role in self.single]


def find_roles(table: Table) -> Roles:
    assigned = table.assigned(ROLES | dict.fromkeys(WEIGHT_NAMES, "cache_weight"))
    given = [(role, joined(parts)) for role, parts in assigned]
    taken = {*table.named(table.options.ignore, "ignore"), *(part for _, parts in assigned for part in parts)}
    single: dict[str, Column] = {}
    for column in table.columns:
        role = ROLES.get(column.key)
        if role is None or role in KINDS or column in taken or role in dict(given):
            continue
        if single.setdefault(role, column) is not column:
            raise table.unclear(f"It has two for {role}: rename one.")
        taken.add(column)
    single |= {role: column for role, column in reversed(given) if role not in KINDS}
    # In a wide table, `userid` is often whoever carried the phone.
    user_ids = [column for column in table.columns if column.key == "userid" and column not in taken]
    if user_ids and "ap" in single:
        taken.add(single.setdefault("user", user_ids[0]))
    named_kinds = [kind for kind in KINDS if kind == table.options.values or kind in dict(given)]
    if len(named_kinds) > 1:
        raise InputError(f"the settings name both {' and '.join(named_kinds)}: keep one.")
    return Roles(
        single,
        given_aps=[column for role, column in given if role == "ap"],
        given_values=[column for role, column in given if role in KINDS],
        kind=named_kinds[0] if named_kinds else None,
        free=[column for column in table.columns if column not in taken],
    )
