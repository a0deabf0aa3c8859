"""PPO's losses in plain PyTorch."""

import torch
from torch.distributions import Categorical, Independent, Normal, kl_divergence

from dpppo.ppo.spec import layers


def forward(parameters, widths, inputs):
    values = torch.tensor(inputs)
    for depth, (weights, biases) in enumerate(layers(parameters, widths)):
        values = (values.relu() if depth else values) @ weights + biases
    return values


def losses(spec, parameters, batch, kl_coef, clip_range=None, entropy_coef=0):
    outputs, old, n = (
        forward(parameters, spec.actor_widths, batch.actor_inputs),
        torch.tensor(batch.old_policy),
        spec.actions,
    )
    if spec.distribution == "categorical":
        new, old = Categorical(logits=outputs), Categorical(logits=old)
    else:
        log_std = parameters[spec.actor_size - n : spec.actor_size] if spec.distribution == "gaussian" else old[:, n:]
        new, old = Independent(Normal(outputs, log_std.exp()), 1), Independent(Normal(old[:, :n], old[:, n:].exp()), 1)

    def by_sample(values):
        return torch.stack([part.sum() for part in values.split(batch.row_counts.tolist())])

    actions, advantages = torch.tensor(batch.actions), torch.tensor(batch.advantages)
    ratio, kl = (
        by_sample(new.log_prob(actions) - old.log_prob(actions)).exp(),
        by_sample(kl_divergence(old, new)).mean(),
    )
    gain = ratio * advantages
    if clip_range:
        gain = torch.minimum(gain, ratio.clamp(1 - clip_range, 1 + clip_range) * advantages)
    values = forward(parameters[spec.actor_size :], spec.critic_widths, batch.critic_inputs)[:, 0]
    actor_loss = -gain.mean() + kl_coef * kl - entropy_coef * by_sample(new.entropy()).mean()
    return actor_loss, (values - torch.tensor(batch.returns)).square().mean(), kl
