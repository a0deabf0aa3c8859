"""When to preempt the stragglers. A state machine with no I/O."""

from __future__ import annotations

from collections.abc import Iterable

from dpppo.rpc.wire import Tag


class Quorum:
    """Reached, once for each rollout, when ceil(p%) of its members, less those who left, have finished.

    `finish` and `leave` return the rollout's tag if they made it reached.
    """

    def __init__(self, percent: float) -> None:
        self._percent = percent
        self._tag: Tag | None = None
        self._members: set[int] = set()
        self._finished: set[int] = set()

    def open(self, tag: Tag, members: Iterable[int]) -> None:
        self._tag, self._members, self._finished = tag, set(members), set()

    def finish(self, worker: int, tag: Tag) -> Tag | None:
        if tag == self._tag and worker in self._members:
            self._finished.add(worker)
        return self._newly_reached()

    def leave(self, worker: int) -> Tag | None:
        self._members.discard(worker)
        self._finished.discard(worker)
        return self._newly_reached()

    def _newly_reached(self) -> Tag | None:
        if not self._finished or 100 * len(self._finished) < self._percent * len(self._members):
            return None
        tag, self._tag = self._tag, None
        return tag
