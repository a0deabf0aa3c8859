"""Shares the service's threads among calls, so that a long one holds up no other."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from dpppo.core.watch import Watch

Answer = TypeVar("Answer")

QUICK_S = 0.1
WORK_SHARE = 0.8  # of the time left. The solver is then stopped, and gives its best so far.


class AtCapacityError(Exception):
    pass


class _Lane:
    def __init__(self, threads: int, max_waiting: int) -> None:
        self.admitted, self._capacity = 0, threads + max_waiting
        self.threads = asyncio.Semaphore(threads)

    async def enter(self, deadline: float) -> None:
        if self.admitted >= self._capacity:
            raise AtCapacityError
        self.admitted += 1
        try:
            async with asyncio.timeout(deadline - time.monotonic()):
                await self.threads.acquire()
        except BaseException:
            self.admitted -= 1
            raise

    def leave(self) -> None:
        self.admitted -= 1
        self.threads.release()


@dataclass(eq=False)
class _Job(Generic[Answer]):
    answer: asyncio.Future[Answer]
    watch: Watch
    lane: _Lane


class Lanes:
    """Every call starts in the quick lane, and one that outstays `QUICK_S` moves to the long lane."""

    def __init__(self, threads: int, max_waiting: int) -> None:
        long_threads = threads + 1  # so that no single call fills the lane
        self._quick, self._long = _Lane(threads, max_waiting), _Lane(long_threads, max_waiting)
        self._pool = ThreadPoolExecutor(threads + long_threads)
        self._running: set[_Job[Any]] = set()
        self._hurried = False

    @property
    def admitted(self) -> int:
        return self._quick.admitted + self._long.admitted

    async def run(self, work: Callable[[Watch], Answer], deadline: float) -> Answer:
        """Raises `AtCapacityError`, or `TimeoutError` if `deadline`, by `time.monotonic()`, passes in a queue."""
        job = await self._start(self._quick, work, deadline)
        try:
            await asyncio.wait([job.answer], timeout=QUICK_S)
            if job.answer.done():
                return job.answer.result()
            if self._long.threads.locked():
                job.watch.stop()  # and start again later, so that a call that waits holds no solver's memory
                job = await self._start(self._long, work, deadline)
            else:
                await self._long.enter(deadline)
                job.lane = self._long
                self._quick.leave()
            return await asyncio.shield(job.answer)
        finally:
            job.watch.stop()  # its caller may have gone

    def hurry(self) -> None:
        """The service is stopping: from now on, each call gets the best answer so far."""
        self._hurried = True
        for job in self._running:
            job.watch.stop()

    async def _start(self, lane: _Lane, work: Callable[[Watch], Answer], deadline: float) -> _Job[Answer]:
        await lane.enter(deadline)
        loop, watch = asyncio.get_running_loop(), Watch()
        job = _Job(loop.run_in_executor(self._pool, work, watch), watch, lane)
        timer = loop.call_later(0 if self._hurried else WORK_SHARE * (deadline - time.monotonic()), watch.stop)

        def ended(answer: asyncio.Future[Answer]) -> None:
            timer.cancel()
            job.lane.leave()
            self._running.remove(job)
            answer.exception()  # seen, even if its caller has gone

        self._running.add(job)
        job.answer.add_done_callback(ended)
        return job
