from pathlib import Path

import numpy as np
import torch

from dpppo.ppo.spec import ModelSpec
from dpppo.settings.fields import RunConfig
from dpppo_server import checkpoints
from dpppo_server.model import Model
from dpppo_server.optimiser import Optimiser


def test_steps_with_a_checkpoint_between_each_are_those_of_one_unbroken_adam():
    spec = ModelSpec(
        features=3, actor_features=3, actions=2, distribution="gaussian", actor_hidden=(4,), critic_hidden=()
    )
    rng, config = np.random.default_rng(0), RunConfig(actor_lr=0.01, critic_lr=0.03)
    model = Model.initial(spec, config)
    theirs = [torch.tensor(part, requires_grad=True) for part in np.split(model.parameters, [spec.actor_size])]
    adam = torch.optim.Adam([{"params": theirs[:1], "lr": 0.01}, {"params": theirs[1:], "lr": 0.03}])
    for step in range(20):
        gradient, named = rng.normal(0, 10.0 ** rng.integers(-3, 1), spec.size).astype(np.float32), (step % 3 > 0, True)
        for network, slopes, steps in zip(theirs, np.split(gradient, [spec.actor_size]), named, strict=True):
            network.grad = torch.tensor(slopes) if steps else None
            torch.nn.utils.clip_grad_norm_([network], 1.0)
        adam.step()
        Optimiser(model, config).step(gradient, *named)
        checkpoints.save(Path("checkpoints"), model)
        model = checkpoints.load_newest(Path("checkpoints"))
    np.testing.assert_allclose(model.parameters, torch.cat(theirs).detach(), atol=1e-5)
