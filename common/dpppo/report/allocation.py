"""The page that shows one file's allocation."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from dpppo.core.outputs import replacing
from dpppo.core.table import Table
from dpppo.files.results import snapshot_table, user_table
from dpppo.files.survey import Survey
from dpppo.radio.outage import why_unserved
from dpppo.radio.result import Allocation
from dpppo.report.page import Section, settings_section, write_page
from dpppo.report.radio import channel_use

MOST_SNAPSHOTS_DRAWN = 4


def save_report(
    path: str | Path,
    survey: Survey,
    allocations: Sequence[Allocation],
    settings: Mapping[str, object] | None = None,
    *,
    force: bool = False,
) -> None:
    """Who is served, on which channel and at what rate, and why anyone was left out."""
    pairs = list(zip(survey.snapshots, allocations, strict=True))
    sections = [Section("Result", table=replace(snapshot_table(survey, allocations), notes=survey.notes[1:]))]
    if reasons := Counter(why for pair in pairs for why in why_unserved(*pair) if why):
        rows = [[why, f"{count:,}"] for why, count in reasons.most_common()]
        sections.append(Section("Left out", table=Table(["reason", "users, over all snapshots"], rows)))
    for i, (snapshot, allocation) in enumerate(pairs[:MOST_SNAPSHOTS_DRAWN]):
        where = f" in snapshot {survey.snapshot_names[i]}" if survey.snapshot_names else ""
        figure = channel_use(snapshot, allocation, survey.ap_names, survey.channel_names)
        sections.append(Section(f"Channels{where}", figures=[figure]))
        sections.append(Section(f"Users{where}", table=user_table(survey, i, allocation), folded=i > 0))
    sections += [settings_section(settings)] if settings else []
    drawn = f" The first {MOST_SNAPSHOTS_DRAWN} are drawn." if len(pairs) > MOST_SNAPSHOTS_DRAWN else ""
    with replacing([Path(path)], "allocation report", force=force):
        write_page(Path(path), "dpppo allocation", survey.notes[0] + drawn, sections)
