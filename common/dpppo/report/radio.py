"""Pictures of allocations and of comparisons."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dpppo.evaluation.comparison import Comparison
from dpppo.radio.result import Allocation
from dpppo.radio.simulator import Slot
from dpppo.radio.snapshot import Snapshot
from dpppo.report.charts import PALETTE, method_style, new_figure, plain
from dpppo.report.page import Section

_MOST_LABELS = 30
_LEGEND = {
    "policy": "the trained network alone",
    "refined": "the policy, then search",
    "initial": "the policy that training began from",
    "untrained": "the same episode with random weights",
    "search": "priced coordination with kicks, and no neural network",
    "jra": "each AP for itself, a reconstruction of the paper's baseline",
    "oma": "a shorter search, with each channel shared orthogonally",
}


def comparison_sections(comparison: Comparison) -> list[Section]:
    legend = " ".join(f"{method}: {about}." for method, about in _LEGEND.items() if method in comparison.allocations)
    method, allocations = next(iter(comparison.allocations.items()))
    slot, snapshot = comparison.cases.first_slot, comparison.cases.snapshots[0]
    figures = [network_map(slot, allocations[0])] if slot else []
    return [
        Section(
            "Results",
            f"The score is weighted rate, less a penalty for each unserved user. {legend}",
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
    figure, (panel,) = new_figure("Map of APs and users, coloured by channel", height_in=5.6)
    users_m, aps_m, served = slot.user_position_m, slot.ap_position_m, allocation.served
    colours = [PALETTE[h % 8] for h in allocation.channel[served]]
    ends_m = np.stack([users_m, aps_m[slot.snapshot.serving_ap]], axis=1)[served]
    panel.add_collection(
        LineCollection(list(np.stack([ends_m.real, ends_m.imag], axis=2)), colors=colours, lw=0.7, alpha=0.45)
    )
    scale = min(1.0, 200 / len(users_m))
    areas = scale * (8 + 130 * allocation.rate_bps[served] / max(allocation.rate_bps.max(), 1e-30))
    panel.scatter(users_m[served].real, users_m[served].imag, areas, colours, zorder=3)
    panel.scatter(users_m[~served].real, users_m[~served].imag, 30 * scale, "#555", marker="x", zorder=3)
    panel.scatter(aps_m.real, aps_m.imag, 80 * scale**0.5, "#111", marker="^", zorder=4)
    channels = slot.snapshot.channels
    keys = [("o", PALETTE[h], f"channel {h}{', …' * (channels > h + 8)}") for h in range(min(channels, 8))]
    keys += [("x", "#555", "unserved"), ("^", "#111", "AP")]
    handles = [Line2D([], [], marker=marker, color=colour, label=label, ls="") for marker, colour, label in keys]
    figure.legend(handles=handles, loc="outside right center", frameon=False, title="area shows rate")
    panel.set(aspect="equal", xlabel="metres", ylabel="metres")
    return figure


def channel_use(
    snapshot: Snapshot, allocation: Allocation, ap_names: Sequence[str] = (), channel_names: Sequence[str] = ()
) -> Figure:
    """Power and users served, for each AP that has users and each channel."""
    aps, row = np.unique(snapshot.serving_ap, return_inverse=True)
    figure, panels = new_figure("Power and users by AP and channel", 1, 2, height_in=min(1.8 + 0.17 * len(aps), 7))
    seated = allocation.channel >= 0
    for panel, title, values in zip(
        panels, ("power, W", "users served"), (allocation.power_w, allocation.served), strict=True
    ):
        totals = np.zeros((len(aps), snapshot.channels))
        np.add.at(totals, (row[seated], allocation.channel[seated]), values[seated])
        figure.colorbar(panel.imshow(totals, cmap="Blues", aspect="auto", vmin=0, interpolation="nearest"))
        panel.set(title=title, xlabel="channel", ylabel="AP")
        panel.grid(False)
        for axis, items, names in (
            (panel.yaxis, aps, ap_names),
            (panel.xaxis, np.arange(snapshot.channels), channel_names),
        ):
            ticks = range(0, len(items), 1 + len(items) // (_MOST_LABELS if axis is panel.yaxis else 12))
            axis.set_ticks(ticks, [plain(names[items[i]][:20] if names else items[i]) for i in ticks], fontsize=8)
    return figure


def rate_cdf(comparison: Comparison) -> Figure:
    figure, (panel,) = new_figure("Distribution of users' rates", height_in=3.8)
    for method, (rate_bps, share) in rate_quantiles(comparison).items():
        panel.plot(rate_bps / 1e3, share, lw=1.4, **method_style(method))
    panel.set(xlabel="rate, kbit/s", ylabel="share of users at or under it", ylim=(0, 1))
    panel.legend(frameon=False, loc="lower right")
    return figure


def rate_quantiles(comparison: Comparison) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    share = np.linspace(0, 1, 501)
    return {
        method: (np.quantile(np.concatenate([one.rate_bps for one in allocations]), share), share)
        for method, allocations in comparison.allocations.items()
    }
