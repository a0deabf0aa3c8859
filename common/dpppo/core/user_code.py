"""Users' own code: imported by name only where that is allowed, and blamed in one line when it fails."""

from __future__ import annotations

import importlib
import re
import sys
import traceback
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dpppo.core.errors import DpppoError, InputError

FAULTS = (Exception, SystemExit)
_LIBRARIES = ("dpppo", "contextlib", "importlib", "gymnasium", "numpy", "torch")


def read_reference(text: str) -> str:
    """`module:Name`, which people also type as `module.py:Name`."""
    found = re.fullmatch(r"(\w+(?:\.\w+)*?)(?:\.py)?:(\w+)", text.strip())
    if not found:
        raise ValueError("give MODULE:NAME, for a module that is installed or is a file in the working folder")
    return f"{found[1]}:{found[2]}"


def modules_of(names: Iterable[str | None]) -> tuple[str, ...]:
    """What these would import. A name with no colon is one of our own, or of Gymnasium's."""
    return tuple(dict.fromkeys(name.partition(":")[0] for name in names if name and ":" in name))


def require_allowed(modules: Iterable[str], allowed: Collection[str], asker: str) -> None:
    if refused := [module for module in modules if module not in allowed]:
        raise InputError(
            f"{asker} asks for the module {refused[0]!r}, whose code would run here. If you trust it, add it to "
            "allow_modules or DPPPO_ALLOW_MODULES."
        )


def load(reference: str, kind: str) -> Any:
    module_name, _, name = reference.partition(":")
    import_from_here()
    with blamed(f"The {kind} {reference} can't be loaded"):
        module = importlib.import_module(module_name)
    if not callable(found := getattr(module, name, None)):
        raise InputError(f"The {kind} {reference} can't be loaded: {module!r} has no class or function {name!r}.")
    return found


def import_from_here() -> None:
    """The working folder comes last, so that no file there can stand in for an installed module."""
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)


@contextmanager
def blamed(what: str) -> Iterator[None]:
    try:
        yield
    except DpppoError as error:
        raise InputError(f"{what}. {error}") from None
    except FAULTS as error:
        raise failure(what, error) from error


def failure(what: str, error: BaseException, advice: Mapping[str, str] | None = None) -> InputError:
    """The error's kind, its words, and the last line of the user's code that it passed through.

    `advice` is what to add when the error's message holds certain words.
    """
    places = [
        f" at {Path(frame.f_code.co_filename).name}:{line}"
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_globals.get("__name__", "").partition(".")[0] not in _LIBRARIES
    ]
    said = str(error).partition(" was raised from the environment creator")[0]  # Gymnasium adds every argument
    cause = f"{one_line(said).rstrip('.') or 'no message'} ({type(error).__name__}{places[-1] if places else ''})"
    hints = [hint for sign, hint in (advice or {}).items() if sign in said]
    return InputError(". ".join([f"{what}: {cause}", *hints]) + ".")


def one_line(thing: object) -> str:
    return " ".join(str(thing).split())[:300]
