"""The shapes of the actor and the critic, and their first weights.

An observation is one or more *rows*. The actor is applied to each row, and the critic to the rows' mean. A network's
parameters are one flat float32 vector: for each layer its [inputs, outputs] weights, then its biases.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt

from dpppo.core.arrays import Floats32

MAX_PARAMETERS = 16_000_000  # actor and critic together: a message of 64 MB


class ModelSpec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    features: PositiveInt
    actor_features: PositiveInt  # the actor sees the first so many
    actions: PositiveInt  # the actor's outputs: a logit for each option, and a mean for each dimension
    # A "gaussian" learns its spread. A "scheduled" one reads its logarithm from the last feature.
    # A "factored" one is a categorical for each of `choices`, and then a gaussian for any outputs left.
    distribution: Literal["categorical", "gaussian", "scheduled", "factored"]
    choices: tuple[PositiveInt, ...] = ()  # how many options each has
    input_limit: PositiveFloat | None = None  # normalised features are clipped to ± this
    actor_hidden: tuple[PositiveInt, ...]
    critic_hidden: tuple[PositiveInt, ...]

    @property
    def actor_widths(self) -> tuple[int, ...]:
        return (self.actor_features, *self.actor_hidden, self.actions)

    @property
    def critic_widths(self) -> tuple[int, ...]:
        return (self.features, *self.critic_hidden, 1)

    @property
    def learned_spreads(self) -> int:
        """How many log σ follow the actor's layers in θ."""
        return self.actions - sum(self.choices) if self.distribution in ("gaussian", "factored") else 0

    @property
    def actor_size(self) -> int:
        return parameter_count(self.actor_widths) + self.learned_spreads

    @property
    def size(self) -> int:
        """Of θ and φ together, in that order."""
        return self.actor_size + parameter_count(self.critic_widths)


def parameter_count(widths: Sequence[int]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(widths))


def layers(flat: Any, widths: Sequence[int]) -> Iterator[tuple[Any, Any]]:
    """Each layer's weights and biases, as views of a flat array or tensor."""
    start = 0
    for inputs, outputs in pairwise(widths):
        end = start + inputs * outputs
        yield flat[start:end].reshape(inputs, outputs), flat[end : end + outputs]
        start = end + outputs


def initial_parameters(spec: ModelSpec, seed: int) -> Floats32:
    """Orthogonal weights. The actor's last layer is small, so that the first policy ignores what it sees."""
    rng, flat = np.random.default_rng(seed), np.zeros(spec.size, np.float32)
    for part, widths, last_gain in (
        (flat, spec.actor_widths, 0.01),
        (flat[spec.actor_size :], spec.critic_widths, 0.3),
    ):
        for depth, (weights, _) in enumerate(layers(part, widths), start=2):
            tall, _ = np.linalg.qr(rng.normal(size=(max(weights.shape), min(weights.shape))))
            weights[:] = (tall if tall.shape == weights.shape else tall.T) * (
                last_gain if depth == len(widths) else 2**0.5
            )
    return flat
