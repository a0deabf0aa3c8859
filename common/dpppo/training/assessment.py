"""The server's child process. For each line that it reads, it assesses or reports on a run folder's policy."""

from __future__ import annotations

import gc
import json
import os
import queue
import signal
import sys
import threading
from typing import TextIO

from dpppo.core.errors import DpppoError
from dpppo.ppo.policy import Policy
from dpppo.rpc.process import take_parents_pipe
from dpppo.settings.fields import RunConfig
from dpppo.training.run_folder import RunFolder
from dpppo.training.tasks import load_task


def main(folder: RunFolder, modules: list[str]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server decides when to stop
    gc.set_threshold(100_000)  # libraries load faster
    answers = os.fdopen(os.dup(1), "w", encoding="utf-8")
    os.dup2(2, 1)  # a user's environment may print, from Python or from C
    jobs: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=_read_jobs, args=(take_parents_pipe(), jobs), daemon=True).start()
    task = load_task(RunConfig.model_validate(Policy.load(folder.policy, modules).config))
    while True:
        job = jobs.get()
        answer: dict[str, object]
        try:
            policy = Policy.load(folder.policy, modules)
            figures = task.assess(policy, folder) | {"env_steps": policy.env_steps}
            answer = {"figures": {f"eval_{name}": value for name, value in figures.items()}}
            if job == "report":
                from dpppo.training.report import write_report

                write_report(folder, policy, task.report(policy, folder))
        except (DpppoError, OSError) as error:
            answer = {"error": str(error)}
        print(json.dumps(answer), file=answers, flush=True)


def _read_jobs(pipe: TextIO, jobs: queue.SimpleQueue[str]) -> None:
    for line in pipe:
        jobs.put(line.strip())
    os._exit(0)  # the server has gone, perhaps in the middle of a job


if __name__ == "__main__":
    main(RunFolder(sys.argv[1]), sys.argv[2:])
