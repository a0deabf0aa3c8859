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


def test_whole_snapshots_are_held_back_and_survive_storage(tmp_path):
    snapshots = dpppo.simulate("cell", 8)
    training, held_out, _ = holdout.split(snapshots, np.random.default_rng(0))
    assert (training, held_out) == (snapshots[:6], snapshots[6:])
    holdout.save(tmp_path / "data", held_out, [])
    for loaded, saved in zip(holdout.from_bytes((tmp_path / "data").read_bytes()), held_out, strict=True):
        np.testing.assert_equal(loaded.to_dict(), saved.to_dict())
