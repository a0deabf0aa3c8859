from itertools import islice, product

import numpy as np
import pytest
from scipy.special import j0

import dpppo
from dpppo.radio.path_loss import URBAN_MODELS
from dpppo.radio.scenario import Scenario
from dpppo.radio.simulator import time_slots
from dpppo.radio.variants import wide
from dpppo.settings.presets import PRESETS
from dpppo.training.configure import load_settings


def slots(count, **settings):
    return list(islice(time_slots(Scenario(**settings), np.random.default_rng(0)), count))


@pytest.mark.parametrize(("preset", "shape"), [("hetnet", (70, 7, 5)), ("cell", (8, 1, 4)), ("paper", (200, 1, 100))])
def test_presets_have_their_sizes_and_repeat_by_seed(preset, shape):
    first, again, other = (dpppo.simulate(preset, seed=seed)[0].gain for seed in (1, 1, 2))
    assert first.shape == shape
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_a_seed_gives_the_snapshots_that_it_gave_in_the_first_release():
    totals = [dpppo.simulate(preset, 2, seed=1)[1].gain.sum() for preset in ("hetnet", "umi")]
    assert totals == pytest.approx([0.010383842662884831, 3.0725970735502143e-06], rel=1e-9)


def test_hetnet_follows_the_model():
    drawn = slots(200)
    own_m = np.concatenate([abs(s.user_position_m - s.ap_position_m[s.snapshot.serving_ap]) for s in drawn])
    assert own_m.min() >= 60 and own_m.max() <= 400
    assert (own_m**2).mean() == pytest.approx((60**2 + 400**2) / 2, rel=0.02)  # uniform by area
    np.testing.assert_allclose(abs(drawn[0].ap_position_m), [0] + [800] * 6)
    fading = np.array(
        [s.snapshot.gain * abs(s.user_position_m[:, None] - s.ap_position_m)[..., None] ** 2 for s in drawn]
    )
    assert (fading.mean(), fading.var()) == pytest.approx((1, 1), rel=0.02)
    hpn = np.array([s.snapshot.external_w * abs(s.user_position_m - 2000)[:, None] ** 2 for s in drawn])
    assert hpn.mean() == pytest.approx(40 / 5, rel=0.02)
    weights, popularity = np.array([s.snapshot.cache_weight for s in drawn]), np.arange(1, 101) ** -0.8
    assert weights.max() == pytest.approx(1 + 0.5 / popularity.sum())
    assert (weights > 1).mean() == pytest.approx(popularity[:20].sum() / popularity.sum(), abs=0.02)


@pytest.mark.parametrize(
    ("model", "line_of_sight", "expected_db"),
    [
        ("uma", True, [72.9380, 86.2362, 109.7252]),
        ("uma", False, [82.5131, 106.1356, 144.7641]),
        ("umi", True, [69.8591, 88.4122]),
    ],
)
def test_tr_38901_known_answers(model, line_of_sight, expected_db):
    distance_m = np.array([10.0, 100, 1000])[: len(expected_db)]
    np.testing.assert_allclose(
        URBAN_MODELS[model].loss_db(distance_m, 5, np.array(line_of_sight)), expected_db, atol=0.05
    )


def test_tr_38901_shadowing_and_noise_figure():
    drawn = slots(50, path_loss="umi", line_of_sight="never", fading="off", noise_figure_db=7, channel_bandwidth_hz=1e6)
    distance_m = np.array([abs(s.user_position_m[:, None] - s.ap_position_m) for s in drawn])
    gain_db = 10 * np.log10([s.snapshot.gain[..., 0] for s in drawn])
    shadow_db = gain_db + URBAN_MODELS["umi"].loss_db(distance_m, 3.5, np.array(False))
    assert (shadow_db.mean(), shadow_db.std()) == pytest.approx((0, 7.82), abs=0.15)
    assert 10 * np.log10(drawn[0].snapshot.noise_w * 1e3) == pytest.approx(-107)


def distances_m(slot):
    return abs(slot.user_position_m[:, None] - slot.ap_position_m)


