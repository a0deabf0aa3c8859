from itertools import islice

import numpy as np
import pytest
from scipy.special import j0

import dpppo
from dpppo.radio.path_loss import URBAN_MODELS
from dpppo.radio.scenario import Scenario
from dpppo.radio.simulator import time_slots
from dpppo.radio.variants import wide


def slots(count, **settings):
    return list(islice(time_slots(Scenario(**settings), np.random.default_rng(0)), count))


@pytest.mark.parametrize(("preset", "shape"), [("hetnet", (70, 7, 5)), ("cell", (8, 1, 4)), ("paper", (200, 1, 100))])
def test_presets_have_their_sizes_and_repeat_by_seed(preset, shape):
    first, again, other = (dpppo.simulate(preset, seed=seed)[0].gain for seed in (1, 1, 2))
    assert first.shape == shape
    assert np.array_equal(first, again) and not np.array_equal(first, other)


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


def test_moving_users_have_jakes_correlation():
    first, second, new_drop = slots(3, slots=2, speed_m_s=10, channels=200)
    np.testing.assert_allclose(abs(second.user_position_m - first.user_position_m), 0.01, rtol=1e-6)
    before, after = (
        s.snapshot.gain * abs(s.user_position_m[:, None] - s.ap_position_m)[..., None] ** 2 for s in (first, second)
    )
    expected = j0(2 * np.pi * 10 * 3.5e9 / 3e8 * 1e-3) ** 2
    assert (np.corrcoef(before.ravel(), after.ravel())[0, 1], after.mean()) == pytest.approx((expected, 1), abs=0.02)
    assert abs(new_drop.user_position_m - second.user_position_m).mean() > 100


def test_sites_in_degrees_become_metres(tmp_path):
    (tmp_path / "sites.csv").write_text(
        "Our sites\n\nName;LAT;Lon\na;60,000;10,000\nb;60,001;10,000\nc;60,000;10,002\n"
    )
    a, b, c = np.array(dpppo.settings.load_settings("umi", {"sites": "sites.csv"}).scenario["sites_m"])
    np.testing.assert_allclose([b - a, c - a], [[0, 111.2], [111.2, 0]], atol=0.1)
    assert dpppo.simulate("umi", sites="sites.csv")[0].aps == 3


def test_the_wide_mix_draws_only_valid_scenarios():
    rng = np.random.default_rng(0)
    assert len({Scenario(**wide(rng).model_dump()).aps for _ in range(300)}) >= 8
