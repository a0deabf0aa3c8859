"""Cells of text as numbers and as names."""

from __future__ import annotations

import math
import re
import unicodedata

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dpppo.core.arrays import Floats, Ints
from dpppo.core.errors import InputError

BLANKS = {"", "-", "–", "—", "nan", "na", "n/a", "#n/a", "null", "none", "-inf"}
TEXT = math.inf  # stands for a cell that is neither a number nor blank
_UNITS = {"dbm": "dbm?", "db": "db", "w": "w", "bps": "bps|bit/s", "m": "m"}
_DIGITS = re.compile(r"\d+")
_LOOSE_MARKS = re.compile(r"(?<=[^\W\d_])[ ._-]{1,3}(?=\w)|(?<=\d)[ ._-]{1,3}(?=[^\W\d_])|[.,]$")

Cells = NDArray[np.object_]


def parse_numbers(cells: Cells, missing: str | None = None, quantity: str = "dbm") -> Floats:
    """Small numbers, with either decimal mark: NaN where blank or `missing`, and `TEXT` for anything else.

    A number may be followed by the unit that the name of its `quantity` ends in.
    """
    unit = re.compile(rf"(?<=\d)\s*({_UNITS.get(quantity.rpartition('_')[2], '')})$")
    codes, distinct = pd.factorize(cells.ravel())
    numbers = np.array([_number(text, unit) for text in distinct], float)
    if missing is not None and (marker := _number(missing, unit)) != TEXT:
        numbers[numbers == marker] = np.nan
    elif missing is not None:
        numbers[[text.casefold() == missing.casefold() for text in distinct]] = np.nan
    return numbers[codes].reshape(cells.shape)


def _number(text: str, unit: re.Pattern[str]) -> float:
    try:
        number = float(text)
    except ValueError:
        tidy = text.lower().replace("−", "-").replace(",", ".").removeprefix("'")
        try:
            number = math.nan if tidy in BLANKS else float(unit.sub("", tidy))
        except ValueError:
            return TEXT
    if "_" in text:  # float() would take 1_2 for 12
        return TEXT
    return math.nan if number == -math.inf else number


def counts_up(numbers: Floats, at_least: int) -> bool:
    return len(numbers) >= at_least and numbers[0] in (0, 1, 2) and bool((numbers[1:] == numbers[:-1] + 1).all())


def decimal_mark(cells: Cells) -> str | None:
    """The mark in numbers that can't be grouped thousands, if there are such numbers and they agree."""
    pattern = re.compile(r"[-−+]?(?![1-9]\d{0,2}[.,]\d{3}$)\d+([.,])\d+([eE][-+]?\d+)?")
    marks = {number[1] for number in map(pattern.fullmatch, pd.unique(cells.ravel())) if number}
    return marks.pop() if len(marks) == 1 else None


def ungrouped(cell: str, decimal: str | None) -> str | None:
    """A number without the marks between its thousands. None if it takes the `decimal` mark to tell, as 1,500 does."""
    grouped = re.fullmatch(r"[-−+]?[1-9]\d{0,2}([.,' \u00a0\u202f])\d{3}(\1\d{3})*([.,]\d+)?", cell)
    if not grouped:
        return cell
    unclear = grouped[1] in ".," and not (grouped[2] or grouped[3])
    if unclear and decimal is None:
        return None
    return cell if unclear and grouped[1] == decimal else cell.replace(grouped[1], "")


def name_key(name: str) -> str:
    """'AP 1' and 'ap  1' are one name, and so are '3' and '3.0'."""
    key = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    return key[:-2] if key.endswith((".0", ",0")) and key[:-2].isdecimal() else key


def number_names(cells: Cells, *, sort: bool) -> tuple[Ints, list[str]]:
    """Each cell's index in a list of the names: as they first appear, or sorted with AP2 before AP10."""
    codes, spellings = pd.factorize(cells)
    spelling_keys = [name_key(spelling) for spelling in spellings]
    first: dict[str, str] = {}
    for key, spelling in zip(spelling_keys, spellings, strict=True):
        first.setdefault(key, spelling)
    _refuse_near_twins(first)
    keys = sorted(first, key=lambda key: _DIGITS.sub(lambda run: run[0].zfill(24), key)) if sort else list(first)
    index = {key: i for i, key in enumerate(keys)}
    return np.array([index[key] for key in spelling_keys], np.int64)[codes], [first[key] for key in keys]


def _refuse_near_twins(spellings: dict[str, str]) -> None:
    """'AP-1' and 'AP1' may be one name or two. A mark between digits, as in '1.11' and '11.1', does count."""
    seen: dict[str, str] = {}
    for key, spelling in spellings.items():
        if (twin := seen.setdefault(_LOOSE_MARKS.sub("", key), spelling)) != spelling:
            raise InputError(
                f"it has both {twin[:40]!r} and {spelling[:40]!r}: spell them alike if they are one, and otherwise "
                "make them differ by more than a space or a mark."
            )
