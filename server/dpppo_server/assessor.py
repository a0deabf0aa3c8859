"""Runs the task's evaluation and report in a child process, off the event loop."""

from __future__ import annotations

import asyncio
import json
import sys
from asyncio.subprocess import PIPE, Process
from contextlib import suppress

from dpppo.core.errors import RunError
from dpppo.training.run_folder import RunFolder


class Assessor:
    def __init__(self, folder: RunFolder, modules: tuple[str, ...]) -> None:
        self._folder, self._modules = folder, modules
        self._child: Process | None = None
        self._turn = asyncio.Lock()
        self._jobs: set[asyncio.Task[dict[str, float]]] = set()

    async def ask(self, job: str) -> dict[str, float]:
        """Have the folder's policy assessed ("assess") or the report written ("report")."""
        # A caller may give up, but its answer must still be read, or the next caller would get it.
        self._jobs.add(task := asyncio.create_task(self._ask(job)))
        task.add_done_callback(self._forget)
        return await asyncio.shield(task)

    def _forget(self, task: asyncio.Task[dict[str, float]]) -> None:
        self._jobs.discard(task)
        if not task.cancelled():
            task.exception()  # seen, even if its caller has gone

    async def _ask(self, job: str) -> dict[str, float]:
        async with self._turn:
            if self._child is None:
                self._child = await self._start_child()
            child = self._child
            assert child.stdin and child.stdout
            child.stdin.write(f"{job}\n".encode())
            line = await child.stdout.readline()
            if not line:
                self._child = None
                raise RunError(f"The process that evaluates the policy ended with status {await child.wait()}.")
            answer = json.loads(line)
            if "error" in answer:
                raise RunError(answer["error"])
            figures: dict[str, float] = answer["figures"]
            return figures

    async def _start_child(self) -> Process:
        command = (sys.executable, "-P", "-m", "dpppo.training.assessment", str(self._folder.path), *self._modules)
        # A fork while gRPC runs can hang or crash. On macOS, only close_fds=False makes Python use posix_spawn instead.
        # Nothing leaks, as Python and gRPC both mark their descriptors as not to be inherited.
        return await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE, close_fds=False)

    async def close(self) -> None:
        for task in self._jobs:
            task.cancel()
        if child := self._child:
            with suppress(ProcessLookupError):
                child.kill()
            await child.wait()
