"""Every setting of a run, described where it is declared. A run's *config* is the part of them that is saved."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, SecretStr, model_validator

from dpppo.core.user_code import modules_of, read_reference
from dpppo.settings.env_args import read_env_args


def _split(value: object) -> object:
    return value.replace(",", " ").strip("[]").split() if isinstance(value, str) else value


def read_task(name: object) -> str:
    """One of ours, or MODULE:NAME."""
    text = str(name).strip()
    if text.lower() in OUR_TASKS:
        return text.lower()
    if ":" not in text:
        raise ValueError(f"choose from {', '.join(OUR_TASKS)}, or give your own as MODULE:NAME")
    return read_reference(text)


OUR_TASKS = ("price", "assign", "gym")

Listed = BeforeValidator(_split)  # on a command line, a list is typed as 64,64
Widths = Annotated[tuple[Annotated[int, Field(ge=1, le=4096)], ...], Listed, Field(max_length=16)]
EnvArgs = Annotated[dict[str, Any], BeforeValidator(read_env_args)]
Reference = Annotated[str, AfterValidator(read_reference)]
TaskName = Annotated[str, AfterValidator(read_task)]
Modules = Annotated[tuple[str, ...], Listed]
Port = Annotated[int, Field(ge=0, le=65535)]

LIMITS = ("iterations", "max_seconds")  # may change when a run resumes
MAX_ENVIRONMENTS = 1024  # of one worker
MAX_ROLLOUT_FACTOR = 4  # of W, which bounds the memory of a worker that keeps collecting


class Seeded(BaseModel):
    seed: int = Field(0, ge=0, lt=2**63, description="Of the first weights, and of the seeds handed to workers.")


class CodeNames(Seeded):
    """The settings that name code. They are read first, as the task has a say in the others."""

    task: TaskName | None = Field(
        None, description="What is learned: price, assign, or your own as MODULE:NAME. Unset: price, or gym with `env`."
    )
    env: str | None = Field(None, description="A Gymnasium id or module:id to train on, in place of the radio task.")
    network: Reference | None = Field(
        None,
        description="Your torch module as MODULE:NAME, called with (inputs, outputs) for the actor and the critic.",
    )
    reward: Reference | None = Field(
        None, description="Your function of (snapshot, allocation) as MODULE:NAME, to raise in place of the score."
    )

    @model_validator(mode="after")
    def _task_fits(self) -> Self:
        if (self.task_name == "gym") != bool(self.env):
            raise ValueError("env goes with the task gym, and with no other")
        if self.env and self.reward:
            raise ValueError("reward is for a radio task: a Gymnasium environment gives its own")
        return self

    @property
    def task_name(self) -> str:
        return self.task or ("gym" if self.env else "price")

    @property
    def modules(self) -> tuple[str, ...]:
        """Of the user's code, which a run imports."""
        return modules_of([self.task, self.env, self.network, self.reward])


class Trusting(BaseModel):
    allow_modules: Modules = Field(
        (),
        description="Modules that a server or a policy file may ask for, and ids that may get text in `env_args`.",
    )


