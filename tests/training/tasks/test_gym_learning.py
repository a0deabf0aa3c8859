"""What the learner makes of toy environments whose best return is known."""

from pathlib import Path

import numpy as np
import pytest

from dpppo import InputError
from dpppo.training.tasks import gym
from support.in_process import train

PICK = "support.toys:Pick-v0"


def results(policy, task):
    table = task.report(policy, None)[0].table
    return {row[0]: float(row[1]) for row in table.rows}, " ".join(table.notes)


@pytest.fixture(scope="module")
def plain():
    return train(PICK, 15)


@pytest.mark.parametrize(
    "units",
    [
        {"gain": [1e-13, 0]},
        {"gain": [1e30, 0]},
        {"gain": [1, 3.5e9]},
        {"reward": [1e-30, 0]},
        {"reward": [1e7, 2e7]},
        {"reward": [1e35, 0]},
        {"reward": [1, -1e6]},
    ],
    ids=str,
)
def test_learning_is_the_same_in_any_units_from_the_first_iteration(plain, units):
    policy, task, rows = train(PICK, 15, env_args=units)
    for figure in ("kl", "entropy", "critic_loss"):
        assert rows[0][figure] == pytest.approx(plain[2][0][figure], rel=1e-3)
    scale, offset = units.get("reward", (1, 0))
    shown, _ = results(policy, task)
    assert (shown["policy"] - 10 * offset) / scale > 8 and (shown["untrained"] - 10 * offset) / scale < 6


def test_an_offset_changes_nothing_where_every_episode_terminates_at_the_same_step():
    kls = [train(PICK, 2, env_args={"terminates": True, "reward": [1, offset]})[2][-1]["kl"] for offset in (0, 1e4)]
    assert kls[1] == pytest.approx(kls[0], rel=1e-3)


@pytest.mark.parametrize(
    ("env", "env_args"),
    [(PICK, {"reward": [0, -0.1]}), (PICK, {"reward": [0, -0.1], "steps": 10**6}), ("support.toys:Futile-v0", {})],
)
def test_the_actor_stays_as_it_is_while_all_returns_are_equal(env, env_args):
    policy, _, rows = train(env, 4, env_args=env_args)
    np.testing.assert_array_equal(policy.actor, policy.untrained().actor)
    assert rows[-1]["kl_coef"] == policy.config["kl_coef"]


def test_the_actor_learns_from_a_fluke_and_then_waits_again():
    _, _, rows = train("support.toys:Fluke-v0", 3)
    assert rows[0]["kl"] > 1e-4 and [row["kl"] for row in rows[1:]] == pytest.approx([0, 0], abs=1e-7)


def test_every_part_of_a_nested_action_is_learned():
    shown, _ = results(*train("support.toys:Obey-v0", 20, batch_steps=256, actor_lr=0.02, kl_target=0.1)[:2])
    assert shown["policy"] == 1 and shown["untrained"] < 0.7


def test_a_run_is_compared_with_the_policy_that_it_began_from(plain):
    start = plain[0]
    assert start.initial().id == start.untrained().id
    start.save(Path("start.safetensors"))
    policy, task, _ = train(PICK, 1, init_policy="start.safetensors", actor_lr=1e-12)
    shown, _ = results(policy, task)
    assert policy.initial().id == start.id and shown == {"policy": shown["policy"], "initial": shown["policy"]}
    with pytest.raises(InputError, match="init_policy has layers"):
        train("CartPole-v1", 1, init_policy="start.safetensors")


def test_the_report_says_when_episodes_were_cut(plain, monkeypatch):
    assert "cut" not in results(*plain[:2])[1]
    monkeypatch.setattr(gym, "MAX_EVALUATION_STEPS", 9)
    assert "64 of these 64 episodes had not ended, and were cut at 9 steps" in results(*plain[:2])[1]
