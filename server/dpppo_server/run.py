"""A run from start or resume to its end: iterations, checkpoints, evaluation and the report."""

from __future__ import annotations

import asyncio
import logging
import time
from contextlib import suppress

from dpppo.core.errors import RunError
from dpppo.settings.fields import Settings
from dpppo.training.run_folder import RunFolder
from dpppo_server import checkpoints
from dpppo_server.assessor import Assessor
from dpppo_server.metrics import FINISHED, REPORTING, WAITING, ServerMetrics
from dpppo_server.model import Model
from dpppo_server.team import Team
from dpppo_server.trainer import SILENCE, Trainer

ASSESS_EVERY_S = 3.0
LOG_EVERY_S = 5.0
LOCAL_PATIENCE = 3  # worker timeouts

log = logging.getLogger(__name__)


class Run:
    def __init__(self, settings: Settings, folder: RunFolder, model: Model) -> None:
        self._settings, self._config, self._folder, self._model = settings, settings.run, folder, model
        self.metrics = ServerMetrics()
        self.team = Team(settings.preempt_percent, settings.worker_timeout_s, self.metrics)
        self._assessor = Assessor(folder, settings.modules)
        self._evaluation: dict[str, float] = {}  # not yet in metrics.jsonl
        self._limits = [settings.iterations, settings.max_seconds]
        # A server that stays up is restarted by its cluster, not by someone who wants another max_seconds.
        self._finished = model.progress.iteration >= settings.iterations or (
            settings.stay_up and model.progress.finished_under == self._limits
        )
        self._whole = self._saved = model  # as of the last complete iteration, and the last checkpoint

    def begin(self) -> None:
        """Bring the folder into line with the checkpoint that this start resumes from."""
        progress = self._model.progress
        if self._finished:
            self.team.dismiss()
        else:
            progress.finished_under = None
            self._folder.summary.unlink(missing_ok=True)
        progress.starts += 1
        self._whole = self._model.copy()
        self._save(self._whole)
        for row in self._folder.cut_metrics(progress.iteration):
            self.metrics.show(row)

    async def complete(self) -> None:
        """Train up to the limits and write the report. If cancelled, it saves first."""
        try:
            if not self._finished:
                await self._train()
            self.metrics.state = REPORTING
            self.team.dismiss()
            self.metrics.show(await self._assessor.ask("assess" if self._folder.summary.exists() else "report"))
            self.metrics.state = FINISHED
            log.info("The run has finished. Its policy and report are in %s.", self._folder.path)
        finally:
            await self._assessor.close()

    async def _train(self) -> None:
        chores = (self.team.evict_the_silent(), self._keep_saving(), self._keep_assessing())
        tasks = [asyncio.create_task(job) for job in (self._iterate(), *chores)]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                task.result()
            self._whole = self._model.copy()
            self._whole.progress.finished_under = self._limits
        finally:
            for task in tasks:
                task.cancel()
            if self._whole is not self._saved:
                self._save(self._whole)

    async def _iterate(self) -> None:
        settings, trainer = self._settings, await asyncio.to_thread(self._new_trainer)
        await self.team.assemble(settings.min_workers)
        deadline, logged = time.monotonic() + (settings.max_seconds or float("inf")), 0.0
        staffed = time.monotonic()
        while self._model.progress.iteration < settings.iterations and time.monotonic() < deadline:
            if not (workers := self.team.ready()):
                self.metrics.state = WAITING
                # A cluster may send new workers at any time. `dpppo train` won't.
                if settings.stop_on_eof and time.monotonic() - staffed > LOCAL_PATIENCE * settings.worker_timeout_s:
                    raise RunError(f"The run can't progress: {SILENCE}")
                with suppress(TimeoutError):
                    await asyncio.wait_for(self.team.assemble(1), 1.0)
                continue
            self.metrics.start_training()
            row, staffed = await trainer.iterate(workers), time.monotonic()
            if row:
                row, self._evaluation = row | self._evaluation, {}
                self._folder.append_metrics(row)
                self._whole = self._model.copy()
                self.metrics.record(row)
                if time.monotonic() - logged >= LOG_EVERY_S:
                    logged = time.monotonic()
                    log.info(
                        "Iteration %(iteration)d: %(workers)d workers, %(preempted)d preempted, "
                        "%(steps_per_second).0f steps/s, return %(shown_return)s.",
                        row | {"shown_return": f"{row['episode_return']:.6g}" if row["episodes"] else "unknown"},
                    )

    def _new_trainer(self) -> Trainer:
        """PyTorch takes seconds to load, during which workers can already join."""
        from dpppo_server.optimiser import Optimiser

        return Trainer(self._config, self._model, Optimiser(self._model, self._config), self.team, self.metrics)

    async def _keep_saving(self) -> None:
        while True:
            await asyncio.sleep(self._settings.checkpoint_seconds)
            if self._whole is not self._saved:
                self._save(self._whole)

    async def _keep_assessing(self) -> None:
        assessed, pause_s = None, 0.0
        while True:
            await asyncio.sleep(pause_s)
            if self._whole is assessed:
                continue
            first, assessed, started = assessed is None, self._whole, time.monotonic()
            assessed.policy(self._config).save(self._folder.policy)
            try:
                self._evaluation = await self._assessor.ask("assess")
            except RunError as error:
                log.warning("Couldn't evaluate the policy: %s", error)
            self.metrics.show(self._evaluation)
            # At most a twentieth of one core. The first time includes start-up, so it says nothing of the cost.
            pause_s = max(ASSESS_EVERY_S, 0 if first else 20 * (time.monotonic() - started))

    def _save(self, model: Model) -> None:
        checkpoints.save(self._folder.checkpoints, model)
        model.policy(self._config).save(self._folder.policy)
        self._saved = model
