"""Redraws the paper's Figs. 3 to 10 from real runs."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from dpppo.allocation import as_policy
from dpppo.errors import unknown
from dpppo.files.spreadsheets import write_spreadsheet
from dpppo.paper.drawing import draw, summarise
from dpppo.paper.experiments import Experiment, Point, experiments
from dpppo.report.export import export_folder
from dpppo.report.page import Section, image_bytes, write_page
from dpppo.storage import write_atomically


def reproduce(
    figures: Iterable[int] | None = None,
    out: str | Path = "runs/paper",
    *,
    full: bool = False,
    on_progress: Callable[[str], None] | None = None,
) -> Path:
    """Write each figure as PNG and PDF, with its data and settings, and return the page that shows them all.

    Measurements that are already in `out` are not made again.
    """
    known, folder, sections = experiments(full), export_folder(out), []
    chosen = sorted(set(figures or known))
    for number in set(chosen) - known.keys():
        raise unknown("figure", str(number), map(str, known))
    made_with = {"dpppo": version("dpppo"), "policy": as_policy(None).id}
    for number, experiment in known.items():
        places = {_place(folder, experiment, case | made_with): case for case in experiment.cases}
        if number not in chosen and not all(place.with_suffix(".json").exists() for place in places):
            continue
        points: list[Point] = []
        for i, (place, case) in enumerate(places.items(), start=1):
            if not place.with_suffix(".json").exists():
                (on_progress or str)(f"Fig. {number}: measuring {i} of {len(places)}.")
                write_atomically(place.with_suffix(".json"), json.dumps(experiment.measure(place, **case)).encode())
            points += [Point(*point) for point in json.loads(place.with_suffix(".json").read_text())]
        rows = summarise(experiment, points)
        figure = draw(experiment, rows)
        write_spreadsheet(folder / f"fig{number}.csv", rows)
        write_atomically(
            folder / f"fig{number}.json", json.dumps(made_with | {"cases": experiment.cases}, indent=1).encode()
        )
        for kind in ("png", "pdf"):
            write_atomically(folder / f"fig{number}.{kind}", image_bytes(figure, kind))
        sections.append(
            Section(f"Fig. {number}. {experiment.title}", f"The paper: {experiment.claim}", figures=[figure])
        )
    lead = f"At {'the paper’s' if full else 'reduced'} sizes. Bands are 95% intervals over seeds."  # noqa: RUF001
    write_page(folder / "index.html", "The paper's figures, measured by dpppo", lead, sections)
    return folder / "index.html"


def _place(folder: Path, experiment: Experiment, case: dict[str, Any]) -> Path:
    """Named for what is measured, so that figures share work, and other settings never reuse it."""
    digest = hashlib.sha256(json.dumps(case, sort_keys=True).encode()).hexdigest()[:12]
    return folder / "measurements" / f"{experiment.measure.__name__}-{digest}"
