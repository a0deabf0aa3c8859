"""What the three programs' command lines share. It imports nothing slow, so that --help is quick."""

from __future__ import annotations

import os
import sys
from typing import Annotated, Any

import typer

from dpppo.errors import DpppoError, InputError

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


def new_app(**options: Any) -> typer.Typer:
    return typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False, **options)


def overrides(assignments: list[str] | None, **flags: object) -> dict[str, Any]:
    """The --set pairs, with the flags that were given."""
    values: dict[str, Any] = {}
    for assignment in assignments or ():
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, not {assignment!r}.")
        if key.lower() == "token":
            raise InputError("Other users can read a command line: give the token as DPPPO_TOKEN or token_file.")
        values[key] = value
    return values | {key: value for key, value in flags.items() if value is not None}


def run(app: typer.Typer) -> None:
    """Run a command line. An error that the user can act on is one line, with no traceback."""
    # Read when the libraries load. A pool of BLAS threads for each host core would only idle and use memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    try:
        app()
    except DpppoError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(
            f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error.strerror or error}."
        )
    except MemoryError:
        sys.exit("Error: this job needs more memory than the machine has.")
