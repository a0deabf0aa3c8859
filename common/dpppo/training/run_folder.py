"""The files of one training run."""

from __future__ import annotations

import json
import platform
from collections.abc import Iterator, Set
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import filelock
import tomli_w

from dpppo.core.errors import InputError, RunError
from dpppo.core.outputs import is_a_run, require_writable
from dpppo.core.storage import real_path, write_atomically
from dpppo.ppo import policy
from dpppo.settings.fields import LIMITS, RunConfig, Settings
from dpppo.settings.gathering import CONFIG_NAME, CONFIG_VERSION, flatten, read_config
from dpppo.training.configure import complete_config

_RECORDED_PACKAGES = ("dpppo", "torch", "numpy", "numba", "grpcio", "gymnasium")
_MAY_DIFFER = (*LIMITS, "precision", "data")  # the data's file may move: data_sha256 stands for it


def config_values(config: RunConfig) -> dict[str, Any]:
    """A config as TOML can hold it. It needs no preset. In a scenario, `none` may differ from the default."""
    values = config.model_dump(mode="json", exclude_none=True)
    return values | {"scenario": {key: "none" if value is None else value for key, value in values["scenario"].items()}}


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path) if ".." not in Path(path).parts else real_path(Path(path))
        self.config = self.path / CONFIG_NAME
        self.versions = self.path / "versions.json"
        self.checkpoints = self.path / "checkpoints"
        self.policy = self.path / policy.FILE_NAME
        self.metrics = self.path / "metrics.jsonl"
        self.report = self.path / "report.html"
        self.summary = self.path / "summary.json"
        self.training_data = self.path / "training_data.safetensors"
        self.held_out_data = self.path / "held_out_data.safetensors"

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise RunError(f"Another server is using {self.path}: stop it, or choose another folder.") from None
        try:
            yield
        finally:
            lock.release()

    def require_usable(self, settings: Settings, source: str | Path | None) -> None:
        """Raises `InputError` if this is no run, and has files of the names that a run's have."""
        if not is_a_run(self.path):
            results = (self.policy, self.metrics, self.report, self.summary, *self.checkpoints.glob("*"))
            files = (self.config, self.versions, self.training_data, self.held_out_data, *results)
            start = settings.init_policy and policy.policy_file(settings.init_policy)
            inputs = (source, settings.scenario.get("data"), start)
            require_writable([(path, "run") for path in files], inputs, settings.force)

    def require_resumable(self, config: RunConfig, iteration: int | None) -> None:
        """Raises `InputError` if training here would cost any work. `iteration` is that of the newest checkpoint."""
        if not is_a_run(self.path):
            return
        if not (iteration or policy.is_trained(self.policy)):
            return
        if iteration is None:
            raise InputError(
                f"{self.path} holds a trained policy but no checkpoint to resume from: choose another folder, "
                f"and start from it with --set init_policy={self.path}"
            )
        self._require_same(flatten(config_values(config)))

    def clear_earlier_start(self) -> None:
        """For a run that has learned nothing, perhaps because of the settings that have now changed."""
        for path in (self.training_data, self.held_out_data, self.metrics):
            path.unlink(missing_ok=True)

    def claim(self, config: RunConfig) -> None:
        """Record `config`, once the checks have passed."""
        versions = {"python": platform.python_version()} | {name: version(name) for name in _RECORDED_PACKAGES}
        values = {"format_version": CONFIG_VERSION} | config_values(config)
        write_atomically(self.versions, json.dumps(versions, indent=2).encode())
        write_atomically(self.config, tomli_w.dumps(values).encode())

    def _require_same(self, new: dict[str, Any]) -> None:
        saved = read_config(self.config)
        self._require_agreement(saved.keys(), saved, new)
        # A setting that is newer than the run counts as its default.
        completed = complete_config(saved | {key: new[key] for key in _MAY_DIFFER if key in new})
        self._require_agreement(new.keys() - saved.keys(), flatten(config_values(completed)), new)

    def _require_agreement(self, keys: Set[str], saved: dict[str, Any], new: dict[str, Any]) -> None:
        for key in sorted(keys - set(_MAY_DIFFER)):
            if saved.get(key) != new.get(key):
                raise InputError(
                    f"{self.path} holds a run with {key} = {saved.get(key)}, not {new.get(key)}: "
                    f"choose another folder, or resume it with {self.config} as the config."
                )

    def read_metrics(self) -> list[dict[str, Any]]:
        """A row for each iteration. A line that a crash cut short is left out."""
        text = self.metrics.read_text(encoding="utf-8") if self.metrics.exists() else ""
        return [json.loads(line) for line in text.split("\n")[:-1] if line.startswith("{") and line.endswith("}")]

    def cut_metrics(self, last_iteration: int) -> list[dict[str, Any]]:
        rows = [row for row in self.read_metrics() if row["iteration"] <= last_iteration]
        write_atomically(self.metrics, "".join(json.dumps(row) + "\n" for row in rows).encode())
        return rows

    def append_metrics(self, row: dict[str, Any]) -> None:
        with self.metrics.open("a", encoding="utf-8") as file:
            file.write(json.dumps(row) + "\n")
