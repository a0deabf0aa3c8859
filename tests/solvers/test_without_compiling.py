import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

SMALL_POLICY = Path(__file__).parents[1] / "fixtures/v1/run"
SCORES = """
import json, sys, dpppo
from dpppo.solvers.learned.assigning import compile_assigning

compile_assigning()
small = dpppo.Policy.load(sys.argv[1])
small.config["scenario"]["allocation_laps"] = 2
(one,), (two,) = (dpppo.simulate(aps=aps, users_per_ap=3, channels=2) for aps in (1, 2))
scores = [dpppo.allocate(two, method).score_bps for method in ("jra", "greedy", "random")]
scores += [dpppo.allocate(one, method).score_bps for method in ("optimal", "search")]
scores += [dpppo.allocate(one, policy=small).score_bps]
(wide,) = dpppo.simulate(aps=2, users_per_ap=2, channels=2, model="practical", min_rate_bps=1e4)
scores += [dpppo.allocate(wide, method).score_bps for method in ("jra", "ofdma", "wmmse")]
print(json.dumps([*scores, dpppo.evaluate(one, methods=["oma"]).mean("oma").mean]))
"""


@pytest.mark.slow
def test_the_solvers_give_the_same_scores_as_plain_python():
    compiled, plain = (
        json.loads(
            subprocess.check_output(
                [sys.executable, "-c", SCORES, SMALL_POLICY], env=os.environ | {"NUMBA_DISABLE_JIT": flag}
            )
        )
        for flag in "01"
    )
    assert plain == pytest.approx(compiled, rel=1e-4)
