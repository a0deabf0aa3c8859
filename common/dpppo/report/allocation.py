"""The page that shows one file's allocation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from dpppo.core.outputs import replacing
from dpppo.core.table import Table
from dpppo.core.watch import Watch, interruptibly
from dpppo.files.survey import Survey
from dpppo.radio.result import Allocation
from dpppo.report import tables
from dpppo.report.maps import allocation_map
from dpppo.report.page import Section, settings_section, write_page
from dpppo.report.radio import channel_use, user_rates
from dpppo.solvers.allocation import make_plan

MOST_SNAPSHOTS_DRAWN = 4
_PAGE_WIDTH = 400  # in letters: a long list of channels wraps in its cell


def save_report(
    path: str | Path,
    survey: Survey,
    allocations: Sequence[Allocation],
    settings: Mapping[str, object] | None = None,
    *,
    force: bool = False,
    baseline: Sequence[Allocation] | None = None,
) -> None:
    """What each user gets and each AP spends, why anyone falls short, and the gain over `ofdma`.

    `baseline` is the allocations of `ofdma`, which is run if they are not given.
    """
    with replacing([Path(path)], "allocation report", force=force):
        by_method = {str((settings or {}).get("method", "this allocation")): allocations}
        if tables.BASELINE not in by_method:
            by_method[tables.BASELINE] = baseline or _baseline(survey)
        sections = _overview(survey, by_method)
        for i in range(min(len(allocations), MOST_SNAPSHOTS_DRAWN)):
            sections += _snapshot_sections(survey, i, {name: each[i] for name, each in by_method.items()})
        sections.append(Section("What was read and assumed", table=Table([], [], survey.notes)))
        sections += [settings_section(settings)] if settings else []
        drawn = f" The first {MOST_SNAPSHOTS_DRAWN} are drawn." if len(allocations) > MOST_SNAPSHOTS_DRAWN else ""
        write_page(Path(path), "dpppo allocation", survey.notes[0] + drawn, sections)


def _baseline(survey: Survey) -> list[Allocation]:
    watches = [Watch() for _ in survey.snapshots]
    return interruptibly(lambda: make_plan(tables.BASELINE).solve_all(survey.snapshots, watches), watches)


def _overview(survey: Survey, by_method: Mapping[str, Sequence[Allocation]]) -> list[Section]:
    allocations = next(iter(by_method.values()))
    sections = [Section("Result", table=tables.result_table(survey, by_method))]
    if len(allocations) > 1:
        sections.append(Section("Snapshots", table=tables.snapshot_table(survey, allocations)))
        if len(allocations) > tables.MOST_SNAPSHOTS_LISTED:
            every = tables.snapshot_table(survey, allocations, len(allocations))
            sections.append(Section("Every snapshot", table=every, folded=True))
        if (causes := tables.cause_table(survey, allocations)).rows:
            sections.append(Section("Falling short", table=causes))
    return sections


def _snapshot_sections(survey: Survey, i: int, by_method: Mapping[str, Allocation]) -> list[Section]:
    s, allocation, folded = survey.snapshots[i], next(iter(by_method.values())), i > 0
    where = f" in snapshot {survey.snapshot_names[i]}" if survey.snapshot_names else ""
    sections = [Section(f"Rates{where}", figures=[user_rates(s, by_method, survey.user_names[i])], folded=folded)]
    if (short := tables.shortfall_table(survey, i, allocation)).rows:
        sections.append(Section(f"Falling short{where}", table=short, folded=folded))
    if survey.user_position_m is not None and survey.ap_position_m is not None:
        figure = allocation_map(s, allocation, survey.user_position_m[i], survey.ap_position_m, survey.ap_names)
        sections.append(Section(f"Map{where}", figures=[figure], folded=folded))
    figure = channel_use(s, allocation, survey.ap_names, survey.channel_names)
    return [
        *sections,
        Section(f"APs{where}", table=tables.ap_table(survey, i, allocation), figures=[figure], folded=folded),
        Section(f"Users{where}", table=tables.user_table(survey, i, allocation, _PAGE_WIDTH), folded=folded),
    ]
