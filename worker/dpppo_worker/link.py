"""One membership of a run: the worker's end of both services."""

from __future__ import annotations

import os
import queue
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Self

import grpc

from dpppo.core.errors import RunError
from dpppo.rpc.auth import credentials
from dpppo.rpc.transport import PULSE_S, open_channel
from dpppo.rpc.wire import MAX_DATA_BYTES, PROTOCOL_VERSION, Tag, message_limit_bytes
from dpppo.settings.fields import Settings
from dpppo.v1 import training_pb2 as pb
from dpppo.v1 import training_pb2_grpc as rpc

HEARTBEAT_S = 0.5
_CALL_TIMEOUT_S = 30


class Link:
    def __init__(self, settings: Settings, token: str) -> None:
        self._channel = open_channel(settings, message_limit_bytes())
        self._parameter_server = rpc.ParameterServerServiceStub(self._channel)
        self._coordinator = rpc.CoordinatorServiceStub(self._channel)
        self._metadata = credentials(token)
        self._answers: queue.SimpleQueue[pb.TrainRequest | None] = queue.SimpleQueue()
        self._worker_id = 0
        self._preempted: Tag | None = None
        self._last_report = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._answers.put(None)
        self._channel.close()

    def orders(self) -> Iterator[pb.TrainResponse]:
        """Say hello, and get the assignment and all later orders."""
        self.answer(hello=pb.Hello(protocol_version=PROTOCOL_VERSION, name=f"{socket.gethostname()}/{os.getpid()}"))
        return self._parameter_server.Train(iter(self._next_message, None), metadata=self._metadata)

    def answer(self, **fields: Any) -> None:
        self.send(pb.TrainRequest(**fields))

    def send(self, message: pb.TrainRequest) -> None:
        self._answers.put(message)

    def fetch_data(self) -> bytes:
        data = bytearray()
        for part in self._parameter_server.GetData(pb.GetDataRequest(), metadata=self._metadata):
            data += part.chunk
            if len(data) > MAX_DATA_BYTES:
                raise RunError(f"The run's data is over {MAX_DATA_BYTES:,} bytes, the limit for a worker.")
        return bytes(data)

    def join(self, worker_id: int) -> None:
        self._worker_id = worker_id
        signals = self._coordinator.WatchPreemption(pb.WatchPreemptionRequest(), metadata=self._metadata)
        threading.Thread(target=self._watch, args=(signals,), daemon=True).start()
        self.answer(ready=pb.Ready())

    def preempted(self, tag: Tag) -> bool:
        """Whether the coordinator has stopped this rollout or a later one. Asking also shows progress."""
        self.show_progress(tag)
        latest = self._preempted
        return latest is not None and latest.incarnation == tag.incarnation and latest >= tag

    def show_progress(self, tag: Tag) -> None:
        if time.monotonic() - self._last_report >= HEARTBEAT_S:
            self.report(tag, finished=False)

    def start_rollout(self) -> None:
        self._last_report = time.monotonic()

    def report(self, tag: Tag, finished: bool) -> None:
        request = pb.ReportProgressRequest(tag=tag.write(), worker_id=self._worker_id, finished=finished)
        self._coordinator.ReportProgress(request, metadata=self._metadata, timeout=_CALL_TIMEOUT_S)
        self._last_report = time.monotonic()

    def _next_message(self) -> pb.TrainRequest | None:
        try:
            return self._answers.get(timeout=PULSE_S)
        except queue.Empty:
            return pb.TrainRequest(pulse=pb.Pulse())

    def _watch(self, signals: Iterator[pb.WatchPreemptionResponse]) -> None:
        with suppress(grpc.RpcError):  # the main stream breaks too, and reports it
            for signal in signals:
                self._preempted = Tag.read(signal.tag)
