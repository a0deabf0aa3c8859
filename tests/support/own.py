"""A user's own networks, rewards and tasks, sound and faulty."""

import numpy as np
import torch

import dpppo
from dpppo.ppo.networks import Mlp


def stock(inputs, outputs):
    return Mlp((inputs, 64, 64, outputs))


class Fourier(torch.nn.Module):
    """It has a random buffer, dropout, a frozen parameter and an unused one. A stored fixture depends on its shape."""

    def __init__(self, inputs, outputs):
        super().__init__()
        self.register_buffer("waves", torch.randn(inputs, 8))
        self.register_buffer("zeros", torch.zeros(2))
        self.frozen, self.unused = torch.nn.Parameter(torch.ones(1), False), torch.nn.Parameter(torch.ones(2))
        self.layers = torch.nn.Sequential(
            torch.nn.Linear(inputs + 8, 16), torch.nn.Tanh(), torch.nn.Dropout(), torch.nn.Linear(16, outputs)
        )

    def forward(self, rows):
        return self.layers(torch.cat([rows, (rows @ self.waves).sin() * self.frozen], dim=1))


class Mixing(torch.nn.Linear):
    def forward(self, rows):
        return super().forward(rows - rows.mean(0))


def too_wide(inputs, outputs):
    return torch.nn.Linear(inputs, outputs + 1)


def no_arguments():
    return torch.nn.Linear(1, 1)


def no_module(inputs, outputs):
    return np.tanh


def efficiency(snapshot, allocation):
    return allocation.sum_rate_bps / (allocation.power_w.sum() + snapshot.aps)


def endless(snapshot, allocation):
    return np.inf


def misspelt(snapshot, allocation):
    return allocation.rates


class OneChannel(dpppo.EpisodeTask):
    """The first user gets the row that is chosen, and the whole budget."""

    features, distribution = 1, "row"

    def episode(self, snapshot):
        channel, power_w = np.full(snapshot.users, -1), np.zeros(snapshot.users)
        quality = snapshot.own_gain[0] / (snapshot.external_w[0] + snapshot.noise_w)
        channel[:2] = yield np.log(quality / quality.mean())[:, None]
        power_w[0] = snapshot.ap_power_w[0]
        return channel, power_w


class WrongRows(OneChannel):
    features = 3


class NoGenerator(OneChannel):
    def episode(self, snapshot):
        return [], []


class OverBudget(OneChannel):
    def episode(self, snapshot):
        channel, power_w = yield from super().episode(snapshot)
        return channel, 2 * power_w


class NoFeatures(dpppo.EpisodeTask):
    pass


class Remembering(OneChannel):
    defaults = {"epochs": 3}  # noqa: RUF012

    def episode(self, snapshot):
        self.playing = snapshot
        answer = yield from super().episode(snapshot)
        assert self.playing is snapshot
        return answer


class OwnConstructor(OneChannel):
    def __init__(self):
        pass


class SmallBatchesOnly(torch.nn.Linear):
    def forward(self, rows):
        return super().forward(rows) + torch.zeros(3, 1)[: len(rows)]
