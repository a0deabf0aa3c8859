"""A table of real AP sites."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from dpppo.errors import InputError
from dpppo.files.grid import HEADER_WITHIN_ROWS, heading_key, read_grid, read_numbers

EARTH_RADIUS_M = 6_371_000
_AXES = {"lon": "longitude", "lng": "longitude", "long": "longitude", "lat": "latitude", "xm": "x", "ym": "y"}


def read_sites_m(path: Path) -> list[list[float]]:
    """[x, y] in metres, from the columns `latitude` and `longitude`, or `x_m` and `y_m`."""
    try:
        return _read(path)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _read(path: Path) -> list[list[float]]:
    grid = read_grid(path)
    for row, cells in enumerate(grid.cells[:HEADER_WITHIN_ROWS]):
        headings = [_AXES.get(heading_key(cell), heading_key(cell)) for cell in cells]
        for axes in (("longitude", "latitude"), ("x", "y")):
            if set(axes) <= set(headings):
                body = grid.below(row)
                points = read_numbers(body.cells[:, [headings.index(axis) for axis in axes]], body.lines, axes)
                limits = (360, 90) if axes[0] == "longitude" else (1e8, 1e8)
                for bad, axis in np.argwhere(~(np.abs(points) <= limits))[:1]:
                    raise InputError(f"line {body.lines[bad]} has no possible {axes[axis]}.")
                if axes[0] == "longitude":  # flat around the sites' centre, which is good to 0.1% across a city
                    offset = (points - points[0] + 180) % 360 - 180
                    points = np.radians(offset) * EARTH_RADIUS_M * [np.cos(np.radians(points[:, 1].mean())), 1]
                sites_m: list[list[float]] = (points - points.mean(axis=0)).round(2).tolist()
                return sites_m
    raise InputError("it needs the columns latitude and longitude, or x_m and y_m.")
