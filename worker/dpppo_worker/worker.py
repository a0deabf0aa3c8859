"""Algorithm 2: what a worker does with each order."""

from __future__ import annotations

import time
from collections.abc import Iterator

import numpy as np
import torch

from dpppo.core.arrays import Floats32
from dpppo.core.seeds import Stream, generator
from dpppo.ppo.advantages import ValueUnits
from dpppo.ppo.agent import Agent
from dpppo.ppo.batch import Batch
from dpppo.ppo.moments import Moments, Reals
from dpppo.ppo.precision import takes_bfloat16
from dpppo.rpc.wire import Tag, read_floats, read_normaliser, write_floats, write_moments
from dpppo.settings.fields import MAX_ENVIRONMENTS, RunConfig
from dpppo.training.tasks import load_task, networks_for
from dpppo.v1 import training_pb2 as pb
from dpppo_worker.link import Link
from dpppo_worker.metrics import WorkerMetrics
from dpppo_worker.rollout import Collector

KL_SAMPLES = 512
LEAST_EXPLAINED = -1e6  # the ratio has no bound when returns barely vary
# A preempted worker may go on toward its floor for this share of the time so far, and these seconds more.
# That is half of what the server waits, so the part that it has collected arrives in time.
FLOOR_TIME_SHARE, FLOOR_EXTRA_S = 0.5, 0.25


