"""An allocation as tables, for a terminal and for a page."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from dpppo.core.arrays import Bools, Floats
from dpppo.core.table import TERMINAL_WIDTH, Table
from dpppo.files.results import user_columns
from dpppo.files.survey import Survey
from dpppo.radio.outage import why_short
from dpppo.radio.result import Allocation, fair_mean_bps
from dpppo.radio.snapshot import Snapshot
from dpppo.radio.usage import dbm, rate_unit, sent_w, users_on_channels

BASELINE = "ofdma"
MOST_SNAPSHOTS_LISTED = 20
_QUANTILES = {"lowest": 0.0, "5%": 0.05, "median": 0.5, "95%": 0.95, "highest": 1.0}
_RATES = ("sum rate", "fair mean", "min rate", "score")

Figures = dict[str, Floats]  # by heading, with a value for each snapshot


def terminal_tables(
    survey: Survey, by_method: Mapping[str, Sequence[Allocation]], *, with_users: bool = True
) -> list[Table]:
    """Of the first method. The result comes last, where it stays in view."""
    allocations = next(iter(by_method.values()))
    if len(allocations) > 1:
        tables = [snapshot_table(survey, allocations), cause_table(survey, allocations)]
    elif with_users:
        tables = [user_table(survey, 0, allocations[0]), ap_table(survey, 0, allocations[0])]
        tables.append(shortfall_table(survey, 0, allocations[0]))
    else:
        tables = [ap_table(survey, 0, allocations[0]), cause_table(survey, allocations)]
    return [table for table in (*tables, result_table(survey, by_method)) if table.rows]


def user_table(survey: Survey, i: int, allocation: Allocation, width: int = TERMINAL_WIDTH) -> Table:
    """The lists of channels are cut to fit `width`."""
    c, (unit, size) = user_columns(survey, i, allocation, explained=False), _user_unit(survey.snapshots[i], allocation)
    cells = {
        "user": c["user"],
        "AP": c["ap"],
        "channels": [f"{count:,}" for count in c["channel_count"]],
        "which": [],
        "SINR\ndB": [_number(value, ".1f") for value in c["sinr_db"]],
        "power\ndBm": [_number(value, ".1f") for value in c["power_dbm"]],
        f"rate\n{unit}": [f"{rate_bps / size:,.2f}" for rate_bps in c["rate_bps"]],
    }
    if any(c["min_rate_bps"]):
        cells[f"guarantee\n{unit}"] = [f"{rate_bps / size:,.2f}" if rate_bps else "" for rate_bps in c["min_rate_bps"]]
        pairs = zip(c["min_rate_bps"], c["guarantee_met"], strict=True)
        cells["met"] = [("yes" if met else "NO") if rate_bps else "" for rate_bps, met in pairs]
    taken = sum(2 + max(map(len, [*heading.split("\n"), *column])) for heading, column in cells.items())
    cells["which"] = [_cut(ranges, max(width - taken + len("which"), 12)) for ranges in c["channels"]]
    notes = ["SINR is the mean in dB over a user's channels, and power the sum."] * (max(c["channel_count"]) > 1)
    return Table(list(cells), [list(row) for row in zip(*cells.values(), strict=True)], notes)


def ap_table(survey: Survey, i: int, allocation: Allocation) -> Table:
    s = survey.snapshots[i]
    power_w, on_channels = sent_w(s, allocation).sum(axis=1), users_on_channels(s, allocation)
    served, rate_bps = (
        np.bincount(allocation.serving_ap, of, s.aps) for of in (allocation.served, allocation.rate_bps)
    )
    used, shared = (on_channels > 0).sum(axis=1), (on_channels > 1).sum(axis=1)
    power_dbm, (unit, size) = dbm(power_w), rate_unit(rate_bps.max())
    rows = [
        [
            survey.ap_names[a],
            f"{served[a]:,.0f}",
            _number(power_dbm[a], ".1f") or "off",
            f"{100 * power_w[a] / s.ap_power_w[a]:.1f}" if s.ap_power_w[a] else "",
            f"{used[a]:,}",
            f"{100 * used[a] / s.channels:.0f}",
            f"{shared[a]:,}",
            f"{rate_bps[a] / size:,.2f}",
        ]
        for a in range(s.aps)
    ]
    headings = ["users\nserved", "power\ndBm", "of budget\n%", "channels\nused", "of band\n%", "shared\nby NOMA"]
    return Table(["AP", *headings, f"rate\n{unit}"], rows)


def shortfall_table(survey: Survey, i: int, allocation: Allocation) -> Table:
    reasons = {u: str(reason) for u, reason in why_short(survey.snapshots[i], allocation, survey.ap_names).items()}
    heading = "why unserved" + ", or under its guarantee" * bool(allocation.served[list(reasons)].any())
    width = max(map(len, [heading, *reasons.values()]))  # sentences read better from the left
    rows = [[survey.user_names[i][u], reason.ljust(width)] for u, reason in reasons.items()]
    return Table(["user", heading.ljust(width)], rows)


def cause_table(survey: Survey, allocations: Sequence[Allocation]) -> Table:
    count = Counter(
        (reason.cause, bool(allocation.served[u]))
        for snapshot, allocation in zip(survey.snapshots, allocations, strict=True)
        for u, reason in why_short(snapshot, allocation, survey.ap_names).items()
    )
    causes = dict.fromkeys(cause for (cause, _), _ in count.most_common())
    rows = [[cause, f"{count[cause, False]:,}", f"{count[cause, True]:,}"] for cause in causes]
    notes = ["Users are counted in each snapshot."] * (len(allocations) > 1)
    return Table(["why users fall short", "unserved", "served, but under\ntheir guarantee"], rows, notes)


def snapshot_table(survey: Survey, allocations: Sequence[Allocation], most: int = MOST_SNAPSHOTS_LISTED) -> Table:
    """A row for each snapshot or, past `most`, the spread of each figure."""
    figures = _figures(survey, allocations)
    if len(allocations) <= most:
        return _figure_table("snapshot", survey.snapshot_names or ["0"], figures)
    spread = {name: np.quantile(values, list(_QUANTILES.values())) for name, values in figures.items()}
    return _figure_table(f"of {len(allocations):,}\nsnapshots", list(_QUANTILES), spread)


def result_table(survey: Survey, by_method: Mapping[str, Sequence[Allocation]]) -> Table:
    """Each method's figures, then the first's gain over the baseline."""
    each = [_figures(survey, allocations) for allocations in by_method.values()]
    means = {name: np.array([figures[name].mean() for figures in each]) for name in each[0]}
    table = _figure_table("method", list(by_method), means)
    if len(survey.snapshots) > 1:
        table.notes.append(f"Each figure is the mean over {len(survey.snapshots):,} snapshots.")
    table.notes.append("The fair mean is the weighted geometric mean of the rates. The min rate is of served users.")
    if BASELINE in list(by_method)[1:]:
        base = list(by_method).index(BASELINE)
        table.rows.append(["gain", *(_gain(name, values[0], values[base]) for name, values in means.items())])
        table.notes.append(f"{BASELINE} is what networks do today: even power, and one user a channel.")
    return table


def _figures(survey: Survey, allocations: Sequence[Allocation]) -> Figures:
    pairs = list(zip(survey.snapshots, allocations, strict=True))
    figures = {
        "sum rate": [a.sum_rate_bps for a in allocations],
        "fair mean": [fair_mean_bps(s, a.rate_bps) for s, a in pairs],
        "min rate": [a.min_rate_bps for a in allocations],
    }
    figures |= _out_of("served", [a.served for a in allocations])
    figures |= _out_of("guarantees met", [s.guarantee_met(a.rate_bps)[s.min_rate_bps > 0] for s, a in pairs])
    figures["score"] = [a.score_bps for a in allocations]
    return {name: np.array(values, float) for name, values in figures.items()}


def _out_of(name: str, holds: Sequence[Bools]) -> dict[str, list[float]]:
    """A count or, where the snapshots differ in their totals, a share."""
    totals = {len(each) for each in holds}
    if len(totals) > 1:
        return {f"{name}\n%": [100 * each.mean() if len(each) else 100.0 for each in holds]}
    return {f"{name}\nof {total:,}": [each.sum() for each in holds] for total in totals if total}


def _figure_table(corner: str, labels: Sequence[str], figures: Figures) -> Table:
    cells = {corner: list(labels)}
    for name, values in figures.items():
        if name in _RATES:
            unit, size = rate_unit(np.abs(values).max())
            cells[f"{name}\n{unit}"] = [f"{value / size:,.2f}" for value in values]
        else:
            cells[name] = [_count(value) for value in values]
    return Table(list(cells), [list(row) for row in zip(*cells.values(), strict=True)])


def _gain(name: str, ours: float, base: float) -> str:
    """A ratio of rates, or a difference of counts. A score can be negative, so it has neither."""
    if name == "score":
        return ""
    if name in _RATES:
        return f"{ours / base:,.2f}×" if base > 0 else ""
    return _count(ours - base, "+")


def _count(mean: float, sign: str = "") -> str:
    return f"{mean:{sign},.1f}".removesuffix(".0")


def _user_unit(s: Snapshot, allocation: Allocation) -> tuple[str, float]:
    """That of a typical user, since a few may get a thousand times as much."""
    served_bps = allocation.rate_bps[allocation.served]
    return rate_unit(float(np.median(served_bps)) if len(served_bps) else s.min_rate_bps.max())


def _number(value: float, form: str) -> str:
    return "" if math.isnan(value) else format(value, form)


def _cut(ranges: str, width: int) -> str:
    return ranges if len(ranges) <= width else f"{ranges[: width - 1].rpartition(', ')[0]}, …".removeprefix(", ")
