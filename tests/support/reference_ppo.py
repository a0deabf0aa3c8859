"""PPO's losses in plain PyTorch."""

import torch
from torch.distributions import Categorical, Independent, Normal, kl_divergence
from torch.nn.utils.rnn import pad_sequence

from dpppo.ppo.spec import layers


def forward(parameters, widths, inputs):
    values = torch.tensor(inputs)
    for depth, (weights, biases) in enumerate(layers(parameters, widths)):
        values = (values.relu() if depth else values) @ weights + biases
    return values


def factors(spec, parameters, batch):
    """The new distribution, the old one and the actions, for each independent part of an action."""
    outputs, n = forward(parameters, spec.actor_widths, batch.actor_inputs), spec.actions
    old, actions, first = torch.tensor(batch.old_policy), torch.tensor(batch.actions), 0
    if spec.distribution == "row":
        counts = batch.row_counts.tolist()
        by_sample = (pad_sequence(values.split(counts), True, -1e30) for values in (outputs[:, 0], old[:, 0], actions))
        new_logits, old_logits, chosen = by_sample
        yield Categorical(logits=new_logits), Categorical(logits=old_logits), chosen.argmax(1)
        return
    if spec.distribution == "categorical":
        yield Categorical(logits=outputs), Categorical(logits=old), actions
        return
    for options in spec.choices:
        part, first = slice(first, first + options), first + options
        yield Categorical(logits=outputs[:, part]), Categorical(logits=old[:, part]), actions[:, part].argmax(1)
    if first < n:
        learned = parameters[spec.actor_size - (n - first) : spec.actor_size]
        new = Normal(outputs[:, first:], (old[:, n:] if spec.distribution == "scheduled" else learned).exp())
        yield Independent(new, 1), Independent(Normal(old[:, first:n], old[:, n:].exp()), 1), actions[:, first:]


def losses(spec, parameters, batch, kl_coef, clip_range=None, entropy_coef=0):
    def by_sample(values):
        if spec.distribution == "row":
            return sum(values)
        return torch.stack([part.sum() for part in sum(values).split(batch.row_counts.tolist())])

    parts, advantages = list(factors(spec, parameters, batch)), torch.tensor(batch.advantages)
    ratio = by_sample(new.log_prob(actions) - old.log_prob(actions) for new, old, actions in parts).exp()
    kl = by_sample(kl_divergence(old, new) for new, old, _ in parts).mean()
    gain = ratio * advantages
    if clip_range:
        gain = torch.minimum(gain, ratio.clamp(1 - clip_range, 1 + clip_range) * advantages)
    values = forward(parameters[spec.actor_size :], spec.critic_widths, batch.critic_inputs)[:, 0]
    actor_loss = -gain.mean() + kl_coef * kl - entropy_coef * by_sample(new.entropy() for new, _, _ in parts).mean()
    return actor_loss, (values - torch.tensor(batch.returns)).square().mean(), kl
