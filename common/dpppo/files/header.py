"""Finds a table's header, under any title and above any units."""

from __future__ import annotations

import re

import numpy as np

from dpppo.core.arrays import Floats
from dpppo.core.errors import InputError
from dpppo.files.cells import TEXT, Cells, counts_up, parse_numbers
from dpppo.files.grid import Grid
from dpppo.files.headings import LABELS, NAMES, ROLES, UNIT, heading_key, topic_of
from dpppo.files.options import ReadOptions

HEADER_WITHIN_ROWS = 50


def split_header(grid: Grid, options: ReadOptions) -> tuple[list[str] | None, Grid]:
    """The headings, if there are any, and the rows of data."""
    if options.header == 0:
        return None, grid
    if options.header is not None and options.header not in grid.lines:
        raise InputError(f"header is {options.header}, but that line is empty, a comment or past the end.")
    top = grid.cells[: 4 * HEADER_WITHIN_ROWS]
    row = int(np.argmax(grid.lines == options.header)) if options.header else _by_headings(top)
    if row is None:
        row, is_header = _by_values(top, grid, options.missing)
        if not is_header:
            return None, grid.take(slice(row, None))
    names, body = list(grid.cells[row]), grid.below(row)
    if len(body.lines) > 1 and _begins_with_units(names, body.cells):
        return names, body.take(slice(1, None))
    return names, body


def _by_headings(top: Cells) -> int | None:
    """The row that names users and APs, or two coordinates. A title may too, but is seldom as wide as the table."""
    for row, cells in enumerate(top[:HEADER_WITHIN_ROWS]):
        about = {ROLES.get(heading_key(cell)) or topic_of(cell) for cell in set(cells) if cell[:1].isalpha()}
        has_position = {"latitude", "longitude"} <= about or {"x", "y"} <= about
        spans_table = np.count_nonzero(cells) >= np.count_nonzero(top[-1]) - 1
        if {"user", "ap"} <= about or (
            has_position and spans_table and np.isfinite(parse_numbers(top[row + 1 : row + 2])).any()
        ):
            return row
    return None


def _by_values(top: Cells, grid: Grid, missing: str | None) -> tuple[int, bool]:
    """The row that heads the columns of numbers, or else the first row of numbers, and which of the two it is."""
    numbers = parse_numbers(top, missing)
    texts = numbers == TEXT
    measured = np.asarray(np.isfinite(numbers[len(top) // 2 :]).any(axis=0))
    if measured[1:].any():
        measured[0] = False  # the corner cell is often empty
    for row in range(min(len(top) - 1, HEADER_WITHIN_ROWS)):
        corner = heading_key(top[row, 0])
        over_labels = corner or texts[row + 1, 0] or counts_up(numbers[row + 1 :, 0], 3)
        labelled = ROLES.get(corner) in ("user", "snapshot") or (topic_of(corner) in NAMES and over_labels)
        numbered = counts_up(numbers[row] if np.isfinite(numbers[row, 0]) else numbers[row, 1:], 2)
        worded = measured.any() and texts[row, measured].all()
        if all(top[row, measured]) and (labelled or numbered or worded):
            return row, True
    if len(top) == 1 and texts.all():
        return 0, True
    first = int((np.isfinite(numbers).any(axis=1) | ~texts.any(axis=1)).argmax())
    if first and (texts[first - 1, measured].sum() > 1 or heading_key(top[first - 1, 0]) in ROLES):
        return first - 1, True  # a header with a gap
    if _look_like_ids(numbers[first, measured], numbers[first + 1 :, measured]):
        line = grid.lines[first]
        raise InputError(
            f"line {line} may hold the APs' numbers or measurements. If it is the header, add --set header={line} and "
            "if there is none, --set header=0"
        )
    return first, False


def _look_like_ids(row: Floats, below: Floats) -> bool:
    """Whole numbers, all different, that are unlike the measurements below them."""
    below = below[np.isfinite(below)]
    if len(set(row)) < max(len(row), 2) or not below.size or not ((row >= 0) & (row == row.round())).all():
        return False
    return bool((below % 1 > 0).mean() > 0.5 or row.max() > below.max() + 30 or row.min() < below.min() - 30)


def _begins_with_units(names: list[str], cells: Cells) -> bool:
    """Whether the first row has no number, but a unit where the others have numbers, or only dashes for units."""
    if set(cells[0]) <= {"", "-"}:  # an unheard user would still have its name or its time
        return any(topic_of(name) in LABELS for name in names)
    is_number = np.isfinite(parse_numbers(cells[:HEADER_WITHIN_ROWS]))
    over_numbers = cells[0, is_number[1:].any(axis=0)]
    has_unit = any(re.fullmatch(f"dbm?|{UNIT}", cell.strip("()[]").casefold()) for cell in over_numbers)
    return has_unit and not is_number[0].any()
