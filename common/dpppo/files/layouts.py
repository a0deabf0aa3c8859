"""Finds the header and the columns of a long or a wide table, and lists its links."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from dpppo.arrays import Floats, Ints
from dpppo.errors import InputError
from dpppo.files.grid import HEADER_WITHIN_ROWS, Cells, Grid, heading_key, number_names, parse_numbers, read_numbers
from dpppo.files.options import KINDS, Kind, ReadOptions
from dpppo.files.survey import indices, listed

_OPTIONAL = ("snapshot", "channel", "serving_ap", "min_rate_bps", "cache_weight", "ap_power_w", "reference_power_dbm")
_COLUMNS = {heading_key(name): name for name in ("user", "ap", *_OPTIONAL, *KINDS)}
_COLUMNS |= {"userid": "user", "ue": "user", "ueid": "user", "apid": "ap"}
# Headings that are common beside the APs of a wide table.
_ROW_LABELS = {
    "",
    "id",
    "name",
    "index",
    "row",
    "no",
    "point",
    "place",
    "location",
    "device",
    "sensor",
    "reading",
    "room",
    "sample",
    "unnamed0",
}
_NOT_APS = {"x", "y", "z", "xm", "ym", "lat", "lon", "lng", "latitude", "longitude", "floor", "height"}
_NOT_APS |= {"time", "timestamp", "date", "note", "notes", "comment", "comments"}
_SUMMARIES = {"total", "totals", "grandtotal", "sum", "mean", "average", "avg", "median", "minimum", "maximum"}
_NOT_APS |= _SUMMARIES | {"min", "max", "best", "strongest"}  # as the name of a row, Min or Max may be a person
_OTHER_QUANTITY = re.compile(
    r"(?<![a-z])(dist$|distance|altitude|speed|noise|snr|sinr|freq|frequency)(?![a-z])"
    r"|^(?:[xyz].?(?:pos|coord)[a-z]*|(?:pos|position|coord|coordinate).?[xyz])$"
    r"|[(\[](m|km|cm|ft|s|ms|%|deg|°c?|[kmg]?hz|[kmg]?bps|[kmg]?bit/s)[)\]]",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Links:
    """A table's measurements. A row has one in a long table, and one for each AP in a wide one."""

    body: Grid
    columns: dict[str, int]  # the named columns that it has
    ignored: list[str]
    kind: Kind
    values: Floats  # [rows, links in a row], NaN for not heard
    ap: Ints  # of the same shape
    ap_names: list[str]
    user: Ints  # [rows]
    user_names: list[str]
    has_header: bool = True


def find_links(grid: Grid, options: ReadOptions) -> Links:
    for row, cells in enumerate(grid.cells[:HEADER_WITHIN_ROWS]):
        if {"user", "ap"} <= {_COLUMNS.get(heading_key(cell)) for cell in cells}:
            return _long(grid, row, options)
    if options.values is None:
        raise InputError(
            "it has no columns 'user' and 'ap', as a long table has. If it is wide, with a row for each user and a "
            f"column for each AP, say what it holds with --values: one of {', '.join(KINDS)}."
        )
    return _wide(grid, options.values, options)


