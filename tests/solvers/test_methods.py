import numpy as np
import pytest

import dpppo
from dpppo import InputError, Snapshot
from dpppo.core.watch import Watch
from dpppo.solvers.allocation import make_plan
from support.networks import assert_valid, literal_rates, literal_score, random_snapshot

METHODS = (None, "policy", "jra", "search", "greedy", "random")


def mean_score(snapshots, *arguments, **options):
    return np.mean([dpppo.allocate(s, *arguments, **options).score_bps for s in snapshots])


@pytest.mark.parametrize("method", [*METHODS, "optimal"])
def test_every_allocation_is_valid_and_scores_what_it_says(method):
    rng = np.random.default_rng(4)
    for _ in range(100 if method in (None, "search") else 250):
        s = random_snapshot(rng, 1, rng.integers(1, 7)) if method == "optimal" else random_snapshot(rng)
        result = dpppo.allocate(s, method)
        assert_valid(s, result)
        # The literal model has no slack, so users at their floor must be on the right side of it.
        assert result.score_bps == pytest.approx(
            literal_score(s, literal_rates(s, result.channel_power_w, result.serving_ap)), rel=1e-7
        )
        if method not in ("greedy", "random"):
            assert result.served[result.power_w > 0].all(), "power is wasted on an unserved user"


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "values",
    [
        {"gain": np.zeros((3, 2, 2))},
        {"gain": np.ones((3, 2, 2)), "ap_power_w": 0},
        {"gain": np.ones((6, 2, 2)), "min_rate_bps": 1e12},
        {"gain": np.ones((60, 2, 1)), "min_sinr_db": -60, "max_users_per_channel": 10**6},
        {"gain": np.ones((60, 1, 2)), "min_users_per_channel": 40, "max_users_per_channel": 50},
        {"gain": 10 ** np.random.default_rng(0).uniform(-60, 60, (12, 3, 3)), "noise_w": 1e-90},
    ],
)
def test_extreme_networks(method, values):
    s = Snapshot(**values)
    result = dpppo.allocate(s, method)
    assert_valid(s, result)
    assert np.isfinite(result.score_bps)


@pytest.mark.parametrize("method", METHODS)
def test_the_same_seed_and_any_scale_give_the_same_result(method):
    s = dpppo.simulate()[0]
    scaled = s.replace(gain=s.gain * 2.0**40, external_w=s.external_w * 2.0**40, noise_w=s.noise_w * 2.0**40)
    first, again = dpppo.allocate(s, method, seed=3), dpppo.allocate(scaled, method, seed=3)
    np.testing.assert_equal((first.channel, first.power_w), (again.channel, again.power_w))


def test_the_methods_rank_as_the_docs_say():
    snapshots = dpppo.simulate("hetnet", 24, seed=7)
    untrained = dpppo.Policy.load("shipped").untrained()
    scores = {method: mean_score(snapshots, method) for method in METHODS}
    assert scores[None] > scores["policy"] > 1.04 * scores["jra"] > scores["greedy"] > scores["random"]
    assert scores[None] > 0.99 * scores["search"]
    assert scores["policy"] > 1.03 * mean_score(snapshots, policy=untrained)


def test_the_max_min_objective_raises_the_minimum_in_a_network():
    for s in dpppo.simulate("hetnet", 3, users_per_ap=4, min_users_per_channel=1, min_sinr_db=-10):
        fair, plain = dpppo.allocate(s.replace(sum_weight=0)), dpppo.allocate(s.replace(fairness_weight=0))
        assert fair.served.all() and fair.min_rate_bps > 2 * plain.min_rate_bps


def test_the_policy_raises_the_minimum_as_well_as_the_harm_formula():
    snapshots = dpppo.simulate("hetnet", 24, users_per_ap=4, min_users_per_channel=1, sum_weight=0)
    policy = mean_score(snapshots, "policy")
    assert policy > 1.05 * mean_score(snapshots, "jra") and policy > 0.98 * mean_score(snapshots, "search", kicks=0)


def test_starting_from_the_last_slot_beats_starting_afresh():
    slots = dpppo.simulate("hetnet", 8, slots=8)
    last, warm = dpppo.allocate(slots[0]), []
    for s in slots[1:]:
        last = dpppo.allocate(s, kicks=0, previous=(last.channel, last.power_w))
        warm.append(last.score_bps)
    assert np.mean(warm) > mean_score(slots[1:], "search", kicks=0)


def test_a_warm_start_never_loses():
    rng = np.random.default_rng(8)
    fair = dpppo.simulate("hetnet", 10, sum_weight=0, users_per_ap=4, min_users_per_channel=1)
    for s in [*fair, *(random_snapshot(rng) for _ in range(100))]:
        start = dpppo.allocate(s)
        for options in ({"kicks": 4}, {"method": "jra"}, {"method": "search", "kicks": 0}):
            assert dpppo.allocate(s, previous=(start.channel, start.power_w), **options).score_bps >= start.score_bps


