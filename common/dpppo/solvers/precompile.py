"""Compiles every kernel now, rather than on its first use."""

import numpy as np

from dpppo.ppo.mlp import NumpyMlp
from dpppo.ppo.optimiser import adam_step, add_scaled
from dpppo.radio.snapshot import Snapshot
from dpppo.solvers.allocation import METHODS, allocate
from dpppo.solvers.learned.pricing import Episodes


def precompile() -> None:
    snapshot = Snapshot([[[1e-6]], [[1e-7]]])
    Episodes([snapshot], laps=1)
    for method in METHODS:
        result = allocate(snapshot, method)
    allocate(snapshot, "search", previous=(result.channel, result.power_w))
    zeros = np.zeros((4, 1), np.float32)
    add_scaled(zeros[0], np.frombuffer(bytes(4), np.float32), 1.0)
    adam_step(zeros[0], zeros[1], zeros[2], zeros[3], 1, 1.0, 1.0)
    network = NumpyMlp((2, 2, 2), np.zeros(12, np.float32), np.zeros(12, np.float32))
    network.backward(network.forward(np.zeros((2, 2), np.float32)))
