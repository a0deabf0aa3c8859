"""The model that a file is read as, and the columns of weights and positions."""

import json
from pathlib import Path

import numpy as np
import pytest

import dpppo
from dpppo import InputError, Snapshot
from dpppo.files.array_output import write_arrays
from dpppo.files.options import ReadOptions
from dpppo.radio.snapshot import SCALAR_KEYS

RADIO = {"channel_bandwidth_hz": 1e6, "ap_power_w": 0.1, "channels": 2}
LONG = "user,ap,gain_db / ann,A,-60 / ann,B,-80 / bob,A,-75 / bob,B,-55"
GAIN = np.full((2, 2, 3), 1e-9)


def load(text, **options):
    Path("table.csv").write_text(text.replace(" / ", "\n"))
    return dpppo.load("table.csv", **RADIO | options)


def with_column(heading, *cells):
    return " / ".join(f"{row},{cell}" for row, cell in zip(LONG.split(" / "), (heading, *cells), strict=True))


def switches(survey):
    s = survey.snapshots[0]
    return s.multi_channel, s.choose_ap, s.proportional_fair


def test_every_scalar_key_is_an_option_that_is_not_saved_unless_given():
    assert {*SCALAR_KEYS, "model"} <= ReadOptions.model_fields.keys()
    assert ReadOptions().model_dump(exclude_none=True).keys() == {"interferer", "ignore"}


def test_a_table_is_practical_unless_told_otherwise():
    practical, paper = load(LONG), load(LONG, model="Paper")
    for survey, model in ((practical, "practical"), (paper, "paper")):
        (s,) = survey.snapshots
        assert s.agrees_with(Snapshot(s.gain, noise_w=s.noise_w, channel_bandwidth_hz=1e6, ap_power_w=0.1, model=model))
    said = " ".join(practical.notes)
    assert "60% of Shannon's rate" in said and "--set model=paper" in said and "outage_penalty" not in said
    assert "outage_penalty = 3" in " ".join(paper.notes)


def test_each_key_can_be_set_alone():
    survey = load(LONG, multi_channel="0", choose_ap="false", max_sinr_db=None, margin_db="3")
    assert switches(survey) == (False, False, True)
    assert (survey.snapshots[0].max_sinr_db, survey.snapshots[0].margin_db) == (np.inf, 3)


def test_a_term_of_the_weighted_score_asks_for_it():
    survey = load(LONG, outage_penalty=9)
    assert switches(survey) == (True, True, False)
    assert "outage_penalty is given, so proportional_fair is off" in " ".join(survey.notes)
    overruled = load(LONG, outage_penalty=9, proportional_fair=1)
    assert "outage_penalty has no effect while proportional_fair is on." in overruled.notes
    np.savez("in.npz", gain=GAIN, proportional_fair=True)
    assert not dpppo.load("in.npz", sum_weight=2).snapshots[0].proportional_fair


def test_users_keep_their_aps_if_the_table_gives_any():
    partly = load(with_column("serving_ap", "B", "B", "", ""))
    assert not partly.snapshots[0].choose_ap and partly.snapshots[0].serving_ap.tolist() == [1, 1]
    assert "--set choose_ap=1" in " ".join(partly.notes)
    assert load(with_column("serving_ap", "", "", "", "")).snapshots[0].choose_ap
    log = "pci,rsrp,n1_pci,n1_rsrp / 41,-84,57,-80 / 57,-88,41,-95"
    assert not load(log, reference_power_dbm=20).snapshots[0].choose_ap
    assert load(log, reference_power_dbm=20, choose_ap=True).snapshots[0].choose_ap


@pytest.mark.parametrize("name", ["in.npz", "in.mat", "in.json"])
def test_arrays_hold_the_model_and_its_keys(name):
    write_arrays(Path(name), {"gain": GAIN, "model": "practical", "choose_ap": False, "link_efficiency": 0.5})
    assert switches(dpppo.load(name)) == (True, False, True)
    as_paper = dpppo.load(name, model="paper")
    assert switches(as_paper) == (False, False, False) and as_paper.snapshots[0].link_efficiency == 0.5
    assert "the file's own link_efficiency = 0.5" in " ".join(as_paper.notes)

    snapshot = Snapshot(GAIN, model="practical", max_sinr_db=np.inf, margin_db=2)
    dpppo.save_snapshots(name, [snapshot] * 2, force=True)
    assert dpppo.load(name).snapshots[1].agrees_with(snapshot)


def test_a_file_of_the_papers_model_has_the_released_keys():
    dpppo.save_snapshots("out.json", Snapshot(GAIN, user_power_w=5))
    released = json.loads((Path(__file__).parents[1] / "fixtures/v1/snapshots.json").read_text())
    assert json.loads(Path("out.json").read_text()).keys() == released.keys()


def test_a_variable_model_may_be_something_else():
    np.savez("in.npz", gain=GAIN, model="TR 38.901")
    with pytest.raises(InputError, match=r"paper or practical.*--set array=gain"):
        dpppo.load("in.npz")
    assert "Ignored the arrays model." in dpppo.load("in.npz", array="gain").notes


def test_other_names_for_the_weight():
    text = with_column("Priority", 4, 4, "", "")
    assert load(text).snapshots[0].cache_weight.tolist() == [4, 1]
    assert load(text, model="paper").snapshots[0].cache_weight.tolist() == [1, 1]
    assert load(text, model="paper", columns="weight:priority").snapshots[0].cache_weight.tolist() == [4, 1]
    wide = load("user,A,weight / ann,-60,2 / bob,-70,3", values="gain_db")
    assert (wide.ap_names, wide.snapshots[0].cache_weight.tolist()) == (["A"], [2, 3])
    assert load("user,A,weight / ann,60,72 / bob,70,85", values="path_loss_db", aps="A,weight").snapshots[0].aps == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (with_column("priority", "high", "high", "low", "low"), "line 2 has 'high'.*--set ignore=priority"),
        (with_column("priority", 1, 1, 0, 0), "line 4 has '0'"),
        (with_column("weight", 1, 2, 1, 2), "one user's rows differ"),
        (with_column("weight,priority", *["1,2"] * 4), "Say which holds each user's weight"),
        ("user,A,Priority / ann,-60,-72 / bob,-70,-85", "weight or an AP's gain_db"),
    ],
)
def test_a_column_that_may_be_no_weight_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        load(text, values="gain_db")


def test_positions_are_kept_for_the_map():
    survey = load(with_column("x,y,ap_x,ap_y", "1,2,0,0", "3,2,50,5", ",,0,0", ",,50,5"))
    np.testing.assert_equal(survey.user_position_m, [[[2, 2], [np.nan, np.nan]]])
    assert survey.ap_position_m.tolist() == [[0, 0], [50, 5]]
    assert load(with_column("x,y", "0,0", "50,5", "0,0", "50,5")).user_position_m is None  # they are the APs'
    assert load(with_column("x,y", *["left,2"] * 4)).user_position_m is None


def test_degrees_become_metres():
    survey = load("lat,lon,A / 60,179.9995,-60 / 60.001,-179.9995,-70 / 0,0,-65", values="gain_db")
    np.testing.assert_allclose(survey.user_position_m[0], [[0, 0], [55.6, 111.2], [np.nan] * 2], atol=0.05)
    assert np.isnan(survey.ap_position_m).all()
