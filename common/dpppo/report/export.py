"""Writes a comparison, or a sweep of them, as files to publish."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from dpppo.core.outputs import is_own_output, replacing
from dpppo.core.storage import real_path, write_atomically
from dpppo.core.table import Table
from dpppo.evaluation.comparison import BASELINE, Comparison
from dpppo.files.spreadsheets import write_spreadsheet
from dpppo.report.charts import method_style, new_figure, plain
from dpppo.report.page import Section, image_bytes, settings_section, write_page
from dpppo.report.radio import comparison_sections, rate_cdf, rate_quantiles
from dpppo.settings.gathering import flatten

_FILES = ("summary.csv", "snapshots.csv", "rate_cdf.csv", "settings.json", "table.tex", "report.html")
_CDF_CHART, _SWEEP_CHART = "rate_cdf.pdf", "sweep.pdf"
_SWEPT = (
    ("score_bps", 1e-6, "score, Mbit/s"),
    ("sum_rate_bps", 1e-6, "sum rate, Mbit/s"),
    ("min_rate_bps", 1e-3, "min rate, kbit/s"),
    ("served_share", 100, "served, %"),
)


def save_comparison(folder: str | Path, comparison: Comparison, *, force: bool = False) -> None:
    latex = f"{comparison.table().latex()}\n{comparison.fairness_table().latex()}"
    sections = [*comparison_sections(comparison), settings_section(flatten(comparison.settings))]
    with _replacing(Path(folder), _CDF_CHART, comparison.settings, force) as out:
        _write_data(out, [({}, comparison)], comparison.settings)
        write_atomically(out / "table.tex", latex.encode())
        write_atomically(out / _CDF_CHART, image_bytes(rate_cdf(comparison), "pdf"))
        write_page(out / "report.html", "dpppo comparison", "Every method had the same snapshots.", sections)


def save_sweep(folder: str | Path, key: str, comparisons: Mapping[Any, Comparison], *, force: bool = False) -> None:
    figure, table = _sweep_figure(key, comparisons), sweep_table(key, comparisons)
    settings = next(iter(comparisons.values())).settings | {"sweep": {key: [str(value) for value in comparisons]}}
    sections = [Section("Results", table=table, figures=[figure])]
    sections += [Section(f"{key} = {value}", table=one.table(), folded=True) for value, one in comparisons.items()]
    sections.append(settings_section(flatten(settings)))
    with _replacing(Path(folder), _SWEEP_CHART, settings, force) as out:
        _write_data(out, [({key: value}, comparison) for value, comparison in comparisons.items()], settings)
        write_atomically(out / "table.tex", table.latex().encode())
        write_atomically(out / _SWEEP_CHART, image_bytes(figure, "pdf"))
        write_page(out / "report.html", f"dpppo sweep of {key}", "Means, with 95% intervals.", sections)


def comparison_files(folder: Path, swept: bool) -> list[Path]:
    return [folder / name for name in (*_FILES, _SWEEP_CHART if swept else _CDF_CHART)]


@contextmanager
def _replacing(folder: Path, chart: str, settings: Mapping[str, Any], force: bool) -> Iterator[Path]:
    data = settings.get("scenario", {}).get("data")
    with replacing(comparison_files(folder, chart == _SWEEP_CHART), "comparison", [data], force):
        yield folder
    other_chart = folder / (_CDF_CHART if chart == _SWEEP_CHART else _SWEEP_CHART)
    if is_own_output(other_chart, "comparison"):  # it would pass for this comparison's
        real_path(other_chart).unlink()


def sweep_table(key: str, comparisons: Mapping[Any, Comparison]) -> Table:
    methods = _common_methods(comparisons)
    rows = [[method, *(one.mean(method).text(1e-6, ",.3f") for one in comparisons.values())] for method in methods]
    if _has_reward(comparisons):
        for method in methods:
            rewards = (one.mean(method, "reward").text(1, ",.6g") for one in comparisons.values())
            rows.append([f"{method}: your reward", *rewards])
    first, *others = (one.cases.notes for one in comparisons.values())
    notes = [note for note in first if all(note in other for other in others)]
    notes.append("Score in Mbit/s. ± is half of its 95% interval, where there are several snapshots.")
    return Table(["method", *(f"{key}\n{value}" for value in comparisons)], rows, notes)


def _has_reward(comparisons: Mapping[Any, Comparison]) -> bool:
    return all(comparison.reward for comparison in comparisons.values())


def _common_methods(comparisons: Mapping[Any, Comparison]) -> list[str]:
    first, *others = comparisons.values()
    return [method for method in first.allocations if all(method in other.allocations for other in others)]


def _write_data(out: Path, labelled: list[tuple[dict[str, Any], Comparison]], settings: dict[str, Any]) -> None:
    summary, by_snapshot, cdf = [], [], []
    for label, comparison in labelled:
        quantiles = rate_quantiles(comparison)
        for method, figures in comparison.figures.items():
            row = label | {"method": method}
            by_snapshot += [
                row | {"snapshot": i} | dict(zip(figures, values, strict=True))
                for i, values in enumerate(zip(*figures.values(), strict=True))
            ]
            cdf += [
                row | {"rate_bps": rate, "share_of_users": share}
                for rate, share in zip(*quantiles[method], strict=True)
            ]
            estimates = {name: comparison.mean(method, name) for name in figures} | {
                f"score_over_{BASELINE}_bps": comparison.difference(method)
            }
            summary.append(
                row
                | {
                    name + end: part
                    for name, both in estimates.items()
                    for end, part in zip(("", "_ci95"), both, strict=True)
                }
            )
    for name, rows in (("summary", summary), ("snapshots", by_snapshot), ("rate_cdf", cdf)):
        write_spreadsheet(out / f"{name}.csv", rows)
    write_atomically(
        out / "settings.json", json.dumps(settings | {"dpppo": version("dpppo")}, indent=2, default=str).encode()
    )


def _sweep_figure(key: str, comparisons: Mapping[Any, Comparison]) -> Figure:
    figure, panels = new_figure(f"Results against {key}", 2, 2, height_in=2.9)
    numeric = all(isinstance(value, int | float) for value in comparisons)
    places: list[Any] = [value if numeric else plain(value) for value in comparisons]
    shown = (("reward", 1, "your reward"), *_SWEPT[1:]) if _has_reward(comparisons) else _SWEPT
    for panel, (name, scale, label) in zip(panels, shown, strict=True):
        for method in _common_methods(comparisons):
            mean, margin = np.array([one.mean(method, name) for one in comparisons.values()]).T * scale
            line = ".--" if method == BASELINE else ".-"  # a method that ties with it shows through
            panel.errorbar(places, mean, np.nan_to_num(margin), fmt=line, lw=1.2, capsize=2, **method_style(method))
        panel.set(xlabel=plain(key), ylabel=label)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure
