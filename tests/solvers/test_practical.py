"""The methods under the keys of the practical model."""

import numpy as np
import pytest
from scipy.optimize import minimize

import dpppo
from dpppo import InputError, Snapshot
from dpppo.core.watch import Watch
from dpppo.radio.rates import rated
from dpppo.solvers.allocation import make_plan
from dpppo.solvers.coordination.solution import Solution
from support.brute_force import best_score, tiny_network
from support.networks import WIDER, assert_valid, literal_rates, literal_score, random_keys, random_snapshot

SMALL_CAMPUS = {"channels": 24, "channel_bandwidth_hz": 1.5e6, "users_per_ap": 24}


@pytest.mark.parametrize("method", [None, "policy", "jra", "ofdma", "wmmse", "greedy", "random"])
def test_every_allocation_is_valid_and_scores_what_it_says(method):
    rng = np.random.default_rng(0)
    for _ in range(40 if method is None else 80):
        s = random_snapshot(rng, **random_keys(rng))
        result = dpppo.allocate(s, method)
        assert_valid(s, result, least_users=1 if method in ("ofdma", "wmmse") else None)
        rates = literal_rates(s, result.channel_power_w, result.serving_ap)
        assert result.score_bps == pytest.approx(literal_score(s, rates), rel=1e-7, abs=1e-6)
        if method not in ("greedy", "random"):
            assert result.served[result.power_w > 0].all(), "power is wasted on an unserved user"


@pytest.mark.parametrize("key", ["paper", *WIDER])
def test_the_default_does_as_well_as_brute_force(key):
    rng, gaps = np.random.default_rng(1), []
    for _ in range(8):
        s = tiny_network(rng, **WIDER.get(key, {}))
        best = best_score(s)
        gaps.append((best - dpppo.allocate(s).score_bps) / max(abs(best), 1))
    assert max(gaps) < 0.02 and np.mean(gaps) < 1e-3


def test_the_default_is_never_under_a_simple_answer():
    rng = np.random.default_rng(2)
    for i in range(40):
        s = random_snapshot(rng, min_users_per_channel=1, **random_keys(rng) if i % 2 else {})
        simple = max(dpppo.allocate(s, method).score_bps for method in ("greedy", "jra", "ofdma"))
        assert dpppo.allocate(s, kicks=1).score_bps >= simple - 1e-9 * abs(simple)


def test_under_strong_interference_it_finds_the_few_links_worth_keeping():
    rng, on = np.random.default_rng(3), (np.arange(2**8)[:, None] >> np.arange(8)) % 2
    for gain in rng.exponential(1, (6, 8, 8)):
        rules = {"noise_w": 0.01, "ap_power_w": 1, "min_sinr_db": -200, "fairness_weight": 0, "outage_penalty": 0}
        s = Snapshot(gain[..., None], serving_ap=np.arange(8), channel_bandwidth_hz=1, **rules)
        signal = on * gain.diagonal()
        best_of_on_and_off = np.log2(1 + signal / (on @ gain.T - signal + 0.01)).sum(axis=1).max()
        assert dpppo.allocate(s).score_bps >= best_of_on_and_off * 0.9999


@pytest.mark.parametrize("keys", [{"sic_residual": 0.01}, {"max_sinr_db": 15}, {"model": "practical"}], ids=str)
def test_one_channels_powers_are_as_good_as_scipys(keys):
    rng = np.random.default_rng(4)
    for _ in range(4):
        rules = {"min_sinr_db": -10, "max_users_per_channel": 3, "cache_weight": 1 + 2 * rng.random(3)}
        weighted = {} if "model" in keys else {"fairness_weight": 0, "outage_penalty": 100}
        gain = 10 ** np.sort(rng.uniform(0.5, 3, (3, 1, 1)), axis=0)
        s = Snapshot(gain, noise_w=1, channel_bandwidth_hz=1, ap_power_w=1, **keys | rules | weighted)

        def loss(x, s=s):
            return -literal_score(s, literal_rates(s, np.exp(x)[:, None] / max(np.exp(x).sum(), 1), s.serving_ap))

        best = max(-minimize(loss, x, method="Nelder-Mead").fun for x in ([0, -1, -2], [-1, -3, -5]))
        assert dpppo.allocate(s, "jra").score_bps >= best * 0.998


def test_a_guarantee_that_needs_many_channels_is_met_and_one_out_of_reach_costs_no_other():
    gain = np.array([1e3, 1e3, 3.0, 3.0])[:, None, None].repeat(20, axis=2)
    rules = {"noise_w": 1, "channel_bandwidth_hz": 1, "ap_power_w": 20, "min_rate_bps": [0, 0, 11, 100]}
    result = dpppo.allocate(Snapshot(gain, model="practical", **rules))
    assert result.served.all() and 11 <= result.rate_bps[2] < 12.5


