"""A file of every format that has been released still opens, whole. The fixtures are never written again."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import dpppo
from dpppo.core.storage import save_tensors
from dpppo.ppo.spec import layers
from dpppo.radio import snapshot_sets
from dpppo.training.configure import load_settings
from dpppo_server import checkpoints

V1 = Path(__file__).parent / "fixtures/v1"


@pytest.mark.parametrize("suffix", ["npz", "mat", "json"])
@pytest.mark.parametrize("version", ["v1", "v2"])
def test_snapshots(suffix, version):
    loaded = dpppo.load(V1 / f"snapshots.{suffix}").snapshots
    stored, _ = snapshot_sets.load(V1.parent / version / "data.safetensors")
    np.testing.assert_equal([s.to_dict() for s in loaded], [s.to_dict() for s in stored])
    second = loaded[1]
    assert (second.gain.shape, second.serving_ap.tolist(), second.user_power_w) == ((4, 2, 2), [0, 0, 1, 1], 5)


def test_a_run_with_its_config_checkpoint_and_policy():
    settings, model = load_settings(V1 / "run/config.toml"), checkpoints.load_newest(V1 / "run/checkpoints")
    assert (settings.actor_hidden, settings.scenario["aps"], model.progress.iteration) == ((4,), 2, 2)
    policy = dpppo.Policy.load(V1 / "run")
    assert policy.id == model.policy(settings.run).id == "e06c3aaf5570"
    (first, first_bias), (last, last_bias) = layers(policy.actor_on_raw_features, policy.spec.actor_widths)
    rows = np.linspace(-1, 1, 90).reshape(2, 45)[:, : policy.spec.actor_features]
    actions = np.maximum(rows @ first + first_bias, 0) @ last + last_bias
    np.testing.assert_allclose(actions, [[-0.00370483, -0.00110955], [-0.00417922, -0.00113068]], rtol=1e-4)
    assert dpppo.allocate(dpppo.simulate()[0], policy=policy).served_share > 0.8
    shutil.copytree(V1 / "run", "run")
    assert [row["iteration"] for row in dpppo.train("run/config.toml", out="run", iterations=3).metrics] == [1, 2, 3]


@pytest.mark.parametrize(("name", "expected_bps"), [("assign", 1402217), ("own_network", 1120209)])
def test_policies_of_version_2_allocate_as_they_did(name, expected_bps):
    policy = dpppo.Policy.load(V1.parent / f"v2/{name}.safetensors", ["support.own"])
    snapshots = dpppo.load(V1 / "snapshots.npz").snapshots
    assert sum(dpppo.allocate(s, policy=policy).score_bps for s in snapshots) == pytest.approx(expected_bps, rel=1e-4)


def test_stock_policies_allocate_and_serve_with_no_torch():
    script = "import sys, dpppo, dpppo.serving.service as serving; serving.precompile()\n"
    script += "dpppo.allocate(dpppo.simulate()[0], policy=sys.argv[1]); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", script, V1.parent / "v2/assign.safetensors"], check=True)


def test_a_later_format_is_refused_not_misread():
    save_tensors(Path("policy.safetensors"), "dpppo policy", 99, {}, {})
    with pytest.raises(dpppo.InputError, match="upgrade dpppo"):
        dpppo.Policy.load("policy.safetensors")
