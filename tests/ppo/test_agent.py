"""The agent's losses and gradients against ones built from torch.distributions."""

from contextlib import nullcontext

import numpy as np
import pytest
import torch

from dpppo import RunError
from dpppo.ppo.agent import Agent
from dpppo.ppo.batch import Batch
from dpppo.ppo.distributions import Factored, RowChoice
from dpppo.ppo.first_weights import initial_parameters
from dpppo.ppo.precision import require_device, takes_bfloat16
from dpppo.ppo.spec import ModelSpec
from support.reference_ppo import losses

OUTPUTS = {name: {"distribution": name, "actions": 3} for name in ("categorical", "gaussian", "scheduled")} | {
    "row": {"distribution": "row", "actions": 1},
    "choices": {"distribution": "factored", "actions": 6, "choices": (2, 1, 3)},
    "mixed": {"distribution": "factored", "actions": 7, "choices": (3, 2)},
}


def acted(distribution, bfloat16=False):
    """An agent, its parameters, and a batch that it has drawn."""
    rng = np.random.default_rng(0)
    spec = ModelSpec(features=6, actor_features=4, actor_hidden=(16, 8), critic_hidden=(8,), **OUTPUTS[distribution])
    agent, counts = Agent(spec), rng.integers(1, 4, 40)
    parameters = initial_parameters(spec, 0) + rng.normal(0, 0.1, spec.size).astype(np.float32)
    agent.set_parameters(parameters)
    agent.bfloat16, rows = bfloat16, rng.normal(0, 0.5, (counts.sum(), 6)).astype(np.float32)
    old = agent.policy(agent.actor_inputs(rows), rows[:, -1:] if distribution == "scheduled" else None)
    advantages, returns = rng.normal(size=(2, 40)).astype(np.float32)
    actions, critic_inputs = agent.distribution.draw(old, counts, rng), agent.critic_inputs(rows, counts)
    batch = Batch(counts, agent.actor_inputs(rows), old, actions, critic_inputs, advantages, returns)
    return agent, parameters, batch.select(rng.permutation(40)[:30])


def gradient(agent, batch):
    return agent.gradient(agent.actor_loss(batch, 1, None, 0.01).loss + agent.critic_loss(batch))


@pytest.mark.parametrize("clip_range", [None, 0.05])
@pytest.mark.parametrize("distribution", OUTPUTS)
def test_losses_and_gradients_match_torchs_distributions(distribution, clip_range):
    agent, parameters, batch = acted(distribution)
    parameters += np.random.default_rng(1).normal(0, 0.03, len(parameters))
    agent.set_parameters(parameters)
    leaf = torch.tensor(parameters, requires_grad=True)
    expected = losses(agent.spec, leaf, batch, 0.7, clip_range, 0.02)
    sum(expected[:2]).backward()
    actor_loss, critic_loss = agent.actor_loss(batch, 0.7, clip_range, 0.02).loss, agent.critic_loss(batch)
    assert [actor_loss.item(), critic_loss.item(), agent.kl(batch)] == pytest.approx(
        [value.item() for value in expected], abs=1e-5
    )
    np.testing.assert_allclose(agent.gradient(actor_loss + critic_loss), leaf.grad, atol=1e-5)


def test_a_network_that_takes_no_step_has_a_gradient_of_zero():
    agent, _, batch = acted("gaussian")
    actor, critic = np.split(agent.gradient(agent.critic_loss(batch)), [agent.spec.actor_size])
    assert critic.any() and not actor.any()


def test_selecting_samples_keeps_each_with_its_rows():
    owner = np.array([0, 0, 1, 2, 2, 2])
    batch = Batch(np.array([2, 1, 3]), owner, owner, np.arange(6), *[np.arange(3)] * 3).select(np.array([2, 0]))
    assert (batch.actions.tolist(), batch.returns.tolist()) == ([3, 4, 5, 0, 1], [2, 0])


