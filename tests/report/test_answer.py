"""One allocation that is made by hand, in every output."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io

import dpppo
from dpppo.files import results
from dpppo.report import tables
from dpppo.report.maps import allocation_map

TABLE = """user,x,y,min_rate_bps,hall,lab
ann,0,0,1e6,-100,-90
bob,9,0,9e6,,-100
cy,5,4,0,-100,
"""
RADIO = {"channels": 6, "channel_bandwidth_hz": 1e6, "ap_power_w": 1, "noise_w": 1e-13, "values": "gain_db"}


@pytest.fixture
def survey():
    Path("in.csv").write_text(TABLE)
    return dpppo.load("in.csv", **RADIO)


@pytest.fixture
def allocation(survey):
    """ann is moved from her strongest AP, bob is served under his guarantee, and cy gets nothing."""
    power_w = [[0.1, 0.1, 0.1, 0, 0.001, 0], [0, 0, 0, 0.1, 0, 0], [0] * 6]
    return dpppo.score(survey.snapshots[0], channel_power_w=power_w, serving_ap=[0, 1, 0])


def test_a_table_holds_what_each_user_gets(survey, allocation):
    dpppo.save_allocations("out.csv", survey, [allocation])
    out = pd.read_csv("out.csv", keep_default_na=False, dtype=str)
    assert list(out)[:7] == ["user", "ap", "channel", "power_w", "rate_bps", "served", "why_unserved"]
    assert out[["ap", "channel_count", "channels", "served", "guarantee_met"]].values.tolist() == [
        ["hall", "4", "0..2, 4", "True", "True"],
        ["lab", "1", "3", "True", "False"],
        ["hall", "0", "", "False", "True"],
    ]
    figures = out[["sinr_db", "lowest_sinr_db", "power_dbm"]].values
    np.testing.assert_allclose(figures[:2].astype(float), [[15, 0, 24.786], [20, 20, 20]], atol=1e-3)
    assert not any(figures[2])
    assert (out[["why_unserved", "why_missed"]] != "").values.tolist() == [[0, 0], [0, 1], [1, 0]]


def test_only_consecutive_numbers_make_a_range(survey, allocation):
    named = replace(survey, channel_names=["1", "6", "7", "8", "9", "x"])
    assert results.user_columns(named, 0, allocation)["channels"][0] == "1, 6..7, 9"


def test_arrays_hold_the_allocation_whole(survey, allocation):
    for name in ("out.json", "out.mat"):
        dpppo.save_allocations(name, survey, [allocation])
    out = json.loads(Path("out.json").read_text())
    again = dpppo.score(survey.snapshots[0], channel_power_w=out["channel_power_w"], serving_ap=out["serving_ap"])
    assert (again.score_bps, out["ap_name"]) == (out["score_bps"], ["hall", "lab"])
    assert scipy.io.loadmat("out.mat")["serving_ap"].ravel().tolist() == [1, 2, 1]


def test_arrays_that_would_be_too_large_are_refused(survey, allocation, monkeypatch):
    monkeypatch.setattr(results, "MAX_LINKS", 17)
    with pytest.raises(dpppo.InputError, match="would have 18 entries"):
        dpppo.save_allocations("out.npz", survey, [allocation])


def test_the_aps_and_the_gain(survey, allocation):
    assert tables.ap_table(survey, 0, allocation).rows[0][:7] == ["hall", "1", "24.8", "30.1", "4", "67", "0"]
    halved = replace(allocation, rate_bps=allocation.rate_bps / 2 * [0, 1, 1])
    *_, gain = tables.result_table(survey, {"mine": [allocation], "ofdma": [halved]}).rows
    assert (gain[1], gain[4:6]) == (f"{allocation.sum_rate_bps / halved.sum_rate_bps:.2f}×", ["+1", "+1"])


def test_the_terminal_stays_readable(survey, allocation):
    many = replace(survey, snapshots=survey.snapshots * 30, snapshot_names=list(map(str, range(30))))
    lines = "\n".join(map(str, tables.terminal_tables(many, {"mine": [allocation] * 30}))).splitlines()
    assert len(lines) < 25 and lines[5].startswith("median")

    wide = dpppo.load("in.csv", **RADIO | {"channels": 273})
    scattered = dpppo.score(wide.snapshots[0], channel_power_w=np.tile(np.eye(3), 91) / 273)
    text = "\n".join(map(str, tables.terminal_tables(wide, {"mine": [scattered]})))
    assert max(map(len, text.splitlines())) <= 100 and "0, 3, 6, 9" in text


def test_the_map_follows_the_allocations_aps(survey, allocation):
    aps_m = np.array([[-5.0, 0], [20, 0]])
    figure = allocation_map(survey.snapshots[0], allocation, survey.user_position_m[0], aps_m, survey.ap_names)
    links = figure.axes[0].collections[0]
    assert np.array(links.get_segments()).tolist() == [[[0, 0], [-5, 0]], [[9, 0], [20, 0]]]
    assert {"AP hall", "under guarantee", "unserved"} <= {text.get_text() for text in figure.legends[0].texts}


def test_the_report_runs_the_baseline_and_draws_a_map(survey, allocation):
    dpppo.save_report("out.html", survey, [allocation])
    page = Path("out.html").read_text()
    assert all(part in page for part in ("<td>ofdma</td>", "<td>gain</td>", 'alt="Map of', "0..2, 4", "holds back"))
