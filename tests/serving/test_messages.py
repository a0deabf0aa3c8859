from pathlib import Path

import numpy as np
import pytest

import dpppo
from dpppo.serving import messages
from dpppo.v1 import allocation_pb2 as pb

FIRST_RELEASE_KEYS = np.load(Path(__file__).parents[1] / "fixtures/v1/snapshots.npz").files
PRACTICAL = dpppo.simulate("campus", users_per_ap=3, channels=2, max_sinr_db=None)[0]


def sent(snapshot):
    request = pb.AllocateRequest()
    messages.write_snapshot(snapshot, request.snapshot)
    return request.snapshot


def test_new_keys_are_sent_only_where_they_differ_from_the_paper():
    paper = dpppo.simulate("cell")[0]
    assert set(sent(paper)) <= set(FIRST_RELEASE_KEYS)
    assert set(sent(paper.replace(margin_db=3))) - set(sent(paper)) == {"margin_db"}
    for snapshot in (paper, PRACTICAL, paper.replace(model="practical")):
        assert messages.read_snapshot(sent(snapshot)).agrees_with(snapshot)


def test_a_request_may_name_its_model():
    arrays = {"gain": pb.Array(shape=[1, 1, 1], values=[1e-6])}
    assert messages.read_snapshot(arrays, "practical").agrees_with(dpppo.Snapshot([[[1e-6]]], model="practical"))
    with pytest.raises(dpppo.InputError, match="Unknown model"):
        messages.read_snapshot(arrays, "real")


def test_an_allocation_on_many_channels_goes_out_and_comes_back_as_previous():
    allocation = dpppo.score(PRACTICAL, channel_power_w=[[1, 2], [0, 0], [0.1, 0]], serving_ap=[0, 0, 6])
    response = messages.write_allocation(allocation, "")
    np.testing.assert_equal(vars(messages.read_allocation(response, PRACTICAL)), vars(allocation))
    answer = allocation.channel_power_w, allocation.serving_ap
    for previous in (response.allocation, messages.write_previous(answer, PRACTICAL)):
        np.testing.assert_equal(messages.read_previous(previous, PRACTICAL), answer)


def test_an_answer_of_the_first_release_is_read():
    response = pb.AllocateResponse(allocation=pb.Assigned(channel=[1, -1], power_w=[2, 0]), rate_bps=[5, 0])
    allocation = messages.read_allocation(response, dpppo.Snapshot(np.ones((2, 1, 2))))
    assert (allocation.channel_power_w.tolist(), allocation.serving_ap.tolist()) == ([[0, 2], [0, 0]], [0, 0])


@pytest.mark.parametrize(("user", "cause"), [([0, 1], "of one length"), ([3], "the snapshot lacks")])
def test_bad_layers_name_their_fault(user, cause):
    previous = pb.Assigned(channel_power_w=pb.Layers(user=user, channel=[0], power_w=[1]))
    with pytest.raises(dpppo.InputError, match=cause):
        messages.read_previous(previous, PRACTICAL)
