"""Users' files: snapshots and measurements in, allocations out. A file's kind is told by its extension."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from dpppo.core.errors import InputError, invalid_settings, unknown
from dpppo.files.options import ReadOptions

if TYPE_CHECKING:
    from dpppo.files.survey import Survey

ARRAY_SUFFIXES = (".npz", ".mat", ".json")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
_READ_ONLY_SUFFIXES = (".npy",)


def load(path: str | Path, /, **options: Any) -> Survey:
    """Read snapshots or a table of measurements. docs/files.md lists the options."""
    if strangers := sorted(options.keys() - ReadOptions.model_fields.keys()):
        raise unknown("setting", strangers[0], ReadOptions.model_fields)
    try:
        return read_survey(Path(path), ReadOptions(**options))
    except ValidationError as error:
        raise invalid_settings(error) from None


def read_survey(path: Path, options: ReadOptions) -> Survey:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if suffix_of(path, ARRAY_SUFFIXES + _READ_ONLY_SUFFIXES + TABLE_SUFFIXES) in TABLE_SUFFIXES:
        from dpppo.files.tables import read_table as read
    else:
        from dpppo.files.arrays import read_arrays as read
    try:
        return read(path, options)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def suffix_of(path: Path, known: Collection[str]) -> str:
    if path.suffix.lower() not in known:
        raise InputError(f"{path} must end in one of {', '.join(known)}.")
    return path.suffix.lower()
