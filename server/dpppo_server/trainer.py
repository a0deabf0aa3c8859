"""Algorithm 1: the parameter server's iteration."""

from __future__ import annotations

import logging
import secrets
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from dpppo.core.errors import RunError
from dpppo.ppo.kl_penalty import adapt_kl_coef
from dpppo.ppo.moments import Moments
from dpppo.rpc.wire import MessageError, Tag, write_floats, write_normaliser
from dpppo.settings.fields import RunConfig
from dpppo.v1 import training_pb2 as pb
from dpppo_server.answers import (
    Gradient,
    Parsed,
    Reader,
    Rollout,
    average,
    read_divergence,
    read_gradient,
    read_rollout,
)
from dpppo_server.metrics import ServerMetrics
from dpppo_server.model import Model
from dpppo_server.streak import Streak
from dpppo_server.team import Team

if TYPE_CHECKING:
    from dpppo_server.optimiser import Optimiser

MAX_FRUITLESS_ITERATIONS = 10
ADVANTAGE_EPSILON = 1e-8  # for rewards of about unit size
SILENCE = "every worker fell silent. If an environment is slow to build or to step, raise worker_timeout_s."

log = logging.getLogger(__name__)


class Trainer:
    def __init__(
        self, config: RunConfig, model: Model, optimiser: Optimiser, team: Team, metrics: ServerMetrics
    ) -> None:
        self._config, self._model, self._team, self._metrics = config, model, team, metrics
        self._optimiser = optimiser
        self._tag = Tag(secrets.randbits(63), model.progress.iteration + 1, 0)
        self._faults: dict[int, str] = {}
        self._warned: dict[int, str] = {}  # each worker's last fault, which is not logged again
        self._fruitless = 0
        self._streak = Streak()

    async def iterate(self, workers: list[int]) -> dict[str, Any] | None:
        """One iteration. Returns its row of metrics, or None if no gradient came."""
        config, model, progress = self._config, self._model, self._model.progress
        if not (taking_part := await self._team.line_up()):
            return None
        started, self._faults, self._team.waited_s, self._team.silenced = time.perf_counter(), {}, 0.0, 0

        # Workers collect W steps each, until the coordinator preempts them.
        # Those who are behind count for the environments, whose episodes would be lost each time they came and went.
        steps = config.steps_per_worker(len(taking_part))
        rollouts = await self._collect(taking_part, steps, config.environments_per_worker(len(workers)))
        if not rollouts:
            self._count_fruitless()
            return None
        collected = time.perf_counter()
        if config.measures_rewards and progress.reward_origin is None:
            self._take_units_from(list(rollouts.values()), collected - started)
            return await self.iterate(workers)

        # The actor waits while nothing that it does makes a difference.
        advantages = Moments.pool(rollout.advantages for rollout in rollouts.values())
        model.returns = Moments.pool([model.returns, *(rollout.returns for rollout in rollouts.values())])
        episodes = Moments.pool(rollout.episodes for rollout in rollouts.values())
        model.episodes = Moments.pool([model.episodes, episodes])
        self._streak.add(episodes)
        informed = bool(advantages.variance[0]) and not self._streak.all_alike

        # G actor steps and Q critic steps, each on the mean of the workers' gradients.
        learn, losses = self._learn_order(advantages), []
        for step in range(max(config.actor_steps, config.critic_steps)):
            learn.actor, learn.critic = step < config.actor_steps, step < config.critic_steps
            gradients = await self._ask(rollouts, read_gradient, step > 0, learn=learn)
            if gradients:
                mean = average(list(gradients.values()), self._weights(gradients, rollouts, steps))
                self._optimiser.step(mean, learn.actor and informed, learn.critic)
                losses += [gradient.losses for gradient in gradients.values()] if learn.actor and learn.critic else []
        if not losses:
            self._count_fruitless()
            return None

        # ξ follows the pooled KL between the old policy and the new.
        kls = (await self._ask(rollouts, read_divergence, True, measure=pb.Measure())).values()
        kl = sum(part.kl * part.samples for part in kls) / sum(part.samples for part in kls) if kls else None
        if kl is not None and informed and not config.clip_range:
            progress.kl_coef = adapt_kl_coef(progress.kl_coef, kl, config.kl_target, config.kl_band, config.kl_factor)
        model.observations = Moments.pool(
            [model.observations, *(rollout.observations for rollout in rollouts.values())]
        )

        row = self._complete(rollouts, steps, len(workers), collected - started, time.perf_counter() - collected)
        means = dict(zip(("actor_loss", "critic_loss", "entropy"), np.mean(losses, axis=0).tolist(), strict=True))
        return row | {"kl": kl, "kl_coef": progress.kl_coef} | means

    async def _collect(self, workers: list[int], steps: int, environments: int) -> dict[int, Rollout]:
        config, model, units = self._config, self._model, self._model.value_units(self._config)
        collect = pb.Collect(
            steps=steps,
            environments=environments,
            most_steps=config.most_steps_per_worker(len(workers)),
            normaliser=write_normaliser(model.normaliser(config)),
            reward_origin=units.reward_origin,
            value_mean=units.mean,
            value_std=units.std,
            lengths_vary=model.lengths_vary,
        )
        rollouts = await self._ask(workers, read_rollout, True, collect=collect)
        self._team.rest([w for w in rollouts if rollouts[w].summary.steps < config.min_rollout_share * steps])
        return rollouts

    def _take_units_from(self, rollouts: list[Rollout], collect_s: float) -> None:
        """This first rollout only measures, so that nothing is ever learned in the user's units."""
        model, progress = self._model, self._model.progress
        model.observations = Moments.pool([model.observations, *(rollout.observations for rollout in rollouts)])
        model.episodes = Moments.pool(rollout.episodes for rollout in rollouts)
        progress.reward_origin = float(Moments.pool(rollout.rewards for rollout in rollouts).mean[0])
        progress.env_steps += sum(rollout.summary.steps for rollout in rollouts)
        progress.elapsed_seconds += collect_s

    def _learn_order(self, advantages: Moments) -> pb.Learn:
        config, units = self._config, self._model.value_units(self._config)
        return pb.Learn(
            kl_coef=0 if config.clip_range else self._model.progress.kl_coef,
            advantage_mean=advantages.mean[0],
            advantage_std=advantages.std[0] + (0 if config.measures_rewards else ADVANTAGE_EPSILON),
            value_mean=units.mean,
            value_std=units.std,
        )

    def _weights(self, gradients: dict[int, Gradient], rollouts: dict[int, Rollout], steps: int) -> list[float]:
        if self._config.weight_by == "samples":
            return [gradient.samples for gradient in gradients.values()]
        # A rollout that ran out of time under its floor is too noisy for a full vote.
        floor = max(self._config.min_rollout_share * steps, 1)
        return [min(rollouts[worker].summary.steps / floor, 1) for worker in gradients]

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
                if self._warned.get(worker) != str(error):
                    log.warning("Rejected what worker %d sent in iteration %d: %s.", worker, self._tag.iteration, error)
                self._faults[worker] = self._warned[worker] = str(error)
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
        steps = sum(summary.steps for summary in summaries)
        episodes = Moments.pool(rollout.episodes for rollout in rollouts.values())
        progress.iteration += 1
        progress.env_steps += steps
        progress.elapsed_seconds += collect_s + learn_s
        self._tag, self._fruitless = self._tag._replace(iteration=progress.iteration + 1, step=0), 0
        for worker, summary in zip(rollouts, summaries, strict=True):
            if member := self._team.members.get(worker):
                member.status.steps_per_second = summary.steps / max(summary.seconds, 1e-9)
                member.status.rollout_share = summary.steps / wanted_steps
                member.status.preemptions += summary.preempted
        return {
            "iteration": progress.iteration,
            "env_steps": progress.env_steps,
            "elapsed_seconds": progress.elapsed_seconds,
            "workers": workers,
            "preempted": sum(summary.preempted for summary in summaries),
            "behind": sum(map(self._team.is_behind, self._team.ready())),
            "episodes": int(episodes.count),
            "episode_return": float(episodes.mean[0]) if episodes.count else self._metrics.latest.get("episode_return"),
            "explained_variance": sum(summary.explained_variance for summary in summaries) / len(summaries),
            "steps": steps,
            "steps_per_second": steps / (collect_s + learn_s),
            "rollout_share": steps / wanted_steps / len(summaries),
            "collect_seconds": collect_s,
            "learn_seconds": learn_s,
            "barrier_wait_seconds": self._team.waited_s,
        }
