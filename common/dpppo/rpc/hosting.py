"""What every dpppo server has: the token check, TLS, health, reflection and metrics."""

from __future__ import annotations

import asyncio
import signal
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from prometheus_client import CollectorRegistry

from dpppo.rpc.auth import RequireToken, find_token
from dpppo.rpc.process import STOP_SIGNALS, exporting_metrics
from dpppo.rpc.transport import bind, server_options
from dpppo.settings.fields import Settings

GRACE_S = 2.0
_WAKE_EVERY_S = 0.25


@asynccontextmanager
async def hosting(
    settings: Settings,
    add_services: Callable[[grpc.aio.Server], None],
    service_names: Sequence[str],
    max_message_bytes: int,
    registry: CollectorRegistry,
) -> AsyncIterator[str]:
    """Serve for the length of the block. Yields the address. `add_services` is called once the ports are ours."""
    guard = RequireToken(find_token(settings, settings.listen))
    servers = [grpc.aio.server(interceptors=[guard], options=server_options(max_message_bytes))]
    reflection.enable_server_reflection([*service_names, health.SERVICE_NAME, reflection.SERVICE_NAME], servers[0])
    address = bind(servers[0], settings.listen, settings)
    if settings.health_port is not None:  # Kubernetes' probe can't speak TLS
        servers.append(grpc.aio.server(options=server_options(4096)))
        reflection.enable_server_reflection([health.SERVICE_NAME, reflection.SERVICE_NAME], servers[1])
        bind(servers[1], f"{settings.monitor_host}:{settings.health_port}")
    status = health.aio.HealthServicer()
    for name in service_names:
        await status.set(name, health_pb2.HealthCheckResponse.SERVING)
    with exporting_metrics(settings, registry):
        add_services(servers[0])
        for server in servers:
            health_pb2_grpc.add_HealthServicer_to_server(status, server)
            await server.start()
        try:
            yield address
        finally:
            await status.enter_graceful_shutdown()
            await asyncio.gather(*(server.stop(GRACE_S) for server in servers))


def stop_requested() -> asyncio.Event:
    """An event that the stop signals set, for as long as the running loop lasts."""
    stop, loop = asyncio.Event(), asyncio.get_running_loop()

    def request_stop(number: int, frame: object) -> None:
        loop.call_soon_threadsafe(stop.set)

    # Not the loop's add_signal_handler, which Windows lacks.
    earlier_handlers = {number: signal.signal(number, request_stop) for number in STOP_SIGNALS}

    def restore_handlers(task: asyncio.Task[None]) -> None:
        for number, handler in earlier_handlers.items():
            signal.signal(number, handler)

    loop.create_task(_keep_waking()).add_done_callback(restore_handlers)
    return stop


async def _keep_waking() -> None:
    """Handlers run in the main thread, and a signal that lands on one of gRPC's threads doesn't wake it."""
    while True:
        await asyncio.sleep(_WAKE_EVERY_S)
