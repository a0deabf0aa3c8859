"""`dpppo serve`: allocations over gRPC, within each call's deadline."""

from __future__ import annotations

import asyncio
import logging
import time
from contextlib import suppress
from functools import partial
from typing import Any

import grpc
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from dpppo.core.errors import InputError
from dpppo.core.watch import Watch
from dpppo.ppo.policy import Policy, policy_file
from dpppo.rpc.auth import find_token
from dpppo.rpc.hosting import hosting, stop_requested
from dpppo.serving.lanes import AtCapacityError, Lanes
from dpppo.serving.messages import MAX_MESSAGE_BYTES, read_previous, read_snapshot, write_allocation
from dpppo.settings.fields import Settings
from dpppo.solvers.allocation import as_policy, choose_method, make_plan
from dpppo.solvers.learned.policies import require_allocator
from dpppo.solvers.precompile import precompile
from dpppo.v1 import allocation_pb2 as pb
from dpppo.v1 import allocation_pb2_grpc as rpc

RELOAD_POLL_S = 0.5
KICK_SHARE = 0.6  # of the time left. The rest is for raising the minimum, scoring the answer and sending it.

log = logging.getLogger(__name__)


class Allocator(rpc.AllocationServiceServicer):
    def __init__(self, settings: Settings) -> None:
        self._settings, self.lanes = settings, Lanes(settings.threads, settings.max_waiting)
        self._stamp, self._policy = self._file_stamp(), self._load()
        self.registry = registry = CollectorRegistry()
        self._requests = Counter("dpppo_serve_requests", "Requests, by outcome.", ["outcome"], registry=registry)
        buckets = [0.0005 * 2**i for i in range(15)]
        self._seconds = Histogram("dpppo_serve_seconds", "Time to answer.", buckets=buckets, registry=registry)
        self._reloads = Counter(
            "dpppo_serve_policy_loads", "New policy files, by outcome.", ["outcome"], registry=registry
        )
        Gauge("dpppo_serve_admitted", "Requests running or waiting.", registry=registry).set_function(
            lambda: self.lanes.admitted
        )

    async def Allocate(
        self, request: pb.AllocateRequest, context: grpc.aio.ServicerContext[Any, Any]
    ) -> pb.AllocateResponse:
        arrived = time.monotonic()
        remaining_s = context.time_remaining()
        deadline = arrived + (self._settings.default_deadline_s if remaining_s is None else remaining_s)
        try:
            response = await self.lanes.run(partial(_answer, request, self._policy, deadline), deadline)
        except AtCapacityError:
            await self._refuse(context, grpc.StatusCode.RESOURCE_EXHAUSTED, "The service is at capacity.")
        except InputError as error:
            await self._refuse(context, grpc.StatusCode.INVALID_ARGUMENT, str(error))
        except TimeoutError:
            await self._refuse(context, grpc.StatusCode.DEADLINE_EXCEEDED, "The deadline passed in the queue.")
        except asyncio.CancelledError:
            self._requests.labels("cancelled").inc()
            raise
        self._requests.labels("ok").inc()
        self._seconds.observe(time.monotonic() - arrived)
        return response

    async def follow_policy(self) -> None:
        """Each request keeps the policy that it began with, so a change drops none."""
        while True:
            await asyncio.sleep(RELOAD_POLL_S)
            if (stamp := self._file_stamp()) != self._stamp:
                self._stamp = stamp
                try:
                    self._policy = await asyncio.to_thread(self._load)
                except (InputError, OSError) as error:
                    log.warning("Keeping policy %s. %s", self._policy.id, error)
                    self._reloads.labels("refused").inc()
                else:
                    log.info("Loaded policy %s.", self._policy.id)
                    self._reloads.labels("loaded").inc()

    def _load(self) -> Policy:
        policy = Policy.load(self._settings.policy, self._settings.allow_modules)
        require_allocator(policy)
        return policy

    def _file_stamp(self) -> tuple[int, ...]:
        with suppress(OSError):
            status = policy_file(self._settings.policy).stat()
            return status.st_ino, status.st_mtime_ns, status.st_size
        return ()

    async def _refuse(self, context: grpc.aio.ServicerContext[Any, Any], code: grpc.StatusCode, why: str) -> None:
        self._requests.labels(code.name.lower()).inc()
        await context.abort(code, why)


def _answer(request: pb.AllocateRequest, policy: Policy, deadline: float, watch: Watch) -> pb.AllocateResponse:
    # Refining raises the score, and so would undo what a policy with a reward of its own is for.
    default = "policy" if policy.config.get("reward") else None
    method, refine = choose_method(request.method[:80] or default, False, request.refine)
    if method == "optimal":
        raise InputError("optimal can't keep to a deadline: use search.")
    snapshot = read_snapshot(request.snapshot, request.model)
    is_default = not request.method and not request.refine and policy.id == as_policy(None).id
    plan = make_plan(
        None if is_default else method,
        policy=policy if method == "policy" and not is_default else None,
        refine=refine and not is_default,
        kicks=request.kicks if request.HasField("kicks") else None,
        time_limit_s=max(KICK_SHARE * (deadline - time.monotonic()), 0) if refine or method == "search" else None,
        previous=read_previous(request.previous, snapshot) if request.HasField("previous") else None,
        seed=request.seed,
    )
    return write_allocation(plan.solve(snapshot, watch), policy.id)


async def serve(settings: Settings) -> None:
    """Until SIGTERM or SIGINT."""
    find_token(settings, settings.listen)  # refuse before the slow part
    allocator = Allocator(settings)
    precompile()  # so that no request waits for it
    stop, add = stop_requested(), partial(rpc.add_AllocationServiceServicer_to_server, allocator)
    names = [service.full_name for service in pb.DESCRIPTOR.services_by_name.values()]
    async with hosting(settings, add, names, MAX_MESSAGE_BYTES, allocator.registry) as address:
        print(f"Listening on {address}, with policy {settings.policy}.", flush=True)
        following = asyncio.create_task(allocator.follow_policy())
        await stop.wait()
        following.cancel()
        allocator.lanes.hurry()
