import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
import scipy.io

import dpppo
from dpppo import InputError
from dpppo.files import arrays
from support.networks import random_snapshot


@pytest.mark.parametrize("suffix", [".npz", ".mat", ".json"])
def test_snapshots_come_back_whole(suffix):
    rng = np.random.default_rng(0)
    for _ in range(60):
        snapshot, count = random_snapshot(rng, users=rng.integers(1, 5)), rng.integers(4)
        dpppo.save_snapshots(f"file{suffix}", [snapshot] * count or snapshot)
        survey = dpppo.load(f"file{suffix}")
        assert (len(survey.snapshots), survey.snapshot_names is None) == (count or 1, count == 0)
        np.testing.assert_equal(survey.snapshots[-1].to_dict(), snapshot.to_dict())


def test_matlab_counts_from_one_and_drops_trailing_axes():
    scipy.io.savemat(
        "in.mat", {"Gain": [[1e-6, 1e-9], [1e-9, 1e-6], [0, 0]], "serving_ap": [1.0, 2, 2], "external_w": [1e-7] * 3}
    )
    survey = dpppo.load("in.mat")
    assert (survey.snapshots[0].gain.shape, survey.snapshots[0].serving_ap.tolist()) == ((3, 2, 1), [0, 1, 1])
    dpppo.save_allocations("out.mat", survey, [dpppo.allocate(survey.snapshots[0])])
    assert scipy.io.loadmat("out.mat")["channel"].ravel().tolist() == [1, 1, 0]

    scipy.io.savemat("stack.mat", {"gain": np.full((4, 3, 2), 1e-6), "serving_ap": np.ones((4, 3))})
    assert [s.gain.shape for s in dpppo.load("stack.mat").snapshots] == [(3, 2, 1)] * 4
    scipy.io.savemat("zero.mat", {"gain": np.ones((2, 2)), "serving_ap": [0, 1]})
    with pytest.raises(InputError, match="count from 1"):
        dpppo.load("zero.mat")


def test_counting_from_one_is_noticed_even_if_the_last_ap_has_no_users():
    s = dpppo.simulate(fading="off")[0]
    np.savez("in.npz", gain=s.gain[:60], serving_ap=s.serving_ap[:60] + 1)
    with pytest.raises(InputError, match="must count from 0"):
        dpppo.load("in.npz")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.npz", b"not a zip", "can't be read"),
        ("a.mat", b"not MATLAB" * 30, "can't be read|damaged"),
        ("a.mat", b"", "damaged"),
        ("a.xlsx", b"PK", "can't be read"),
        ("a.json", b"[" * 100_000, "can't be read"),
        ("a.json", b'{"gain": [[[1]]], "GAIN": [[[2]]]}', "twice"),
        ("a.json", b'{"gain": null}', "no 'gain'"),
        ("a.json", b'{"gain": [[["1"]]]}', "numeric"),
        ("a.json", b'{"gain": [[[85]]]}', "path loss in dB"),
        ("a.json", b'{"gain": [[[1]]], "format_version": 2}', "upgrade dpppo"),
        ("a.json", json.dumps({"gain": [[[[1]]], [[[-1]]]]}).encode(), "in snapshot 1"),
        ("a.pdf", b"", "must end in"),
    ],
)
def test_bad_files(name, content, cause):
    Path(name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        dpppo.load(name)


def test_pickles_and_archives_that_unpack_too_far_are_refused(monkeypatch):
    np.savez("pickle.npz", gain=np.array([{}], object))
    with pytest.raises(InputError, match="can't be read"):
        dpppo.load("pickle.npz")
    monkeypatch.setattr(arrays, "MAX_UNPACKED_BYTES", 10_000)
    with zipfile.ZipFile("bomb.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("gain.npy", bytes(10**6))
    scipy.io.savemat("bomb.mat", {"gain": np.zeros((100, 100))}, do_compression=True)
    for name in ("bomb.npz", "bomb.mat"):
        with pytest.raises(InputError, match="the limit is"):
            dpppo.load(name)
