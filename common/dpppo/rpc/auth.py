"""The shared secret: where it comes from, and the check on every call."""

from __future__ import annotations

import hmac
import os
import secrets
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import filelock
import grpc

from dpppo.core.errors import InputError
from dpppo.rpc.transport import is_loopback
from dpppo.settings.fields import Settings

_OPEN_SERVICES = ("/grpc.health.", "/grpc.reflection.")


def new_token() -> str:
    return secrets.token_urlsafe(32)


def ensure_token_file(path: Path) -> None:
    """Write a new token that only this user can read, unless `path` has one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(path.with_suffix(".lock")):
        path.touch(mode=0o600)
        if not path.read_bytes():
            path.write_text(new_token(), encoding="utf-8")


def find_token(settings: Settings, address: str) -> str:
    """The token that was set. Failing that, and on loopback alone, the one that this user's processes share."""
    if settings.token:
        token = settings.token.get_secret_value()
    elif settings.token_file:
        token = _read_token(settings.token_file)
    elif is_loopback(address):
        path = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "dpppo" / "token"
        ensure_token_file(path)
        token = _read_token(path)
    else:
        raise InputError(
            f"{address} is beyond loopback, which needs a secret: set DPPPO_TOKEN to the same value for the server "
            'and its clients, for example the output of `python -c "import secrets; print(secrets.token_hex())"`.'
        )
    token = token.strip()
    if not (token and token.isascii() and token.isprintable()):
        raise InputError("The token must be one line of ASCII, and not empty.")
    return token


def _read_token(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")  # Windows editors may begin with a byte-order mark


def credentials(token: str) -> tuple[tuple[str, str]]:
    """The metadata that goes with every call."""
    return (("authorization", f"Bearer {token}"),)


class RequireToken(grpc.aio.ServerInterceptor):
    """Refuses a call without the token before reading any of its messages."""

    def __init__(self, token: str) -> None:
        self._expected = credentials(token)[0][1].encode()

    async def intercept_service(self, continuation: Callable[..., Awaitable[Any]], handler_call_details: Any) -> Any:
        given = str(dict(handler_call_details.invocation_metadata).get("authorization", "")).encode(errors="replace")
        if handler_call_details.method.startswith(_OPEN_SERVICES) or hmac.compare_digest(given, self._expected):
            return await continuation(handler_call_details)
        return grpc.stream_stream_rpc_method_handler(_refuse)


async def _refuse(requests: object, context: grpc.aio.ServicerContext[Any, Any]) -> None:
    await context.abort(
        grpc.StatusCode.UNAUTHENTICATED, "The token is missing or wrong: set DPPPO_TOKEN to the server's."
    )
