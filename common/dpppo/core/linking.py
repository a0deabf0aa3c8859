"""Compiles a kernel only as far as its callers need.

numba would optimise each kernel with all that it calls, and make machine code of it, only to do both again in every
caller. In a solver that is ten calls deep, that is most of the time that compiling takes.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _NoEngine:
    def set_env(self, name: str, environment: object) -> None:
        """A kernel has no use for the Python objects that its environment holds."""


class _UnfinishedLibrary(JITCodeLibrary):
    """Its code is linked into others, and never run from here."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        return _NoEngine() if self._finalized else self._codegen


class ForLinking(Compiler):
    def define_pipelines(self) -> Any:
        self.state.library = _UnfinishedLibrary(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        return super().define_pipelines()
