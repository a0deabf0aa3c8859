"""Runs any of the three programs' command lines. It imports nothing slow, so that --help is quick."""

from __future__ import annotations

import gc
import io
import os
import sys
from collections import Counter
from typing import Any

import typer
from typer.core import TyperCommand

from dpppo.core.errors import DpppoError, InputError

_INTERRUPTED = 130


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Typer would keep the last of a repeated option, and drop the others in silence."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if count > 1 and not option.multiple and not getattr(option, "is_flag", False):
                raise InputError(f"{option.opts[0]} is given {count} times, and takes one value.")
        return super().parse_args(ctx, args)


class _App(typer.Typer):
    def command(self, name: str | None = None, **options: Any) -> Any:
        return super().command(name, cls=_Command, **options)


def new_app(**options: Any) -> typer.Typer:
    return _App(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False, **options)


def run(app: typer.Typer) -> None:
    """Run a command line. An error that the user can act on is one line, with no traceback."""
    # Read when the libraries load. A pool of BLAS threads for each host core would only idle and use memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    gc.set_threshold(100_000)  # or a quarter of the time that PyTorch and numba take to load goes on collecting
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # its encoding may lack a letter of someone's name
    try:
        app()
    except SystemExit as ending:
        if ending.code == _INTERRUPTED:  # without waiting for a thread that is compiling
            sys.stdout.flush()
            os._exit(_INTERRUPTED)
        raise
    except DpppoError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        sys.exit(
            f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error.strerror or error}."
        )
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
        sys.exit("Error: this needs PyTorch, which is not installed. It has no build for Intel Macs.")
    except MemoryError:
        sys.exit("Error: this job needs more memory than the machine has.")
    finally:
        gc.freeze()  # and half a second more at exit
