"""Maps of users and their APs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from dpppo.core.arrays import Floats, Ints
from dpppo.radio.result import Allocation
from dpppo.radio.snapshot import Snapshot
from dpppo.report.charts import PALETTE, new_figure, plain

_COLOURS = np.array(PALETTE[:8])
_MOST_NAMES = 30
_BACKING = {"facecolor": "white", "edgecolor": "none", "alpha": 0.7, "pad": 0.8}


def allocation_map(
    s: Snapshot, allocation: Allocation, users_m: Floats, aps_m: Floats, ap_names: Sequence[str], by_ap: bool = True
) -> Figure:
    """Positions are [x, y], and NaN where unknown. Users are coloured by their AP, or else by their channel."""
    what = "AP" if by_ap else "channel"
    figure, (panel,) = new_figure(f"Map of APs and users, coloured by {what}", height_in=5.6)
    served, ap, scale = allocation.served, allocation.serving_ap, min(1.0, 200 / s.users)
    ap_shade = _ap_shades(aps_m, np.bincount(ap[served], minlength=s.aps))
    colours = _COLOURS[(ap_shade[ap] if by_ap else allocation.channel % len(_COLOURS))[served]].tolist()
    ends_m = np.stack([users_m, aps_m[ap]], axis=1)[served]
    panel.add_collection(LineCollection(list(ends_m), colors=colours, lw=0.7, alpha=0.45), autolim=False)
    areas = scale * (8 + 130 * allocation.rate_bps / max(allocation.rate_bps.max(), 1e-30))
    _scatter(panel, users_m[served], s=areas[served], c=colours, zorder=3)

    if by_ap:
        in_use = np.unique(ap[served])
        keys = _colour_keys([ap_names[a] for a in in_use], ap_shade[in_use])
    else:
        shown = range(min(s.channels, len(_COLOURS)))
        keys = [_key(f"channel {h}{', …' * (s.channels > h + 8)}", color=_COLOURS[h]) for h in shown]
    if (missing := served & ~s.guarantee_met(allocation.rate_bps)).any():
        rings = (areas[missing] ** 0.5 + 5) ** 2
        _scatter(panel, users_m[missing], s=rings, facecolors="none", edgecolors="#c00", zorder=3)
        keys.append(_key("under guarantee", color="#c00", markerfacecolor="none", markersize=9))
    if not served.all():
        _scatter(panel, users_m[~served], s=30 * scale, c="#555", marker="x", zorder=3)
        keys.append(_key("unserved", color="#555", marker="x"))
    if not np.isnan(aps_m).all():
        faces = np.where(np.isin(np.arange(s.aps), ap[served]), _COLOURS[ap_shade] if by_ap else "#111", "#fff")
        _scatter(panel, aps_m, s=90 * scale**0.5, c=faces.tolist(), marker="^", edgecolors="#111", zorder=4)
        keys.append(_key("AP, white if idle", color="#111", marker="^"))
        _name_aps(panel, aps_m, ap_names)
    figure.legend(handles=keys, loc="outside right center", frameon=False, title="area shows rate")
    _keep_in_shape(panel, np.concatenate([users_m, aps_m]))
    panel.set(aspect="equal", xlabel="metres", ylabel="metres")
    return figure


def _keep_in_shape(panel: Axes, points_m: Floats) -> None:
    """Points along one street would make the map a thin strip."""
    if len(known_m := points_m[~np.isnan(points_m[:, 0])]):
        centre_m, reach_m = (known_m.min(axis=0) + known_m.max(axis=0)) / 2, np.ptp(known_m, axis=0).max() / 4 or 1.0
        panel.update_datalim([centre_m - reach_m, centre_m + reach_m])
        panel.autoscale_view()


def _scatter(panel: Axes, points_m: Floats, **style: Any) -> None:
    panel.scatter(points_m[:, 0], points_m[:, 1], **style)


def _ap_shades(aps_m: Floats, users: Ints) -> Ints:
    """The busiest APs choose first. Once the colours run out, each takes the one whose nearest use is farthest."""
    shade, nearest_m = np.zeros(len(aps_m), np.int64), np.full((len(_COLOURS), len(aps_m)), np.inf)
    for turn, a in enumerate(np.argsort(-users, kind="stable")):
        in_turn = turn < len(_COLOURS) or np.isnan(aps_m[a, 0]) or not users[a]
        shade[a] = turn % len(_COLOURS) if in_turn else nearest_m[:, a].argmax()
        if users[a]:
            nearest_m[shade[a]] = np.fmin(nearest_m[shade[a]], np.hypot(*(aps_m - aps_m[a]).T))
    return shade


def _colour_keys(names: Sequence[str], shades: Ints) -> list[Line2D]:
    if len(names) > len(_COLOURS):
        return [_key(f"a colour for each AP,\nused again after {len(_COLOURS)}", color=_COLOURS[0])]
    return [_key(f"AP {name[:20]}", color=_COLOURS[shade]) for name, shade in zip(names, shades, strict=True)]


def _key(label: str, marker: str = "o", **style: Any) -> Line2D:
    return Line2D([], [], label=plain(label), ls="", marker=marker, **style)


def _name_aps(panel: Axes, aps_m: Floats, names: Sequence[str]) -> None:
    """APs on one mast share a label."""
    at: dict[tuple[float, float], list[str]] = {}
    for a in np.flatnonzero(~np.isnan(aps_m[:, 0])).tolist():
        at.setdefault((aps_m[a, 0], aps_m[a, 1]), []).append(names[a])
    if len(at) <= _MOST_NAMES:
        for point, here in at.items():
            label = plain(", ".join(here)[:24])
            panel.annotate(label, point, xytext=(6, 6), textcoords="offset points", fontsize=8, zorder=5, bbox=_BACKING)