@pytest.mark.parametrize("method", [None, "policy", "jra", "search", "optimal"])
@pytest.mark.parametrize("sum_weight", [0, 1])
@pytest.mark.parametrize("outage_penalty", [0, 3])
def test_no_user_with_a_perfect_signal_is_dropped_to_raise_the_minimum(method, sum_weight, outage_penalty):
    gain = 10 ** -np.array([7, 7.1, 7.2, 7.3])[:, None, None].repeat(3, axis=2)
    s = Snapshot(gain, ap_power_w=0.1, noise_w=2e-14, sum_weight=sum_weight, outage_penalty=outage_penalty)
    result = dpppo.allocate(s, method)
    assert result.served.all() and result.min_rate_bps > 8 * s.channel_bandwidth_hz


@pytest.mark.parametrize("method", [None, "policy", "jra", "search"])
def test_nor_is_one_in_a_network(method):
    sparse = {"aps": 3, "ap_spacing_m": 5000, "path_loss_exponent": 4, "hpn_power_w": 0, "noise_w": 1e-17}
    for s in dpppo.simulate("hetnet", 8, users_per_ap=4, channels=3, min_users_per_channel=1, sum_weight=0, **sparse):
        assert dpppo.allocate(s, method).served.all()


@pytest.mark.parametrize("method", [None, "policy", "jra", "search"])
def test_less_noise_does_no_harm_however_near_zero(method):
    gains = np.random.default_rng(0).exponential(1, (4, 30, 7, 5))
    before = -np.inf
    for noise_w in (1e-2, 1e-6, 1e-14, 1e-40, 1e-200, 5e-324):
        results = [dpppo.allocate(Snapshot(gain, noise_w=noise_w), method) for gain in gains]
        assert all(result.served.sum() >= 12 and result.served[result.power_w > 0].all() for result in results)
        now = np.mean([result.score_bps for result in results])
        assert now > 0.9 * before
        before = now


@pytest.mark.parametrize("method", [None, "policy", "jra", "search"])
@pytest.mark.parametrize("noise_w", [1e4, 1e9])
def test_far_under_the_noise_each_budget_goes_to_its_best_link(method, noise_w):
    s = Snapshot(np.random.default_rng(0).exponential(1, (15, 3, 5)), noise_w=noise_w, min_sinr_db=-190)
    best_snr = [s.own_gain[s.serving_ap == ap].max() * 12 / noise_w for ap in range(3)]
    assert dpppo.allocate(s, method).sum_rate_bps == pytest.approx(sum(best_snr) * 50e3 / np.log(2), rel=0.02)


@pytest.mark.parametrize("method", [None, "jra", "search"])
def test_a_stopped_solver_still_gives_a_valid_allocation_as_good_as_greedy(method):
    s, watch = dpppo.simulate()[0], Watch()
    watch.stop()
    result = make_plan(method, kicks=None if method == "jra" else 10**7).solve(s, watch)
    assert_valid(s, result)
    assert result.score_bps >= dpppo.allocate(s, "greedy").score_bps and watch.signals["turns"] == 0


def test_a_previous_allocation_from_other_gains_and_aps_still_gives_a_valid_one():
    rng = np.random.default_rng(5)
    for _ in range(100):
        s = random_snapshot(rng)
        before = s.replace(gain=rng.permutation(s.gain), serving_ap=rng.permutation(s.serving_ap), ap_power_w=20)
        old = dpppo.allocate(before, "random")
        result = dpppo.allocate(s, previous=(old.channel, old.power_w), kicks=4)
        assert_valid(s, result)


def test_optimal_refuses_a_crowd_on_one_channel():
    with pytest.raises(InputError, match="use search"):
        dpppo.allocate(dpppo.Snapshot(np.ones((2000, 1, 1)), max_users_per_channel=2), "optimal")


def test_a_time_limit_ends_the_kicks():
    s = dpppo.simulate()[0]
    assert dpppo.allocate(s, "search", time_limit_s=0).score_bps == dpppo.allocate(s, "search", kicks=0).score_bps


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "jar"}, "did you mean 'jra'"),
        ({"method": "jra", "refine": True}, "goes with the method policy"),
        ({"method": "jra", "kicks": 5}, "no kicks"),
        ({"policy": "nowhere"}, "no policy at"),
        ({"seed": -1}, "at least 0"),
    ],
)
def test_bad_arguments(options, cause):
    with pytest.raises(InputError, match=cause):
        dpppo.allocate(dpppo.simulate("cell")[0], **options)


@pytest.mark.parametrize("choose_ap", [0, 1])
def test_seating_one_more_user_leaves_enough_to_make_up_every_channel(choose_ap):
    for s in dpppo.simulate("hetnet", 24, channels=2, users_per_ap=4, choose_ap=choose_ap)[8::7]:
        assert_valid(s, dpppo.allocate(s))
