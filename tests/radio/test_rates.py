import numpy as np
import pytest

import dpppo
from dpppo import InputError, Snapshot
from support.networks import is_servable, literal_rates, literal_score, random_keys, random_snapshot


def test_kernels_agree_with_the_equations_read_literally():
    rng, served = np.random.default_rng(0), 0
    for _ in range(300):
        s = random_snapshot(rng)
        channel = dpppo.allocate(s, "random", seed=int(rng.integers(99))).channel
        most_w = np.minimum(s.ap_power_w / np.bincount(s.serving_ap, minlength=s.aps).clip(1), s.user_power_w)
        power_w = rng.random(s.users) ** 2 * most_w[s.serving_ap] * (channel >= 0)
        result, rates = (
            dpppo.score(s, channel, power_w),
            literal_rates(s, np.eye(s.channels)[channel] * power_w[:, None], s.serving_ap),
        )
        np.testing.assert_allclose(result.rate_bps, rates, rtol=1e-9)
        assert result.score_bps == pytest.approx(literal_score(s, rates), rel=1e-9)
        served += result.served.sum()
    assert served > 200


def test_two_users_by_hand():
    s = Snapshot([[[10.0]], [[2.0]]], noise_w=1, channel_bandwidth_hz=1, cache_weight=[1, 2])
    result = dpppo.score(s, [0, 0], [0.3, 2.4])
    np.testing.assert_allclose(result.rate_bps, [2, 2])  # 0.3·10 = 3, and 2.4·2 / (1 + 0.3·2) = 3
    assert result.score_bps == pytest.approx(2 + 4 + 2)


def test_on_a_tie_the_lower_index_is_the_stronger():
    s = Snapshot(np.ones((2, 1, 1)), noise_w=1, channel_bandwidth_hz=1)
    assert dpppo.score(s, [0, 0], [1, 2]).served.tolist() == [True, True]
    assert dpppo.score(s, [0, 0], [2, 1]).served.tolist() == [True, False]


@pytest.mark.parametrize(
    ("channel", "power_w", "cause"),
    [
        ([0, 0, -1], [1, -1, 0], "negative"),
        ([0, 0, -1], [1, np.nan, 0], "not finite"),
        ([0, 0, -1], [1, 1, 1], "no channel"),
        ([0, 0, -1], [1, 8, 0], "user_power_w"),
        ([0, 0, -1], [7, 7, 0], "ap_power_w"),
        ([0, 0, 0], [1, 1, 1], "max_users"),
        ([0, 0, 1], [1, 1, 1], "min_users"),
        ([0, 0, 2], [1, 1, 1], "channel"),
        ([0, 0], [1, 1], "3 numbers"),
    ],
)
def test_invalid_allocations_are_refused(channel, power_w, cause):
    s = Snapshot(np.ones((3, 1, 2)), user_power_w=7, min_users_per_channel=2, max_users_per_channel=2)
    with pytest.raises(InputError, match=cause):
        dpppo.score(s, channel, power_w)


@pytest.mark.parametrize(("second_gain", "fairness"), [(1.0, 3), (0.01, 10)], ids=["servable", "too weak"])
def test_the_minimum_counts_for_at_most_one_penalty_while_a_servable_user_is_left_out(second_gain, fairness):
    s = Snapshot([[[1023.0]], [[second_gain]]], noise_w=1, channel_bandwidth_hz=1, ap_power_w=1)
    assert dpppo.score(s, [0, -1], [1, 0]).score_bps == pytest.approx(10 + fairness - 3)


