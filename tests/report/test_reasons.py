"""Each network here has one thing that keeps user 0 short, and the reason must name it."""

import numpy as np
import pytest

import dpppo
from dpppo.radio.outage import why_short

RADIO = {"model": "practical", "link_efficiency": 1, "channel_bandwidth_hz": 1, "noise_w": 1, "ap_power_w": 1}
IDLE, HALF = [0, 0], [0.5, 0.5]


def reason(gain, power_w, guarantee, **keys):
    """`gain` is [users, APs], on two channels."""
    guarantees = [guarantee] + [0] * (len(gain) - 1)
    s = dpppo.Snapshot(np.repeat(np.array(gain)[..., None], 2, axis=2), min_rate_bps=guarantees, **RADIO | keys)
    return str(why_short(s, dpppo.score(s, channel_power_w=power_w), "abc").get(0))


@pytest.mark.parametrize(
    ("gain", "guarantee", "keys", "expected"),
    [
        ([0], 0, {}, "no AP hears it"),
        ([0.01], 0, {}, "too weak even at full power"),
        ([9], 0, {"ap_power_w": 0}, "its AP has no power"),
        ([6], 5, {}, "out of reach even alone: at most 4.00 bit/s"),
        ([7], 4, {"multi_channel": 0}, "needs more than one channel: at most 3.00 bit/s; see multi_channel"),
        ([1e6], 15, {"multi_channel": 0}, "past the modem's top rate on one channel: at most 9.97 bit/s; see multi_"),
        ([1e6], 25, {}, "past the modem's top rate: at most 19.93 bit/s"),
        ([0.01, 9], 0, {"serving_ap": [0]}, "out of its own AP's reach: see choose_ap"),
        ([9], 0, {"external_w": 1000}, "drowned by outside interference"),
        ([9], 1, {}, "given up for others: AP a holds back channels or power"),
    ],
)
def test_a_user_alone(gain, guarantee, keys, expected):
    assert reason([gain], [IDLE], guarantee, **keys).startswith(expected)


def test_the_loudest_ap_is_named():
    gain, power_w = [[30, 5, 20], [0, 9, 0], [0, 0, 9]], [HALF] * 3
    assert reason(gain, power_w, 4) == "drowned by other APs: most of all by AP c"
    assert reason(gain, [HALF, IDLE, IDLE], 4) == "None"


@pytest.mark.parametrize(
    ("power_w", "guarantee", "spent"),
    [
        ([[0.5, 0], [0, 0.01]], 8, "the spectrum of AP a is spent"),
        ([[0.01, 0.01], [0.49, 0.49]], 8, "the power of AP a is spent"),
        ([[0.01, 0], [0, 0.99]], 8, "the spectrum and power of AP a are spent"),
    ],
)
def test_what_its_ap_spends_on_others(power_w, guarantee, spent):
    assert reason([[100], [10]], power_w, guarantee) == f"given up for others: {spent}"


def test_every_seat_is_taken():
    power_w = [IDLE, [0.5, 0], [0, 0.5]]
    assert reason([[9]] * 3, power_w, 0, multi_channel=0, max_users_per_channel=1) == "its AP's channels are full"
