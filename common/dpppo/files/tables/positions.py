"""Where a table's users and APs stand. This is only for the map, so what can't be read is left off it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from dpppo.core.arrays import Floats, Ints
from dpppo.core.errors import InputError
from dpppo.files.columns import Column, Table
from dpppo.files.headings import ap_coordinate_of
from dpppo.files.sites import flat_m, offset_degrees

_ACROSS = {"x": "y", "longitude": "latitude"}  # each with the axis that goes up


class Positions(NamedTuple):
    of_row_m: Floats  # [rows, 2]: where the row's user stands, or NaN
    ap_m: Floats
    columns: list[Column]


class _Pair(NamedTuple):
    columns: list[Column]
    points: Floats  # [rows, 2]
    in_degrees: bool
    headed_as_aps: bool


def find_positions(table: Table, spare: list[Column], user: Ints, ap: Ints | None, aps: int) -> Positions | None:
    """`user` and `ap` are each row's. A wide table's rows have no `ap`, and a log's may have −1."""
    pairs = _pairs(table, spare)
    of_aps = [pair for pair in pairs if ap is not None and _is_of_aps(pair, user, ap)]
    others = [pair for pair in pairs if not any(pair is one for one in of_aps) and pair.columns[0].topic in _ACROSS]
    if not others:
        return None
    chosen = [(others[0], user, int(user.max()) + 1)]
    if ap is not None:
        chosen += [(pair, ap, aps) for pair in of_aps if pair.in_degrees == others[0].in_degrees][:1]
    points = np.concatenate([pair.points for pair, _, _ in chosen])
    if others[0].in_degrees:
        known = points[~np.isnan(points[:, 0])]
        points = flat_m(offset_degrees(points, known[0]), known[:, 1].mean())
    means = [
        _means(part, owner, count)
        for part, (_, owner, count) in zip(np.split(points, len(chosen)), chosen, strict=True)
    ]
    ap_m = means[1] if len(means) > 1 else np.full((aps, 2), np.nan)
    return Positions(means[0][user], ap_m, [column for pair, _, _ in chosen for column in pair.columns])


def _pairs(table: Table, spare: list[Column]) -> list[_Pair]:
    """Those whose headings name no AP come first."""
    found: dict[tuple[bool, str | None], Column] = {}
    for column in spare:
        coordinate = ap_coordinate_of(column.name)
        found.setdefault((coordinate is not None, coordinate or column.topic), column)
    pairs = []
    for headed_as_aps in (False, True):
        for across, up in _ACROSS.items():
            if (headed_as_aps, across) in found and (headed_as_aps, up) in found:
                columns = [found[headed_as_aps, across], found[headed_as_aps, up]]
                points, in_degrees = _points(table, columns, across == "longitude")
                if not np.isnan(points).all():
                    pairs.append(_Pair(columns, points, in_degrees, headed_as_aps))
    return pairs


def _points(table: Table, columns: list[Column], headed_as_degrees: bool) -> tuple[Floats, bool]:
    points = np.stack([column.numbers if headed_as_degrees else _metres(table, column) for column in columns], axis=1)
    known = np.asarray((np.abs(points) < 1e8).all(axis=1))
    in_range = np.asarray((np.abs(points) <= [360, 90]).all(axis=1))
    in_degrees = headed_as_degrees and 2 * in_range.sum() > known.sum()  # some sets have metres under those headings
    if in_degrees:
        known = in_range & points.any(axis=1)  # a receiver with no fix logs 0, 0
    return np.where(known[:, None], points, np.nan), bool(in_degrees)


def _metres(table: Table, column: Column) -> Floats:
    try:
        return table.quantities(column, "position_m")
    except InputError:
        return np.full(len(column.cells), np.nan)


def _is_of_aps(pair: _Pair, user: Ints, ap: Ints) -> bool:
    """With no heading to say so, it must recur with an AP, and change between one user's rows."""
    placed = ap[~np.isnan(pair.points[:, 0])]
    by_values = len(np.unique(placed)) < len(placed) and not _is_fixed(pair.points, user)
    return (pair.headed_as_aps or by_values) and _is_fixed(pair.points, ap)


def _is_fixed(points: Floats, owner: Ints) -> bool:
    """Whether all of each owner's rows give one point."""
    known = ~np.isnan(points[:, 0]) & (owner >= 0)
    last = np.zeros((owner.max() + 1, 2))
    last[owner[known]] = points[known]
    return bool((last[owner[known]] == points[known]).all())


def _means(points: Floats, owner: Ints, count: int) -> Floats:
    known = ~np.isnan(points[:, 0]) & (owner >= 0)
    sums = np.stack([np.bincount(owner[known], axis[known], count) for axis in points.T], axis=1)
    rows = np.bincount(owner[known], minlength=count)[:, None]
    return np.where(rows > 0, sums / np.maximum(rows, 1), np.nan)
