"""The workers as the training loop sees them: give all of them an order, and get their answers."""

from __future__ import annotations

import asyncio
import itertools
import logging
import time
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass, field

from dpppo.rpc.wire import Tag
from dpppo.v1 import training_pb2 as pb
from dpppo_server.barrier import Barrier
from dpppo_server.metrics import ServerMetrics
from dpppo_server.quorum import Quorum

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Member:
    status: pb.WorkerStatus
    variant: int
    ready: bool = False
    orders: asyncio.Queue[pb.TrainResponse] = field(default_factory=asyncio.Queue)
    evicted: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def id(self) -> int:
        return self.status.worker_id


class Team:
    def __init__(self, preempt_percent: float, timeout_s: float, metrics: ServerMetrics) -> None:
        self.members: dict[int, Member] = {}
        self.dismissed = False
        self._disbanded = False
        self.silenced = 0  # evictions for showing no progress
        self.waited_s = 0.0  # at barriers, by the mean worker
        self._metrics, self._timeout_s = metrics, timeout_s
        self._barrier = Barrier[pb.TrainRequest](timeout_s, time.monotonic)
        self._quorum = Quorum(preempt_percent)
        self._ids = itertools.count(1)
        self._changed = asyncio.Event()
        self._preempted: Tag | None = None
        self._broadcast = asyncio.Event()

    # Called for the workers.

    def enrol(self, name: str) -> Member:
        taken = {member.variant for member in self.members.values()}
        variant = next(variant for variant in itertools.count() if variant not in taken)
        member = Member(pb.WorkerStatus(worker_id=next(self._ids), name=name), variant)
        self.members[member.id] = member
        return member

    def receive(self, member: Member, message: pb.TrainRequest) -> None:
        if message.HasField("ready"):
            member.ready = True
            log.info("Worker %d (%s) joined.", member.id, member.status.name)
            self._metrics.workers.set(len(self.ready()))
            self._changed.set()
        elif self._barrier.arrive(member.id, Tag.read(message.tag), message) and self._barrier.complete:
            self._changed.set()

    def progress(self, worker: int, tag: Tag, finished: bool) -> None:
        self._barrier.progress(worker, tag)
        if finished:
            self._preempt(self._quorum.finish(worker, tag))

    def leave(self, member: Member, cause: str) -> None:
        if self.members.pop(member.id, None) is None:
            return
        if member.ready and not (self.dismissed or self._disbanded):
            log.warning("Worker %d (%s) is %s. The run goes on without it.", member.id, member.status.name, cause)
            self._metrics.evictions.labels(cause).inc()
        member.evicted.set()
        self._barrier.leave(member.id)
        self._preempt(self._quorum.leave(member.id))
        self._metrics.workers.set(len(self.ready()))
        self._changed.set()

    async def preemptions(self) -> AsyncIterator[Tag]:
        """The latest rollout to be preempted, and then each new one."""
        sent = None
        while not (self.dismissed or self._disbanded):
            if self._preempted in (None, sent):
                await self._broadcast.wait()
            elif sent := self._preempted:
                yield sent

    # Called by the training loop.

    def ready(self) -> list[int]:
        return [member.id for member in self.members.values() if member.ready]

    async def assemble(self, at_least: int) -> list[int]:
        while len(self.ready()) < at_least:
            await self._next_change()
        return self.ready()

    async def exchange(self, order: pb.TrainResponse, workers: Iterable[int]) -> dict[int, pb.TrainRequest]:
        """The answers of those who didn't leave first."""
        tag, present = Tag.read(order.tag), [worker for worker in workers if worker in self.members]
        self._barrier.open(tag, present)
        if order.HasField("collect"):
            self._quorum.open(tag, present)
        for worker in present:
            self.members[worker].orders.put_nowait(order)
        while not self._barrier.complete:
            await self._next_change()
        self.waited_s += self._barrier.mean_wait_s
        return self._barrier.answers

    async def evict_the_silent(self) -> None:
        while True:
            await asyncio.sleep(self._timeout_s / 40)
            for worker in self._barrier.overdue():
                self.silenced += 1
                self.leave(self.members[worker], "silent")

    def dismiss(self) -> None:
        """Tell all workers, present and to come, that the run has finished."""
        self.dismissed = True
        for member in self.members.values():
            member.orders.put_nowait(pb.TrainResponse(finished=pb.Finished()))
        self._wake_watchers()

    def disband(self) -> None:
        """End every stream, as the server is stopping. Workers that weren't dismissed will look for it again."""
        self._disbanded = True
        if not self.dismissed:
            for member in list(self.members.values()):
                self.leave(member, "disconnected")
        self._wake_watchers()

    async def _next_change(self) -> None:
        self._changed.clear()
        await self._changed.wait()

    def _preempt(self, tag: Tag | None) -> None:
        if tag is not None:
            self._preempted = tag
            self._wake_watchers()

    def _wake_watchers(self) -> None:
        self._broadcast.set()
        self._broadcast = asyncio.Event()
