"""Allocations with the names of the file that they answer."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dpppo.core.outputs import replacing
from dpppo.core.table import Table
from dpppo.files import ARRAY_SUFFIXES, TABLE_SUFFIXES, suffix_of
from dpppo.files.array_output import write_arrays
from dpppo.files.survey import Survey
from dpppo.radio.outage import why_unserved
from dpppo.radio.result import Allocation


def save_allocations(
    path: str | Path, survey: Survey, allocations: Sequence[Allocation], *, force: bool = False
) -> None:
    """Write an allocation for each of the survey's snapshots, as arrays or as a table with a row for each user."""
    file = Path(path)
    as_arrays = suffix_of(file, ARRAY_SUFFIXES + TABLE_SUFFIXES) in ARRAY_SUFFIXES
    with replacing([file], "allocation", force=force):
        if as_arrays:
            write_arrays(file, _arrays(survey, allocations))
        else:
            from dpppo.files.spreadsheets import write_spreadsheet

            parts = [user_columns(survey, i, allocation) for i, allocation in enumerate(allocations)]
            write_spreadsheet(file, {name: [value for part in parts for value in part[name]] for name in parts[0]})


def require_results_fit(path: Path, survey: Survey) -> None:
    """So that no work is spent on a table that can't be written."""
    rows = sum(snapshot.users for snapshot in survey.snapshots)
    if path.suffix.lower() == ".xlsx":
        from dpppo.files.spreadsheets import require_rows_fit

        require_rows_fit(path, rows)


def user_columns(survey: Survey, i: int, allocation: Allocation) -> dict[str, list[Any]]:
    snapshot = survey.snapshots[i]
    heard, channel_names = snapshot.heard, [*survey.channel_names, "-1"]
    return ({"snapshot": [survey.snapshot_names[i]] * snapshot.users} if survey.snapshot_names else {}) | {
        "user": list(survey.user_names[i]),
        "ap": [survey.ap_names[ap] if known else "" for ap, known in zip(snapshot.serving_ap, heard, strict=True)],
        "channel": [channel_names[h] for h in allocation.channel],
        "power_w": allocation.power_w.tolist(),
        "rate_bps": allocation.rate_bps.tolist(),
        "served": allocation.served.tolist(),
        "why_unserved": why_unserved(snapshot, allocation),
    }


def user_table(survey: Survey, i: int, allocation: Allocation) -> Table:
    c = user_columns(survey, i, allocation)
    rows = [
        [user, ap, "" if channel == "-1" else channel, f"{power_w:.4g}", f"{rate_bps / 1e3:,.1f}", why]
        for user, ap, channel, power_w, rate_bps, why in zip(
            c["user"], c["ap"], c["channel"], c["power_w"], c["rate_bps"], c["why_unserved"], strict=True
        )
    ]
    return Table(["user", "AP", "channel", "power\nW", "rate\nkbit/s", "why unserved"], rows)


def snapshot_table(survey: Survey, allocations: Sequence[Allocation]) -> Table:
    figures = np.array(
        [[a.sum_rate_bps / 1e6, a.min_rate_bps / 1e3, 100 * a.served_share, a.score_bps / 1e6] for a in allocations]
    )
    named = [*zip(survey.snapshot_names or ["0"], figures, strict=True)]
    named += [("mean", figures.mean(axis=0))] if len(named) > 1 else []
    rows = [
        [name, f"{total:,.3f}", f"{least:,.1f}", f"{served:.1f}", f"{score:,.3f}"]
        for name, (total, least, served, score) in named
    ]
    return Table(["snapshot", "sum rate\nMbit/s", "min rate\nkbit/s", "served\n%", "score\nMbit/s"], rows)


def _arrays(survey: Survey, allocations: Sequence[Allocation]) -> dict[str, Any]:
    """A user who is absent from a snapshot has no channel there."""
    column = {name: i for i, name in enumerate(dict.fromkeys(name for names in survey.user_names for name in names))}
    shape = (len(allocations), len(column))
    arrays: dict[str, Any] = {"channel": np.full(shape, -1), "power_w": np.zeros(shape), "rate_bps": np.zeros(shape)}
    for i, (names, allocation) in enumerate(zip(survey.user_names, allocations, strict=True)):
        for key, array in arrays.items():
            array[i, [column[name] for name in names]] = getattr(allocation, key)
    arrays["score_bps"] = np.array([allocation.score_bps for allocation in allocations])
    if survey.snapshot_names is None:
        arrays = {key: array[0] for key, array in arrays.items()}
    return arrays | ({"user": list(column), "channel_name": list(survey.channel_names)} if survey.named else {})
