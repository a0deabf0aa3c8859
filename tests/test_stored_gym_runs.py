"""Gymnasium runs of every format still open, act and resume. The fixtures are never written again."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import dpppo
from dpppo.settings.fields import RunConfig
from dpppo.training.tasks import load_task
from dpppo_server import checkpoints

V1, V2 = (Path(__file__).parent / f"fixtures/{version}/gym_run" for version in ("v1", "v2"))


@pytest.mark.parametrize("run", [V1, V2], ids=["v1", "v2"])
def test_a_checkpoint_fits_its_config_and_gives_its_policy(run):
    policy, model = dpppo.Policy.load(run), checkpoints.load_newest(run / "checkpoints")
    config = RunConfig.model_validate(policy.config)
    assert load_task(config).model_spec() == model.spec == policy.spec
    checkpoints.save(Path("again"), model)
    again = checkpoints.load_newest(Path("again"))
    assert (again.policy(config).id, again.value_units(config)) == (policy.id, model.value_units(config))


def test_a_policy_of_version_1_acts_as_it_did():
    policy = dpppo.Policy.load(V1)
    actions = policy.agent.likeliest(np.array([[1.0, 0, 0], [0, -1, 5], [-1, 0, -90]]), np.ones(3, int))
    np.testing.assert_allclose(actions[:, 0], [0.84848434, -0.15715259, -0.28879073], rtol=1e-5)


def test_version_2_records_the_start_and_version_1_does_not_know_it():
    first, second, model = dpppo.Policy.load(V1), dpppo.Policy.load(V2), checkpoints.load_newest(V2 / "checkpoints")
    assert second.initial().id == model.policy(RunConfig.model_validate(second.config)).initial().id == first.id
    assert model.returns.std > 0 and model.progress.reward_origin < 0
    assert first.initial().id == first.untrained().id
    assert replace(first, config=first.config | {"init_policy": "shipped"}).initial() is None


def test_the_command_that_started_a_run_of_version_1_resumes_it():
    shutil.copytree(V1, "run")
    started_with = {
        "env": "Pendulum-v1",
        "actor_hidden": "4",
        "critic_hidden": "4",
        "batch_steps": 512,
        "actor_lr": 0.05,
    }
    result = dpppo.train(out="run", iterations=3, **started_with)
    assert [row["iteration"] for row in result.metrics] == [1, 2, 3]
    assert (result.policy.config["standardise"], result.policy.config["reward_scale"]) == (False, 0.1)
