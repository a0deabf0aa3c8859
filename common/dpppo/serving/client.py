"""Asks `dpppo serve` for allocations."""

from __future__ import annotations

from typing import Any, Self

from dpppo.radio.decision import Answer
from dpppo.radio.result import Allocation
from dpppo.radio.snapshot import Snapshot
from dpppo.rpc.auth import credentials, find_token
from dpppo.rpc.transport import open_channel
from dpppo.serving.messages import MAX_MESSAGE_BYTES, read_allocation, write_previous, write_snapshot
from dpppo.training.configure import load_process_settings
from dpppo.v1 import allocation_pb2 as pb
from dpppo.v1 import allocation_pb2_grpc as rpc


class Client:
    """Keywords are settings, such as `token_file` and `tls_ca`. DPPPO_* variables apply too. Threads may share one."""

    def __init__(self, server: str, **settings: Any) -> None:
        chosen = load_process_settings(settings | {"server": server})
        self._metadata = credentials(find_token(chosen, server))
        self._channel = open_channel(chosen, MAX_MESSAGE_BYTES)
        self._stub = rpc.AllocationServiceStub(self._channel)
        self.policy_id = ""  # of the policy that gave the last answer

    def allocate(
        self,
        snapshot: Snapshot,
        method: str | None = None,
        *,
        refine: bool = False,
        kicks: int | None = None,
        previous: Answer | None = None,
        seed: int = 0,
        deadline_s: float | None = None,
    ) -> Allocation:
        """As `dpppo.allocate`. Raises `grpc.RpcError`, whose `code()` says why."""
        request = pb.AllocateRequest(method=method or "", refine=refine, kicks=kicks, seed=seed)
        write_snapshot(snapshot, request.snapshot)
        if previous is not None:
            request.previous.CopyFrom(write_previous(previous, snapshot))
        response = self._stub.Allocate(request, metadata=self._metadata, timeout=deadline_s)
        self.policy_id = response.policy_id
        return read_allocation(response, snapshot)

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
