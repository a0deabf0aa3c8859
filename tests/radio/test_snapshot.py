import numpy as np
import pytest

from dpppo import InputError, Snapshot

GAIN = np.ones((3, 2, 2))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"gain": GAIN * np.nan}, r"gain\[0, 0, 0\] is NaN"),
        ({"gain": GAIN * -80}, "in dB"),
        ({"gain": GAIN * 1j}, "complex"),
        ({"gain": GAIN[0]}, r"\[users, APs, channels\]"),
        ({"gain": GAIN[:0]}, "empty"),
        ({"gain": [[[1]], [[1, 2]]]}, "different lengths"),
        ({"gain": np.broadcast_to(1.0, (10**4, 10**4, 10))}, "limit"),
        ({"noise_w": -100}, "dBm, not watts"),
        ({"noise_w": 0}, "above 0"),
        ({"serving_ap": [1, 2, 2]}, "counted from 1"),
        ({"serving_ap": [0, 0.5, 1]}, "whole number"),
        ({"external_w": np.ones((2, 3))}, r"\[users, channels\] \[3, 2\]"),
        ({"min_users_per_channel": 5}, "above max_users"),
        ({"sum_weight": 0, "fairness_weight": 0}, "both 0"),
        ({"noise": 1}, "did you mean 'noise_w'"),
    ],
)
def test_bad_input_is_refused_with_its_cause(values, message):
    with pytest.raises(InputError, match=message):
        Snapshot.from_dict({"gain": GAIN} | values)


def test_a_user_joins_the_ap_it_would_receive_most_from():
    assert Snapshot([[[2.0], [1.0]], [[5.0], [1.0]]], ap_power_w=[1, 3]).serving_ap.tolist() == [1, 0]


def test_a_snapshot_is_its_own_copy_and_cannot_be_changed():
    gain = GAIN.copy()
    snapshot = Snapshot(gain)
    gain[:] = 7
    assert snapshot.gain.max() == 1
    with pytest.raises(ValueError, match="read-only"):
        snapshot.gain[0] = 0
