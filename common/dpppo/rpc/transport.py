"""Channels and servers, with options that agree at both ends."""

from __future__ import annotations

import ipaddress
from typing import Any

import grpc

from dpppo.core.errors import InputError, RunError
from dpppo.settings.fields import Settings

_KEEPALIVE_MS, _KEEPALIVE_TIMEOUT_MS = 4000, 5000
# A peer is pinged only once it has been silent for the keepalive time. On a slow link, a ping would time out behind a
# long transfer, so both ends of training say something this often.
PULSE_S = _KEEPALIVE_MS / 1000 / 2
_BOTH_ENDS = (
    # Notice a dead peer or a cut link in seconds, even while waiting at a barrier with nothing to send.
    ("grpc.keepalive_time_ms", _KEEPALIVE_MS),
    ("grpc.keepalive_timeout_ms", _KEEPALIVE_TIMEOUT_MS),
    ("grpc.http2.ping_timeout_ms", _KEEPALIVE_TIMEOUT_MS),
    ("grpc.http2.max_pings_without_data", 0),
    # A gradient goes in one frame, without waiting for the flow-control window to grow.
    ("grpc.http2.max_frame_size", 1 << 22),
    ("grpc.http2.lookahead_bytes", 1 << 23),
    ("grpc.http2.bdp_probe", 0),
)
_CLIENT = (
    ("grpc.enable_retries", 0),  # retries keep a copy of every message
    ("grpc.enable_http_proxy", 0),  # or the token would go to whatever proxy the shell names
    ("grpc.use_local_subchannel_pool", 1),  # a new channel resolves the name again, with no inherited back-off
    ("grpc.min_reconnect_backoff_ms", 3000),  # in effect, the time allowed for connecting
)
_SERVER = (
    ("grpc.so_reuseport", 0),  # or two servers would silently share a port
    ("grpc.http2.min_ping_interval_without_data_ms", _KEEPALIVE_MS // 2),
    ("grpc.http2.max_ping_strikes", 0),
)


def host_of(address: str) -> str:
    host, _, port = address.rpartition(":")
    if not host or not port.isdigit() or int(port) > 65535:
        raise InputError(f"The address {address!r} must have the form HOST:PORT, such as 127.0.0.1:50051.")
    return host


def is_loopback(address: str) -> bool:
    host = host_of(address).strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def open_channel(settings: Settings, max_message_bytes: int) -> grpc.Channel:
    """A channel to `settings.server`, with TLS if there is a CA or a certificate."""
    host_of(settings.server)
    options = client_options(max_message_bytes)
    ca, key, cert = _tls_files(settings)
    if ca or cert:
        return grpc.secure_channel(settings.server, grpc.ssl_channel_credentials(ca, key, cert), options)
    return grpc.insecure_channel(settings.server, options)


def client_options(max_message_bytes: int) -> list[tuple[str, Any]]:
    return [*_BOTH_ENDS, *_CLIENT, ("grpc.max_receive_message_length", max_message_bytes)]


def server_options(max_message_bytes: int) -> list[tuple[str, Any]]:
    return [*_BOTH_ENDS, *_SERVER, ("grpc.max_receive_message_length", max_message_bytes)]


def bind(server: grpc.aio.Server, address: str, settings: Settings | None = None) -> str:
    """Listen, with the TLS of `settings` if it has any. Returns the address, with the port that a 0 was given."""
    host = host_of(address)
    ca, key, cert = _tls_files(settings) if settings else (None, None, None)
    if ca and not cert:
        raise InputError("A server with tls_ca also needs tls_cert and tls_key.")
    try:
        if key and cert:
            port = server.add_secure_port(address, grpc.ssl_server_credentials([(key, cert)], ca, ca is not None))
        else:
            port = server.add_insecure_port(address)
    except RuntimeError:
        other_cause = ", or tls_cert and tls_key are not a matching pair in PEM" if cert else ""
        raise RunError(f"Can't listen on {address}: it is in use or not this machine's{other_cause}.") from None
    return f"{host}:{port}"


def _tls_files(settings: Settings) -> tuple[bytes | None, ...]:
    return tuple(path.read_bytes() if path else None for path in (settings.tls_ca, settings.tls_key, settings.tls_cert))
