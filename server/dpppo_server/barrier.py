"""Who still owes an answer. A state machine with no I/O."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from dpppo.rpc.wire import Tag

Answer = TypeVar("Answer")


class Barrier(Generic[Answer]):
    """Gathers at most one answer from each member, to the order with the current tag and to no other."""

    def __init__(self, timeout_s: float, clock: Callable[[], float]) -> None:
        self._timeout_s, self._clock = timeout_s, clock
        self._tag: Tag | None = None
        self._last_progress: dict[int, float] = {}
        self._answers: dict[int, Answer] = {}
        self._arrivals: list[float] = []

    def open(self, tag: Tag, members: Iterable[int]) -> None:
        self._tag, self._answers, self._arrivals = tag, {}, []
        self._last_progress = dict.fromkeys(members, self._clock())

    def arrive(self, worker: int, tag: Tag, answer: Answer) -> bool:
        """Returns whether the answer counts."""
        if not self._awaits(worker, tag):
            return False
        del self._last_progress[worker]
        self._answers[worker] = answer
        self._arrivals.append(self._clock())
        return True

    def progress(self, worker: int, tag: Tag) -> None:
        if self._awaits(worker, tag):
            self._last_progress[worker] = self._clock()

    def leave(self, worker: int) -> None:
        self._last_progress.pop(worker, None)

    def overdue(self) -> list[int]:
        return [worker for worker, last in self._last_progress.items() if self._clock() - last >= self._timeout_s]

    @property
    def complete(self) -> bool:
        return not self._last_progress

    @property
    def answers(self) -> dict[int, Answer]:
        """By worker id, so that sums don't depend on who was quickest."""
        return dict(sorted(self._answers.items()))

    @property
    def mean_wait_s(self) -> float:
        """How long those who answered have been waiting."""
        return self._clock() - sum(self._arrivals) / len(self._arrivals) if self._arrivals else 0.0

    def _awaits(self, worker: int, tag: Tag) -> bool:
        return tag == self._tag and worker in self._last_progress
