"""Allocations with the names of the file that they answer."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from dpppo.core.arrays import Bools
from dpppo.core.errors import InputError
from dpppo.core.outputs import replacing
from dpppo.files import ARRAY_SUFFIXES, TABLE_SUFFIXES, suffix_of
from dpppo.files.array_output import write_arrays
from dpppo.files.survey import Survey
from dpppo.radio.outage import why_short
from dpppo.radio.result import Allocation
from dpppo.radio.snapshot import MAX_LINKS
from dpppo.radio.usage import dbm, sinr_db

_MOST_POWERS_IN_JSON = 2**25  # each is a Python object on the way


def save_allocations(
    path: str | Path, survey: Survey, allocations: Sequence[Allocation], *, force: bool = False
) -> None:
    """Write an allocation for each of the survey's snapshots, as arrays or as a table with a row for each user."""
    file = Path(path)
    as_arrays = suffix_of(file, ARRAY_SUFFIXES + TABLE_SUFFIXES) in ARRAY_SUFFIXES
    require_results_fit(file, survey)
    with replacing([file], "allocation", force=force):
        if as_arrays:
            write_arrays(file, _arrays(survey, allocations))
        else:
            from dpppo.files.spreadsheets import write_spreadsheet

            parts = [user_columns(survey, i, allocation) for i, allocation in enumerate(allocations)]
            write_spreadsheet(file, {name: [value for part in parts for value in part[name]] for name in parts[0]})


def require_results_fit(path: Path, survey: Survey) -> None:
    """So that no work is spent on a file that can't be written."""
    suffix = path.suffix.lower()
    if suffix == ".xlsx":
        from dpppo.files.spreadsheets import require_rows_fit

        require_rows_fit(path, sum(snapshot.users for snapshot in survey.snapshots))
    elif suffix in ARRAY_SUFFIXES:
        powers = len(survey.snapshots) * len(_all_users(survey)) * len(survey.channel_names)
        if powers > (most := _MOST_POWERS_IN_JSON if suffix == ".json" else MAX_LINKS):
            raise InputError(
                f"channel_power_w would have {powers:,} entries, and the limit for {suffix} is {most:,}: write .csv."
            )


def user_columns(survey: Survey, i: int, allocation: Allocation, *, explained: bool = True) -> dict[str, list[Any]]:
    """The reasons take the longest to work out, and are blank unless `explained`."""
    s, channel_names = survey.snapshots[i], [*survey.channel_names, "-1"]
    served, met = allocation.served.tolist(), s.guarantee_met(allocation.rate_bps).tolist()
    reasons = why_short(s, allocation, survey.ap_names) if explained else {}
    why = [str(reasons.get(u, "")) for u in range(s.users)]
    mean_db, lowest_db = sinr_db(s, allocation)
    return ({"snapshot": [survey.snapshot_names[i]] * s.users} if survey.snapshot_names else {}) | {
        "user": list(survey.user_names[i]),
        "ap": [survey.ap_names[ap] if heard else "" for ap, heard in zip(allocation.serving_ap, s.heard, strict=True)],
        "channel": [channel_names[h] for h in allocation.channel],
        "power_w": allocation.power_w.tolist(),
        "rate_bps": allocation.rate_bps.tolist(),
        "served": served,
        "why_unserved": ["" if fine else text for fine, text in zip(served, why, strict=True)],
        "channel_count": np.count_nonzero(allocation.channel_power_w, axis=1).tolist(),
        "channels": _channel_ranges(allocation.channel_power_w > 0, survey.channel_names),
        "power_dbm": dbm(allocation.power_w).tolist(),
        "sinr_db": mean_db.tolist(),
        "lowest_sinr_db": lowest_db.tolist(),
        "min_rate_bps": s.min_rate_bps.tolist(),
        "guarantee_met": met,
        "why_missed": ["" if fine else text for fine, text in zip(met, why, strict=True)],
    }


def _channel_ranges(held: Bools, names: Sequence[str]) -> list[str]:
    """For each user, as '0..11, 14': a spreadsheet would take 3-5 for a date. Only consecutive numbers make a range."""
    follows = np.array([one.isdecimal() and len(one) < 20 and str(int(one) + 1) == two for one, two in pairwise(names)])
    joined = held[:, :-1] & held[:, 1:] & follows.astype(bool)
    first, last = held.copy(), held.copy()
    first[:, 1:] &= ~joined
    last[:, :-1] &= ~joined
    ranges: list[list[str]] = [[] for _ in held]
    for (u, start), (_, end) in zip(np.argwhere(first).tolist(), np.argwhere(last).tolist(), strict=True):
        ranges[u].append(names[start] if start == end else f"{names[start]}..{names[end]}")
    return [", ".join(parts) for parts in ranges]


def _all_users(survey: Survey) -> dict[str, int]:
    return {name: i for i, name in enumerate(dict.fromkeys(name for names in survey.user_names for name in names))}


def _arrays(survey: Survey, allocations: Sequence[Allocation]) -> dict[str, Any]:
    """A user who is absent from a snapshot has no channel and no AP there."""
    column = _all_users(survey)
    shape = (len(allocations), len(column))
    arrays: dict[str, Any] = {
        "channel": np.full(shape, -1),
        "power_w": np.zeros(shape),
        "rate_bps": np.zeros(shape),
        "channel_power_w": np.zeros((*shape, len(survey.channel_names))),
        "serving_ap": np.full(shape, -1),
    }
    for i, (names, allocation) in enumerate(zip(survey.user_names, allocations, strict=True)):
        present = [column[name] for name in names]
        for key, array in arrays.items():
            array[i, present] = getattr(allocation, key)
    arrays["score_bps"] = np.array([allocation.score_bps for allocation in allocations])
    if survey.snapshot_names is None:
        arrays = {key: array[0] for key, array in arrays.items()}
    if survey.named:
        arrays |= {"user": list(column), "channel_name": list(survey.channel_names), "ap_name": list(survey.ap_names)}
    return arrays
