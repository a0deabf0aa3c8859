"""Algorithms 1 and 2 over real gRPC."""

import copy
import shutil
import threading

import numpy as np
import pytest
import torch

import dpppo
from dpppo.ppo.batch import Batch
from dpppo.ppo.first_weights import initial_parameters
from dpppo.training.configure import load_process_settings
from dpppo_server import checkpoints
from dpppo_worker.app import work
from dpppo_worker.rollout import Collector
from support.cluster import TINY, TOKEN
from support.reference_ppo import losses

SMALL_RADIO = {"aps": 3, "laps": 2, "actor_hidden": "16", "critic_hidden": "16", "rollout_steps": 48, "horizon": 12}


def test_three_workers_averaged_steps_equal_one_process_on_the_pooled_batch(cluster, monkeypatch):
    batches, finish = [], Collector.finish

    def record(*arguments, **keywords):
        result = finish(*arguments, **keywords)
        batches.extend([copy.deepcopy(result[0])] * (len(result[0]) == 48))
        return result

    monkeypatch.setattr(Collector, "finish", record)
    cluster.server(base=SMALL_RADIO, iterations=1, epochs=3, minibatches=1, min_workers=3, preempt_percent=100)
    settings = load_process_settings({"server": cluster.address, "token": TOKEN})
    workers = [threading.Thread(target=work, args=(settings,), daemon=True) for _ in range(3)]
    for action in ("start", "join"):
        for worker in workers:
            getattr(worker, action)()
    model = checkpoints.load_newest(cluster.run.checkpoints)

    assert len({batch.actor_inputs.tobytes() for batch in batches}) == 3
    pooled = Batch(*(np.concatenate(parts) for parts in zip(*(vars(batch).values() for batch in batches), strict=True)))
    pooled.advantages = (pooled.advantages - pooled.advantages.mean()) / pooled.advantages.std()
    start = initial_parameters(model.spec, 0)
    actor, critic = (torch.tensor(part, requires_grad=True) for part in np.split(start, [model.spec.actor_size]))
    optimiser = torch.optim.Adam([{"params": [actor], "lr": 5e-4}, {"params": [critic], "lr": 1e-3}])
    for _ in range(3):
        optimiser.zero_grad()
        sum(losses(model.spec, torch.cat([actor, critic]), pooled, 0.2)[:2]).backward()
        for network in (actor, critic):
            torch.nn.utils.clip_grad_norm_([network], 1.0)
        optimiser.step()
    expected = torch.cat([actor, critic])
    assert np.abs(model.parameters - start).max() > 1e-3
    np.testing.assert_allclose(model.parameters, expected.detach(), atol=1e-5)
    (row,) = cluster.run.read_metrics()
    assert row["kl"] == pytest.approx(losses(model.spec, expected, pooled, 0)[2].item(), rel=0.02)
    assert row["kl"] < 0.02 and row["kl_coef"] == pytest.approx(0.2 / 1.5)


def run_with_a_straggler(cluster, **settings):
    server = cluster.server(iterations=1, min_workers=3, standardise=False, **settings)
    for step_s in ("0.01", "0.01", "0.05"):
        cluster.worker(variables={"STEP_S": step_s, "REWARD": "1" if step_s == "0.01" else "100"})
    assert server.wait(100) == 0
    return cluster.run.read_metrics()


def test_at_60_percent_the_slow_worker_is_preempted_and_its_part_is_used(cluster):
    rows = run_with_a_straggler(cluster, preempt_percent=60, keep_collecting=False)
    assert rows[0]["preempted"] == 1 and 2 * 20 < rows[0]["steps"] < 60
    assert rows[0]["critic_loss"] > 50, "only the slow worker has rewards this large"


@pytest.mark.slow
def test_at_100_percent_everyone_waits_for_it(cluster):
    rows = run_with_a_straggler(cluster, preempt_percent=100)
    assert [(row["preempted"], row["steps"]) for row in rows] == [(0, 60)]


@pytest.mark.slow
def test_by_default_finished_workers_keep_collecting_up_to_a_bound(cluster):
    server = cluster.server(iterations=2, min_workers=3, min_rollout_share=1)
    for step_s in ("0", "0.04", "0.04"):
        cluster.worker(variables={"STEP_S": step_s})
    assert server.wait(100) == 0
    assert all(80 + 20 + 20 <= row["steps"] < 80 + 30 + 30 for row in cluster.run.read_metrics())


