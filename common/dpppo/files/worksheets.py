"""The rows of one sheet of an .xlsx workbook."""

from __future__ import annotations

import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl

from dpppo.core.errors import InputError
from dpppo.files.options import advice
from dpppo.files.survey import listed

_TABLE_WITHIN_ROWS = 100


def sheet_rows(path: Path, name: str | None) -> Iterator[tuple[int, list[str]]]:
    """Each row's number and cells. Without a `name`, only one sheet may hold a table."""
    sheet = _chosen(_open_book(path, computed=False).worksheets, name)
    computed = _computed_rows(path, sheet.title)
    for line, row in enumerate(sheet.iter_rows(), start=1):
        if any(cell.data_type == "f" for cell in row):
            results = next(cells for number, cells in computed if number == line)
            # A formula that was never worked out stays as it is written, so that it isn't taken for a blank.
            row = [
                cell if result.value is None and result.data_type == "n" else result
                for cell, result in zip(row, results, strict=True)
            ]
        yield line, ["" if cell.value is None else str(cell.value) for cell in row]


def _chosen(sheets: list[Any], name: str | None) -> Any:
    if name is not None:
        by_title = {sheet.title.strip().casefold(): sheet for sheet in sheets}
        if name.strip().casefold() not in by_title:
            raise InputError(f"it has no sheet {name!r}, only {listed([sheet.title for sheet in sheets], 20)}.")
        return by_title[name.strip().casefold()]
    tables = [sheet for sheet in sheets if _holds_a_table(sheet)] or [sheets[0]]
    if len(tables) > 1:
        titles = [sheet.title for sheet in tables]
        raise InputError(f"the sheets {listed(titles, 20)} hold tables: choose one, as in {advice('sheet', titles[0])}")
    return tables[0]


def _open_book(path: Path, computed: bool) -> Any:
    book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=computed)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs record a wrong size
    return book


def _computed_rows(path: Path, title: str) -> Iterator[tuple[int, Any]]:
    yield from enumerate(_open_book(path, computed=True)[title].iter_rows(), start=1)


def _holds_a_table(sheet: Any) -> bool:
    rows = islice(sheet.iter_rows(values_only=True), _TABLE_WITHIN_ROWS)
    return sum(sum(value is not None for value in row) > 1 for row in rows) > 1