@pytest.mark.parametrize("distribution", ["categorical", "choices", "row"])
def test_a_probability_of_zero_gives_no_nan(distribution):
    agent, parameters, batch = acted(distribution)
    agent.set_parameters(parameters * 300)
    assert np.isfinite(gradient(agent, batch)).all()


def test_rows_are_drawn_as_often_as_their_softmax_says():
    logits, counts = np.tile(np.log([0.2, 0.8, 1, 0.1, 0.3, 0.6]), 5000), np.tile([2, 1, 3], 5000)
    drawn = RowChoice().draw(logits[:, None], counts, np.random.default_rng(0))
    np.testing.assert_allclose(drawn.reshape(-1, 6).mean(axis=0), [0.2, 0.8, 1, 0.1, 0.3, 0.6], atol=0.02)


def test_a_tie_gives_one_option():
    assert Factored((2, 3)).draw(np.zeros((1, 5), np.float32), np.ones(1), None).tolist() == [[1, 0, 1, 0, 0]]


@pytest.mark.parametrize("distribution", OUTPUTS)
def test_in_bfloat16_the_first_ratio_is_1_and_the_gradient_is_close(distribution):
    (rough, _, batch), (exact, _, exact_batch) = acted(distribution, bfloat16=True), acted(distribution)
    assert 0 < np.abs(batch.old_policy - exact_batch.old_policy).max() < 0.05
    assert (batch.old_policy != torch.tensor(batch.old_policy).bfloat16().float().numpy()).any(), "the last layer isn't"
    assert rough.actor_loss(batch, 1, None, 0).loss.item() == pytest.approx(-batch.advantages.mean(), abs=1e-5)
    assert np.corrcoef(gradient(rough, batch), gradient(exact, batch))[0, 1] > 0.99


@pytest.mark.parametrize(
    ("precision", "instructions", "rows", "changes", "expected"),
    [
        ("auto", True, 512, {}, True),
        ("auto", False, 512, {}, False),
        ("auto", True, 64, {}, False),
        ("auto", True, 512, {"network": "mine:Net"}, False),
        ("float32", True, 512, {}, False),
        ("bfloat16", False, 1, {}, True),
    ],
)
def test_auto_takes_bfloat16_only_where_it_pays(monkeypatch, precision, instructions, rows, changes, expected):
    assert torch.cpu.get_capabilities()["architecture"] != "x86_64" or "avx512_bf16" in torch.cpu.get_capabilities()
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": instructions})
    spec = ModelSpec(features=4, actor_features=4, actor_hidden=(128,) * 4, critic_hidden=(), **OUTPUTS["categorical"])
    assert takes_bfloat16(precision, spec.model_copy(update=changes), "cpu", rows) == expected


@pytest.mark.parametrize("distribution", OUTPUTS)
def test_networks_batches_and_losses_are_all_on_the_device(distribution, monkeypatch):
    """With no GPU, the device `meta` stands in for one. It holds no numbers, and has no autocast."""
    monkeypatch.setattr(torch, "autocast", lambda *arguments, **options: nullcontext())
    agent, parameters, batch = acted(distribution)
    elsewhere = Agent(agent.spec, "meta")
    elsewhere.set_parameters(parameters)
    with NoMixing():
        loss = elsewhere.actor_loss(batch, 1, 0.2, 0.01).loss + elsewhere.critic_loss(batch)
        assert elsewhere._networks.gradient(loss).is_meta


class NoMixing(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function, types, arguments=(), options=None):
        flat = [item for one in arguments for item in (one if isinstance(one, list | tuple) else [one])]
        assert all(item.is_meta for item in flat if isinstance(item, torch.Tensor)), function
        return function(*arguments, **options or {})


@pytest.mark.parametrize("device", ["gpu", "cuda:99", "meta"])
def test_a_device_that_is_not_there_is_named(device):
    with pytest.raises(RunError, match=f"can't use the device '{device}'"):
        require_device(device)
