"""A user's own measure of an allocation, such as its energy efficiency."""

from __future__ import annotations

import math
from collections.abc import Callable

from dpppo.core import user_code
from dpppo.core.errors import InputError
from dpppo.radio.result import Allocation
from dpppo.radio.snapshot import Snapshot
from dpppo.settings.fields import CodeNames
from dpppo.settings.gathering import validated

Reward = Callable[[Snapshot, Allocation], float]


def load_reward(given: Reward | str | None) -> Reward | None:
    """From a function or its MODULE:NAME. What the result returns is one finite number."""
    if given is None:
        return None
    if callable(given):
        function, name = given, getattr(given, "__name__", "function")
    else:
        name = str(validated(CodeNames, {"reward": given}).reward)
        function = user_code.load(name, "reward")

    def checked(snapshot: Snapshot, allocation: Allocation) -> float:
        with user_code.blamed(f"The reward {name} failed"):
            value = float(function(snapshot, allocation))
        if not math.isfinite(value):
            raise InputError(
                f"The reward {name} is {value} for an allocation that sends {allocation.power_w.sum():g} W and serves "
                f"{allocation.served.sum()} users: keep it finite."
            )
        return value

    return checked