def test_users_leave_a_crowded_ap_only_if_they_may():
    gain = np.array([[100.0, 50.0]] * 4)[..., None].repeat(4, axis=2) * [[1, 1, 0, 0], [0, 0, 1, 1]]
    s = Snapshot(gain, noise_w=1, model="practical")
    for method in (None, "jra", "policy"):
        assert np.bincount(dpppo.allocate(s, method).serving_ap).tolist() == [2, 2]
        assert not dpppo.allocate(s.replace(choose_ap=0), method).serving_ap.any()


def test_ofdma_is_what_networks_do_today():
    (s,) = dpppo.simulate("campus", **SMALL_CAMPUS)
    result = dpppo.allocate(s, "ofdma")
    user, channel = np.nonzero(result.channel_power_w)
    ap = result.serving_ap[user]
    assert np.array_equal(result.serving_ap, s.strongest_ap) and len(set(zip(ap, channel, strict=True))) == len(user)
    np.testing.assert_allclose(result.channel_power_w[user, channel], s.ap_power_w[ap] / s.channels)


def test_the_methods_rank_on_a_campus_as_the_docs_say():
    snapshots = dpppo.simulate("campus", 2, **SMALL_CAMPUS)
    mean = {m: np.mean([dpppo.allocate(s, m).score_bps for s in snapshots]) for m in (None, "wmmse", "ofdma", "greedy")}
    assert mean[None] > mean["wmmse"] > 1.1 * mean["ofdma"] and mean["ofdma"] >= mean["greedy"]


def test_where_channels_are_alike_the_busiest_aps_users_get_unbroken_ranges():
    result = dpppo.allocate(dpppo.simulate("campus", **SMALL_CAMPUS)[0], "ofdma")
    for held in result.channel_power_w[result.serving_ap == np.bincount(result.serving_ap).argmax()]:
        assert (np.diff(np.flatnonzero(held)) == 1).all()


def test_a_warm_start_in_either_form_never_loses():
    rng = np.random.default_rng(5)
    for _ in range(30):
        s = random_snapshot(rng, **random_keys(rng))
        start = dpppo.allocate(s, kicks=2)
        for previous in (start, (start.channel_power_w, start.serving_ap)):
            assert dpppo.allocate(s, "jra", previous=previous).score_bps >= start.score_bps
        moved = s.replace(gain=rng.permutation(s.gain), ap_power_w=s.ap_power_w[::-1])
        assert_valid(moved, dpppo.allocate(moved, previous=start, kicks=2))


@pytest.mark.parametrize("method", [None, "jra", "policy", "ofdma", "wmmse"])
def test_a_stopped_solver_still_gives_a_valid_allocation(method):
    s, watch = dpppo.simulate("campus", **SMALL_CAMPUS)[0], Watch()
    watch.stop()
    assert_valid(s, make_plan(method).solve(s, watch))


@pytest.mark.parametrize("method", [None, "policy", "wmmse"])
@pytest.mark.parametrize(
    "values",
    [
        {"gain": np.zeros((3, 2, 2))},
        {"gain": np.ones((3, 2, 2)), "ap_power_w": [0, 1], "serving_ap": [0, 0, 0], "choose_ap": 1},
        {"gain": np.ones((6, 2, 3)), "min_rate_bps": 1e12},
        {"gain": np.ones((6, 2, 3)), "sic_residual": 1, "max_sinr_db": np.inf, "noise_w": 1e-200},
        {"gain": 10 ** np.random.default_rng(0).uniform(-60, 60, (6, 3, 3)), "noise_w": 1e-90},
    ],
)
def test_extreme_networks(method, values):
    s = Snapshot(model="practical", **values)
    result = dpppo.allocate(s, method)
    assert_valid(s, result)
    assert np.isfinite(result.score_bps)


def test_yardsticks_that_have_no_meaning_here_say_so():
    (s,) = dpppo.simulate("cell", model="practical")
    with pytest.raises(InputError, match="multi_channel: use search"):
        dpppo.allocate(s, "optimal")
    with pytest.raises(InputError, match="compare with ofdma"):
        dpppo.evaluate(s, methods=["oma"])
    assert {"ofdma", "wmmse"} <= dpppo.evaluate(s).allocations.keys()


def test_a_search_stopped_between_its_kicks_and_its_round_keeps_the_budgets():
    for s in dpppo.simulate("campus", 3, **SMALL_CAMPUS):
        solution = Solution(s)
        with solution.in_all_cells():
            solution.rounds(1, price_harm=True)
            solution.kick_channels(200)
            solution.watch.stop()
        assert_valid(s, rated(s, solution.decision()))


def test_a_previous_allocation_of_main_channels_alone_is_no_worse_than_none():
    (s,) = dpppo.simulate("campus", **SMALL_CAMPUS)
    first = dpppo.allocate(s, kicks=4)
    assert dpppo.allocate(s, kicks=4, previous=(first.channel, first.power_w)).score_bps >= first.score_bps * 0.999999