def test_the_wider_model_agrees_with_its_equations_read_literally():
    rng, served, shared = np.random.default_rng(1), 0, 0
    for _ in range(200):
        s = random_snapshot(rng, **random_keys(rng) | {"multi_channel": 1, "max_users_per_channel": 20})
        serving_ap = rng.integers(s.aps, size=s.users) if s.choose_ap else s.serving_ap
        most_w = np.minimum(s.ap_power_w / np.bincount(serving_ap, minlength=s.aps).clip(1), s.user_power_w)
        shares = rng.random((s.users, s.channels)) ** 4 * (rng.random((s.users, s.channels)) < 0.5) / s.channels
        power_w = shares * most_w[serving_ap, None]
        result, rates = dpppo.score(s, power_w, serving_ap), literal_rates(s, power_w, serving_ap)
        np.testing.assert_allclose(result.rate_bps, rates, rtol=1e-9)
        assert result.score_bps == pytest.approx(literal_score(s, rates), rel=1e-9, abs=1e-6)
        served, shared = served + result.served.sum(), shared + (np.count_nonzero(power_w, axis=1) > 1).sum()
    assert served > 200 and shared > 200


def test_who_is_servable_under_any_keys():
    rng, seen = np.random.default_rng(2), []
    for _ in range(60):
        s = random_snapshot(rng, users=3, min_rate_bps=rng.uniform(0, 500e3, 3), **random_keys(rng))
        seen += [is_servable(s, u) for u in range(s.users)]
        assert s.servable.tolist() == seen[-3:]
    assert 0.2 < np.mean(seen) < 0.8


def test_a_real_modem_by_hand():
    keys = {"link_efficiency": 0.5, "sic_residual": 0.1, "margin_db": 10, "max_sinr_db": 10 * np.log10(7)}
    s = Snapshot([[[100.0, 1e3]], [[20.0, 1]]], noise_w=1, channel_bandwidth_hz=1, model="practical", **keys)
    result = dpppo.score(s, channel_power_w=[[1, 1], [9, 0]])
    # The strong user has 1·10 / (1 + 10·0.9) = 1 and then the top SINR of 7. The weak one has 9·2 / (1 + 2·1) = 6.
    rates = np.array([0.5 * (1 + 3), 0.5 * np.log2(7)])
    np.testing.assert_allclose(result.rate_bps, rates)
    fair_mean = np.prod(rates + 0.002) ** 0.5 - 0.002
    assert result.score_bps == pytest.approx(2 * fair_mean)
    missed = dpppo.score(s.replace(min_rate_bps=[0, 2]), result.channel_power_w, result.serving_ap)
    assert missed.score_bps == pytest.approx(fair_mean) and missed.served.all()


def test_both_forms_of_an_allocation_score_alike_with_seats_that_have_no_power():
    s = dpppo.simulate()[0]
    result = dpppo.allocate(s, "jra")
    for form in ((result.channel, result.power_w), (result.channel_power_w, result.serving_ap)):
        np.testing.assert_equal(vars(dpppo.score(s, *form)), vars(result))


@pytest.mark.parametrize(
    ("channel_power_w", "serving_ap", "cause"),
    [
        ([[1, 1], [0, 0]], None, "multi_channel is off"),
        ([[1, 0], [0, 1]], [0, 1], "choose_ap is off"),
        ([[1, 0], [0, 1]], [0, 2], "not one of the snapshot's APs"),
        ([[1, 0], [0, -1]], None, "user 1's power on channel 1"),
        ([[1, 0, 0], [0, 1, 0]], None, "shape"),
        ([[1, 0], [0]], None, "different lengths"),
    ],
)
def test_invalid_allocations_by_channel_are_refused(channel_power_w, serving_ap, cause):
    with pytest.raises(InputError, match=cause):
        dpppo.score(Snapshot(np.ones((2, 2, 2))), channel_power_w=channel_power_w, serving_ap=serving_ap)


def test_power_that_a_channel_at_its_top_rate_cannot_use_goes_to_a_far_weaker_one():
    s = Snapshot([[[1e6, 0.8]]], noise_w=1, ap_power_w=1, channel_bandwidth_hz=1, model="practical")
    most_bps = dpppo.score(s, channel_power_w=[[0.001, 0.999]]).rate_bps
    assert s.replace(min_rate_bps=most_bps * 0.999).servable and not s.replace(min_rate_bps=most_bps * 1.001).servable
