"""A text table or a worksheet as cells of text, and those cells as numbers and names."""

from __future__ import annotations

import csv
import io
import re
import statistics
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from bs4 import UnicodeDammit
from numpy.typing import NDArray

from dpppo.arrays import Bools, Floats, Ints
from dpppo.errors import InputError
from dpppo.files.arrays import require_unpacked_size

MAX_TABLE_BYTES = 2**29
MAX_CELLS = 30_000_000
HEADER_WITHIN_ROWS = 50
_BLANKS = ("", "-", "–", "—", "nan", "na", "n/a", "#n/a", "null", "none", "-inf")
_UNITS = {"dbm": "dbm?", "db": "db", "w": "w", "bps": "bps|bit/s", "m": "m"}

Cells = NDArray[np.object_]


@dataclass(frozen=True, eq=False)
class Grid:
    """Without empty rows, empty trailing columns and comments."""

    cells: Cells  # [rows, columns], stripped
    lines: Ints  # each row's line in the file

    def take(self, rows: Any) -> Grid:
        return Grid(self.cells[rows], self.lines[rows])

    def below(self, header: int) -> Grid:
        """The rows after the header, less repeats of it, as joining files leaves."""
        body = self.take(slice(header + 1, None))
        body = body.take(~(body.cells == self.cells[header]).all(axis=1))
        if not len(body.lines):
            raise InputError("it has a header but no rows.")
        return body


def read_grid(path: Path) -> Grid:
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"it is over {MAX_TABLE_BYTES:,} bytes, the limit for a table.")
    rows: list[list[str]] = []
    lines, width, last_comment = [], 0, (0, [""])
    for line, row in _sheet_rows(path) if path.suffix.lower() == ".xlsx" else _text_rows(path):
        row = [cell.strip() for cell in row]
        comment = bool(row) and (row[0].startswith("# ") or (row[0].startswith("#") and not any(row[1:])))
        if comment:
            last_comment = line, [row[0].lstrip("# "), *row[1:]]
        elif any(row):
            if (
                not rows and len(last_comment[1]) == len(row) > 1 and _has_number(row)
            ):  # as numpy.savetxt writes a header
                lines, rows = [last_comment[0]], [last_comment[1]]
            rows.append(row)
            lines.append(line)
            width = max(width, len(row))
            if len(rows) * width > MAX_CELLS:
                raise InputError(f"it has over {MAX_CELLS:,} cells, the limit for a table.")
    if not rows:
        raise InputError("it is empty.")
    cells = np.array([row + [""] * (width - len(row)) for row in rows], object)
    filled = np.flatnonzero((cells != "").any(axis=0))
    return Grid(cells[:, filled[0] : filled[-1] + 1], np.array(lines))


def _has_number(row: list[str]) -> bool:
    return bool(np.isfinite(parse_numbers(np.array(row, object))[0]).any())


def _text_rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    try:
        separator = _separator(text)
        reader = _reader(io.StringIO(text, newline=""), separator)
        for row in reader:
            split_comment = separator == " " and row[:1] == ["#"]
            yield reader.line_num, [" ".join(row[:2]), *row[2:]] if split_comment else row
    except csv.Error as error:
        raise InputError(f"it can't be read as a table ({error}): is a quote left open?") from None