def _named_columns(headings: list[str]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for i, heading in enumerate(headings):
        if (name := _COLUMNS.get(heading_key(heading))) and columns.setdefault(name, i) != i:
            raise InputError(f"it has two columns for {name}.")
    return columns


def filled(body: Grid, column: int, name: str) -> Cells:
    cells = body.cells[:, column]
    for row in np.flatnonzero(cells == "")[:1]:
        raise InputError(f"line {body.lines[row]} has no {name}: fill it in, or delete the line.")
    return cells


def _refuse_cells_without_heading(body: Grid, headings: list[str]) -> None:
    """Numbers past the last heading mean that a row's cells have shifted."""
    last = max(i for i, heading in enumerate(headings) if heading)
    for row, _ in np.argwhere(np.isfinite(parse_numbers(body.cells[:, last + 1 :])[0]))[:1]:
        raise InputError(
            f"line {body.lines[row]} has more cells than the header: is a comma both separator and decimal mark?"
        )


def _long(grid: Grid, header: int, options: ReadOptions) -> Links:
    headings, body = list(grid.cells[header]), grid.below(header)
    columns = _named_columns(headings)
    kinds = [kind for kind in KINDS if kind in columns and options.values in (None, kind)]
    if len(kinds) != 1:
        wanted = options.values or f"one of {', '.join(KINDS)}"
        raise InputError(
            f"it has the columns {' and '.join(kinds)}: choose one with --values."
            if kinds
            else f"it needs a column named {wanted}, but has {listed([h for h in headings if h])}."
        )
    _refuse_cells_without_heading(body, headings)
    used = {i for name, i in columns.items() if name not in KINDS or name == kinds[0]}
    user, user_names = number_names(filled(body, columns["user"], "user"), sort=True)
    ap, ap_names = number_names(filled(body, columns["ap"], "ap"), sort=True)
    values = read_numbers(body.cells[:, [columns[kinds[0]]]], body.lines, kinds, kinds[0], options.missing)
    ignored = [heading for i, heading in enumerate(headings) if heading and i not in used]
    return Links(body, columns, ignored, kinds[0], values, ap[:, None], ap_names, user, user_names)


def _wide(grid: Grid, kind: Kind, options: ReadOptions) -> Links:
    header, body = _wide_header(grid, options.missing)
    numbers, texts = parse_numbers(body.cells, options.missing, kind)
    headings = [""] * len(numbers.T) if header is None else list(grid.cells[header])
    columns = _named_columns(headings)
    if "ap" in columns:
        raise InputError(
            f"it has a column {headings[columns['ap']]!r} but none named 'user'. A long table needs both. A wide one "
            "has a row for each user and a column for each AP, not the other way round, and may have 'serving_ap'."
        )
    # Labels aren't negative, so a column "Room" of negative numbers is an AP's.
    negative = np.asarray((numbers < 0).any(axis=0) & ~(numbers >= 0).any(axis=0))
    labels = {i for i, heading in enumerate(headings) if heading_key(heading) in _ROW_LABELS and not negative[i]}
    first_is_label = header is not None and 0 in labels
    if not headings[0] and ((numbers[:, 0] < 0) | (numbers[:, 0] % 1 > 0)).any():
        first_is_label = False
    if (
        "user" not in columns
        and 0 not in columns.values()
        and (first_is_label or texts[:, 0].all() or _counts_up(numbers[:, 0], 3))
    ):
        columns["user"] = 0
    free = [i for i in range(len(headings)) if i not in columns.values()]
    if header is None:
        aps, names = free, indices(len(free))
    else:
        _refuse_cells_without_heading(body, headings)
        for i in free:
            if not headings[i] and np.isfinite(numbers[:, i]).any():
                raise InputError(
                    f"column {i + 1} has numbers but no heading on line {grid.lines[header]}: name its AP."
                )
        skipped = _NOT_APS | {heading_key(name) for name in options.ignore}
        aps = [i for i in free if i not in labels and heading_key(headings[i]) not in skipped]
        aps = [i for i in aps if not _OTHER_QUANTITY.search(headings[i])]
        aps = [i for i in aps if np.isfinite(numbers[:, i]).any() or not _are_remarks(body.cells[texts[:, i], i])]
        names = [headings[i] for i in aps]
    if not aps:
        raise InputError(f"it has no column of numbers in {kind} for an AP.")
    ap, ap_names = number_names(np.array(names, object), sort=False)
    if len(ap_names) < len(names):
        raise InputError(f"it has two columns for the AP {ap_names[np.bincount(ap).argmax()]!r}.")
    if "user" in columns:
        user, user_names = number_names(filled(body, columns["user"], "user"), sort=False)
        for i, name in enumerate(user_names):
            if heading_key(name) in _SUMMARIES:
                line = body.lines[np.argmax(user == i)]
                raise InputError(
                    f"line {line}, {name!r}, looks like a summary: delete it or, if it is a user, rename it."
                )
    elif "channel" in columns:
        raise InputError("with a column 'channel' it also needs a column 'user'.")
    else:
        user, user_names = np.arange(len(body.lines)), indices(len(body.lines))
    values = numbers[:, aps]
    if texts[:, aps].any():
        read_numbers(body.cells[:, aps], body.lines, [f"AP {name}" for name in names], kind, options.missing)
    ignored = [headings[i] for i in sorted(set(free) - set(aps)) if headings[i]]
    ap = np.broadcast_to(ap, values.shape)
    return Links(body, columns, ignored, kind, values, ap, ap_names, user, user_names, header is not None)


def _are_remarks(texts: Cells) -> bool:
    """Rather than mistyped readings, such as -6O, or formulas."""
    return not all(re.match(r"[-−]\d|=", text) for text in texts)


def _wide_header(grid: Grid, missing: str | None) -> tuple[int | None, Grid]:
    """The header's row, if there is one, and the rows of measurements."""
    top = grid.cells[: 4 * HEADER_WITHIN_ROWS]
    numbers, texts = parse_numbers(top, missing)
    measured = np.asarray(np.isfinite(numbers[len(top) // 2 :]).any(axis=0))
    if len(measured) > 1 and measured[1:].any():
        measured[0] = False  # the corner cell is often empty
    for row in range(min(len(top) - 1, HEADER_WITHIN_ROWS)):
        corner, all_named = heading_key(top[row, 0]), (top[row, measured] != "").all()
        labelled = _COLUMNS.get(corner) in ("user", "snapshot") or (
            corner in _ROW_LABELS and (corner or texts[row + 1, 0] or _counts_up(numbers[row + 1 :, 0], 3))
        )
        numbered = _counts_up(numbers[row, int(np.isnan(numbers[row, 0])) :], 2)
        if all_named and (labelled or numbered or (measured.any() and texts[row, measured].all())):
            return row, grid.below(row)
    first = int((np.isfinite(numbers).any(axis=1) | ~texts.any(axis=1)).argmax())
    if first and (texts[first - 1, measured].sum() > 1 or _COLUMNS.get(heading_key(top[first - 1, 0]))):
        return first - 1, grid.below(first - 1)  # a header with a gap
    if _look_like_ids(numbers[first, measured], numbers[first + 1 :, measured]):
        raise InputError(
            f"line {grid.lines[first]} may hold the APs' numbers or measurements: if it is the header, begin it with "
            "'user', and otherwise add one."
        )
    return None, grid.take(slice(first, None))


def _look_like_ids(row: Floats, below: Floats) -> bool:
    """Whole numbers, all different, that are unlike the measurements below them."""
    below = below[np.isfinite(below)]
    if len(set(row)) < max(len(row), 2) or not below.size or not ((row >= 0) & (row % 1 == 0)).all():
        return False
    return bool((below % 1 > 0).mean() > 0.5 or row.max() > below.max() + 30 or row.min() < below.min() - 30)


def _counts_up(numbers: Floats, at_least: int) -> bool:
    return len(numbers) >= at_least and numbers[0] in (0, 1, 2) and bool((np.diff(numbers) == 1).all())
