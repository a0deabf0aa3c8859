"""A user's own network, reward and task."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import dpppo
from dpppo import InputError
from dpppo.ppo.networks import Networks
from dpppo.report.export import sweep_table
from dpppo.training.configure import load_settings
from dpppo_worker.app import _accept
from support import own
from support.cluster import TOKEN
from support.cluster import dpppo as command
from support.in_process import train

QUICK = {"actor_lr": 0.02, "kl_target": 0.1}
A_FILE_HERE = """
import pathlib, torch

pathlib.Path("imported").touch()

def Net(inputs, outputs):
    return torch.nn.Linear(inputs, outputs)

def thrift(snapshot, allocation):
    return -allocation.power_w.sum()
"""


@pytest.fixture(scope="module")
def fourier():
    return train(
        None, 10, "assign", network="support.own:Fourier", batch_steps=1024, horizon=16, entropy_coef=0, **QUICK
    )[0]


def means(policy, figure="score_bps", source="cell", **options):
    comparison = dpppo.evaluate(source, policy=policy, snapshots=30, methods=["policy", "untrained"], **options)
    return {method: comparison.mean(method, figure).mean for method in comparison.allocations}


def test_a_users_network_learns_and_its_file_acts_alike(fourier):
    scores = means(fourier)
    assert scores["policy"] > 0.95 * scores["jra"] > scores["untrained"]
    fourier.save(Path("policy.safetensors"))
    assert means("policy.safetensors", allow_modules="support.own") == scores


def test_a_policy_that_names_a_module_is_refused_unless_that_is_allowed(fourier, monkeypatch):
    fourier.save(Path("policy.safetensors"))
    with pytest.raises(InputError, match="add it to allow_modules"):
        dpppo.Policy.load("policy.safetensors", ["support", "support.owner"])
    monkeypatch.setenv("DPPPO_ALLOW_MODULES", "other,support.own")
    assert dpppo.Policy.load("policy.safetensors").id == fourier.id


def test_what_a_network_does_not_train_is_kept(fourier):
    first, trained = Networks(fourier.spec, fourier.config["seed"]).actor, fourier.agent._networks.actor
    for name in ("waves", "zeros", "frozen", "unused"):
        np.testing.assert_array_equal(getattr(trained, name).detach(), getattr(first, name).detach())


def test_a_network_that_has_changed_is_refused(fourier):
    changed = replace(fourier, spec=fourier.spec.model_copy(update={"network": "support.own:stock"}))
    with pytest.raises(InputError, match="has changed since it was trained"):
        dpppo.allocate(dpppo.simulate()[0], policy=changed)


def test_init_policy_brings_its_network_only_where_allowed(fourier):
    fourier.save(Path("start.safetensors"))
    with pytest.raises(InputError, match="add it to allow_modules"):
        load_settings("assign", {"init_policy": "start.safetensors"})
    policy, _, _ = train(None, 1, "assign", init_policy="start.safetensors", network="support.own:Fourier")
    assert policy.initial().id == fourier.id
    allowed = load_settings("assign", {"init_policy": "start.safetensors", "allow_modules": "support.own"})
    assert allowed.network == "support.own:Fourier"


@pytest.mark.parametrize("scenario", [{"aps": 1}, {"aps": 3}], ids=str)
def test_a_users_reward_is_learned_and_is_a_column(scenario):
    short_episodes = {"laps": 2, "horizon": 6, "batch_steps": 800 * scenario["aps"]}
    policy, _, _ = train(None, 12, "cell", reward="support.own:efficiency", **short_episodes, **scenario, **QUICK)
    earned = means(policy, "reward", reward=own.efficiency, **scenario)
    assert earned["policy"] > 1.1 * earned["untrained"] > 1.1 * earned["jra"]
    assert "your reward" in str(dpppo.evaluate("cell", snapshots=2, methods=[], reward="support.own:efficiency"))


def test_a_users_task_learns_and_is_a_row():
    policy, _, _ = train(None, 6, "cell", task="support.own:OneChannel", **QUICK)
    rates = means(policy, "sum_rate_bps")
    best = [50e3 * np.log2(1 + 12 * (s.own_gain[0] / s.external_w[0]).max()) for s in dpppo.simulate("cell", 30)]
    assert rates["policy"] == pytest.approx(np.mean(best), rel=0.005)
    assert not np.array_equal(policy.actor, policy.untrained().actor)


def test_a_task_keeps_its_bases_defaults_and_each_episode_has_its_own_state():
    settings = load_settings("assign", {"task": "support.own:Remembering"})
    assert (settings.epochs, settings.standardise, settings.entropy_coef) == (3, True, 0)
    assert train(None, 1, "cell", task="support.own:Remembering")[2][0]["episodes"] == 400


def test_allocating_imports_no_reward():
    policy, _, _ = train(None, 1, "cell", task="support.own:OneChannel")
    elsewhere = replace(policy, config=policy.config | {"reward": "not_here:reward"})
    assert dpppo.allocate(dpppo.simulate("cell")[0], policy=elsewhere).served[0]


def test_a_config_allows_the_network_that_it_names(fourier):
    fourier.save(Path("policy.safetensors"))
    Path("my.toml").write_text('preset = "assign"\nnetwork = "support.own:Fourier"')
    assert means("policy.safetensors", source="my.toml") == means(fourier)


def test_a_reward_may_import_a_file_beside_it_and_is_shown_in_a_sweep():
    Path("late_user.py").write_text(
        "def reward(snapshot, allocation):\n    import late_helper\n    return late_helper.VALUE"
    )
    Path("late_helper.py").write_text("VALUE = 12345")
    comparisons = dpppo.sweep("cell", "ap_power_w", [1, 2], snapshots=1, methods=[], reward="late_user:reward")
    assert sweep_table("ap_power_w", comparisons).rows[-1] == ["jra: your reward", "12,345", "12,345"]
    dpppo.save_sweep("out", "ap_power_w", comparisons)


def test_init_policy_of_another_task_is_named():
    with pytest.raises(InputError, match="trained on the task price, and this run's is assign"):
        train(None, 1, "assign", init_policy="shipped")


@pytest.mark.parametrize(
    ("key", "name", "cause"),
    [
        ("network", "Net", "give MODULE:NAME"),
        ("network", "../elsewhere/mine.py:Net", "give MODULE:NAME"),
        ("network", "absent:Net", "No module named 'absent'"),
        ("network", "support.own:Absent", "has no class or function 'Absent'"),
        ("network", "support.own:no_arguments", "takes 0 positional arguments"),
        ("network", "support.own:no_module", "must be a torch.nn.Module"),
        ("network", "support.own:too_wide", r"must return one tensor of \[rows, 2\]"),
        ("network", "support.own:Mixing", "depend on that row alone"),
        ("reward", "support.own:endless", "is inf for an allocation that sends"),
        ("reward", "support.own:misspelt", r"no attribute 'rates' \(AttributeError at own.py:\d+\)"),
        ("task", "asign", "choose from price, assign"),
        ("task", "gym", "env goes with the task gym"),
        ("task", "support.own:Fourier", "subclass of dpppo.EpisodeTask"),
        ("task", "support.own:NoFeatures", "needs `features`"),
        ("task", "support.own:OwnConstructor", "can't be made from the run's config"),
        ("network", "support.own:SmallBatchesOnly", r"RuntimeError at own.py:\d+"),
        ("task", "support.own:NoGenerator", "must yield"),
        ("task", "support.own:WrongRows", r"yielded \[4, 1\], and must yield \[rows, 3\]"),
        ("task", "support.own:OverBudget", "AP 0 sends more than ap_power_w"),
    ],
)
def test_a_fault_is_one_line_with_its_cause(key, name, cause):
    with pytest.raises(InputError, match=cause) as raised:
        train(None, 1, "cell", **{key: name})
    assert "\n" not in str(raised.value)


@pytest.mark.slow
def test_a_file_here_trains_and_is_then_imported_only_where_allowed(cluster):
    Path("mine.py").write_text(A_FILE_HERE)
    dpppo.save_snapshots("in.npz", snapshots := dpppo.simulate("cell"))
    own_code = {"network": "mine.py:Net", "reward": "mine:thrift"}
    result = dpppo.train(
        aps=2,
        laps=1,
        allocation_laps=2,
        out="run",
        iterations=1,
        batch_steps=48,
        min_rollout_steps=12,
        workers=1,
        **own_code,
    )
    assert "your reward" in result.summary.columns
    Path("imported").unlink()
    assert "add it to allow_modules" in command("allocate", "in.npz", "--policy", "run").stderr
    for use in (dpppo.Policy.load, lambda run: dpppo.evaluate("cell", policy=run)):
        with pytest.raises(InputError, match="asks for the module 'mine'"):
            use("run")
    assert not Path("imported").exists()
    assert command("allocate", "in.npz", "--policy", "run", "--set", "allow_modules=mine").returncode == 0

    serve = ["dpppo", "serve", "--listen", cluster.address, "--policy", "run"]
    cluster.listening(cluster.start(serve, DPPPO_ALLOW_MODULES="mine"))
    with dpppo.Client(cluster.address, token=TOKEN) as client:
        served, alone = client.allocate(snapshots[0]), dpppo.allocate(snapshots[0], policy=result.policy)
    assert served.power_w == pytest.approx(alone.power_w), "refining would undo the reward"


@pytest.mark.parametrize("key", ["network", "reward", "task"])
def test_a_worker_refuses_code_that_its_operator_has_not_allowed(key):
    config = load_settings("cell", {key: "support.own:OneChannel"})
    with pytest.raises(InputError, match=r"asks for the module 'support\.own'"):
        _accept(config.run.model_dump_json(), config)
