"""Algorithm 1: the parameter server's iteration."""

from __future__ import annotations

import logging
import secrets
import time
from collections.abc import Iterable
from typing import Any

import numpy as np

from dpppo.config import RunConfig
from dpppo.errors import RunError
from dpppo.ppo.moments import Moments
from dpppo.ppo.optimiser import adapt_kl_coef
from dpppo.rpc.wire import MessageError, Tag, write_floats
from dpppo.v1 import training_pb2 as pb
from dpppo_server.answers import Parsed, Reader, Rollout, average, read_divergence, read_gradient, read_rollout
from dpppo_server.metrics import ServerMetrics
from dpppo_server.model import Model
from dpppo_server.team import Team

MAX_FRUITLESS_ITERATIONS = 10
SILENCE = "every worker fell silent. If an environment is slow to build or to step, raise worker_timeout_s."

log = logging.getLogger(__name__)


class Trainer:
    def __init__(self, config: RunConfig, model: Model, team: Team, metrics: ServerMetrics) -> None:
        self._config, self._model, self._team, self._metrics = config, model, team, metrics
        self._tag = Tag(secrets.randbits(63), model.progress.iteration + 1, 0)
        self._faults: dict[int, str] = {}
        self._fruitless = 0

    async def iterate(self, workers: list[int]) -> dict[str, Any] | None:
        """One iteration. Returns its row of metrics, or None if no gradient came and nothing changed."""
        config, model, progress = self._config, self._model, self._model.progress
        started, self._faults, self._team.waited_s, self._team.silenced = time.monotonic(), {}, 0.0, 0

        # Workers collect W steps each, until the coordinator preempts them.
        steps = config.steps_per_worker(len(workers))
        normaliser = write_floats(model.observations.normaliser(config.min_feature_std))
        collect = pb.Collect(steps=steps, most_steps=config.most_steps_per_worker(len(workers)), normaliser=normaliser)
        rollouts = await self._ask(workers, read_rollout, True, collect=collect)
        if not rollouts:
            self._count_fruitless()
            return None
        collected = time.monotonic()

        # G actor steps and Q critic steps, each on the mean of the workers' gradients.
        advantages = Moments.pool(rollout.advantages for rollout in rollouts.values())
        learn = pb.Learn(kl_coef=0 if config.clip_range else progress.kl_coef)
        learn.advantage_mean, learn.advantage_std = advantages.mean[0], advantages.variance[0] ** 0.5
        losses = []
        for step in range(max(config.actor_steps, config.critic_steps)):
            learn.actor, learn.critic = step < config.actor_steps, step < config.critic_steps
            gradients = list((await self._ask(rollouts, read_gradient, step > 0, learn=learn)).values())
            if gradients:
                model.step(average(gradients, config.weight_by == "samples"), config, learn.actor, learn.critic)
                losses += [gradient.losses for gradient in gradients] if learn.actor and learn.critic else []
        if not losses:
            self._count_fruitless()
            return None

        # ξ follows the pooled KL between the old policy and the new.
        kls = (await self._ask(rollouts, read_divergence, True, measure=pb.Measure())).values()
        kl = sum(part.kl * part.samples for part in kls) / sum(part.samples for part in kls) if kls else None
        if kl is not None and not config.clip_range:
            progress.kl_coef = adapt_kl_coef(progress.kl_coef, kl, config.kl_target, config.kl_band, config.kl_factor)
        model.observations = Moments.pool(
            [model.observations, *(rollout.observations for rollout in rollouts.values())]
        )

        row = self._complete(rollouts, steps, len(workers), collected - started, time.monotonic() - collected)
        means = dict(zip(("actor_loss", "critic_loss", "entropy"), np.mean(losses, axis=0).tolist(), strict=True))
        return row | {"kl": kl, "kl_coef": progress.kl_coef} | means

    async def _ask(
        self, workers: Iterable[int], read: Reader[Parsed], with_parameters: bool, **body: Any
    ) -> dict[int, Parsed]:
        """Give the workers an order, and return the sound answers."""
        self._tag = self._tag._replace(step=self._tag.step + 1)
        order = pb.TrainResponse(tag=self._tag.write(), **body)
        if with_parameters:
            order.parameters = write_floats(self._model.parameters)
        sound = {}
        for worker, answer in (await self._team.exchange(order, workers)).items():
            try:
                if (parsed := read(answer, self._model.spec)) is not None:
                    sound[worker] = parsed
            except MessageError as error:
                self._metrics.rejected.inc()
                if worker not in self._faults:
                    log.warning("Rejected what worker %d sent in iteration %d: %s.", worker, self._tag.iteration, error)
                self._faults[worker] = str(error)
        return sound

    def _count_fruitless(self) -> None:
        self._fruitless += bool(self._faults or self._team.silenced)
        if self._fruitless >= MAX_FRUITLESS_ITERATIONS:
            cause = f"workers sent only {next(iter(self._faults.values()))}." if self._faults else SILENCE
            raise RunError(f"The run can't progress: in {self._fruitless} iterations, {cause}")

    def _complete(
        self, rollouts: dict[int, Rollout], wanted_steps: int, workers: int, collect_s: float, learn_s: float
    ) -> dict[str, Any]:
        summaries, progress = [rollout.summary for rollout in rollouts.values()], self._model.progress
        steps, episodes = sum(summary.steps for summary in summaries), sum(summary.episodes for summary in summaries)
        progress.iteration += 1
        progress.env_steps += steps
        progress.elapsed_seconds += collect_s + learn_s
        self._tag, self._fruitless = self._tag._replace(iteration=progress.iteration + 1, step=0), 0
        for worker, (summary, _, _) in rollouts.items():
            if member := self._team.members.get(worker):
                member.status.steps_per_second = summary.steps / max(summary.seconds, 1e-9)
                member.status.rollout_share = summary.steps / wanted_steps
                member.status.preemptions += summary.preempted
        returns = sum(summary.return_sum for summary in summaries)
        return {
            "iteration": progress.iteration,
            "env_steps": progress.env_steps,
            "elapsed_seconds": progress.elapsed_seconds,
            "workers": workers,
            "preempted": sum(summary.preempted for summary in summaries),
            "episodes": episodes,
            "episode_return": returns / episodes if episodes else self._metrics.latest.get("episode_return"),
            "explained_variance": sum(summary.explained_variance for summary in summaries) / len(summaries),
            "steps": steps,
            "steps_per_second": steps / (collect_s + learn_s),
            "rollout_share": steps / wanted_steps / len(summaries),
            "collect_seconds": collect_s,
            "learn_seconds": learn_s,
            "barrier_wait_seconds": self._team.waited_s,
        }
