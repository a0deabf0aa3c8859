"""Pictures of allocations and of comparisons."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from dpppo.evaluation.comparison import Comparison
from dpppo.files.survey import indices
from dpppo.radio.result import Allocation
from dpppo.radio.simulator import Slot
from dpppo.radio.snapshot import Snapshot
from dpppo.radio.usage import dbm, rate_unit, sent_w, users_on_channels
from dpppo.report.charts import PALETTE, method_style, new_figure, plain
from dpppo.report.maps import allocation_map
from dpppo.report.page import Section

_MOST_LABELS = 30
_POWER_SPANS_DB = (10, 60)  # the least and the most that the colours cover
_LEGEND = {
    "policy": "the trained network alone",
    "refined": "the policy, then search",
    "initial": "the policy that training began from",
    "untrained": "the same episode with random weights",
    "search": "priced coordination with kicks, and no neural network",
    "jra": "each AP for itself, a reconstruction of the paper's baseline",
    "oma": "a shorter search, with each channel shared orthogonally",
    "ofdma": "even power, and one user a channel, as networks do today",
    "wmmse": "one user a channel, with scheduling and WMMSE power control in alternation",
}


def comparison_sections(comparison: Comparison) -> list[Section]:
    legend = " ".join(f"{method}: {about}." for method, about in _LEGEND.items() if method in comparison.allocations)
    method, allocations = next(iter(comparison.allocations.items()))
    slot, snapshot = comparison.cases.first_slot, comparison.cases.snapshots[0]
    figures = [network_map(slot, allocations[0])] if slot else []
    score = (
        "the number of users times the fair mean of their rates, divided by one more than the guarantees missed"
        if snapshot.proportional_fair
        else "weighted rate, less a penalty for each unserved user"
    )
    return [
        Section(
            "Results",
            f"The score is {score}. {legend}",
            comparison.table(),
        ),
        Section(
            f"The first snapshot, allocated by {method}", figures=[*figures, channel_use(snapshot, allocations[0])]
        ),
        Section(
            "Fairness and energy", "Means, with 95% intervals.", comparison.fairness_table(), [rate_cdf(comparison)]
        ),
    ]


def network_map(slot: Slot, allocation: Allocation) -> Figure:
    s = slot.snapshot
    users_m, aps_m = (np.stack([at.real, at.imag], axis=1) for at in (slot.user_position_m, slot.ap_position_m))
    return allocation_map(s, allocation, users_m, aps_m, indices(s.aps), by_ap=s.multi_channel or s.choose_ap)


def channel_use(
    snapshot: Snapshot, allocation: Allocation, ap_names: Sequence[str] = (), channel_names: Sequence[str] = ()
) -> Figure:
    """Power and users, for each AP that has users and each channel. What is unused is white."""
    aps = np.unique(allocation.serving_ap)
    figure, panels = new_figure("Power and users by AP and channel", 1, 2, height_in=min(1.8 + 0.17 * len(aps), 7))
    power_dbm, users = dbm(sent_w(snapshot, allocation)[aps]), users_on_channels(snapshot, allocation)[aps]
    top_dbm, most = (np.nanmax(power_dbm), int(users.max())) if users.any() else (0.0, 1)
    span_db = np.clip(top_dbm - np.nanmin(power_dbm, initial=top_dbm), *_POWER_SPANS_DB)
    look: dict[str, Any] = {"aspect": "auto", "interpolation": "nearest"}
    image = panels[0].imshow(power_dbm, cmap="viridis", vmin=top_dbm - span_db, vmax=top_dbm, **look)
    figure.colorbar(image, extend="min" if (power_dbm < top_dbm - span_db).any() else "neither")
    blues = ListedColormap(colormaps["Blues"](np.linspace(0.4, 0.95, min(most, 64))))
    image = panels[1].imshow(np.where(users > 0, users, np.nan), cmap=blues, vmin=0.5, vmax=most + 0.5, **look)
    figure.colorbar(image, ticks=range(1, most + 1, 1 + most // 10))
    for panel, title in zip(panels, ("power, dBm", "users"), strict=True):
        panel.set(title=title, xlabel="channel", ylabel="AP")
        panel.grid(False)
        for axis, items, names in (
            (panel.yaxis, aps, ap_names),
            (panel.xaxis, np.arange(snapshot.channels), channel_names),
        ):
            ticks = range(0, len(items), 1 + len(items) // (_MOST_LABELS if axis is panel.yaxis else 12))
            axis.set_ticks(ticks, [plain(names[items[i]][:20] if names else items[i]) for i in ticks], fontsize=8)
    return figure


def user_rates(snapshot: Snapshot, by_method: Mapping[str, Allocation], names: Sequence[str]) -> Figure:
    """In the order of the first method's rates, on a log scale with the unserved along its foot."""
    figure, (panel,) = new_figure("Each user's rate and guarantee", height_in=3.8)
    figure.set_figwidth(9.5)
    order = np.argsort(next(iter(by_method.values())).rate_bps, kind="stable")
    place, is_few = np.arange(snapshot.users), snapshot.users <= 2 * _MOST_LABELS
    all_bps = np.concatenate([snapshot.min_rate_bps, *(one.rate_bps for one in by_method.values())])
    shown_bps = all_bps[all_bps > 0] if all_bps.any() else np.ones(1)
    (unit, size), foot_bps = rate_unit(float(np.median(shown_bps))), shown_bps.min() / 3
    for (method, one), colour, layer in zip(by_method.items(), (PALETTE[0], PALETTE[1]), (3, 2), strict=False):
        rate_bps = one.rate_bps[order]
        style: dict[str, Any] = {"color": colour, "ms": 5 if is_few else 2.5, "zorder": layer}
        panel.plot(place[rate_bps > 0], rate_bps[rate_bps > 0] / size, "o", label=plain(method), **style)
        if not rate_bps.all():
            foot = np.full(snapshot.users, foot_bps * 0.8 ** (3 - layer) / size)
            panel.plot(place[rate_bps == 0], foot[rate_bps == 0], "x", label=plain(f"{method}: unserved"), **style)
    if (given := snapshot.min_rate_bps[order] > 0).any():
        guarantee = snapshot.min_rate_bps[order][given] / size
        panel.plot(place[given], guarantee, "_", color="#111", ms=11 if is_few else 4, label="guarantee", zorder=4)
    panel.set(yscale="log", ylabel=f"rate, {unit}", xlabel="users, from the lowest rate")
    panel.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if shown_bps.max() < 1e4 * foot_bps else (1,)))
    panel.yaxis.set_major_formatter("{x:g}")
    panel.yaxis.set_minor_formatter(NullFormatter())
    if is_few:
        panel.set_xticks(place, [plain(names[u][:14]) for u in order], rotation=90, fontsize=7)
    figure.legend(loc="outside upper center", ncols=5, frameon=False)
    return figure


def rate_cdf(comparison: Comparison) -> Figure:
    figure, (panel,) = new_figure("Distribution of users' rates", height_in=3.8)
    quantiles = rate_quantiles(comparison)
    unit, size = rate_unit(max(rate_bps[-1] for rate_bps, _ in quantiles.values()))
    for method, (rate_bps, share) in quantiles.items():
        panel.plot(rate_bps / size, share, lw=1.4, **method_style(method))
    panel.set(xlabel=f"rate, {unit}", ylabel="share of users at or under it", ylim=(0, 1))
    panel.legend(frameon=False, loc="lower right")
    return figure


def rate_quantiles(comparison: Comparison) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    share = np.linspace(0, 1, 501)
    return {
        method: (np.quantile(np.concatenate([one.rate_bps for one in allocations]), share), share)
        for method, allocations in comparison.allocations.items()
    }
