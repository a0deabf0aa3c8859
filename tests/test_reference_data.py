"""Scores on snapshots whose reference scores were found elsewhere. The data is not part of this repository."""

from pathlib import Path

import numpy as np
import pytest

import dpppo

pytestmark = pytest.mark.reference
DATA = Path(__file__).parents[2] / "shared" / "data"
UJI = {
    "model": "paper",
    "values": "rssi_dbm",
    "missing": 100,
    "reference_power_dbm": 20,
    "ap_power_w": 0.1,
    "channels": 20,
    "channel_bandwidth_hz": 1e6,
}


def mean_score(name, *arguments, **options):
    return np.mean(
        [dpppo.allocate(s, *arguments, **options).score_bps for s in dpppo.load(DATA / f"{name}.npz").snapshots]
    )


@pytest.mark.parametrize("name", ["cell", "hetnet", "uneven"])
def test_scores_against_the_references(name):
    reference = np.genfromtxt(DATA / f"{name}.reference.csv", delimiter=",", names=True)
    per_cell, best_known = reference["per_cell_bps"].mean(), reference["best_known_bps"].mean()
    assert mean_score(name, "jra") >= 0.98 * per_cell
    assert mean_score(name, "search") >= 0.985 * best_known
    assert mean_score(name, "policy") >= (0.995 if name == "cell" else 0.975) * best_known
    assert mean_score(name, "policy", refine=True) >= 0.995 * best_known


def default_and_reference(name, column):
    snapshots = dpppo.load(DATA / f"{name}.npz").snapshots
    reference = np.genfromtxt(DATA / f"{name}.reference.csv", delimiter=",", names=True)[column]
    return np.array([dpppo.allocate(s).score_bps for s in snapshots]), reference


@pytest.mark.parametrize(
    ("name", "column", "least"),
    [("links", "best_known_bps", 0.99), ("wideband", "optimum_bps", 0.999), ("campus", "coordinated_bps", 1.02)],
)
def test_every_snapshot_is_near_another_methods_best(name, column, least):
    ours, reference = default_and_reference(name, column)
    assert (ours >= least * reference).all()


def test_tiny_networks_reach_their_proven_optima():
    ours, optimum = default_and_reference("tiny", "optimum_bps")
    assert np.count_nonzero(optimum - ours > 0.05 * 50e3) <= 1


def test_a_private_5g_network_keeps_all_its_guarantees():
    (s,) = dpppo.load(DATA.parent / "cases/private_5g.csv", channels=106, channel_bandwidth_hz=360e3).snapshots
    result = dpppo.allocate(s)
    assert np.count_nonzero(s.min_rate_bps) == 12 and (result.rate_bps >= s.min_rate_bps).all() and result.served.all()


def test_measured_signal_strengths():
    rss_dbm = np.loadtxt(DATA / "uji_library_rss.csv", delimiter=",")
    gain = np.where(rss_dbm == 100, 0, 10 ** ((rss_dbm - 20) / 10))[..., None].repeat(20, axis=2)
    by_hand = dpppo.Snapshot(gain, ap_power_w=0.1, channel_bandwidth_hz=1e6, noise_w=10**-13.7)
    (from_file,) = dpppo.load(DATA / "uji_library_rss.csv", **UJI).snapshots
    jra = dpppo.allocate(by_hand, "jra")
    assert dpppo.allocate(from_file, "jra").score_bps == pytest.approx(jra.score_bps, rel=1e-6)
    assert dpppo.allocate(by_hand, "policy").score_bps > jra.score_bps


def test_real_sites():
    assert dpppo.simulate("umi", sites=DATA / "melbourne_sites.csv")[0].aps == 125


def test_the_policy_of_make_train():
    """With fewer iterations than its 100 s hold on a slow machine."""
    policy = dpppo.train("hetnet", out="run", iterations=100).policy
    per_cell = np.genfromtxt(DATA / "hetnet.reference.csv", delimiter=",", names=True)["per_cell_bps"].mean()
    assert mean_score("hetnet", policy=policy) >= max(
        1.12 * per_cell, 1.03 * mean_score("hetnet", policy=policy.untrained())
    )


def test_the_papers_agent_is_near_the_optimum():
    policy = dpppo.train("assign", out="run", iterations=20).policy
    assert mean_score("cell", policy=policy) >= 0.98 * mean_score("cell", "optimal")
