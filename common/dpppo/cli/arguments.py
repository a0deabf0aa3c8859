"""The options that several commands share, and how their text is read."""

from __future__ import annotations

import runpy
import sys
from contextlib import suppress
from typing import Annotated, Any

import typer

from dpppo.core.errors import InputError

Assignments = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting. May be repeated.")
]
Source = Annotated[
    str | None,
    typer.Argument(metavar="[PRESET|CONFIG|INPUT]", help="A preset (hetnet by default), a TOML config, or your data."),
]
MaxSeconds = Annotated[float | None, typer.Option(help="Stop training after this long.")]
Server = Annotated[str | None, typer.Option(metavar="HOST:PORT", help="The server. [default: 127.0.0.1:50051]")]
Listen = Annotated[str | None, typer.Option(metavar="HOST:PORT", help="Where to listen. [default: 127.0.0.1:50051]")]
EnvArguments = Annotated[
    list[str] | None, typer.Option("--env-arg", metavar="KEY=VALUE", help="An argument of that environment.")
]
Force = Annotated[bool, typer.Option("--force", help="Replace files that are not this command's own earlier output.")]


def overrides(assignments: list[str] | None, **flags: object) -> dict[str, Any]:
    """The --set pairs, with the flags that were given. Of two values for one key the later wins, with a note."""
    pairs: list[tuple[str, Any]] = []
    for assignment in assignments or ():
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, not {assignment!r}.")
        if key.lower() == "token":
            raise InputError("Other users can read a command line: give the token as DPPPO_TOKEN or token_file.")
        pairs.append((key, value))
    pairs += [(key, flag) for key, flag in flags.items() if flag is not None]
    values: dict[str, Any] = {}
    for key, given in pairs:
        if key in values and str(values[key]) != str(given):
            print(f"{key!r} is given twice: {given!r} replaces {values[key]!r}.", file=sys.stderr)
        values[key] = given
    return values


def load_allocators(references: list[str]) -> dict[str, Any]:
    """Each is FILE.py:FUNCTION or MODULE:FUNCTION, and is known by its function's name unless that is shared."""
    names = [reference.rpartition(":")[2] for reference in references]
    return {
        name if names.count(name) == 1 else reference: _load_allocator(reference)
        for name, reference in zip(names, references, strict=True)
    }


def _load_allocator(reference: str) -> Any:
    where, _, name = reference.rpartition(":")
    if not where:
        raise InputError(f"--allocator takes FILE.py:FUNCTION or MODULE:FUNCTION, not {reference!r}.")
    try:
        names = runpy.run_path(where) if where.endswith(".py") else runpy.run_module(where)
    except ImportError as error:
        raise InputError(f"The allocator {reference} can't be loaded: {error}.") from None
    if not callable(names.get(name)):
        raise InputError(f"{where} has no function {name!r}.")
    return names[name]


def parse_sweep(text: str) -> tuple[str, list[Any]]:
    key, _, values = text.partition("=")
    if not values:
        raise InputError(f"--sweep takes KEY=VALUE,VALUE,…, not {text!r}.")
    return key.strip(), [_number_or_text(value.strip()) for value in values.split(",")]


def _number_or_text(text: str) -> Any:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text