@pytest.mark.slow
def test_the_same_seed_gives_the_same_policy_and_a_resumed_run_goes_on():
    settings = SMALL_RADIO | {"final_lr_share": 1, "critic_epochs": 2, "minibatches": 2}
    first, again = (dpppo.train(out=name, iterations=3, **settings) for name in ("first", "again"))
    assert first.policy.id == again.policy.id
    assert "policy" in str(first.summary) and "data:image/png" in first.report.read_text()

    resumed = dpppo.train("first/config.toml", out="first", iterations=5, workers=1)
    assert resumed.metrics[:3] == first.metrics and [row["iteration"] for row in resumed.metrics] == [1, 2, 3, 4, 5]
    model = checkpoints.load_newest(resumed.folder / "checkpoints")
    assert (model.progress.adam_steps, model.progress.starts) == ([10, 20], 2)
    assert resumed.metrics[3]["kl_coef"] == pytest.approx(first.metrics[2]["kl_coef"] / 1.5)
    with pytest.raises(dpppo.RunError, match="holds a run with aps = 3, not 4"):
        dpppo.train(out="first", **settings | {"aps": 4})
    with pytest.raises(dpppo.RunError, match="holds a run with init_policy = None"):
        dpppo.train(out="first", init_policy="again", **settings)

    shutil.rmtree("again/checkpoints")
    with pytest.raises(dpppo.RunError, match="trained policy but no checkpoint"):
        dpppo.train(out="again", **settings)
    assert dpppo.train(out="more", init_policy="again", iterations=1, **settings).policy.id != again.policy.id
    assert dpppo.Policy.load("again").id == again.policy.id


@pytest.mark.slow
def test_a_hung_environment_ends_the_run_with_the_cause_and_leaves_the_folder_free(monkeypatch):
    monkeypatch.setenv("STEP_S", "1.2")
    with pytest.raises(dpppo.RunError, match="raise worker_timeout_s"):
        dpppo.train(out="run", workers=1, worker_timeout_s=1, **TINY | {"horizon": 2})
    monkeypatch.delenv("STEP_S")
    result = dpppo.train(out="run", **TINY | {"env": "support.toys:Chatty-v0", "iterations": 1})
    assert result.summary.rows[0][:2] == ["policy", "5.0"]


@pytest.mark.slow
def test_radio_training_beats_the_untrained_network():
    result = dpppo.train(out="run", iterations=40, actor_hidden=(32, 32), critic_hidden=(32, 32), actor_lr=3e-3)
    comparison = dpppo.evaluate(policy=result.policy, methods=["policy", "untrained"])
    gain = comparison.difference("policy", "untrained")
    assert gain.mean - gain.margin > 0.01 * comparison.mean("untrained").mean


@pytest.mark.slow
def test_continuous_actions_are_learned():
    result = dpppo.train(
        env="support.toys:Aim-v0", out="run", iterations=25, batch_steps=512, actor_hidden="16", actor_lr=3e-3
    )
    trained, untrained = (float(row[1]) for row in result.summary.rows)
    assert untrained <= -0.4 and trained >= -0.1


def test_a_users_data_reaches_the_workers_and_some_is_held_back():
    dpppo.save_snapshots("mine.npz", dpppo.simulate("hetnet", 8, aps=3))
    shipped = dpppo.Policy.load("shipped")
    result = dpppo.train("mine.npz", out="run", iterations=2, batch_steps=200, init_policy="shipped", actor_lr=1e-30)
    assert "last 2 of 8 snapshots" in str(result.summary)
    scores = {row[0]: row[4] for row in result.summary.rows}
    assert scores["policy"] == scores["initial"] != scores["untrained"] and "adds +0.000" in str(result.summary)
    np.testing.assert_allclose(result.policy.actor, shipped.actor, atol=1e-3)
    np.testing.assert_allclose(result.policy.normaliser, shipped.normaliser, rtol=1e-5)
    np.testing.assert_array_equal(result.policy.initial().actor, shipped.actor)