class RunConfig(CodeNames):
    """What a run learns and how. It is saved in the run folder and sent to every worker."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    iterations: int = Field(300, ge=1, description="The run ends after this many iterations in all.")
    max_seconds: float | None = Field(None, gt=0, description="Or after training for this long since it was started.")
    env_args: EnvArgs = Field({}, description="Keyword arguments of `env`, such as max_episode_steps.")
    init_policy: str | None = Field(None, description="Start from this policy: a file, a run folder or `shipped`.")

    batch_steps: int = Field(10752, ge=1, le=10**7, description="Steps in an iteration, shared among the workers.")
    min_rollout_steps: int = Field(336, ge=1, le=10**7, description="The least W, however many workers there are.")
    rollout_steps: int | None = Field(None, ge=1, le=10**7, description="Fixes W, the steps in one worker's rollout.")
    horizon: int = Field(84, ge=1, description="Steps of each environment in a rollout. A worker runs W / horizon.")
    preempt_percent: float = Field(60, gt=0, le=100, description="p: stragglers stop once p% of workers have W steps.")
    min_rollout_share: float = Field(0.25, ge=0, le=1, description="Stragglers get a while to reach this share of W.")
    keep_collecting: bool | None = Field(
        None, description="Finished workers collect until the broadcast, up to 4 W. Unset: if anyone can be preempted."
    )
    step_delay_s: float = Field(0, ge=0, le=10, description="Emulates slow workers: the median sleep in each step.")
    step_delay_sigma: float = Field(0.5, ge=0, le=3, description="Its log-normal σ, drawn anew each iteration.")

    actor_hidden: Widths = Field((128, 128, 128, 128), description="Widths of the actor's hidden layers.")
    critic_hidden: Widths = Field((128, 128, 128, 128), description="Widths of the critic's hidden layers.")
    precision: Literal["auto", "float32", "bfloat16"] = Field(
        "auto", description="Of the hidden layers. `auto` takes bfloat16 where a worker's processor makes it faster."
    )
    actor_lr: float = Field(5e-4, gt=0, le=1, description="Adam's learning rate for the actor.")
    critic_lr: float = Field(1e-3, gt=0, le=1, description="Adam's learning rate for the critic.")
    final_lr_share: float = Field(0.1, ge=0, le=1, description="The actor's rate falls linearly to this share of it.")
    epochs: int = Field(1, ge=1, le=100, description="Passes over a rollout. G = epochs × minibatches.")
    critic_epochs: int | None = Field(None, ge=1, le=100, description="The critic's passes, if they differ.")
    minibatches: int = Field(16, ge=1, le=1024, description="Parts that each worker splits its rollout into.")
    discount: float = Field(1.0, gt=0, le=1, description="γ. The radio episode is finite, and learns best with 1.")
    gae_lambda: float = Field(0.92, ge=0, le=1, description="λ of GAE. At 1 the advantage is return − V.")
    reward_scale: float = Field(1.0, gt=0, description="Multiplies rewards for learning, unless they are standardised.")
    kl_coef: float = Field(0.2, gt=0, description="The first value of ξ.")
    kl_target: float = Field(0.03, gt=0, description="The KL of an iteration that ξ steers toward.")
    kl_band: float = Field(1.5, ge=1, description="ξ changes when KL is this factor from its target.")
    kl_factor: float = Field(1.5, ge=1, description="ε: ξ is multiplied or divided by it.")
    clip_range: float | None = Field(None, gt=0, lt=1, description="Use clipped PPO in place of the KL penalty.")
    entropy_coef: float = Field(0.0, ge=0, description="Weight of the entropy bonus.")
    max_grad_norm: float = Field(1.0, gt=0, description="Each network's averaged gradient is clipped to this norm.")
    weight_by: Literal["worker", "samples"] = Field("worker", description="How gradients are weighted in the mean.")
    min_feature_std: float = Field(0.5, gt=0, description="Unless standardised, a feature is divided by at least this.")
    standardise: bool = Field(False, description="Measure observations and rewards, so that their units don't matter.")
    fit_actions: bool = Field(
        False, description="Scale or round each dimension of a Box for itself. If not, only a bounded Box is scaled."
    )

    scenario: dict[str, Any] = Field({}, description="The task's own settings.")

    @model_validator(mode="after")
    def _arguments_have_an_environment(self) -> Self:
        if self.env_args and not self.env:
            raise ValueError("env_args are for a Gymnasium environment: name one with env")
        return self

    @property
    def measures_rewards(self) -> bool:
        """Whether their units are unknown, and so are taken out."""
        return self.standardise or self.reward is not None

    def steps_per_worker(self, workers: int) -> int:
        return self.rollout_steps or max(self.min_rollout_steps, -(-self.batch_steps // workers))

    def environments_per_worker(self, workers: int) -> int:
        return min(max(round(self.steps_per_worker(workers) / self.horizon), 1), MAX_ENVIRONMENTS)

    def most_steps_per_worker(self, workers: int) -> int:
        """Where no one can be preempted, stopping at W keeps the run repeatable."""
        can_preempt = self.preempt_percent * workers <= 100 * (workers - 1)
        keep_collecting = can_preempt if self.keep_collecting is None else self.keep_collecting
        return self.steps_per_worker(workers) * (MAX_ROLLOUT_FACTOR if keep_collecting else 1)

    @property
    def actor_steps(self) -> int:
        return self.epochs * self.minibatches

    @property
    def critic_steps(self) -> int:
        return (self.critic_epochs or self.epochs) * self.minibatches


class Settings(RunConfig, Trusting):
    """A run's config, with how and where this process runs. These further settings are never saved or sent."""

    out: Path = Field(Path("runs/latest"), description="The run folder.")
    force: bool = Field(False, description="Replace files there that are not a run's. A trained run is never replaced.")
    workers: int = Field(2, ge=1, le=1000, description="Workers that `dpppo train` starts.")
    min_workers: int = Field(1, ge=1, description="The server waits for this many before its first iteration.")
    listen: str = Field("127.0.0.1:50051", description="Where a server listens.")
    server: str = Field("127.0.0.1:50051", description="Where workers and `dpppo status` find the server.")
    token: SecretStr | None = Field(None, description="The shared secret. Set it as DPPPO_TOKEN, never as a flag.")
    token_file: Path | None = Field(None, description="A file that holds the secret.")
    tls_cert: Path | None = Field(None, description="This process's certificate. On a server it turns TLS on.")
    tls_key: Path | None = Field(None, description="The certificate's private key.")
    tls_ca: Path | None = Field(None, description="Who signs the other side. A server then demands mutual TLS.")
    metrics_port: Port | None = Field(None, description="Serve Prometheus metrics on this port.")
    health_port: Port | None = Field(None, description="Serve gRPC health here too, with no TLS, for probes.")
    monitor_host: str = Field("127.0.0.1", description="The address that those two ports bind to.")
    worker_timeout_s: float = Field(20, ge=1, description="A worker that shows no progress for this long is evicted.")
    checkpoint_seconds: float = Field(10, gt=0, description="Time between checkpoints.")
    stay_up: bool = Field(False, description="When the run has finished, idle rather than exit.")
    stop_on_eof: bool = Field(False, description="Stop when standard input closes, as `dpppo train`'s children do.")
    device: str = Field("cpu", description="Where a worker learns: a PyTorch device, such as `cpu` or `cuda`.")
    threads: int = Field(
        1, ge=1, le=256, description="A worker's PyTorch threads, or the requests that `serve` works on at once."
    )

    policy: str = Field("shipped", description="What `serve` loads, and loads again when the file changes.")
    max_waiting: int = Field(8, ge=0, description="Requests that `serve` lets wait for a thread. It refuses more.")
    default_deadline_s: float = Field(5, gt=0, description="For a request to `serve` that has no deadline.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.tls_cert is None) != (self.tls_key is None):
            raise ValueError("tls_cert and tls_key go together")
        return self

    @property
    def run(self) -> RunConfig:
        return RunConfig(**{key: getattr(self, key) for key in RunConfig.model_fields})
