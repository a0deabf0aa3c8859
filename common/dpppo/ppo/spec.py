"""The shapes of the actor and the critic.

An observation is one or more *rows*. The actor is applied to each row, and the critic to the rows' mean. A network's
parameters are one flat float32 vector. In a stock network, each layer has its [inputs, outputs] weights, then its
biases.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, NonNegativeInt, PositiveFloat, PositiveInt

from dpppo.settings.fields import Reference

MAX_PARAMETERS = 16_000_000  # actor and critic together: a message of 64 MB
INPUT_LIMIT = 10.0  # standard deviations. A feature that seldom changes would otherwise swamp the rest when it does


class ModelSpec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    features: PositiveInt
    actor_features: PositiveInt  # the actor sees the first so many
    actions: PositiveInt  # the actor's outputs: a logit for each option, and a mean for each dimension
    # A "gaussian" learns its spread. A "scheduled" one is given it with each observation.
    # A "factored" one is a categorical for each of `choices`, and then a gaussian for any outputs left.
    # All of those act for each row. "row" chooses one of the rows, by a softmax over their outputs.
    distribution: Literal["categorical", "gaussian", "scheduled", "factored", "row"]
    choices: tuple[PositiveInt, ...] = ()  # how many options each has
    input_limit: PositiveFloat | None = None  # normalised features are clipped to ± this
    actor_hidden: tuple[PositiveInt, ...]
    critic_hidden: tuple[PositiveInt, ...]
    network: Reference | None = None  # a user's module, in place of the hidden layers
    network_sizes: tuple[NonNegativeInt, NonNegativeInt] | None = None  # its parameters as the actor and as the critic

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
        return self._sizes[0] + self.learned_spreads

    @property
    def size(self) -> int:
        """Of θ and φ together, in that order."""
        return self.actor_size + self._sizes[1]

    @property
    def _sizes(self) -> tuple[int, int]:
        return self.network_sizes or (parameter_count(self.actor_widths), parameter_count(self.critic_widths))


def parameter_count(widths: Sequence[int]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(widths))


def layers(flat: Any, widths: Sequence[int]) -> Iterator[tuple[Any, Any]]:
    """Each layer's weights and biases, as views of a flat array or tensor."""
    start = 0
    for inputs, outputs in pairwise(widths):
        end = start + inputs * outputs
        yield flat[start:end].reshape(inputs, outputs), flat[end : end + outputs]
        start = end + outputs
