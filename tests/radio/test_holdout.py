import numpy as np

import dpppo
from dpppo.radio import holdout


def test_repeated_readings_of_a_place_stay_on_one_side():
    rng = np.random.default_rng(0)
    gain = dpppo.simulate(fading="off")[0].gain.repeat(6, axis=0) * 10 ** rng.normal(0, 0.01, (420, 7, 1))
    place = np.arange(70).repeat(6)
    (training,), (held_out,), _ = holdout.split([dpppo.Snapshot(gain, cache_weight=place + 1)], rng)
    assert training.users + held_out.users == 420 and 30 < held_out.users < 210
    assert not set(training.cache_weight) & set(held_out.cache_weight)


def test_whole_snapshots_are_held_back():
    snapshots = dpppo.simulate("cell", 8)
    training, held_out, _ = holdout.split(snapshots, np.random.default_rng(0))
    assert (training, held_out) == (snapshots[:6], snapshots[6:])


def test_users_who_choose_their_ap_keep_every_ap():
    snapshot, users = dpppo.simulate()[0], np.arange(25, 35)
    fixed, free = (holdout.only(snapshot.replace(choose_ap=choose), users) for choose in (False, True))
    assert (fixed.aps, free.aps) == (2, 7) and np.array_equal(fixed.own_gain, free.own_gain)
