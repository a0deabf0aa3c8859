"""The ways in which this package compiles a function with numba. What Python can call is cached on disk."""

import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import filelock
import numba
from numba.extending import intrinsic, register_jitable

from dpppo.core.linking import ForLinking

Function = TypeVar("Function", bound=Callable[..., Any])

# Not all of fastmath: the solvers use infinity for "no cap" and "can't be served".
_FAST_MATH = {"afn", "arcp", "contract", "nsz", "reassoc"}
_FAST = {"cache": True, "error_model": "numpy", "fastmath": _FAST_MATH, "no_cfunc_wrapper": True, "_nrt": False}
_LINKED = _FAST | {"cache": False, "pipeline_class": ForLinking}


@cache
def _source_digest() -> str:
    package = Path(__file__).parents[1]
    sources = [package / "radio" / name for name in ("alone.py", "link.py", "rates.py")]
    sources += sorted((package / "solvers").glob("*/*.py"))  # those at its top level have no kernels
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:8]


def _cached(function: Function) -> Function:
    # numba's cache misses edits to a callee in another file, so the cache's name covers every file with kernels.
    function.__qualname__ += "_" + _source_digest()
    return function


def exact(function: Function) -> Function:
    """Callable from Python, with IEEE arithmetic in the order written."""
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(_cached(function)))


def entry(function: Function) -> Function:
    """Callable from Python. It can't allocate, which spares it reference counting."""
    return cast(Function, numba.njit(nogil=True, **_FAST)(_cached(function)))


def kernel(function: Function) -> Function:
    """Like `entry`, but compiled only when compiled code calls it, and once whatever constants it is given."""
    return cast(Function, register_jitable(forceinline=False, **_LINKED)(function))


def inline(function: Function) -> Function:
    """A `kernel` that is always merged into its callers."""
    return cast(Function, register_jitable(forceinline=True, **_LINKED)(function))


def macro(function: Function) -> Function:
    """Merged into its callers before typing, so it adds no layer to compile, and can return a tuple of records."""
    return cast(Function, numba.njit(inline="always", _nrt=False)(function))


def is_cached(function: Any) -> bool:
    """Whether an `entry` can run without being compiled first."""
    if numba.config.DISABLE_JIT:
        return True
    return any(Path(function.stats.cache_path).glob(f"*.{function.py_func.__qualname__}-*.nbi"))


def compile_once(function: Any) -> AbstractContextManager[object]:
    """Around the first call of an `entry`: of many processes one compiles, and the others then load its result."""
    return nullcontext() if is_cached(function) else filelock.FileLock(Path(function.stats.cache_path) / "compile.lock")


def _never_inline(typing_context: object) -> Any:
    def mark(context: Any, builder: Any, signature: object, arguments: object) -> Any:
        builder.function.attributes.add("noinline")
        return context.get_dummy_value()

    return numba.none(), mark


# Call it in a large kernel that has several callers. LLVM would copy the kernel into each, which triples compile time.
never_inline: Callable[[], None] = (lambda: None) if numba.config.DISABLE_JIT else intrinsic(_never_inline)