def correlation(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


@pytest.mark.parametrize(("speed_m_s", "length"), [(1, 130), (1, 10**6), (10, 130), (30, 600)])
def test_fading_is_rayleigh_with_jakes_correlation_at_every_lag(speed_m_s, length):
    drawn = slots(130, slots=length, speed_m_s=speed_m_s, channels=40, min_distance_m=1e-3)
    power = np.array([slot.snapshot.gain * distances_m(slot)[..., None] ** 2 for slot in drawn])
    for start, lag in product((0, 29), (1, 2, 5, 20, 33, 52, 100)):
        expected = j0(2 * np.pi * speed_m_s * 3.5e9 / 3e8 * 1e-3 * lag) ** 2
        assert correlation(power[start], power[start + lag]) == pytest.approx(expected, abs=0.03)
    assert (power[-1].mean(), power[-1].std(), (power[-1] < 0.1).mean()) == pytest.approx((1, 1, 0.095), rel=0.06)


def test_users_move_at_their_speed_and_the_drops_are_the_same_at_any():
    slow, fast = (slots(3, slots=2, speed_m_s=speed_m_s) for speed_m_s in (0, 10))
    np.testing.assert_allclose(abs(fast[1].user_position_m - fast[0].user_position_m), 0.01, rtol=1e-6)
    np.testing.assert_allclose(slow[1].snapshot.gain, slow[0].snapshot.gain, rtol=1e-3)
    assert abs(fast[2].user_position_m - fast[1].user_position_m).mean() > 100
    assert slow[2].snapshot.agrees_with(fast[2].snapshot)


@pytest.mark.parametrize("association", ["dropped", "strongest"])
@pytest.mark.parametrize("slot_s", [0.1, 3600])
def test_moving_users_stay_in_the_network_and_are_handed_over(association, slot_s):
    drawn = slots(1000, **PRESETS["umi"] | {"association": association}, slots=1000, slot_s=slot_s, speed_m_s=15)
    assert max(distances_m(slot).min(axis=1).max() for slot in drawn) <= 110
    own_db = np.array([10 * np.log10(slot.snapshot.own_gain).mean() for slot in drawn])
    assert own_db[-200:].mean() == pytest.approx(own_db[:20].mean(), abs=4)
    serving_ap = np.array([slot.snapshot.serving_ap for slot in drawn])
    assert (serving_ap != serving_ap[0]).any(axis=0).mean() > 0.6


@pytest.mark.parametrize(
    ("model", "line_of_sight", "correlation_m"),
    [("uma", "always", 37), ("uma", "never", 50), ("umi", "always", 10), ("umi", "never", 13)],
)
def test_shadowing_decorrelates_as_in_tr_38901(model, line_of_sight, correlation_m):
    settings = {"path_loss": model, "line_of_sight": line_of_sight, "fading": "off", "users_per_ap": 400}
    before, after = (
        10 * np.log10(slot.snapshot.gain[..., 0])
        + URBAN_MODELS[model].loss_db(distances_m(slot), 3.5, np.array(line_of_sight == "always"))
        for slot in slots(2, slots=2, slot_s=1, speed_m_s=correlation_m, **settings)
    )
    assert correlation(before, after) == pytest.approx(np.exp(-1), abs=0.025)


def test_sites_in_degrees_become_metres(tmp_path):
    (tmp_path / "sites.csv").write_text(
        "Our sites\n\nName;LAT;Lon\na;60,000;10,000\nb;60,001;10,000\nc;60,000;10,002\n"
    )
    a, b, c = np.array(load_settings("umi", {"sites": "sites.csv"}).scenario["sites_m"])
    np.testing.assert_allclose([b - a, c - a], [[0, 111.2], [111.2, 0]], atol=0.1)
    assert dpppo.simulate("umi", sites="sites.csv")[0].aps == 3


def test_the_wide_mix_draws_only_valid_scenarios():
    rng = np.random.default_rng(0)
    assert len({Scenario(**wide(rng).model_dump()).aps for _ in range(300)}) >= 8
