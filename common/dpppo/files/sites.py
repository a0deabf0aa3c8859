"""A table of real AP sites."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from dpppo.arrays import Floats
from dpppo.errors import InputError
from dpppo.files.grid import HEADER_WITHIN_ROWS, Grid, heading_key, read_grid, read_numbers, read_quantities

EARTH_RADIUS_M = 6_371_000
MAX_SPAN_DEGREES = 10
_AXES = {"lon": "longitude", "lng": "longitude", "long": "longitude", "lat": "latitude"}
_DEGREES = ("longitude", "latitude")


def read_sites_m(path: Path, decimal: str | None = None) -> list[list[float]]:
    """[x, y] in metres, from the columns `latitude` and `longitude`, or `x_m` and `y_m`."""
    try:
        points = _read(read_grid(path), decimal)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    sites_m: list[list[float]] = (points - points.mean(axis=0)).round(2).tolist()
    return sites_m


def _read(grid: Grid, decimal: str | None) -> Floats:
    for row, cells in enumerate(grid.cells[:HEADER_WITHIN_ROWS]):
        columns = {_AXES.get(heading_key(cell), heading_key(cell)): i for i, cell in enumerate(cells)}
        if columns.keys() >= set(_DEGREES):
            return _from_degrees(grid.below(row), [columns[axis] for axis in _DEGREES])
        for axes in (("xm", "ym"), ("x", "y")):
            if columns.keys() >= set(axes):
                body = grid.below(row)
                points = np.array([read_quantities(body, columns[axis], f"{axis[0]}_m", decimal) for axis in axes]).T
                _require_within(points, (1e8, 1e8), body, ("x", "y"))
                if "xm" not in axes and 0 < np.ptp(points, axis=0).max() < 20:
                    raise InputError(
                        "x and y span under 20, like degrees or kilometres: name the columns longitude and latitude, "
                        "or x_m and y_m."
                    )
                return points
    raise InputError("it needs the columns latitude and longitude, or x_m and y_m.")


def _from_degrees(body: Grid, columns: list[int]) -> Floats:
    """Flat around the sites' centre, which is good to 0.1% across a city."""
    points = read_numbers(body.cells[:, columns], body.lines, _DEGREES, "degrees")
    _require_within(points, (360, 90), body, _DEGREES)
    offset = (points - points[0] + 180) % 360 - 180
    middle = np.quantile(offset, 0.5, axis=0, method="lower")
    for row, axis in np.argwhere(np.abs(offset - middle) > MAX_SPAN_DEGREES)[:1]:
        raise InputError(
            f"line {body.lines[row]} is over {MAX_SPAN_DEGREES}° of {_DEGREES[axis]} from the other sites: "
            "is a sign missing, or are the two swapped?"
        )
    return np.asarray(np.radians(offset) * EARTH_RADIUS_M * [np.cos(np.radians(points[:, 1].mean())), 1])


def _require_within(points: Floats, limits: tuple[float, float], body: Grid, axes: tuple[str, str]) -> None:
    for row, axis in np.argwhere(~(np.abs(points) <= limits))[:1]:
        raise InputError(f"line {body.lines[row]} has no possible {axes[axis]}.")
