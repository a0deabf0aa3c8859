"""A text table or a worksheet as cells of text."""

from __future__ import annotations

import csv
import io
import statistics
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from bs4 import UnicodeDammit

from dpppo.core.arrays import Ints
from dpppo.core.errors import InputError
from dpppo.files.arrays import require_unpacked_size
from dpppo.files.cells import Cells, parse_numbers

MAX_TABLE_BYTES = 2**29
MAX_CELLS = 30_000_000

Rows = Iterator[tuple[int, list[str]]]  # each with its line in the file


@dataclass(frozen=True, eq=False)
class Grid:
    """Without empty rows, empty outer columns and comments."""

    cells: Cells  # [rows, columns], stripped
    lines: Ints  # each row's line in the file

    def take(self, rows: Any) -> Grid:
        return Grid(self.cells[rows], self.lines[rows])

    def below(self, header: int) -> Grid:
        """The rows after the header, less repeats of it, as joining files leaves."""
        body = self.take(slice(header + 1, None))
        alike = np.flatnonzero(body.cells[:, 0] == self.cells[header, 0])
        repeats = alike[(body.cells[alike] == self.cells[header]).all(axis=1)]
        if len(repeats) == len(body.lines):
            raise InputError("it has a header but no rows.")
        return body.take(np.delete(np.arange(len(body.lines)), repeats)) if len(repeats) else body


def read_grid(path: Path, sheet: str | None) -> Grid:
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise InputError(f"it is over {MAX_TABLE_BYTES:,} bytes, the limit for a table.")
    is_workbook = path.suffix.lower() == ".xlsx"
    if sheet is not None and not is_workbook:
        raise InputError("sheet is a setting for .xlsx files.")
    flat: list[str] = []
    lines, lengths, width = [], [], 0
    for line, row in _without_comments(_sheet_rows(path, sheet) if is_workbook else _text_rows(path)):
        flat += row
        lines.append(line)
        lengths.append(len(row))
        width = max(width, len(row))
        if len(lines) * width > MAX_CELLS:
            raise InputError(f"it has over {MAX_CELLS:,} cells, the limit for a table.")
    if not lines:
        raise InputError("it is empty.")
    cells = np.full((len(lines), width), "", object)
    cells[np.arange(width) < np.array(lengths)[:, None]] = np.array(flat, object)
    filled = [i for i in range(width) if any(cells[:, i])]
    return Grid(cells[:, filled[0] : filled[-1] + 1], np.array(lines))


def _without_comments(rows: Rows) -> Rows:
    """A comment just above the numbers, and as wide, is their header: numpy.savetxt writes it so."""
    comment_line, comment, begun = 0, [""], False
    for line, row in rows:
        row = list(map(str.strip, row))
        if not any(row) or row[0].startswith("```"):  # a fence, as copying from Markdown leaves
            continue
        if row[0].startswith("#") and (row[0].startswith("# ") or not any(row[1:])):
            comment_line, comment = line, [row[0].lstrip("# "), *row[1:]]
            continue
        if not begun and len(comment) == len(row) > 1 and np.isfinite(parse_numbers(np.array(row, object))).any():
            yield comment_line, comment
        begun = True
        yield line, row


def _text_rows(path: Path) -> Rows:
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
        if not any(separator in line for line in lines):
            continue
        counts = [len(row) for row in _reader(lines[len(lines) // 3 :], separator)]
        if counts and statistics.median_high(counts) > 1:
            return separator
    return "\t"


def _sheet_rows(path: Path, sheet: str | None) -> Rows:
    from dpppo.files.worksheets import sheet_rows

    try:
        require_unpacked_size(path, MAX_TABLE_BYTES)
        yield from sheet_rows(path, sheet)
    except InputError:
        raise
    except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, OSError) as error:
        raise InputError(f"it can't be read as .xlsx ({error}).") from None
