import pytest

import dpppo
from dpppo.radio.cases import Cases


def test_a_practical_comparison_leads_with_the_fair_mean_and_shows_the_gain_over_ofdma():
    # At 1 W a channel gives 4 Mbit/s, and at 0.2 W half that. The first user is guaranteed 3.
    rules = {"noise_w": 1, "channel_bandwidth_hz": 1e6, "link_efficiency": 1, "min_rate_bps": [3e6, 0]}
    snapshot = dpppo.Snapshot([[[15, 15]], [[15, 15]]], model="practical", **rules)
    allocations = {
        name: [dpppo.score(snapshot, channel_power_w=[[power_w, 0], [0, power_w]])]
        for name, power_w in (("jra", 1), ("ofdma", 0.2))
    }
    table = dpppo.Comparison(Cases([snapshot], []), allocations, {"jra": [0], "ofdma": [0]}, []).table()
    assert [heading.split("\n")[0] for heading in table.columns[1:3]] == ["fair mean", "guarantees"]
    assert [row[1:3] for row in table.rows] == [["4,000.0", "100.0"], ["2,000.0", "0.0"]]
    assert "over ofdma" in table.columns[-2] and float(table.rows[0][-2]) == pytest.approx(300)
