"""The report that ends a training run."""

from __future__ import annotations

import json
from dataclasses import asdict
from typing import Any

from matplotlib.figure import Figure

from dpppo.core.storage import write_atomically
from dpppo.ppo.policy import Policy
from dpppo.report.charts import PALETTE, new_figure
from dpppo.report.page import Section, settings_section, write_page
from dpppo.settings.gathering import flatten
from dpppo.training.run_folder import RunFolder

_CURVES = {
    "episode_return": "episode return",
    "eval_jra_ratio": "score over jra's, on fixed snapshots",
    "eval_reward": "your reward, on fixed snapshots",
    "eval_return": "return of the likeliest actions",
    "steps_per_second": "steps a second",
    "kl": "KL of an iteration",
    "kl_coef": "KL coefficient ξ",
    "critic_loss": "critic's loss",
}


def write_report(folder: RunFolder, policy: Policy, findings: list[Section]) -> None:
    rows = folder.read_metrics()
    last = rows[-1] if rows else {"iteration": 0, "elapsed_seconds": 0, "workers": 0}
    lead = (
        f"{last['iteration']:,} iterations and {policy.env_steps:,} steps in {last['elapsed_seconds']:,.0f} s, "
        f"with {last['workers']} workers at the end. {sum(row['preempted'] for row in rows):,} rollouts were preempted."
    )
    curves = Section("Learning", figures=[_learning_curves(rows)] if rows else [])
    settings = settings_section(flatten(policy.config) | json.loads(folder.versions.read_text()))
    write_page(folder.report, "dpppo training report", lead, [findings[0], curves, *findings[1:], settings])
    assert findings[0].table
    write_atomically(folder.summary, json.dumps(asdict(findings[0].table)).encode())


def _learning_curves(rows: list[dict[str, Any]]) -> Figure:
    figure, panels = new_figure("Learning curves", 2, 3, height_in=2.5)
    shown = [key for key in _CURVES if any(row.get(key) is not None for row in rows)]
    for panel, key in zip(panels, shown, strict=False):
        steps_key, known = (
            "eval_env_steps" if key.startswith("eval_") else "env_steps",
            [r for r in rows if r.get(key) is not None],
        )
        panel.plot(
            [row[steps_key] / 1e6 for row in known],
            [row[key] for row in known],
            lw=1,
            marker="." if len(known) < 60 else "",
        )
        panel.set_title(_CURVES[key], fontsize=10)
        panel.set_xlabel("million steps")
        if key == "eval_jra_ratio":
            panel.axhline(1, color=PALETTE[1], lw=1)
        elif key in ("kl_coef", "critic_loss"):
            panel.set_yscale("log")
        elif key == "steps_per_second":
            panel.set_ylim(bottom=0)
    for panel in panels[len(shown) :]:
        panel.remove()
    return figure
