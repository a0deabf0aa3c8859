"""The two gRPC services: thin layers over the team."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import grpc

from dpppo.rpc.wire import PROTOCOL_VERSION, Tag
from dpppo.settings.fields import RunConfig
from dpppo.v1 import training_pb2 as pb
from dpppo.v1 import training_pb2_grpc as rpc
from dpppo_server.metrics import ServerMetrics
from dpppo_server.team import Member, Team

MAX_WORKERS = 2000
_CHUNK_BYTES = 1 << 20

Context = grpc.aio.ServicerContext[Any, Any]


class ParameterServer(rpc.ParameterServerServiceServicer):
    def __init__(self, team: Team, config: RunConfig, start: int, data: Path) -> None:
        self._team, self._config, self._start, self._data = team, config, start, data

    async def Train(self, request_iterator: object, context: Context) -> None:  # type: ignore[override]
        first = await context.read()
        if first is grpc.aio.EOF:
            return
        if first.hello.protocol_version != PROTOCOL_VERSION:
            await context.abort(
                grpc.StatusCode.FAILED_PRECONDITION,
                f"The worker speaks protocol {first.hello.protocol_version} and the server {PROTOCOL_VERSION}: "
                "run the same release of dpppo on both.",
            )
        if self._team.dismissed:
            await context.write(pb.TrainResponse(finished=pb.Finished()))
            return
        if len(self._team.members) >= MAX_WORKERS:
            await context.abort(
                grpc.StatusCode.RESOURCE_EXHAUSTED, f"The server has its limit of {MAX_WORKERS} workers."
            )
        member = self._team.enrol("".join(filter(str.isprintable, first.hello.name[:80])))
        member.orders.put_nowait(pb.TrainResponse(assignment=self._assignment(member)))
        jobs = (self._listen(member, context), self._speak(member, context), member.evicted.wait())
        tasks = [asyncio.ensure_future(job) for job in jobs]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._team.leave(member, "disconnected")
            for task in tasks:
                if not task.cancel():
                    task.exception()  # a broken stream means only that the worker has gone

    async def GetData(self, request: pb.GetDataRequest, context: Context) -> AsyncIterator[pb.GetDataResponse]:
        if not self._data.exists():
            await context.abort(grpc.StatusCode.NOT_FOUND, "This run trains on no data file.")
        with self._data.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                yield pb.GetDataResponse(chunk=chunk)

    def _assignment(self, member: Member) -> pb.Assignment:
        return pb.Assignment(
            worker_id=member.id,
            seed=[self._config.seed, self._start, member.id],
            variant=member.variant,
            config_json=self._config.model_dump_json(),
            has_data=self._data.exists(),
        )

    async def _listen(self, member: Member, context: Context) -> None:
        while (message := await context.read()) is not grpc.aio.EOF:
            self._team.receive(member, message)

    async def _speak(self, member: Member, context: Context) -> None:
        while True:
            await context.write(await member.orders.get())


class Coordinator(rpc.CoordinatorServiceServicer):
    def __init__(self, team: Team, metrics: ServerMetrics, iterations: int) -> None:
        self._team, self._metrics, self._iterations = team, metrics, iterations

    async def ReportProgress(self, request: pb.ReportProgressRequest, context: Context) -> pb.ReportProgressResponse:
        self._team.progress(request.worker_id, Tag.read(request.tag), request.finished)
        return pb.ReportProgressResponse()

    async def WatchPreemption(
        self, request: pb.WatchPreemptionRequest, context: Context
    ) -> AsyncIterator[pb.WatchPreemptionResponse]:
        async for tag in self._team.preemptions():
            yield pb.WatchPreemptionResponse(tag=tag.write() if tag else None)

    async def GetStatus(self, request: pb.GetStatusRequest, context: Context) -> pb.GetStatusResponse:
        metrics, ready = self._metrics, [member for member in self._team.members.values() if member.ready]
        for member in ready:
            member.status.standing = self._team.standing(member.id)
        return pb.GetStatusResponse(
            state=metrics.state,
            iteration=int(metrics.latest.get("iteration", 0)),
            iterations=self._iterations,
            metrics=metrics.current(),
            stalled_seconds=metrics.stalled_s(),
            workers=[member.status for member in ready],
            evictions=metrics.total(metrics.evictions),
            rejected_gradients=metrics.total(metrics.rejected),
        )
