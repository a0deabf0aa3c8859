"""Action distributions, row by row and in log space, with the derivatives that the actor's loss needs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from dpppo.core.arrays import Floats32


class Terms(NamedTuple):
    """A new distribution against the old one that drew the actions. Each is [rows], or its derivative [rows, n]."""

    log_ratio: Floats32
    kl: Floats32  # KL(old ‖ new)
    entropy: Floats32


class Distribution(Protocol):
    def sample(self, parameters: Floats32, rng: np.random.Generator) -> Any: ...

    def likeliest(self, parameters: Floats32) -> Any: ...

    def compare(self, new: Floats32, old: Floats32, actions: Any) -> tuple[Terms, Terms]:
        """The terms, and their derivatives with respect to `new`."""


def _row_sums(values: Floats32) -> Floats32:
    return values @ np.ones(values.shape[1], np.float32)  # far quicker than sum() along a short axis


class Categorical:
    """Its parameters are logits."""

    def sample(self, parameters: Floats32, rng: np.random.Generator) -> Any:
        return (parameters + rng.gumbel(size=parameters.shape)).argmax(axis=1)

    def likeliest(self, parameters: Floats32) -> Any:
        return parameters.argmax(axis=1)

    def compare(self, new: Floats32, old: Floats32, actions: Any) -> tuple[Terms, Terms]:
        log_new, log_old = self._log_softmax(new), self._log_softmax(old)
        p_new, p_old = np.exp(log_new), np.exp(log_old)
        chosen = (actions[:, None] == np.arange(new.shape[1])).astype(np.float32)
        entropy = -_row_sums(p_new * log_new)
        terms = Terms(_row_sums(chosen * (log_new - log_old)), _row_sums(p_old * (log_old - log_new)), entropy)
        return terms, Terms(chosen - p_new, p_new - p_old, -p_new * (log_new + entropy[:, None]))

    @staticmethod
    def _log_softmax(logits: Floats32) -> Floats32:
        shifted: Floats32 = logits - np.ascontiguousarray(logits.T).max(axis=0)[:, None]
        return shifted - np.log(_row_sums(np.exp(shifted)))[:, None]


class Gaussian:
    """Its parameters are the means, then the logarithms of the standard deviations."""

    def sample(self, parameters: Floats32, rng: np.random.Generator) -> Any:
        mean, log_std = self._halves(parameters)
        return mean + np.exp(log_std) * rng.standard_normal(mean.shape, np.float32)

    def likeliest(self, parameters: Floats32) -> Any:
        return self._halves(parameters)[0]

    def compare(self, new: Floats32, old: Floats32, actions: Any) -> tuple[Terms, Terms]:
        (mean, log_std), (old_mean, old_log_std) = self._halves(new), self._halves(old)
        precision, log_widening = np.exp(-log_std), log_std - old_log_std
        z, old_z = (actions - mean) * precision, (actions - old_mean) * np.exp(-old_log_std)
        shift = (mean - old_mean) * precision
        spread = np.exp(-2 * log_widening) + shift**2
        terms = Terms(
            _row_sums((old_z**2 - z**2) / 2 - log_widening),
            _row_sums(log_widening + (spread - 1) / 2),
            _row_sums(log_std + np.float32(np.log(2 * np.pi * np.e) / 2)),
        )
        return terms, Terms(
            np.hstack([z * precision, z**2 - 1]),
            np.hstack([shift * precision, 1 - spread]),
            np.repeat(np.array([[0, 1]], np.float32), mean.shape[1], axis=1),
        )

    @staticmethod
    def _halves(parameters: Floats32) -> tuple[Floats32, Floats32]:
        half = parameters.shape[1] // 2
        return np.ascontiguousarray(parameters[:, :half]), np.ascontiguousarray(parameters[:, half:])


class Factored:
    """Independent choices, and then a Gaussian of any number of dimensions, none included.

    Its parameters are each choice's logits, then the Gaussian's. In an action, each choice is one-hot.
    """

    def __init__(self, choices: Sequence[int]) -> None:
        self._choices, self._logits = np.array(choices), sum(choices)
        self._first_columns = np.cumsum(choices) - self._choices
        self._gaussian = Gaussian()

    def sample(self, parameters: Floats32, rng: np.random.Generator) -> Any:
        logits, rest = np.hsplit(parameters, [self._logits])
        return np.hstack([self._one_hot(logits + rng.gumbel(size=logits.shape)), self._gaussian.sample(rest, rng)])

    def likeliest(self, parameters: Floats32) -> Any:
        logits, rest = np.hsplit(parameters, [self._logits])
        return np.hstack([self._one_hot(logits), self._gaussian.likeliest(rest)])

    def compare(self, new: Floats32, old: Floats32, actions: Any) -> tuple[Terms, Terms]:
        discrete, continuous = zip(*(np.hsplit(array, [self._logits]) for array in (new, old, actions)), strict=True)
        terms, slopes = self._compare_choices(*discrete)
        more_terms, more_slopes = self._gaussian.compare(*continuous)
        joined = (
            np.hstack([first, np.broadcast_to(second, continuous[0].shape)])
            for first, second in zip(slopes, more_slopes, strict=True)
        )
        return Terms(*map(np.add, terms, more_terms)), Terms(*joined)

    def _compare_choices(self, new: Floats32, old: Floats32, chosen: Floats32) -> tuple[Terms, Terms]:
        log_new, log_old = self._log_softmax(new), self._log_softmax(old)
        p_new, p_old = np.exp(log_new), np.exp(log_old)
        entropies = -p_new * log_new
        log_ratio, kl = _row_sums(chosen * (log_new - log_old)), _row_sums(p_old * (log_old - log_new))
        entropy_slope: Any = entropies - p_new * self._over_each_choice(np.add, entropies)
        return Terms(log_ratio, kl, _row_sums(entropies)), Terms(chosen - p_new, p_new - p_old, entropy_slope)

    def _log_softmax(self, logits: Floats32) -> Floats32:
        shifted: Floats32 = logits - self._over_each_choice(np.maximum, logits)
        return shifted - np.log(self._over_each_choice(np.add, np.exp(shifted)))

    def _one_hot(self, scores: Any) -> Floats32:
        return np.asarray(scores == self._over_each_choice(np.maximum, scores), np.float32)

    def _over_each_choice(self, reduction: np.ufunc, values: Floats32) -> Floats32:
        """In every column, the reduction of its choice's columns."""
        return np.repeat(reduction.reduceat(values, self._first_columns, axis=1), self._choices, axis=1)
