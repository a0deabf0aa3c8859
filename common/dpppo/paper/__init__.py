"""Redraws the paper's Figs. 3 to 10 from real runs."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from dpppo.core.errors import unknown
from dpppo.core.outputs import replacing, require_writable
from dpppo.core.storage import real_path, write_atomically
from dpppo.files.spreadsheets import write_spreadsheet
from dpppo.paper.drawing import draw, summarise
from dpppo.paper.experiments import Experiment, Point, experiments
from dpppo.report.page import Section, image_bytes, write_page
from dpppo.solvers.allocation import as_policy

_KINDS = ("csv", "json", "png", "pdf")


def reproduce(
    figures: Iterable[int] | None = None,
    out: str | Path = "runs/paper",
    *,
    full: bool = False,
    force: bool = False,
    on_progress: Callable[[str], None] | None = None,
) -> Path:
    """Write each figure as PNG and PDF, with its data and settings, and return the page that shows them all.

    Measurements that are already in `out` are not made again.
    """
    known, folder = experiments(full), real_path(Path(out))
    page, chosen = folder / "index.html", set(figures or known)
    if strays := sorted(chosen - known.keys()):
        raise unknown("figure", str(strays[0]), map(str, known))
    made_with = {"dpppo": version("dpppo"), "policy": as_policy(None).id}
    places = {
        number: {_place(folder, experiment, case | made_with): case for case in experiment.cases}
        for number, experiment in known.items()
    }
    shown = [n for n in known if n in chosen or all(place.with_suffix(".json").exists() for place in places[n])]
    files = {number: {kind: folder / f"fig{number}.{kind}" for kind in _KINDS} for number in shown}
    outputs = [page, *(path for by_kind in files.values() for path in by_kind.values())]
    require_writable([(path, "figure") for path in outputs], force=force)

    sections = []
    for number in shown:
        experiment = known[number]
        rows = summarise(experiment, _measure(number, experiment, places[number], on_progress))
        figure = draw(experiment, rows)
        with replacing(files[number].values(), "figure", force=force):
            write_spreadsheet(files[number]["csv"], rows)
            settings = json.dumps(made_with | {"cases": experiment.cases}, indent=1)
            write_atomically(files[number]["json"], settings.encode())
            for kind in ("png", "pdf"):
                write_atomically(files[number][kind], image_bytes(figure, kind))
        title = f"Fig. {number}. {experiment.title}"
        sections.append(Section(title, f"The paper: {experiment.claim}", figures=[figure]))
    lead = f"At {'the paper’s' if full else 'reduced'} sizes. Bands are 95% intervals over seeds."  # noqa: RUF001
    with replacing([page], "figure", force=force):
        write_page(page, "The paper's figures, measured by dpppo", lead, sections)
    return Path(out) / page.name


def _measure(
    number: int, experiment: Experiment, places: dict[Path, dict[str, Any]], on_progress: Callable[[str], None] | None
) -> list[Point]:
    points: list[Point] = []
    for i, (place, case) in enumerate(places.items(), start=1):
        saved = place.with_suffix(".json")
        if not saved.exists():
            if on_progress:
                on_progress(f"Fig. {number}: measuring {i} of {len(places)}.")
            write_atomically(saved, json.dumps(experiment.measure(place, **case)).encode())
        points += [Point(*point) for point in json.loads(saved.read_bytes())]
    return points


def _place(folder: Path, experiment: Experiment, case: dict[str, Any]) -> Path:
    """Named for what is measured, so that figures share work, and other settings never reuse it."""
    digest = hashlib.sha256(json.dumps(case, sort_keys=True).encode()).hexdigest()[:12]
    return folder / "measurements" / f"{experiment.measure.__name__}-{digest}"
