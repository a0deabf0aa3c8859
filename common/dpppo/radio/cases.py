"""Snapshots to compare methods on."""

from __future__ import annotations

from dataclasses import dataclass

from dpppo.radio.simulator import Slot
from dpppo.radio.snapshot import Snapshot


@dataclass(frozen=True, eq=False)
class Cases:
    snapshots: list[Snapshot]
    notes: list[str]  # what they are
    first_slot: Slot | None = None  # where the first one's APs and users stand, if it was simulated
    slots_per_drop: int = 1  # so many in a row are not independent
