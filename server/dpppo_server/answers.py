"""Checks the workers' answers, and pools those that are sound."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from dpppo.core.arrays import Floats32
from dpppo.ppo.moments import Moments
from dpppo.ppo.spec import ModelSpec
from dpppo.rpc.wire import MessageError, read_floats, read_moments, require_finite
from dpppo.v1 import training_pb2 as pb

Parsed = TypeVar("Parsed")
Reader = Callable[[pb.TrainRequest, ModelSpec], Parsed | None]  # None for a worker that has no samples


class Rollout(NamedTuple):
    summary: pb.RolloutSummary
    advantages: Moments
    observations: Moments
    rewards: Moments
    returns: Moments
    episodes: Moments  # of their total reward, and their length


class Gradient(NamedTuple):
    values: Floats32
    samples: int
    losses: tuple[float, float, float]  # the actor's, the critic's, and the entropy


def read_rollout(answer: pb.TrainRequest, spec: ModelSpec) -> Rollout | None:
    _expect(answer, "summary")
    summary = answer.summary
    if not summary.steps:
        return None
    # Causes come before their effects, so that the first fault is the one to report.
    observations = read_moments(summary.observations, spec.features, "the observations")
    rewards = read_moments(summary.rewards, 1, "the rewards", optional=True)
    episodes = read_moments(summary.episodes, 2, "the rewards", optional=True)
    advantages = read_moments(summary.advantages, 1, "the advantages")
    returns = read_moments(summary.returns, 1, "the returns", optional=True)
    require_finite("a rollout's figures", summary.seconds, summary.explained_variance)
    return Rollout(summary, advantages, observations, rewards, returns, episodes)


def read_gradient(answer: pb.TrainRequest, spec: ModelSpec) -> Gradient | None:
    _expect(answer, "gradient")
    pushed = answer.gradient
    if not pushed.samples:
        return None
    values, losses = read_floats(pushed.values, spec.size), (pushed.actor_loss, pushed.critic_loss, pushed.entropy)
    require_finite("a gradient", float(np.vdot(values, values)), *losses)
    return Gradient(values, pushed.samples, losses)


def read_divergence(answer: pb.TrainRequest, spec: ModelSpec) -> pb.Divergence | None:
    _expect(answer, "divergence")
    require_finite("the KL", answer.divergence.kl)
    return answer.divergence if answer.divergence.samples else None


def average(gradients: Sequence[Gradient], weights: Sequence[float]) -> Floats32:
    shares = np.array(weights, np.float32) / np.float32(sum(weights))
    total: Floats32 = gradients[0].values * shares[0]
    for gradient, share in zip(gradients[1:], shares[1:], strict=True):
        total += gradient.values * share
    return total


def _expect(answer: pb.TrainRequest, kind: str) -> None:
    if answer.WhichOneof("body") != kind:
        raise MessageError(f"a {answer.WhichOneof('body')} in place of a {kind}")
