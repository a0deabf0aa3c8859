from itertools import islice

import numpy as np
import pytest

import dpppo
from dpppo.evaluation.sources import load_cases, read_source
from dpppo.radio import variants
from dpppo.radio.scenario import Scenario
from dpppo.radio.simulator import draw, time_slots
from dpppo.radio.snapshot import SWITCHES


def campus(**settings):
    return Scenario(**read_source("campus", 0, settings).scenario)


def slots(count, **settings):
    return list(islice(time_slots(campus(**settings), np.random.default_rng(0)), count))


def distances_m(slot):
    return abs(slot.user_position_m[:, None] - slot.ap_position_m)


def test_campus_is_a_macro_and_six_small_cells_on_flat_channels():
    slot = load_cases(read_source("campus", 0, {}), 1).first_slot
    s = slot.snapshot
    assert (s.gain.shape, s.ap_power_w.tolist()) == ((48, 7, 106), [40, 5, 2, 1, 1, 0.25, 0.25])
    assert (len(slot.ap_position_m), slot.ap_position_m[0]) == (7, 0)
    assert not np.ptp(s.gain, axis=2).any() and not s.external_w.any() and (s.cache_weight == 1).all()
    assert np.array_equal(s.serving_ap, s.strongest_ap) and 0 < (s.serving_ap == 0).mean() < 1


def test_each_tier_has_its_own_path_loss_and_height():
    (slot,) = slots(1, line_of_sight="never", shadowing_db=0, ap_height_m=40, small_cell_height_m=5)
    loss_db, apart_m = -10 * np.log10(slot.snapshot.gain[..., 0]), np.maximum(distances_m(slot), 10)
    uma_db = 13.54 + 39.08 * np.log10(np.hypot(apart_m[:, 0], 38.5)) + 20 * np.log10(3.5)
    umi_db = 22.4 + 35.3 * np.log10(np.hypot(apart_m[:, 1:], 3.5)) + 21.3 * np.log10(3.5)
    np.testing.assert_allclose(loss_db, np.column_stack([uma_db, umi_db]))


def test_hot_spots_hold_their_share_and_stay_put_as_small_cells_are_added():
    apart_m = np.concatenate([distances_m(slot) for slot in slots(30, channels=1, hot_spots=2, small_cells=2)])
    assert (apart_m[:, 1:].min(axis=1) <= 40).mean() == pytest.approx(0.67 + 0.33 * 2 * 40**2 / 280**2, abs=0.04)
    assert apart_m[:, 0].min() >= 35 and apart_m[:, 0].max() <= 280
    (none,), (few,), (many,) = (slots(1, small_cells=count) for count in (0, 2, 9))
    assert np.array_equal(none.user_position_m, many.user_position_m)
    assert np.array_equal(few.ap_position_m, many.ap_position_m[:3])


def test_a_dropped_user_chooses_among_its_aps_small_cells():
    s = dpppo.simulate("hetnet", small_cells=2, small_cell_power_w="6,3")[0]
    assert s.ap_power_w.tolist() == [12] * 7 + [6, 3] * 7 and s.serving_ap.max() >= 7
    assert np.array_equal(np.where(s.serving_ap < 7, s.serving_ap, (s.serving_ap - 7) // 2), np.arange(70) // 10)


def test_moving_users_are_handed_over_between_tiers():
    drawn = slots(20, channels=1, slots=20, slot_s=1, speed_m_s=10)
    assert all(np.array_equal(slot.snapshot.serving_ap, slot.snapshot.strongest_ap) for slot in drawn)
    assert ((drawn[0].snapshot.serving_ap == 0) != (drawn[-1].snapshot.serving_ap == 0)).any()


def test_users_with_priority_have_a_guarantee_and_a_weight_and_fit_in_one_file():
    drawn = dpppo.simulate("campus", 2, channels=2, priority_share=0.125, priority_rate_bps=2e6, priority_weight=3)
    dpppo.save_snapshots("a.npz", drawn)
    s = dpppo.load("a.npz").snapshots[1]
    assert s.agrees_with(drawn[1])
    assert sorted(zip(s.min_rate_bps, s.cache_weight, strict=True)) == [(0, 1)] * 42 + [(2e6, 3)] * 6


def test_variants_keep_the_tiers():
    rng, large = np.random.default_rng(0), campus(aps=7, channels=1)
    s = draw(variants.patch(variants.vary(large, rng), rng), rng)
    assert s.aps == 14 and s.ap_power_w[0] != 40
    np.testing.assert_allclose(s.ap_power_w[2:8] / s.ap_power_w[0], np.array(large.small_cell_power_w) / 40)


def test_the_wide_mix_has_practical_networks_and_each_key_alone():
    rng, paper = np.random.default_rng(0), Scenario()
    mix = [variants.wide(rng) for _ in range(1000)]
    practical = [one for one in mix if one.model == "practical"]
    assert len(practical) == pytest.approx(150, abs=30) and max(one.channels for one in mix) == 16
    assert {bool(one.small_cells) for one in practical} == {True, False}
    assert all(draw(one, rng).proportional_fair for one in practical[:20])
    keys = [*SWITCHES, "link_efficiency", "max_sinr_db", "sic_residual", "margin_db"]
    changed = {tuple(key for key in keys if getattr(one, key) != getattr(paper, key)) for one in mix}
    assert {(key,) for key in keys} <= changed
