"""Prints deploy/monitoring/dashboard.json. `make generated` writes it."""

from grafana_foundation_sdk.builders import dashboard, prometheus, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.dashboard import DataSourceRef

SOURCE = DataSourceRef(type_val="prometheus", uid="dpppo-prometheus")


def rate(series: str) -> str:
    return f"rate({series}[30s])"


def figure(name: str) -> dict[str, str]:
    return {"policy": f'dpppo_evaluation{{figure="{name}"}}'}


WORKER_SPEED = f"{rate('dpppo_worker_env_steps_total')} / ignoring(phase) " + rate(
    'dpppo_worker_phase_seconds_total{phase="collect"}'
)

# Row title -> panels, each a title, a unit and queries by legend.
ROWS = {
    "Is it better than JRA?": [
        ("Score over JRA's, on fixed snapshots", "none", figure("jra_ratio") | {"JRA": "vector(1)"}),
        ("Sum rate", "bps", figure("sum_rate_bps")),
        ("Minimum rate", "bps", figure("min_rate_bps")),
        ("Users served", "percentunit", figure("served_share")),
    ],
    "Is it learning?": [
        ("Episode return", "none", {"return": "dpppo_episode_return"}),
        ("KL of an iteration", "none", {"KL": "dpppo_kl"}),
        ("KL coefficient ξ", "none", {"ξ": "dpppo_kl_coef"}),
        ("Losses", "none", {"actor": "dpppo_actor_loss", "critic": "dpppo_critic_loss"}),
    ],
    "Is it moving?": [
        ("Iteration", "none", {"iteration": "dpppo_iteration"}),
        ("Steps a second", "short", {"steps": rate("dpppo_env_steps_total")}),
        ("Workers", "none", {"live": "dpppo_workers", "scraped": 'sum(up{job="worker"})'}),
        (
            "Faults in the last minute",
            "none",
            {
                "workers {{cause}}": "increase(dpppo_evictions_total[1m])",
                "gradients rejected": "increase(dpppo_rejected_gradients_total[1m])",
            },
        ),
    ],
    "Who is slow?": [
        (
            "The five slowest workers, steps a second while collecting",
            "short",
            {"{{instance}}": f"bottomk(5, {WORKER_SPEED} > 0)"},
        ),
        (
            "Share of W collected",
            "percentunit",
            {"mean": "dpppo_rollout_share", "{{instance}}": "bottomk(3, dpppo_worker_rollout_share)"},
        ),
        ("Preemptions a second", "none", {"all workers": rate("dpppo_preemptions_total")}),
        (
            "Where the time goes",
            "percentunit",
            {
                "server: {{phase}}": rate("dpppo_phase_seconds_total"),
                "workers: {{phase}}": f"avg by (phase) ({rate('dpppo_worker_phase_seconds_total')})",
                "waiting at barriers": rate("dpppo_barrier_wait_seconds_total"),
            },
        ),
    ],
}


def build() -> str:
    board = dashboard.Dashboard("dpppo training").uid("dpppo").refresh("5s").time("now-30m", "now")
    for row, panels in ROWS.items():
        board.with_row(dashboard.Row(row))
        for title, unit, queries in panels:
            panel = timeseries.Panel().title(title).unit(unit).datasource(SOURCE).span(6).height(7)
            for name, (legend, query) in zip("ABCD", queries.items(), strict=False):
                panel.with_target(prometheus.Dataquery().ref_id(name).expr(query).legend_format(legend))
            board.with_panel(panel)
    return JSONEncoder(sort_keys=True, indent=1).encode(board.build())


if __name__ == "__main__":
    print(build())
