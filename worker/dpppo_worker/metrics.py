"""A worker's Prometheus metrics. Prometheus tells workers apart by their address."""

from prometheus_client import CollectorRegistry, Counter, Gauge


class WorkerMetrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        self.steps = Counter("dpppo_worker_env_steps", "Environment steps collected.", registry=registry)
        self.preemptions = Counter("dpppo_worker_preemptions", "Rollouts cut short.", registry=registry)
        self.rollout_share = Gauge("dpppo_worker_rollout_share", "Share of W in the last rollout.", registry=registry)
        phases = Counter("dpppo_worker_phase_seconds", "Time in each phase.", ["phase"], registry=registry)
        self.phase_seconds = {phase: phases.labels(phase) for phase in ("collect", "learn", "wait")}
