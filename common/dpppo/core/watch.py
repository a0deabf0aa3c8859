"""Lets one thread follow a solver that runs in another, and stop it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from typing import TypeVar

import numpy as np

from dpppo.core.arrays import record_type

Result = TypeVar("Result")

SIGNALS = record_type(turns=np.int64, stopped=np.bool_)
_POLL_S = 0.1  # Windows delivers Ctrl-C only between waits


class Watch:
    """Compiled code counts its turns in `signals`, and looks there often to see whether it has been stopped."""

    def __init__(self) -> None:
        self.signals = np.zeros(1, SIGNALS)
        self.planned_turns = 1
        self.finished = False

    def stop(self) -> None:
        self.signals["stopped"] = True

    @property
    def stopped(self) -> bool:
        return bool(self.signals["stopped"][0])

    @property
    def share_done(self) -> float:
        return 1.0 if self.finished else min(int(self.signals["turns"][0]) / self.planned_turns, 0.99)


def interruptibly(work: Callable[[], Result], watches: Iterable[Watch] = ()) -> Result:
    """Compiled code is deaf to Ctrl-C, so it runs in another thread while this one listens, and stops `watches`."""
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    try:
        threading.Thread(target=run, daemon=True).start()
        while not outcome.done():
            wait([outcome], _POLL_S)
    except BaseException:
        for watch in watches:
            watch.stop()
        raise
    return outcome.result()