class Worker:
    def __init__(
        self, config: RunConfig, assignment: pb.Assignment, data: bytes, device: str, link: Link, metrics: WorkerMetrics
    ) -> None:
        self._config, self._link, self._metrics = config, link, metrics
        self._task, self._variant, self._data = load_task(config), assignment.variant, data
        self._rng = generator(assignment.seed[0], Stream.TRAIN, *assignment.seed[1:])
        self._agent, self._device = Agent(networks_for(self._task, config), device), device
        # One step and one gradient now, so that no iteration waits for kernels to compile.
        self._collector = self._new_collector(1)
        with np.errstate(all="ignore"):
            self._collector.step()
            self._batch = self._collector.finish(config, ValueUnits(), lengths_vary=False).batch
            self._batch.returns = np.zeros(1, np.float32)
            self._agent.gradient(self._agent.critic_loss(self._batch))
        self._minibatches: Iterator[Batch] | None = None

    def obey(self, orders: Iterator[pb.TrainResponse]) -> bool:
        """Answer each order. Returns whether the run has finished."""
        idle_since, seconds = time.perf_counter(), self._metrics.phase_seconds
        for order in orders:
            busy_since, answer = time.perf_counter(), pb.TrainRequest(tag=order.tag)
            if parameters := order.parameters:
                self._agent.set_parameters(read_floats(parameters, self._agent.spec.size))
            with np.errstate(all="ignore"):  # the server rejects what isn't finite, and says so
                match kind := order.WhichOneof("body"):
                    case "collect":
                        self._collect(order.collect, Tag.read(order.tag), answer.summary)
                    case "learn":
                        self._learn(order.learn, answer.gradient)
                    case "measure":
                        self._measure(answer.divergence)
                    case _:
                        return kind == "finished"
            self._link.send(answer)
            seconds["wait"].inc(busy_since - idle_since)
            idle_since = time.perf_counter()
            seconds["collect" if kind == "collect" else "learn"].inc(idle_since - busy_since)
        return False

    def _collect(self, order: pb.Collect, tag: Tag, summary: pb.RolloutSummary) -> None:
        """Run the policy for W steps, or until the coordinator says that enough workers have."""
        config, link, started = self._config, self._link, time.perf_counter()
        link.start_rollout()
        self._agent.normaliser = read_normaliser(order.normaliser, self._agent.spec.features)
        environments = min(order.environments, MAX_ENVIRONMENTS)
        if environments != self._collector.count:
            self._collector = self._new_collector(environments)
        collector = self._collector
        minibatch_rows = order.steps * collector.rows_per_step / config.minibatches
        self._agent.bfloat16 = takes_bfloat16(config.precision, self._agent.spec, self._device, minibatch_rows)
        delay_s = config.step_delay_s and environments * config.step_delay_s * self._rng.lognormal(
            0, config.step_delay_sigma
        )

        def step() -> None:
            collector.step()
            if delay_s:
                time.sleep(delay_s)

        while collector.steps < order.steps and not link.preempted(tag):
            step()
        time_limit = time.perf_counter() + FLOOR_TIME_SHARE * (time.perf_counter() - started) + FLOOR_EXTRA_S
        while collector.steps < config.min_rollout_share * order.steps:
            step_s = (time.perf_counter() - started) * environments / collector.steps if collector.steps else 0
            if time.perf_counter() + step_s > time_limit:
                break
            link.show_progress(tag)
            step()
        summary.preempted = collector.steps < order.steps
        if not summary.preempted:
            link.report(tag, finished=True)
            while collector.steps < order.most_steps and not link.preempted(tag):
                step()
        summary.steps, summary.seconds = collector.steps, time.perf_counter() - started
        self._metrics.steps.inc(summary.steps)
        self._metrics.preemptions.inc(summary.preempted)
        self._metrics.rollout_share.set(summary.steps / order.steps)
        if summary.steps:
            self._summarise(order, summary)

    def _summarise(self, order: pb.Collect, summary: pb.RolloutSummary) -> None:
        """Keep the rollout's samples, and tell the server their moments."""
        units = ValueUnits(order.reward_origin, order.value_mean, order.value_std)
        rollout = self._collector.finish(self._config, units, order.lengths_vary)
        self._batch, self._minibatches = rollout.batch, None
        advantages, returns = Moments.of(self._batch.advantages[:, None]), Moments.of(self._batch.returns[:, None])
        summary.advantages.CopyFrom(write_moments(advantages))
        summary.returns.CopyFrom(write_moments(returns))
        summary.observations.CopyFrom(write_moments(rollout.observations))
        summary.rewards.CopyFrom(write_moments(rollout.rewards))
        summary.episodes.CopyFrom(write_moments(rollout.episodes))
        if returns.variance[0]:
            summary.explained_variance = max(1 - advantages.variance[0] / returns.variance[0], LEAST_EXPLAINED)

    def _learn(self, order: pb.Learn, pushed: pb.Gradient) -> None:
        """The gradients of the actor's and the critic's mean losses on the next minibatch."""
        config, agent = self._config, self._agent
        if self._minibatches is None:
            self._batch.advantages = _standardised(self._batch.advantages, order.advantage_mean, order.advantage_std)
            self._batch.returns = _standardised(self._batch.returns, order.value_mean, order.value_std)
            self._minibatches = self._shuffled_minibatches()
        batch = next(self._minibatches)
        pushed.samples = len(batch)
        if not len(batch):
            return
        losses = []
        if order.actor:
            actor_loss, entropy = agent.actor_loss(batch, order.kl_coef, config.clip_range, config.entropy_coef)
            pushed.actor_loss, pushed.entropy = actor_loss.item(), entropy.item()
            losses.append(actor_loss)
        if order.critic:
            critic_loss = agent.critic_loss(batch)
            pushed.critic_loss = critic_loss.item()
            losses.append(critic_loss)
        pushed.values = write_floats(agent.gradient(torch.stack(losses).sum()))

    def _measure(self, divergence: pb.Divergence) -> None:
        divergence.samples = len(self._batch)
        divergence.kl = self._agent.kl(self._batch.select(self._rng.permutation(len(self._batch))[:KL_SAMPLES]))

    def _shuffled_minibatches(self) -> Iterator[Batch]:
        while True:
            for samples in np.array_split(self._rng.permutation(len(self._batch)), self._config.minibatches):
                yield self._batch.select(samples)

    def _new_collector(self, count: int) -> Collector:
        return Collector(self._task.environments(count, self._variant, self._rng, self._data), self._agent, self._rng)


def _standardised(values: Reals, mean: float, std: float) -> Floats32:
    return ((values - mean) / (std or 1)).astype(np.float32, copy=False)
