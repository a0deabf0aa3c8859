from pathlib import Path

import numpy as np
import safetensors.numpy

import dpppo
from dpppo import Snapshot
from dpppo.radio import snapshot_sets
from support.networks import random_snapshot

FILE = Path("data.safetensors")


def test_snapshots_of_any_sizes_come_back_whole():
    rng = np.random.default_rng(0)
    snapshots = [random_snapshot(rng) for _ in range(30)]
    snapshot_sets.save(FILE, snapshots, ["a note"])
    loaded, notes = snapshot_sets.load(FILE)
    for stored in (loaded, snapshot_sets.from_bytes(FILE.read_bytes())):
        np.testing.assert_equal([s.to_dict() for s in stored], [s.to_dict() for s in snapshots])
    assert notes == ["a note"] and FILE.stat().st_size <= snapshot_sets.stored_bytes(snapshots)


def test_the_header_does_not_grow_with_the_snapshots():
    snapshot_sets.save(FILE, [Snapshot([[[1e-6]]])] * 110_000, [])
    assert int.from_bytes(FILE.read_bytes()[:8], "little") < 10_000 and len(snapshot_sets.load(FILE)[0]) == 110_000


def test_a_key_that_is_newer_than_the_file_takes_its_default():
    snapshot = Snapshot(np.ones((2, 1, 1)), noise_w=1)
    snapshot_sets.save(FILE, [snapshot], [])
    version_1 = {f"0/{key}": np.array(value) for key, value in snapshot.to_dict().items()}
    for tensors in (version_1, safetensors.numpy.load_file(FILE)):
        older = {name: tensor for name, tensor in tensors.items() if "outage_penalty" not in name}
        (loaded,) = snapshot_sets.from_bytes(safetensors.numpy.save(older))
        assert loaded.agrees_with(snapshot)


def test_switches_and_a_lifted_limit_come_back():
    snapshots = [*dpppo.simulate("campus", max_sinr_db=None), *dpppo.simulate("cell", choose_ap=True, max_sinr_db=20)]
    snapshot_sets.save(FILE, snapshots, [])
    np.testing.assert_equal([s.to_dict() for s in snapshot_sets.load(FILE)[0]], [s.to_dict() for s in snapshots])
