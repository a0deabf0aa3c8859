"""Errors whose message is written for the user, and shown without a traceback."""

from __future__ import annotations

import difflib
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class DpppoError(Exception):
    """Base of every error that dpppo raises on purpose."""


class InputError(DpppoError, ValueError):
    """A file, setting or argument that can't be used."""


class RunError(DpppoError):
    """A training run that can't start or go on."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """An error for a name that isn't one of `known`, with the likeliest fix."""
    choices = sorted(known)
    close = difflib.get_close_matches(name.lower(), choices, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(choices)}."
    return InputError(f"Unknown {kind} {name!r}: {hint}")


def invalid_settings(error: ValidationError, prefix: str = "") -> InputError:
    """Pydantic's findings as one sentence that names each key at fault. It quotes no value: one may be a secret."""
    faults = []
    for fault in error.errors():
        key = ".".join(str(part) for part in (prefix, *fault["loc"]) if part != "")
        cause = "unknown key" if fault["type"] == "extra_forbidden" else fault["msg"].removeprefix("Value error, ")
        cause = cause[0].lower() + cause[1:]
        faults.append(f"{key}: {cause}" if key else cause)
    return InputError(f"Bad setting, {'; '.join(faults)}.")
