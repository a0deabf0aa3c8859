"""Where all channels are alike, puts each user's next to each other."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from dpppo.radio.decision import seated
from dpppo.radio.result import Allocation
from dpppo.radio.snapshot import Snapshot


def in_ranges(s: Snapshot, allocation: Allocation) -> Allocation:
    """The same rates. The busiest AP's users get unbroken ranges, and other users' lie within those."""
    if not (s.multi_channel and (s.gain == s.gain[..., :1]).all() and (s.external_w == s.external_w[:, :1]).all()):
        return allocation
    loads = np.bincount(allocation.serving_ap)[allocation.serving_ap]
    users = np.lexsort((allocation.serving_ap, -loads))
    order = np.lexsort(allocation.channel_power_w[users[::-1]] == 0)
    decision = seated(s, np.ascontiguousarray(allocation.channel_power_w[:, order]), allocation.serving_ap)
    return replace(
        allocation,
        channel=decision.channel,
        channel_power_w=decision.channel_power_w,
        power_w=decision.channel_power_w.sum(axis=1),
    )
