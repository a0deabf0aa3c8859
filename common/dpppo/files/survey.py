"""What was read from a file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dpppo.core.arrays import Floats
from dpppo.radio.snapshot import Snapshot


@dataclass(frozen=True, eq=False)
class Survey:
    snapshots: list[Snapshot]
    notes: list[str]  # what was read and what was assumed, in sentences
    snapshot_names: Sequence[str] | None  # None if the file has no axis of snapshots
    user_names: Sequence[Sequence[str]]  # for each snapshot
    ap_names: Sequence[str]
    channel_names: Sequence[str]
    named: bool = False  # whether those names are the file's own, and not indices
    user_position_m: Sequence[Floats] | None = None  # for each snapshot [users, 2], NaN where unknown
    ap_position_m: Floats | None = None  # [APs, 2]


def indices(count: int, first: int = 0) -> list[str]:
    return [str(i) for i in range(first, first + count)]


def listed(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(name[:40] for name in names[:most]) + (
        f" and {len(names) - most} more" if len(names) > most else ""
    )


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def sizes(snapshot: Snapshot) -> str:
    return f"{counted(snapshot.users, 'user')}, {counted(snapshot.aps, 'AP')}, {counted(snapshot.channels, 'channel')}"


def unservable_notes(snapshots: Sequence[Snapshot], user_names: Sequence[Sequence[str]]) -> list[str]:
    unheard = {
        names[u]: None
        for s, names in zip(snapshots, user_names, strict=True)
        for u in np.flatnonzero(~s.heard).tolist()
    }
    notes = [f"No AP hears these users, so they stay unserved: {listed(list(unheard), 20)}."] if unheard else []
    return notes + seat_notes(snapshots)


def seat_notes(snapshots: Sequence[Snapshot]) -> list[str]:
    short = max(snapshot.users_without_seat for snapshot in snapshots)
    return (
        [f"Users outnumber the seats on their APs' channels by up to {short}, so some can't be served."]
        if short
        else []
    )
