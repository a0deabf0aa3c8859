"""A table as named columns, and the options that pick among them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from dpppo.core.arrays import Floats, Ints
from dpppo.core.errors import InputError, unknown
from dpppo.files.cells import TEXT, Cells, counts_up, decimal_mark, name_key, parse_numbers, ungrouped
from dpppo.files.grid import Grid, read_grid
from dpppo.files.header import split_header
from dpppo.files.headings import heading_key, topic_of
from dpppo.files.options import ReadOptions, advice
from dpppo.files.survey import indices, listed


@dataclass(frozen=True, eq=False)
class Column:
    name: str  # its heading, or its number if the table has no header
    cells: Cells
    lines: Ints
    parts: Sequence[Column] = ()  # those that it was joined from

    @cached_property
    def key(self) -> str:
        return heading_key(self.name)

    @cached_property
    def topic(self) -> str | None:
        return topic_of(self.name)

    @cached_property
    def codes(self) -> Ints:
        """Equal for equal cells, and counted from 0."""
        return np.asarray(pd.factorize(self.cells)[0], np.int64)

    @cached_property
    def numbers(self) -> Floats:
        return parse_numbers(self.cells)

    @property
    def is_text(self) -> bool:
        return all(self.cells) and bool((self.numbers == TEXT).mean() > 0.5)

    def filled(self, what: str) -> Cells:
        if not all(self.cells):
            line = self.lines[np.argmax(self.cells == "")]
            raise InputError(f"line {line} has no {what}: fill it in, or delete the line.")
        return self.cells

    def require_numbers(self, numbers: Floats, quantity: str, prefix: str = "") -> Floats:
        if (numbers == TEXT).any():
            row = np.argmax(numbers == TEXT)
            raise InputError(
                f"line {self.lines[row]} has {self.cells[row][:40]!r} under {prefix}{self.name}, "
                f"which is not a number for {quantity}."
            )
        return numbers


def groups(*keys: Ints) -> Ints:
    """Equal for rows that are equal in every key, and counted from 0."""
    group = keys[0]
    for key in keys[1:]:
        group = group * (key.max() + 1) + key
        group = np.asarray(pd.factorize(group)[0], np.int64)
    return group


def variety(*columns: Column) -> int:
    """How many different rows these columns have between them."""
    return int(groups(*(column.codes for column in columns)).max()) + 1


def joined(columns: Sequence[Column]) -> Column:
    """One name made of several columns, such as a mast and its sector."""
    if len(columns) == 1:
        return columns[0]
    rows = zip(*(column.cells for column in columns), strict=True)
    cells = np.array(["/".join(row) if any(row) else "" for row in rows], object)
    return Column("+".join(column.name for column in columns), cells, columns[0].lines, columns)


def matching(wanted: Iterable[str], names: Sequence[str], what: str) -> list[int]:
    """Where in `names` each wanted name is. A * stands for any text, and marks count only if they must."""
    keys = [name_key(name) for name in names]
    found: list[int] = []
    for name in wanted:
        pattern = re.compile(re.escape(name_key(name)).replace(r"\*", ".*"))
        places = [i for i, key in enumerate(keys) if pattern.fullmatch(key)]
        if not places and any(map(str.isalpha, name)):
            places = [i for i, key in enumerate(keys) if heading_key(key) == heading_key(name)]
        if not places:
            raise InputError(f"{what} names {name!r}, which is not one of {listed(names, 20)}.")
        found += places
    return list(dict.fromkeys(found))


@dataclass(frozen=True, eq=False)
class Table:
    columns: list[Column]
    has_header: bool
    body: Grid
    options: ReadOptions

    def named(self, names: Iterable[str], option: str) -> list[Column]:
        return [self.columns[i] for i in matching(names, [column.name for column in self.columns], option)]

    def assigned(self, roles: Mapping[str, str]) -> list[tuple[str, list[Column]]]:
        """Each ROLE:COLUMN of the option `columns`. There are several columns in ROLE:A+B."""
        assignments = []
        for pair in self.options.columns or ():
            role, _, name = (part.strip() for part in pair.partition(":"))
            if heading_key(role) not in roles:
                raise unknown("role in columns", role, set(roles.values()))
            whole = any(column.name == name for column in self.columns)
            assignments.append((roles[heading_key(role)], self.named([name] if whole else name.split("+"), "columns")))
        return assignments

    def quantities(self, column: Column, quantity: str) -> Floats:
        """Numbers that may be large enough to have their thousands grouped, as in 1,500."""
        decimal = self.options.decimal or decimal_mark(self.body.cells[:2000])
        plain = [ungrouped(cell, decimal) for cell in pd.unique(column.cells)]
        if None in plain:
            row = np.argmax(column.codes == plain.index(None))
            raise InputError(
                f"line {column.lines[row]} has {column.cells[row]} under {column.name}, which may be a decimal or "
                "thousands: say which mark is the decimal one, with --set decimal=. or --set decimal=,"
            )
        return column.require_numbers(parse_numbers(np.array(plain, object), None, quantity)[column.codes], quantity)

    def unclear(self, question: str) -> InputError:
        """A refusal that shows the columns. The `question` ends with the option that settles it."""
        shown = [c.name if self.has_header else f"{c.name} ({c.cells[0]})" for c in self.columns]
        if len(shown) > 24:
            shown = [*shown[:12], "…", *shown[-12:]]
        return InputError(f"its columns are {listed(shown, 25)}. {question}")

    def advice(self, option: str, entries: Iterable[str]) -> str:
        """Adds to a list option. What it already holds is repeated, since a second --set would replace it."""
        entries = [*(getattr(self.options, option) or ()), *entries]
        return advice(option, ",".join(entry.replace(",", " ") for entry in entries))


def read_columns(path: Path, options: ReadOptions, *, may_begin_with_users: bool) -> Table:
    names, body = split_header(read_grid(path, options.sheet), options)
    width = body.cells.shape[1]
    if names is not None:
        _refuse_cells_past_the_header(body, names)
    elif may_begin_with_users and not options.columns and _are_names(parse_numbers(body.cells[:, 0], options.missing)):
        return Table(_columns(["user", *indices(width - 1)], body), False, body, options)
    return Table(_columns(names or indices(width), body), names is not None, body, options)


def _columns(names: list[str], body: Grid) -> list[Column]:
    return [Column(name, cells, body.lines) for name, cells in zip(names, body.cells.T, strict=True)]


def _are_names(numbers: Floats) -> bool:
    return bool((numbers == TEXT).all()) or counts_up(numbers, 3)


def _refuse_cells_past_the_header(body: Grid, names: list[str]) -> None:
    """Numbers past the last heading mean that a row's cells have shifted."""
    last = max((i for i, name in enumerate(names) if name), default=len(names))
    shifted = np.isfinite(parse_numbers(body.cells[:, last + 1 :])).any(axis=1)
    if shifted.any():
        raise InputError(
            f"line {body.lines[shifted.argmax()]} has more cells than the header: is a comma both separator and "
            "decimal mark?"
        )