def _reader(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(
        (line.strip() for line in lines) if separator == " " else lines, delimiter=separator, skipinitialspace=True
    )


def _separator(text: str) -> str:
    """The first of these that splits most lines. A comma comes late, as it may be a decimal mark."""
    lines = [line for line in islice(io.StringIO(text, newline=""), 400) if line.strip()]
    for separator in "\t;|, ":
        counts = [len(row) for row in _reader(lines[len(lines) // 3 :], separator)]
        if counts and statistics.median_high(counts) > 1:
            return separator
    return "\t"


def _sheet_rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    try:
        require_unpacked_size(path, MAX_TABLE_BYTES)
        sheets = _open_book(path, computed=False).worksheets
        tables = [sheet for sheet in sheets if _holds_a_table(sheet)] or sheets[:1]
        if len(tables) > 1:
            raise InputError(f"the sheets {tables[0].title!r} and {tables[1].title!r} both hold tables: keep one.")
        computed = _computed_rows(path, tables[0].title)
        for line, row in enumerate(tables[0].iter_rows(), start=1):
            if any(cell.data_type == "f" for cell in row):
                results = next(cells for number, cells in computed if number == line)
                # A formula that was never worked out stays as it is written, so that it isn't taken for a blank.
                row = [
                    cell if result.value is None and result.data_type == "n" else result
                    for cell, result in zip(row, results, strict=True)
                ]
            yield line, ["" if cell.value is None else str(cell.value) for cell in row]
    except InputError:
        raise
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, OSError) as error:
        raise InputError(f"it can't be read as .xlsx ({error}).") from None


def _open_book(path: Path, computed: bool) -> Any:
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=computed)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs record a wrong size
    return book


def _computed_rows(path: Path, title: str) -> Iterator[tuple[int, Any]]:
    yield from enumerate(_open_book(path, computed=True)[title].iter_rows(), start=1)


def _holds_a_table(sheet: Any) -> bool:
    rows = islice(sheet.iter_rows(values_only=True), 2 * HEADER_WITHIN_ROWS)
    return sum(sum(value is not None for value in row) > 1 for row in rows) > 1


def heading_key(heading: str) -> str:
    """'Path loss (dB)' and 'path_loss_db' have the same."""
    return re.sub(r"[\W_]", "", heading.casefold())


def name_key(name: str) -> str:
    """'AP 1' and 'ap  1' are one name, and so are '3' and '3.0'."""
    key = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    return key[:-2] if re.fullmatch(r"\d+[.,]0", key) else key


def number_names(cells: Cells, *, sort: bool) -> tuple[Ints, list[str]]:
    """Each cell's index in a list of the names: as they first appear, or sorted with AP2 before AP10."""
    codes, spellings = pd.factorize(cells)
    spelling_keys = [name_key(spelling) for spelling in spellings]
    first: dict[str, str] = {}
    for key, spelling in zip(spelling_keys, spellings, strict=True):
        first.setdefault(key, spelling)
    _refuse_near_twins(first)
    keys = sorted(first, key=lambda key: re.sub(r"\d+", lambda run: run[0].zfill(24), key)) if sort else list(first)
    index = {key: i for i, key in enumerate(keys)}
    return np.array([index[key] for key in spelling_keys])[codes], [first[key] for key in keys]


def _refuse_near_twins(spellings: dict[str, str]) -> None:
    """'AP-1' and 'AP1' may be one name or two. A mark between digits, as in '1.11' and '11.1', does count."""
    seen: dict[str, str] = {}
    for key, spelling in spellings.items():
        bare = re.sub(r"(?<=[^\W\d_])[ ._-]{1,3}(?=\w)|(?<=\d)[ ._-]{1,3}(?=[^\W\d_])|[.,]$", "", key)
        if (twin := seen.setdefault(bare, spelling)) != spelling:
            raise InputError(
                f"it has both {twin[:40]!r} and {spelling[:40]!r}: spell them alike if they are one, and otherwise "
                "make them differ by more than a space or a mark."
            )


def parse_numbers(cells: Cells, missing: str | None = None, quantity: str = "dbm") -> tuple[Floats, Bools]:
    """Small numbers, with either decimal mark: NaN where blank or `missing`, and which cells are neither.

    A number may be followed by the unit that the name of its `quantity` ends in.
    """
    unit = re.compile(rf"(?<=\d)\s*({_UNITS.get(quantity.rpartition('_')[2], '')})$")
    codes, distinct = pd.factorize(cells.ravel())
    texts = pd.Series([*distinct, missing or ""], dtype=object)
    values = pd.to_numeric(texts, errors="coerce").to_numpy(float, copy=True)
    odd = ~np.isfinite(values)
    tidy = texts[odd].map(lambda text: text.lower().replace("−", "-").replace(",", ".").removeprefix("'"))
    values[odd] = pd.to_numeric(tidy.map(lambda text: unit.sub("", text)), errors="coerce")
    blank = values == values[-1]
    blank[odd] |= tidy.isin([*_BLANKS, tidy.iloc[-1] if odd[-1] else ""]).to_numpy()
    faulty = ~np.isfinite(values) & ~blank
    values[blank | faulty] = np.nan
    return values[codes].reshape(cells.shape), faulty[codes].reshape(cells.shape)


def read_numbers(
    cells: Cells, lines: Ints, headings: Sequence[str], quantity: str, missing: str | None = None
) -> Floats:
    """`parse_numbers` of [rows, columns], with an error for the first cell that is neither a number nor blank."""
    values, faulty = parse_numbers(cells, missing, quantity)
    for row, column in np.argwhere(faulty)[:1]:
        raise InputError(
            f"line {lines[row]} has {cells[row, column][:40]!r} under {headings[column]}, "
            f"which is not a number for {quantity}."
        )
    return values


def read_quantities(grid: Grid, column: int, heading: str, decimal: str | None) -> Floats:
    """A column whose numbers may be large enough to have their thousands grouped, as in 1,500."""
    cells = grid.cells[:, column]
    decimal = decimal or _decimal_mark(grid)
    spelled = {}
    for cell in pd.unique(cells):
        grouped = re.fullmatch(r"[-−+]?[1-9]\d{0,2}([.,' \u00a0\u202f])\d{3}(\1\d{3})*([.,]\d+)?", cell)
        unclear = grouped and grouped[1] in ".," and not (grouped[2] or grouped[3])
        if unclear and decimal is None:
            raise InputError(
                f"line {grid.lines[np.argmax(cells == cell)]} has {cell} under {heading}, which may be a decimal or "
                "thousands: say which mark is the decimal one, with --set decimal=. or --set decimal=,"
            )
        spelled[cell] = cell.replace(grouped[1], "") if grouped and not (unclear and grouped[1] == decimal) else cell
    return read_numbers(pd.Series(cells).map(spelled).to_numpy(object)[:, None], grid.lines, [heading], heading)[:, 0]


def _decimal_mark(grid: Grid) -> str | None:
    """The mark in numbers that can't be grouped thousands, if the table has such numbers and they agree."""
    found = (
        re.fullmatch(r"[-−+]?(?![1-9]\d{0,2}[.,]\d{3}$)\d+([.,])\d+([eE][-+]?\d+)?", cell)
        for cell in map(str, grid.cells[:2000].flat)
    )
    marks = {number[1] for number in found if number}
    return marks.pop() if len(marks) == 1 else None
