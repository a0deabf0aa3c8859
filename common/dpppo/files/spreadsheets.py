"""Writes tables in which users' names stay text, whatever they begin with."""

from __future__ import annotations

import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from dpppo.core.errors import InputError
from dpppo.core.storage import write_atomically
from dpppo.core.table import printable

_XLSX_ROWS = 1_048_575


def write_spreadsheet(path: Path, table: Mapping[str, Sequence[Any]] | Sequence[Mapping[str, Any]]) -> None:
    """`table` is columns by name, or a list of rows."""
    frame, content, suffix = pd.DataFrame(table), io.BytesIO(), path.suffix.lower()
    require_rows_fit(path, len(frame))
    for name in frame.columns.difference(frame.select_dtypes(["number", "bool"]).columns):
        spell = printable if suffix == ".xlsx" else _inert
        frame[name] = frame[name].map({text: spell(str(text)) for text in frame[name].unique()})
    if suffix != ".xlsx":
        frame.to_csv(content, sep="," if suffix == ".csv" else "\t", index=False)
    else:
        with pd.ExcelWriter(content, engine="openpyxl") as writer:
            frame.to_excel(writer, index=False, sheet_name="dpppo")
            for row in writer.sheets["dpppo"].iter_rows():
                for cell in row:
                    if cell.data_type in "fe":  # openpyxl took it for a formula or an error
                        cell.data_type = "s"
    write_atomically(path, content.getvalue())


def require_rows_fit(path: Path, rows: int) -> None:
    if path.suffix.lower() == ".xlsx" and rows > _XLSX_ROWS:
        raise InputError(f"{rows:,} rows don't fit a worksheet: write .csv.")


def _inert(text: str) -> str:
    """A spreadsheet would run a CSV cell that begins like a formula. A leading apostrophe marks it as text."""
    text = printable(text)
    return "'" + text if re.match(r"\s*[-+=@]", text) and not re.fullmatch(r"[-+]?[\d.]+", text) else text
