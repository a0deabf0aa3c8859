from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.stats

import dpppo
from dpppo.evaluation.comparison import figures_of


def test_intervals_are_paired_and_count_a_drop_once():
    comparison = dpppo.evaluate("hetnet", snapshots=12, methods=["greedy"])
    ours, theirs = (comparison.figures[method]["score_bps"] for method in ("greedy", "jra"))
    mean, margin = comparison.difference("greedy")
    assert (mean - margin, mean + margin) == pytest.approx(scipy.stats.ttest_rel(ours, theirs).confidence_interval())
    assert np.isnan(dpppo.evaluate("hetnet", snapshots=4, slots=4, methods=[]).mean("jra").margin)


def test_fairness_and_energy_by_hand():
    figures = figures_of(
        dpppo.Allocation(np.array([0, 0, -1]), np.array([1.0, 3, 0]), np.array([30.0, 10, 0]), 0, None, None)
    )
    assert [figures[key] for key in ("jain_index", "p5_rate_bps", "bits_per_joule", "min_rate_bps")] == pytest.approx(
        [1600 / 3000, 1, 10, 10]
    )


def test_a_users_allocator_joins_the_table_and_is_validated():
    def silent(snapshot):
        return np.full(snapshot.users, -1), np.zeros(snapshot.users)

    comparison = dpppo.evaluate("cell", snapshots=3, allocators={"=my_$idea": silent})
    assert comparison.mean("=my_$idea").mean == -8 * 3 * 50e3
    assert "optimal is exact here" in str(comparison) and "oma" in str(comparison)
    dpppo.save_comparison("out", comparison)
    assert r"=my\_\$idea" in Path("out/table.tex").read_text()
    summary = pd.read_csv("out/summary.csv", index_col="method")
    assert summary.loc["'=my_$idea", "served_share"] == 0
    assert summary.loc["policy", "score_bps"] == pytest.approx(comparison.mean("policy").mean)
    with pytest.raises(dpppo.InputError, match=r"'loud' failed.*ap_power_w"):
        dpppo.evaluate("cell", allocators={"loud": lambda s: (np.arange(8) // 2, np.full(8, 9.0))})


def test_a_sweep_keeps_the_users_in_place():
    swept = dpppo.sweep("cell", "ap_power_w", [2, 12], snapshots=4, methods=[])
    np.testing.assert_array_equal(swept[2].cases.snapshots[3].gain, swept[12].cases.snapshots[3].gain)
    dpppo.save_sweep("out", "ap_power_w", swept)
    low, high = pd.read_csv("out/summary.csv")["score_bps"]
    assert low < high


def test_a_sweep_of_a_setting_that_is_not_used_is_refused():
    with pytest.raises(dpppo.InputError, match="same snapshots"):
        dpppo.sweep("umi", "path_loss_exponent", [2, 3], snapshots=2, methods="greedy,random")


def test_a_folder_keeps_no_chart_of_an_earlier_comparison():
    dpppo.save_comparison("out", dpppo.evaluate(dpppo.simulate("cell")[0], methods=[]))
    dpppo.save_sweep("out", "ap_power_w", dpppo.sweep("cell", "ap_power_w", [2, 4], snapshots=2, methods=[]))
    assert [path.name for path in Path("out").glob("*.pdf")] == ["sweep.pdf"]


@pytest.mark.parametrize("call", [dpppo.allocate, dpppo.evaluate])
def test_what_is_not_a_snapshot_is_refused(call):
    with pytest.raises(dpppo.InputError, match="A Snapshot is needed, not ndarray"):
        call(dpppo.simulate("cell")[0].gain)


@pytest.mark.slow
def test_reproduce_writes_a_figure_and_does_no_work_twice():
    steps = []
    for _ in range(2):
        page = dpppo.reproduce([8], "paper", on_progress=steps.append)
    assert len(steps) == 9 and "Fig. 8" in page.read_text()
    data = pd.read_csv("paper/fig8.csv")
    assert set(data["x"]) == {200, 500, 1000} and (data["seeds"] == 3).all() and data["ci95"].max() > 0
    # However the channels are split, each has a thousandth of the HPN's power, under which everyone can be served.
    assert (data[data["y_label"] == "share of users served"]["mean"] > 0.99).all()
    assert all(Path(f"paper/fig8.{kind}").stat().st_size for kind in ("png", "pdf", "json"))
