"""The look that all charts share. They use no pyplot, so a user's own figures and settings are left alone."""

from __future__ import annotations

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

PALETTE = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
    "#7a5195",
    "#8c8c00",
    "#777777",
    "#8c564b",
    "#4b5d73",
    "#b03060",
    "#222222",
)
_METHODS = (
    "policy",
    "jra",
    "search",
    "oma",
    "refined",
    "greedy",
    "optimal",
    "random",
    "untrained",
    "initial",
    "ofdma",
    "wmmse",
)


def new_figure(label: str, rows: int = 1, columns: int = 1, height_in: float = 3.2) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(9.5 if columns > 1 else 7, height_in * rows), layout="constrained")
    figure.set_label(label)
    panels: list[Axes] = list(figure.subplots(rows, columns, squeeze=False).flat)
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
        panel.set_prop_cycle(color=PALETTE)
    return figure, panels


def method_style(method: str) -> dict[str, Any]:
    """A method has one colour everywhere. Users' own are black."""
    return {"color": PALETTE[_METHODS.index(method) if method in _METHODS else -1], "label": plain(method)}


def plain(text: object) -> str:
    """Matplotlib would read $…$ as a formula, and leave a label that begins with _ out of a legend."""
    return "\u200b" * str(text).startswith("_") + str(text).replace("$", r"\$")
