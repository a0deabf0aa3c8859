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

from dpppo.config import Settings
from dpppo.process import exporting_metrics
from dpppo.rpc.auth import RequireToken, find_token
from dpppo.rpc.transport import bind, server_options

GRACE_S = 2.0


@asynccontextmanager
async def hosting(
    settings: Settings,
    add_services: Callable[[grpc.aio.Server], None],
    service_names: Sequence[str],
    max_message_bytes: int,
    registry: CollectorRegistry,
) -> AsyncIterator[str]:
    """Serve for the length of the block. Yields the address."""
    guard = RequireToken(find_token(settings, settings.listen))
    servers = [grpc.aio.server(interceptors=[guard], options=server_options(max_message_bytes))]
    add_services(servers[0])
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
        for server in servers:
            health_pb2_grpc.add_HealthServicer_to_server(status, server)
            await server.start()
        try:
            yield address
        finally:
            await status.enter_graceful_shutdown()
            await asyncio.gather(*(server.stop(GRACE_S) for server in servers))


def stop_requested() -> asyncio.Event:
    """An event that SIGTERM and SIGINT set."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop
