"""Reads columns as values of one kind: which are like readings, and which can't be."""

from __future__ import annotations

import numpy as np

from dpppo.core.arrays import Bools, Floats
from dpppo.core.errors import InputError
from dpppo.files import kinds
from dpppo.files.cells import TEXT, Cells, parse_numbers
from dpppo.files.columns import Column, Table
from dpppo.files.options import Kind

_MANY_READINGS = 10


class Meter:
    def __init__(self, table: Table, kind: Kind) -> None:
        options = table.options
        if options.unsigned and kind not in (*kinds.RECEIVED, "gain_db"):
            raise InputError(f"unsigned is for negative values, and {kind} has none.")
        self.kind, self._table = kind, table
        self._physical = kinds.in_watts(options.noise_w)
        # A minus sign sets readings apart from most other columns.
        self.signed = not options.unsigned and (kind in kinds.RECEIVED or (kind == "gain_db" and self._physical))
        self._values: dict[Column, Floats] = {}
        self._has_range = self._physical
        if kind == "gain":  # linear gains may be relative to anything, unless some are as small as a real link's
            gains = (heard[heard > 0] for heard in map(self.heard, table.columns))
            self._has_range &= any(np.median(column) < 1e-6 for column in gains if len(column))

    def values(self, column: Column) -> Floats:
        """NaN for not heard, and `TEXT` for what is no number."""
        if column not in self._values:
            self._values[column] = self._parse(column.cells)
        return self._values[column]

    def read_ahead(self) -> None:
        """One pass over all the cells is quicker than one for each of many columns."""
        by_column = np.ascontiguousarray(self._parse(self._table.body.cells).T)
        self._values.update(zip(self._table.columns, by_column, strict=True))

    def _parse(self, cells: Cells) -> Floats:
        values = parse_numbers(cells, self._table.options.missing, self.kind)
        return np.where(values == TEXT, TEXT, -values) if self._table.options.unsigned else values

    def heard(self, column: Column) -> Floats:
        values = self.values(column)
        return values[np.isfinite(values)]

    def usual(self, values: Floats) -> Bools:
        return kinds.usual(self.kind, values, self._has_range)

    def has_readings(self, column: Column) -> bool:
        return bool(self.usual(self.heard(column)).any())

    def has_mostly_readings(self, column: Column) -> bool:
        heard = self.heard(column)
        return bool(2 * self.usual(heard).sum() > len(heard))

    def readings(self, columns: list[Column], prefix: str = "") -> Floats:
        """[rows, columns], with NaN for not heard. Anything that can't be a reading is refused."""
        try:
            values = np.stack([c.require_numbers(self.values(c), self.kind, prefix) for c in columns], axis=1)
        except InputError as error:
            raise InputError(f"{error} Correct it or, if it means 'not heard', give it to --missing.") from None
        faulty = kinds.impossible(self.kind, values, self._physical)
        if faulty.any():
            raise self._impossible(columns, prefix, values, faulty)
        if self.kind == "gain" and self._physical:
            kinds.refuse_losses_as_gains(values)
        if self.kind in kinds.RECEIVED:
            values[values <= kinds.UNHEARD_DBM] = np.nan
        return values

    def _impossible(self, columns: list[Column], prefix: str, values: Floats, faulty: Bools) -> InputError:
        """Names the first impossible value, and the one remedy that fits all of them."""
        options, wrong, heard = self._table.options, values[faulty], np.count_nonzero(~np.isnan(values))
        row, place = np.argwhere(faulty)[0]
        column, cell = columns[place], columns[place].cells[row]
        fault = f"line {column.lines[row]} has {cell} under {prefix}{column.name}, but {kinds.RULES[self.kind]}"
        # A marker is one value, and no weak reading whose sign was dropped.
        is_marker = np.ptp(wrong) == 0 and (len(wrong) > 1 or abs(wrong[0]) in (0, 1) or abs(wrong[0]) >= 99)
        has_wrong_sign = 2 * len(wrong) > heard and self.kind in kinds.RECEIVED
        if is_marker and len(wrong) < heard and options.missing is None:
            return InputError(f"{fault} If it means 'not heard', add --missing {cell.replace(' ', '')}")
        if has_wrong_sign and options.unsigned:
            return InputError(f"{fault} If the values have their sign, leave out unsigned.")
        if has_wrong_sign and self.usual(-wrong).any():
            return InputError(
                f"{fault} The minus sign seems left off: for dBm without it, and not percentages or path losses, add "
                "--set unsigned=true"
            )
        if len(wrong) == heard:
            return InputError(fault)
        if len(columns) > 1 and faulty[:, place].sum() > 1:
            return self._table.unclear(f"Its {fault} If it is no AP, add {self._table.advice('ignore', [column.name])}")
        return InputError(f"{fault} Correct it, or leave the cell empty.")

    def notes(self, values: Floats) -> list[str]:
        """Points out a weakest value so frequent that it may stand for "not heard"."""
        options, heard = self._table.options, values[~np.isnan(values)]
        if not heard.size or self.kind == "gain" or options.missing is not None:
            return []
        weakest = heard.max() if self.kind == "path_loss_db" else heard.min()
        count = np.count_nonzero(heard == weakest)
        if count < max(_MANY_READINGS, heard.size / 4):
            return []
        written = -weakest if options.unsigned else weakest
        return [f"{count:,} readings are {written:g}. If that means 'not heard', add --missing {written:g}"]
