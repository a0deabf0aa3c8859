"""A table of real AP sites."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from dpppo.core.arrays import Floats
from dpppo.core.errors import InputError
from dpppo.files.columns import Column, Table, read_columns
from dpppo.files.options import ReadOptions

EARTH_RADIUS_M = 6_371_000
MAX_SPAN_DEGREES = 10
_ROLES = {"longitude": "longitude", "lon": "longitude", "lng": "longitude", "latitude": "latitude", "lat": "latitude"}
_ROLES |= {"xm": "x_m", "ym": "y_m", "x": "x", "y": "y"}
# OpenCelliD's files for single countries have no header.
_OPENCELLID_RADIOS, _OPENCELLID_WIDTH = {"GSM", "UMTS", "CDMA", "LTE", "NR", "NBIOT"}, 14
_OPENCELLID_COLUMNS = {"longitude": 6, "latitude": 7}


def read_sites_m(path: Path, options: ReadOptions | None = None) -> list[list[float]]:
    """[x, y] in metres. Rows at one position, such as a mast's sectors and bands, are one site."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    try:
        points = _read(read_columns(path, options or ReadOptions(), may_begin_with_users=False))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    points = points[np.sort(np.unique(points, axis=0, return_index=True)[1])]
    sites_m: list[list[float]] = (points - points.mean(axis=0)).round(2).tolist()
    return sites_m


def _read(table: Table) -> Floats:
    found = {role: columns[0] for role, columns in table.assigned(_ROLES)} or _by_headings(table)
    if {"longitude", "latitude"} <= found.keys():
        return _from_degrees(found["longitude"], found["latitude"])
    if {"x_m", "y_m"} <= found.keys():
        return _from_metres(table, found["x_m"], found["y_m"])
    if not {"x", "y"} <= found.keys():
        raise table.unclear(
            "It needs the columns latitude and longitude, or x_m and y_m: say which they are, with "
            "--set columns=latitude:COLUMN,longitude:COLUMN"
        )
    x, y = found["x"], found["y"]
    points = _from_metres(table, x, y)
    if 0 < np.ptp(points, axis=0).max() < 20:
        raise table.unclear(
            f"x and y span under 20, like degrees or kilometres. For degrees, add --set columns=longitude:{x.name},"
            f"latitude:{y.name} and for metres, --set columns=x_m:{x.name},y_m:{y.name}"
        )
    return points


def _by_headings(table: Table) -> dict[str, Column]:
    columns = table.columns
    if not table.has_header and len(columns) == _OPENCELLID_WIDTH and set(columns[0].cells) <= _OPENCELLID_RADIOS:
        return {role: columns[i] for role, i in _OPENCELLID_COLUMNS.items()}
    found = {column.topic: column for column in columns if column.topic in ("longitude", "latitude")}
    return found | {_ROLES[column.key]: column for column in columns if column.key in _ROLES}


def _from_metres(table: Table, x: Column, y: Column) -> Floats:
    return np.stack([_within(1e8, c, table.quantities(c, f"{axis}_m"), axis) for axis, c in (("x", x), ("y", y))], 1)


def _from_degrees(longitude: Column, latitude: Column) -> Floats:
    """Flat around the sites' centre, which is good to 0.1% across a city."""
    axes = (("longitude", longitude, 360), ("latitude", latitude, 90))
    points = np.stack([_within(limit, c, c.require_numbers(c.numbers, "degrees"), axis) for axis, c, limit in axes], 1)
    offset = offset_degrees(points, points[0])
    astray = np.abs(offset - np.quantile(offset, 0.5, axis=0, method="lower")) > MAX_SPAN_DEGREES
    if astray.any():
        row, axis = np.argwhere(astray)[0]
        raise InputError(
            f"line {latitude.lines[row]} is over {MAX_SPAN_DEGREES}° of {axes[axis][0]} from the other sites: is a "
            "sign missing, are the two swapped, or is it more than one city's?"
        )
    return flat_m(offset, points[:, 1].mean())


def offset_degrees(points: Floats, origin: Floats) -> Floats:
    """[longitude, latitude], the short way round."""
    return (points - origin + 180) % 360 - 180


def flat_m(offset: Floats, latitude: float) -> Floats:
    """Offsets in degrees as metres east and north, near that latitude."""
    return np.asarray(np.radians(offset) * EARTH_RADIUS_M * [np.cos(np.radians(latitude)), 1])


def _within(limit: float, column: Column, values: Floats, axis: str) -> Floats:
    outside = ~(np.abs(values) <= limit)
    if outside.any():
        raise InputError(f"line {column.lines[outside.argmax()]} has no possible {axis}.")
    return values
