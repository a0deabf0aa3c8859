"""Averages an experiment's points over seeds, and draws them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from dpppo.evaluation.comparison import Estimate
from dpppo.paper.experiments import SERVED, Experiment, Point
from dpppo.report.charts import PALETTE, new_figure

_LINES = {"jra": "x--", "assign": "s:"}


def summarise(experiment: Experiment, points: Sequence[Point]) -> list[dict[str, Any]]:
    samples: dict[tuple[str, str, str, float], list[float]] = {}
    for point in points:
        if point.y_label in experiment.shown:
            samples.setdefault(point[:4], []).append(point.y)
    first_x = min(point.x for point in points)
    unit = np.mean([point.y for point in points if point.x == first_x]) if experiment.relative_to_first_x else 1.0
    return [
        dict(
            zip(
                (*Point._fields[:4], "mean", "ci95", "seeds"),
                (*key, *Estimate.of(np.array(ys) / unit), len(ys)),
                strict=True,
            )
        )
        for key, ys in samples.items()
    ]


def draw(experiment: Experiment, rows: Sequence[dict[str, Any]]) -> Figure:
    axes = list(dict.fromkeys((row["x_label"], row["y_label"]) for row in rows))
    groups = list(dict.fromkeys(row["series"].rpartition(", ")[0] or row["series"] for row in rows))
    figure, panels = new_figure(experiment.title, 1, len(axes), height_in=3.6)
    for panel, labels in zip(panels, axes, strict=True):
        here = [row for row in rows if (row["x_label"], row["y_label"]) == labels]
        for series in dict.fromkeys(row["series"] for row in here):
            x, mean, margin = np.array(
                [[row["x"], row["mean"], row["ci95"]] for row in here if row["series"] == series]
            ).T
            colour = PALETTE[groups.index(series.rpartition(", ")[0] or series)]
            line = _LINES.get(series.rpartition(", ")[2], ".-")
            panel.plot(x, mean, line, color=colour, label=series, fillstyle="none")
            panel.fill_between(x, mean - margin, mean + margin, color=colour, alpha=0.12, lw=0)
        if experiment.relative_to_first_x:
            panel.axline((1, 1), slope=1, color="#999", ls=":", label="ideal")
        panel.set(xlabel=labels[0], ylabel=labels[1], ylim=(0, 1.05) if labels[1] == SERVED else None)
        panel.legend(frameon=False, fontsize=8, ncols=3 if len(panel.lines) > 6 else 1)
    return figure
