"""Action distributions, row by row and in log space.

Actions are drawn in NumPy, beside the environments and from their seeded generator. The terms of the loss are tensors.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from dpppo.core.arrays import Floats32, Ints
from dpppo.ppo.batch import first_rows
from dpppo.ppo.spec import ModelSpec


class Terms(NamedTuple):
    """A new distribution against the old one that drew the actions. Each is [rows]: a sample's is its rows' sum."""

    log_ratio: Tensor
    kl: Tensor  # KL(old ‖ new)
    entropy: Tensor


class Distribution(Protocol):
    def draw(self, parameters: Floats32, row_counts: Ints, rng: np.random.Generator | None) -> Any:
        """An action for each row. With no generator, the likeliest."""

    def compare(self, new: Tensor, old: Tensor, actions: Tensor, sample_of_row: Tensor) -> Terms: ...


def distribution_of(spec: ModelSpec) -> Distribution:
    match spec.distribution:
        case "categorical":
            return Categorical()
        case "row":
            return RowChoice()
        case "factored":
            return Factored(spec.choices)
    return Gaussian()


class Categorical:
    """Its parameters are logits, and an action is an index."""

    def draw(self, parameters: Floats32, row_counts: Ints, rng: np.random.Generator | None) -> Any:
        return _perturbed(parameters, rng).argmax(axis=1)

    def compare(self, new: Tensor, old: Tensor, actions: Tensor, sample_of_row: Tensor) -> Terms:
        # Options come first, because PyTorch is many times slower along a short last axis.
        log_new, log_old = new.T.log_softmax(0), old.T.log_softmax(0)
        log_ratios = log_new - log_old
        return Terms(
            log_ratios.gather(0, actions[None])[0],
            -(log_old.exp() * log_ratios).sum(0),
            -(log_new.exp() * log_new).sum(0),
        )


class RowChoice:
    """One of a sample's rows is chosen. A row's parameter is its logit, and its action is 1 if it is the one."""

    def draw(self, parameters: Floats32, row_counts: Ints, rng: np.random.Generator | None) -> Any:
        return _one_hot(_perturbed(parameters[:, 0], rng), row_counts)

    def compare(self, new: Tensor, old: Tensor, actions: Tensor, sample_of_row: Tensor) -> Terms:
        return _compare_options(new[:, 0], old[:, 0], actions, sample_of_row)


class Gaussian:
    """Its parameters are the means, then the logarithms of the standard deviations."""

    def draw(self, parameters: Floats32, row_counts: Ints, rng: np.random.Generator | None) -> Any:
        half = parameters.shape[1] // 2
        mean, log_std = parameters[:, :half], parameters[:, half:]
        return mean + np.exp(log_std) * (rng.standard_normal(mean.shape, np.float32) if rng else 0)

    def compare(self, new: Tensor, old: Tensor, actions: Tensor, sample_of_row: Tensor) -> Terms:
        mean, log_std = new.T.contiguous().tensor_split(2)
        old_mean, old_log_std = old.T.contiguous().tensor_split(2)
        drawn, precision, log_widening = actions.T.contiguous(), (-log_std).exp(), log_std - old_log_std
        z, old_z = (drawn - mean) * precision, (drawn - old_mean) * (-old_log_std).exp()
        spread = (-2 * log_widening).exp() + ((mean - old_mean) * precision).square()
        return Terms(
            ((old_z.square() - z.square()) / 2 - log_widening).sum(0),
            (log_widening + (spread - 1) / 2).sum(0),
            (log_std + math.log(2 * math.pi * math.e) / 2).sum(0),
        )


class Factored:
    """Independent choices, and then a Gaussian of any number of dimensions, none included.

    Its parameters are each choice's logits, then the Gaussian's. In an action, each choice is one-hot.
    """

    def __init__(self, choices: Sequence[int]) -> None:
        self._choices, self._logits, self._gaussian = np.array(choices), sum(choices), Gaussian()
        self._choice_of_option = np.repeat(np.arange(len(choices)), choices)

    def draw(self, parameters: Floats32, row_counts: Ints, rng: np.random.Generator | None) -> Any:
        logits, rest = np.hsplit(parameters, [self._logits])
        chosen = _one_hot(_perturbed(logits, rng).ravel(), np.tile(self._choices, len(logits)))
        return np.hstack([chosen.reshape(logits.shape), self._gaussian.draw(rest, row_counts, rng)])

    def compare(self, new: Tensor, old: Tensor, actions: Tensor, sample_of_row: Tensor) -> Terms:
        split, choice_of_option = self._logits, torch.as_tensor(self._choice_of_option, device=new.device)
        discrete = _compare_options(new[:, :split].T, old[:, :split].T, actions[:, :split].T, choice_of_option)
        continuous = self._gaussian.compare(new[:, split:], old[:, split:], actions[:, split:], sample_of_row)
        return Terms(*(by_option.sum(0) + rest for by_option, rest in zip(discrete, continuous, strict=True)))


def _perturbed(logits: Floats32, rng: np.random.Generator | None) -> Any:
    """The largest of these is a draw from the softmax."""
    return logits + rng.gumbel(size=logits.shape) if rng else logits


def _one_hot(scores: Any, sizes: Ints) -> Floats32:
    """1 at the first largest score of each run of `sizes`."""
    starts, scores = first_rows(sizes), np.nan_to_num(scores)
    is_largest = scores == np.repeat(np.maximum.reduceat(scores, starts), sizes)
    largest, one_hot = np.flatnonzero(is_largest), np.zeros(len(scores), np.float32)
    one_hot[largest[np.searchsorted(largest, starts)]] = 1
    return one_hot


def _compare_options(new: Tensor, old: Tensor, chosen: Tensor, choice_of_option: Tensor) -> Terms:
    """Each option's part in the terms of its choice. Options run along the first axis."""
    log_new, log_old = _log_softmax(new, choice_of_option), _log_softmax(old, choice_of_option)
    log_ratios = log_new - log_old
    return Terms(chosen * log_ratios, -log_old.exp() * log_ratios, -log_new.exp() * log_new)


def _log_softmax(logits: Tensor, choice_of_option: Tensor) -> Tensor:
    """Over the options of each choice."""
    choice = choice_of_option.view(-1, *[1] * (logits.dim() - 1)).expand_as(logits)
    zeros = torch.zeros_like(logits)
    shifted = logits - zeros.scatter_reduce(0, choice, logits.detach(), "amax", include_self=False).gather(0, choice)
    return shifted - zeros.scatter_add(0, choice, shifted.exp()).gather(0, choice).log()
